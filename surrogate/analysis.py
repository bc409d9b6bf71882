"""The indices of a model that can be run, of runs that exist, or of a fitted estimator."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

from surrogate.checks import check_missing
from surrogate.errors import InputError
from surrogate.inputs import as_inputs
from surrogate.methods.estimator import Estimator
from surrogate.results.estimation import fitted_result, table_result
from surrogate.results.request import Request
from surrogate.results.result import Result, announce
from surrogate.runs.given import read_runs
from surrogate.simulators.function_model import as_model
from surrogate.storage.records import line_up
from surrogate.studies.loop import open_loop
from surrogate.studies.options import Options
from surrogate.studies.reporter import Reporter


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
    missing: Iterable[float] | None = None,
    derived: Mapping[str, str | Callable[..., Any]] | None = None,
    limits: Mapping[str, Any] | None = None,
    fixable: float | None = None,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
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
    missing: outputs that mark a failed run, such as [-9999]; [] says that none does.
    derived: further outputs that follow from the model's, such as {"worst": "max(abs(stress))"}. A text is about one
        run. A function's parameters name outputs or inputs, and get arrays with the runs along the first axis.
    limits: such as {"stress": {"above": 250}}. Runs are chosen for these probabilities too, and they lead the result.
        A limit on a series, a field or a pattern such as "p_*" is passed if any of its values passes.
    fixable: a share of the variance, such as 0.02. Some of the runs are paired, to show which inputs have less.
    labels, units: by the name of an input or an output, for tables, plots and the report.

    An interrupt or an error carries the finished runs as `.runs`, `.x` and `.y`, and their place as `.directory`.
    """
    arguments = locals()
    options = Options(**{option.name: arguments[option.name] for option in fields(Options) if option.name in arguments})
    with open_loop(as_model(model), as_inputs(inputs, groups), options, Reporter()) as loop:
        loop.finish()
        return announce(loop.result())


def analyze_data(
    x: Any,
    y: Any,
    inputs: Any = None,
    *,
    seed: int = 0,
    method: Any = None,
    groups: Mapping[str, Iterable[str]] | None = None,
    missing: Iterable[float] | None = None,
    derived: Mapping[str, str | Callable[..., Any]] | None = None,
    limits: Mapping[str, Any] | None = None,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
) -> Result:
    """Sobol indices from runs that you already have, in any order and from any design.

    x: (runs, inputs), an array or a DataFrame, whose columns are matched to `inputs` by name.
    y: (runs,) or (runs, outputs), or a dict of those; or a list of what the model returned in each run.
        NaN marks a failed run.
    Without `inputs`, each column's own distribution stands in, and the intervals include its sampling error.
    missing: outputs that mark a failed run, such as [-9999]; [] says that none does.
    derived, limits, labels, units: as in `analyze`.
    """
    request = Request.of(limits, labels, units, derived)
    declared = getattr(method, "inputs", None) if inputs is None else inputs
    runs, dropped = read_runs(x, y, declared, groups, line_up)
    return announce(table_result(runs, method, seed, check_missing(missing), dropped, request))


def sobol_indices(
    fitted: Estimator,
    inputs: Any = None,
    *,
    limits: Mapping[str, Any] | None = None,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
) -> Result:
    """The result for a fitted or loaded estimator. Under other inputs than those of the fit it is a what-if."""
    if not isinstance(fitted, Estimator) or not hasattr(fitted, "fit_"):
        raise InputError(f"expected one of this package's estimators after fit(x, y), got {fitted!r}")
    asked = None if inputs is None else as_inputs(inputs)
    return announce(fitted_result(fitted, asked, Request.of(limits, labels, units)))
