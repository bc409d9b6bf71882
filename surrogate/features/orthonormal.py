"""Sparse products of orthonormal factors: the features of the default method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.base import Moments, ProductFeatures, quadrature_moments
from surrogate.features.bases import Factors
from surrogate.features.evaluation import AllFactors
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
        """(1 + factors, len(values))"""
        return np.vstack([np.ones(len(values)), self.tables[j](self.marginals[j], values)])

    def factors(self, j: int, values: FloatArray) -> FloatArray:
        return self.table(j, values)[self.multi_indices[:, j]].T

    def moments(self, j: int, marginal: Marginal) -> Moments:
        taken, position = np.unique(self.multi_indices[:, j], return_inverse=True)
        mean, root = quadrature_moments(self.table(j, marginal.nodes)[taken].T, marginal.weights)
        return Moments(mean[position], np.asarray(np.linalg.qr(root, mode="r"))[:, position])

    @cached_property
    def all_factors(self) -> AllFactors:
        return AllFactors(self.marginals, self.tables)

    def products(self, factors: FloatArray) -> FloatArray:
        """(n, count) products of the rows that `all_factors` gives."""
        values = factors[self._rows[0][1]]
        for features, taken in self._rows[1:]:
            values[features] *= factors[taken]
        return values.T

    @cached_property
    def _rows(self) -> list[tuple[IntArray | slice, IntArray]]:
        """For each k, the features that have a k-th factor, and its row. A slice, where one serves, spares a copy."""
        feature, j = np.nonzero(self.multi_indices)
        rank = np.arange(len(feature)) - np.searchsorted(feature, feature)
        row = self.all_factors.starts[j] + self.multi_indices[feature, j] - 1
        first = np.zeros(self.count, int)
        first[feature[rank == 0]] = row[rank == 0]
        later = [(feature[rank == k], row[rank == k]) for k in range(1, rank.max(initial=0) + 1)]
        return [
            (slice(None), first),
            *((slice(len(own)) if own[-1] < len(own) else own, taken) for own, taken in later),
        ]

    def subset(self, kept: IntArray) -> Self:
        return replace(self, multi_indices=self.multi_indices[kept])

    def quickest(self, coefficients: FloatArray) -> tuple[Self, FloatArray]:
        """Without the features whose coefficients are zero, and with those of most factors first."""
        kept = np.flatnonzero(coefficients.any(axis=1) | (np.arange(self.count) == 0))
        kept = kept[np.argsort(-np.count_nonzero(self.multi_indices[kept], axis=1), kind="stable")]
        return self.subset(kept), coefficients[kept]


@dataclass(frozen=True, eq=False)
class OrthonormalFeatures(IndexedFeatures):
    """Orthonormal under `marginals`, so that a coefficient's square is its feature's variance."""

    def evaluate(self, x: FloatArray) -> FloatArray:
        return self.products(self.all_factors(x))

    def subset(self, kept: IntArray) -> Self:
        """The factors that no feature takes any more go too."""
        indices, tables = np.vstack([np.zeros_like(self.multi_indices[0]), self.multi_indices[kept]]), []
        for j, table in enumerate(self.tables):
            taken, indices[:, j] = np.unique(indices[:, j], return_inverse=True)
            tables.append(replace(table, mix=table.mix[taken[1:] - 1]))
        return replace(self, tables=tuple(tables), multi_indices=indices[1:])
