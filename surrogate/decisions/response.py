"""What one new run gives: the posterior's functions with the model's noise, within the values that an output can take.

An output with steps is left unrounded until it is reported, and limits are moved to halfway between its levels instead.
The events are the same, and a smooth function shows how near a point is to one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.checks import Checks
from surrogate.assessment.noise import noise_sd
from surrogate.assessment.noise_law import Counting, NoiseLaw, at_scores, before_rounding
from surrogate.errors import InputError
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.runs.support import Support

# Without noise, calibrated draws are wider than the error. With it they are a little narrower, as the fit's kernel has
# followed some of the noise.
_WITH_NOISE = 2.1
_MOST_OVER_TAKEN = 2.0  # times the noise that a fit takes: if replicates show more, it has followed the noise
_COARSE = 0.01  # a step, in sds of the output, from which on rounding may be much of the error
_WITHIN_A_LEVEL = 0.499  # of a step


def require_complete(checks: Checks) -> None:
    if not checks.is_complete:
        raise InputError(
            "this surrogate was saved without the check of its fit that this needs. Run its study again, which "
            "reuses the stored runs, or call sobol_indices on a fitted one before saving it"
        )


@dataclass(frozen=True, eq=False)
class Response:
    """Outputs as functions of `scores`: the inputs' d latent numbers, and a standard normal one for the noise."""

    fit: Fit
    inputs: Inputs
    checks: Checks

    @classmethod
    def of(cls, assessment: Assessment) -> "Response":
        require_complete(assessment.checks)
        return cls(assessment.fit, assessment.inputs, assessment.checks)

    @property
    def dimensions(self) -> int:
        return len(self.inputs) + 1

    def x(self, scores: FloatArray) -> FloatArray:
        return self.inputs.from_latent(scores)

    def mean(self, scores: FloatArray) -> FloatArray:
        """(n, k)"""
        return self._noisy(self.fit.mean(x := self.x(scores))[None], x, scores[:, -1])[0]

    def functions(self, scores: FloatArray) -> FloatArray:
        """(1 + draws, n, k), the mean first."""
        return self._noisy(np.moveaxis(self.fit.functions(x := self.x(scores)), 2, 0), x, scores[:, -1])

    def reported(self, values: FloatArray) -> FloatArray:
        """Bounded values (..., k) in the user's units, each the nearest that its output can take."""
        return self.support.rounded(self.fit.scaling.restore(values))

    @cached_property
    def support(self) -> Support:
        return (self.fit.scaling.support or Support.continuous(self.fit.outputs)).with_steps(self.checks.stepped)

    @cached_property
    def step(self) -> FloatArray:
        """(k,) between the levels of each standardised output; 0 for a continuous one."""
        return Counting.of(self.fit.scaling, self.support).step

    def bounded(self, values: FloatArray) -> FloatArray:
        """values (..., k), within what the runs show to be possible."""
        scaling = self.fit.scaling
        if scaling.least is not None and np.isfinite(least := np.where(self.step > 0, np.nan, scaling.least)).any():
            positive = replace(scaling, least=least, support=None)
            values = scaling.standardise(positive.predicted(values, lambda: self.fit.posterior.traits.noise))
        return np.clip(values, *self._bounds)

    def noise_sd(self, x: FloatArray, means: FloatArray) -> FloatArray:
        """(n, k) at encoded inputs x, where the standardised outputs have these means."""
        shape = self.fit.noise_shape(x)
        variances = noise_sd(self.checks.noise, means) ** 2 * shape
        for law, own, counting in self._laws():
            variances[:, own] = law.variances(x, means[:, own], shape[:, own], counting)[0]
        return np.sqrt(variances)

    @cached_property
    def undrawn_noise(self) -> FloatArray:
        """(k,) the variance of a run's noise, as far as the draws do not allow for the error that it leaves."""
        taken = self.fit.posterior.traits.noise
        found = self.checks.noise[1].max(axis=0) ** 2  # a step is missed most at its edge
        followed = np.maximum(found - _MOST_OVER_TAKEN * taken, 0)
        return np.where(self._has_law, followed, np.maximum(taken, found * (self.step > _COARSE)))

    @cached_property
    def spread_factor(self) -> FloatArray:
        """(k,) by which a spread among the draws is widened."""
        return np.where(self._has_law | (self.step > _COARSE), _WITH_NOISE, 1)

    @cached_property
    def _has_law(self) -> BoolArray:
        found = np.zeros(self.fit.outputs, bool)
        for _, own, _ in self._laws():
            found[own] = True
        return found

    @cached_property
    def shape_variance(self) -> FloatArray:
        """(k,) how far the noise's distribution rests on the runs' own frequencies, from 0 to 1."""
        variances = np.ones(self.fit.outputs)
        for law, own, _ in self._laws():
            variances[own] = law.shape_variance
        return variances

    @cached_property
    def _bounds(self) -> FloatArray:
        """(2, k). An extreme that many runs share is a bound too, as where an output is clipped."""
        ends, ties = self.checks.extremes, self.checks.ties
        tied = [np.isin(each, ties.get(k, [])) for k, each in enumerate(ends.T)]
        ended = self.checks.ended_share > 0  # a run stops at its cut-off, and never passes it
        offset, scale = np.nan_to_num(self.fit.scaling.offset), self.fit.scaling.unit
        known = np.where(np.transpose(tied) | ended, ends, (self.support.last_levels - offset) / scale)
        return known + _WITHIN_A_LEVEL * self.step * [[-1], [1]]

    def _laws(self) -> Iterator[tuple[NoiseLaw, IntArray, Counting]]:
        """Each with the places of its outputs. The points of a large field share the law of their representative."""
        places: dict[NoiseLaw, list[int]] = {}
        for k, law in enumerate(self.checks.noise_laws):
            if law and (self.step[k] or not law.is_count):
                places.setdefault(law, []).append(k)
        zeros = Counting.of(self.fit.scaling, self.support).zero
        for law, own in places.items():
            yield law, np.array(own), Counting(zeros[own], self.step[own])

    def _noisy(self, values: FloatArray, x: FloatArray, noise_scores: FloatArray) -> FloatArray:
        """values: (functions, n, k), the mean first."""
        profile, quantiles = self.checks.noise, self.checks.noise_quantiles
        if not profile[1].any():
            return self.bounded(values)
        shape = self.fit.noise_shape(x)
        standard = noise_scores[:, None] if quantiles is None else at_scores(quantiles, noise_scores)
        noisy = values + np.sqrt(before_rounding(noise_sd(profile, values[0]) ** 2 * shape, self.step)) * standard
        for law, own, counting in self._laws():
            noisy[..., own] = law.noisy(x, values[..., own], shape[:, own], counting, noise_scores)
        return self.bounded(noisy)
