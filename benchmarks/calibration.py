"""Derive the constants of surrogate.assessment.calibration.Calibration: the narrowest intervals that hold.

python benchmarks/calibration.py [--workers K] [--resume]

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

from surrogate.assessment.calibration import CALIBRATION, Calibration

SEED = 100
LEAST_OVERALL, LEAST_ON_A_MODEL = 0.97, 0.84  # over 95%, since these very models chose the constants
GRID = [Calibration(*values) for values in product(np.arange(0.75, 2.6, 0.25), np.arange(0.5, 3.1, 0.5), (0.5, 0.7, 1))]


def assessments_of(method, function, resume):
    path = CACHE / "calibration" / f"{method} {function}.pickle"
    if not (resume and path.exists()):
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            results = METHODS[method](CASES[function], CASES[function].budgets, SEED)
            found = [result.surrogate.assessment_ for result in results]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(found))
    return [(function, assessment) for assessment in pickle.loads(path.read_bytes())]


def score(cases, calibration):
    """The share of intervals that hold, the same on the worst model, and the half-width over the error."""
    rows = []
    for function, assessment in cases:
        doubts = assessment.doubts
        shares, below, above = (
            np.vstack(each[:2]) for each in (doubts.shares, *doubts.margins(doubts.widths(calibration), calibration))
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
        cases = [case for found in pool.map(assessments_of, *zip(*jobs, strict=True)) for case in found]
    scores = {calibration: score(cases, calibration) for calibration in {*GRID, CALIBRATION}}
    holding = [
        each for each, (overall, worst, _) in scores.items() if overall >= LEAST_OVERALL and worst >= LEAST_ON_A_MODEL
    ]
    rows = {"in use": CALIBRATION, "derived": min(holding, key=lambda each: scores[each][2])}
    header = ["", *Calibration._fields, "intervals that hold", "on the worst model", "half-width over error"]
    print_table(header, [[name, *each, *(f"{value:.3g}" for value in scores[each])] for name, each in rows.items()])


if __name__ == "__main__":
    main()
