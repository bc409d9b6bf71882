"""The kernel that endlessly many features of a law add up to, and its slopes."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.structure import Structure

_CACHED_CELLS = 30_000_000


class InteractionKernel:
    """Σ Π_{j in u} B_j over the allowed sets u of two or more inputs, where B_j = roots[j]ᵀ roots[j]."""

    def __init__(self, roots: dict[int, FloatArray], structure: Structure, rows: int) -> None:
        self._roots, self._structure = roots, structure
        self._cache: dict[int, FloatArray] = {}
        self._caching = len(roots) * rows**2 <= _CACHED_CELLS
        self.matrix = np.zeros((rows, rows))
        if len(roots) < 2 or structure.max_order == 1:
            self._roots = {}
        elif structure.sets is not None:
            order = structure.max_order or len(roots)
            inside = [[j for j in members if j in roots] for members in structure.sets]
            self._sets = sorted(
                {u for s in inside for k in range(2, min(order, len(s)) + 1) for u in combinations(s, k)}
            )
            for members in self._sets:
                self.matrix += np.prod([self._factor(j) for j in members], axis=0)
        elif structure.max_order is not None:
            self._by_order = [np.ones((rows, rows))] + [
                np.zeros((rows, rows)) for _ in range(min(structure.max_order, len(roots)))
            ]
            for j in roots:
                factor = self._factor(j)
                for k in range(len(self._by_order) - 1, 0, -1):
                    self._by_order[k] += self._by_order[k - 1] * factor
            self.matrix += sum(self._by_order[2:])
        else:
            self._product = np.ones((rows, rows))
            for j in roots:
                self._product *= self._factor(j)
            everything = np.vstack(list(roots.values()))
            self.matrix = self._product - 1 - everything.T @ everything

    def _factor(self, j: int) -> FloatArray:
        """B_j, or 1 + B_j where all sets are allowed."""
        if j in self._cache:
            return self._cache[j]
        root = self._roots[j]
        if self._structure.free:
            root = np.vstack([np.ones(root.shape[1]), root])
        factor = root.T.copy() @ root
        if self._caching:
            self._cache[j] = factor
        return factor

    def partners(self) -> Iterator[tuple[int, FloatArray]]:
        """For each input, the derivative of the matrix in B_j. The array is reused."""
        others = np.empty_like(self.matrix)
        for j in self._roots:
            others[:] = 0
            if self._structure.sets is not None:
                for members in (members for members in self._sets if j in members):
                    others += np.prod([self._factor(i) for i in members if i != j], axis=0)
            elif self._structure.max_order is not None:
                factor, without = self._factor(j), self._by_order[0]
                for with_all in self._by_order[1:-1]:
                    without = with_all - factor * without
                    others += without
            else:
                with np.errstate(invalid="ignore", divide="ignore"):
                    np.divide(self._product, self._factor(j), out=others)
                others -= 1
            yield j, others
