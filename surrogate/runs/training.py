"""Bring runs into the form that every method fits: standardised outputs at distinct points."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.inputs import Inputs
from surrogate.runs.runs import Runs
from surrogate.runs.support import LOW_MEDIAN, Support

_CONSTANT_ULPS = 32
_WIDE_SPAN = 10
_CELLS = 250_000  # at a time, so that they stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Training:
    """Distinct rows of encoded inputs x (n, d), and outputs y (n, k) with mean 0 and variance 1, NaN where missing."""

    inputs: Inputs
    x: FloatArray
    y: FloatArray
    columns: IntArray  # (k,) which of the user's outputs these are
    zero: FloatArray  # (k,) where the user's zero lies on y's scale
    counts: FloatArray  # (n, k) the runs that each value is the mean of
    noise_variances: FloatArray | None = (
        None  # (n, k) the variance of each value's noise, up to a factor; None if all are alike
    )
    blend: FloatArray | None = None  # (k,) given where the outputs are principal components, which share a kernel

    def rows(self, kept: BoolArray | IntArray) -> "Training":
        noise_variances = None if self.noise_variances is None else self.noise_variances[kept]
        return replace(self, x=self.x[kept], y=self.y[kept], counts=self.counts[kept], noise_variances=noise_variances)

    @property
    def weights(self) -> FloatArray:
        """(n,) of each row in a fit, for all its outputs."""
        return np.ones(len(self.x)) if self.noise_variances is None else 1 / self.noise_variances.mean(axis=1)

    def outputs(self, columns: IntArray) -> "Training":
        kept = np.isin(self.columns, columns)
        own = replace(
            self, y=self.y[:, kept], columns=self.columns[kept], zero=self.zero[kept], counts=self.counts[:, kept]
        )
        return own if self.noise_variances is None else replace(own, noise_variances=self.noise_variances[:, kept])

    def complete_parts(self) -> Iterator["Training"]:
        """Split the outputs into sets that lack the same rows, and leave those rows out."""
        present = np.isfinite(self.y)
        for members in same_gaps(present):
            rows = present[:, members[0]]
            if rows.any():
                part = self.outputs(self.columns[members])
                yield part if rows.all() else part.rows(rows)


def same_gaps(present: BoolArray) -> list[list[int]]:
    """The columns of present (n, k), in sets that lack the same rows."""
    patterns: dict[bytes, list[int]] = {}
    for k, column in enumerate(present.T):
        patterns.setdefault(column.tobytes(), []).append(k)
    return list(patterns.values())


@dataclass(frozen=True, eq=False)
class Scaling:
    """y = offset + scale * standardised. The scale is 0 for a constant output, and the offset NaN for an empty one."""

    offset: FloatArray
    scale: FloatArray
    least: FloatArray | None = None  # of an output that is positive in every run and spans decades; otherwise NaN
    support: Support | None = None

    @classmethod
    def of(cls, y: FloatArray, noisy: bool = False) -> "Scaling":
        """noisy: the model is stochastic."""
        (offset, least), scale = np.full((2, y.shape[1]), np.nan), np.zeros(y.shape[1])
        for start in range(0, y.shape[1] if len(y) else 0, step := 1 + _CELLS // max(len(y), 1)):
            own = slice(start, start + step)
            values = np.ascontiguousarray(y[:, own].T)
            low, high, known = np.fmin.reduce(values, 1), np.fmax.reduce(values, 1), np.isfinite(values)
            counts, width = known.sum(axis=1).clip(1), high - low
            offset[own] = low + np.nansum(values - low[:, None], axis=1) / counts
            varies = width > _CONSTANT_ULPS * np.spacing(np.maximum(np.abs(low), np.abs(high)))
            # Squares of 1e-200 would underflow.
            relative = (values - offset[own, None]) / np.where(varies, width, 1)[:, None]
            scale[own] = np.where(varies, width * np.sqrt(np.nansum(relative**2, axis=1) / counts), 0)
            mostly_low = np.sum(values < (low + LOW_MEDIAN * width)[:, None], axis=1) > counts / 2
            least[own] = np.where((low > 0) & (low < high / _WIDE_SPAN) & mostly_low, low, np.nan)
        return cls(offset, scale, least, Support.of(y, noisy).with_steps(scale > 0))

    @property
    def unit(self) -> FloatArray:
        """The scale, or 1 for a constant output, which thus keeps its units."""
        return np.where(self.scale > 0, self.scale, 1)

    def standardise(self, y: FloatArray) -> FloatArray:
        return (y - self.offset) / np.where(self.scale > 0, self.scale, np.inf)

    def restore(self, standardised: FloatArray) -> FloatArray:
        return self.offset + self.scale * standardised

    def predicted(self, standardised: FloatArray, noise: Callable[[], FloatArray]) -> FloatArray:
        """As `restore`, but within the outputs' bounds. noise: the fit's, as a variance.

        An output that is positive over decades stays so. Below the least run, or the sd of the fit's noise if that
        is less, it bends towards zero without a kink.
        """
        values = self.restore(standardised)
        if self.least is not None and (values < self.least).any():
            knee = np.minimum(self.least, self.scale * np.sqrt(noise() + 1e-16))
            values = np.where(values < knee, knee / (2 - np.minimum(values / knee, 1)), values)
        return values if self.support is None else np.clip(values, *self.support.bounds)

    def columns(self, kept: IntArray) -> "Scaling":
        least = None if self.least is None else self.least[kept]
        return Scaling(self.offset[kept], self.scale[kept], least, self.support and self.support.columns(kept))

    def training(self, runs: Runs) -> Training:
        """Rows are sorted, so their order cannot matter, and replicates are averaged."""
        columns, (first, place) = np.flatnonzero(self.scale > 0), runs.replicates
        values = self.standardise(runs.y)[:, columns]
        sums, counts = np.zeros((2, len(first), len(columns)))
        np.add.at(sums, place, np.nan_to_num(values))
        np.add.at(counts, place, np.isfinite(values))
        means = sums / np.where(counts > 0, counts, np.nan)
        return Training(
            runs.inputs.independent, runs.x[first], means, columns, -self.offset[columns] / self.scale[columns], counts
        )
