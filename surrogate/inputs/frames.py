"""Tables of any library, and arrays, as pandas frames with plain columns."""

import re
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from surrogate.errors import InputError

_STORED_INDEX = re.compile(r"__index_level_\d+__")


def as_pandas(table: Any) -> Any:
    """A frame or column of polars, Arrow or the like as that of pandas. Anything else comes back as it is."""
    if isinstance(table, pd.DataFrame | pd.Series):
        return _with_stored_index(_without_arrow(table))
    found = nw.from_native(table, allow_series=True, pass_through=True)
    if isinstance(found, nw.LazyFrame):
        found = found.collect()
    elif found is table and hasattr(table, "__arrow_c_stream__"):  # such as a RecordBatch
        found = nw.from_arrow(table, backend="pyarrow")
    if isinstance(found, nw.Series):
        return _column(found)
    if not isinstance(found, nw.DataFrame):
        return table
    frame = _with_stored_index(pd.DataFrame({name: _column(found[name]) for name in found.columns}))
    made_up = list(frame.columns) == [f"column_{j}" for j in range(frame.shape[1])]  # by polars, for a bare array
    return frame.set_axis(range(frame.shape[1]), axis=1) if made_up else frame


def _column(column: nw.Series) -> pd.Series:
    # narwhals' own to_pandas needs pyarrow, which a user of polars may lack.
    cells = column.to_numpy() if column.dtype.is_numeric() else column.to_list()
    is_category = column.dtype in (nw.Enum, nw.Categorical)  # whose labels may all be digits
    return pd.Series(cells, name=column.name or None, dtype="category" if is_category else None)


def has_stored_index(table: Any) -> bool:
    """Whether a frame of any library holds the row labels that it had in pandas."""
    found = nw.from_native(table, pass_through=True)
    is_frame = isinstance(found, nw.DataFrame | nw.LazyFrame)
    return is_frame and any(_STORED_INDEX.fullmatch(str(name)) for name in found.collect_schema().names())


def _with_stored_index(table: Any) -> Any:
    """Arrow and Parquet store the row labels of a pandas frame as columns, which are no data."""
    levels = [name for name in getattr(table, "columns", ()) if isinstance(name, str) and _STORED_INDEX.fullmatch(name)]
    return table.set_index(levels).rename_axis([None] * len(levels)) if levels else table


def _without_arrow(table: Any) -> Any:
    if isinstance(table, pd.Series):
        if not isinstance(table.dtype, pd.ArrowDtype):
            return table
        is_category = nw.from_native(table, series_only=True).dtype == nw.Categorical
        return pd.Series(table.to_numpy(), table.index, name=table.name, dtype="category" if is_category else None)
    return table.apply(_without_arrow) if any(isinstance(dtype, pd.ArrowDtype) for dtype in table.dtypes) else table


def as_frame(table: Any, what: str = "x") -> pd.DataFrame:
    """Rows are runs. A single column may come as a vector."""
    table = as_pandas(table)
    if isinstance(table, pd.DataFrame):
        return table
    try:
        records = isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table)
        if records or isinstance(table, pd.Series | Mapping) or getattr(getattr(table, "dtype", None), "names", None):
            return pd.DataFrame(table)
        array = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
        if np.ma.isMaskedArray(array) or array.ndim in (1, 2):
            return pd.DataFrame(array, copy=False).infer_objects()
    except ValueError as error:
        raise InputError(f"{what} is no table with one row for each run: {error}") from None
    raise InputError(f"{what} must have one row for each run and at most two axes, got shape {array.shape}")


def has_header(frame: pd.DataFrame) -> bool:
    return list(frame.columns) != list(range(frame.shape[1]))
