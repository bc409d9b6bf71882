"""A fitted posterior as decisions read it: calibrated by held-out runs, and continued outside the inputs' ranges."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, Self

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.representatives import Representatives
from surrogate.features.base import row_blocks
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_scores
from surrogate.inputs.latent import latent_of, redrawn
from surrogate.inputs.ranges import Ranges
from surrogate.posterior.continued import Continued
from surrogate.posterior.protocol import Draws, Fitted
from surrogate.posterior.stacked import StackedPosterior

DRAWS = 32  # a spread is then known to 13%
_EFFECT_ROWS = 50_000


class Calibrated(Fitted, Protocol):
    inputs_: Inputs
    basis_: Inputs
    several_: bool
    ranges_: Ranges
    posterior_: StackedPosterior

    def sd_factors(self) -> FloatArray:
        """(m,) by which held-out runs correct the posterior's sd."""
        ...

    def noise_shape(self, x: FloatArray, columns: IntArray | None = None) -> FloatArray:
        """(n, m) the noise's variance over its mean."""
        ...

    def only(self, columns: IntArray) -> Self:
        """The same fit, of these outputs."""
        ...

    def representatives(self) -> Representatives | None:
        """The points that are checked in place of all, where there are too many."""
        ...


@dataclass(frozen=True, eq=False)
class Belief:
    """Of k standardised outputs, under inputs that need not be those of the fit."""

    fitted: Calibrated
    inputs: Inputs
    columns: IntArray
    count: int = DRAWS
    calibrated: bool = True  # false for the indices, whose intervals have a calibration of their own

    @cached_property
    def _continued(self) -> Continued:
        return Continued(self.fitted.posterior_.only(self.columns), self.fitted.ranges_)

    @cached_property
    def _functions(self) -> Draws:
        rng = np.random.default_rng(self.fitted.seed_)
        return self._continued.functions(self.count, rng, self._factors)

    @property
    def _factors(self) -> FloatArray:
        return self.fitted.sd_factors()[self.columns] if self.calibrated else np.ones(len(self.columns))

    def _read(self, function: Callable[[FloatArray], FloatArray], x: FloatArray, width: int = 1) -> FloatArray:
        return np.concatenate([function(x[rows]) for rows in row_blocks(len(x), width * len(self.columns))])

    def mean(self, x: FloatArray) -> FloatArray:
        """(n, k)"""
        return self._read(self._continued.mean, x)

    def variance(self, x: FloatArray) -> FloatArray:
        """(n, k) of a new run."""
        return self._read(partial(self._continued.variance, factors=self._factors), x)

    def holding(self, j: int, values: FloatArray, rows: int) -> FloatArray:
        """(values × rows, d) points at which input j has each value in turn, and the others are drawn given it."""
        inputs, own = self.inputs, np.arange(len(self.inputs)) == j
        fresh = np.tile(sobol_scores(len(inputs), rows, self.fitted.seed_), (len(values), 1))
        latent = np.where(own, latent_of(inputs, j, values).repeat(rows)[:, None], fresh)
        return np.where(own, values.repeat(rows)[:, None], inputs.from_latent(redrawn(inputs, latent, fresh, ~own)))

    def main_effects(self, grids: list[FloatArray]) -> Iterator[FloatArray]:
        """For each input, the mean given each value of its grid, (k, grid), under any inputs. It is sampled."""
        rows = 2 ** int(np.log2(np.clip(_EFFECT_ROWS / sum(map(len, grids)), 4, 256)))
        many = self.inputs.latent(sobol_scores(len(self.inputs), 4096, self.fitted.seed_))
        means = self.mean(self.inputs.from_latent(many))
        shift = means.mean(axis=0) - means[:rows].mean(axis=0)  # most of what so few rows miss is the same everywhere
        for j, grid in enumerate(grids):
            yield (self.mean(self.holding(j, grid, rows)).reshape(len(grid), rows, -1).mean(axis=1) + shift).T

    def functions(self, x: FloatArray) -> FloatArray:
        """(n, k, 1 + draws): the mean, and then functions that the runs leave as likely."""
        return self._read(self._functions, x, 1 + self.count)
