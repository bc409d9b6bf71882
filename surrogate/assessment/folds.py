"""Folds in which no held-out run has a near copy among the others."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.inputs import Inputs
from surrogate.runs.pairs import first_of_each, first_relatives
from surrogate.runs.runs import distinct_rows

Split = tuple[BoolArray, BoolArray]  # the rows to fit, and those to predict

FOLDS = 4
FEW_LEVELS = 5
_RESOLUTION = 1e-7  # of a column's sd
_SEARCHED_COLUMNS = 32


def _levels(x: FloatArray, inputs: Inputs) -> list[IntArray]:
    """The rank of each value, for the continuous columns with more than a few values."""
    found: list[IntArray] = []
    continuous = [
        not marginal.enumerated or (marginal.kind == "discrete" and marginal.sample_size > 0)
        for marginal in inputs.marginals
    ]
    for j in np.flatnonzero(continuous)[:_SEARCHED_COLUMNS]:
        steps = np.round((x[:, j] - x[:, j].min()) / (_RESOLUTION * x[:, j].std() or 1))
        ranks = np.unique(steps, return_inverse=True)[1]
        if ranks.max() >= FEW_LEVELS:
            found.append(ranks)
    return found


def related_rows(x: FloatArray, inputs: Inputs) -> IntArray | None:
    """Cross-validation groups: a label for each row, shared by copies and near copies. None for a grid."""
    n, levels = len(x), _levels(x, inputs)
    copies = distinct_rows(x)[1]
    if not np.array_equal(copies[relatives := first_relatives(x)], copies):  # a pair of runs is held out together
        copies = _linked([copies, relatives], n)
    repeating = [ranks for ranks in levels if ranks.max() < 0.75 * copies.max()]
    if not repeating:
        return copies if not levels else _linked([copies, *levels[:1]], n) if n < 100_000 else copies
    pairs = [a * n + b for a, b in zip(repeating, np.roll(repeating, 1, axis=0), strict=True)]
    mixed = np.random.default_rng(0).integers(2**62, size=(len(levels), 1)) * np.array(levels)
    all_but_one = list(mixed.sum(axis=0) - mixed)
    # From the loosest tie to the strictest: rounded numbers share single values by chance.
    for keys in (repeating, pairs, all_but_one):
        labels = _linked([copies, *keys], n)
        if np.bincount(labels).max() <= n / FOLDS:
            return labels
    on_grid = len(repeating) == len(levels) and all(np.bincount(ranks).max() < 0.4 * n for ranks in levels)
    return None if on_grid else copies


def _linked(keys: list[IntArray], rows: int) -> IntArray:
    firsts = []
    for key in keys:
        _, first, which = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(first[which])
    ends = np.tile(np.arange(rows), len(keys)), np.concatenate(firsts)
    labels = connected_components(coo_array((np.ones(len(ends[0]), bool), ends), (rows, rows)), directed=False)[1]
    # Name each group by its first row in sorted order, so that the order of the rows cannot matter.
    return np.unique(first_of_each(labels, keys[0])[labels], return_inverse=True)[1]


def folds(x: FloatArray, inputs: Inputs, seed: int) -> Iterator[Split]:
    """Each row is predicted once."""
    labels = related_rows(x, inputs)
    if labels is not None:
        fold = np.random.default_rng(seed).permutation(labels.max() + 1)[labels] % FOLDS
        yield from ((fold != k, fold == k) for k in np.unique(fold) if (fold != k).any())
        return
    # On a grid every level is in the other rows too, so whole levels are held out.
    levels, waiting = np.array(_levels(x, inputs)), np.ones(len(x), bool)
    count = min(max(FOLDS, 2 * len(levels)), levels.max(axis=1).min() + 1)
    for k in range(count):
        held = ((levels + np.arange(len(levels))[:, None]) % count == k).any(axis=0)
        if (held & waiting).any() and not held.all():
            yield ~held, held & waiting
            waiting &= ~held
