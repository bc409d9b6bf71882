"""Cells of a table as numbers: decimal points or commas, thousands, and the ways to write 'no value'."""

import re
from contextlib import suppress

import numpy as np

from surrogate.errors import InputError

POINT, COMMA = ".", ","
MOST_LABELS = 12  # a column that repeats this few values may be a category, even if some look like numbers

_MISSING = re.compile(r"|[+-]?nan(\(\w*\))?|n/?a|<na>|#(n/a|nv|[\w/]+[!?])|err:\d+", re.IGNORECASE)
# These are also plausible labels, so they mean 'no value' only among measurements.
MISSING_OR_LABEL = {"-", "--", "\u2013", "\u2014", "?", "none", "null", "missing", "fail", "failed", "error"}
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
    if cell.lower().lstrip("+-") in ("inf", "infinity"):
        return -np.inf if cell.startswith("-") else np.inf
    return None


def is_number(cell: str) -> bool:
    return number(cell, POINT) is not None or number(cell, COMMA) is not None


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


def column_values(cells: np.ndarray, marks: set[str], name: str, lines: np.ndarray) -> np.ndarray:
    """Floats, or objects where there is text. Empty cells are NaN either way.

    marks: the decimal marks that the column proves or, failing that, the rest of its table.
    Text among measurements stays text beside floats, so that whoever needs the column can name the cell.
    """
    mark = COMMA if marks == {COMMA} else POINT
    if len(marks) != 1:
        _refuse_ambiguous(cells, name, lines)
    plain = _plain_floats(cells, mark)
    if plain is not None:
        return plain

    distinct = set(cells.tolist())
    numbers = {cell: value for cell in distinct if (value := number(cell, mark)) is not None}
    missing = {cell for cell in distinct - numbers.keys() if _MISSING.fullmatch(cell)}
    if len(numbers) > MOST_LABELS or any(not value.is_integer() for value in numbers.values()):
        missing |= {cell for cell in distinct if cell.lower() in MISSING_OR_LABEL}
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


def _refuse_ambiguous(cells: np.ndarray, name: str, lines: np.ndarray) -> None:
    """Stop at 1,234 where nothing says what the comma means. Without commas about, 1.234 is an ordinary number."""
    for position in np.flatnonzero(np.strings.find(cells, COMMA) >= 0):
        cell = cells[position]
        with_point, with_comma = number(cell, POINT), number(cell, COMMA)
        if with_point is not None and with_comma is not None:
            raise InputError(
                f"line {lines[position]}, column {name!r}: {cell!r} may mean {with_point:g} or {with_comma:g}. "
                "Save the numbers with decimal points and no thousands separators."
            )
