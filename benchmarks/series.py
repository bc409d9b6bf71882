"""Series against their points fitted alone, and the cost of a large field.

python benchmarks/series.py [accuracy] [fields]
"""

import time
import warnings
from dataclasses import replace

import numpy as np
from curves import SERIES
from markdown_table import print_table
from parts import chosen_parts
from reference import CACHE, FLOOR, pick_and_freeze
from scipy import stats
from speed import print_costs
from threadpoolctl import threadpool_limits

import surrogate

PLACES = (0.1, 0.35, 0.65, 0.85, 1.0)  # along each series
RUNS = 128


def truth(name, points):
    """(points, 2, d)"""
    path, case = CACHE / f"{name} series.npy", SERIES[name]
    if not path.exists():
        known = {}

        def at_points(x):  # every point is sampled at the same rows
            if (key := hash(x.tobytes())) not in known:
                known[key] = np.vstack([case.model(part)[:, points] for part in np.array_split(x, len(x) // 256)])
            return known[key]

        cases = (replace(case, model=lambda x, k=k: at_points(x)[:, k]) for k in range(len(points)))
        np.save(path, [pick_and_freeze(each, 2**15, 0) for each in cases])
    return np.load(path)


def accuracy():
    """With 128 runs of a Sobol' design, and one seed."""
    rows, ratios = [], []
    for name, case in SERIES.items():
        y = case.model(x := case.design(RUNS, 1))
        points, start = (np.array(PLACES) * (y.shape[1] - 1)).astype(int), time.perf_counter()
        whole, seconds = surrogate.analyze_data(x, y, case.inputs), time.perf_counter() - start
        alone, right = surrogate.analyze_data(x, y[:, points], case.inputs), truth(name, points)
        errors = [
            np.abs(np.stack([each.first_order, each.total_order], axis=1)[kept] - right).max(axis=(1, 2)).clip(FLOOR)
            for each, kept in ((whole, points), (alone, slice(None)))
        ]
        low, high = np.transpose([whole.first_order_interval, whole.total_order_interval], (1, 2, 0, 3))[:, points]
        held = np.mean(((low - 5 * FLOOR <= right) & (right <= high + 5 * FLOOR))[right >= 0.01])
        ratios.append(np.append(each := errors[0] / errors[1], each.max()))
        rows.append([name, *ratios[-1], f"{held:.0%}", f"{seconds:.0f}"])
    header = ["series", *(f"at {place:.0%}" for place in PLACES), "worst", "intervals hold", "seconds"]
    print_table(header, [*rows, ["**geometric mean**", *stats.gmean(ratios), "", ""]])


def field(height, width):
    """Seventeen sources under a root, and a plume that moves."""
    u, v = np.meshgrid(np.linspace(0, 1, width), np.linspace(0, 1, height))
    x, centres = stats.qmc.Sobol(20, rng=0).random(512), np.random.default_rng(0).uniform(size=(17, 2))
    sources = np.array(
        [np.exp(-((u - a) ** 2 + (v - b) ** 2) / 0.08) / (2 + k / 4) for k, (a, b) in enumerate(centres)]
    )
    y = np.empty((len(x), height, width))
    for run, (gain, strength, place, *rates) in enumerate(x):
        plume = strength * np.exp(-((u - 0.3 - 0.3 * place) ** 2 + (v - 0.5) ** 2) / 0.05)
        y[run] = np.sqrt(1 + (1 + gain) * np.tensordot(rates, sources, 1)) + plume
    return lambda: surrogate.analyze_data(x, y, [stats.uniform()] * 20)


def fields():
    """With 20 inputs and 512 runs. The memory includes the runs themselves."""
    print_costs({f"a field of {a * b:,} values": (field, a, b) for a, b in ((100, 200), (400, 500))})


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for part in chosen_parts(__doc__.splitlines()[0], accuracy, fields):
            part()
