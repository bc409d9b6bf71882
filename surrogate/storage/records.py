"""What a model returned elsewhere, brought as a list or in the cells of a table, and read as a study's own runs are."""

from collections.abc import Container, Sequence
from typing import Any

import pandas as pd

from surrogate.errors import InputError
from surrogate.runs.given_outputs import GivenOutputs, holds_several, in_seconds
from surrogate.simulators.outcome import to_outcome
from surrogate.simulators.returned import outputs_of
from surrogate.simulators.values import Array, Output
from surrogate.storage.own_axes import all_own_steps
from surrogate.storage.table import tabulate


def line_up(returned: Sequence[Any]) -> GivenOutputs:
    outcomes = [to_outcome(each) for each in returned]
    for row, outcome in enumerate(outcomes):
        if outcome.usable and outcome.cause:
            raise InputError(f"row {row} of y: the run {outcome.cause}; leave that out")
    table = tabulate(outcomes)
    if turns := table.turns():
        raise InputError(turns[0])
    return GivenOutputs(
        table.y,
        table.names,
        table.several,
        table.blocks,
        table.interpolation_error,
        table.axis_notes(),
        all_own_steps(table),
    )


def with_plain_cells(frame: pd.DataFrame, kept: Container[str]) -> pd.DataFrame:
    """With a column for each output that a cell holds, in which each cell is a number or an `Array`.

    kept: the columns that hold no outputs.
    """
    changed: dict[str, pd.DataFrame] = {}
    for name in (name for name, dtype in frame.dtypes.items() if name not in kept and dtype.kind in "mO"):
        if frame[name].dtype.kind == "m":
            changed[name] = in_seconds(frame[name]).to_frame()
        elif any(map(holds_several, frame[name])):
            changed[name] = pd.DataFrame([_outputs(name, *each) for each in frame[name].items()], frame.index)
    return pd.concat([changed.get(name, frame[[name]]) for name in frame], axis=1) if changed else frame


def holds_arrays(column: pd.Series) -> bool:
    return column.dtype == object and any(isinstance(cell, Array) for cell in column)


def _outputs(name: str, row: object, cell: Any) -> dict[str, Output]:
    if not holds_several(cell) and pd.isna(cell):  # a failed run
        return {}
    problems: list[str] = []
    outputs = outputs_of(name, cell, problems)
    if problems:
        raise InputError(f"row {row}: the run {problems[0]}. Nothing was stored")
    return outputs
