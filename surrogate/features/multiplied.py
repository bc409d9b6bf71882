"""Sparse products times the exponential of an additive function: the features of an output that multiplies."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.orthonormal import IndexedFeatures


@dataclass(frozen=True, eq=False)
class MultipliedFeatures(IndexedFeatures):
    """Input j's table is multiplied by exp(exponents[j] @ table)."""

    exponents: tuple[FloatArray, ...]
    limits: FloatArray  # (inputs, 2); values are clipped to these, so that every moment exists
    ceilings: tuple[FloatArray, ...]  # of each exponent less its constant, at its input's nodes

    def table(self, j: int, values: FloatArray) -> FloatArray:
        factors, exponent = self.factors_and_exponent(j, values)
        return np.vstack([np.ones(len(values)), factors]) * np.exp(exponent)

    def factors_and_exponent(self, j: int, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Input j's factors (multi_indices − 1, n), and its exponent (n,)."""
        marginal, values = self.marginals[j], np.clip(values, *self.limits[j])
        factors, weights = self.tables[j](marginal, values), self.exponents[j]
        return factors, weights[0] + np.minimum(
            weights[1:] @ factors, np.interp(values, marginal.nodes, self.ceilings[j])
        )

    def evaluate(self, x: FloatArray) -> FloatArray:
        tables, exponents = zip(*(self.factors_and_exponent(j, column) for j, column in enumerate(x.T)), strict=True)
        return self.products(list(tables)) * np.exp(sum(exponents))[:, None]
