"""The nine methods side by side. Prints the tables of docs/choosing-a-method.md.

OMP_NUM_THREADS=1 python benchmarks/methods.py [borehole] [errors] [speed] [rows]
"""

import time
import tracemalloc
import warnings

import numpy as np
from functions import CASES
from markdown_table import print_table
from parts import chosen_parts
from reference import FLOOR, largest_error
from scipy import stats
from trials import covered

import surrogate
from surrogate.assessment.assessment import assess
from surrogate.methods.registry import METHODS

SEEDS = range(3)
FUNCTIONS = ("ishigami", "borehole", "sobol_g", "friedman20", "sulfur", "periodic", "kinked", "ridges", "noisy")


def analysed(method, function, runs, seed):
    """The largest error in an index, the result, and the processor time of the whole analysis."""
    case = CASES[function]
    x, start = case.design(runs, seed), time.process_time()
    result = surrogate.analyze_data(x, case.simulator(seed)(x), case.inputs, method=method, seed=seed)
    return largest_error(function, result.first_order, result.total_order), result, time.process_time() - start


def borehole():
    table = []
    for method in METHODS:
        misses, results, seconds = zip(*(analysed(method, "borehole", 512, seed) for seed in SEEDS), strict=True)
        error = np.median([result.error for result in results])
        table.append([f"`{method}`", results[0].route, max(*misses, FLOOR), error, np.median(seconds)])
    print_table(["method", "route", "largest error in an index", "`error`", "seconds"], table)


def errors():
    table, trust = [], []
    for method in METHODS:
        runs = [[analysed(method, function, 256, seed) for seed in SEEDS] for function in FUNCTIONS]
        medians = [max(np.median([miss for miss, _, _ in each]), FLOOR) for each in runs]
        table.append([f"`{method}`", *medians, stats.gmean(medians)])
        flat = [(function, *run) for function, each in zip(FUNCTIONS, runs, strict=True) for run in each]
        held = np.concatenate([covered(function, result) for function, _, result, _ in flat])
        trusted = [miss for _, miss, result, _ in flat if result.reliable]
        trust.append([f"`{method}`", f"{held.mean():.0%}", f"{len(trusted)} of {len(flat)}", max(trusted, default="")])
    print_table(["method", *FUNCTIONS, "geometric mean"], table)
    print_table(["method", "intervals that hold the truth", "called reliable", "largest error among those"], trust)


def measured(work):
    """Processor seconds, and in a second call the most memory allocated at once, in MB."""
    start = time.process_time()
    work()
    seconds = time.process_time() - start
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return [seconds, f"{peak:.0f}"]


def speed():
    """SW-ELM's first-order, total and second-order indices and Shapley effects, with 1,000 neurons."""
    table = []
    for count in (25, 50, 100, 200):
        x, row = np.random.default_rng(0).random((2000, count)), [str(count)]
        for sparsity in (0.9, 0.0):
            method = surrogate.SparseWeightELM([stats.uniform()] * count, n_features=1000, sparsity=sparsity, scale=1)
            fitted = method.fit(x, x.sum(axis=1) + 5 * x[:, 0] * x[:, 1])
            row += measured(lambda fitted=fitted: assess(fitted.fit_).route.parts)
        table.append(row)
    print_table(["inputs", "seconds, sparsity 0.9", "MB", "seconds, dense", "MB"], table)


def rows():
    """One fit to 100,000 rows of 10 inputs."""
    case, table = CASES["wing_weight"], []
    x, fresh = np.split(case.from_unit(np.random.default_rng(0).random((105_000, 10))), [100_000])
    for name in METHODS:
        method = METHODS[name](case.inputs)
        cost = measured(lambda method=method: method.fit(x, case.model(x)))
        table.append([f"`{name}`", *cost, np.sqrt(1 - method.score(fresh, case.model(fresh)))])
    print_table(["method", "seconds", "MB", "test error"], table)


if __name__ == "__main__":
    warnings.simplefilter("ignore", surrogate.UnreliableResultWarning)
    for part in chosen_parts(__doc__, borehole, errors, speed, rows):
        part()
