"""Reduce a long series or a field to a few stretches of similar points, each with its principal components.

The components of a stretch share one kernel. A few points, the centres, also get the full method. The others borrow
its correction from the three nearest, with weights set by cross-validation. Components of a whole series would mix its
smooth parts with its rough ones, and spoil the smooth.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.base import row_blocks
from surrogate.runs.runs import Runs
from surrogate.runs.training import Scaling, same_gaps

MOST_APART = 12  # outputs that are each fitted on their own
_STRETCH_RUNS = 700  # stretches times runs: a fit takes longer the more runs it has
_FEWEST_STRETCHES, _MOST_STRETCHES = 2, 6
_CENTRES = 3  # of a stretch: its own, and one on either side
_NEAR, _SMOOTHEST = 0.01, 0.001  # shares of a point's variance, under which less counts for little
_ALIKE = 1e-4  # a distance at which one centre serves both points without any loss
_MOST_COMPONENTS, _NEGLIGIBLE = 64, 1e-10  # of the points' mean variance
_SAMPLED_POINTS, _SAMPLED_ROWS = 1500, 2000
_FILLING_ROUNDS, _FILLING_RANK = 20, 8
_TELLING = 2  # points of each series that stand for it while runs are chosen


class Stretch(NamedTuple):
    columns: IntArray
    centres: IntArray  # the columns of its most typical point, and of a few more in it or near it


def groups_of(runs: Runs, varies: np.ndarray) -> tuple[IntArray, list[IntArray]]:
    """The outputs that are fitted on their own, and the sets of columns to reduce. Many single outputs are one set."""
    sets, loose = [], varies.copy()
    for block in runs.layout:
        if len(own := block.columns[varies[block.columns]]) > MOST_APART:
            sets.append(own)
            loose[own] = False
    apart = np.flatnonzero(loose)
    return (apart, sets) if len(apart) <= MOST_APART else (apart[:0], [*sets, apart])


def stretches(runs: Runs, scaling: Scaling, sets: list[IntArray]) -> Iterator[Stretch]:
    count = int(np.clip(_STRETCH_RUNS / len(runs) / np.sqrt(len(sets)), _FEWEST_STRETCHES, _MOST_STRETCHES))
    for columns in sets:
        sample = _some(columns)
        centres = sample[_centres(_Points.of(runs, scaling, sample), count)]
        targets = _Points.of(runs, scaling, centres)
        blocks = (
            _Points.of(runs, scaling, columns[part]) for part in row_blocks(len(columns), min(len(runs), _SAMPLED_ROWS))
        )
        nearest = np.concatenate([targets.distances(own).argmin(axis=0) for own in blocks])
        nearest[np.searchsorted(columns, centres)] = np.arange(len(centres))
        # A series' last value is often the one that matters, and no centre lies beyond it.
        ends = [block.columns[-1] for block in runs.layout if len(block.shape) == 1 and block.columns[-1] in columns]
        fitted = np.union1d(centres, np.array(ends, int))
        distances = targets.distances(_Points.of(runs, scaling, fitted))
        for k, centre in enumerate(centres):
            own = columns[nearest == k]
            order = np.lexsort([distances[k], ~np.isin(fitted, own), fitted != centre])
            yield Stretch(own, fitted[order[:_CENTRES]])


def telling_outputs(runs: Runs) -> Runs:
    """With a few typical points in place of each long series or field."""
    if runs.y.shape[1] <= MOST_APART:
        return runs
    varies = np.fmax.reduce(runs.y) > np.fmin.reduce(runs.y)
    apart, sets = groups_of(runs, varies)
    kept = apart.tolist()
    for sample in map(_some, sets):
        own = runs.outputs(sample)
        kept += sample[_centres(_Points.of(own, Scaling.of(own.y), np.arange(len(sample))), _TELLING)].tolist()
    return runs.outputs(np.array(sorted(kept[:MOST_APART]) or [0]))


def principal_components(runs: Runs, scaling: Scaling, columns: IntArray, centres: IntArray) -> FloatArray:
    """(n, r) the leading ones of these standardised outputs; NaN for a run that has none of the `columns`."""
    sample = np.union1d(_some(columns), centres)
    z = scaling.columns(sample).standardise(runs.y[:, sample])
    empty = np.isnan(z[:, np.isin(sample, columns)]).all(axis=1)
    z = _filled(z[~empty])
    z -= z.mean(axis=0)
    _, singular, axes = np.linalg.svd(z[:: 1 + len(z) // _SAMPLED_ROWS], full_matrices=False)
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]  # whatever the runs' order
    left = np.cumsum(singular[::-1] ** 2)[::-1] / np.sum(singular**2)
    found = np.full((len(runs), min(int(np.sum(left > _NEGLIGIBLE)), _MOST_COMPONENTS)), np.nan)
    found[~empty] = z @ axes[: found.shape[1]].T
    return found


def loadings(runs: Runs, scaling: Scaling, columns: IntArray, components: FloatArray) -> tuple[FloatArray, FloatArray]:
    """(1 + r, k) each standardised output's constant and its weights of the components, and the variance left (k,)."""
    rows = some_rows(runs)
    rows = rows[np.isfinite(components[rows, 0])]
    design = np.column_stack([np.ones(len(rows)), components[rows]])
    weights, left = np.zeros((design.shape[1], len(columns))), np.zeros(len(columns))
    for part in row_blocks(len(columns), len(rows)):
        z = scaling.columns(columns[part]).standardise(runs.y[np.ix_(rows, columns[part])])
        for members in same_gaps(np.isfinite(z)):
            known = np.isfinite(z[:, members[0]])
            used = design.shape[1] if known.all() else min(design.shape[1], max(known.sum() // 2, 1))
            own, found = z[known][:, members], part.start + np.array(members)
            weights[:used, found] = np.linalg.pinv(design[known, :used]) @ own
            left[found] = np.mean((own - design[known] @ weights[:, found]) ** 2, axis=0) if known.any() else 1
    return weights, left


def _some(columns: IntArray) -> IntArray:
    """Scattered, so that they cannot fall in step with a field's rows."""
    return np.sort(np.random.default_rng(0).permutation(columns)[:_SAMPLED_POINTS])


def some_rows(runs: Runs) -> IntArray:
    """Whatever their order."""
    return np.lexsort(runs.x.T)[:: 1 + len(runs) // _SAMPLED_ROWS]


class _Points(NamedTuple):
    directions: FloatArray  # (rows, k), whose products are correlations. A point that many runs lack is near to none
    roughness: FloatArray  # (k,) the logarithm of what a plane leaves unexplained

    @classmethod
    def of(cls, runs: Runs, scaling: Scaling, columns: IntArray) -> "_Points":
        rows = some_rows(runs)
        z = np.nan_to_num(scaling.columns(columns).standardise(runs.y[np.ix_(rows, columns)]))
        z /= np.maximum(np.linalg.norm(z, axis=0), 1e-300)
        plane = np.linalg.qr(np.column_stack([np.ones(len(rows)), runs.x[rows] - runs.x.mean(axis=0)]))[0]
        return cls(z, np.log(np.maximum(1 - np.sum((plane.T @ z) ** 2, axis=0), _SMOOTHEST)))

    def distances(self, other: "_Points") -> FloatArray:
        """By logarithms, since a fit's error counts against its point's own, however small.

        A smooth point may go with a rough one, a period later, whose kernel would not suit it.
        """
        unexplained = np.maximum(1 - (self.directions.T @ other.directions) ** 2, 0)
        return np.log1p(unexplained / _NEAR) + np.abs(self.roughness[:, None] - other.roughness)


def _centres(points: _Points, count: int) -> list[int]:
    """Points that are each near many others: greedily, and then each moved to the middle of its own."""
    distance = points.distances(points)
    centres, nearest = list[int](), np.full(len(distance), np.inf)
    while len(centres) < count and nearest.max() > _ALIKE:
        centres.append(int(np.minimum(distance, nearest).sum(axis=1).argmin()))
        nearest = np.minimum(nearest, distance[centres[-1]])
    for _ in range(3):
        owners = distance[centres].argmin(axis=0)
        members = [np.flatnonzero(owners == k) for k in np.unique(owners)]
        centres = [int(own[distance[np.ix_(own, own)].sum(axis=1).argmin()]) for own in members]
    return sorted(centres)


def _filled(z: FloatArray) -> FloatArray:
    """With what is missing taken from the leading components of the rest."""
    missing, z = np.isnan(z), np.nan_to_num(z)
    for _ in range(_FILLING_ROUNDS if missing.any() else 0):
        axes = np.linalg.svd(z[:: 1 + len(z) // _SAMPLED_ROWS], full_matrices=False)[2][:_FILLING_RANK]
        z[missing] = (z @ axes.T @ axes)[missing]
    return z
