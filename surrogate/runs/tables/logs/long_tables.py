"""Long tables, which hold several series: a column such as `node` says to which one a row belongs."""

import re

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray
from surrogate.runs.tables.cells import as_number
from surrogate.runs.tables.logs.layout import Layout
from surrogate.runs.tables.names import best_match

_FIRST_COLUMNS, _LAST_COLUMNS = 12, 4  # such a column stands at either end, and a wide table's others would fill memory


def possible_keys(width: int, column: int, axis: int) -> list[int]:
    """The places of the columns that may tell the series apart."""
    at_ends = (place for place in range(width) if place < _FIRST_COLUMNS or place >= width - _LAST_COLUMNS)
    return [place for place in at_ends if place not in (column, axis)]


def key_column(steps: pd.Index, values: FloatArray, others: FloatArray) -> int | None:
    """Which of `others` tells apart the rows that have the same step and different values, if one does.

    others: (rows, columns) a code for each cell of the other columns, or NaN where a row lacks that column.
    """
    if steps.is_unique:
        return None
    codes = pd.factorize(steps)[0]
    order = np.argsort(codes, kind="stable")
    earlier, later = order[:-1], order[1:]
    same_value = (values[earlier] == values[later]) | (np.isnan(values[earlier]) & np.isnan(values[later]))
    same_step = codes[earlier] == codes[later]
    if not (same_step & ~same_value).any():
        return None
    earlier, later = earlier[same_step], later[same_step]
    for place, cells in enumerate(others.T):
        pairs = pd.DataFrame({"earlier": cells[earlier], "later": cells[later]})
        apart = np.abs(cells[earlier] - cells[later]) > 0
        # A key's values come again from step to step, where those of another measurement do not.
        recurs = pairs.duplicated(keep=False).to_numpy()
        # A step is also given twice at an event. A state that switches there stays as it is until the next.
        changes_between_steps = ((np.abs(np.diff(cells)) > 0) & (np.diff(codes) != 0)).any()
        if (apart & recurs).mean() > 0.5 and changes_between_steps:
            return place
        if apart.all() and not codes.any():  # the table's only step
            return place
    return None


def conditions_of(label: str, layout: Layout) -> dict[int, str]:
    """The place and the value of each part of 'node=2, dof=1'. Empty if these are no columns, as in a plain label."""
    conditions = {}
    for part in re.split(r",(?=[^,]*=)", label):
        name, sign, value = (each.strip() for each in part.partition("="))
        match = best_match(name, layout.names) if sign and name else None
        if match and len(match.columns) == 1:
            conditions[layout.names.index(match.columns[0])] = value
        elif sign and name.isdecimal() and 1 <= int(name) <= layout.width:
            conditions[int(name) - 1] = value
        else:
            return {}
    return conditions


def is_value(cell: str, value: str) -> bool:
    """2 is also 2.0, as a program may write all of its columns alike."""
    wanted = as_number(value)
    return cell == value or (wanted is not None and as_number(cell) == wanted)
