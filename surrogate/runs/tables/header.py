"""Finding the column names and the first row of data, under any title."""

import re
from collections import Counter
from itertools import pairwise

from surrogate.errors import InputError
from surrogate.runs.tables.cells import COMMA, POINT, is_no_value, is_number, is_text, number, unprotect
from surrogate.runs.tables.rows import SPACES, Row, split_lines

UNIT = re.compile(r"[\[(].*[\])]|-?|%|°.|[kMGmµnc]?(m|g|s|N|Pa|W|J|V|A|K|Hz|l|L)([23²³]|\^?-?\d|/\w+)?|deg|rad|bar")
_COMMENT_SIGNS = ("#", "%")
_RULE = re.compile(r"[-=:#%*_+| ]*")
_DETAIL = re.compile(r"[^:=]*(:(\s|$)|=)")  # Version: 6.1
# Words that name no column, and so show a comment to be a sentence.
PROSE = re.compile(
    r"of|the|by|from|for|with|and|are|was|were|this|these|here|below|using|written|(generat|creat|export|comput)ed",
    re.IGNORECASE,
)
WIDE_GAP = re.compile(r"\s{2,}|\t")
# Names that hold spaces are set apart by wider gaps, or each ends in a unit, or each is one word and any unit.
NAME_GAPS = (WIDE_GAP, re.compile(r"\s{2,}|\t|(?<=[)\]]) "), re.compile(r"\s+(?![\s(\[])"))
_LEADING_SIGN = re.compile(r"^(#+|%+|!|;|//)\s*((columns?|fields|names):\s+)?", re.IGNORECASE)


def is_comment(row: Row, width: int) -> bool:
    """'# text' always is. A row that starts with '#N/A' or '#1' and fills the columns is data."""
    first = row.cells[0]
    return first.startswith(_COMMENT_SIGNS) and (first[1:2] in ("", " ") or len(row.cells) != width)


def reorders(row: Row, header: list[str]) -> bool:
    """Whether a row holds the header's names in another order, as where unlike files were joined."""
    names = _names(row, len(header))
    return names != header and sorted(names) == sorted(header)


def find_header(rows: list[Row], notes: list[str]) -> tuple[list[str] | None, int, int]:
    """The column names (None without a header), the position of the first row of data, and the number of columns.

    rows: the top of the table. A line that may have been meant as the header, and is not, is added to `notes`.
    """
    lower = [row for row in rows[len(rows) // 2 :] if not is_comment(row, len(row.cells))] or rows
    width = _usual([len(row.cells) for row in lower])
    filled = _usual([_filled(row) for row in lower])
    numeric = [column for column in range(max(len(row.cells) for row in lower)) if _is_numeric(lower, column)]
    if not numeric:
        return _names(rows[0], width), 1, len(rows[0].cells)

    named = _last_names_row(rows, numeric, width, filled)
    first = 0 if named is None else named + 1
    starts = (at for at in range(first, len(rows)) if _starts_data(rows[at], numeric, width, named is not None))
    start = next(starts, max(first, 1))

    if named is None and _counts_columns(rows[start:]):
        return rows[start].cells, start + 1, len(rows[start].cells)
    if start >= len(rows):
        return _names(rows[-1], width), start, width
    above = [row for row in rows[:start] if not _RULE.fullmatch("".join(row.cells))]
    numbered = _has_row_names(rows[start:], width)
    header = _choose(above, rows[start].line, width, filled, numbered)
    for row in above[-2:]:
        names = _names(row, width)
        rivals = is_comment(row, width) and len(names) == width and not _DETAIL.match(" ".join(names))
        if row is not header and (row is above[-1] or rivals) and not _are_units(names):
            shown = (row.separator or " ").join(row.cells)[:80]
            notes.append(f"line {row.line} ({shown!r}) was not taken for the names of the {width} columns.")
    if header is None:
        return None, start, width
    names = _names(header, width)
    if len(names) == width - 1 and numbered and (header.separator != COMMA or is_comment(header, width)):
        names = ["", *names]  # R writes no name over its row numbers. Between commas, suspect a decimal comma instead
    elif len(names) == width + 1 and names[0] in _COMMENT_SIGNS and not numbered:
        names = names[1:]
    if len(names) < filled or (header.spaced and len(names) != width):
        raise InputError(
            f"line {header.line} has {len(names)} column names, but the rows below have {width} cells. "
            + (
                "Put two spaces between the names, or quotation marks around those that hold spaces."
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
        if numbers and not words and _filled(row) >= filled and not _is_detail_of_names(rows, position):
            break
        if words and not numbers and _filled(row) * 2 > filled:
            named = position
    return named


def _is_detail_of_names(rows: list[Row], position: int) -> bool:
    """One row of numbers between two rows of other names, as where NetLogo gives the size of its world."""
    if not 0 < position < len(rows) - 2:
        return False
    above, below = rows[position - 1].cells, rows[position + 1].cells
    words = all(is_text(cell) and not is_no_value(cell) for cell in above + below)
    return words and len(below) > 1 and _are_names(above + below)


def _count(row: Row, numeric: list[int], below_names: bool) -> tuple[int, int]:
    """The numbers and the words in the columns of numbers. Below the names, 'error' is a failed run and no name."""
    cells = [row.cells[column] for column in numeric if column < len(row.cells)]
    words = [cell for cell in cells if is_text(cell) and not (below_names and is_no_value(cell))]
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


def _choose(above: list[Row], data_line: int, width: int, filled: int, numbered: bool) -> Row | None:
    """The row of names among titles, group names and units."""

    def may_be_names(row: Row) -> bool:
        names = _names(row, width)
        if not is_comment(row, width):
            return _filled(row) * 2 > filled or (len(names) == width and bool(names[-1]) and not names[0])
        if any(map(PROSE.fullmatch, names)) and not WIDE_GAP.search(row.text[1:].strip()):
            return False
        if row is not above[-1]:
            return len(names) == width and not _DETAIL.match(" ".join(names))
        # Where the last comment is laid out as a header, a wrong count is a fault to report.
        laid_out = len(WIDE_GAP.findall(row.text[1:].strip())) > 1 if row.spaced else row.cells[0] in _COMMENT_SIGNS
        is_detail = any(name.endswith(":") for name in names) or "=" in names
        return not is_detail and (width - numbered <= len(names) <= width or laid_out)

    wide = list(filter(may_be_names, above))
    if not wide:
        # Too few names right above the numbers are a fault to report, not a title.
        touching = [row for row in above[-1:] if row.line + 1 == data_line and not is_comment(row, width)]
        return next((row for row in touching if _filled(row) > 1 and not row.spaced), None)
    last, rival = wide[-1], wide[max(len(wide) - 2, 0)]
    names, rivals = _names(last, width), _names(rival, width)
    if last.spaced and len(names) != width and data_line > last.line + 1 and not is_comment(last, width):
        return None  # a title, set off by an empty line
    if rival.line != last.line - 1 or len(rivals) != len(names) or not _are_names(rivals):
        return last
    if _are_units(names) or not (_are_names(names) or is_comment(rival, width)):
        return rival
    if is_comment(rival, width) or filled == 1:
        return last
    raise InputError(f"lines {rival.line} and {last.line} both look like column names. Delete one of them.")


def _names(row: Row, width: int) -> list[str]:
    """The cells, without the comment sign that NumPy and many solvers put before a header."""
    cells = row.cells
    if row.spaced or (len(cells) == 1 < width and is_comment(row, width)):
        text = _LEADING_SIGN.sub("", row.text or cells[0])
        (words,) = split_lines([text], SPACES)
        splits = [gap.split(text) for gap in NAME_GAPS if '"' not in text]
        cells = next((split for split in (words.cells, *splits) if len(split) == width), words.cells or [""])
    elif cells[0].startswith(("# ", "% ")):
        cells = [cells[0][1:].strip(), *cells[1:]]
    return [unprotect(" ".join(cell.split("\n"))) for cell in cells]


def _are_names(cells: list[str]) -> bool:
    names = "\n".join(cells).strip("\n").split("\n")
    return all(names) and len(set(names)) == len(names)


def _are_units(cells: list[str]) -> bool:
    return all(map(UNIT.fullmatch, cells))


def _has_row_names(rows: list[Row], width: int) -> bool:
    firsts = {row.cells[0] for row in rows if len(row.cells) == width and row.cells[-1]}
    return len(firsts) == len(rows) and all(cell.isdigit() or is_text(cell) for cell in firsts)


def _is_numeric(rows: list[Row], column: int) -> bool:
    cells = [row.cells[column] for row in rows[:40] if column < len(row.cells)]
    return sum(map(is_number, cells)) > 2 * sum(map(is_text, cells))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _usual(counts: list[int]) -> int:
    return Counter(counts).most_common(1)[0][0]
