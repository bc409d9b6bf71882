"""The factors of all inputs at once. One recurrence serves every basis, so a single row costs few array operations."""

from collections.abc import Sequence

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.bases import Contrasts, Cosines, Factors, Polynomials
from surrogate.inputs import Marginal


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
        self._active = [
            [sum(mix.shape[1] > m for *_, mix in group) for m in range(group[0][2].shape[1] if group else 0)]
            for group in (self._polynomials, self._waves)
        ]

    def __call__(self, x: FloatArray) -> FloatArray:
        """(1 + factors, n)"""
        columns, rows = np.ascontiguousarray(x.T), np.repeat(self._offsets[:, None], len(x), axis=1)
        for j, basis, mix in self._labels:
            rows[self.starts[j] : self.starts[j + 1]] += mix @ basis(self._marginals[j], columns[j])[: mix.shape[1]]
        for group, recurrence in ((self._polynomials, self._monic), (self._waves, self._chebyshev)):
            if group:
                values = recurrence(
                    np.array([basis.coordinate(self._marginals[j], columns[j]) for j, basis, _ in group])
                )
                for k, (j, _, mix) in enumerate(group):
                    rows[self.starts[j] : self.starts[j + 1]] += mix @ values[1 : 1 + mix.shape[1], k]
        return rows

    def _monic(self, t: FloatArray) -> FloatArray:
        values = np.empty((1 + len(self._active[0]), *t.shape))
        values[0], values[1] = 1, t - self._shifts[0]
        for m, k in enumerate(self._active[0][1:], 1):
            np.multiply(t[:k] - self._shifts[m, :k], values[m, :k], out=values[m + 1, :k])
            values[m + 1, :k] -= self._squares[m - 1, :k] * values[m - 1, :k]
        return values

    def _chebyshev(self, t: FloatArray) -> FloatArray:
        values = np.empty((1 + len(self._active[1]), *t.shape))
        values[0], values[1] = 1, np.cos(np.pi * t)
        twice = 2 * values[1]
        for m, k in enumerate(self._active[1][1:], 1):
            following = np.multiply(twice[:k], values[m, :k], out=values[m + 1, :k])
            following -= values[m - 1, :k]
        return values
