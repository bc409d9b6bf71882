"""Questions about several limits at once: whether any is passed, and which are likeliest to be."""

import numpy as np

from surrogate.answers.decisions import Decisions
from surrogate.answers.events import Passing
from surrogate.answers.values import Values
from surrogate.assessment.assessment import assess
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.limits import Limit, Limits
from surrogate.decisions.systems import ANY_LIMIT, largest_margin
from surrogate.derived.at_runs import with_formula
from surrogate.errors import InputError
from surrogate.methods.derived import with_derived_fits
from surrogate.results.deriving import NEEDS_RUNS


def passing_any(result: Values, limits: Limits) -> Passing:
    if len(limits) == 1:
        ((name, limit),) = limits
        return result.passing(limit, result.output_names.index(name))
    margin = result.decisions.once((ANY_LIMIT, tuple(limits)), lambda: _of_any_limit(result.decisions, limits))
    return Passing(margin, Limit(above=0.0), 0, ANY_LIMIT)


def _of_any_limit(decisions: Decisions, limits: Limits) -> Decisions:
    """Of one output, which is positive where any of the limits is passed."""
    fit = decisions.fit
    if not len(fit.runs):
        raise InputError(f"the chance of passing any of several limits {NEEDS_RUNS}")
    columns = [fit.runs.output_names.index(name) for name, _ in limits]
    responses = [decisions.distribution([k]).response for k in columns]
    sides = np.hstack([each.support.between_levels(*limit) for each, (_, limit) in zip(responses, limits, strict=True)])
    limited = fit.only(np.unique(columns))
    runs = with_formula(limited.runs, largest_margin(limits, limited.runs, sides, fit.scaling.unit[columns]))
    margin = with_derived_fits(limited, runs, recognises=False).only(np.array([limited.outputs]))
    return Decisions(assess(margin).under(decisions.inputs))


def likeliest(result: Values, members: str | None, top: int) -> dict[str, Estimate]:
    """members: the name or the pattern that the limits are on; None for all limits on many values."""
    if not (systems := [each for each in result.systems if members in (None, each.members)]):
        raise InputError(f"there is no limit on {'a whole series or a pattern' if members is None else repr(members)}")
    names = result.output_names
    found = {
        system.limit.describe(names[k]) if len(systems) > 1 else names[k]: chance
        for system in systems
        for k, chance in result.decisions.likeliest(system, top).items()
    }
    return dict(sorted(found.items(), key=lambda item: -item[1].value)[:top])
