"""Sparse products of orthonormal factors: the features of the default method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.base import Moments, ProductFeatures, quadrature_moments
from surrogate.features.bases import Factors
from surrogate.features.evaluation import AllFactors
from surrogate.inputs import Marginal

_CACHED_VALUES = 65_536  # of features at a time, so that they stay in the processor's cache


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

    def _factors_at(self, x: FloatArray) -> tuple[FloatArray, FloatArray | None]:
        """The rows that `all_factors` gives, and what every product is multiplied by, (n, 1), if anything."""
        return self.all_factors(x), None

    def evaluate(self, x: FloatArray) -> FloatArray:
        factors, multiplier = self._factors_at(x)
        values = np.empty((self.count, len(x)))
        for own, products in self._products(factors, 1):
            values[own] = products
        return values.T if multiplier is None else values.T * multiplier

    def weighted(self, x: FloatArray, coefficients: FloatArray) -> FloatArray:
        factors, multiplier = self._factors_at(x)
        sums = np.zeros((coefficients.shape[1], len(x)))
        for own, products in self._products(factors, 4 * len(sums)):  # with fewer, adding them up would cost most
            sums += coefficients[own].T @ products
        return sums.T if multiplier is None else sums.T * multiplier

    def _products(self, factors: FloatArray, fewest: int) -> Iterator[tuple[slice, FloatArray]]:
        """Some features at a time, and their values (features, n)."""
        step = max(_CACHED_VALUES // max(factors.shape[1], 1), fewest)
        for start in range(0, self.count, step):
            first, *others = self._rows[:, start : start + step]
            values = factors[first]
            for taken in others:
                if count := np.flatnonzero(taken).max(initial=-1) + 1:
                    values[:count] *= factors[taken[:count]]
            yield slice(start, start + step), values

    @cached_property
    def _rows(self) -> IntArray:
        """(factors, features): the row of each feature's k-th factor; past its last one, the constant row 0."""
        feature, j = np.nonzero(self.multi_indices)
        rank = np.arange(len(feature)) - np.searchsorted(feature, feature)
        rows = np.zeros((rank.max(initial=0) + 1, self.count), int)
        rows[rank, feature] = self.all_factors.starts[j] + self.multi_indices[feature, j] - 1
        return rows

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

    def subset(self, kept: IntArray) -> Self:
        """The factors that no feature takes any more go too."""
        indices, tables = np.vstack([np.zeros_like(self.multi_indices[0]), self.multi_indices[kept]]), []
        for j, table in enumerate(self.tables):
            taken, indices[:, j] = np.unique(indices[:, j], return_inverse=True)
            tables.append(replace(table, mix=table.mix[taken[1:] - 1]))
        return replace(self, tables=tuple(tables), multi_indices=indices[1:])
