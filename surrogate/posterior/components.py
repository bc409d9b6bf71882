"""The posterior of many outputs that are sums of a few: principal components, and points with a fit of their own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.posterior.gaussian import GaussianPosterior
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits
from surrogate.posterior.stacked import StackedPosterior
from surrogate.sensitivity.expansion import Expansion
from surrogate.sensitivity.projection import least_squares, sample

_PROJECTED_FEATURES, PROJECTED_DRAWS = 400, 8192
_GRAM_DRAWS = 1024


@dataclass(frozen=True, eq=False)
class Core:
    """r components under one kernel, and then c single points."""

    shared: GaussianPosterior
    centres: tuple[Posterior, ...]

    @property
    def rank(self) -> int:
        return len(self.shared.expansion.intercept)

    @cached_property
    def stacked(self) -> StackedPosterior:
        alone = [(np.array([self.rank + c]), centre) for c, centre in enumerate(self.centres)]
        return StackedPosterior([(np.arange(self.rank), self.shared), *alone], self.rank + len(alone))

    @cached_property
    def root(self) -> FloatArray:
        """R with RᵀR the covariance of the r + c means over the inputs."""
        values = self.stacked.mean(sample(self.shared.expansion.features.marginals, _GRAM_DRAWS))
        return np.linalg.qr(values - values.mean(axis=0), mode="r") / np.sqrt(_GRAM_DRAWS)

    @cached_property
    def projection(self) -> tuple[FloatArray, FloatArray]:
        """Coefficients (features, r + c) of all on the shared features, and the covariance (c, c) of what is left."""
        expansion, features = self.shared.expansion, self.shared.expansion.features
        assert isinstance(features, OrthonormalFeatures)
        added = np.zeros((features.count, len(self.centres)))
        if not self.centres:
            return expansion.coefficients, np.zeros((0, 0))
        x = sample(features.marginals, PROJECTED_DRAWS)
        y, components = np.hstack([each.mean(x) for each in self.centres]), expansion.predict(x)
        # The components say which features the centres need.
        energy = np.sum((expansion.coefficients @ np.linalg.lstsq(components, y, rcond=1e-4)[0]) ** 2, axis=1)
        kept = np.union1d(0, np.argsort(-energy)[:_PROJECTED_FEATURES])
        values = features.subset(kept).evaluate(x)
        added[kept] = np.column_stack([least_squares(values, each) for each in y.T])
        left = y - values @ added[kept]
        return np.hstack([expansion.coefficients, added]), left.T @ left / len(left)


@dataclass(frozen=True, eq=False)
class ComponentPosterior(Posterior):
    """k outputs as offsets + core @ loadings."""

    is_reduced: ClassVar[bool] = True

    core: Core
    loadings: FloatArray  # (r + c, k)
    offsets: FloatArray  # (k,)
    left: FloatArray  # (k,) the variance that no component holds
    error: FloatArray  # (k,) the root mean square by which held-out runs are missed

    def only(self, positions: IntArray) -> Self:
        arrays = (each.name for each in fields(self)[1:])
        return replace(self, **{name: getattr(self, name)[..., positions] for name in arrays})

    def lifted(self, means: FloatArray, variances: FloatArray) -> FloatArray:
        """(2, n, k) from the core's."""
        return np.array([means @ self.loadings + self.offsets, variances @ self.loadings**2 + self.left])

    def mean(self, x: FloatArray) -> FloatArray:
        return self.mean_from(lambda part: part.mean(x))

    def mean_from(self, mean_of: Callable[[Posterior], FloatArray]) -> FloatArray:
        return (
            np.hstack([mean_of(part) for part in (self.core.shared, *self.core.centres)]) @ self.loadings + self.offsets
        )

    def variance(self, x: FloatArray) -> FloatArray:
        return self.core.stacked.variance(x) @ self.loadings**2 + self.left

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        draws = apart(self.core.stacked.draw(count, rng), len(self.loadings), count, rng)
        return lambda x: self.loadings.T @ draws(x) + self.offsets[:, None]

    @cached_property
    def expansion(self) -> Expansion:
        """All but what the centres have beyond the shared features."""
        shared = self.core.shared.expansion
        intercept = shared.intercept @ self.loadings[: self.core.rank] + self.offsets
        return Expansion(shared.features, self.core.projection[0] @ self.loadings, intercept)

    @cached_property
    def gaussian(self) -> GaussianPosterior:
        """An approximation: each point has the summed variance of its components, and the noise of the largest."""
        covariance = self.core.shared.covariance
        variances = self.loadings[: self.core.rank] ** 2 * covariance.trace[:, None]
        most = variances.argmax(axis=0)
        scale = covariance.scale[most] * variances.sum(axis=0) / (covariance.trace[most] + 1e-300)
        return GaussianPosterior(self.expansion, replace(covariance, noise=covariance.noise[most], scale=scale))

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        return self.gaussian.linearise(inputs, points, rng)

    @property
    def traits(self) -> Traits:
        (noise, misfit, levels_off), squares = self.core.stacked.traits, self.loadings**2
        return Traits(noise @ squares + self.left, np.sqrt(misfit**2 @ squares), np.minimum(levels_off @ squares, 1))


def apart(draws: Draws, components: int, count: int, rng: np.random.Generator) -> Draws:
    """With each component's draws in an order of their own, since those under one kernel would err in step."""
    turns = np.array([rng.permutation(count) for _ in range(components)])[None]
    return lambda x: np.take_along_axis(draws(x), turns, 2)
