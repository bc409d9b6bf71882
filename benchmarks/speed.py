"""Time and memory of the default method. Run it on an idle machine.

python benchmarks/speed.py [peers] [sizes] [largest] [predictions]
"""

import resource
import time
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from functions import CASES, STANDARD, cube
from markdown_table import print_table
from parts import chosen_parts
from trials import run_trial

import surrogate


def seconds_in_all(method):
    return sum(record["seconds"] for name in STANDARD for record in run_trial(method, name, CASES[name].budgets, 0))


def peers():
    """Seed 0 of the standard functions at both budgets, on one core."""
    methods = ("analyze_data", "sparse chaos")
    with ProcessPoolExecutor(1) as pool:  # later processes would inherit this one's peak memory
        seconds = dict(zip(methods, pool.map(seconds_in_all, methods), strict=True))
    print_table(["method", "seconds in all"], [[method, f"{total:.0f}"] for method, total in seconds.items()])


def chosen_runs(name, runs):
    case = CASES[name]
    return lambda: surrogate.analyze(case.model, case.inputs, runs=runs, vectorized=True)


def given_runs(rows, count):
    """Friedman's function, with a little noise."""
    rng = np.random.default_rng(0)
    x = rng.random((rows, count))
    y = CASES["friedman20"].model(x) + 0.05 * rng.standard_normal(rows)
    return lambda: surrogate.analyze_data(x, y, cube(count))


def cost(prepare, *arguments):
    work, start = prepare(*arguments), time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        work()
    return [f"{time.perf_counter() - start:.0f}", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f}"]


def print_costs(jobs):
    """Each job gets a fresh process, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [[label, *pool.submit(cost, *job).result()] for label, job in jobs.items()]
    print_table(["job", "seconds", "peak MB"], rows)


def _tables(*shapes):
    return {f"`analyze_data`, {rows:,} rows of {count:,} inputs": (given_runs, rows, count) for rows, count in shapes}


def sizes():
    studies = {
        "`analyze`, 256 runs of 10 inputs": (chosen_runs, "dam_release", 256),
        "`analyze`, 512 runs of 100 inputs": (chosen_runs, "wide100", 512),
    }
    print_costs({**studies, **_tables((10_000, 10), (100_000, 10))})


def largest():
    print_costs(_tables((1_000_000, 10), (3_000, 1_000)))


def predictions():
    """After a fit to 256 runs."""
    rows = []
    for name in ("ishigami", "wing_weight", "plume", "dam_release"):
        case = CASES[name]
        x, fresh = case.design(256, 0), case.design(2**17, 1)
        predict = surrogate.AdaptiveFeatures(case.inputs).fit(x, case.model(x)).predict
        many, one = (min(timeit.repeat(partial(predict, each), number=1, repeat=5)) for each in (fresh, fresh[:1]))
        rows.append([name, str(len(case.inputs)), f"{round(len(fresh) / many, -4):,.0f}", 1000 * one])
    print_table(["`predict`", "inputs", "rows a second", "ms for one row"], rows)


if __name__ == "__main__":
    for part in chosen_parts(__doc__, peers, sizes, largest, predictions):
        part()
