"""Derive the constants of surrogate.assessment.constants.IntervalScaling: the narrowest intervals that hold.

python benchmarks/interval_scaling.py [--workers K] [--resume]

It uses only the models that the method is tuned on, and a seed that accuracy.py does not score.
"""

import argparse
import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import simulators
from functions import CASES, TUNING
from markdown_table import print_table
from reference import CACHE, FLOOR, reference, reference_error
from scipy.stats import gmean
from threadpoolctl import threadpool_limits
from trials import METHODS

from surrogate.assessment.constants import SCALING, IntervalScaling

SEED = 100
LEAST_OVERALL, LEAST_ON_A_MODEL = 0.97, 0.84  # over 95%, since these very models chose the constants
GRID = [
    IntervalScaling(*values) for values in product(np.arange(0.75, 2.6, 0.25), np.arange(0.5, 3.1, 0.5), (0.5, 0.7, 1))
]


def budgets_of(method, function, resume):
    path = CACHE / "scaling" / f"{method} {function}.pickle"
    if not (resume and path.exists()):
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            results = METHODS[method](CASES[function], CASES[function].budgets, SEED)
            found = [result.surrogate.assessment_.estimates.budget for result in results]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(found))
    return [(function, budget) for budget in pickle.loads(path.read_bytes())]


def score(cases, scaling):
    """The share of intervals that hold, the same on the worst model, and the half-width over the error."""
    rows = []
    for function, budget in cases:
        shares, below, above = (
            np.vstack(each[:2]) for each in (budget.shares, *budget.margins(budget.widths(scaling), scaling))
        )
        low, high, truth = np.clip(shares - below, 0, 1), np.clip(shares + above, 0, 1), reference(function)
        held = (np.maximum(low - truth, truth - high) <= reference_error(function))[truth >= 0.01]
        ratio = max((high - low).max() / 2, FLOOR) / max(np.abs(shares - truth).max(), FLOOR)
        rows.append((function, held.sum(), len(held), ratio))
    frame = pd.DataFrame(rows, columns=["function", "held", "indices", "ratio"])
    sums = frame.groupby("function").sum()
    return sums.held.sum() / sums.indices.sum(), (sums.held / sums.indices).min(), gmean(frame.ratio)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--resume", action="store_true", help="reuse stored fits; only if the method is unchanged")
    args = parser.parse_args()
    jobs = list(product(("analyze", "analyze_data"), [*simulators.TUNING, *TUNING], [args.resume]))
    with ProcessPoolExecutor(args.workers) as pool:
        cases = [case for found in pool.map(budgets_of, *zip(*jobs, strict=True)) for case in found]
    scores = {scaling: score(cases, scaling) for scaling in {*GRID, SCALING}}
    holding = [
        each for each, (overall, worst, _) in scores.items() if overall >= LEAST_OVERALL and worst >= LEAST_ON_A_MODEL
    ]
    rows = {"in use": SCALING, "derived": min(holding, key=lambda each: scores[each][2])}
    header = ["", *IntervalScaling._fields, "intervals that hold", "on the worst model", "half-width over error"]
    print_table(header, [[name, *each, *(f"{value:.3g}" for value in scores[each])] for name, each in rows.items()])


if __name__ == "__main__":
    main()
