"""A fitted posterior as decisions read it: calibrated by held-out runs, and continued outside the inputs' ranges."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.assess import Assessment
from surrogate.features.base import row_blocks
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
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
    assessment_: Assessment | None
    ranges_: Ranges
    posterior_: StackedPosterior

    def sd_factors(self) -> FloatArray:
        """(m,) by which held-out runs correct the posterior's sd."""
        ...


@dataclass(frozen=True, eq=False)
class Belief:
    """Of k standardised outputs, under inputs that need not be those of the fit."""

    fitted: Calibrated
    inputs: Inputs
    columns: IntArray
    count: int = DRAWS

    @cached_property
    def _held(self) -> IntArray:
        """These outputs, and those that share a part of the posterior with them."""
        parts = (columns for columns, _ in self.fitted.posterior_.parts if np.isin(columns, self.columns).any())
        return np.unique(np.concatenate([self.columns, *parts]))

    @cached_property
    def _continued(self) -> Continued:
        parts = [
            (np.searchsorted(self._held, own), part)
            for own, part in self.fitted.posterior_.parts
            if own[0] in self._held
        ]
        return Continued(StackedPosterior(parts, len(self._held)), self.fitted.ranges_)

    @cached_property
    def _functions(self) -> Draws:
        rng = np.random.default_rng(self.fitted.seed_)
        return self._continued.functions(self.count, rng, self.fitted.sd_factors()[self._held])

    def _read(self, function: Callable[[FloatArray], FloatArray], x: FloatArray, width: int = 1) -> FloatArray:
        """In blocks of rows, since the part of one point of a series holds all the others too."""
        own, blocks = np.searchsorted(self._held, self.columns), row_blocks(len(x), width * len(self._held))
        return np.concatenate([function(x[rows])[:, own] for rows in blocks])

    def mean(self, x: FloatArray) -> FloatArray:
        """(n, k)"""
        return self._read(self._continued.mean, x)

    def variance(self, x: FloatArray) -> FloatArray:
        """(n, k) of a new run."""
        return self._read(partial(self._continued.variance, factors=self.fitted.sd_factors()[self._held]), x)

    def main_effects(self, grids: list[FloatArray]) -> Iterator[FloatArray]:
        """For each input, the mean at each value of its grid, (k, grid), under any inputs. It is sampled."""
        affordable = _EFFECT_ROWS / sum(map(len, grids))
        x = sobol_points(self.inputs, self.fitted.seed_, 0, 2 ** int(np.log2(np.clip(affordable, 4, 256))))
        shift = self.mean(sobol_points(self.inputs, self.fitted.seed_, 0, 4096)).mean(axis=0) - self.mean(x).mean(
            axis=0
        )
        for j, grid in enumerate(grids):
            held = np.tile(x, (len(grid), 1))
            held[:, j] = np.repeat(grid, len(x))
            yield (self.mean(held).reshape(len(grid), len(x), -1).mean(axis=1) + shift).T

    def functions(self, x: FloatArray) -> FloatArray:
        """(n, k, 1 + draws): the mean, and then functions that the runs leave as likely."""
        return self._read(self._functions, x, 1 + self.count)
