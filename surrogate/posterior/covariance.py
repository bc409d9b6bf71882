"""Bayesian ridge regression, in which each feature has its own prior variance."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from surrogate.arrays import FloatArray
from surrogate.features.base import Features

SMALLEST_NOISE = 1e-11  # below this, the factorisations hold only rounding
_PRUNED_SHARE = 0.003  # of the posterior variance; most features then go, and predictions are that much quicker
_NOISE_DECADES = np.arange(-3, 11)  # tried, from the first guess


@dataclass(frozen=True, eq=False)
class Covariance:
    """Of k outputs' coefficients: scale_i · R (I − seenᵀ seen / (spectrum + noise_i)) R."""

    root: FloatArray  # (features,) prior sd, the diagonal of R
    seen: FloatArray  # (rank, features), orthogonal rows whose squared lengths are `spectrum`
    spectrum: FloatArray
    noise: FloatArray  # (k,) in units of `scale`
    scale: FloatArray  # (k,)

    def deviations(self, noise: float, draws: int, rng: np.random.Generator) -> FloatArray:
        """(features, draws) of coefficients less their mean, for a scale of 1."""
        white, total = rng.standard_normal((len(self.root), draws)), self.spectrum + noise
        return self.root[:, None] * (
            white - self.seen.T @ (self.seen @ white / (total + np.sqrt(noise * total))[:, None])
        )

    def variance_at(self, values: FloatArray) -> FloatArray:
        """(n, k) variances of new runs, given the features' values (n, features) there."""
        scaled = values * self.root
        explained = (scaled @ self.seen.T) ** 2 @ (1 / (self.spectrum[:, None] + self.noise))
        return self.scale * (np.maximum((scaled**2).sum(axis=1)[:, None] - explained, 0) + self.noise)

    @property
    def trace(self) -> FloatArray:
        """(k,) the sum of the coefficients' variances."""
        known = (self.seen**2).T @ (1 / (self.spectrum[:, None] + self.noise))
        return self.scale * (self.root**2 @ np.clip(1 - known, 0, 1))

    def pruned(self, coefficients: FloatArray) -> FloatArray:
        """For orthonormal features: zero the smallest coefficients, whose sum is far below the posterior's variance."""
        order = np.argsort(coefficients**2, axis=0)
        dropped = np.cumsum(np.take_along_axis(coefficients, order, 0) ** 2, axis=0) < _PRUNED_SHARE * self.trace
        return np.where(np.take_along_axis(dropped, np.argsort(order, axis=0), 0), 0, coefficients)


def regress(
    features: Features,
    variances: FloatArray,
    noise: float,
    x: FloatArray,
    y: FloatArray,
    centre: FloatArray | float = 0,
    weights: FloatArray | None = None,
) -> tuple[FloatArray, Covariance]:
    """The posterior mean (features, k) and covariance, for the features less `centre`.

    `noise` is a first guess. Each output of y (n, k) picks its own by marginal likelihood, from one factorisation.
    weights (n,): what each row's noise is divided by.
    """
    n, root = len(x), np.sqrt(variances)
    sure = np.sqrt(np.ones(n) if weights is None else weights)[:, None]
    y = y * sure
    if n <= features.count:
        matrix = (features.evaluate(x) - centre) * root * sure
        spectrum, vectors = linalg.eigh(matrix @ matrix.T, driver="evd", check_finite=False)
        spectrum, seen, along = np.maximum(spectrum, 0), vectors.T @ matrix, vectors.T @ y
        beyond = np.zeros(y.shape[1])
    else:
        gram, moment = np.zeros((features.count,) * 2), np.zeros((features.count, y.shape[1]))
        for rows, values in features.blocks(x):
            values -= centre
            values *= sure[rows]
            gram += values.T @ values
            moment += values.T @ y[rows]
        spectrum, vectors = linalg.eigh(root[:, None] * gram * root, driver="evd", check_finite=False)
        real = spectrum > 1e-15 * spectrum[-1]
        spectrum, vectors = spectrum[real], vectors[:, real]
        seen = (vectors * np.sqrt(spectrum)).T
        along = vectors.T @ (root[:, None] * moment) / np.sqrt(spectrum)[:, None]
        beyond = np.maximum((y**2).sum(axis=0) - (along**2).sum(axis=0), 1e-14 * n)

    noises = np.maximum(noise * 10.0**_NOISE_DECADES, max(SMALLEST_NOISE, 1e-14 * spectrum.max(initial=0)))
    totals = spectrum + noises[:, None]
    scales = np.maximum(((1 / totals) @ along**2 + beyond / noises[:, None]) / n, 1e-300)
    sizes = np.log(totals).sum(axis=1) + (n - len(spectrum)) * np.log(noises)
    best = np.argmin(n * np.log(scales) + (sizes + 2 * _NOISE_DECADES**2)[:, None], axis=0)
    mean = root[:, None] * (seen.T @ (along / totals[best].T))
    return mean, Covariance(root, seen, spectrum, noises[best], scales[best, np.arange(y.shape[1])])
