"""One output's posterior as a mixture of a Gaussian process and ensembles of networks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.posterior.networks import Ensemble
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits
from surrogate.sensitivity import perturbation
from surrogate.sensitivity.decomposition import Decomposition, Indices, Sets
from surrogate.sensitivity.expansion import Expansion
from surrogate.sensitivity.lost import lost_variance
from surrogate.sensitivity.projection import Function, Projection, project

_DRAWS = 32
_LOST_SHARE = 0.5  # all of it gains little more, and does harm where a few draws stray, as at a jump
_ROUNDING = 1e-9  # in the sum of the weights, which must neither gain nor lose a draw
_ROW_COST = 2000  # in activations, with the Gaussian process's features


@dataclass(frozen=True, eq=False)
class JoinedPosterior(Posterior):
    components: tuple[Posterior | Ensemble, ...]
    weights: FloatArray  # positive, with a sum of 1
    candidates: OrthonormalFeatures  # on which the mean is projected
    noise: float
    together: np.ndarray | None = None  # (d, d) the pairs of inputs that may interact, if the user has said

    def mean(self, x: FloatArray) -> FloatArray:
        return np.tensordot(self.weights, [each.mean(x) for each in self.components], 1)

    def variance(self, x: FloatArray) -> FloatArray:
        means, variances = np.array([[each.mean(x), each.variance(x)] for each in self.components]).swapaxes(0, 1)
        return mixed(self.weights, means, variances)[1]

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        ends = np.floor(np.cumsum(self.weights) * count + rng.uniform(_ROUNDING, 1 - _ROUNDING)).astype(int)
        drawn = [each.draw(n, rng) for each, n in zip(self.components, np.diff(ends, prepend=0), strict=True) if n]
        return lambda x: np.concatenate([draws(x) for draws in drawn], axis=2)

    def condition(self, x: FloatArray, y: FloatArray) -> "JoinedPosterior":
        return replace(self, components=tuple(each.condition(x, y) for each in self.components))

    @cached_property
    def _projection(self) -> Projection:
        return project(self.mean, self.candidates)

    @cached_property
    def _lost(self) -> Expansion:
        draws = self.draw(_DRAWS, np.random.default_rng(0))
        return lost_variance(self.mean, lambda x: draws(x)[:, 0], self.candidates)

    def _sampled(self) -> Expansion:
        """Under other distributions the features are not orthogonal to the rest, so the whole is sampled."""
        return Expansion(Function(self.candidates.marginals, self.mean, _ROW_COST), np.ones((1, 1)), np.zeros(1))

    def decompose(self, inputs: Inputs) -> Decomposition:
        if inputs.marginals == self.candidates.marginals:
            parts = self._projection.decompose(inputs).plus(self._lost.decompose(inputs), _LOST_SHARE)
        else:
            parts = self._sampled().decompose(inputs)
        if self.together is None:
            return parts
        # Sampling leaves rounding where the structure has exact zeros.
        members = np.array([np.isin(np.arange(len(inputs)), each) for each in inputs.groups.values()])
        return replace(parts, second=parts.second * (members @ self.together @ members.T))

    def set_variances(self, inputs: Inputs, output: int) -> Sets:
        if inputs.marginals != self.candidates.marginals:
            return self._sampled().set_variances(inputs, 0)
        found, parts = self._projection.expansion.set_variances(inputs, 0), self.decompose(inputs)
        # Single inputs and pairs agree with the indices; larger sets are those of the projection.
        for members in [each for each in found if len(each) < 3]:
            found[members] = float((parts.first if len(members) == 1 else parts.second)[0, *members])
        return found

    def main_effects(self, inputs: Inputs, grids: list[FloatArray]) -> Iterator[FloatArray]:
        return self._projection.expansion.main_effects(inputs, grids)

    def index_spread(self, inputs: Inputs, seed: int) -> Indices:
        draws = self.draw(_DRAWS, np.random.default_rng(seed))
        return perturbation.index_spread(lambda x: np.dstack([self.mean(x), draws(x)]), inputs, _ROW_COST, seed)

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        for weight, component in zip(self.weights, self.components, strict=True):
            found = list(component.linearise(inputs, points, rng))
            yield from (
                each._replace(slopes=each.slopes * np.sqrt(weight / len(found) / len(each.slopes))) for each in found
            )

    @property
    def traits(self) -> Traits:
        # Networks go straight on in their own coordinates, which in a logarithm is half way to levelling off.
        networks = self.weights @ [isinstance(each, Ensemble) for each in self.components]
        return Traits(np.array([self.noise]), np.zeros(1), np.array([networks / 2]))


def mixed(weights: FloatArray, means: FloatArray, variances: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The mean and the variance of a mixture, whose components are along the first axis."""
    mean = np.tensordot(weights, means, 1)
    return mean, np.tensordot(weights, variances + (means - mean) ** 2, 1)
