"""A normal mixture of which one coordinate is known to lie in an interval, as a normal mixture again.

The interval is cut into slices. Within each, a component is replaced by the normal distribution with its exact mass,
mean and covariance there. The slice that is furthest from normal is cut in two, again and again.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, softmax

from surrogate.arrays import FloatArray, IntArray

_TAIL_POWER = 0.3  # a slice's error counts by this power of its mass, since small probabilities are asked for too
_CLOSE_ENOUGH = 1e-3  # such an error: about the skewness that a slice leaves out of the other coordinates


class Slices(NamedTuple):
    """(S,) each. Means and variances are those of the known coordinate, in its component's sds."""

    components: IntArray
    weights: FloatArray
    means: FloatArray
    variances: FloatArray


def sliced(weights: FloatArray, low: FloatArray, high: FloatArray, explained: FloatArray, most_cuts: int) -> Slices:
    """For each of K components, the interval's ends in its sds, and the coordinate's R² on the other coordinates."""
    components = np.arange(len(weights))
    for cuts in range(most_cuts + 1):
        log_masses, means, variances = truncated_normal(low, high)
        shares = softmax(np.log(weights[components]) + log_masses)
        # The part of the others' variance that comes from within the slice, along the direction where it is largest.
        felt = explained[components] * variances / (1 - explained[components] * (1 - variances))
        errors = shares**_TAIL_POWER * felt**1.5 * (1 - variances)
        worst = errors.argmax()
        if cuts == most_cuts or errors[worst] < _CLOSE_ENOUGH:
            break
        components = np.append(components, components[worst])
        low, high = np.append(low, means[worst]), np.append(high, high[worst])
        high[worst] = means[worst]
    return Slices(components, shares, means, variances)


def truncated_normal(low: FloatArray, high: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The logarithm of a standard normal number's probability between these ends, and its mean and variance there."""
    nearer, further = np.minimum(high, -low), np.minimum(low, -high)  # mirrored into the lower tail, for accuracy
    log_masses = log_ndtr(nearer) + np.log(-np.expm1(log_ndtr(further) - log_ndtr(nearer)))
    at_low, at_high = np.exp(-np.square([low, high]) / 2 - log_masses) / np.sqrt(2 * np.pi)
    means = np.clip(at_low - at_high, low, high)
    variances = 1 + low * at_low - high * at_high - means**2
    return log_masses, means, np.clip(variances, 0, np.minimum((high - low) ** 2 / 12, 1))
