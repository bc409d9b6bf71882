"""What running costs: the rate of eight workers on a model that sleeps, and the time to keep one run.

python benchmarks/running.py [--quick] [--directory DIR]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import stats

from surrogate.inputs import as_inputs
from surrogate.simulators.function_model import as_model
from surrogate.studies.loop import open_loop
from surrogate.studies.options import Options
from surrogate.studies.reporter import Reporter

INPUTS = as_inputs({name: stats.uniform() for name in "abcd"})
WORKERS = 8


class Stopwatch(Reporter):
    """Adds up the time spent on runs, workers' start included, and leaves out choosing and fitting."""

    def __init__(self):
        self.steps = []
        self._since = None

    def progress(self, label, ended, total, failed):
        now = time.perf_counter()
        if self._since is not None:
            self.steps.append(now - self._since)
        self._since = now if label == "runs" else None


def rate(runs, workers, seconds, directory):
    """Runs a second, over a whole study."""

    def model(a, b, c, d):
        time.sleep(seconds)
        return a + b * c + d**3

    watch, options = Stopwatch(), Options(runs=runs, workers=workers, directory=directory)
    with open_loop(as_model(model), INPUTS, options, watch) as loop:
        loop.finish()
    return runs / sum(watch.steps)


def keeping(runs, directory):
    """Milliseconds a run for a model that takes no time: to plan it, and for each of the last 500 to run and store."""
    watch = Stopwatch()
    with open_loop(as_model(lambda a, b, c, d: a), INPUTS, Options(directory=directory), watch) as loop:
        start = time.perf_counter()
        planned = loop.study.plan.extend(runs)
        planning = (time.perf_counter() - start) / runs
        loop.run(planned, planned, runs, "runs")
    return 1000 * planning, 1000 * np.array(watch.steps[-500:])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it works")
    parser.add_argument("--directory", help="on the disk to measure (default: the temporary one)")
    args = parser.parse_args()
    seconds, runs, sizes = (0.05, 48, (100, 500)) if args.quick else (1.0, 128, (1_000, 10_000))
    with tempfile.TemporaryDirectory(dir=args.directory) as name:
        root = Path(name)
        for size in sizes:
            planning, steps = keeping(size, root / f"keep-{size}")
            print(
                f"keeping a run at {size:,} runs: mean {planning + steps.mean():.2f} ms, "
                f"99th percentile {planning + np.percentile(steps, 99):.2f} ms"
            )
        serial = rate(16, 1, seconds, root / "serial")
        print(f"1 worker, model of {seconds:g} s: {serial:.3f} runs/s")
        parallel = rate(runs, WORKERS, seconds, root / "parallel")
        print(f"{WORKERS} workers, {runs} runs: {parallel:.3f} runs/s, {parallel / serial:.2f} times the serial rate")


if __name__ == "__main__":
    main()
