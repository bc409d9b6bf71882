"""From runs to a result: the calls for given data and for fitted estimators."""

import inspect
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assembly import assemble
from surrogate.assessment.assess import FEWEST_RUNS, Assessment, assess
from surrogate.assessment.dependence import Dependence, find_dependence
from surrogate.assessment.failure_codes import check_missing, is_code, refuse_failure_codes
from surrogate.assessment.verdict import Finding
from surrogate.errors import InputError, UnreliableResultWarning
from surrogate.fitting.estimator import Estimator
from surrogate.fitting.methods import as_estimator
from surrogate.inputs import Inputs, as_inputs
from surrogate.inputs.given import read_runs
from surrogate.result import Result
from surrogate.sensitivity.outputs import decompose_outputs


class _Checked(NamedTuple):
    """What the check of a fit knew of its runs, so that a later check gives the same verdict."""

    output_names: list[str]
    chosen: BoolArray
    run_names: np.ndarray
    dependence: Dependence | None
    held_out: FloatArray


def analyze_data(
    x: Any,
    y: Any,
    inputs: Any = None,
    *,
    seed: int = 0,
    method: Any = None,
    groups: Mapping[str, Iterable[str]] | None = None,
    missing: Iterable[float] | None = None,
) -> Result:
    """Sobol indices from runs that you already have, in any order and from any design.

    x: (runs, inputs), an array or a DataFrame, whose columns are matched to `inputs` by name.
    y: (runs,) or (runs, outputs), or a dict of those. NaN marks a failed run.
    Without `inputs`, each column's own distribution stands in, and the intervals include its sampling error.
    missing: outputs that mark a failed run, such as [-9999]; [] says that none does.
    """
    given = read_runs(x, y, getattr(method, "inputs", None) if inputs is None else inputs, groups)
    codes = check_missing(missing)
    given = given._replace(y=np.where(is_code(given.y, codes or ()), np.nan, given.y))
    refuse_failure_codes(given.y.reshape(len(given.y), -1), given.output_names or ["y"], codes)
    _check_count(given.y)
    dependence = find_dependence(given.inputs, given.x)
    if dependence and given.inputs.empirical:
        raise InputError(dependence.refusal())
    fitted = as_estimator(method, given.inputs, seed).fit_codes(given.inputs, given.x, given.y)
    result = _result(fitted, given.output_names, None, given.rows, dependence)
    return announce(replace(result, warnings=[*result.warnings, *given.remarks]))


def estimate(
    inputs: Inputs,
    x: FloatArray,
    y: FloatArray,
    *,
    output_names: Sequence[str] | None = None,
    seed: int = 0,
    method: Any = None,
    chosen: BoolArray | None = None,
    run_numbers: Sequence[int] | np.ndarray | None = None,
    warn: bool = True,
) -> Result:
    """The result of runs that we planned: codes x (n, d), and y (n,) or (n, m) with NaN for what failed."""
    _check_count(y)
    fitted = as_estimator(method, inputs, seed).fit_codes(inputs, x, y)
    numbers = np.arange(1, len(x) + 1) if run_numbers is None else np.asarray(run_numbers)
    result = _result(fitted, output_names, chosen, numbers, None)
    return announce(result) if warn else result


def sobol_indices(fitted: Estimator, inputs: Any = None) -> Result:
    """The result for a fitted or loaded estimator. Under other inputs than those of the fit it is never reliable."""
    if not isinstance(fitted, Estimator) or not hasattr(fitted, "expansions_"):
        raise InputError(f"expected one of this package's estimators after fit(x, y), got {fitted!r}")
    own = fitted.inputs_
    asked = own if inputs is None else _in_order_of(own, as_inputs(inputs))
    if own.differences(asked):
        reason = (
            "These are other inputs than the surrogate was fitted under, so it may extrapolate. "
            "Fit it to runs from these inputs."
        )
        return announce(_unchecked(fitted, asked, reason))
    if fitted.assessment_ is not None and asked.groups == own.groups:
        return announce(_from_stored(fitted, own, Assessment.from_plain(fitted.assessment_)))
    if not hasattr(fitted, "x_"):
        reason = "This surrogate was saved without a check of these indices. Call sobol_indices on it before saving it."
        return announce(_unchecked(fitted, replace(own, groups=asked.groups), reason))
    known = getattr(fitted, "checked_", None) if fitted.assessment_ is not None else None
    if asked.groups != own.groups:
        fitted = clone(fitted).fit_codes(
            replace(own, groups=asked.groups), fitted.x_, fitted.y_ if fitted.several_ else fitted.y_[:, 0]
        )
    if known is not None:
        return announce(_result(fitted, known.output_names, known.chosen, known.run_names, known.dependence))
    return announce(_result(fitted, None, None, np.arange(len(fitted.x_)), find_dependence(own, fitted.x_)))


def announce(result: Result) -> Result:
    """Issue the Python warning that goes with an unreliable result, at the user's own line."""
    if not result.reliable:
        package, level, frame = str(Path(__file__).parent), 1, inspect.currentframe()
        while frame and frame.f_code.co_filename.startswith(package):
            level, frame = level + 1, frame.f_back
        warnings.warn(" ".join(["The indices are not reliable.", *result.warnings]), UnreliableResultWarning, level)
    return result


def _check_count(y: FloatArray) -> None:
    good = int(np.isfinite(y).reshape(len(y), -1 if len(y) else 1).any(axis=1).sum())
    if good < FEWEST_RUNS:
        raise InputError(f"{good} of {len(y)} runs gave a value, and a fit needs at least {FEWEST_RUNS}; add runs")


def _names(fitted: Estimator) -> list[str]:
    return [f"y[{k}]" for k in range(len(fitted.scaling_.scale))] if fitted.several_ else ["y"]


def _result(
    fitted: Estimator,
    output_names: Sequence[str] | None,
    chosen: BoolArray | None,
    run_names: np.ndarray,
    dependence: Dependence | None,
) -> Result:
    chosen = np.zeros(len(fitted.x_), bool) if chosen is None else np.asarray(chosen, bool)
    names = list(output_names or _names(fitted))
    parts = decompose_outputs(fitted, fitted.inputs_)
    assessment, held_out = assess(fitted, parts, chosen, run_names, dependence)
    if dependence and fitted.inputs_.empirical:
        sentence = (
            "With dependent columns and no declared inputs the indices have no clear meaning. Declare the inputs."
        )
        assessment.findings.append(Finding(np.ones(len(names), bool), sentence))
    fitted.assessment_ = replace(assessment, output_names=names).to_plain()
    fitted.checked_ = _Checked(names, chosen, run_names, dependence, held_out)
    return assemble(fitted, fitted.inputs_, parts, assessment, names, held_out, chosen)


def _from_stored(fitted: Estimator, inputs: Inputs, assessment: Assessment) -> Result:
    rows, names = len(getattr(fitted, "x_", ())), assessment.output_names or _names(fitted)
    held_out, chosen = np.full((rows, len(names)), np.nan), np.zeros(rows, bool)
    if fitted.assessment_ is not None and hasattr(fitted, "checked_"):
        held_out, chosen = fitted.checked_.held_out, fitted.checked_.chosen
    return assemble(fitted, inputs, decompose_outputs(fitted, inputs), assessment, names, held_out, chosen)


def _unchecked(fitted: Estimator, inputs: Inputs, reason: str) -> Result:
    outputs, groups = len(fitted.scaling_.scale), len(inputs.groups)
    known = Assessment(np.full(outputs, np.nan), np.empty(0), [], len(getattr(fitted, "x_", ())), 0)
    if fitted.assessment_ is not None:
        known = Assessment.from_plain(fitted.assessment_)
    findings = [Finding(np.ones(outputs, bool), reason), *known.findings]
    return _from_stored(
        fitted, inputs, replace(known, widths=np.ones((outputs, groups * (groups + 2))), findings=findings)
    )


def _in_order_of(own: Inputs, other: Inputs) -> Inputs:
    """`other`, with the names, order and label codes that the surrogate knows."""
    by_name = other.named and (own.named or set(own.names) == set(other.names))
    if len(own) != len(other) or (by_name and set(own.names) != set(other.names)):
        raise InputError(f"the surrogate was fitted to the inputs {list(own.names)}, got {list(other.names)}")
    order = [other.names.index(name) for name in own.names] if by_name else list(range(len(own)))
    marginals = []
    for name, old, new in zip(own.names, own.marginals, (other.marginals[j] for j in order), strict=True):
        if bool(old.labels) != bool(new.labels) or not set(new.labels) <= set(old.labels):
            raise InputError(f"input {name!r} was fitted as {old.description}, so it cannot be {new.description}")
        if new.labels:
            chances = dict(zip(new.labels, new.weights, strict=True))
            new = replace(old, weights=np.array([chances.get(label, 0.0) for label in old.labels]), sample_size=0)
        marginals.append(new)
    names = own.names if by_name or not other.named else other.names
    regrouped = any(len(members) > 1 for members in other.groups.values())
    groups = {name: tuple(sorted(map(order.index, members))) for name, members in other.groups.items()}
    return Inputs(
        names,
        tuple(marginals),
        own.by_name,
        own.named,
        groups if regrouped else dict(own.groups) if names == own.names else {},
    )
