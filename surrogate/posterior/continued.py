"""A posterior outside the inputs' ranges, where its own features would level off, turn back or explode."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.base import row_blocks
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.ranges import Ranges
from surrogate.posterior.protocol import Draws, Posterior

_TREND_SD = 0.5  # of what the trend adds: the model may as well level off
_BEND = 0.25  # output sds for each input sd beyond the range, and for its square


@dataclass(frozen=True, eq=False)
class Continued:
    """It follows its trend from the nearest point of the ranges, with an sd that grows with the distance."""

    posterior: Posterior
    marginals: tuple[Marginal, ...]  # that it was fitted for
    ranges: Ranges

    @classmethod
    def of(cls, posterior: Posterior, basis: Inputs) -> "Continued":
        return cls(posterior, basis.marginals, Ranges.of(basis))

    def only(self, columns: IntArray) -> "Continued":
        return replace(self, posterior=self.posterior.only(columns))

    def is_fitted_for(self, inputs: Inputs) -> bool:
        return inputs.marginals == self.marginals and not inputs.copulas

    @cached_property
    def outputs(self) -> int:
        return len(self.posterior.traits.noise)

    def mean(self, x: FloatArray) -> FloatArray:
        return self._continued(self.posterior.mean, x)

    def variance(self, x: FloatArray, factors: FloatArray) -> FloatArray:
        """(n, k) of a new run. factors (k,): by which the posterior's own sd is corrected."""
        variance, rows = factors**2 * self.posterior.variance(np.clip(x, *self.ranges.ends)), self._outside(x)
        if rows.any():
            variance[rows] += self._extrapolation_sd(x[rows]) ** 2
        return variance + self.posterior.traits.misfit**2

    def functions(self, count: int, rng: np.random.Generator, factors: FloatArray | float = 1.0) -> Draws:
        """The mean, and then `count` draws about it."""
        draws, bends = self.posterior.draw(count, rng), rng.standard_normal(count)

        def at(x: FloatArray) -> FloatArray:
            mean, rows = self.mean(x)[..., None], self._outside(x)
            deviations = np.reshape(factors, (-1, 1)) * (self._continued(draws, x) - mean)
            if rows.any():
                deviations[rows] += self._extrapolation_sd(x[rows])[..., None] * bends
            return np.dstack([mean, mean + deviations])

        return lambda x: np.concatenate([at(x[rows]) for rows in row_blocks(len(x), (1 + count) * self.outputs)])

    def _outside(self, x: FloatArray) -> BoolArray:
        return np.count_nonzero(self.ranges.outside(x), axis=1) > 0

    def _continued(self, function: Callable[[FloatArray], FloatArray], x: FloatArray) -> FloatArray:
        if not (outside := self.ranges.outside(x)).any():
            return function(x)
        rows, edge = outside.any(axis=1), np.clip(x, *self.ranges.ends)
        values, x, edge = function(edge), x[rows], edge[rows]
        # The trend is read along the way out, from as far within as the ranges allow.
        depth = np.where(x > edge, edge - self.ranges.inner[1], self.ranges.inner[0] - edge)
        steps = np.max(np.abs(x - edge) / np.where(outside[rows], depth, 1), axis=1)
        values[rows] += (steps * (values[rows] - function(edge - (x - edge) / steps[:, None])).T).T
        return values

    def _extrapolation_sd(self, x: FloatArray) -> FloatArray:
        edge = np.clip(x, *self.ranges.ends)
        distance = np.linalg.norm((x - edge) / np.where(x > edge, self.ranges.scales[1], self.ranges.scales[0]), axis=1)
        trend = self.mean(x) - self.posterior.mean(edge)
        return np.hypot(_TREND_SD * trend, (_BEND * distance * (1 + distance))[:, None])
