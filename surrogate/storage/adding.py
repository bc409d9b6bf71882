"""Runs that the user already has, from any design, as part of a study."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray, FloatArray
from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.frames import as_pandas
from surrogate.inputs.ranges import Ranges
from surrogate.runs.runs import CHOSEN, RUN_COLUMN, is_design
from surrogate.runs.tables.columns import holds_only_words, is_exit_code, is_job_record, names_runs
from surrogate.simulators.outcome import SINGLE_OUTPUT, Outcome
from surrogate.simulators.values import output_of
from surrogate.storage.matching import NOTHING_STORED, Told, read_outcomes, under_known_names, with_plain_names
from surrogate.storage.own_axes import columns_among, own_axis_series, with_axes
from surrogate.storage.store import ADDED, MAIN, Run
from surrogate.storage.table import OutputTable, tabulate

_DIGITS = 12  # that a number keeps through a file


class Added(NamedTuple):
    x: FloatArray  # (n, d) encoded inputs
    outcomes: list[Outcome]
    chosen: BoolArray  # (n,) marked as adaptive by a study of ours
    notes: list[str]


def read_added(
    frame: pd.DataFrame, inputs: Inputs, stored: Sequence[Run], missing: Sequence[float] | None = None
) -> Added:
    """The rows that the study lacks. The table needs a column for each input, and for each output that is known."""
    frame = with_plain_names(as_pandas(frame), inputs)
    frame = frame[frame.notna().any(axis=1)]
    if frame.empty:
        raise InputError("the table has no rows")
    if lacking := [repr(inputs.names[j]) for j in inputs.varying if inputs.names[j] not in frame]:
        raise InputError(f"no column for the input {listed(lacking)}; there are {listed(frame, 20)}. {NOTHING_STORED}")
    x = inputs.encode(frame)
    for name, marginal, column in zip(inputs.names, inputs.marginals, x.T, strict=True):
        _check_values(name, marginal, column, frame.index)
    notes = _outside(inputs, x)
    chosen = frame[[name for name in frame if is_design(name, frame[name])]].isin([CHOSEN]).any(axis=1).to_numpy(bool)
    table = tabulate([run.outcome for run in stored])
    outputs = frame[_output_columns(frame, inputs, table)]
    rows = [Run(MAIN, row, values, ADDED) for row, values in zip(frame.index, x.tolist(), strict=True)]
    told = under_known_names(read_outcomes(outputs, inputs, rows, table)[0], table)
    if not any(outcome.usable for _, outcome in told):
        raise InputError(f"no row has a value in the outputs {listed(outputs)}. {NOTHING_STORED}")
    held = _held(told, stored, table, missing)
    new = np.array([k is None for k in held])
    outcomes = with_axes([outcome for _, outcome in told], held, table)
    return Added(x[new], list(compress(outcomes, new)), chosen[new], notes)


def _held(told: Told, stored: Sequence[Run], table: OutputTable, missing: Sequence[float] | None) -> list[int | None]:
    """For each row, the position of the stored run that it repeats, if any.

    Adding a table twice must change nothing, yet equal rows within it are replicates. So a stored run matches one row.
    """
    by_inputs = defaultdict(list)
    for k, run in enumerate(stored):
        by_inputs[_key(run.x)].append(k)
    series, unmatched = own_axis_series(table), {k for k, run in enumerate(stored) if run.usable}
    held: list[int | None] = []
    for run, given in told:
        outcome, alike = given.without(missing), by_inputs[_key(run.x)]
        if not (alike and outcome.usable):  # without a value it says nothing new, whatever became of that run
            held.append(alike[0] if alike else None)
            continue
        uncertain = columns_among(outcome, series)
        y = table.aligned({name: value for name, value in outcome.values.outputs.items() if name not in uncertain})
        known = np.isfinite(y)
        same = (k for k in alike if k in unmatched and np.allclose(y[known], table.y[k, known], 10.0**-_DIGITS, 0))
        held.append(match := next(same, None))
        unmatched.discard(match)
    return held


def _key(x: Sequence[float]) -> tuple[str, ...]:
    return tuple(f"{value:.{_DIGITS}g}" for value in x)


def _check_values(name: str, marginal: Marginal, column: FloatArray, rows: pd.Index) -> None:
    whole = marginal.kind == "integer" and len(marginal.nodes) > 1
    for wrong, fault in ((~np.isfinite(column), "is empty"), (whole & (column % 1 != 0), "is no whole number")):
        if wrong.any():
            raise InputError(f"row {rows[np.argmax(wrong)]}: input {name!r} {fault}; mend or drop it. {NOTHING_STORED}")


def _outside(inputs: Inputs, x: FloatArray) -> list[str]:
    """Runs outside a distribution still show the model, but a column that never meets it is in other units."""
    notes = []
    for j, outside in enumerate(Ranges.of(inputs).outside(x).T):
        name, marginal, span = inputs.names[j], inputs.marginals[j], (x[:, j].min(), x[:, j].max())
        if outside.all() and j in inputs.varying and not span[0] < marginal.mean < span[1]:
            raise InputError(
                f"column {name!r} spans {span[0]:.6g} to {span[1]:.6g}, wholly outside the declared distribution, "
                f"{marginal.description}; check the units. {NOTHING_STORED}"
            )
        if outside.any():
            notes.append(f"{outside.sum()} rows lie outside the distribution of {name!r}. They are used for the fit.")
    return notes


def _output_columns(frame: pd.DataFrame, inputs: Inputs, table: OutputTable) -> list[str]:
    others = [name for name in frame if name not in (RUN_COLUMN, *inputs.names) and not is_design(name, frame[name])]
    exits = [name for name in others if is_exit_code(name) and name not in table.names]
    others = [name for name in others if name in table.names or not (name in exits or _is_no_output(frame[name]))]
    needed = list(dict.fromkeys(output_of(name) if output_of(name) in others else name for name in table.names))
    # The table may date from when such a series was shown at more points, or at fewer.
    for series in own_axis_series(table):
        if columns := [name for name in others if output_of(name) == series]:
            needed = [name for name in needed if output_of(name) != series] + columns
    lacking = [name for name in needed if name not in others] if any(table.rows) else None
    if lacking is None or (lacking and not table.several and len(others) == 1 and SINGLE_OUTPUT in (*others, *lacking)):
        return [*others, *exits]
    if lacking:
        raise InputError(
            f"no column for the output {listed(map(repr, lacking))}; there are {listed(frame, 20)}. {NOTHING_STORED}"
        )
    return [*needed, *exits]


def _is_no_output(column: pd.Series) -> bool:
    return names_runs(str(column.name)) or is_job_record(str(column.name)) or holds_only_words(column)
