"""What indices owe to the samples that stand in for inputs' distributions: their spread among plausible inputs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats

from surrogate.arrays import FloatArray
from surrogate.assessment.constants import GUARDS
from surrogate.assessment.verdict import Finding
from surrogate.fit import Fit
from surrogate.inputs import Inputs, Role
from surrogate.inputs.design import sobol_points, sobol_scores
from surrogate.inputs.drawn import as_drawn
from surrogate.inputs.plausible import plausible_inputs
from surrogate.sensitivity.decomposition import Decomposition, Indices
from surrogate.sensitivity.sampler import PickFreeze, balanced_rows, variances

_READINGS = 6000  # under each of the inputs
_FEWEST_ROWS, _MOST_ROWS = 128, 1024
# The least share of its stratum that lies beyond the outermost row. Far out in a long tail, it would swamp the rest.
_OUTERMOST = 0.25
_MOST_WITH_TAILS = 8  # groups; among more, the tails that each column might have would add up to far too wide intervals
_LEADING_GROUPS = 20  # the others are resampled as one, and each errs by its part of that
_NOISE_ROWS, _CHECKED_ROWS = 256, 4096
_EFFECT_DEGREE = 4
_FULL_EFFECT = 3.0  # an index from about 0.13 to 0.87 may be as far off as the worst of its copula
_MOST_MISMATCH = 0.2  # of the variance, between a learned copula and its own draws


@dataclass(frozen=True, eq=False)
class SampleCheck:
    """Each variant of the inputs is read on the same normal scores, so that their differences have little noise."""

    fit: Fit
    inputs: Inputs
    noise: FloatArray  # (m,) the variance that a seed, if declared, adds to that of the mean response

    @cached_property
    def _variants(self) -> list[Inputs]:
        """The inputs themselves, and then each plausible one."""
        return [self.inputs, *plausible_inputs(self.inputs)]

    @cached_property
    def _noises(self) -> FloatArray:
        """(variants, m). The noise's size may depend on the inputs."""
        if not self.inputs.is_seeded:
            return np.zeros((len(self._variants), self.fit.outputs))
        points = (sobol_points(each, self.fit.seed, 0, _NOISE_ROWS) for each in self._variants)
        sizes = np.array([self.fit.noise_shape(x).mean(axis=0) for x in points])
        return self.noise * sizes / (sizes[0] + 1e-300)

    def _mean(self, x: FloatArray) -> FloatArray:
        is_wide = len(self.inputs.groups) > _MOST_WITH_TAILS and not self.inputs.copulas
        return self.fit.mean(np.clip(x, *self.fit.continued.ranges.ends) if is_wide else x)

    def _design(self, inputs: Inputs) -> PickFreeze:
        rows = balanced_rows(_READINGS / (2 * len(inputs.groups) + 2), _FEWEST_ROWS, _MOST_ROWS)
        return PickFreeze(inputs, rows, self.fit.seed, stats.norm.isf(_OUTERMOST / rows))

    def widths(self, parts: Decomposition) -> Indices:
        """Half-widths, as shares of the whole variance. parts: of the mean response."""
        if len(self._variants) == 1:
            return Indices.zeros(self.fit.outputs, len(self.inputs.groups))
        shares = self._shares(parts)
        in_first, in_total = (shares[1:] - shares[0]).swapaxes(0, 1)
        first, total, between = (
            GUARDS.bootstrap * np.sqrt(np.mean(each**2, axis=0)).T for each in (in_first, in_total, in_total - in_first)
        )
        if self._mismatches:
            mismatch, in_block = self._mismatches
            own = shares[0].clip(0, 1)
            room = own * (1 - own)  # an input that is idle, or all that matters, stays so whatever the copula's shape
            by_shape = in_block * np.minimum(_FULL_EFFECT * np.sqrt(room), 1)
            # A variance that is off is a bias, so it adds in full.
            first, total = np.hypot([first, total], by_shape.mT) + (mismatch * room).mT
        # A pair's share is part of what lies between either input's two indices.
        return Indices(first, total, np.minimum(between[:, :, None], between[:, None]))

    def _shares(self, parts: Decomposition) -> FloatArray:
        """(variants, 2, g, m) first-order and total indices."""
        inputs = self.inputs
        sizes = np.where(
            inputs.groups_having(Role.SEED), np.inf, np.nan_to_num(parts.share(parts.shapley.T)).max(axis=1)
        )
        place = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), _LEADING_GROUPS)
        merged = {str(k): tuple(np.flatnonzero((place == k) @ inputs.membership).tolist()) for k in np.unique(place)}
        found = []
        for variant, noise in zip(self._variants, self._noises, strict=True):
            variant = replace(variant, groups=merged)
            whole, first, total = (each[..., 0] for each in variances(self._mean, self._design(variant)))
            total[variant.groups_having(Role.SEED)] += noise
            found.append(np.array([first, total]) / (whole + noise + 1e-300))
        return (np.array(found) / np.sqrt(np.bincount(place))[:, None])[:, :, place]

    def findings(self) -> list[Finding]:
        if not self._mismatches:
            return []
        mismatch = self._mismatches[0]
        if (astray := mismatch > _MOST_MISMATCH).any():  # the draws' own variance is uncertain too
            wholes = (
                np.array([self.fit.mean(self._design(each).a.x).var(axis=0) for each in self._variants]) + self._noises
            )
            astray = mismatch > np.hypot(
                _MOST_MISMATCH, GUARDS.bootstrap * wholes[1:].std(axis=0) / (wholes[0] + 1e-300)
            )
        worst = mismatch[astray].max(initial=0)
        sentence = (
            f"The dependence that was learned gives the output a variance that is {worst:.0%} "
            "off that of the rows, so it misses their shape. Declare the inputs, or add rows."
        )
        return [Finding(astray, sentence)]

    @cached_property
    def _mismatches(self) -> tuple[FloatArray, FloatArray] | None:
        """How far the learned copulas are from their own draws, in shares of the whole variance.

        That is (m,) in the variance, and (g, m) in the first-order index that is furthest off in each group's copula.
        """
        inputs = self.inputs
        if not inputs.empirical or (drawn := as_drawn(inputs)) is None:
            return None
        fresh = sobol_scores(len(inputs), _CHECKED_ROWS, self.fit.seed)
        points = [each.from_latent(each.latent(fresh)) for each in (inputs, drawn)]
        values = [self.fit.mean(x) for x in points]
        learned, in_draws = (y.var(axis=0) + self.noise * inputs.is_seeded + 1e-300 for y in values)
        in_block = np.zeros((len(inputs.groups), self.fit.outputs))
        for copula in (each for each in inputs.copulas if each.sample_size):
            groups = inputs.membership @ inputs.mask(copula.members)
            for j in copula.members:
                own, theirs = (_main_effect_variance(x[:, j], y) for x, y in zip(points, values, strict=True))
                in_block[groups] = np.maximum(in_block[groups], np.abs(theirs / in_draws - own / learned))
        return np.abs(in_draws / learned - 1), in_block


def _main_effect_variance(column: FloatArray, values: FloatArray) -> FloatArray:
    """(k,) of the values (n, k), as a polynomial in the column's ranks."""
    basis = np.polynomial.legendre.legvander(2 * stats.rankdata(column) / len(column) - 1, _EFFECT_DEGREE)
    return (basis @ np.linalg.lstsq(basis, values)[0]).var(axis=0)
