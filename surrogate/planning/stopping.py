"""Whether a study is good enough to stop."""

from collections.abc import Iterable

import numpy as np

from surrogate.arrays import FloatArray

MOST_UNSEEN = 0.05  # tight intervals say nothing of a region that no run has hit


def widest_half_width(intervals: Iterable[tuple[FloatArray, FloatArray]]) -> float:
    """Over all indices that are defined; infinite if none is."""
    widths = np.concatenate([np.ravel(high - low) for low, high in intervals])
    return float(np.nanmax(widths) / 2) if np.isfinite(widths).any() else float("inf")


def shortfall(half_width: float, reliable: bool, unseen: float, unprobed: bool, tolerance: float) -> str | None:
    """Why a study must go on, or None if it may stop."""
    if tolerance <= half_width < float("inf"):
        return f"the widest interval's half-width is {half_width:.2g}"
    if not reliable:  # its intervals are in doubt themselves, however tight
        return "the result is not reliable"
    if unseen > MOST_UNSEEN:
        return f"a region that holds {unseen:.1%} of the probability may have been missed"
    return "a failed run has not been probed" if unprobed else None
