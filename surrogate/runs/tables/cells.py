"""Cells of a table as numbers: decimal points or commas, thousands, and the ways to write 'no value'."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from surrogate.errors import InputError

POINT, COMMA = ".", ","
MOST_LABELS = 12  # a column that repeats this few values may be a category, even if some look like numbers

_MISSING = re.compile(
    r"|[+-]?nan(\(\w*\))?|n/?a|<na>|#(n/a|nv|[\w/]+[!?])|err:\d+|-?1[.,]#(ind|inf|[qs]nan)\d*", re.IGNORECASE
)
FAILURE_WORD = r"err(?:or)?|fail(?:ed|ure)?|crash(?:ed)?|timed?[ _-]?out|killed|aborted|diverged"
# These are also plausible labels, so they mean 'no value' only among measurements.
_MISSING_OR_LABEL = re.compile(rf"--?|[\u2013\u2014?.]|#.*|none|null|missing|{FAILURE_WORD}", re.IGNORECASE)
_REAL = r"(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?"
_COMPLEX = re.compile(rf"\(?([+-]?{_REAL} ?[+-] ?|[+-])?{_REAL}\*?(i|j|im)\)?|\( ?[+-]?{_REAL}, ?[+-]?{_REAL}\)")
_BARE_EXPONENT = re.compile(r"([+-]?\d\.\d+)([+-]\d{3})")  # Fortran drops the E to make room for a third digit
_GAPS = " \u00a0\u202f\u2009'\u2019"


def _number_pattern(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_GAPS}]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{mark}]\d+)?|[{mark}]\d+|\d+\.(?!\d))(?:[eEdD][+-]?\d+)?")


_NUMBER = {POINT: _number_pattern(POINT, COMMA), COMMA: _number_pattern(COMMA, POINT)}
_TO_PYTHON = {POINT: str.maketrans("dD", "ee", COMMA + _GAPS), COMMA: str.maketrans("dD,", "ee.", POINT + _GAPS)}


def number(cell: str, mark: str) -> float | None:
    """The cell's value if `mark` is the decimal mark, or None if it is no number."""
    cell = cell.replace("\u2212", "-")
    if _NUMBER[mark].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[mark]))
    if cell.endswith("%") and _NUMBER[mark].fullmatch(percent := cell[:-1].rstrip()):
        return float(percent.translate(_TO_PYTHON[mark])) / 100
    if bare := mark == POINT and _BARE_EXPONENT.fullmatch(cell):
        return float("e".join(bare.groups()))
    if cell.lower().lstrip("+-") in ("inf", "infinity"):
        return -np.inf if cell.startswith("-") else np.inf
    return None


def is_number(cell: str) -> bool:
    return number(cell, POINT) is not None or number(cell, COMMA) is not None


def is_complex(cell: object) -> bool:
    return isinstance(cell, str) and bool(_COMPLEX.fullmatch(cell))


def is_no_value(cell: str) -> bool:
    """Whether this says 'no value' where a number belongs."""
    return bool(_MISSING.fullmatch(cell) or _MISSING_OR_LABEL.fullmatch(cell))


def as_number(cell: Any) -> float | None:
    """One cell of any type where a number belongs: NaN for 'no value', and None for other text or for 1,234."""
    if isinstance(cell, str):
        cell = cell.strip()
        with_point, with_comma = number(cell, POINT), number(cell, COMMA)
        if with_point is None:
            return np.nan if is_no_value(cell) else with_comma
        return None if COMMA in cell and with_comma is not None else with_point
    if np.ndim(cell):
        raise InputError("a cell holds several numbers; give each its own column, named as in y[0], y[1]")
    try:
        return np.nan if pd.isna(cell) else float(cell)
    except (TypeError, ValueError):
        return None


def is_text(cell: str) -> bool:
    """Neither a number nor a sign for a missing one."""
    return not is_number(cell) and not _MISSING.fullmatch(cell)


def proven_mark(cells: np.ndarray) -> str | None:
    """The decimal mark of the first cell that can be read one way only: 0.5 or 1,234.5, but not 1,234."""
    marked = (np.strings.find(cells, POINT) >= 0) | (np.strings.find(cells, COMMA) >= 0)
    for position in np.flatnonzero(marked):
        readings = [mark for mark in (POINT, COMMA) if number(cells[position], mark) is not None]
        if len(readings) == 1:
            return readings[0]
    return None


def column_values(cells: np.ndarray, mark: str) -> np.ndarray:
    """Floats, or objects where there is text. Empty cells are NaN either way.

    Text among measurements stays text beside floats, so that whoever needs the column can name the cell.
    """
    plain = _plain_floats(cells, mark)
    if plain is not None:
        return plain

    distinct = set(cells.tolist())
    numbers = {cell: value for cell in distinct if (value := number(cell, mark)) is not None}
    missing = {cell for cell in distinct - numbers.keys() if _MISSING.fullmatch(cell)}
    if len(numbers) > MOST_LABELS or any(not value.is_integer() for value in numbers.values()):
        missing |= set(filter(is_no_value, distinct))
    text = distinct - numbers.keys() - missing
    if not text:
        return np.array([numbers.get(cell, np.nan) for cell in cells.tolist()])
    if not numbers or (len(distinct) <= MOST_LABELS and len(cells) >= 2 * len(distinct)):
        return labels(cells)
    values: dict[str, float | str] = {**numbers, **dict.fromkeys(missing, np.nan)}
    return np.array([values.get(cell, cell) for cell in cells.tolist()], dtype=object)


def labels(cells: np.ndarray) -> np.ndarray:
    """The cells as typed. 'NA' and 'None' are labels here; only an empty cell is missing."""
    return np.array([unprotect(cell) or np.nan for cell in cells.tolist()], dtype=object)


def protect(text: str) -> str:
    """Text with an apostrophe in front wherever a spreadsheet would run it as a formula."""
    return "'" + text if _is_formula(text.lstrip("'")) else text


def unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_formula(cell.lstrip("'")) else cell


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@")) and number(text, POINT) is None


def _plain_floats(cells: np.ndarray, mark: str) -> np.ndarray | None:
    """The usual case, at the speed of NumPy."""
    # Python would read the label 1_2 as twelve.
    if (np.strings.find(cells, "_") >= 0).any() or (mark == COMMA and (np.strings.find(cells, POINT) >= 0).any()):
        return None
    with suppress(ValueError):
        pointed = np.strings.replace(cells, COMMA, POINT) if mark == COMMA else cells.copy()
        pointed[pointed == ""] = "nan"
        return pointed.astype(float)
    return None


def refuse_ambiguous(cells: np.ndarray, separator: str, name: str, lines: np.ndarray, way_out: str) -> None:
    """Stop at 1,234 or 1.234 in a column where nothing shows the decimal mark.

    A point is in doubt only where it may well mark thousands: between semicolons, or beside whole numbers.
    """
    doubtful = np.strings.find(cells, COMMA) >= 0
    if separator == ";" or (separator != COMMA and np.strings.isdigit(np.strings.lstrip(cells, "-0")).any()):
        doubtful |= np.strings.find(cells, POINT) >= 0
    for position in np.flatnonzero(doubtful):
        cell = cells[position]
        with_point, with_comma = number(cell, POINT), number(cell, COMMA)
        if with_point is not None and with_comma is not None and with_point != with_comma:
            raise InputError(
                f"line {lines[position]}, column {name!r}: {cell!r} may mean {with_point:g} or {with_comma:g}. "
                + way_out
            )
