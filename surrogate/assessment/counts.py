"""Quantiles of a count with any mean and variance: binomial, Poisson or negative binomial (Katz's family).

They are continuous: a count k is spread evenly from k − ½ to k + ½, and rounding gives it back. The search for a rare
event needs that, as it climbs a slope.
"""

import numpy as np
from scipy.special import exprel, gammaincinv, ndtr

from surrogate.arrays import FloatArray

_LARGEST_SUMMED = 40.0  # a mean, from which on three moments describe a count well, and far faster
_LEAST_MEAN = 1e-9
_DISPERSIONS = (0.1, 300.0)
_LEAST_SKEW = 0.02
_RAREST = 1e-11  # that a sum of probabilities still resolves


def count_variance(mean: FloatArray, ceiling: float) -> FloatArray:
    """Of a binomial count out of `ceiling` trials, or of a Poisson count if that is infinite."""
    return mean * (1 - mean / ceiling)


def count_quantile(scores: FloatArray, mean: FloatArray, excess: FloatArray, ceiling: float) -> FloatArray:
    """At standard normal scores, for a variance of `excess` times `count_variance`. The arrays are broadcast."""
    scores, mean, excess = np.broadcast_arrays(scores, np.clip(mean, 0, ceiling), excess)
    mirrored = mean > ceiling / 2  # then it is the failures that are few
    mean = np.maximum(np.where(mirrored, ceiling - mean, mean), _LEAST_MEAN)
    chance = np.clip(ndtr(np.where(mirrored, -scores, scores)), _RAREST, 1 - _RAREST)
    # No count varies less than one that is only ever 0 or 1.
    dispersion = np.clip(np.maximum(excess * (1 - mean / ceiling), 1 - mean), *_DISPERSIONS)
    found, small = np.empty(mean.shape), mean <= _LARGEST_SUMMED
    for among, quantile in ((small, _by_summing), (~small, _by_moments)):
        found[among] = quantile(chance[among], mean[among], dispersion[among])
    found = np.clip(found, -0.5, ceiling + 0.5)
    return np.where(mirrored, ceiling - found, found)


def _by_summing(chance: FloatArray, mean: FloatArray, dispersion: FloatArray) -> FloatArray:
    """dispersion: the variance over the mean. P(k + 1) / P(k) = (a + b k) / (k + 1)."""
    a, b = mean / dispersion, 1 - 1 / dispersion
    mass = np.exp(-mean / exprel(np.log(dispersion)))
    found, rows, count = np.empty(len(chance)), np.arange(len(chance)), 0
    while len(rows):
        following = mass * (a + b * count) / (count + 1)
        ends = (chance <= mass) | (following <= 0) | ((following < mass) & (following < _RAREST**2))
        found[rows[ends]] = count - 0.5 + np.minimum(chance[ends] / mass[ends], 1)
        rows, chance, mass, a, b = (each[~ends] for each in (rows, chance - mass, following, a, b))
        count += 1
    return found


def _by_moments(chance: FloatArray, mean: FloatArray, dispersion: FloatArray) -> FloatArray:
    """A shifted gamma distribution with the count's mean, variance and skewness."""
    sd = np.sqrt(mean * dispersion)
    shape = 4 / np.maximum((2 * dispersion - 1) / sd, _LEAST_SKEW) ** 2
    return mean + sd * (gammaincinv(shape, chance) - shape) / np.sqrt(shape)
