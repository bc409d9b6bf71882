"""Gaussian process regression on values that are known only to lie in intervals, by expectation propagation."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from surrogate.arrays import FloatArray
from surrogate.inputs.slices import truncated_normal

_TREND = 9.0  # the prior variance of the constant and of the linear part: wide, since the values have unit scale
_BENDS, _LENGTHS, _NOISES = (0.003, 0.1, 3.0), (0.8, 2.5), (1e-4, 0.03, 0.5)  # the kernels that are tried
_SWEEPS, _DAMPING = 16, 0.5  # all sites are updated at once, which converges only in short steps
_WEAKEST_SITE = 1e-8  # a precision; an interval that says nothing new would give 0
_FAR = 1e3  # stands for an open end


class Kernel(NamedTuple):
    """A linear trend, a smooth function of each feature and of all together, and noise."""

    bend: float  # the variance of the smooth part
    length: float
    noise: float  # a variance

    def __call__(self, one: FloatArray, other: FloatArray) -> FloatArray:
        count, width = one.shape[1], 2 * self.length**2
        each = sum(np.exp(-(np.subtract.outer(a, b) ** 2) / width) for a, b in zip(one.T, other.T, strict=True))
        together = np.exp(-cdist(one, other, "sqeuclidean") / (width * count))
        return _TREND * (1 + one @ other.T / count) + self.bend * (each / count + together) / 2


@dataclass(frozen=True, eq=False)
class CensoredFit:
    kernel: Kernel
    features: FloatArray  # (n, f)
    inverse: FloatArray  # (n, n) of the covariance of the Gaussian sites that stand for the intervals
    sites: FloatArray  # (n,) their means
    score: float  # the log probability of the intervals, each predicted from the others

    @classmethod
    def of(cls, features: FloatArray, low: FloatArray, high: FloatArray) -> "CensoredFit":
        """Features and values should have about unit scale. An end may be infinite."""
        low, high = np.clip([low, high], -_FAR, _FAR)
        fits = (_propagated(Kernel(*each), features, low, high) for each in product(_BENDS, _LENGTHS, _NOISES))
        return max(fits, key=lambda fit: np.nan_to_num(fit.score, nan=-np.inf))

    def predict(self, features: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mean and the sd of a new value at each row."""
        cross = self.kernel(features, self.features)
        weights = cross @ self.inverse
        variance = np.diag(self.kernel(features, features)) - np.sum(weights * cross, axis=1)
        return weights @ self.sites, np.sqrt(np.maximum(variance, 0) + self.kernel.noise)


def _propagated(kernel: Kernel, features: FloatArray, low: FloatArray, high: FloatArray) -> CensoredFit:
    covariance = kernel(features, features) + kernel.noise * np.eye(len(low))
    # A closed interval starts as a uniform law would, and an open one as a vague value at its end.
    is_closed = (low > -_FAR) & (high < _FAR)
    precision = np.where(is_closed, 12 / ((high - low) ** 2 + kernel.noise), 1.0)
    shift = precision * np.where(is_closed, (low + high) / 2, np.where(low > -_FAR, low, high))
    for _ in range(_SWEEPS):
        inverse, sites = np.linalg.inv(covariance + np.diag(1 / precision)), shift / precision
        # Each value as the other sites predict it.
        mean = sites - inverse @ sites / np.diag(inverse)
        variance = np.maximum(1 / np.diag(inverse) - 1 / precision, kernel.noise)
        log_mass, moved, shrunk = truncated_normal((low - mean) / np.sqrt(variance), (high - mean) / np.sqrt(variance))
        shrunk = np.maximum(shrunk, _WEAKEST_SITE)
        new_precision = np.maximum((1 / shrunk - 1) / variance, _WEAKEST_SITE)
        new_shift = new_precision * mean + moved / (shrunk * np.sqrt(variance))
        precision, shift = precision + _DAMPING * (new_precision - precision), shift + _DAMPING * (new_shift - shift)
    return CensoredFit(kernel, features, inverse, sites, float(log_mass.sum()))
