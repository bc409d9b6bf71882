"""A weighted sum of features, and its analytic indices where those features are products."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.base import Features, ProductFeatures, row_blocks
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.sensitivity import energies, products
from surrogate.sensitivity.decomposition import Decomposition, Sets

_LEAST_WIDTH, _FACTORS_FOR_AN_INPUT = 1024, 16  # so that a few thousand rows are read at a time, which is quickest


@dataclass(frozen=True, eq=False)
class Expansion:
    """k standardised outputs as intercept + features @ coefficients."""

    features: Features
    coefficients: FloatArray  # (features, k)
    intercept: FloatArray  # (k,)

    @cached_property
    def _quickest(self) -> tuple[Features, FloatArray]:
        return self.features.quickest(self.coefficients)

    def only(self, positions: IntArray) -> "Expansion":
        return Expansion(self.features, self.coefficients[:, positions], self.intercept[positions])

    def predict(self, x: FloatArray) -> FloatArray:
        (features, coefficients), predicted = self._quickest, np.empty((len(x), len(self.intercept)))
        for rows in row_blocks(len(x), max(_LEAST_WIDTH, _FACTORS_FOR_AN_INPUT * x.shape[1])):
            predicted[rows] = features.weighted(x[rows], coefficients) + self.intercept
        return predicted

    @property
    def analytic(self) -> bool:
        """Whether the three methods below apply."""
        return isinstance(self.features, ProductFeatures)

    def _route(self, inputs: Inputs) -> ModuleType:
        orthonormal = isinstance(self.features, OrthonormalFeatures) and self.features.marginals == inputs.marginals
        return energies if orthonormal else products

    def decompose(self, inputs: Inputs) -> Decomposition:
        parts = self._route(inputs).decompose(self.features, self.coefficients, inputs)
        return replace(parts, mean=parts.mean + self.intercept)

    def set_variances(self, inputs: Inputs, output: int) -> Sets:
        return self._route(inputs).set_variances(self.features, self.coefficients[:, [output]], inputs)

    def main_effects(self, inputs: Inputs, grids: list[FloatArray]) -> Iterator[FloatArray]:
        """For each input, E[f | x_j] on its grid, (k, grid)."""
        effects = self._route(inputs).main_effects(self.features, self.coefficients, inputs, grids)
        return (effect + self.intercept[:, None] for effect in effects)
