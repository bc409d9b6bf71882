"""Series in a table's columns, where each run has an axis of its own.

A study shows such a series as the columns T[0], T[1] and so on, interpolated to an axis that changes as runs come in.
The names do not say which axis that was. But if a row repeats a stored run, and its values match those that the study
shows now, then the table has the present axis.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surrogate.errors import InputError
from surrogate.runs.interpolation import SLACK
from surrogate.runs.places import axis_numbers
from surrogate.runs.runs import OwnSteps
from surrogate.simulators.outcome import Outcome
from surrogate.simulators.values import Array, Output, Values, known_count
from surrogate.storage.table import OutputTable

_ROUNDING = 1e-5  # of a series' largest value, as a table with six digits leaves


def own_axis_series(table: OutputTable) -> list[str]:
    """The series whose axis is not the same in every run."""
    return [name for name, common in table.axes.items() if not common.shared]


def own_steps(table: OutputTable, series: str) -> OwnSteps:
    """Each run's steps, on the scale of the axis that is shown, and its values. Empty if nothing is interpolated."""
    common = table.axes.get(series)
    if common is None or not common.interpolated:
        return []
    clock_ahead = np.round(axis_numbers(common.shown()[0])[0] - common.axis.numbers[0])
    given = (row.get(series) for row in table.rows)
    return [
        (each.axis.numbers + clock_ahead, each.numbers) if isinstance(each, Array) and each.axis else None
        for each in given
    ]


def all_own_steps(table: OutputTable) -> dict[str, OwnSteps]:
    return {series: own for series in table.axes if (own := own_steps(table, series))}


def steps_in_common(table: OutputTable, series: str) -> float:
    """How many of the first steps are the same in all runs that go past them; infinite if none differs."""
    axes = [np.unique(steps)[:-1] for steps, _ in filter(None, own_steps(table, series))]  # a run may end anywhere
    longest = max(axes, key=len, default=np.empty(0))
    slack = SLACK * np.minimum(np.abs(longest), np.ptp(longest) if len(longest) else 0)
    differing = (np.flatnonzero(np.abs(axis - longest[: len(axis)]) > slack[: len(axis)]) for axis in axes)
    return min((int(each[0]) for each in differing if len(each)), default=math.inf)


def columns_among(outcome: Outcome, series: Sequence[str]) -> dict[str, Array]:
    """Those of these series that a row gives as plain columns, without an axis."""
    given = ((name, outcome.values.outputs.get(name)) for name in series)
    return {name: value for name, value in given if isinstance(value, Array) and value.axis is None}


def with_axes(rows: Sequence[Outcome], held: Sequence[int | None], table: OutputTable) -> list[Outcome]:
    """The rows, with an axis for each such series. held: the position of each row's run in the table, if it is there.

    A series that is stored stays as it is. A new one gets the study's present axis, or is refused.
    """
    series = own_axis_series(table)
    vectors = [columns_among(row, series) for row in rows]
    placed: list[dict[str, Output]] = [dict(row.values.outputs) for row in rows]
    for block in (block for block in table.blocks if block.name in series):
        name = block.name
        given = [(own[name], k, new) for own, k, new in zip(vectors, held, placed, strict=True) if name in own]
        is_present_axis = any(k is not None and _agrees(vector, table.y[k, block.columns]) for vector, k, _ in given)
        for vector, k, outputs in given:
            if k is not None and name in table.rows[k]:
                outputs[name] = table.rows[k][name]
            elif not known_count(vector):
                del outputs[name]
            elif is_present_axis:
                outputs[name] = Array.of(vector.numbers, table.axes[name].axis)
            else:
                raise InputError(
                    f"the runs give {name!r} at steps of their own, so the columns {name}[0] to "
                    f"{name}[{vector.size - 1}] do not say where their values lie. Give one column {name!r} with a "
                    "pandas Series in each cell, or append the rows to the study's present table (Study.to_frame), "
                    "with values at the points of its axis. Nothing was stored"
                )
    return [replace(row, values=Values(outputs)) for row, outputs in zip(rows, placed, strict=True)]


def _agrees(vector: Array, stored: np.ndarray) -> bool:
    """A series that never changes looks the same on any axis, and shows nothing."""
    known = stored[np.isfinite(stored)]
    if vector.size != len(stored) or not known.size or not np.ptp(known):
        return False
    return np.allclose(vector.numbers, stored, rtol=0, atol=_ROUNDING * np.abs(known).max(), equal_nan=True)
