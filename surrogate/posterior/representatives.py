"""Some hundred points of a large field, from whose partial variances those of all others follow.

A point is a sum of a few components, so each of its partial variances is a quadratic form in its loadings. Such forms
are interpolated exactly by the kernel (u·v)², from points that span them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.base import row_blocks
from surrogate.posterior.components import ComponentPosterior
from surrogate.posterior.stacked import StackedPosterior
from surrogate.runs.training import Scaling

_MOST_CHOSEN, _CANDIDATES = 900, 3000  # in all; and for each stretch
_SPANNED = 1e-8  # of the kernel's diagonal


@dataclass(frozen=True, eq=False)
class Representatives:
    """Of m outputs. One that is in no stretch stands for itself, and one constant output for all."""

    chosen: IntArray  # (R,) their columns, rising
    stretches: IntArray  # (m,) a number for each set of outputs that have the same components
    vectors: FloatArray  # (m, r) whose products are covariances within a stretch
    chosen_stretches: IntArray
    chosen_vectors: FloatArray

    @classmethod
    def of(cls, posterior: StackedPosterior, scaling: Scaling) -> "Representatives":
        reduced = _reduced(posterior)
        stretches = np.where(scaling.scale > 0, np.arange(posterior.outputs), -1 - np.isnan(scaling.offset))
        vectors = np.zeros((posterior.outputs, max(len(part.loadings) for _, part in reduced)))
        vectors[:, 0], picks = 1, []
        for columns, part in reduced:
            stretches[columns], vectors[columns, : len(part.loadings)] = columns[0], (part.core.root @ part.loadings).T
            some = np.random.default_rng(0).permutation(columns)[:_CANDIDATES]
            picks.append(some[_spanning(vectors[some], _MOST_CHOSEN // len(reduced))])
        firsts = np.unique(stretches, return_index=True)[1]
        others = np.setdiff1d(firsts, [columns[0] for columns, _ in reduced])
        chosen = np.sort(np.concatenate([others, *picks]))
        return cls(chosen, stretches, vectors, stretches[chosen], vectors[chosen])

    def only(self, columns: IntArray) -> "Representatives":
        return replace(self, stretches=self.stretches[columns], vectors=self.vectors[columns])

    def _blocks(self) -> Iterator[tuple[IntArray, IntArray, FloatArray, FloatArray]]:
        """Some outputs, their representatives, the kernel between them, and the weights that interpolate."""
        for stretch in np.unique(self.chosen_stretches):
            columns, own = (np.flatnonzero(each == stretch) for each in (self.stretches, self.chosen_stretches))
            basis = _unit(self.chosen_vectors[own])
            inverse = linalg.pinvh((basis @ basis.T) ** 2, atol=_SPANNED / 100) if len(columns) else basis
            for rows in row_blocks(len(columns), len(own)) if len(columns) else ():
                kernel = (_unit(self.vectors[columns[rows]]) @ basis.T) ** 2
                yield columns[rows], own, kernel, kernel @ inverse

    def spread(self, variances: FloatArray) -> FloatArray:
        """Partial variances (R, ...) of the representatives, to those (m, ...) of all."""
        found, sizes = np.zeros((len(self.vectors), variances[0].size)), np.sum(self.chosen_vectors**2, axis=1)
        shares = variances.reshape(len(sizes), -1) / (sizes[:, None] + 1e-300)
        for columns, own, _, weights in self._blocks():
            found[columns] = weights @ shares[own] * np.sum(self.vectors[columns] ** 2, axis=1, keepdims=True)
        return np.maximum(found, 0).reshape(-1, *variances.shape[1:])

    def means(self, posterior: StackedPosterior, chosen: FloatArray) -> FloatArray:
        """(m,) from those (R,) of the representatives. Within a stretch, a mean is linear in the loadings."""
        means = chosen[self.nearest[0]]
        for columns, part in _reduced(posterior):
            own = np.isin(self.chosen, columns)
            at = np.searchsorted(columns, self.chosen[own])
            of_core = np.linalg.lstsq(part.loadings[:, at].T, chosen[own] - part.offsets[at], rcond=1e-8)[0]
            means[columns] = of_core @ part.loadings + part.offsets
        return means

    def relative_errors(self, posterior: StackedPosterior) -> FloatArray:
        """(m,) each point's held-out error over that of its representative."""
        errors = np.ones(posterior.outputs)
        for columns, part in _reduced(posterior):
            errors[columns] = part.error + 1e-300
        return errors / errors[self.chosen][self.nearest[0]]

    def typical(self) -> IntArray:
        """The positions of one output near each representative."""
        return np.sort(np.unique(self.nearest[0], return_index=True)[1])

    @cached_property
    def nearest(self) -> tuple[IntArray, FloatArray]:
        """(m,) the likest representative of each output, and how much of its quadratic form none of them holds."""
        nearest, unspanned = np.zeros(len(self.vectors), int), np.zeros(len(self.vectors))
        for columns, own, kernel, weights in self._blocks():
            nearest[columns], unspanned[columns] = own[kernel.argmax(axis=1)], 1 - np.sum(kernel * weights, axis=1)
        return nearest, np.sqrt(unspanned.clip(0))


def _reduced(posterior: StackedPosterior) -> list[tuple[IntArray, ComponentPosterior]]:
    return [(columns, part) for columns, part in posterior.parts if isinstance(part, ComponentPosterior)]


def _unit(vectors: FloatArray) -> FloatArray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)


def _spanning(vectors: FloatArray, most: int) -> list[int]:
    """The pivots of the kernel's Cholesky factorisation."""
    units, picks = _unit(vectors), list[int]()
    left, factor = np.ones(len(units)), np.zeros((most, len(units)))
    while len(picks) < most and left.max() > _SPANNED:
        k, pick = len(picks), int(left.argmax())
        factor[k] = ((units @ units[pick]) ** 2 - factor[:k, pick] @ factor[:k]) / np.sqrt(left[pick])
        left -= factor[k] ** 2
        left[pick] = 0
        picks.append(pick)
    return picks
