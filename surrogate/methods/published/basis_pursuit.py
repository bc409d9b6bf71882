"""Basis pursuit denoising: the least sum of |coefficients| for a given residual, found along the lasso's path."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path, lars_path_gram

from surrogate.arrays import FloatArray
from surrogate.features.base import Features
from surrogate.methods.published.ridge_path import accumulate

_GAIN = 1e4  # LARS stops at an absolute tolerance, so it gets magnified outputs


class Path(NamedTuple):
    """The knots of a path that is linear between them."""

    penalties: FloatArray  # (knots,), falling
    coefficients: FloatArray  # (features, knots), of the normalised columns

    def at(self, knot: float) -> FloatArray:
        low = int(knot)
        high = min(low + 1, len(self.penalties) - 1)
        return self.coefficients[:, low] + (knot - low) * (self.coefficients[:, high] - self.coefficients[:, low])


class Pursuit:
    """Features at some rows, centred and scaled to a root mean square of 1, and the outputs y (n, k) there."""

    def __init__(self, features: Features, x: FloatArray, y: FloatArray) -> None:
        self.rows, self.y_mean = len(x), y.mean(axis=0)
        self.y = y - self.y_mean
        self.streamed = self.rows > features.count
        if self.streamed:
            sums = accumulate(features.blocks(x), y)
            self.mean, squares = sums.mean, np.maximum(np.diag(sums.gram), 0)
        else:
            values = np.vstack([values for _, values in features.blocks(x)])
            self.mean = values.mean(axis=0)
            values -= self.mean
            squares = (values**2).sum(axis=0)
        spread = np.sqrt(squares / self.rows)
        self.spread = np.where(spread > 1e-10 * np.abs(self.mean), spread, np.inf)  # a constant column drops out
        if self.streamed:
            self.gram, self.cross = sums.gram / self.spread / self.spread[:, None], sums.cross / self.spread[:, None]
        else:
            self.values = np.asfortranarray(values / self.spread)

    def path(self, k: int, steps: int, penalty: float = 0.0) -> Path:
        """Output k's path down to `penalty`. It ends early where the features left are nearly dependent."""
        shared = {"max_iter": steps, "alpha_min": penalty * _GAIN, "method": "lasso"}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            if self.streamed:
                found = lars_path_gram(self.cross[:, k] * _GAIN, self.gram, n_samples=self.rows, **shared)
            else:
                found = lars_path(self.values, self.y[:, k] * _GAIN, **shared)
        return Path(found[0] / _GAIN, found[2] / _GAIN)

    def residual(self, k: int, coefficients: FloatArray) -> float:
        """The root mean square."""
        used = np.flatnonzero(coefficients)
        c, y = coefficients[used], self.y[:, k]
        if not self.streamed:
            return float(np.sqrt(np.mean((y - self.values[:, used] @ c) ** 2)))
        squares = y @ y - 2 * c @ self.cross[used, k] + c @ self.gram[np.ix_(used, used)] @ c
        return float(np.sqrt(max(squares, 0) / self.rows))

    def within(self, k: int, bound: float, steps: int) -> FloatArray:
        """The first point of the path whose residual is at most `bound`, or else the path's end."""
        path = self.path(k, steps)
        low, high = 0.0, len(path.penalties) - 1.0
        for _ in range(45):
            middle = (low + high) / 2
            low, high = (low, middle) if self.residual(k, path.at(middle)) <= bound else (middle, high)
        return path.at(high)

    def pruned(self, k: int, coefficients: FloatArray, most: int) -> FloatArray:
        """Keep the largest coefficients, and fit them anew, since they leaned on those that go."""
        if np.count_nonzero(coefficients) <= most:
            return coefficients
        kept, refitted = np.argsort(-np.abs(coefficients))[:most], np.zeros_like(coefficients)
        if self.streamed:
            refitted[kept] = np.linalg.lstsq(self.gram[np.ix_(kept, kept)], self.cross[kept, k])[0]
        else:
            refitted[kept] = np.linalg.lstsq(self.values[:, kept], self.y[:, k])[0]
        return refitted

    def validated(self, k: int, steps: int, values: FloatArray, y: FloatArray) -> tuple[float, float]:
        """The best penalty for held-out rows, given the features' values and output k there, and its squared error."""
        path = self.path(k, steps)
        used = path.coefficients.any(axis=1)
        predicted = (values[:, used] - self.mean[used]) / self.spread[used] @ path.coefficients[used]
        losses = np.mean((predicted + self.y_mean[k] - y[:, None]) ** 2, axis=0)
        first = min(1, len(losses) - 1)  # the empty fit has no indices
        best = first + np.argmin(losses[first:])
        return float(path.penalties[best]), float(losses[best])
