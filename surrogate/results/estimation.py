"""The result of a table of runs, or of an estimator that has been fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from surrogate.answers.decisions import Decisions
from surrogate.assessment.assessment import assess
from surrogate.assessment.dependence import with_learned_dependence
from surrogate.decisions.systems import on_outputs, systems_among
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.inputs.changes import coded_as
from surrogate.inputs.copula import Copula
from surrogate.methods.estimator import Estimator
from surrogate.methods.registry import as_estimator
from surrogate.results.deriving import NEEDS_RUNS, completed
from surrogate.results.request import Request
from surrogate.results.result import Result
from surrogate.runs.at_places import with_places
from surrogate.runs.failure_codes import without_failure_codes
from surrogate.runs.runs import FEWEST_RUNS, Runs


def table_result(
    runs: Runs,
    method: Any,
    seed: int,
    missing: Sequence[float] | None,
    warnings: Sequence[str],
    request: Request,
    **facts: Any,
) -> Result:
    request.check(runs.inputs, runs.output_names)
    runs = with_places(without_failure_codes(runs, missing), request.limited)
    on_outputs(request.limits, request.extended(runs))  # which refuses what it must before the fit
    if (good := runs.good.sum()) < FEWEST_RUNS:
        raise InputError(f"{good} of {len(runs)} runs gave a value, and a fit needs at least {FEWEST_RUNS}; add runs")
    inputs, learned = with_learned_dependence(runs) if runs.inputs.undeclared else (runs.inputs, [])
    fit = as_estimator(method, inputs, seed).fit_runs(replace(runs, inputs=inputs))
    return request.result(
        completed(Decisions(assess(fit)), request.extended),
        study_warnings=(*warnings, *learned),
        study_notes=(*runs.notes,),
        **facts,
    )


def fitted_result(estimator: Estimator, inputs: Inputs | None, request: Request) -> Result:
    """inputs: None for those of the fit."""
    assessment, learned = estimator.assessed(learns_dependence=inputs is None)
    asked = assessment if inputs is None else assessment.under(_in_order_of(assessment.inputs, inputs))
    request.check(asked.inputs, asked.fit.runs.output_names)
    runs = asked.fit.runs
    for system in systems_among(request.limits, runs) if not len(runs) else ():
        if system.on_extreme[0] not in runs.output_names:
            raise InputError(f"a limit on all of {system.members!r} {NEEDS_RUNS}")
    return request.result(completed(Decisions(asked), request.extended), study_warnings=(*learned,))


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
