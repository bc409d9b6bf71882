"""Add derived outputs to a fit that has been made, from no new run."""

from collections.abc import Callable

from surrogate.answers.decisions import Decisions
from surrogate.assessment.assessment import assess
from surrogate.methods.derived import with_derived_fits
from surrogate.runs.runs import Runs

NEEDS_RUNS = "needs the runs, which a saved surrogate does not hold; ask the result of its study or of its table"


def completed(decisions: Decisions, extended: Callable[[Runs], Runs]) -> Decisions:
    """With the outputs that `extended` adds to its runs, under the same inputs."""
    fit = decisions.fit
    better = with_derived_fits(fit, extended(fit.runs)) if len(fit.runs) else fit
    return decisions if better is fit else Decisions(assess(better).under(decisions.inputs))
