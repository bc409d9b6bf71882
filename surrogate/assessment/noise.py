"""The noise that a new run would have. It mostly grows with the output, so it is kept as a profile over that."""

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.cross_validation import Validation

_NOTABLE = 0.02  # of the output's sd
_LEVELS = 5


def noise_profile(validation: Validation, share: FloatArray, fair: BoolArray) -> FloatArray:
    """(2, levels, m): some standardised outputs, and the noise's sd at each. share (m,): of the variance."""
    profile = np.zeros((2, _LEVELS, len(share)))
    for k in np.flatnonzero(share > _NOTABLE**2):
        rows = np.flatnonzero(np.isfinite(validation.residuals[:, k]) & (fair if fair.sum() > 4 * _LEVELS else True))
        bins = np.array_split(rows[np.argsort(validation.predicted[rows, k])], min(_LEVELS, len(rows)))
        levels, squares = (
            np.array([each[own, k].mean() for own in bins]) for each in (validation.predicted, validation.residuals**2)
        )
        sds = np.sqrt(squares / (squares.mean() or 1) * share[k] * validation.whole[k])
        profile[..., k] = np.pad([levels, sds], [(0, 0), (0, _LEVELS - len(bins))], "edge")
    return profile


def noise_sd(profile: FloatArray, means: FloatArray) -> FloatArray:
    """(n, k) at the standardised outputs `means` (n, k)."""
    sds = np.zeros_like(means)
    for k in np.flatnonzero(profile[1].any(axis=0)):
        sds[:, k] = np.interp(means[:, k], *profile[..., k])
    return sds
