"""The result of a table of runs, or of an estimator that has been fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from surrogate.assessment.assess import assess, unchecked
from surrogate.assessment.dependence import with_learned_dependence
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.inputs.changes import coded_as
from surrogate.inputs.copula import Copula
from surrogate.methods.estimator import Estimator
from surrogate.methods.registry import as_estimator
from surrogate.results.assembly import assemble
from surrogate.results.decisions import Decisions
from surrogate.results.result import Result
from surrogate.results.wishes import Wishes
from surrogate.runs.at_places import with_places
from surrogate.runs.failure_codes import without_failure_codes
from surrogate.runs.runs import FEWEST_RUNS, Runs

_NEVER_CHECKED = "This surrogate was saved without a check of these indices. Call sobol_indices on it before saving it."


def table_result(
    runs: Runs,
    method: Any,
    seed: int,
    missing: Sequence[float] | None,
    warnings: Sequence[str],
    wishes: Wishes,
    **facts: Any,
) -> Result:
    wishes.check(runs.inputs, runs.output_names)
    runs = with_places(without_failure_codes(runs, missing), wishes.limited)
    facts |= wishes.fields(runs.inputs, runs.output_names, runs.blocks)
    if (good := runs.good.sum()) < FEWEST_RUNS:
        raise InputError(f"{good} of {len(runs)} runs gave a value, and a fit needs at least {FEWEST_RUNS}; add runs")
    inputs, doubts = with_learned_dependence(runs) if runs.inputs.undeclared else (runs.inputs, [])
    runs, warnings = replace(runs, inputs=inputs), [*warnings, *doubts]
    facts["notes"] = [*runs.notes, *facts.get("notes", ())]
    fitted = as_estimator(method, runs.inputs, seed).fit_runs(runs)
    fitted.assessment_ = assess(fitted, fitted.inputs_)
    return assemble(Decisions(fitted, runs.inputs, fitted.assessment_), warnings, **facts)


def fitted_result(fitted: Estimator, inputs: Inputs, wishes: Wishes) -> Result:
    doubts: list[str] = []
    if inputs is fitted.inputs_ and inputs.undeclared and fitted.assessment_ is None and hasattr(fitted, "runs_"):
        inputs, doubts = with_learned_dependence(fitted.runs_)  # the fit is the same, since it reads only the marginals
        fitted.inputs_, fitted.basis_, fitted.runs_ = inputs, inputs, replace(fitted.runs_, inputs=inputs)
    asked = fitted.inputs_ if inputs is fitted.inputs_ else _in_order_of(fitted.inputs_, inputs)
    regrouped, own = (
        asked.groups != fitted.inputs_.groups,
        replace(fitted.inputs_, names=asked.names, groups=asked.groups),
    )
    if not regrouped and fitted.assessment_ is not None:
        decisions = Decisions(fitted, own, fitted.assessment_)
    elif hasattr(fitted, "runs_"):
        fitted = fitted.fit_anew(replace(fitted.runs_, inputs=own)) if regrouped else fitted
        fitted.assessment_ = assess(fitted, fitted.inputs_)
        decisions = Decisions(fitted, own, fitted.assessment_)
    else:
        decisions = Decisions(fitted, own, unchecked(fitted, fitted.assessment_, own, _NEVER_CHECKED))
    facts = wishes.fields(own, decisions.assessment.output_names, decisions.assessment.blocks)
    return assemble(decisions.under(asked), doubts, **facts)


def _in_order_of(own: Inputs, other: Inputs) -> Inputs:
    """`other`, with the names, order and label codes that the surrogate knows."""
    by_name = other.named and (own.named or set(own.names) == set(other.names))
    if len(own) != len(other) or (by_name and set(own.names) != set(other.names)):
        raise InputError(f"the surrogate was fitted to the inputs {list(own.names)}, got {list(other.names)}")
    order = [other.names.index(name) for name in own.names] if by_name else list(range(len(own)))
    marginals = [coded_as(name, old, other.marginals[j]) for (name, old), j in zip(own.items(), order, strict=True)]
    names = own.names if by_name or not other.named else other.names
    regrouped = any(len(members) > 1 for members in other.groups.values())
    groups = {name: tuple(sorted(map(order.index, members))) for name, members in other.groups.items()}
    return Inputs(
        names,
        tuple(marginals),
        own.by_name,
        own.named,
        groups if regrouped else dict(own.groups) if names == own.names else {},
        _kept(own.copulas, other.reordered(order).copulas),
    )


def _kept(old: tuple[Copula, ...], new: tuple[Copula, ...]) -> tuple[Copula, ...]:
    """The old ones where they say the same, so that nothing counts as changed."""
    return tuple(next((each for each in old if each.same_dependence(copula)), copula) for copula in new)
