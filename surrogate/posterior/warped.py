"""The posterior of one output whose logarithm, after a shift, is a Gaussian process."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.posterior.gaussian import GaussianPosterior
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits
from surrogate.posterior.unwarp import unwarp
from surrogate.posterior.warp import Warp
from surrogate.sensitivity.expansion import Expansion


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

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        """Runs that settle the logarithm's indices settle those of the output as well."""
        return self.latent.linearise(inputs, points, rng)
