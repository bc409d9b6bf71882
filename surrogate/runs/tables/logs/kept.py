"""The cells that are kept of one table, and their values."""

import re
from typing import Literal

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.inputs.limits import MAX_ROWS
from surrogate.runs.tables.cells import COMMA, POINT, as_number, column_values, number, proven_mark, refuse_ambiguous
from surrogate.runs.tables.logs.layout import Layout, Wanted
from surrogate.runs.tables.logs.lines import Kind, kind_of
from surrogate.runs.tables.reading import SUMMARY, ends_with_sums
from surrogate.runs.tables.rows import SAMPLE_LINES, SPACES

Keep = Literal["first", "last", "all"]
_PADDED = re.compile(r".*\.\d+0|.*\.\d+[eEdD][-+]\d+")  # only a fixed format writes 2.50, or 2.5e+00


class Kept:
    """Where one row is wanted, the memory that this takes does not grow with the table."""

    def __init__(self, layout: Layout, first_line: int, wanted: Wanted, keep: Keep) -> None:
        self.layout, self.first_line, self.wanted, self.keep = layout, first_line, wanted, keep
        self.row_count = 0
        self.lines: list[int] = []
        self.cells: list[str] = []
        self.steps: list[str] = []  # the cells of the axis
        self.restarts: list[int] = []  # where in `cells` a block begins
        self.labels: dict[str, None] = {}  # a few, for the message that the wanted one is not among them
        self.fault = ""  # why the rows cannot be trusted
        self.cut_off = 0  # the file's last line, if it ends in the middle of a row
        self._top: list[list[str]] = []  # the first rows, which show how numbers are written
        self._has_exact_label = False

    def add(self, line: int, cells: list[str], layout: Layout) -> None:
        self.row_count += 1
        if len(self._top) < SAMPLE_LINES:
            self._top.append(cells)
        if not self._is_wanted(cells, layout) or (self.keep == "first" and self.cells):
            return
        for twin in layout.twins:
            if cells[twin] != cells[layout.column]:
                positions = " or ".join(str(place + 1) for place in (layout.column, *layout.twins))
                raise InputError(f"several columns are named {self.wanted.column!r}; give a position: {positions}")
        if self.keep == "last":
            self._forget()
        elif len(self.cells) >= MAX_ROWS:
            raise InputError(f"the table has over {MAX_ROWS:,} rows; have the program write fewer")
        self.lines.append(line)
        self.cells.append(cells[layout.column])
        if layout.axis is not None:
            self.steps.append(cells[layout.axis])

    def restart(self) -> None:
        if self.keep == "all" and self.cells and self.restarts[-1:] != [len(self.cells)]:
            self.restarts.append(len(self.cells))

    def doubt(self, fault: str) -> None:
        """A later row makes up for it, if the last is all that is wanted."""
        if not (self.keep == "first" and self.cells):
            self.fault = self.fault or fault

    def ends_early(self, cells: list[str], layout: Layout) -> bool:
        """Whether a last line with no line end stops inside a wanted number, as the format of the rows above shows."""
        if layout.width - 1 not in (layout.column, layout.axis):
            return False
        above = [row[-1] for row in self._top if len(row) == layout.width]
        lengths = {len(cell.partition(POINT)[2]) for cell in above}
        is_fixed = len(above) > 1 and len(lengths) == 1 and any(map(_PADDED.fullmatch, above))
        return is_fixed and kind_of(cells[-1]) is Kind.NUMBER and len(cells[-1].partition(POINT)[2]) < lengths.pop()

    def ends_with_sums(self) -> bool:
        """Whether the last row of a short table holds the column sums, with no label to say so."""
        if self.wanted.label or self.row_count > len(self._top) or not self.cells or len(set(map(len, self._top))) != 1:
            return False
        return ends_with_sums(np.array([[as_number(cell) for cell in row] for row in self._top], dtype=float))

    def numbers(self, cells: list[str], name: str | int, mark: str | None) -> FloatArray:
        """Of `cells` or `steps`. mark: the decimal mark, if the user has named it."""
        texts = np.array(cells, dtype=np.dtypes.StringDType())
        others = np.array([cell for row in self._top for cell in row], dtype=texts.dtype)
        mark = mark or proven_mark(texts) or proven_mark(others)
        if mark is None:
            # A program that sets its numbers apart by spaces writes no points between thousands.
            separator = COMMA if self.layout.separator == SPACES else self.layout.separator
            way_out = 'Give the output decimal = "," or decimal = ".".'
            refuse_ambiguous(texts, separator, str(name), np.array(self.lines), way_out)
        values = column_values(texts, mark or POINT)
        if values.dtype == float:
            return values
        found = [number(cell, mark or POINT) for cell in cells]
        for line, cell, value in zip(self.lines, cells, found, strict=True):
            if value is None and kind_of(cell) is not Kind.NO_VALUE:
                raise InputError(f"line {line}: {cell!r} in column {name!r} is no number")
        return np.array(found, dtype=float)

    def _is_wanted(self, cells: list[str], layout: Layout) -> bool:
        label = self.wanted.label
        if label is None:
            sums_up = layout.kinds[0] is not Kind.NUMBER and SUMMARY.fullmatch(cells[0])
            return not sums_up or bool(SUMMARY.fullmatch(self._top[0][0]))
        # A number labels a row only in the first column, as that of a node does.
        labels = [cell for cell, kind in zip(cells, layout.kinds, strict=True) if kind is not Kind.NUMBER]
        if len(self.labels) < SAMPLE_LINES:
            self.labels |= dict.fromkeys(labels or cells[:1])
        labels = [cell.removesuffix(":") for cell in (cells[0], *labels)] + labels
        if label in labels:
            if not self._has_exact_label:
                self._has_exact_label = True
                self._forget()
            return True
        return not self._has_exact_label and label.casefold() in map(str.casefold, labels)

    def _forget(self) -> None:
        self.lines, self.cells, self.steps, self.restarts, self.fault = [], [], [], [], ""
