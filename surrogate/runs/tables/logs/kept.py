"""The cells that are kept of one table, and their values."""

import re
from array import array
from typing import Literal

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.inputs.limits import MAX_ROWS
from surrogate.runs.tables.cells import COMMA, POINT, as_number, column_values, number, proven_mark, refuse_ambiguous
from surrogate.runs.tables.logs.layout import Layout, Wanted
from surrogate.runs.tables.logs.lines import Kind, kind_of
from surrogate.runs.tables.logs.long_tables import conditions_of, is_value, possible_keys
from surrogate.runs.tables.names import may_mean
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
        self.ambiguity = self._same_column_twice()  # why the names do not say which cells are wanted
        self.label_ambiguity = ""  # likewise for the rows, until one has the label as it was typed
        is_series = keep == "all" and layout.axis is not None
        self.key_places = possible_keys(layout.width, layout.column, layout.axis or 0) if is_series else []
        self.keys = array("d")  # row by row, a hash of the cell in each of those places
        self.cut_off = 0  # the file's last line, if it ends in the middle of a row
        self._top: list[list[str]] = []  # the first rows, which show how numbers are written
        self._has_exact_label = False
        self._other_case_labels: dict[str, None] = {}
        self._conditions: tuple[Layout, dict[int, str]] | None = None  # those of the latest layout
        self._first_row: list[str] = []

    def add(self, line: int, cells: list[str], layout: Layout) -> None:
        self.row_count += 1
        if len(self._top) < SAMPLE_LINES:
            self._top.append(cells)
        if not self._is_wanted(cells, layout) or (self.keep == "first" and self.cells):
            return
        if layout.twins or layout.axis_twins:
            self._compare_twins(cells, layout)
        if self.keep == "last":
            self._forget()
        elif len(self.cells) >= MAX_ROWS:
            raise InputError(f"the table has over {MAX_ROWS:,} rows; have the program write fewer")
        self.lines.append(line)
        self.cells.append(cells[layout.column])
        if layout.axis is not None:
            self.steps.append(cells[layout.axis])
        if self.key_places:
            self._first_row = self._first_row or cells
            is_alike = layout.names == self.layout.names and layout.width == self.layout.width
            self.keys.extend([hash(cells[place]) if is_alike else np.nan for place in self.key_places])

    def compare_names(self, later: Layout) -> None:
        """A later table goes on with this one only under the same name: T (K) is not T (C)."""
        places = (self.layout.column, later.column), (self.layout.axis, later.axis)
        for name, (ours, theirs) in zip((self.wanted.column, self.wanted.axis), places, strict=True):
            if isinstance(name, str) and ours is not None and theirs is not None:
                columns = self.layout.names[ours], later.names[theirs]
                if columns[0].split() != columns[1].split():
                    self.ambiguity = f"{may_mean(name, columns)}; give its name in full"

    def choice_of_series(self, key: int) -> tuple[str, str]:
        """The name of the column at `key_places[key]`, and a `row` that picks one of its series."""
        place = self.key_places[key]
        name = self._name_of(place)
        condition = f"{name}={self._first_row[place]}"
        label = self.wanted.label
        if label and not self._conditions_in(self.layout):
            cells = [cell.removesuffix(":").casefold() for cell in self._first_row]
            labelled = cells.index(label.removesuffix(":").casefold())
            label = f"{self._name_of(labelled)}={self._first_row[labelled]}"
        return name, f"{label}, {condition}" if label else condition

    def may_want(self, cells: list[str]) -> bool:
        """Whether a damaged row with these cells may be among those that are asked for."""
        label = self.wanted.label
        return label is None or bool(self._conditions_in(self.layout)) or label.casefold() in map(str.casefold, cells)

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
        if conditions := self._conditions_in(layout):
            if len(self.labels) < SAMPLE_LINES:
                names = layout.names or tuple(map(str, range(1, layout.width + 1)))
                self.labels[", ".join(f"{names[place]}={cells[place]}" for place in conditions)] = None
            return all(is_value(cells[place], value) for place, value in conditions.items())
        # A number labels a row only in the first column, as that of a node does.
        labels = [cell for cell, kind in zip(cells, layout.kinds, strict=True) if kind is not Kind.NUMBER]
        if len(self.labels) < SAMPLE_LINES:
            self.labels |= dict.fromkeys(labels or cells[:1])
        labels = [cell.removesuffix(":") for cell in (cells[0], *labels)] + labels
        if label in labels:
            if not self._has_exact_label:
                self._has_exact_label, self.label_ambiguity = True, ""
                self._forget()
            return True
        alike = [] if self._has_exact_label else [each for each in labels if each.casefold() == label.casefold()]
        self._other_case_labels |= dict.fromkeys(alike)
        if alike and len(self._other_case_labels) > 1:
            self.label_ambiguity = f"the label {label!r} may mean {' or '.join(map(repr, self._other_case_labels))}"
        return bool(alike)

    def _name_of(self, place: int) -> str:
        return "".join(self.layout.names[place : place + 1]) or str(place + 1)

    def _conditions_in(self, layout: Layout) -> dict[int, str]:
        if self._conditions is None or self._conditions[0] is not layout:
            self._conditions = layout, conditions_of(self.wanted.label or "", layout)
        return self._conditions[1]

    def _compare_twins(self, cells: list[str], layout: Layout) -> None:
        """Columns that a name fits equally well must agree."""
        for name, place, twins in (
            (self.wanted.column, layout.column, layout.twins),
            (self.wanted.axis, layout.axis or 0, layout.axis_twins),
        ):
            if not self.ambiguity and any(cells[twin] != cells[place] for twin in twins):
                places = sorted([place, *twins])
                columns = dict.fromkeys(layout.names[each] for each in places)
                fault = f"several columns are named {name!r}; give"
                if len(columns) > 1:
                    fault = f"{may_mean(str(name), columns)}; give its name as it stands there, or give"
                self.ambiguity = f"{fault} a position: {' or '.join(str(each + 1) for each in places)}"

    def _same_column_twice(self) -> str:
        column, axis, layout = self.wanted.column, self.wanted.axis, self.layout
        if layout.column != layout.axis or len(set(self.wanted.names)) < 2:
            return ""
        return f"{column!r} and {axis!r} both mean the column {layout.names[layout.column]!r}; check their letter case"

    def _forget(self) -> None:
        self.lines, self.cells, self.steps, self.restarts, self.fault = [], [], [], [], ""
        self._first_row, self.keys = [], array("d")
