"""The posterior of a series whose peaks or fronts move: principal components along an axis that moves with them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.base import row_blocks
from surrogate.features.time_warps import TimeWarp
from surrogate.inputs import Inputs
from surrogate.posterior.components import apart
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits

_IN_CACHE = 16  # times fewer values at once than other blocks hold, as gathering is slow outside the cache


@dataclass(frozen=True, eq=False)
class AlignedPosterior(Posterior):
    """Of k points of the series. Its curves are tabulated on an even grid of the warped axis, in the series' units."""

    is_reduced: ClassVar[bool] = True

    warp: TimeWarp
    components: Posterior  # of r outputs
    curves: FloatArray  # (1 + r, grid): the mean curve, and one for each component
    positions: IntArray  # (k,) in the series
    offset: FloatArray  # (k,) and `scale`, which standardise those points
    scale: FloatArray
    left: FloatArray  # (k,) the variance that no component holds
    noise: FloatArray  # (k,) that, and what the components take for noise

    def only(self, positions: IntArray) -> "AlignedPosterior":
        names = ("positions", "offset", "scale", "left", "noise")
        return replace(self, **{name: getattr(self, name)[positions] for name in names})

    def _places(self, x: FloatArray) -> tuple[IntArray, FloatArray]:
        """(n, k) the grid point before each point of the series, and the share of the way to the next."""
        places = self.warp(x)[:, self.positions] * (self.curves.shape[1] - 1)
        before = np.minimum(places.astype(int), self.curves.shape[1] - 2)
        return before, places - before

    def _read(self, x: FloatArray, weights: FloatArray, curves: FloatArray) -> FloatArray:
        """(n, k) of each row's weighted sum of the curves."""
        found = np.empty((len(x), len(self.positions)))
        for rows in row_blocks(len(x), _IN_CACHE * curves.shape[1]):
            (before, share), on_grid = self._places(x[rows]), weights[rows] @ curves
            before += on_grid.shape[1] * np.arange(len(before))[:, None]
            found[rows] = on_grid.take(before) * (1 - share) + on_grid.take(before + 1) * share
        return found

    def mean_of(self, x: FloatArray, components: FloatArray) -> FloatArray:
        """(n, k) where the components have these values (n, r)."""
        return (self._read(x, np.column_stack([np.ones(len(x)), components]), self.curves) - self.offset) / self.scale

    def variance_of(self, x: FloatArray, components: FloatArray) -> FloatArray:
        """(n, k) where the components have these variances (n, r)."""
        return self._read(x, components, self.curves[1:] ** 2) / self.scale**2 + self.left

    def mean(self, x: FloatArray) -> FloatArray:
        return self.mean_of(x, self.components.mean(x))

    def variance(self, x: FloatArray) -> FloatArray:
        return self.variance_of(x, self.components.variance(x))

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        draws, curves = (
            apart(self.components.draw(count, rng), len(self.curves) - 1, count, rng),
            self.curves[1:].T.copy(),
        )

        def at(x: FloatArray) -> FloatArray:
            means, drawn = self.components.mean(x), draws(x)
            found = np.empty((len(x), len(self.positions), count))
            for rows in row_blocks(len(x), _IN_CACHE * len(self.positions) * curves.shape[1]):
                before, share = self._places(x[rows])  # the nearest grid point will do for a deviation
                found[rows] = curves[before + (share > 0.5)] @ (drawn[rows] - means[rows, :, None])
            return found / self.scale[:, None] + self.mean_of(x, means)[..., None]

        return at

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        return self.components.linearise(inputs, points, rng)

    @property
    def traits(self) -> Traits:
        return Traits(self.noise, 0 * self.noise, 0 * self.noise)
