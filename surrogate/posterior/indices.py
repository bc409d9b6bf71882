"""A posterior's indices under any inputs, by the best route that holds for both.

Sampling works for every posterior. The other routes replace parts of it where the mean is a sum of products, or near
one, and the inputs keep within the ranges of the fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.posterior.components import PROJECTED_DRAWS, ComponentPosterior
from surrogate.posterior.continued import Continued
from surrogate.posterior.gaussian import GaussianPosterior
from surrogate.posterior.joined import JoinedPosterior
from surrogate.posterior.point_estimate import PointEstimate
from surrogate.posterior.protocol import DRAWS, Posterior
from surrogate.posterior.stacked import StackedPosterior
from surrogate.posterior.warped import WarpedPosterior
from surrogate.sensitivity import perturbation, sampled
from surrogate.sensitivity.blocks import with_analytic_groups
from surrogate.sensitivity.decomposition import Decomposition, Indices, Sets
from surrogate.sensitivity.expansion import Expansion

# Sampling need not be finer than a floor, a share of the fit's own error, and a share of that of the inputs' sample.
_FINEST, _OF_THE_ERROR, _OF_THE_SAMPLE = 0.001, 0.03, 0.15
_FEW_OUTPUTS = 12  # up to which the best-fitted one sets that precision
_LOST_SHARE = 0.5  # all of the lost variance gains little more, and does harm where a few draws stray, as at a jump


def indices(continued: Continued, inputs: Inputs) -> "Route":
    """The route to the indices of a posterior, as it is continued beyond the ranges of its fit."""
    posterior = continued.posterior
    if isinstance(posterior, StackedPosterior):
        if inputs.copulas:
            return _Dependent(continued, inputs, posterior)
        return _ByParts(continued, inputs, posterior) if continued.ranges.hold(inputs) else Route(continued, inputs)
    if expansion := _products(posterior):
        return _Analytic(continued, inputs, expansion)
    if continued.is_fitted_for(inputs) and isinstance(posterior, JoinedPosterior):
        return _Projected(continued, inputs, posterior.projection.expansion, posterior)
    if isinstance(posterior, ComponentPosterior) and (continued.is_fitted_for(inputs) or not posterior.core.centres):
        return _Components(continued, inputs, posterior.expansion, posterior)
    return Route(continued, inputs)


def expansion_of(posterior: Posterior) -> Expansion | None:
    """The mean as a weighted sum of features, if it is one."""
    return posterior.expansion if isinstance(posterior, GaussianPosterior | WarpedPosterior | PointEstimate) else None


def _products(posterior: Posterior) -> Expansion | None:
    return expansion if (expansion := expansion_of(posterior)) and expansion.analytic else None


@dataclass(frozen=True, eq=False)
class Route:
    """By sampling."""

    continued: Continued
    inputs: Inputs

    @cached_property
    def parts(self) -> Decomposition:
        """Of the mean, and perhaps of the variance that it lacks."""
        noise, posterior, inputs = self.continued.posterior.traits.noise, self.continued.posterior, self.inputs
        rows = min((each.sample_size for each in inputs.copulas if each.sample_size), default=np.inf)
        error = np.sqrt(noise.min() if len(noise) <= _FEW_OUTPUTS else noise.mean())
        precision = _FINEST + _OF_THE_ERROR * error + _OF_THE_SAMPLE / np.sqrt(rows)
        return sampled.decompose(self.continued.mean, inputs, precision).within(_interacting(posterior, inputs))

    def spread(self, seed: int) -> Indices:
        """The sd of the draws' indices about those of the mean."""
        functions = self.continued.functions(DRAWS, np.random.default_rng(seed))
        return perturbation.index_spread(functions, self.inputs, DRAWS * self.continued.outputs, seed)

    def set_variances(self, output: int) -> Sets:
        own = np.array([output])
        return sampled.set_variances(self.continued.only(own).mean, self.inputs, self.parts.only(own))

    def main_effects(self, grids: list[FloatArray]) -> Iterator[FloatArray]:
        """For each input, the mean's E[f | x_j] on its grid, (k, grid)."""
        return sampled.main_effects(self.continued.mean, self.inputs, grids)

    def _of(self, part: Posterior) -> "Route":
        return indices(replace(self.continued, posterior=part), self.inputs)


def _interacting(posterior: Posterior, inputs: Inputs) -> BoolArray | bool:
    """(g, g) the pairs of groups that the posterior's structure lets interact."""
    pairs = posterior.together if isinstance(posterior, JoinedPosterior) else None
    if expansion := expansion_of(posterior):
        pairs = expansion.features.together
    return True if pairs is None else inputs.membership @ pairs @ inputs.membership.T


@dataclass(frozen=True, eq=False)
class _Analytic(Route):
    expansion: Expansion

    @cached_property
    def parts(self) -> Decomposition:
        return self.expansion.decompose(self.inputs)

    def spread(self, seed: int) -> Indices:
        posterior = self.continued.posterior
        is_orthonormal = isinstance(self.expansion.features, OrthonormalFeatures)
        if isinstance(posterior, GaussianPosterior) and is_orthonormal and self.continued.is_fitted_for(self.inputs):
            return posterior.index_spread(self.inputs, seed)
        return super().spread(seed)

    def set_variances(self, output: int) -> Sets:
        return self.expansion.set_variances(self.inputs, output)

    def main_effects(self, grids: list[FloatArray]) -> Iterator[FloatArray]:
        return self.expansion.main_effects(self.inputs, grids)


@dataclass(frozen=True, eq=False)
class _Projected(_Analytic):
    """The expansion is the mean's projection. What that leaves is orthogonal to it only under the inputs of the fit."""

    joined: JoinedPosterior

    @cached_property
    def parts(self) -> Decomposition:
        parts = self.joined.projection.decompose(self.inputs).plus(self.joined.lost.decompose(self.inputs), _LOST_SHARE)
        return parts.within(_interacting(self.joined, self.inputs))

    def set_variances(self, output: int) -> Sets:
        """Single inputs and pairs agree with the indices; larger sets are those of the projection."""
        found = super().set_variances(output)
        for members in [each for each in found if len(each) < 3]:
            found[members] = float((self.parts.first if len(members) == 1 else self.parts.second)[0, *members])
        return found


@dataclass(frozen=True, eq=False)
class _Components(_Analytic):
    """The expansion holds the principal components, and the projections of the points with a fit of their own."""

    components: ComponentPosterior

    @cached_property
    def parts(self) -> Decomposition:
        """What such a point has beyond its projection is orthogonal to it, and keeps its shares in the points near."""
        core, parts = self.components.core, self.expansion.decompose(self.inputs)
        (coefficients, left), gains = core.projection, self.components.loadings[core.rank :]
        signed, floor = gains * (left @ gains), left.diagonal()[:, None] + 1e-300
        weights = signed.clip(0) * signed.sum(axis=0) / (signed.clip(0).sum(axis=0) + 1e-300) / floor
        imprecision = 2 * np.sqrt(np.abs(signed.sum(axis=0)) * parts.variance / PROJECTED_DRAWS)
        by_sampling = np.zeros(len(imprecision))
        for c, centre in enumerate(core.centres):
            projected = Expansion(self.expansion.features, coefficients[:, [core.rank + c]], np.zeros(1))
            own = self._of(centre).parts
            parts = parts.plus(own.plus(projected.decompose(self.inputs), -1), weights[c])
            imprecision, by_sampling = (
                imprecision + weights[c] * own.imprecision,
                by_sampling + weights[c] * own.sampled,
            )
        first = np.maximum(parts.first, 0)
        total = np.maximum(parts.total, first)
        return replace(parts, first=first, total=total, imprecision=imprecision, sampled=by_sampling)

    def spread(self, seed: int) -> Indices:
        core, spread = self.components.core, self._of(self.components.gaussian).spread(seed)
        for gains, centre in zip(self.components.loadings[core.rank :], core.centres, strict=True):
            spread = spread.map(np.hypot, self._of(centre).spread(seed).map(partial(np.multiply, gains)))
        return spread


@dataclass(frozen=True, eq=False)
class _ByParts(Route):
    stacked: StackedPosterior

    @cached_property
    def _routes(self) -> list[tuple[IntArray, Route]]:
        return [(columns, self._of(part)) for columns, part in self.stacked.parts]

    @cached_property
    def parts(self) -> Decomposition:
        whole = Decomposition.zeros(self.stacked.outputs, len(self.inputs.groups))
        for columns, route in self._routes:
            whole.fill(columns, route.parts)
        return whole

    def spread(self, seed: int) -> Indices:
        if not self.continued.is_fitted_for(self.inputs):  # then all are sampled, which is quicker together
            return super().spread(seed)
        whole = Indices.zeros(self.stacked.outputs, len(self.inputs.groups))
        for columns, route in self._routes:
            for target, values in zip(whole, route.spread(seed), strict=True):
                target[columns] = values
        return whole

    def set_variances(self, output: int) -> Sets:
        for columns, route in self._routes:
            if output in columns:
                return route.set_variances(columns.tolist().index(output) % route.continued.outputs)
        return {}

    def main_effects(self, grids: list[FloatArray]) -> Iterator[FloatArray]:
        effects = [(columns, route.main_effects(grids)) for columns, route in self._routes]
        for grid in grids:
            whole = np.zeros((self.stacked.outputs, len(grid)))
            for columns, own in effects:
                whole[columns] = next(own)
            yield whole


@dataclass(frozen=True, eq=False)
class _Dependent(Route):
    """Sampled, except that a sum of products has analytic indices for the groups that depend on no other."""

    stacked: StackedPosterior

    @cached_property
    def parts(self) -> Decomposition:
        whole, in_series = Decomposition.zeros(self.stacked.outputs, len(self.inputs.groups)), self.stacked.reduced
        for own in filter(len, (np.flatnonzero(~in_series), np.flatnonzero(in_series))):
            whole.fill(own, Route(self.continued.only(own), self.inputs).parts)  # a series affords fewer rows
        if self.inputs.unlinked_groups.any() and self.continued.ranges.hold(self.inputs):
            for columns, part in self.stacked.parts:
                if expansion := _products(part):
                    whole.fill(columns, with_analytic_groups(whole.only(columns), expansion, self.inputs))
        return whole
