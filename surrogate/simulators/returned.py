"""What a model returns, as named numbers and arrays that keep their labels, their axes and their kind.

NumPy and pandas are imported only for values that need them, so that a worker of a plain model starts at once.
"""

import datetime
import math
import reprlib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from surrogate.simulators.values import DOUBLES, Array, Axis, InterpolatedNumber, NumberInText, Output

_TEXT = str | bytes


def as_mapping(returned: Any) -> Mapping | None:
    """The named parts of a dict, a named tuple, or a table or pandas Series with text labels."""
    if isinstance(returned, Mapping):
        return returned
    if hasattr(returned, "_asdict"):
        return returned._asdict()
    returned = _in_pandas(returned)
    if hasattr(returned, "iloc") and all(isinstance(key, str) for key in returned.keys()):  # noqa: SIM118
        return dict(zip(_labels(returned.keys()), (part for _, part in returned.items()), strict=True))
    return None


def as_parts(returned: Any) -> Mapping | None:
    """As `as_mapping`, for what a single run gave, where a table's rows are no runs."""
    return as_mapping(_indexed(_in_pandas(returned)))


def named_outputs(prefix: str, parts: Mapping, problems: list[str]) -> dict[str, Output]:
    outputs: dict[str, Output] = {}
    for key, part in parts.items():
        outputs |= outputs_of(f"{prefix}{key}", part, problems)
    return outputs


def outputs_of(name: str, value: Any, problems: list[str]) -> dict[str, Output]:
    """A value that holds no numbers is missing, and the reason is added to `problems`."""
    if isinstance(value, Array | InterpolatedNumber):
        return {name: value}
    try:
        if isinstance(value, int | float):
            return {name: _finite_or_nan(value)}
        if isinstance(value, _TEXT):  # other text beside the numbers, such as a status, is no output
            return {} if (number := _number_in(value)) is None else {name: NumberInText(_finite_or_nan(number))}
        if isinstance(value, Mapping):
            return named_outputs(f"{name}.", value, problems)
        value = _indexed(_in_pandas(value))
        if hasattr(value, "iloc"):
            return _of_series(name, value, problems) if value.ndim == 1 else _of_frame(name, value, problems)
        return _of_array(name, value)
    except (TypeError, ValueError, OverflowError):
        problems.append(f"gave {reprlib.repr(value)} for {name}, which is not a number, a vector or a dict of those")
        return {}


def _of_series(name: str, series: Any, problems: list[str]) -> dict[str, Output]:
    if axis := _axis(series.index):
        return _of_array(name, series, axis)
    entries = {f"[{label}]": entry for label, entry in zip(_labels(series.index), series, strict=True)}
    return named_outputs(name, entries, problems)


def _of_frame(name: str, frame: Any, problems: list[str]) -> dict[str, Output]:
    rows, columns = _axis(frame.index), _axis(frame.columns)
    if columns is None:
        parts = {label: frame.iloc[:, j] for j, label in enumerate(_labels(frame.columns))}
        return named_outputs(f"{name}.", parts, problems)
    if rows is None:
        parts = {f"[{label}]": frame.iloc[k] for k, label in enumerate(_labels(frame.index))}
        return named_outputs(name, parts, problems)
    return {name: replace(Array.of(_floats(frame)), frame=(rows, columns))} if frame.size else {}


def _of_array(name: str, value: Any, axis: Axis | None = None) -> dict[str, Output]:
    import numpy as np

    try:
        numbers = _floats(value)
    except ValueError:
        if all(isinstance(cell, _TEXT) or _is_missing(cell) for cell in np.asarray(value, object).flat):
            return {}  # such as a table's column of remarks
        raise
    if numbers.ndim == 0:
        return {name: _finite_or_nan(float(numbers))}
    return {name: Array.of(numbers, axis)} if numbers.size else {}


def _floats(value: Any) -> Any:
    """NaN for whatever marks a missing value. Durations are in seconds, and dates in seconds since 1970."""
    import numpy as np

    array = np.ma.asarray(value if isinstance(value, np.ndarray | list | tuple) else np.asarray(value))
    if array.dtype.kind == "c":
        raise TypeError("complex")
    if array.dtype.kind in "mM":
        array = (array - np.datetime64(0, "s") if array.dtype.kind == "M" else array) / np.timedelta64(1, "s")
    elif array.dtype.kind in "OSU":
        return np.reshape([_cell(each) for each in np.ravel(array).tolist()], array.shape)
    return np.ma.filled(np.ma.asarray(array).astype(float), np.nan)


def _cell(cell: Any) -> float:
    import numpy as np

    if isinstance(cell, _TEXT):
        if (number := _number_in(cell)) is None:
            raise ValueError(cell)
        return number
    if _is_missing(cell):
        return math.nan
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, datetime.datetime):
        return (cell if cell.tzinfo else cell.replace(tzinfo=datetime.UTC)).timestamp()
    if isinstance(cell, datetime.date | np.datetime64 | np.timedelta64):
        return float(_floats(np.datetime64(cell) if isinstance(cell, datetime.date) else cell))
    return float(cell)


def _is_missing(cell: Any) -> bool:
    if cell is None or isinstance(cell, float):
        return cell is None or math.isnan(cell)
    import pandas as pd

    return cell is pd.NA or cell is pd.NaT


def _number_in(text: str | bytes) -> float | None:
    """As a table's cell is read: also 1.5D+03 and 1,5."""
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    if "_" in text:  # Python would read the name "1_2" as 12
        return None
    with suppress(ValueError):
        return float(text)
    if not any(map(str.isdigit, text)):
        return None
    from surrogate.runs.tables.cells import as_number

    return as_number(text)


def _finite_or_nan(number: float) -> float:
    return float(number) if math.isfinite(number) else math.nan


def _in_pandas(value: Any) -> Any:
    """A table of polars, Arrow or the like, or a list of labelled Series, as a DataFrame. All else stays as it is."""
    if isinstance(value, list) and value and all(hasattr(row, "iloc") and row.ndim == 1 for row in value):
        import pandas as pd

        return value if _axis(value[0].index) else pd.DataFrame(value).reset_index(drop=True)
    is_table = hasattr(value, "collect_schema") or (hasattr(value, "__arrow_c_stream__") and hasattr(value, "schema"))
    if not is_table or hasattr(value, "iloc"):
        return value
    from surrogate.inputs.frames import as_pandas

    return as_pandas(value)


def _indexed(table: Any) -> Any:
    """A table without an index, as those of polars and Arrow are, takes the columns that tell its rows apart for one.

    Those are its columns of text, or else its only column of dates.
    """
    if not hasattr(table, "set_index") or len(table) < 2 or table.index.dtype.kind != "i" or table.index.name:
        return table
    import pandas as pd

    kinds = {name: pd.api.types.infer_dtype(cells) for name, cells in table.items()}
    texts = [name for name, kind in kinds.items() if kind in ("string", "categorical") and _is_text(table[name])]
    dates = [name for name, kind in kinds.items() if kind in ("datetime64", "datetime", "date")]
    for keys in (*([name] for name in texts), texts, dates if len(dates) == 1 else []):
        if keys and len(keys) < len(kinds) and not table.duplicated(keys).any():
            return table.set_index(keys)
    return table


def _is_text(column: Any) -> bool:
    return all(isinstance(cell, str) for cell in column) and any(_number_in(cell) is None for cell in column)


def _labels(index: Any) -> list[str]:
    """A label that comes again is numbered."""
    seen: Counter[str] = Counter()
    labels = []
    for label in index:
        text = ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)
        seen[text] += 1
        labels.append(text if seen[text] == 1 else f"{text} #{seen[text]}")
    return labels


def _axis(index: Any) -> Axis | None:
    """A pandas index that holds numbers, dates or durations; None for one of labels."""
    import numpy as np
    import pandas as pd

    name, zone = str(index.name or ""), ""
    index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    if isinstance(index.dtype, pd.ArrowDtype) or index.dtype == object:
        index = pd.Index(index.tolist(), tupleize_cols=False)
    if dates := index.inferred_type in ("datetime64", "datetime", "date"):
        zone = _zone(index[0]) if len(index) else ""
        index = pd.to_datetime(index, utc=True).tz_localize(None) - np.datetime64(0, "s")
    if index.dtype.kind not in "iufm":
        return None
    numbers = (index.total_seconds() if index.dtype.kind == "m" else index).to_numpy(float).astype(DOUBLES)
    if not np.isfinite(numbers).all():
        raise ValueError(name)
    return Axis(numbers.tobytes(), name, dates, zone)


def _zone(date: Any) -> str:
    """Its name in zoneinfo or pytz, or else its offset, as in UTC+01:00."""
    if (zone := getattr(date, "tzinfo", None)) is None:
        return ""
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or str(datetime.timezone(date.utcoffset()))
