"""The values of a column, with their axis, from a file of any size."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import StringIO
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray, FloatArray
from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.runs.tables.dates import as_times
from surrogate.runs.tables.logs.kept import Keep, Kept
from surrogate.runs.tables.logs.layout import Wanted
from surrogate.runs.tables.logs.lines import Kind, kind_of
from surrogate.runs.tables.logs.long_tables import key_column
from surrogate.runs.tables.logs.search import NoSuchColumn, find_table
from surrogate.runs.tables.plot_formats import as_plain_lines
from surrogate.runs.tables.reading import read_table
from surrogate.runs.tables.rows import WORKBOOKS
from surrogate.runs.tables.writing import write_csv
from surrogate.runs.text_file import open_text

_LONGEST_LINE = 2**23  # characters that are held at a time
_LONGEST_CELL = 20  # lines
_OPEN_CELL = re.compile(r'[-+.\d].*[,;\t]"[^"]*$')
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|\0")
_MADE_UP_NAME = re.compile(r"x([1-9]\d*)")  # what `fit` calls a column that has no name


def read_column(path: Path, wanted: Wanted, keep: Keep, mark: str | None) -> tuple[FloatArray, pd.Index | None]:
    """The values, and their places on the axis if all rows are kept. mark: the decimal mark, if it is known."""
    kept = _find(path, wanted, keep)
    if keep != "first" and kept.ends_with_sums():
        kept = _find(path, wanted, keep, line_count=kept.lines[-1] - 1)
    if fault := kept.ambiguity or kept.label_ambiguity or kept.fault:
        raise InputError(fault)
    if kept.cut_off and (keep == "last" or not kept.cells):
        raise InputError(f"the last row, line {kept.cut_off}, is cut off; check that the program ran to its end")
    if not kept.cells:
        raise InputError(f"no row has the label {wanted.label!r}; the labels are {listed(kept.labels, 12)}")
    values = kept.numbers(kept.cells, wanted.column, mark)
    if wanted.axis is None or keep != "all":
        return values, None
    if kind_of(next(filter(None, kept.steps), "")) is Kind.DATE:
        steps = as_times(kept.steps, kept.lines)
    else:
        steps = pd.Index(kept.numbers(kept.steps, wanted.axis, mark))
    standing = steps.notna() & _not_done_again(steps, kept.restarts)
    _refuse_several_series(kept, steps, values, standing)
    return values[standing], steps[standing]


def _refuse_several_series(kept: Kept, steps: pd.Index, values: FloatArray, standing: BoolArray) -> None:
    # A block that a later one replaces as a whole may be another series, and no first attempt at this one.
    blocks = np.searchsorted(kept.restarts, np.arange(len(steps)), side="right")
    rows = standing | (steps.notna() & ~np.isin(blocks, blocks[standing]))
    keys = np.array(kept.keys).reshape(len(steps), len(kept.key_places))
    if (key := key_column(steps[rows], values[rows], keys[rows])) is not None:
        name, row = kept.choice_of_series(key)
        raise InputError(
            f"the axis {kept.wanted.axis!r} repeats with other values, in rows that the column {name!r} tells apart. "
            f'Choose one of its series, as in row = "{row}"'
        )


def _find(path: Path, wanted: Wanted, keep: Keep, line_count: int | None = None) -> Kept:
    try:
        return find_table(islice(_lines(path), line_count), wanted, keep)
    except NoSuchColumn:
        unnamed = Wanted(_as_position(wanted.column), wanted.axis and _as_position(wanted.axis), wanted.label)
        if unnamed == wanted:
            raise
        with suppress(InputError):
            kept = find_table(islice(_lines(path), line_count), unnamed, keep)
            if not any(kept.layout.names[place : place + 1] not in ((), ("",)) for place in _made_up(wanted)):
                return kept
        raise


def _made_up(wanted: Wanted) -> list[int]:
    """The places, from 0, of the columns that are asked for as x1, x2..."""
    return [int(found[1]) - 1 for name in wanted.names if (found := _MADE_UP_NAME.fullmatch(name))]


def _as_position(column: str | int) -> str | int:
    found = _MADE_UP_NAME.fullmatch(column) if isinstance(column, str) else None
    return int(found[1]) if found else column


def _lines(path: Path) -> Iterator[str]:
    if path.suffix.lower() in WORKBOOKS:
        write_csv(read_table(path), sheet := StringIO())
        yield from StringIO(sheet.getvalue())
        return
    with open_text(path) as stream:
        written = iter(partial(stream.readline, _LONGEST_LINE), "")
        yield from as_plain_lines(_with_whole_cells(map(_as_shown, written)))


def _as_shown(line: str) -> str:
    """Without a terminal's colours or the NULs that pad fixed fields, and with each accent on its letter."""
    line = _UNSEEN.sub("", line) if "\x1b" in line or "\0" in line else line
    return line if line.isascii() else unicodedata.normalize("NFC", line)


def _with_whole_cells(lines: Iterator[str]) -> Iterator[str]:
    """A row of CSV whose quoted text holds line ends as one line, followed by empty ones that keep the count."""
    for line in lines:
        parts = [line]
        if line.count('"') % 2 and _OPEN_CELL.match(line):
            for later in islice(lines, _LONGEST_CELL):
                parts.append(later)
                if later.count('"') % 2:
                    parts = [" ".join(part.rstrip("\n") for part in parts) + "\n", *"\n" * (len(parts) - 1)]
                    break
        yield from parts


def _not_done_again(steps: pd.Index, restarts: list[int]) -> BoolArray:
    """A block that goes back along the axis replaces the rows from there on, as after a restart from a checkpoint."""
    standing = np.ones(len(steps), bool)
    places = (
        (steps - steps.min()).total_seconds().to_numpy() if isinstance(steps, pd.DatetimeIndex) else steps.to_numpy()
    )
    bounds = [0, *(start for start in restarts if start < len(steps)), len(steps)]
    blocks = [slice(start, end) for start, end in pairwise(bounds)]
    if sum(np.sign(np.nan_to_num(places[block][-1] - places[block][0])) for block in blocks) < 0:
        places = -places
    earliest = np.inf
    for block in reversed(blocks):
        standing[block] = places[block] < earliest
        earliest = min(earliest, places[block.start])
    return standing
