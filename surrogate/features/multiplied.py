"""Sparse products times the exponential of an additive function: the features of an output that multiplies."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.orthonormal import IndexedFeatures

NO_CEILING = 1e6


@dataclass(frozen=True, eq=False)
class MultipliedFeatures(IndexedFeatures):
    """Input j's table is multiplied by exp(exponents[j] @ table)."""

    exponents: tuple[FloatArray, ...]
    limits: FloatArray  # (inputs, 2); values are clipped to these, so that every moment exists
    ceilings: tuple[FloatArray, ...]  # of each exponent less its constant, at its input's nodes

    def table(self, j: int, values: FloatArray) -> FloatArray:
        values = np.clip(values, *self.limits[j])
        table = super().table(j, values)
        return table * np.exp(self._exponent(j, values, table[1:]))

    def _exponent(self, j: int, values: FloatArray, factors: FloatArray) -> FloatArray:
        exponent, ceiling = self.exponents[j][1:] @ factors, self.ceilings[j]
        if ceiling.min() < NO_CEILING:
            exponent = np.minimum(exponent, np.interp(values, self.marginals[j].nodes, ceiling))
        return self.exponents[j][0] + exponent

    def _factors_at(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        x = np.clip(x, *self.limits.T)
        factors, starts = self.all_factors(x), self.all_factors.starts
        exponents = (self._exponent(j, column, factors[starts[j] : starts[j + 1]]) for j, column in enumerate(x.T))
        return factors, np.exp(sum(exponents))[:, None]
