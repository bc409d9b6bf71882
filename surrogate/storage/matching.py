"""Matching a table of outputs, which may have been through a spreadsheet, to the planned runs."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.inputs.frames import as_pandas
from surrogate.runs.places import Place
from surrogate.runs.runs import DESIGN_COLUMN, RUN_COLUMN, is_design
from surrogate.runs.tables.cells import as_number
from surrogate.runs.tables.columns import is_exit_code
from surrogate.runs.tables.names import Spelling, best_match, find_columns
from surrogate.simulators.outcome import SINGLE_OUTPUT, Outcome
from surrogate.simulators.values import Array, Values
from surrogate.storage.cells import same_inputs, same_output
from surrogate.storage.own_axes import with_axes
from surrogate.storage.records import holds_arrays, with_plain_cells
from surrogate.storage.store import Run
from surrogate.storage.table import OutputTable, tabulate

NOTHING_STORED = "Nothing was stored"
Told = list[tuple[Run, Outcome]]


def read_told(frame: pd.DataFrame, inputs: Inputs, runs: Sequence[Run]) -> tuple[Told, list[str]]:
    """Each row's run and outcome, and the names of the columns that were left out as holding no numbers."""
    frame = with_plain_names(as_pandas(frame), inputs)
    if RUN_COLUMN not in frame:
        raise InputError(f"the table needs the column `run` that it was handed out with; it has {listed(list(frame))}")
    frame = frame[frame.notna().any(axis=1)]
    told = [_find_run(cell, runs, row) for row, cell in frame[RUN_COLUMN].items()]
    check_inputs(frame, inputs, told)
    return read_outcomes(frame, inputs, told, tabulate([run.outcome for run in runs]))


def read_outcomes(
    frame: pd.DataFrame, inputs: Inputs, told: Sequence[Run], table: OutputTable
) -> tuple[Told, list[str]]:
    """As `read_told`, for rows whose runs are known. table: of all stored runs."""
    others = [name for name in frame if name not in (RUN_COLUMN, *inputs.names) and not is_design(name, frame[name])]
    arrays = {name: frame[name].tolist() for name in others if holds_arrays(frame[name])}
    others = [name for name in others if name not in arrays]
    outputs = {name: column for name in others if (column := _numbers(name, frame[name], told)) is not None}
    known = table.names
    # A result's table has a column such as T(0.65) for a limit. It is read off the series, and is no output to store.
    for name in outputs.keys() - known:
        if (place := Place.of(name)) and place.series in table.axes:
            del outputs[name]
    # What a job that ended badly left behind is no result.
    exits = [outputs.pop(name) for name in list(outputs) if is_exit_code(name) and name not in known]
    statuses = sum((np.nan_to_num(column) != 0 for column in exits), np.zeros(len(told)))
    # An empty column is a spare one, unless it is all there is or a known output: then these runs failed.
    if arrays or any(np.isfinite(column).any() for column in outputs.values()):
        outputs = {name: column for name, column in outputs.items() if np.isfinite(column).any() or name in known}
    if not outputs and not arrays:
        raise InputError("the table has no column of outputs: add one of numbers beside `run` and the inputs")
    ended = []
    rows = np.column_stack(list(outputs.values())).tolist() if outputs else [[]] * len(told)
    for k, (run, row, crashed) in enumerate(zip(told, rows, statuses, strict=True)):
        whole = {name: cells[k] for name, cells in arrays.items() if isinstance(cells[k], Array)}
        outcome = Outcome(Values(dict(zip(outputs, row, strict=True)) | whole), len(outputs) > 1 or bool(arrays))
        cause = "told with an exit code other than 0" if crashed else "" if outcome.usable else "told without a value"
        ended.append((run, Outcome(cause=cause) if cause else outcome))
    return ended, [name for name in others if name not in outputs and not is_exit_code(name)]


def check_inputs(frame: pd.DataFrame, inputs: Inputs, runs: Sequence[Run]) -> None:
    """Refuse a row whose inputs are not its run's, rounding aside. Inputs that the table lacks are not checked."""
    if not runs:
        raise InputError("the table has no rows")
    planned = inputs.columns(np.array([run.x for run in runs]))
    for name, marginal, stored in zip(inputs.names, inputs.marginals, planned, strict=True):
        if name in frame and not (same := same_inputs(frame[name].tolist(), stored.tolist(), marginal)).all():
            k, count = int(np.argmin(same)), int((~same).sum())
            raise InputError(
                f"run {runs[k].number}: input {name!r} is {frame[name].tolist()[k]!r}, but the run was planned with "
                f"{stored.tolist()[k]!r}{f' ({count} rows differ so)' if count > 1 else ''}. Restore the planned "
                f"inputs and do the run with those; for runs of your own design, use `surrogate add`. {NOTHING_STORED}"
            )


def merge(ended: Told, runs: Sequence[Run], missing: Sequence[float] | None) -> Told:
    """What must be stored: new values fill gaps and replace failures, and may never contradict a stored one.

    A code in `missing` is as an empty cell, but is stored as it was told.
    """
    table = tabulate([run.outcome for run in runs])
    # Only a run that has values already can be contradicted, and a large study's spreads take a while.
    spreads = cache(lambda: dict(zip(table.names, np.ma.masked_invalid(table.y).std(axis=0).filled(0), strict=True)))
    ended, positions = under_known_names(ended, table), {run.number: k for k, run in enumerate(runs)}
    placed = with_axes([outcome for _, outcome in ended], [positions[run.number] for run, _ in ended], table)
    changed: dict[int, tuple[Run, Outcome]] = {}
    for (run, _), given in zip(ended, placed, strict=True):
        new = given.without(missing)
        old = changed[run.number][1].without(missing) if run.number in changed else run.outcome
        if old is None or (new.usable and not old.usable):
            changed[run.number] = (run, given)
            continue
        if old.values.outputs == new.values.outputs:
            continue
        stored = old.known
        if old.usable and len(table.names) == 1 == len(old.values) and run.usable:
            stored = dict.fromkeys(table.names, *stored.values())
        for name, value in new.known.items():
            if name in stored and not same_output(value, stored[name], spreads().get(name, 0.0)):
                raise InputError(
                    f"run {run.number}: output {name!r} is {value!r}, but {stored[name]!r} was given before. "
                    "If that marked a failed run, name it with --missing (missing= in Python). "
                    f"If the model has changed, use a new directory. {NOTHING_STORED}"
                )
        if new.known.keys() - stored.keys():
            values = Values({**dict((old.coded or old.values).items()), **dict(given.values.items()), **stored})
            values = values.shaped_as(given.values, old.values)
            changed[run.number] = (run, Outcome(values, old.several or new.several or len(values) > 1))
    return list(changed.values())


def under_known_names(ended: Told, table: OutputTable) -> Told:
    """Refuse a misspelt column, which would make two half-empty outputs of one."""
    if not any(table.rows):
        return ended
    known, names = table.outputs, list(dict.fromkeys(name for _, outcome in ended for name in outcome.values.outputs))
    if not table.several and len(names) == 1 and SINGLE_OUTPUT in (*known, *names):
        return [(run, Outcome(Values(dict.fromkeys(known, *o.values.values()))) if o.usable else o) for run, o in ended]
    strange = [name for name in names if name not in known]
    lacking = [name for name in known if name not in names]
    if strange and lacking and any(outcome.usable and not run.usable for run, outcome in ended):
        raise InputError(
            f"the table has the outputs {listed(strange)}, but the stored runs have {listed(lacking)}. "
            f"Name the columns as before. {NOTHING_STORED}"
        )
    return ended


def with_plain_names(frame: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"the runs must be a DataFrame with a column for each input and output, got {type(frame).__name__}"
        )
    if frame.index.name == RUN_COLUMN and RUN_COLUMN not in frame:
        frame = frame.reset_index()
    # A saved row index is no output.
    unnamed = {*frame.attrs.get("unnamed", ()), "index"} - set(inputs.names)
    spare = [name for name in frame if name in unnamed or str(name).startswith("Unnamed: ")]
    frame = frame.drop(
        columns=[name for name in spare if pd.to_numeric(frame[name], errors="coerce").mod(1).eq(0).all()]
    )
    frame = frame.rename(columns=str)
    frame = frame.rename(columns=_respelled(list(frame), inputs))
    if frame.columns.has_duplicates:
        raise InputError(f"more than one column is named {frame.columns[frame.columns.duplicated()][0]!r}")
    return with_plain_cells(frame, kept=inputs.names)


def _respelled(columns: list[str], inputs: Inputs) -> dict[str, str]:
    """The names of ours that these columns stand for, though a header has changed case or gained a unit."""
    matches = {name: best_match(name, columns) for name in (RUN_COLUMN, DESIGN_COLUMN, *inputs.names)}
    # A table need not repeat the inputs. In one that does not, 'T (max)' is an output and not the input T.
    may_have_unit = inputs.names if all(matches[inputs.names[j]] for j in inputs.varying) else ()
    names = [
        name
        for name, match in matches.items()
        if match and (name in may_have_unit or match.spelling in (Spelling.AS_TYPED, Spelling.OTHER_CASE))
    ]
    return {column: name for name, column in find_columns(names, columns).items()}


def _find_run(cell: Any, runs: Sequence[Run], row: object) -> Run:
    number = as_number(cell)
    if number is None or not number.is_integer() or not 1 <= number <= len(runs):
        shown = int(number) if number is not None and number.is_integer() else cell
        raise InputError(f"row {row}: there is no run {shown!r}; the study has runs 1 to {len(runs)}. {NOTHING_STORED}")
    return runs[int(number) - 1]


def _numbers(name: str, column: pd.Series, runs: Sequence[Run]) -> np.ndarray | None:
    """A column of outputs with NaN for a failure, or None for a column of remarks."""
    cells = column.tolist()
    numbers = [as_number(cell) for cell in cells]
    if all(number is None or math.isnan(number) for number in numbers) and None in numbers:
        return None
    if None in numbers:
        k = numbers.index(None)
        raise InputError(
            f"run {runs[k].number}: output {name!r} is {cells[k]!r}, which is no number. "
            f"Leave the cell empty for a failed run. {NOTHING_STORED}"
        )
    values = np.array(numbers, float)
    return np.where(np.isfinite(values), values, np.nan)
