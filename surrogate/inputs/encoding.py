"""Match a user's table to the inputs, and encode its cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.inputs.frames import as_frame, has_header
from surrogate.inputs.marginal import Marginal


def encode(names: Sequence[str], marginals: Sequence[Marginal], named: bool, table: Any) -> FloatArray:
    frame = as_frame(table)
    header = [str(column) for column in frame.columns]
    by_name = has_header(frame) and (named or set(names) <= set(header))
    if not by_name and frame.shape[1] != len(names):
        raise InputError(f"x has {frame.shape[1]} columns for {len(names)} inputs; give one row for each run")
    encoded = np.empty((len(frame), len(names)))
    for j, (name, marginal) in enumerate(zip(names, marginals, strict=True)):
        if by_name and name not in header and len(marginal.nodes) == 1:
            encoded[:, j] = marginal.nodes[0]
            continue
        if by_name and header.count(name) != 1:
            raise InputError(f"input {name!r} needs one column of that name, and the columns are {header}")
        column = frame.iloc[:, header.index(name) if by_name else j]
        encoded[:, j] = _label_positions(name, marginal.labels, column) if marginal.labels else numbers(name, column)
    return encoded


def numbers(name: str, column: pd.Series) -> FloatArray:
    """A column as floats, NaN where a cell is empty."""
    if column.dtype.kind in "cmM":
        raise InputError(f"column {name!r} holds {column.dtype} values; convert them to real numbers")
    if column.dtype.kind not in "biuf":
        column = column.astype(object).mask(column.map(lambda cell: isinstance(cell, str) and not cell.strip()))
        wrong = pd.to_numeric(column, errors="coerce").isna() & column.notna()
        if wrong.any():
            row = np.argmax(wrong)
            raise InputError(f"column {name!r}, row {column.index[row]}: {column.iloc[row]!r} is not a number")
    return column.to_numpy(dtype=float, na_value=np.nan)


def _label_positions(name: str, labels: tuple[Any, ...], column: pd.Series) -> FloatArray:
    positions, cells = pd.factorize(column)
    # A file keeps no types: the label "10" comes back as 10.0, and True as "TRUE".
    known: dict[Any, int] = {}
    for spelling in (_loosely, lambda label: label):
        keys = [spelling(label) for label in labels]
        known |= {key: place for place, key in enumerate(keys) if keys.count(key) == 1}
    encoded = []
    for position, cell in enumerate(cells):
        place = known.get(cell, known.get(_loosely(cell)))
        if place is None:
            row = column.index[np.argmax(positions == position)]
            raise InputError(f"column {name!r}, row {row}: {cell!r} is not among the labels {list(labels)}")
        encoded.append(place)
    return np.array([*encoded, known.get(None, np.nan)], float)[positions]


def _loosely(cell: Any) -> Any:
    try:
        return float(str(cell))
    except ValueError:
        return str(cell).strip().casefold()
