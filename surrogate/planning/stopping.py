"""Whether a study is good enough to stop."""

from collections.abc import Iterable

import numpy as np

from surrogate.arrays import FloatArray


def widest_half_width(intervals: Iterable[tuple[FloatArray, FloatArray]]) -> float:
    """Over all indices that are defined; infinite if none is."""
    widths = np.concatenate([np.ravel(high - low) for low, high in intervals])
    return float(np.nanmax(widths) / 2) if np.isfinite(widths).any() else float("inf")


def good_enough(half_width: float, reliable: bool, tolerance: float) -> bool:
    """The intervals of an unreliable result are in doubt themselves, however tight."""
    return reliable and half_width < tolerance


def why_it_stopped(half_width: float, reliable: bool, tolerance: float, runs: int) -> str:
    width = f"the widest interval's half-width is {half_width:.2g}"
    if good_enough(half_width, reliable, tolerance):
        return f"The tolerance of {tolerance:g} was met after {runs} runs: {width}."
    reason = width if reliable or tolerance <= half_width < float("inf") else "the result is not reliable"
    return f"All {runs} runs were spent before the tolerance of {tolerance:g} was met: {reason}. Raise runs to go on."
