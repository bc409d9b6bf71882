"""The one or two files of `surrogate fit`, as one table in which every column has a name."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.inputs.space import default_names
from surrogate.runs.tables.columns import is_row_number, names_runs, plain_name
from surrogate.runs.tables.reading import read_table
from surrogate.runs.tables.roles import match_declared


def read_data(
    data: Path, outputs: Path | None, declared: Inputs | None
) -> tuple[pd.DataFrame, list[str], dict[str, str]]:
    """The table, indexed by the lines of `data`; its columns that came from `outputs`; and what they were joined on."""
    worded = declared.worded if declared else []
    table = read_table(data, text=worded)
    if _has_no_header(table):
        table = _name_columns(table, declared, with_outputs=outputs is None, source=data)
    if outputs is None:
        return table, [], {}
    second = read_table(outputs, text=worded)
    if _has_no_header(second):
        second = _renamed(second, _measured(second), _output_names(len(_measured(second))))
    attrs = {key: table.attrs[key] + second.attrs[key] for key in table.attrs}
    keys = _keys(table, second)
    # A whole number that is repeated with other inputs may be one itself.
    alone = len(second.columns.intersection(table.columns)) < 2
    aside = {keys[0]: "joins the files"} if keys and alone else {}
    if keys:
        table, second = _joined(table, second, *keys, data, outputs)
    else:
        second = _in_order(table, second, data, outputs)
    for column in second.columns.intersection(table.columns):
        if (second[column].notna() & (second[column] != table[column])).any():
            raise InputError(f"{data} and {outputs} both have a column {column!r}, with other values. Rename one.")
    second = second.drop(columns=table.columns, errors="ignore")
    if second.columns.empty:
        raise InputError(f"{outputs} has no column that {data} lacks, so it holds no output")
    joined = pd.concat([table, second], axis=1)
    joined.attrs = attrs
    return joined, list(second.columns), aside


def named_as_inputs(table: pd.DataFrame, inputs: Inputs, source: Path) -> pd.DataFrame:
    """The columns that hold these inputs, under their names."""
    if _has_no_header(table):
        table = _name_columns(table, inputs, with_outputs=False, source=source)
    matched = match_declared(inputs, list(table.columns))
    x = table[list(matched)].rename(columns=matched)
    for row, column in np.argwhere(x.isna().to_numpy())[:1]:
        raise InputError(f"line {x.index[row]}: input {x.columns[column]!r} is empty; mend or drop that row")
    return x


def _has_no_header(table: pd.DataFrame) -> bool:
    return len(table.attrs["unnamed"]) == table.shape[1]


def _measured(table: pd.DataFrame) -> list[str]:
    return list(table.columns[1:] if _counter(table) == table.columns[0] else table.columns)


def _counter(table: pd.DataFrame) -> str | None:
    counters = [column for column in table.columns if is_row_number(table, column)]
    first = table.iloc[:, 0]
    if table.shape[1] == 2 and _has_no_header(table) and first.dtype == float and (np.diff(np.sort(first)) == 1).all():
        counters.append(table.columns[0])
    # PEST++ numbers its own runs, and gives the user's numbers beside them as input_run_id.
    counters.sort(key=lambda column: not plain_name(column).startswith("input"))
    return counters[0] if counters and table.shape[1] > 1 else None


def _output_names(count: int) -> list[str]:
    return ["y"] if count == 1 else [f"y{position + 1}" for position in range(count)]


def _name_columns(table: pd.DataFrame, declared: Inputs | None, with_outputs: bool, source: Path) -> pd.DataFrame:
    """Without a header, the inputs come first, in their declared order."""
    columns = _measured(table)
    if declared is None:
        columns = columns if len(columns) > with_outputs else list(table.columns)
        names = default_names(len(columns) - with_outputs)
    else:
        names = list(declared.names)
        words = re.findall(r"\w+", " ".join(table.attrs["above"]).casefold())
        places = [words.index(name) for name in map(str.casefold, names) if name in words]
        if len(places) == len(names) and places != sorted(places):
            raise InputError(
                f"{source} has no header, and the text above its numbers names the inputs in another order than they "
                "are declared in. Add a line of column names."
            )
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


def _keys(table: pd.DataFrame, second: pd.DataFrame) -> tuple[str, str] | None:
    """The column of each file that says which run a row is: one of labels that both have, or their row numbers."""

    def is_label(column: str) -> bool:
        cells = table[column]
        if not cells.is_unique or cells.hasnans:
            return False
        whole = not any(isinstance(cell, float) and not cell.is_integer() for cell in cells)
        return whole and (cells.dtype != float or names_runs(column) or column == table.columns[0])

    ours, theirs = _counter(table), _counter(second)
    labelled = list(filter(is_label, table.columns))
    # Each file may count its own rows, so any other label is the better witness: by its name, or else by its texts.
    pairs = [(column, column) for column in labelled if column in second and column != ours]
    texts = [column for column in second.columns if second[column].dtype != float]
    pairs += [(one, other) for one in labelled for other in texts if second[other].isin(table[one]).mean() > 0.5]
    if ours and table[ours].is_unique and (theirs or ours in second):
        pairs.append((ours, theirs or ours))
    return pairs[0] if pairs else None


def _joined(
    table: pd.DataFrame, second: pd.DataFrame, ours: str, theirs: str, data: Path, outputs: Path
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both files row for row. A run that the outputs lack has failed, and one with several rows is repeated."""
    labels, told = (
        cells.map(lambda cell: f"{cell:.17g}" if isinstance(cell, float) else cell)
        for cells in (table[ours], second[theirs])
    )
    if len(unknown := told[~told.isin(labels)]):
        raise InputError(
            f"{outputs}, line {unknown.index[0]}: {theirs} {unknown.iloc[0]} is not in {data}. "
            "Label the rows of both files alike, or delete the labels from one to match the rows in order."
        )
    pairs = labels.reset_index(name="label").merge(told.reset_index(name="label"), on="label", how="left")
    table = table.loc[pairs["line_x"]]
    counters = [column for column in second.columns if is_row_number(second, column)]
    return table, second.drop(columns=[theirs, *counters]).reindex(pairs["line_y"]).set_axis(table.index)


def _in_order(table: pd.DataFrame, second: pd.DataFrame, data: Path, outputs: Path) -> pd.DataFrame:
    """The outputs, matched to the inputs by position."""
    theirs = _counter(second)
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
