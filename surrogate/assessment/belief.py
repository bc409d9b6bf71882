"""A fitted posterior as decisions read it: calibrated by held-out runs, and continued outside the inputs' ranges."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.assess import Assessment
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
    def _continued(self) -> tuple[Continued, IntArray]:
        """Of the parts that hold these outputs, and where in those they are."""
        parts = [part for part in self.fitted.posterior_.parts if np.isin(part[0], self.columns).any()]
        held = np.unique(np.concatenate([self.columns, *(columns for columns, _ in parts)]))
        posterior = StackedPosterior([(np.searchsorted(held, columns), part) for columns, part in parts], len(held))
        return Continued(posterior, self.fitted.ranges_), np.searchsorted(held, self.columns)

    @cached_property
    def _draws(self) -> Draws:
        return self._continued[0].draw(self.count, np.random.default_rng(self.fitted.seed_))

    def _blocks(self, x: FloatArray) -> list[FloatArray]:
        width = (1 + int(self._continued[1].max())) * self.count
        return np.array_split(x, 1 + len(x) * width // 4_000_000)

    def mean(self, x: FloatArray) -> FloatArray:
        """(n, k)"""
        posterior, own = self._continued
        return np.vstack([posterior.mean(rows)[:, own] for rows in self._blocks(x)])

    def variance(self, x: FloatArray) -> FloatArray:
        """(n, k) of a new run."""
        posterior, own = self._continued
        return self.fitted.sd_factors()[self.columns] ** 2 * posterior.variance(x)[:, own]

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
        mean, own = self.mean(x)[..., None], self._continued[1]
        deviations = np.concatenate([self._draws(rows)[:, own] for rows in self._blocks(x)]) - mean
        return np.dstack([mean, mean + self.fitted.sd_factors()[self.columns, None] * deviations])
