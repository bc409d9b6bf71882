"""Error against runs, for us and our peers. Prints the tables of docs/benchmarks.md, and draws its plots.

python benchmarks/accuracy.py [--workers K] [--resume] [--methods analyze kriging] [--functions piston jump]
"""

import argparse
import json
import math
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import simulators
from functions import CASES, HELD_BACK, STANDARD, TUNING
from markdown_table import print_table
from matplotlib.figure import Figure
from reference import CACHE, FLOOR, reference
from scipy.stats import gmean
from trials import METHODS, run_trial

IMAGES = Path(__file__).parents[1] / "docs/images"
SETS = {
    "standard": STANDARD,
    "tuning": TUNING,
    "held back": HELD_BACK,
    "simulators, tuning": simulators.TUNING,
    "simulators, held back": simulators.HELD_BACK,
}
WITH_INTERVALS = ("analyze", "analyze_data", "undeclared")
RIVALS = ["sparse chaos", "kriging", "robust kriging"]
GOAL = 0.01
SEEDS = 3


def budgets_of(method, function):
    """The two budgets that are scored; on the standard functions, also those that trace the curves."""
    case = CASES[function]
    if function not in STANDARD or method == "undeclared":
        return case.budgets
    curve = [runs for runs in 2 ** np.arange(4, 10) if len(case.inputs) < runs <= case.budgets[1]]
    more = (
        (len(case.inputs) + 2) * 2 ** np.arange(6, 13 if len(case.inputs) >= 100 else 17) if method == "SALib" else []
    )
    return sorted({*map(int, curve), *map(int, more)})


def trial(method, function, seed, resume):
    path = CACHE / "trials" / f"{method} {function} {seed}.json"
    if not (resume and path.exists()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run_trial(method, function, budgets_of(method, function), seed)))
    return json.loads(path.read_text())


def measure(methods, functions, workers, resume, seeds=SEEDS):
    jobs = [(method, function, seed, resume) for seed in range(seeds) for function in functions for method in methods]
    with ProcessPoolExecutor(workers) as pool:
        list(pool.map(reference, functions))
        records = pd.DataFrame([record for found in pool.map(trial, *zip(*jobs, strict=True)) for record in found])
    records["scored"] = [runs in CASES[name].budgets for name, runs in zip(records.function, records.runs, strict=True)]
    return records


def median_errors(records):
    """A column for each method, by function and runs."""
    errors = records.pivot_table("error", ["function", "runs"], "method", "median", sort=False)
    return errors.clip(lower=FLOOR)


def print_errors(errors):
    errors = errors[[method for method in METHODS if method in errors and method != "undeclared"]]
    ratios = []
    for label, cases in SETS.items():
        part = errors.loc[
            [(name, runs) for name in cases for runs in CASES[name].budgets if (name, runs) in errors.index]
        ]
        if part.empty:
            continue
        rows = [[name, str(runs), *values] for (name, runs), values in part.iterrows()]
        print_table([label, "runs", *part], [*rows, ["**geometric mean**", "", *gmean(part)]])
        for method in {"analyze", "analyze_data"} & set(part) if set(RIVALS) <= set(part) else ():
            gain = part[RIVALS].min(axis=1) / part[method]
            worst = "{} with {} runs".format(*gain.idxmin())
            ratios.append([label, f"`{method}`", f"{gmean(gain):.1f}", f"{gain.min():.2f}, {worst}"])
    print_table(["functions", "call", "the best peer's error over ours", "worst case"], sorted(ratios))


def print_trust(records):
    rows = []
    for method in (method for method in WITH_INTERVALS if method in set(records.method)):
        own = records[records.scored & (records.method == method)]
        sums = own.groupby("function")[["held", "indices"]].sum()
        shares, reliable, close = sums.held / sums.indices, own.reliable.astype(bool), own.error < 0.005
        rows.append(
            [
                f"`{method}`",
                f"{sums.held.sum() / sums.indices.sum():.1%}",
                f"{shares.min():.0%}, {shares.idxmin()}",
                f"{gmean(own.half_width.clip(lower=FLOOR) / own.error.clip(lower=FLOOR)):.1f}",
                f"{(reliable & (own.error > 0.05)).sum()} of {len(own)}",
                f"{(~reliable & close).sum()} of {close.sum()}",
                f"{(~reliable).sum()} of {len(own)}",
            ]
        )
    header = ["", "intervals that hold", "on the worst function", "half-width over error"]
    print_table([*header, "reliable, yet off by 0.05", "within 0.005, yet unreliable", "unreliable"], rows)


def runs_needed(errors):
    """The fewest runs tried from which on the median error is within the goal."""
    within = (errors.dropna().sort_index() <= GOAL).iloc[::-1].cummin()
    return within.index[within].min() if within.any() else math.nan


def print_runs_needed(errors):
    names = [name for name in STANDARD if name in errors.index]
    needed = np.array([[runs_needed(errors.loc[name][method]) for name in names] for method in ("SALib", "analyze")])
    needed = np.column_stack([needed, gmean(needed, axis=1)])
    rows = zip([*names, "**geometric mean**"], *needed, needed[0] / needed[1], strict=True)
    header = [f"runs for an error of {GOAL}", "SALib", "`analyze`", "ratio"]
    print_table(header, [[name, *(f"{value:,.0f}" for value in values)] for name, *values in rows])


def draw(errors, names, file, size):
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(math.ceil(len(names) / 3), 3, sharey=True, squeeze=False)
    for axes, name in zip(grid.flat, names, strict=True):
        for k, method in enumerate(method for method in METHODS if method != "undeclared"):
            curve, ours = errors.loc[name][method].dropna().sort_index(), method in WITH_INTERVALS
            style = {"color": f"C{k}", "linewidth": 2.5 if ours else 1.2, "zorder": 4 - k / 10, "markersize": 3}
            axes.loglog(curve.index, curve, "o-", label=f"surrogate.{method}" if ours else method, **style)
        axes.set(title=f"{name}, {len(CASES[name].inputs)} inputs", ylim=(0.7 * FLOOR, 1.2))
        axes.grid(alpha=0.3)
    for axes in grid[-1]:
        axes.set_xlabel("simulator runs")
    for axes in grid[:, 0]:
        axes.set_ylabel("largest error in an index")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(IMAGES / file, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--resume", action="store_true", help="reuse stored trials; only if the code is unchanged")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--functions", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    records = measure(args.methods, args.functions, args.workers, args.resume, args.seeds)
    errors = median_errors(records)
    print_errors(errors)
    print_trust(records)
    if {"SALib", "analyze"} <= set(args.methods) and set(STANDARD) & set(args.functions):
        print_runs_needed(errors)
    if set(METHODS) <= set(args.methods) and set(STANDARD) <= set(args.functions):
        draw(errors, list(STANDARD), "convergence-all.png", (11, 9.5))
        draw(errors, ["sobol_g", "piston", "friedman20"], "convergence.png", (11, 3.8))


if __name__ == "__main__":
    main()
