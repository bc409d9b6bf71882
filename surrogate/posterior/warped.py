"""The posterior of one output whose logarithm, after a shift, is a Gaussian process."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.multiplied import MultipliedFeatures
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.posterior.gaussian import EXACT_DRAWS, GaussianPosterior
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits
from surrogate.posterior.unwarp import unwarp
from surrogate.posterior.warp import Warp
from surrogate.sensitivity import energies
from surrogate.sensitivity.decomposition import Indices
from surrogate.sensitivity.expansion import Expansion
from surrogate.sensitivity.gradients import multiplied_gradients


@dataclass(frozen=True, eq=False)
class WarpedPosterior(Posterior):
    """`expansion` gives the user's own output as products, so that its indices are analytic."""

    expansion: Expansion
    latent: GaussianPosterior
    warp: Warp
    misfit: float  # the root mean square that the way back to products loses
    noise: float  # on the user's scale

    @classmethod
    def of(
        cls, latent: GaussianPosterior, warp: Warp, x: FloatArray, seed: int, exact: bool = True
    ) -> "WarpedPosterior":
        """x: the runs. Where only predictions are wanted, exact=False spares the search for the products."""
        features, coefficients = cast(OrthonormalFeatures, latent.expansion.features), latent.expansion.coefficients
        noise = latent.traits.noise.item() * float(np.mean(warp.slope(latent.mean(x[:: 1 + len(x) // 1000])) ** 2))
        if not exact:
            return cls(latent.expansion, latent, warp, np.inf, noise)
        products, weights, misfit = unwarp(features, coefficients[:, 0], warp, x, seed)
        return cls(Expansion(products, weights[:, None], np.array([warp.origin])), latent, warp, misfit, noise)

    def mean(self, x: FloatArray) -> FloatArray:
        predicted = self.expansion.predict(x)
        return self.warp.restore(predicted) if self.expansion is self.latent.expansion else predicted

    def variance(self, x: FloatArray) -> FloatArray:
        return self.latent.variance(x) * self.warp.slope(self.latent.mean(x)) ** 2

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        latent = self.latent.draw(count, rng)
        return lambda x: self.warp.restore(latent(x))

    @property
    def traits(self) -> Traits:
        return Traits(np.array([self.noise]), np.array([self.misfit]), np.zeros(1))

    def _slopes(self, inputs: Inputs) -> FloatArray:
        """(2g, latent features) of the first-order and total indices of the user's output."""
        products = cast(MultipliedFeatures, self.expansion.features)
        latent = cast(OrthonormalFeatures, self.latent.expansion.features)
        return self.warp.rate * multiplied_gradients(products, self.expansion.coefficients[:, 0], latent, inputs)

    def index_spread(self, inputs: Inputs, seed: int) -> Indices:
        covariance, latent = self.latent.covariance, self.latent.expansion
        rng = np.random.default_rng(seed)
        deviations = np.sqrt(covariance.scale) * covariance.deviations(covariance.noise[0], EXACT_DRAWS, rng)
        # The draws' own variance raises every index, which no slope shows.
        gained = energies.decompose(cast(OrthonormalFeatures, latent.features), deviations, inputs)
        bias = np.hstack([gained.first, gained.total]).mean(axis=0) / (latent.decompose(inputs).variance[0] or 1)
        spread = np.hypot(np.sqrt(np.mean((self._slopes(inputs) @ deviations) ** 2, axis=1)), bias)
        return Indices.from_errors(*spread.reshape(2, 1, -1))

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        """The latent slopes at the draws, moved so that at the mean they are those of the user's output."""
        covariance = self.latent.covariance
        shift = self._slopes(inputs) - self.latent.index_slopes(self.latent.expansion.coefficients, inputs)
        for each in self.latent.linearise(inputs, points, rng):
            yield each._replace(slopes=each.slopes + np.sqrt(covariance.scale) * shift * covariance.root)
