"""Finding the column names and the first row of data, under any title."""

import re
from collections import Counter
from itertools import pairwise

from surrogate.cli.cells import COMMA, MISSING_OR_LABEL, POINT, is_number, is_text, number, unprotect
from surrogate.cli.rows import Row
from surrogate.errors import InputError

_UNIT = re.compile(r"[\[(].*[\])]|-?|%|°.|[kMGmµnc]?(m|g|s|N|Pa|W|J|V|A|K|Hz|l|L)([23²³]|\^?-?\d|/\w+)?|deg|rad|bar")


def is_comment(row: Row, width: int) -> bool:
    """'# text' always is. A row that starts with '#N/A' or '#1' and fills the columns is data."""
    first = row.cells[0]
    return first.startswith(("#", "%")) and (first[1:2] in ("", " ") or len(row.cells) != width)


def find_header(rows: list[Row]) -> tuple[list[str] | None, int, int]:
    """The column names (None without a header), the position of the first row of data, and the number of columns.

    rows: the top of the table.
    """
    lower = [row for row in rows[len(rows) // 2 :] if not is_comment(row, len(row.cells))] or rows
    width = _usual([len(row.cells) for row in lower])
    filled = _usual([_filled(row) for row in lower])
    numeric = [column for column in range(max(len(row.cells) for row in lower)) if _is_numeric(lower, column)]
    if not numeric:
        return _names(rows[0]), 1, len(rows[0].cells)

    named = _last_names_row(rows, numeric, width, filled)
    first = 0 if named is None else named + 1
    starts = (at for at in range(first, len(rows)) if _starts_data(rows[at], numeric, width, named is not None))
    start = next(starts, max(first, 1))

    if named is None and _counts_columns(rows[start:]):
        return rows[start].cells, start + 1, len(rows[start].cells)
    if start >= len(rows):
        return _names(rows[-1]), start, width
    header = _choose(rows[:start], rows[start:], width, filled)
    if header is None:
        return None, start, width
    names = _names(header)
    if len(names) == width - 1 and _has_row_names(rows[start:], width):
        names = ["", *names]  # R writes no name over its row numbers
    if len(names) < filled or (header.spaced and len(names) != width):
        raise InputError(
            f"line {header.line} has {len(names)} column names, but the rows below have {width} cells. "
            + (
                "Put names that hold spaces in quotation marks."
                if header.spaced
                else "Name every column; if the numbers hold commas, separate the columns with semicolons."
            )
        )
    return names, start, max(width, len(names))


def _last_names_row(rows: list[Row], numeric: list[int], width: int, filled: int) -> int | None:
    """The last row with words over the numbers, before the first full row. Details like 'Runs, 200' may precede it."""
    named = None
    for position, row in enumerate(rows):
        if is_comment(row, width) and row.cells[0] != "#":
            continue
        numbers, words = _count(row, numeric, named is not None)
        if numbers and not words and _filled(row) >= filled:
            break
        if words and not numbers and _filled(row) * 2 > filled:
            named = position
    return named


def _count(row: Row, numeric: list[int], below_names: bool) -> tuple[int, int]:
    """The numbers and the words in the columns of numbers. Below the names, 'error' is a failed run and no name."""
    cells = [row.cells[column] for column in numeric if column < len(row.cells)]
    words = [cell for cell in cells if is_text(cell) and not (below_names and cell.lower() in MISSING_OR_LABEL)]
    return sum(map(is_number, cells)), len(words)


def _starts_data(row: Row, numeric: list[int], width: int, below_names: bool) -> bool:
    numbers, words = _count(row, numeric, below_names)
    if is_comment(row, width):
        return False
    if below_names:
        return bool(numbers or not words)
    if len(row.cells) == width and all(cell and not is_text(cell) for cell in row.cells):
        return True
    # Words beside numbers: a title, names beside the times of a series, or data with a bad cell.
    return numbers > words and (not words or (len(row.cells) == width and not _is_time_axis(row.cells)))


def _is_time_axis(cells: list[str]) -> bool:
    """Names first, then rising numbers to the end."""
    names = next(position for position, cell in enumerate(cells) if is_number(cell))
    times = [number(cell, COMMA if COMMA in cell else POINT) for cell in cells[names:] if cell]
    return names > 0 and all(a is not None and b is not None and a < b for a, b in pairwise(times))


def _counts_columns(rows: list[Row]) -> bool:
    """The header 0, 1, 2 that pandas gives to unnamed columns, over numbers that are not whole."""
    cells = rows[0].cells[1:] if rows[0].cells[0] == "" else rows[0].cells
    whole = any(cell.isdigit() for row in rows[1:] for cell in row.cells[-1:])
    return cells == [str(count) for count in range(len(cells))] and len(rows) > 1 and not whole and len(cells) > 1


def _choose(above: list[Row], data: list[Row], width: int, filled: int) -> Row | None:
    """The row of names among titles, group names and units."""
    wide = [
        row
        for row in above
        if (_filled(row) * 2 > filled or (len(row.cells) == width and row.cells[-1] and not row.cells[0]))
        and not (is_comment(row, width) and len(_names(row)) != width)
    ]
    if not wide:
        # Too few names right above the numbers are a fault to report, not a title.
        touching = [row for row in above[-1:] if row.line + 1 == data[0].line and not is_comment(row, width)]
        return next((row for row in touching if _filled(row) > 1 and not row.spaced), None)
    if wide[-1].spaced and len(_names(wide[-1])) != width and data[0].line > wide[-1].line + 1:
        return None  # a title, set off by an empty line
    last = wide[-1]
    rival = wide[-2] if len(wide) > 1 else None
    if rival is None or rival.line != last.line - 1 or len(_names(rival)) != len(_names(last)):
        return last
    if is_comment(rival, width) and not all(map(_UNIT.fullmatch, _names(last))):
        return last
    if _are_names(rival) and (not _are_names(last) or all(_UNIT.fullmatch(cell) for cell in _names(last))):
        return rival
    if not _are_names(rival) or filled == 1:
        return last
    raise InputError(f"lines {rival.line} and {last.line} both look like column names. Delete one of them.")


def _names(row: Row) -> list[str]:
    """The cells, without the comment sign that NumPy and many solvers put before a header."""
    cells = row.cells
    if row.spaced and cells[0] in ("#", "%"):
        cells = cells[1:]
    elif cells[0].startswith(("# ", "% ")) or (row.spaced and cells[0].startswith("#")):
        cells = [cells[0][1:].strip(), *cells[1:]]
    return [unprotect(" ".join(cell.split("\n"))) for cell in cells]


def _are_names(row: Row) -> bool:
    names = "\n".join(_names(row)).strip("\n").split("\n")
    return all(names) and len(set(names)) == len(names)


def _has_row_names(rows: list[Row], width: int) -> bool:
    """Between commas, one cell too many is more likely a decimal comma."""
    numbered = all(len(row.cells) == width and row.cells[0].isdigit() and row.cells[-1] for row in rows)
    return numbered and rows[0].separator != COMMA and len({row.cells[0] for row in rows}) == len(rows)


def _is_numeric(rows: list[Row], column: int) -> bool:
    cells = [row.cells[column] for row in rows[:40] if column < len(row.cells)]
    return sum(map(is_number, cells)) > 2 * sum(map(is_text, cells))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _usual(counts: list[int]) -> int:
    return Counter(counts).most_common(1)[0][0]
