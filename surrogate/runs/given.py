"""Check a table of runs that the user brings, and encode it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray, FloatArray
from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs.empirical import empirical_inputs
from surrogate.inputs.forms import as_inputs
from surrogate.inputs.frames import as_frame, as_pandas, has_header, has_stored_index
from surrogate.inputs.limits import check_size
from surrogate.inputs.marginal import SEED, Marginal
from surrogate.inputs.space import Inputs
from surrogate.runs.given_outputs import LineUp, read_outputs
from surrogate.runs.runs import CHOSEN, Runs, is_design

_ROUNDING = 1e-3  # of an input's sd: how far past its end a rounded number may lie


def read_runs(
    x: Any, y: Any, declared: Any, groups: Mapping[str, Iterable[str]] | None, line_up: LineUp | None = None
) -> tuple[Runs, list[str]]:
    """The runs, and warnings about the rows that were dropped. line_up: as for `read_outputs`."""
    frame, adaptive = _without_design(as_frame(x), declared)
    # Before y is converted: a column of polars or Arrow has no row labels, and would be given 0, 1, 2 and so on.
    y = as_pandas(_in_order_of(frame, y) if isinstance(x, pd.DataFrame | pd.Series) else y)
    outputs = read_outputs(y, line_up)
    values, several = outputs.values, outputs.several
    if len(frame) != len(values):
        raise InputError(f"x has {len(frame)} rows and y has {len(values)}; both need one row for each run")
    if not frame.size or not values.size:
        raise InputError("there are no runs: x or y is empty")
    check_size(len(frame), frame.shape[1], values.shape[1])

    if declared is None:
        if (empty := frame.isna().all()).any():
            raise InputError(f"column {str(empty.idxmax())!r} is empty; leave it out")
        complete = frame.notna().all(axis=1)
        inputs = empirical_inputs(frame if complete.all() or not complete.any() else frame[complete.to_numpy()])
        if not inputs.varying:
            raise InputError("no input varies: every row of x is the same")
    else:
        inputs = named_by_columns(as_inputs(declared), frame)
    inputs = as_inputs(inputs, groups)
    kept = np.ones(len(frame), bool) if declared is not None else frame.notna().all(axis=1).to_numpy(copy=True)
    encoded = inputs.encode(frame if kept.all() else frame[kept])
    whole = np.isfinite(encoded).all(axis=1)
    kept[kept] = whole
    rows, remarks = frame.index.to_numpy(), []
    if not kept.all():
        encoded, dropped = encoded[whole], rows[~kept]
        remarks.append(
            f"Dropped {len(dropped)} {'row' if len(dropped) == 1 else 'rows'} with an empty input cell: "
            f"row {listed(dropped, 10)}."
        )
    if declared is not None:
        for j, (name, marginal) in enumerate(inputs.items()):
            encoded[:, j] = _within_range(name, marginal, encoded[:, j], rows[kept])
    named = outputs.names if several or getattr(y, "name", None) is not None else None
    values = values if kept.all() else values[kept]
    runs = Runs.of(inputs, encoded, values if several else values[:, 0], named)
    if declared is None and len(drawn := runs.drawn_rows) < len(runs):
        runs = replace(runs, inputs=as_inputs(empirical_inputs(frame[kept].iloc[drawn]), groups))
    return replace(runs, numbers=rows[kept], adaptive=adaptive[kept], **outputs.facts(runs.y, kept)), remarks


def named_by_columns(inputs: Inputs, frame: pd.DataFrame) -> Inputs:
    """Inputs that came without names take those of the table."""
    if inputs.named or not has_header(frame) or frame.shape[1] != len(inputs) or set(frame) == set(inputs.names):
        return inputs
    return Inputs(tuple(map(str, frame.columns)), inputs.marginals, copulas=inputs.copulas)


def _in_order_of(x: pd.DataFrame, y: Any) -> Any:
    """Rows that have the same labels are matched by them."""
    if isinstance(y, Mapping):
        return {name: _in_order_of(x, values) for name, values in y.items()}
    if isinstance(y, pd.DataFrame | pd.Series) or has_stored_index(y):
        y = as_pandas(y)
    labelled = isinstance(y, pd.DataFrame | pd.Series) and len(x) == len(y) and x.index.is_unique and y.index.is_unique
    return y.loc[x.index] if labelled and x.index.isin(y.index).all() else y


def _without_design(frame: pd.DataFrame, declared: Any) -> tuple[pd.DataFrame, BoolArray]:
    """The other columns, and the rows that a study of ours has marked as adaptive."""
    marks = [name for name, cells in frame.items() if is_design(name, cells)]
    adaptive = frame[marks].isin([CHOSEN]).any(axis=1).to_numpy(bool)
    if declared is None and adaptive.any():
        raise InputError(
            f"the column {marks[0]!r} marks runs that were chosen for the indices, so they are no sample of the "
            "inputs. Give the distributions with --inputs STUDY.toml (inputs= in Python)"
        )
    return frame.drop(columns=marks) if marks else frame, adaptive


def _within_range(name: str, marginal: Marginal, column: FloatArray, rows: np.ndarray) -> FloatArray:
    """The column, with what rounding pushed off the marginal's values moved back."""
    if marginal.kind == SEED or (marginal.sample_size and not marginal.labels):  # measurements set no hard ends
        return column
    if marginal.enumerated:
        allowed = marginal.nodes[np.searchsorted((marginal.nodes[1:] + marginal.nodes[:-1]) / 2, column)]
    else:
        allowed = np.clip(
            np.round(column) if marginal.kind == "integer" else column, marginal.nodes[0], marginal.nodes[-1]
        )
    slack = 1e-6 if marginal.kind == "integer" else _ROUNDING * (marginal.spread or abs(marginal.mean))
    wrong = np.abs(column - allowed) > slack
    if wrong.any():
        row = np.argmax(wrong)
        raise InputError(
            f"column {name!r}, row {rows[row]}: {column[row]:.10g} is outside the declared distribution, "
            f"{marginal.description} ({wrong.sum()} such rows); check the units, or widen the distribution"
        )
    return allowed
