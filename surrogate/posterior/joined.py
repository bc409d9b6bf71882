"""One output's posterior as a mixture of a Gaussian process and the default method's other members."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.posterior.protocol import DRAWS, Draws, Linearisation, Posterior, Traits
from surrogate.sensitivity.expansion import Expansion
from surrogate.sensitivity.lost import lost_variance
from surrogate.sensitivity.projection import Projection, project

_ROUNDING = 1e-9  # in the sum of the weights, which must neither gain nor lose a draw


@dataclass(frozen=True, eq=False)
class JoinedPosterior(Posterior):
    components: tuple[Posterior, ...]
    weights: FloatArray  # positive, with a sum of 1
    candidates: OrthonormalFeatures  # on which the mean is projected
    noise: float
    together: np.ndarray | None = None  # (d, d) the pairs of inputs that may interact, if the user has said
    error: float = 1.0  # of held-out runs, where that may be small enough to ask for a finer projection

    def mean(self, x: FloatArray) -> FloatArray:
        return np.tensordot(self.weights, [each.mean(x) for each in self.components], 1)

    def undefined(self, x: FloatArray) -> BoolArray:
        return np.any([each.undefined(x) for each in self.components], axis=0)

    def variance(self, x: FloatArray) -> FloatArray:
        means, variances = np.array([[each.mean(x), each.variance(x)] for each in self.components]).swapaxes(0, 1)
        return mixed(self.weights, means, variances)[1]

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        ends = np.floor(np.cumsum(self.weights) * count + rng.uniform(_ROUNDING, 1 - _ROUNDING)).astype(int)
        drawn = [each.draw(n, rng) for each, n in zip(self.components, np.diff(ends, prepend=0), strict=True) if n]
        return lambda x: np.concatenate([draws(x) for draws in drawn], axis=2)

    @cached_property
    def projection(self) -> Projection:
        return project(self.mean, self.candidates, self.error)

    @cached_property
    def lost(self) -> Expansion:
        """Its partial variances are those that the mean lacks."""
        draws = self.draw(DRAWS, np.random.default_rng(0))
        return lost_variance(self.mean, lambda x: draws(x)[:, 0], self.candidates)

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        for weight, component in zip(self.weights, self.components, strict=True):
            found = list(component.linearise(inputs, points, rng))
            yield from (
                each._replace(slopes=each.slopes * np.sqrt(weight / len(found) / len(each.slopes))) for each in found
            )

    @property
    def traits(self) -> Traits:
        levels_off = self.weights @ [each.traits.levels_off for each in self.components]
        return Traits(np.array([self.noise]), np.zeros(1), levels_off)


def mixed(weights: FloatArray, means: FloatArray, variances: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The mean and the variance of a mixture, whose components are along the first axis."""
    mean = np.tensordot(weights, means, 1)
    return mean, np.tensordot(weights, variances + (means - mean) ** 2, 1)
