"""A posterior that is linear in its features, with normal coefficients."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.embedding import EmbeddedFeatures
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.posterior.covariance import Covariance
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits
from surrogate.sensitivity import energies, perturbation
from surrogate.sensitivity.decomposition import Indices
from surrogate.sensitivity.expansion import Expansion

_EXACT_DRAWS = 96  # where the indices of a draw are analytic; a spread is then known to 7%
_SLOPE_DRAWS = 8  # at the mean alone, an index near 0 has no slope
_OUTPUTS_WITH_SLOPES = 4


@dataclass(frozen=True, eq=False)
class GaussianPosterior(Posterior):
    expansion: Expansion
    covariance: Covariance
    centre: FloatArray | float = 0.0  # taken from the features, where the intercept is fitted apart

    def only(self, positions: IntArray) -> Self:
        own = replace(self.covariance, noise=self.covariance.noise[positions], scale=self.covariance.scale[positions])
        return replace(self, expansion=self.expansion.only(positions), covariance=own)

    def mean(self, x: FloatArray) -> FloatArray:
        return self.expansion.predict(x)

    def _values(self, x: FloatArray) -> FloatArray:
        return self.expansion.features.evaluate(x) - self.centre

    def variance(self, x: FloatArray) -> FloatArray:
        blocks = self.expansion.features.blocks(x)
        return np.vstack([self.covariance.variance_at(values - self.centre) for _, values in blocks])

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        noises, which = np.unique(self.covariance.noise, return_inverse=True)
        deviations = np.hstack([self.covariance.deviations(noise, count, rng) for noise in noises])
        offsets = -np.broadcast_to(self.centre, len(deviations)) @ deviations
        mean, sds = self.expansion, np.sqrt(self.covariance.scale)[:, None]
        both = Expansion(mean.features, np.hstack([mean.coefficients, deviations]), np.append(mean.intercept, offsets))

        def at(x: FloatArray) -> FloatArray:
            means, around = np.hsplit(both.predict(x), [len(sds)])
            return means[..., None] + sds * around.reshape(len(x), len(noises), count)[:, which]

        return at

    @property
    def traits(self) -> Traits:
        noise, bounded = (
            self.covariance.scale * self.covariance.noise,
            isinstance(self.expansion.features, EmbeddedFeatures),
        )
        return Traits(noise, np.zeros(len(noise)), np.full(len(noise), float(bounded)))

    def index_spread(self, inputs: Inputs, seed: int) -> Indices:
        """The sd of the draws' indices about those of the mean. The features must be orthonormal under the inputs."""
        features, coefficients = cast(OrthonormalFeatures, self.expansion.features), self.expansion.coefficients
        covariance, rng = self.covariance, np.random.default_rng(seed)
        spread = Indices.zeros(coefficients.shape[1], len(inputs.groups))
        for noise in np.unique(covariance.noise):
            deviations, own = covariance.deviations(noise, _EXACT_DRAWS, rng), covariance.noise == noise
            found = energies.index_spread(features, coefficients[:, own], deviations, covariance.scale[own], inputs)
            for whole, part in zip(spread, found, strict=True):
                whole[own] = part
        return spread

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        covariance = self.covariance
        noise, sds = float(np.median(covariance.noise)), np.sqrt(covariance.scale)
        outputs = np.resize(np.unique(np.linspace(0, len(sds) - 1, _OUTPUTS_WITH_SLOPES).astype(int)), _SLOPE_DRAWS)
        draws = self.expansion.coefficients[:, outputs] + sds[outputs] * covariance.deviations(noise, _SLOPE_DRAWS, rng)
        slopes = sds[outputs, None, None] * self._index_slopes(draws, inputs)
        yield Linearisation.of(covariance, self._values(points), slopes)

    def _index_slopes(self, coefficients: FloatArray, inputs: Inputs) -> FloatArray:
        """(k, 2g, features) slopes of the first-order and total indices, at coefficients (features, k)."""
        features = self.expansion.features
        if isinstance(features, OrthonormalFeatures):
            return energies.index_slopes(features, coefficients, inputs)
        return perturbation.index_slopes(
            lambda x: ((values := features.evaluate(x)) @ coefficients, values), inputs, features.count, 0
        )
