"""What one new run gives: the posterior's functions with the model's noise, within the values that an output can take.

An output with steps is left unrounded until it is reported, and limits are moved to halfway between its levels instead.
The events are the same, and a smooth function shows how near a point is to one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.assessment import Assessment, Checks
from surrogate.assessment.belief import DRAWS, Belief, Calibrated
from surrogate.assessment.noise import noise_sd
from surrogate.assessment.noise_law import Counting, NoiseLaw, at_scores, before_rounding
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.runs.support import Support
from surrogate.runs.training import Scaling

_FEWEST_DRAWS = 8
_MOST_DRAWN = 2400  # draws times outputs; along a series, each point's chance evens out with its neighbours'
# Without noise, calibrated draws are wider than the error. With it they are a little narrower, as the fit's kernel has
# followed some of the noise.
_WITH_NOISE = 2.1
_MOST_OVER_TAKEN = 2.0  # times the noise that a fit takes: if repeats show more, it has followed the noise
_COARSE = 0.01  # a step, in sds of the output, from which on rounding may be much of the error
_WITHIN_A_LEVEL = 0.499  # of a step


@dataclass(frozen=True, eq=False)
class Response:
    """Outputs as functions of `scores`: the inputs' d latent numbers, and a standard normal one for the noise."""

    belief: Belief
    assessment: Checks

    @classmethod
    def of(cls, fitted: Calibrated, inputs: Inputs, assessment: Checks, columns: IntArray) -> "Response":
        if assessment.extremes is None:
            raise InputError(
                "this surrogate was saved without the check of its fit that this needs. Run its study again, which "
                "reuses the stored runs, or call sobol_indices on a fitted one before saving it"
            )
        draws = int(np.clip(_MOST_DRAWN // len(columns), _FEWEST_DRAWS, DRAWS))
        return cls(Belief(fitted, inputs, columns, draws), assessment)

    @property
    def with_indices(self) -> Assessment:
        """For the questions that need them, whose response is made from a whole assessment."""
        assert isinstance(self.assessment, Assessment)
        return self.assessment

    @property
    def dimensions(self) -> int:
        return len(self.belief.inputs) + 1

    def own(self, values: np.ndarray | None) -> np.ndarray:
        """Of an array whose last axis is that of all outputs."""
        assert values is not None
        return values[..., self.belief.columns]

    def own_or_zero(self, values: FloatArray | None) -> FloatArray:
        return np.zeros(len(self.belief.columns)) if values is None else self.own(values)

    def x(self, scores: FloatArray) -> FloatArray:
        return self.belief.inputs.from_latent(scores)

    def mean(self, scores: FloatArray) -> FloatArray:
        """(n, k)"""
        return self._noisy(self.belief.mean(x := self.x(scores))[None], x, scores[:, -1])[0]

    def functions(self, scores: FloatArray) -> FloatArray:
        """(1 + draws, n, k), the mean first."""
        return self._noisy(np.moveaxis(self.belief.functions(x := self.x(scores)), 2, 0), x, scores[:, -1])

    def reported(self, values: FloatArray) -> FloatArray:
        """Bounded values (..., k) in the user's units, each the nearest that its output can take."""
        return self.support.rounded(self._scaling.restore(values))

    @cached_property
    def support(self) -> Support:
        support, stepped = self._scaling.support, self.assessment.stepped
        if support is None or stepped is None:
            return Support.continuous(len(self.belief.columns))
        return support.with_steps(self.own(stepped))

    @cached_property
    def step(self) -> FloatArray:
        """(k,) between the levels of each standardised output; 0 for a continuous one."""
        return Counting.of(self._scaling, self.support).step

    def bounded(self, values: FloatArray) -> FloatArray:
        """values (..., k), within what the runs show to be possible."""
        fitted, scaling = self.belief.fitted, self._scaling
        if scaling.least is not None and np.isfinite(least := np.where(self.step > 0, np.nan, scaling.least)).any():
            positive = replace(scaling, least=least, support=None)
            values = scaling.standardise(
                positive.predicted(values, lambda: fitted.posterior_.only(self.belief.columns).traits.noise)
            )
        return np.clip(values, *self._bounds)

    def noise_sd(self, x: FloatArray, means: FloatArray) -> FloatArray:
        """(n, k) at encoded inputs x, where the standardised outputs have these means."""
        shape = self.belief.fitted.noise_shape(x, self.belief.columns)
        variances = noise_sd(self.own(self.assessment.noise), means) ** 2 * shape
        for law, own, counting in self._laws():
            variances[:, own] = law.variances(x, means[:, own], shape[:, own], counting)[0]
        return np.sqrt(variances)

    @cached_property
    def undrawn_noise(self) -> FloatArray:
        """(k,) the variance of a run's noise, as far as the draws do not allow for the error that it leaves."""
        taken = self.own(self.belief.fitted.posterior_.traits.noise)
        found = self.own(self.assessment.noise)[1].max(axis=0) ** 2  # a step is missed most at its edge
        followed = np.maximum(found - _MOST_OVER_TAKEN * taken, 0)
        return np.where(self._has_law, followed, np.maximum(taken, found * (self.step > _COARSE)))

    @cached_property
    def spread_factor(self) -> FloatArray:
        """(k,) by which a spread among the draws is widened."""
        return np.where(self._has_law | (self.step > _COARSE), _WITH_NOISE, 1)

    @cached_property
    def _has_law(self) -> BoolArray:
        found = np.zeros(len(self.belief.columns), bool)
        for _, own, _ in self._laws():
            found[own] = True
        return found

    @cached_property
    def shape_doubt(self) -> FloatArray:
        """(k,) how far the noise's distribution rests on the runs' own frequencies, from 0 to 1."""
        doubts = np.ones(len(self.belief.columns))
        for law, own, _ in self._laws():
            doubts[own] = law.shape_doubt
        return doubts

    @cached_property
    def _scaling(self) -> Scaling:
        return self.belief.fitted.scaling_.columns(self.belief.columns)

    @cached_property
    def _bounds(self) -> FloatArray:
        """(2, k). An extreme that many runs share is a bound too, as where an output is clipped."""
        ends, ties = self.own(self.assessment.extremes), self.assessment.ties
        tied = [np.isin(each, ties.get(k, [])) for each, k in zip(ends.T, self.belief.columns.tolist(), strict=True)]
        ended = self.own_or_zero(self.assessment.ended_share) > 0  # a run stops at its cut-off, and never passes it
        offset, scale = np.nan_to_num(self._scaling.offset), np.where(self._scaling.scale > 0, self._scaling.scale, 1)
        known = np.where(np.transpose(tied) | ended, ends, (self.support.last_levels - offset) / scale)
        return known + _WITHIN_A_LEVEL * self.step * [[-1], [1]]

    def _laws(self) -> Iterator[tuple[NoiseLaw, IntArray, Counting]]:
        """Each with the places of its outputs. The points of a large field share the law of their representative."""
        places: dict[NoiseLaw, list[int]] = {}
        for place, k in enumerate(self.belief.columns.tolist() if self.assessment.noise_laws else ()):
            if (law := self.assessment.noise_laws[k]) and (self.step[place] or not law.is_count):
                places.setdefault(law, []).append(place)
        zeros = Counting.of(self._scaling, self.support).zero
        for law, own in places.items():
            yield law, np.array(own), Counting(zeros[own], self.step[own])

    def _noisy(self, values: FloatArray, x: FloatArray, noise_scores: FloatArray) -> FloatArray:
        """values: (functions, n, k), the mean first."""
        profile, quantiles = self.own(self.assessment.noise), self.assessment.noise_quantiles
        if not profile[1].any():
            return self.bounded(values)
        shape = self.belief.fitted.noise_shape(x, self.belief.columns)
        standard = noise_scores[:, None] if quantiles is None else at_scores(self.own(quantiles), noise_scores)
        noisy = values + np.sqrt(before_rounding(noise_sd(profile, values[0]) ** 2 * shape, self.step)) * standard
        for law, own, counting in self._laws():
            noisy[..., own] = law.noisy(x, values[..., own], shape[:, own], counting, noise_scores)
        return self.bounded(noisy)
