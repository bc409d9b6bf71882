"""The posterior of a derived output: its formula, applied to the mean and to each draw of the outputs that it reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.derived.formula import Formula
from surrogate.features.base import row_blocks
from surrogate.inputs import Inputs
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits
from surrogate.runs.training import Scaling
from surrogate.sensitivity import perturbation

_FURTHEST = 3.0  # that a draw of a source lies from its mean, in sds of the runs
_VARIANCE_DRAWS = 16
_PLANNING_DRAWS, _SLOPE_WIDTH = 64, 8192  # a batch can learn no more directions than there are draws
_UNSHARED = 0.1  # of the mean variance: so few draws make distant points look alike


@dataclass(frozen=True, eq=False)
class MappedPosterior(Posterior):
    sources: Posterior
    source_scaling: Scaling
    usual: FloatArray  # (2, sources) their least and greatest values in the runs where the formula has one
    formula: Formula
    positions: IntArray  # (k,) among the formula's values
    scaling: Scaling  # of those
    noise: FloatArray  # (k,) what the sources' noise adds to their variance

    def only(self, positions: IntArray) -> "MappedPosterior":
        own = {"positions": self.positions[positions], "noise": self.noise[positions]}
        return replace(self, scaling=self.scaling.columns(positions), **own)  # type: ignore[arg-type]

    def _restored(self, sources: FloatArray) -> FloatArray:
        return self.source_scaling.predicted(sources, lambda: self.sources.traits.noise)

    def applied(self, x: FloatArray, sources: FloatArray) -> FloatArray:
        """(n, k) from the standardised sources (n, m); NaN where the formula has no value."""
        y = self._restored(sources)
        values = self.formula(x, y)[:, self.positions]
        # A prediction may stray where no run can, as below 0 under a root.
        if (undefined := np.count_nonzero(np.isnan(values), axis=1) > 0).any():
            values[undefined] = self.formula(x[undefined], np.clip(y[undefined], *self.usual))[:, self.positions]
        return self.scaling.standardise(values)

    def _blocks(self, x: FloatArray, count: int) -> Iterator[FloatArray]:
        return (x[rows] for rows in row_blocks(max(len(x), 1), count * max(len(self.usual.T), self.formula.size)))

    def mean(self, x: FloatArray) -> FloatArray:
        return np.nan_to_num(np.vstack([self.applied(own, self.sources.mean(own)) for own in self._blocks(x, 1)]))

    def undefined(self, x: FloatArray) -> BoolArray:
        def at(own: FloatArray) -> BoolArray:
            values = self.formula(own, self._restored(self.sources.mean(own)))[:, self.positions]
            return np.isnan(values) | self.sources.undefined(own).any(axis=1, keepdims=True)

        return np.vstack(list(map(at, self._blocks(x, 1))))

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        draws = self.sources.draw(count, rng)

        def at(x: FloatArray) -> FloatArray:
            # One draw of a logarithm that blows up at one point would decide a maximum, or a sum.
            mean = self.sources.mean(x)[:, None]
            sources = np.clip(draws(x).mT, mean - _FURTHEST, mean + _FURTHEST).reshape(len(x) * count, -1)
            return self.applied(x.repeat(count, axis=0), sources).reshape(len(x), count, -1).transpose(0, 2, 1)

        return lambda x: np.nan_to_num(np.concatenate(list(map(at, self._blocks(x, count)))))

    def variance(self, x: FloatArray) -> FloatArray:
        draws = self.draw(_VARIANCE_DRAWS, np.random.default_rng(0))(x)
        return np.mean((draws - self.mean(x)[..., None]) ** 2, axis=2) + self.noise

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        """The error is modelled as a sum of the draws' deviations, with standard normal weights."""
        middle = self.only(np.array([len(self.positions) // 2]))
        draws = middle.draw(_PLANNING_DRAWS, rng)

        def mean_and_errors(x: FloatArray) -> tuple[FloatArray, FloatArray]:
            return (mean := middle.mean(x)), (draws(x)[:, 0] - mean) / np.sqrt(_PLANNING_DRAWS)

        values = mean_and_errors(points)[1]
        noise = middle.noise.item() + _UNSHARED * float(np.mean(np.sum(values**2, axis=1))) + 1e-300
        slopes = perturbation.index_slopes(mean_and_errors, inputs, _SLOPE_WIDTH, int(rng.integers(2**31)))
        yield Linearisation(values, np.zeros((0, _PLANNING_DRAWS)), noise, slopes)

    @property
    def traits(self) -> Traits:
        levels_off = self.sources.traits.levels_off
        return Traits(self.noise, 0 * self.noise, np.full(len(self.noise), levels_off.sum() / max(len(levels_off), 1)))
