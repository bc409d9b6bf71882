"""The result of a table of runs, or of an estimator that has been fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from surrogate.assessment.assess import Assessment, assess
from surrogate.assessment.dependence import Dependence, find_dependence
from surrogate.assessment.verdict import Finding
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.methods.estimator import Estimator
from surrogate.methods.registry import as_estimator
from surrogate.results.assembly import assemble
from surrogate.results.result import Result
from surrogate.runs.failure_codes import without_failure_codes
from surrogate.runs.runs import FEWEST_RUNS, Runs, default_output_names
from surrogate.sensitivity.decomposition import Indices

_OTHER_INPUTS = (
    "These are other inputs than the surrogate was fitted under, so it may extrapolate. "
    "Fit it to runs from these inputs."
)
_NEVER_CHECKED = "This surrogate was saved without a check of these indices. Call sobol_indices on it before saving it."


def table_result(
    runs: Runs, method: Any, seed: int, missing: Sequence[float] | None, warnings: Sequence[str], **facts: Any
) -> Result:
    runs = without_failure_codes(runs, missing)
    if (good := runs.good.sum()) < FEWEST_RUNS:
        raise InputError(f"{good} of {len(runs)} runs gave a value, and a fit needs at least {FEWEST_RUNS}; add runs")
    dependence = _dependence(runs)
    if dependence and runs.inputs.empirical:
        raise InputError(dependence.refusal())
    fitted = as_estimator(method, runs.inputs, seed).fit_runs(runs)
    fitted.assessment_ = assess(fitted, dependence)
    return assemble(fitted, runs.inputs, fitted.assessment_, warnings, **facts)


def fitted_result(fitted: Estimator, inputs: Inputs) -> Result:
    own = fitted.inputs_
    asked = own if inputs is own else _in_order_of(own, inputs)
    if own.differences(asked):
        return _unchecked(fitted, asked, _OTHER_INPUTS)
    regrouped, asked = asked.groups != own.groups, replace(own, groups=asked.groups)
    if regrouped or fitted.assessment_ is None:
        if not hasattr(fitted, "runs_"):
            return _unchecked(fitted, asked, _NEVER_CHECKED)
        fitted = fitted.fit_anew(replace(fitted.runs_, inputs=asked)) if regrouped else fitted
        fitted.assessment_ = assess(fitted, _dependence(fitted.runs_))
    return assemble(fitted, fitted.inputs_, fitted.assessment_)


def _dependence(runs: Runs) -> Dependence | None:
    """Adaptive runs gather where the model is hard to fit, which says nothing about the inputs."""
    return None if runs.planned or runs.adaptive.all() else find_dependence(runs.inputs, runs.x[~runs.adaptive])


def _unchecked(fitted: Estimator, inputs: Inputs, reason: str) -> Result:
    outputs, known = fitted.posterior_.outputs, fitted.assessment_
    whole = Indices.zeros(outputs, len(inputs.groups)).map(np.ones_like)
    changes: dict[str, Any] = {"parts": fitted.posterior_.decompose(inputs), "below": whole, "above": whole}
    changes["findings"] = [Finding(np.ones(outputs, bool), reason), *(known.findings if known else ())]
    if known:
        return assemble(fitted, inputs, replace(known, **changes, unseen=np.nan))
    names, runs = default_output_names(outputs, fitted.several_), len(getattr(fitted, "runs_", ()))
    blank = Assessment(**changes, error=np.full(outputs, np.nan), runs=runs, failed=0, output_names=names)
    return assemble(fitted, inputs, blank)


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
