"""A file as a DataFrame: the rows under its header, without comments and totals."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from surrogate.errors import InputError
from surrogate.inputs.limits import check_size
from surrogate.runs.tables.cells import COMMA, POINT, column_values, is_number, labels, proven_mark, refuse_ambiguous
from surrogate.runs.tables.header import find_header, is_comment, reorders
from surrogate.runs.tables.rows import SAMPLE_LINES, Row, read_rows

_BLOCK_CELLS = 200_000  # held as Python strings at a time
SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|avg|median|min|max|std|sd|stdev|count):?", re.IGNORECASE)


def read_table(path: str | Path, *, text: Collection[str] = ()) -> pd.DataFrame:
    """A CSV, TSV, space-separated or .xlsx table, indexed by line number.

    Numbers are floats, and labels stay as typed, as do the columns named in `text`.
    `attrs` holds `unnamed`, the columns called x1, x2... for want of a name; `spare`, the names that no row has a
    cell for; `above`, the cells over a table without a header; and `notes` on what was left out.
    """
    try:
        return _read(Path(path), text)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def _read(path: Path, text: Collection[str]) -> pd.DataFrame:
    notes: list[str] = []
    rows = read_rows(path, notes)
    top = list(islice(rows, SAMPLE_LINES))
    if not top:
        raise InputError("the file is empty.")
    header, start, width = find_header(top, notes)
    if header is None:
        width = width if top[start].spaced else max(len(row.cells) for row in top[start:])
    reached = max((len(row.cells) for row in top[start:]), default=width)
    repeats = [row.cells for row in top[:start] if header and len(row.cells) > 1]
    lines, cells = _grid(_data_rows(chain(top[start:], rows), width, header or [], repeats))
    lines, cells = _without_summaries(lines, cells, notes)

    given = (header or []) + [""] * (width - len(header or []))
    kept = [column for column in range(width) if given[column] or (cells[:, column] != "").any()]
    names = _complete_names([given[column] for column in kept])
    marks = [proven_mark(cells[:, column]) for column in kept]
    columns = {}
    for name, column, mark in zip(names, kept, marks, strict=True):
        if name in text:
            columns[name] = labels(cells[:, column])
            continue
        known = {mark} if mark else set(marks) - {None}
        if len(known) != 1:
            way_out = "Save the numbers without thousands separators or, if these are decimals, with a fourth decimal."
            refuse_ambiguous(cells[:, column], top[-1].separator, name, lines, way_out)
        columns[name] = column_values(cells[:, column], COMMA if known == {COMMA} else POINT)
    frame = _without_sums(pd.DataFrame(columns, index=pd.Index(lines, name="line")), notes)
    frame.attrs = {
        "unnamed": [name for name, column in zip(names, kept, strict=True) if not given[column]],
        "spare": [name for name in given[reached:] if name and frame[name].isna().all()],
        "above": [cell for row in top[:start] for cell in row.cells if header is None],
        "notes": [f"{path.name}: {note}" for note in notes],
    }
    return frame


def _data_rows(rows: Iterable[Row], width: int, header: list[str], repeats: list[list[str]]) -> Iterator[Row]:
    """Rows of `width` cells, without comments or the headers that joining files leaves in the middle."""
    for row in rows:
        comment = is_comment(row, width)
        if (comment or row.cells[0] in header) and reorders(row, header) and not any(map(is_number, header)):
            raise InputError(f"line {row.line} names the columns again in another order. Give all rows one order.")
        if comment or row.cells in repeats or not "".join(row.cells).strip("-=:"):
            continue
        missing = width - len(row.cells)
        if any(row.cells[width:]) or (missing and row.spaced):
            way_out = (
                "Write nan for a missing value, and put labels that hold spaces in quotation marks."
                if row.spaced
                else "Look for a stray separator, such as a comma inside a number."
            )
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells, but the table has {width} columns. {way_out}"
            )
        yield Row(row.line, row.cells[:width] + [""] * missing) if missing else row


def _grid(rows: Iterator[Row]) -> tuple[np.ndarray, np.ndarray]:
    """Line numbers (rows,) and cells (rows, columns)."""
    lines: list[int] = []
    blocks = []
    size = 1
    while block := list(islice(rows, size)):
        lines += [row.line for row in block]
        check_size(len(lines), 1, len(block[0].cells) - 1)
        blocks.append(np.array([row.cells for row in block], dtype=np.dtypes.StringDType()))
        size = max(1, _BLOCK_CELLS // len(block[0].cells))
    if not blocks:
        raise InputError("there are column names, but no rows of numbers below them.")
    # Each block is freed as it is copied, where concatenating would hold the text twice.
    cells = np.empty((len(lines), blocks[0].shape[1]), dtype=blocks[0].dtype)
    end = len(lines)
    while blocks:
        last = blocks.pop()
        cells[end - len(last) : end] = last
        end -= len(last)
    return np.array(lines), cells


def _complete_names(given: list[str]) -> list[str]:
    repeated = [name for name, count in Counter(given).items() if name and count > 1]
    if repeated:
        raise InputError(f"more than one column is named {repeated[0]!r}. Give each its own name.")
    names = []
    for position, name in enumerate(given, 1):
        made_up = f"x{position}"
        names.append(name or (f"column {position}" if made_up in given else made_up))
    return names


def _without_summaries(lines: np.ndarray, cells: np.ndarray, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Leave out rows at the end that are labelled Total, Mean or the like."""
    while len(lines) > 4:
        column = int(np.argmax(cells[-1] != ""))
        label = cells[-1, column]
        if not SUMMARY.fullmatch(label) or (cells[:-1, column] == label).any():
            break
        notes.append(f"line {lines[-1]} ({label!r}) sums up the others, and was left out.")
        lines, cells = lines[:-1], cells[:-1]
    return lines, cells


def ends_with_sums(values: np.ndarray) -> bool:
    """Whether the last row holds the column sums, whatever its label."""
    present = np.isfinite(values[-1]) & (values[-1] != 0)
    # A failure code such as -1e100 swamps the rest of its column, and so passes for the sum when it comes again.
    if len(values) <= 4 or (present & (values[:-1] != values[-1]).all(axis=0)).sum() < 2:
        return False
    return np.allclose(values[-1, present], np.nansum(values[:-1, present], axis=0), rtol=1e-4, atol=0)


def _without_sums(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if not ends_with_sums(frame.select_dtypes("number").to_numpy()):
        return frame
    notes.append(f"line {frame.index[-1]} holds the sums of the columns, and was left out.")
    return frame.iloc[:-1]
