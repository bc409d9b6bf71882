"""The variance of k outputs, shared out among g inputs or groups."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray

Sets = dict[tuple[int, ...], float]  # positions of groups, to the variance that this set alone explains


class Indices(NamedTuple):
    """A number for each index: its value, say, or its error."""

    first: FloatArray  # (k, g)
    total: FloatArray  # (k, g)
    second: FloatArray  # (k, g, g), symmetric; the diagonal means nothing

    @classmethod
    def zeros(cls, outputs: int, groups: int) -> "Indices":
        return cls(*np.zeros((2, outputs, groups)), np.zeros((outputs, groups, groups)))  # type: ignore[call-arg]

    @classmethod
    def from_errors(cls, first: FloatArray, total: FloatArray) -> "Indices":
        """A pair's share is part of what lies between either input's two indices, and errs by no more than that."""
        between = first + total
        return cls(first, total, np.minimum(between[:, :, None], between[:, None]))

    def map(self, function: Callable[..., FloatArray], *others: "Indices") -> "Indices":
        """The function gets arrays whose last axis is the outputs', so that values (k,) broadcast."""
        return Indices(*(function(*(each.T for each in kind)).T for kind in zip(self, *others, strict=True)))

    def largest(self) -> FloatArray:
        """(k,) among the first-order and total indices."""
        return np.maximum(self.first, self.total).max(axis=1)


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Partial variances, not yet divided by `variance`."""

    mean: FloatArray  # (k,)
    variance: FloatArray  # (k,)
    first: FloatArray  # (k, g)
    total: FloatArray  # (k, g)
    shapley: FloatArray  # (k, g)
    second: FloatArray  # (k, g, g)
    imprecision: FloatArray  # (k,) how far rounding or sampling may have moved a partial variance
    sampled: FloatArray  # (k,) how much of an index comes from sampling: 0 if all are analytic, 1 if none is

    @classmethod
    def zeros(cls, k: int, g: int) -> "Decomposition":
        return cls(*(np.zeros(shape) for shape in (k, k, (k, g), (k, g), (k, g), (k, g, g), k, k)))

    def plus(self, other: "Decomposition", scale: FloatArray | float = 1.0) -> "Decomposition":
        """With `scale` times the partial variances of something orthogonal added."""
        names = ("variance", "first", "total", "shapley", "second")
        return replace(self, **{name: getattr(self, name) + (scale * getattr(other, name).T).T for name in names})

    def only(self, columns: IntArray) -> "Decomposition":
        return Decomposition(*(getattr(self, each.name)[columns] for each in fields(self)))

    def within(self, pairs: BoolArray | bool) -> "Decomposition":
        """With no variance in other pairs of groups than these (g, g), where sampling has left some."""
        return replace(self, second=self.second * pairs)

    def fill(self, columns: IntArray, part: "Decomposition") -> None:
        """Write the part's outputs into these columns."""
        for each in fields(self):
            getattr(self, each.name)[columns] = getattr(part, each.name)

    def share(self, partial: FloatArray) -> FloatArray:
        """partial (..., k) over the variance; NaN where there is none."""
        return partial / np.where(self.variance > 0, self.variance, np.nan)

    def indices(self) -> Indices:
        return Indices(self.first, self.total, self.second).map(lambda partial: np.clip(self.share(partial), 0, 1))
