"""Quantiles, probabilities, predictions and what can be fixed, against sampling of the models themselves.

python benchmarks/decisions.py [distributions] [limits] [one_percent] [fixing] [times]
"""

import time
import warnings
from functools import cache

import numpy as np
import openturns as ot
import pandas as pd
from functions import CASES
from markdown_table import print_table
from parts import chosen_parts
from reference import CACHE
from reliability import PROBLEMS
from scipy import stats
from simulators import HELD_BACK, THIRD_PARTY
from threadpoolctl import threadpool_limits

import surrogate

QUANTILES = (0.05, 0.5, 0.99)
CHANCES = (0.5, 0.1, 0.01)
SEEDS = 5


@cache
def truth(name):
    """Outputs at the first points of a Sobol' sequence; fewer for the slow third-party models."""
    path, case = CACHE / f"{name} outputs.npy", CASES[name]
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(path, case.model(case.design(2 ** (14 if name in THIRD_PARTY else 18), 7)))
    return np.load(path)


def analyze(case, runs, seed, **options):
    return surrogate.analyze(case.model, case.inputs, runs=runs, seed=seed, vectorized=True, **options)


def holds(estimate, value):
    return np.mean((estimate.low <= value) & (value <= estimate.high))


def distributions():
    """On the held-back simulators, with 192 runs and one seed. The intervals' widths were set on the others."""
    errors, held = [], []
    for name, case in HELD_BACK.items():
        result, y = analyze(case, 192, 0), truth(name)
        found, right = result.quantile(QUANTILES), np.quantile(y, QUANTILES)
        mean, sd = result.surrogate.predict(case.design(2048, 7), return_std=True)
        limits = np.quantile(y, 1 - np.array(CHANCES))
        chances = [holds(result.probability(above=limit), np.mean(y > limit)) for limit in limits]
        held.append([holds(found, right), np.mean(chances), np.mean(np.abs(mean - y[:2048]) <= 1.96 * sd)])
        errors.append(np.abs(found.value - right) / y.std())
    print_table([f"median error of the {q:.0%} quantile, in sds" for q in QUANTILES], [np.median(errors, axis=0)])
    shares = [f"{share:.0%}" for share in np.mean(held, axis=0)]
    print_table(["quantiles' intervals hold", "probabilities'", "predictions'"], [shares])


def subset_sampling(problem, seed):
    """OpenTURNS' estimate with 1,000 runs for each level, and its runs."""
    ((side, value),), calls = problem.limit.items(), []

    def model(scores):
        calls.append(len(scores))
        return problem.case.model(problem.case.from_unit(stats.norm.cdf(np.array(scores))))[:, None]

    ot.RandomGenerator.SetSeed(seed)
    count = len(problem.case.inputs)
    output = ot.CompositeRandomVector(ot.PythonFunction(count, 1, func_sample=model), ot.RandomVector(ot.Normal(count)))
    algorithm = ot.SubsetSampling(ot.ThresholdEvent(output, ot.Greater() if side == "above" else ot.Less(), value))
    algorithm.setBlockSize(100)
    algorithm.setMaximumOuterSampling(10)
    algorithm.run()
    return algorithm.getResult().getProbabilityEstimate(), sum(calls)


def limits():
    rows = []
    for name, problem in PROBLEMS.items():
        results = (analyze(problem.case, problem.runs, seed, limits={"y": problem.limit}) for seed in range(SEEDS))
        found = [result.probability(**problem.limit) for result in results]
        theirs, runs = np.transpose([subset_sampling(problem, seed) for seed in range(SEEDS)])
        ours, theirs = (np.median(np.abs(np.array(each, float) / problem.probability - 1)) for each in (found, theirs))
        counts = [
            f"{sum(map(test, found)):.0f} of {SEEDS}"
            for test in (lambda e, p=problem: holds(e, p.probability), lambda e: e.reliable)
        ]
        subset = f"{theirs:.0%} with {np.median(runs):,.0f} runs"
        rows.append(
            [name, f"{problem.probability:.3g}", str(problem.runs), f"{ours:.1%}", *counts, subset, problem.published]
        )
    header = ["problem", "probability", "our runs", "median error", "intervals hold", "reliable"]
    print_table([*header, "OpenTURNS' subset sampling", "published runs"], rows)


def one_percent():
    """The chance of passing each held-back simulator's 99% quantile, with 160 runs and one seed."""
    rows = []
    for name, case in HELD_BACK.items():
        y = truth(name)
        limit = {"above": float(np.quantile(y, 0.99))}
        if limit["above"] == y.max():  # as for a wind farm at its rating
            continue
        found, right = analyze(case, 160, 0, limits={"y": limit}).probability(**limit), np.mean(y > limit["above"])
        rows.append([name, abs(found.value / right - 1), bool(holds(found, right)), found.reliable])
    errors = [row[1] for row in rows]
    rows = [[name, f"{error:.1%}", *(("no", "yes")[each] for each in flags)] for name, error, *flags in rows]
    print_table(
        ["simulator", "error", "interval holds", "reliable"],
        [*rows, ["**median**", f"{np.median(errors):.1%}", "", ""]],
    )


def fixing():
    """Cantera's 29 rates with 290 runs; the joint total of the freed ones is then sampled from Cantera itself."""
    case = CASES["ignition"]
    result = analyze(case, 290, 0)
    freed = np.isin(result.names, result.fixable(0.01))
    a, b = case.design(2048, 7), np.random.default_rng(0).permutation(case.design(2048, 8))
    total = np.mean((case.model(np.where(freed, b, a)) - truth("ignition")[:2048]) ** 2) / 2 / truth("ignition").var()
    bound = result.to_dict()["fixable"]["at_most"]
    print_table(["rates freed", "our bound on their joint total", "by brute force"], [[str(freed.sum()), bound, total]])


def times():
    """Seconds for the first call of each, on a fresh result."""
    columns = {}
    for name, runs in (("wing_weight", 128), ("dam_release", 192), ("wide100", 512)):
        case, x = CASES[name], CASES[name].design(runs, 0)
        y, start = case.model(x), time.perf_counter()
        fitted = surrogate.analyze_data(x, y, case.inputs).surrogate
        column = columns[f"{name}, {len(case.inputs)} inputs"] = {"the fit": time.perf_counter() - start}
        common, rare = np.quantile(y, 0.9), y.max() + y.std() / 2
        narrower = {"x1": stats.uniform(*np.diff([0, *case.inputs[0].ppf([0.3, 0.7])]))}
        calls = {
            "`quantile`": lambda r: r.quantile(QUANTILES),
            "`probability`": lambda r, limit=common: r.probability(above=limit),
            "`probability`, rare": lambda r, limit=rare: r.probability(above=limit),
            "`drivers`": lambda r, limit=common: r.drivers(above=limit),
            "`what_if`": lambda r, changes=narrower: r.what_if(changes),
            "`fixable`": lambda r: r.fixable(),
            "`halved`": lambda r: r.halved(),
            "`main_effects`": lambda r: r.main_effects(),
            "`sample(10_000)`": lambda r: r.sample(10_000),
            "`predict` of 1,000 rows, with sds": lambda r, x=case.design(1000, 1): r.surrogate.predict(x, True),  # noqa: B008
        }
        for label, call in calls.items():
            result, start = surrogate.sobol_indices(fitted), time.perf_counter()
            call(result)
            column[label] = time.perf_counter() - start
    print_table(["seconds", *columns], [[label, *row] for label, row in pd.DataFrame(columns).iterrows()])


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for part in chosen_parts(__doc__.splitlines()[0], distributions, limits, one_percent, fixing, times):
            part()
