"""The parts of a study file that take inputs from a table, or make them depend on each other."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from surrogate.checks import listed
from surrogate.errors import InputError, located
from surrogate.inputs import Inputs
from surrogate.inputs.correlations import Pair, gaussian_copulas
from surrogate.inputs.joint import Joint
from surrogate.inputs.nataf import Measure
from surrogate.inputs.special import Measured
from surrogate.runs.tables import read_table
from surrogate.runs.tables.columns import bookkeeping, checked_column
from surrogate.runs.tables.names import find_columns

_MEASURES = {"value": Measure.SCORES, "rank": Measure.RANKS, "pearson": Measure.VALUES}


def measured(name: str, entry: dict[str, Any], folder: Path) -> Measured:
    """From `file`, and `column` unless that is the input's name or the only one."""
    with located(f"input {name!r}: "):
        table = _table(entry, {"distribution", "file", "column"}, folder)
        column = entry.get("column", table.columns[0] if table.shape[1] == 1 else name)
        return Measured(_columns(table, [column], entry["file"]))


def sampled_joint(entry: dict[str, Any], folder: Path) -> Joint:
    """From `file`, and `columns` unless all but those that number the rows are inputs."""
    with located("[joint]: "):
        table = _table(entry, {"file", "columns"}, folder)
        columns = entry.get("columns", [column for column in table.columns if not bookkeeping(table, column)])
        if not isinstance(columns, list) or not columns:
            raise InputError(f'columns must be a list of names, such as ["a", "b"], got {columns!r}')
        return Joint.from_sample(_columns(table, columns, entry["file"]))


def correlated(inputs: Inputs, entries: Any) -> Inputs:
    if not isinstance(entries, list):
        raise InputError("write each correlation under [[correlation]], with two brackets on each side")
    return replace(inputs, copulas=inputs.copulas + gaussian_copulas(inputs, map(_pair, entries)))


def _pair(entry: Any) -> Pair:
    keys = entry.keys() - {"inputs"} if isinstance(entry, dict) else set()
    key = keys.pop() if len(keys) == 1 else None
    if key not in _MEASURES or not isinstance(names := entry.get("inputs"), list) or len(names) != 2:
        raise InputError(
            f'a [[correlation]] takes inputs = ["a", "b"], and one of value, rank and pearson; got {entry!r}'
        )
    return names[0], names[1], entry[key], _MEASURES[key]


def _table(entry: dict[str, Any], keys: set[str], folder: Path) -> pd.DataFrame:
    for key in entry.keys() - keys:
        raise InputError(f"unknown key {key!r}; the keys are {', '.join(sorted(keys))}")
    if not isinstance(entry.get("file"), str):
        raise InputError('it needs a table, as in file = "draws.csv"')
    return read_table(folder / entry["file"])


def _columns(table: pd.DataFrame, names: list[Any], file: str) -> pd.DataFrame:
    columns = find_columns(list(map(str, names)), table.columns)
    found = {name: columns.get(str(name)) for name in names}
    for name in (name for name, column in found.items() if column is None):
        raise InputError(f"{file} has no column {name!r}; it has {listed(table.columns, 20)}")
    return pd.DataFrame({name: checked_column(table, str(column), False, file) for name, column in found.items()})
