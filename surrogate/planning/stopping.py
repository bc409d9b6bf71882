"""Whether a study is good enough to stop."""

from surrogate.assessment.assessment import Assessment
from surrogate.planning.probes import worth_probing
from surrogate.runs.runs import Runs

MOST_UNSEEN = 0.05  # tight intervals say nothing of a region that no run has hit


def shortfall(assessment: Assessment, runs: Runs, tolerance: float) -> str | None:
    """Why a study must go on, or None if it may stop."""
    if tolerance <= assessment.half_width < float("inf"):
        return f"the widest interval's half-width is {assessment.half_width:.2g}"
    if assessment.doubted.any():  # its intervals are in doubt themselves, however tight
        return "the result is not reliable"
    if assessment.unseen > MOST_UNSEEN:
        return f"a region that holds {assessment.unseen:.1%} of the probability may have been missed"
    return "a failed run has not been probed" if worth_probing(runs) else None
