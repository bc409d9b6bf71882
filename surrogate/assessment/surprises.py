"""Runs whose extreme value no other run explains.

A fit can pass through such a run with a narrow bump that holds no probability. If the run is past a limit, it may
instead be all that shows a likely way to fail.
"""

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.fit import Fit

_LEAST_EXPLAINED = 0.4  # of a run's distance from the median output, by a fit that did not see it
_STANDS_OUT = 6.0  # times the median size of a held-out residual, which is 4 sds of normal ones


def surprising_runs(fit: Fit) -> BoolArray:
    """(n, m). None for a stochastic model, whose noise may have any shape."""
    runs = fit.runs
    if runs.stochastic:
        return np.zeros(runs.y.shape, bool)
    y = np.ma.masked_invalid(fit.scaling.standardise(runs.y))
    typical = y if runs.adaptive.all() else y[~runs.adaptive]  # chosen runs may gather at a limit
    residuals, rises = y - fit.held_out[0], y - np.ma.median(typical, axis=0)
    unexplained = residuals * np.sign(rises) > (1 - _LEAST_EXPLAINED) * np.abs(rises)
    stands_out = np.abs(residuals) > _STANDS_OUT * np.ma.median(np.abs(residuals), axis=0)
    return np.ma.filled(unexplained & stands_out, False)


def surprising_extremes(fit: Fit) -> FloatArray:
    """(2, m) the least and the greatest standardised output among those runs; NaN where there is none."""
    y = np.where(surprising_runs(fit), fit.scaling.standardise(fit.runs.y), np.nan)
    return np.array([np.fmin.reduce(y), np.fmax.reduce(y)])
