"""A series at other points than its own."""

import numpy as np

from surrogate.arrays import FloatArray

SLACK = 1e-9  # of the axis' span, by which a solver may miss its end


def interpolated(steps: FloatArray, values: FloatArray, points: FloatArray) -> FloatArray:
    """By monotone cubics, which neither overshoot nor leave kinks. NaN before the first step and past the last.

    Where a step is given twice, as at an event, the later value counts.
    """
    from scipy.interpolate import PchipInterpolator

    known = np.isfinite(values)
    steps, last = np.unique(steps[known][::-1], return_index=True)
    values = values[known][::-1][last]
    if len(steps) < 2:
        return np.where(np.isin(points, steps), values.sum(), np.nan)
    slack = SLACK * np.ptp(steps)
    inside = (steps[0] - slack <= points) & (points <= steps[-1] + slack)
    with np.errstate(over="ignore", divide="ignore"):  # where the series is all but flat
        return np.where(inside, PchipInterpolator(steps, values)(np.clip(points, steps[0], steps[-1])), np.nan)
