"""The indices of a model that can be run."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from surrogate.driver import open_driver
from surrogate.estimation import announce
from surrogate.inputs import as_inputs
from surrogate.options import Options
from surrogate.result import Result
from surrogate.simulation.reporter import Reporter


def analyze(
    model: Callable[..., Any],
    inputs: Any,
    *,
    runs: int | None = None,
    seed: int = 0,
    vectorized: bool = False,
    method: Any = None,
    groups: Mapping[str, Iterable[str]] | None = None,
    tolerance: float | None = None,
    batch_size: int = 16,
    workers: int = 1,
    executor: Any = None,
    timeout: float | None = None,
    directory: str | os.PathLike[str] | None = None,
    keep_runs: bool = False,
    retry_failed: bool = False,
) -> Result:
    """Choose runs, do them, fit a surrogate, and return its Sobol indices with intervals and a verdict.

    model: a function or a `Command`. It gives a number, a vector, or a dict of those. A function gets keyword
        arguments where `inputs` is a dict of distributions, and otherwise one row, shape (d,).
    inputs: a dict or a list of distributions, a `chaospy.J`, or a SALib problem.
    runs: the most runs to spend, stored ones included. By default max(128, 10 d), or all that are stored.
    vectorized: the function takes whole columns, or one array (n, d), and gives a row for each run.
    method: an estimator or its name.
    groups: a group's name to its inputs' names. Each group gets one index.
    tolerance: stop once the result is reliable and every interval's half-width is under this.
    batch_size: the fewest runs that are chosen together, and so can run at the same time.
    workers: processes on this machine. `executor`, a `concurrent.futures.Executor` or Dask client, takes their place.
    timeout: seconds after which a run is ended, and counts as failed.
    directory: where every run is kept, and reused from once a repeat has shown that the model still gives it.
    keep_runs: reuse the stored runs without repeating any, even if the model or the inputs were edited.
    retry_failed: do again the stored runs that lack a value.

    An interrupt or an error carries the finished runs as `.runs`, `.x` and `.y`, and their place as `.directory`.
    """
    options = Options(
        runs=runs,
        seed=seed,
        vectorized=vectorized,
        method=method,
        groups=groups,
        tolerance=tolerance,
        batch_size=batch_size,
        workers=workers,
        executor=executor,
        timeout=timeout,
        directory=directory,
        keep_runs=keep_runs,
        retry_failed=retry_failed,
    )
    with open_driver(model, as_inputs(inputs, groups), options, Reporter()) as driver:
        result = driver.analyze()
        announce(result)
    return result
