"""Sparse products of orthonormal factors: the features of the default method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.base import Moments, ProductFeatures, quadrature_moments
from surrogate.features.bases import Factors
from surrogate.inputs import Marginal


@dataclass(frozen=True, eq=False)
class IndexedFeatures(ProductFeatures):
    """Each feature takes one row of each input's table. Row 0 stands for leaving the input out."""

    tables: tuple[Factors, ...]
    multi_indices: IntArray  # (features, inputs)

    @property
    def count(self) -> int:
        return len(self.multi_indices)

    def table(self, j: int, values: FloatArray) -> FloatArray:
        """(multi_indices, len(values))"""
        return np.vstack([np.ones(len(values)), self.tables[j](self.marginals[j], values)])

    def factors(self, j: int, values: FloatArray) -> FloatArray:
        return self.table(j, values)[self.multi_indices[:, j]].T

    def moments(self, j: int, marginal: Marginal) -> Moments:
        taken, position = np.unique(self.multi_indices[:, j], return_inverse=True)
        mean, root = quadrature_moments(self.table(j, marginal.nodes)[taken].T, marginal.weights)
        return Moments(mean[position], np.asarray(np.linalg.qr(root, mode="r"))[:, position])

    def products(self, tables: list[FloatArray]) -> FloatArray:
        """(n, count) products of the inputs' factors (rows, n), which come without row 0."""
        rows = np.vstack([np.ones(tables[0].shape[1]), *tables])
        values = rows[self._rows[0][1]]
        for features, taken in self._rows[1:]:
            values[features] *= rows[taken]
        return values.T

    @cached_property
    def _rows(self) -> list[tuple[IntArray | slice, IntArray]]:
        """For each k, the features that have a k-th factor, and its row among all the tables."""
        starts = np.cumsum([0] + [len(table.mix) for table in self.tables])
        feature, j = np.nonzero(self.multi_indices)
        rank = np.arange(len(feature)) - np.searchsorted(feature, feature)
        row = starts[j] + self.multi_indices[feature, j]
        first = np.zeros(self.count, int)
        first[feature[rank == 0]] = row[rank == 0]
        return [
            (slice(None), first),
            *((feature[rank == k], row[rank == k]) for k in range(1, rank.max(initial=0) + 1)),
        ]

    def subset(self, kept: IntArray) -> Self:
        return replace(self, multi_indices=self.multi_indices[kept])


@dataclass(frozen=True, eq=False)
class OrthonormalFeatures(IndexedFeatures):
    """Orthonormal under `marginals`, so that a coefficient's square is its feature's variance."""

    def evaluate(self, x: FloatArray) -> FloatArray:
        return self.products(
            [table(marginal, column) for table, marginal, column in zip(self.tables, self.marginals, x.T, strict=True)]
        )
