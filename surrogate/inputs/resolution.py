"""How far the numbers in a column may be from those that were computed, having been rounded on their way to us."""

import numpy as np

from surrogate.arrays import BoolArray, FloatArray

_MOST_DIGITS = 12
_FINEST = 1e-4  # of a column's sd: a relation that holds to this was meant exactly, and a solver left the rest


def whole_columns(x: FloatArray) -> BoolArray:
    return (x % 1 == 0).all(axis=0)


def rounding_errors(x: FloatArray, exact: BoolArray) -> FloatArray:
    """(n, d) the most by which each cell may be off. exact (d,): the columns that are known not to be rounded."""
    rounded = np.column_stack([_half_unit(column) for column in x.T])
    return np.where(exact, 0, rounded) + _FINEST * x.std(axis=0)


def _half_unit(column: FloatArray) -> FloatArray:
    """A column is rounded to so many decimals, to so many significant digits, or to single precision."""
    leading = 10.0 ** np.floor(np.log10(np.abs(column) + 1e-290))
    single = np.abs(column) < np.finfo(np.float32).max
    is_single = single.all() and (column.astype(np.float32) == column).all()
    units = [
        np.full(len(column), _last_place(column)),
        leading * _last_place(column / leading),
        np.abs(column) * np.finfo(np.float32).eps * is_single,
    ]
    return np.max(units, axis=0) / 2


def _last_place(values: FloatArray) -> float:
    """The unit of the last decimal that any of them has, or 0 if they have more than a file would keep."""
    for decimals in range(_MOST_DIGITS):
        scaled = values * 10.0**decimals
        if (np.abs(scaled - np.round(scaled)) <= 1e-14 * np.abs(scaled)).all():
            return 10.0**-decimals
    return 0.0
