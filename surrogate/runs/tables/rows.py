"""A text file or a workbook as rows of cells, each with its line number."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from surrogate.errors import InputError
from surrogate.runs.tables.cells import is_number
from surrogate.runs.tables.plot_formats import as_plain_lines
from surrogate.runs.text_file import read_text

SAMPLE_LINES = 300  # enough to see past any title
SPACES, ONE_COLUMN = " ", "\n"
WORKBOOKS = (".xlsx", ".xlsm")
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?")


class Row(NamedTuple):
    line: int
    cells: list[str]
    separator: str = ""
    text: str = ""  # the line of a spaced row, whose names may have to be split another way

    @property
    def spaced(self) -> bool:
        """Split at spaces, so that an empty cell leaves no trace."""
        return self.separator == SPACES


def read_rows(path: Path, notes: list[str]) -> Iterator[Row]:
    """Every row that holds something. What the reader had to choose is added to `notes`."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".xlsb", ".numbers"):
        raise InputError(f"{suffix} files cannot be read. Save the sheet as .xlsx or CSV.")
    rows = _sheet_rows(path, notes) if suffix in WORKBOOKS else _text_rows(path)
    return (row for row in rows if any(row.cells))


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == SPACES:
        for number, line in enumerate(lines, 1):
            words = [quoted or bare for quoted, bare in _WORD.findall(line)] if '"' in line else line.split()
            yield Row(number, words, SPACES, line.strip())
    elif separator == ONE_COLUMN:
        yield from (Row(number, [line.strip().strip('"')]) for number, line in enumerate(lines, 1))
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        start = 1
        for cells in reader:
            # A quote that is never closed swallows the rows below it.
            if reader.line_num > start and any(_holds_rows(cell, separator) for cell in cells):
                raise csv.Error(f"line {start} opens a quotation mark that it does not close")
            yield Row(start, [cell.strip() for cell in cells], separator)
            start = reader.line_num + 1


def _holds_rows(cell: str, separator: str) -> bool:
    return any(separator in line and all(map(is_number, line.split(separator)[:2])) for line in cell.split("\n")[1:])


def _text_rows(path: Path) -> Iterator[Row]:
    written = (line[0] for line in re.finditer(r".*\n|.+", read_text(path)))
    lines = as_plain_lines("\n" if line.startswith("```") else line for line in written)
    sample = list(islice(lines, SAMPLE_LINES))
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?\s*', sample[0])):
        sample[0], separator = "\n", declared[1]
    else:
        separator = _separator([line for line in sample if line.strip() and not line.startswith(("# ", "% "))])
    try:
        yield from split_lines(chain(sample, lines), separator)
    except csv.Error as error:
        raise InputError(f"{error}. Check the quotation marks.") from None


def _separator(lines: list[str]) -> str:
    """The separator that lays bare the most numbers, then the one that gives the most even rows."""
    if _is_one_column_with_commas([line.strip() for line in lines]):
        return ONE_COLUMN
    scores = {}
    for separator in ("\t", ";", ",", "|", SPACES):
        # Line by line, so that a stray quotation mark is reported later, with its line.
        rows = [next(split_lines([line[:50_000]], separator)).cells for line in lines[-40:]]
        if sum(len(cells) > 1 for cells in rows) * 2 > len(rows):
            numbers = sum(is_number(cell) for cells in rows for cell in cells)
            first = len(next(split_lines([lines[0][:50_000]], separator)).cells)
            widths = Counter([first, *map(len, rows)])
            only_numbers = all(is_number(cell) for cell in rows[-1] if cell)
            scores[separator] = (numbers, widths.most_common(1)[0][1], only_numbers)
    # Beside tabs or semicolons a space belongs to a label, unless it stands between numbers.
    if SPACES in scores and any(mark in scores and (scores[mark][2] or not scores[SPACES][2]) for mark in "\t;"):
        del scores[SPACES]
    if not scores:
        return "," if any(line.count(",") > 1 for line in lines) else ONE_COLUMN
    return max(scores, key=lambda separator: scores[separator][:2])


def _is_one_column_with_commas(lines: list[str]) -> bool:
    """Whether lines such as 0,25 are one number each, and not two."""
    body = [line for line in lines[1:] if line.lower() not in ("nan", "na")]
    if not any("," in line for line in body) or not all(map(_DECIMAL_COMMA.fullmatch, body)):
        return False
    if not _DECIMAL_COMMA.fullmatch(lines[0]):
        return "," not in lines[0]
    if any(re.search(r"^-0,|,0\d", line) for line in lines):
        return True
    raise InputError(
        f"{lines[0]!r} may be one number with a decimal comma or two whole numbers. Add a line of column names on top."
    )


def _sheet_rows(path: Path, notes: list[str]) -> Iterator[Row]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no values
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror or error}") from None
    except Exception as error:  # openpyxl lets zipfile's and the XML parser's errors through
        raise InputError(f"this is no readable .xlsx workbook ({error}). Save it again, or as CSV.") from None
    try:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs store a wrong size, which would cut the table short
        tables = [sheet for sheet in sheets if _holds_numbers(sheet.iter_rows(max_row=SAMPLE_LINES, values_only=True))]
        tables = tables or sheets[:1]
        if len(tables) > 1:
            titles = ", ".join(repr(sheet.title) for sheet in tables)
            notes.append(f"The sheets {titles} all hold numbers; {tables[0].title!r} was read.")
        for sheet in tables[:1]:
            for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                yield Row(line, [_as_cell(value) for value in values])
    finally:
        book.close()


def _holds_numbers(rows: Iterable[tuple[object, ...]]) -> bool:
    """A table of runs, as against a cover sheet with a few figures on it."""
    return sum(any(is_number(_as_cell(value)) for value in values) for values in rows) >= 4


def _as_cell(value: object) -> str:
    if isinstance(value, float):
        text = repr(value)
        # A fourth decimal keeps 1.234 from passing for a thousand beside text cells with decimal commas.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    return "" if value is None else str(value).strip()
