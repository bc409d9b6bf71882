"""The outputs of runs that the user brings: arrays, tables, dicts of those, or what a model returned in each run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray, FloatArray
from surrogate.errors import InputError
from surrogate.inputs.encoding import numbers
from surrogate.inputs.frames import as_frame, as_pandas, has_header
from surrogate.inputs.limits import MOST_ASSESSED, check_size
from surrogate.runs.endings import past_ends, with_ending_notes
from surrogate.runs.layout import Block, with_named_series, with_unrelated
from surrogate.runs.runs import OwnSteps


@dataclass(frozen=True, eq=False)
class GivenOutputs:
    values: FloatArray  # (runs, m)
    names: list[str]
    several: bool
    blocks: tuple[Block, ...] = ()
    interpolation_error: FloatArray | None = None  # (m,)
    axis_notes: dict[str, str] = field(default_factory=dict)  # by series
    own_steps: dict[str, OwnSteps] = field(default_factory=dict)

    def facts(self, y: FloatArray, kept: BoolArray) -> dict[str, Any]:
        """For the runs that are kept, whose values are y: the fields of `Runs` that describe the outputs."""
        blocks = with_unrelated(self.blocks, self.names, y)
        layout = with_named_series(blocks, self.names)
        ended = past_ends(y, [block for block in layout if block.long or block in blocks])
        notes = with_ending_notes(self.axis_notes, layout, ended)
        own = {name: list(compress(steps, kept)) for name, steps in self.own_steps.items()}
        return {
            "blocks": blocks,
            "notes": notes,
            "ended": ended,
            "interpolation_error": self.interpolation_error,
            "own_steps": own,
        }


LineUp = Callable[[Sequence[Any]], GivenOutputs]


def read_outputs(y: Any, line_up: LineUp | None) -> GivenOutputs:
    """line_up: reads a list of what a model returned in each run, as a study does."""
    if isinstance(y, Mapping):
        return _joined(_parts("", y, line_up))
    if line_up and (records := _records(y)) is not None:
        return line_up(records)
    return _table("y", y, "y")


def _is_composite(cell: Any) -> bool:
    """Whether it has labels or an axis of its own: a dict, or a Series or a table of any library."""
    return isinstance(cell, Mapping | pd.Series | pd.DataFrame) or hasattr(cell, "__arrow_c_stream__")


def _records(given: Any) -> list[Any] | None:
    """An entry for each run, if some entry is more than a row of numbers."""
    if isinstance(given, pd.DataFrame):
        objects = (cell for _, cells in given.items() if cells.dtype == object for cell in cells)
        return given.to_dict("records") if any(map(holds_several, objects)) else None
    if not isinstance(given, list | tuple) and getattr(given, "dtype", None) != np.dtype(object):
        return None
    plain = (isinstance(entry, dict) and not any(map(holds_several, entry.values())) for entry in given)
    return list(given) if any(map(_is_composite, given)) and not all(plain) else None


def holds_several(cell: Any) -> bool:
    return _is_composite(cell) or isinstance(cell, list | tuple | np.ndarray)


def _parts(prefix: str, y: Mapping, line_up: LineUp | None) -> list[GivenOutputs]:
    parts = []
    for key, given in y.items():
        name, given = f"{prefix}{key}", as_pandas(given)
        if isinstance(given, Mapping):
            parts += _parts(f"{name}.", given, line_up)
        elif line_up and (records := _records(given)) is not None:
            parts.append(line_up([{name: each} for each in records]))
        else:
            parts.append(_under(name, given, _table(name, given, f"y[{name!r}]")))
    return parts


def _under(name: str, given: Any, table: GivenOutputs) -> GivenOutputs:
    """An entry of a dict goes by its key. A frame's columns are then its labels, or the axis of a series."""
    if table.blocks or (not table.several and len(table.names) == 1):
        return table if table.blocks else replace(table, names=[name])
    if (axis := _axis(given.columns) if isinstance(given, pd.DataFrame) else None) is None:
        return replace(table, names=[f"{name}[{label}]" for label in table.names])
    block = Block(name, 0, axis.shape, axis, str(given.columns.name or ""))
    return replace(table, names=block.names, blocks=(block,))


def _axis(columns: pd.Index) -> np.ndarray | None:
    if isinstance(columns, pd.DatetimeIndex):
        return (columns[0].tz_localize(None) + (columns - columns[0])).to_numpy("datetime64[us]")
    if isinstance(columns, pd.TimedeltaIndex):
        return columns.total_seconds().to_numpy()
    return columns.to_numpy(float) if columns.dtype.kind in "iuf" else None


def _joined(parts: Sequence[GivenOutputs]) -> GivenOutputs:
    if len({len(part.values) for part in parts}) != 1:
        raise InputError("every output in y needs one value for each run")
    names: list[str] = []
    notes: dict[str, str] = {}
    blocks, errors = [], []
    for part in parts:
        blocks += [replace(block, start=block.start + len(names)) for block in part.blocks]
        errors.append(np.zeros(len(part.names)) if part.interpolation_error is None else part.interpolation_error)
        names += part.names
        notes |= part.axis_notes
    values = parts[0].values if len(parts) == 1 else np.hstack([part.values for part in parts])
    own_steps = {name: own for part in parts for name, own in part.own_steps.items()}
    return GivenOutputs(values, names, True, tuple(blocks), np.concatenate(errors), notes, own_steps)


def _table(name: str, given: Any, what: str) -> GivenOutputs:
    """A frame keeps its columns' names, and an array its shape."""
    if type(given) is np.ndarray and given.dtype.kind == "m":
        given = given / np.timedelta64(1, "s")
    plain = type(given) is np.ndarray and given.dtype.kind in "fiub" and given.ndim > 1
    if plain or (isinstance(given, list | tuple) and given and np.ndim(given[0]) > 1):
        try:
            array = np.asarray(given, float)
        except ValueError as error:
            raise InputError(f"{what} needs numbers of one shape for each run: {error}") from None
        block = Block(name, 0, array.shape[1:])
        check_size(len(array), 1, block.size)
        values = array.reshape(len(array), block.size)  # no copy, as a field may be large
        return GivenOutputs(values, block.names, True, (block,))
    frame = as_frame(given, what)
    several = np.ndim(given) == 2 or frame.shape[1] > 1
    check_size(len(frame), 1, frame.shape[1])
    blocks = (Block(name, 0, (frame.shape[1],)),) if several and not has_header(frame) else ()
    names = blocks[0].names if blocks else list(map(str, frame.columns)) if has_header(frame) else [name]
    if len(names) > MOST_ASSESSED and all(dtype.kind == "f" for dtype in frame.dtypes):
        return GivenOutputs(frame.to_numpy(float), names, several, blocks)
    columns = [numbers(each, in_seconds(frame.iloc[:, k])) for k, each in enumerate(names)]
    return GivenOutputs(np.column_stack(columns) if columns else np.empty((len(frame), 0)), names, several, blocks)


def in_seconds(column: pd.Series) -> pd.Series:
    """Durations as numbers. Any other column stays as it is."""
    return column.dt.total_seconds() if column.dtype.kind == "m" else column
