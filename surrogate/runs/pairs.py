"""Paired runs: one is a copy of another, its base, in which some inputs were drawn again."""

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.runs.runs import Runs, distinct_rows

_LEAST_DISTINCT = 0.6  # of a column's values; with fewer it holds levels, which unrelated runs share too
_ROUNDED_DIGITS = 6  # numbers that have more are not equal by chance
_VALUES_INSPECTED = 64
_MOST_SHARING = 24  # rows; a value that more of them have is a bound or a default


def first_relatives(x: FloatArray) -> IntArray:
    """(n,) for each row, the first one that has the very same value of some continuous input; often itself."""
    one_of_each, place = distinct_rows(x)
    first = first_of_each(place, np.arange(len(x)))
    relatives = first.copy()
    for column in x[one_of_each].T:
        values, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        if _LEAST_DISTINCT * len(column) <= len(values) < len(column) and not _is_rounded(values):
            sharing = first_of_each(which, first)[which]
            relatives = np.where(counts[which] <= _MOST_SHARING, np.minimum(relatives, sharing), relatives)
    return relatives[place]


def paired_rows(runs: Runs) -> tuple[IntArray, IntArray]:
    """The positions of each pair's base, which is a space-filling run, and of its partner, in the partners' order."""
    order = np.argsort(runs.adaptive, kind="stable")
    bases = np.empty(len(runs), int)
    bases[order] = order[first_relatives(runs.x[order])]
    candidates = np.flatnonzero((bases != np.arange(len(runs))) & ~runs.adaptive[bases])
    partners = candidates[(runs.x[candidates] != runs.x[bases[candidates]]).any(axis=1)]
    return bases[partners], partners


def planned_partners(runs: Runs) -> BoolArray:
    """(n,) the adaptive runs that are paired with a space-filling one."""
    return runs.adaptive & np.isin(np.arange(len(runs)), paired_rows(runs)[1])


def first_of_each(labels: IntArray, positions: IntArray) -> IntArray:
    """For each label, the least of the positions that have it."""
    first = np.full(labels.max() + 1, positions.max())
    np.minimum.at(first, labels, positions)
    return first


def _is_rounded(values: FloatArray) -> bool:
    """values: distinct and rising."""
    some = values[values != 0][:: 1 + len(values) // _VALUES_INSPECTED]
    size = np.minimum(np.abs(some), values[-1] - values[0])
    steps = some / 10.0 ** (np.floor(np.log10(size)) + 1 - _ROUNDED_DIGITS)
    return bool(np.median(np.abs(steps - np.round(steps))) < 0.01)
