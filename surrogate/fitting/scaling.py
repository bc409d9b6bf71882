"""Bring runs into the form that every method fits: standardised outputs at distinct rows."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.fitting.expansion import Training
from surrogate.inputs import Inputs

_CONSTANT_ULPS = 32


@dataclass(frozen=True, eq=False)
class Scaling:
    """y = offset + scale * standardised. The scale is 0 for a constant output, and the offset NaN for an empty one."""

    offset: FloatArray
    scale: FloatArray

    @classmethod
    def of(cls, y: FloatArray) -> "Scaling":
        offset, scale = np.full(y.shape[1], np.nan), np.zeros(y.shape[1])
        for k, column in enumerate(y.T):
            seen = column[np.isfinite(column)]
            if len(seen):
                offset[k], width = seen[0] + np.mean(seen - seen[0]), np.ptp(seen)
                if width > _CONSTANT_ULPS * np.spacing(np.abs(seen).max()):
                    scale[k] = width * np.std((seen - offset[k]) / width)  # squares of 1e-200 would underflow
        return cls(offset, scale)

    def standardise(self, y: FloatArray) -> FloatArray:
        return (y - self.offset) / np.where(self.scale > 0, self.scale, np.inf)

    def restore(self, standardised: FloatArray) -> FloatArray:
        return self.offset + self.scale * standardised

    def training(self, inputs: Inputs, x: FloatArray, y: FloatArray) -> Training:
        """Rows are sorted, so their order cannot matter, and copies of a row are averaged."""
        columns = np.flatnonzero(self.scale > 0)
        values = self.standardise(y)[:, columns]
        first, copy_of = distinct_rows(x)
        sums, counts = np.zeros((2, len(first), len(columns)))
        np.add.at(sums, copy_of, np.nan_to_num(values))
        np.add.at(counts, copy_of, np.isfinite(values))
        means = sums / np.where(counts > 0, counts, np.nan)
        return Training(inputs, x[first], means, columns, -self.offset[columns] / self.scale[columns])


def distinct_rows(x: FloatArray) -> tuple[IntArray, IntArray]:
    """One position for each distinct row, in sorted order, and each row's place among those."""
    order = np.argsort(x[:, 0])
    if (np.diff(x[order, 0]) == 0).any():
        order = np.lexsort(x.T[::-1])
    new = np.zeros(len(x), bool)
    new[0] = True
    for column in x.T:
        new[1:] |= np.diff(column[order]) != 0
        if new.all():
            break
    place = np.empty(len(x), int)
    place[order] = np.cumsum(new) - 1
    return order[new], place
