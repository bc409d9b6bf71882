"""The one or two files of `surrogate fit`, as one table in which every column has a name."""

from pathlib import Path

import numpy as np
import pandas as pd

from surrogate.cli.columns import is_row_number
from surrogate.cli.tables import read_table
from surrogate.errors import InputError
from surrogate.inputs import Inputs


def read_data(data: Path, outputs: Path | None, declared: Inputs | None) -> tuple[pd.DataFrame, list[str]]:
    """The table, indexed by the lines of `data`, and those of its columns that came from `outputs`."""
    laws = {} if declared is None else dict(zip(declared.names, declared.marginals, strict=True))
    worded = [name for name, law in laws.items() if any(isinstance(label, str) for label in law.labels)]
    table = read_table(data, text=worded)
    if _has_no_header(table):
        table = _name_columns(table, declared, with_outputs=outputs is None, source=data)
    if outputs is None:
        return table, []
    second = read_table(outputs, text=worded)
    if _has_no_header(second):
        second = _renamed(second, _measured(second), _output_names(len(_measured(second))))
    attrs = {key: table.attrs[key] + second.attrs[key] for key in ("unnamed", "notes")}
    second = _aligned(table, second, data, outputs)
    for column in second.columns.intersection(table.columns):
        if not second[column].equals(table[column]):
            raise InputError(f"{data} and {outputs} both have a column {column!r}, with other values. Rename one.")
    second = second.drop(columns=table.columns, errors="ignore")
    if second.columns.empty:
        raise InputError(f"{outputs} has no column that {data} lacks, so it holds no output")
    joined = pd.concat([table, second], axis=1)
    joined.attrs = attrs
    return joined, list(second.columns)


def _has_no_header(table: pd.DataFrame) -> bool:
    return len(table.attrs["unnamed"]) == table.shape[1]


def _measured(table: pd.DataFrame) -> list[str]:
    return list(table.columns[1:] if _counter(table) == table.columns[0] else table.columns)


def _counter(table: pd.DataFrame) -> str | None:
    counters = [column for column in table.columns if is_row_number(table, column)]
    first = table.iloc[:, 0]
    if table.shape[1] == 2 and _has_no_header(table) and first.dtype == float and (np.diff(first) == 1).all():
        counters.append(table.columns[0])
    return counters[0] if counters and table.shape[1] > 1 else None


def _output_names(count: int) -> list[str]:
    return ["y"] if count == 1 else [f"y{position + 1}" for position in range(count)]


def _name_columns(table: pd.DataFrame, declared: Inputs | None, with_outputs: bool, source: Path) -> pd.DataFrame:
    """Without a header, the inputs come first, in their declared order."""
    columns = _measured(table)
    if declared is None:
        columns = columns if len(columns) > with_outputs else list(table.columns)
        names = [f"x{position + 1}" for position in range(len(columns) - with_outputs)]
    else:
        names = list(declared.names)
        if table.shape[1] == len(names) + with_outputs:
            columns = list(table.columns)
        if len(columns) < len(names) + with_outputs or (not with_outputs and len(columns) > len(names)):
            raise InputError(
                f"{source} has no header and {len(columns)} columns, which does not fit {len(names)} declared inputs"
                f"{' and an output' * with_outputs}. Add a line of column names."
            )
    return _renamed(table, columns, names + _output_names(len(columns) - len(names)))


def _renamed(table: pd.DataFrame, columns: list[str], names: list[str]) -> pd.DataFrame:
    """A column that is left over holds the row numbers."""
    renamed = table.rename(columns=dict.fromkeys(table.columns, "row") | dict(zip(columns, names, strict=True)))
    renamed.attrs = table.attrs | {"unnamed": []}
    return renamed


def _aligned(table: pd.DataFrame, second: pd.DataFrame, data: Path, outputs: Path) -> pd.DataFrame:
    """The outputs in the order of the inputs: by row number where both files have one, else by position."""
    ours, theirs = _counter(table), _counter(second)
    if ours and theirs and table[ours].is_unique and second[theirs].is_unique:
        unknown = second.loc[~second[theirs].isin(table[ours]), theirs]
        if len(unknown):
            raise InputError(
                f"{outputs}, line {unknown.index[0]}: {theirs} {unknown.iloc[0]:.0f} is not in {data}. "
                "Number the rows of both files alike, or delete the numbers from one to match the rows in order."
            )
        return second.set_index(theirs).reindex(table[ours]).set_axis(table.index)
    if theirs:
        if len(second) > 1 and not second[theirs].is_monotonic_increasing:
            raise InputError(f"{outputs} is not in the order of its column {theirs!r}, and {data} has none to match it")
        second = second.drop(columns=theirs)
    # In a file of outputs alone, a failed run leaves an empty line.
    spanned = range(second.index[0], second.index[-1] + 1)
    if len(second) < len(spanned) == len(table):
        second = second.reindex(spanned)
    if len(second) != len(table):
        raise InputError(
            f"{data} has {len(table)} rows, but {outputs} has {len(second)}. Give each run a row in both, with nan "
            "for a failed one; a header must hold some text, or it counts as a row."
        )
    return second.set_axis(table.index)
