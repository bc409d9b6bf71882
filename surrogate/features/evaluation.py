"""The factors of all inputs at once. One recurrence serves every basis, so a single row costs few array operations."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.bases import Contrasts, Cosines, Factors, Polynomials
from surrogate.inputs import Marginal

_CACHED_VALUES = 12_000  # in one step of a recurrence, so that the last two stay in the processor's cache


class AllFactors:
    def __init__(self, marginals: Sequence[Marginal], tables: Sequence[Factors]) -> None:
        self._marginals = marginals
        self.starts = np.cumsum([1] + [len(table.mix) for table in tables])  # of each input's rows; row 0 is constant
        self._offsets = np.concatenate([[1], *(-table.mix @ table.means for table in tables)])
        used = []
        for j, table in enumerate(tables):
            mixes = np.split(table.mix, np.cumsum([basis.count for basis in table.bases])[:-1], axis=1)
            for basis, mix in zip(table.bases, mixes, strict=False):
                if count := int(np.flatnonzero(mix.any(axis=0)).max(initial=-1)) + 1:
                    used.append((j, basis, mix[:, :count]))
        used.sort(key=lambda each: -each[2].shape[1])  # so that those which a step still needs come first
        self._labels = [each for each in used if isinstance(each[1], Contrasts)]
        self._waves = [(j, basis, np.sqrt(2) * mix) for j, basis, mix in used if isinstance(basis, Cosines)]
        # Monic polynomials save a division in each step. Their norms go into the mix.
        self._polynomials = [
            (j, basis, mix / np.cumprod(basis.norms)[: mix.shape[1]])
            for j, basis, mix in used
            if isinstance(basis, Polynomials)
        ]
        degree = max((mix.shape[1] for *_, mix in self._polynomials), default=0)
        self._shifts, self._squares = np.zeros((2, degree, len(self._polynomials), 1))
        for k, (_, basis, mix) in enumerate(self._polynomials):
            count = mix.shape[1]
            self._shifts[:count, k, 0], self._squares[:count, k, 0] = basis.shifts[:count], basis.norms[:count] ** 2

    def __call__(self, x: FloatArray) -> FloatArray:
        """(1 + factors, n)"""
        columns, rows = np.ascontiguousarray(x.T), np.repeat(self._offsets[:, None], len(x), axis=1)
        for j, basis, mix in self._labels:
            rows[self.starts[j] : self.starts[j + 1]] += mix @ basis(self._marginals[j], columns[j])[: mix.shape[1]]
        coordinate = cache(lambda j, kind: kind(self._marginals[j], columns[j]))  # several bases may share one
        step = max(_CACHED_VALUES // max(len(x), 1), 1)  # bases at a time: all for a few rows, and one for very many
        for group, recurrence in ((self._polynomials, self._monic), (self._waves, self._chebyshev)):
            for start in range(0, len(group), step):
                some = group[start : start + step]
                counts = np.array([mix.shape[1] for *_, mix in some])
                active = np.sum(counts > np.arange(counts[0])[:, None], axis=1).tolist()
                values = recurrence(np.array([coordinate(j, basis.coordinate) for j, basis, _ in some]), active, start)
                for k, (j, _, mix) in enumerate(some):
                    rows[self.starts[j] : self.starts[j + 1]] += mix @ values[1 : 1 + mix.shape[1], k]
        return rows

    def _monic(self, t: FloatArray, active: list[int], start: int) -> FloatArray:
        """(1 + degree, bases, n). active: how many of the bases each degree needs. start: the first one's position."""
        values, shifts, squares = (
            np.empty((1 + len(active), *t.shape)),
            self._shifts[:, start:],
            self._squares[:, start:],
        )
        values[0], values[1] = 1, t - shifts[0, : len(t)]
        for m, k in enumerate(active[1:], 1):
            np.multiply(t[:k] - shifts[m, :k], values[m, :k], out=values[m + 1, :k])
            values[m + 1, :k] -= squares[m - 1, :k] * values[m - 1, :k]
        return values

    def _chebyshev(self, t: FloatArray, active: list[int], start: int) -> FloatArray:
        values = np.empty((1 + len(active), *t.shape))
        values[0], values[1] = 1, np.cos(np.pi * t)
        twice = 2 * values[1]
        for m, k in enumerate(active[1:], 1):
            following = np.multiply(twice[:k], values[m, :k], out=values[m + 1, :k])
            following -= values[m - 1, :k]
        return values
