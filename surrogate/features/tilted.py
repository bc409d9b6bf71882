"""Sparse products times the exponential of an additive function: the features of an output that multiplies."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.orthonormal import SlottedFeatures


@dataclass(frozen=True, eq=False)
class TiltedFeatures(SlottedFeatures):
    """Input j's table is multiplied by exp(exponents[j] @ table)."""

    exponents: tuple[FloatArray, ...]
    limits: FloatArray  # (inputs, 2); values are clipped to these, so that every moment exists

    def table(self, j: int, values: FloatArray) -> FloatArray:
        plain = super().table(j, np.clip(values, *self.limits[j]))
        return plain * np.exp(self.exponents[j] @ plain)

    def evaluate(self, x: FloatArray) -> FloatArray:
        x = np.clip(x, *self.limits.T)
        tables = [table(law, column) for table, law, column in zip(self.tables, self.marginals, x.T, strict=True)]
        exponent = sum(each[0] + each[1:] @ table for each, table in zip(self.exponents, tables, strict=True))
        return self.products(tables) * np.exp(exponent)[:, None]
