"""How the rows of one table are split into cells, and which of those are wanted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.runs.tables.header import WIDE_GAP
from surrogate.runs.tables.logs import lines
from surrogate.runs.tables.logs.lines import Kind, kind_of
from surrogate.runs.tables.names import Spelling, alike_but_for_case, best_match
from surrogate.runs.tables.rows import SPACES

_VALUES = (Kind.NUMBER, Kind.NO_VALUE)


class Wanted(NamedTuple):
    """A column is a name, or a position that counts from 1, or from -1 at the end."""

    column: str | int
    axis: str | int | None = None
    label: str | None = None  # of the rows to keep

    @property
    def names(self) -> list[str]:
        return [each for each in (self.column, self.axis) if isinstance(each, str)]


@dataclass(frozen=True)
class Layout:
    separator: str
    kinds: tuple[Kind, ...]  # of the cells of the first row
    column: int
    axis: int | None
    header: str = ""
    names: tuple[str, ...] = ()
    twins: tuple[int, ...] = ()  # other columns that the name fits as well
    axis_twins: tuple[int, ...] = ()  # likewise, but for those of the very same name
    rank: tuple[int, ...] = ()  # lower for a line that is more surely the header that was meant

    @property
    def width(self) -> int:
        return len(self.kinds)

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that a row is known by. Between separators, the others may hold anything."""
        places = range(self.width) if self.separator == SPACES else [0]
        return [self.column, *(place for place in places if self.kinds[place] is Kind.NUMBER and place != self.column)]

    def row(self, line: str, label: str | None) -> list[str] | None:
        """The cells, if the line is a row like the first. A row with `label` may have it in place of a number."""
        if label is None and self.kinds[0] is Kind.NUMBER and lines.starts_with_word(line, self.separator):
            return None
        for cells in _ways_to_split(line, self.separator, self.width, self.header, self.column, loosely=True):
            kinds = list(map(kind_of, cells))
            checked = list(range(self.width)) if self.separator == SPACES else [0, self.column]
            if label is not None and alike_but_for_case(label, cells[0]):
                checked = [self.column]
            alike = all(self._may_hold(place, kinds[place], cells[place]) for place in checked)
            if alike and (
                Kind.NUMBER in kinds or Kind.DATE in kinds or Kind.WORD not in kinds or self._has_label(cells)
            ):
                return cells
        return None

    def _has_label(self, cells: list[str]) -> bool:
        """Whether this is a row such as 'wall nan', in a table of labels."""
        return self.kinds[0] is Kind.WORD and bool(cells[self.column])

    def _may_hold(self, place: int, kind: Kind, cell: str) -> bool:
        if place == self.column or self.kinds[place] is Kind.NUMBER:
            return kind in _VALUES or (place != self.column and lines.without_mark(cell) is not None)
        if self.kinds[place] is Kind.DATE:
            return kind is not Kind.WORD
        return cell != "=" and not lines.is_message(cell)


Naming = tuple[str, list[str]]  # a separator, and the names that it gives


def namings(header: str, wanted: Wanted) -> list[Naming]:
    """The ways to split the line as a header that has the wanted columns."""
    found: list[Naming] = []
    for way in lines.ways_to_name(header):
        if way not in found and _names_wanted(header, way, wanted):
            found.append(way)
    return found


def under_header(header: str, ways: list[Naming], line: str, wanted: Wanted) -> Layout | None:
    """The layout, if `line` is a row that fits the header. ways: its `namings`."""
    if (aligned := lines.names_over(line, header)) and _names_wanted(header, (SPACES, aligned), wanted):
        ways = [*ways, (SPACES, aligned)]
    # Names that pair up with the cells come before those that need a cell to be left blank or passed over.
    for loosely, (named_by, names), separator in product((False, True), ways, lines.separators_in(line)):
        if layout := _fitted(header, named_by, names, line, separator, wanted, loosely):
            return layout
    return None


def _names_wanted(header: str, way: Naming, wanted: Wanted) -> bool:
    return not lines.is_remark(header, *way) and all(_places(name, way[1]) for name in wanted.names)


def by_position(line: str, wanted: Wanted) -> Layout | None:
    """The layout, if `line` is mostly numbers or has the wanted label, whatever stands above it."""
    if lines.is_mostly_words(line) and not (wanted.label and wanted.label.casefold() in line.casefold()):
        return None
    for separator in lines.separators_in(line):
        cells = lines.split_touching(line) if separator == SPACES else lines.split(line.rstrip(), separator)
        if separator == SPACES and len(cells) > 1 and kind_of(cells[0]) is kind_of(cells[1]) is Kind.DATE:
            cells = lines.with_joined_words(cells)
        if separator != SPACES and not cells[-1]:
            cells.pop()
        kinds = list(map(kind_of, cells))
        if separator == "," and any(
            re.search(r"\d\s+[-+.]*\d", cell) for cell, kind in zip(cells, kinds, strict=True) if kind is not Kind.DATE
        ):
            continue  # decimal commas between spaces
        labelled = wanted.label is not None and any(alike_but_for_case(wanted.label, cell) for cell in cells)
        if (labelled or 2 * kinds.count(Kind.WORD) <= len(cells)) and "=" not in cells:
            return _located([], cells, separator, wanted)
    return None


def _fitted(
    header: str, named_by: str, names: list[str], line: str, separator: str, wanted: Wanted, loosely: bool
) -> Layout | None:
    cells = lines.split(line, separator)
    if separator not in (named_by, SPACES) and (len(cells) < len(names) or any(" " in cell for cell in cells)):
        return None
    if separator == SPACES and named_by not in (SPACES, "\t") and (named_by in line or len(cells) != len(names)):
        return None
    names = _with_components(names, line, wanted) if lines.holds_vectors(line) and separator == SPACES else names
    if len(cells) == len(names) + 1 and separator in (SPACES, "\t") and _starts_with_row_name(line, cells):
        names = ["", *names]
    elif len(cells) == len(names) - 1 and lines.is_comment(header) and not names[0] and not cells[0].isdigit():
        names = names[1:]  # the comment sign has a cell of its own, and stands over no row numbers
    elif isinstance(wanted.column, int) and len(cells) > len(names) and _is_first(wanted.axis, names):
        names = names + [""] * (len(cells) - len(names))  # the first name is sure, and no other is needed
    column = _place(wanted.column, names, len(names))
    aligned = header if names == header.split()[-len(names) :] else ""
    loosely &= bool(aligned) or separator != SPACES
    for cells in _ways_to_split(line, separator, len(names), aligned, column or 0, loosely):
        layout = _located(names, cells, separator, wanted)
        if layout and (cells[layout.column] or separator != SPACES):
            spellings = [found[1] for name in wanted.names if (found := _places(name, names))]
            is_unlikely = lines.is_prose(header, names) or any(kind_of(name) is Kind.NUMBER for name in names)
            return replace(layout, header=aligned, rank=(is_unlikely, *spellings))
    return None


def _located(names: list[str], cells: list[str], separator: str, wanted: Wanted) -> Layout | None:
    kinds = tuple(map(kind_of, cells))
    column = _place(wanted.column, names, len(cells))
    if column is None or kinds[column] not in _VALUES:
        return None
    if Kind.NUMBER not in kinds and Kind.DATE not in kinds and (lines.are_units(cells) or not cells[column]):
        return None
    axis = None if wanted.axis is None else _place(wanted.axis, names, len(cells), beside=column)
    if axis is None and wanted.axis is not None:
        return None
    twins = tuple(place for place in _named(wanted.column, names) if place != column)
    axis_twins = tuple(place for place in _named(wanted.axis, names) if names[place] != names[axis or 0])
    return Layout(separator, kinds, column, axis, names=tuple(names), twins=twins, axis_twins=axis_twins)


def _named(column: str | int | None, names: list[str]) -> list[int]:
    found = _places(column, names) if isinstance(column, str) else None
    return found[0] if found else []


def _ways_to_split(
    line: str, separator: str, width: int, header: str, column: int, loosely: bool
) -> Iterator[list[str]]:
    """Each way to make `width` cells of the line, the likeliest first."""
    cells = lines.split(line, separator)
    if separator != SPACES:
        if not any(cells[width:]) and len(cells) >= (min(2, width) if loosely else width):
            yield cells[:width] + [""] * (width - len(cells))
        return
    if len(cells) == width:
        yield cells
        return
    joined = lines.with_joined_words(cells)
    unmarked = cells[1:] if cells[:1] in (["*"], [">"]) else cells  # as an optimiser marks its best step so far
    ways = [lines.split_touching(line), WIDE_GAP.split(line.strip()), joined, unmarked]
    exact = [way for way in ways if len(way) == width]
    if exact or not loosely:
        yield from exact
        return
    if header and len(cells) > 1 and (placed := lines.under_names(line, header)) and len(placed) == width:
        yield placed
    # Words may follow the numbers: a unit, a remark, or the time that Fluent has left and its count of steps.
    for way in (cells, joined):
        is_value = [kind_of(cell) in _VALUES for cell in way]
        ends_in_words = len(way) > width > 1 and not all(is_value[width - 1 : width + 1])
        if ends_in_words and all(is_value[1 : max(column + 1, width - 1)]) and (is_value[0] or way is joined):
            yield way[:width]


def _with_components(names: list[str], line: str, wanted: Wanted) -> list[str]:
    """A name for each cell, where one name stands over a whole vector."""
    groups = lines.outside_parentheses(line)
    if len(groups) != len(names):
        return names
    spread: list[str] = []
    for place, (name, group) in enumerate(zip(names, groups, strict=True)):
        size = len(lines.split(group, SPACES))
        if size > 1 and isinstance(wanted.column, str) and _place(wanted.column, names, len(names)) == place:
            positions = listed(range(len(spread) + 1, len(spread) + size + 1), 9)
            raise InputError(f"column {name!r} holds {size} numbers in each row; give one's position: {positions}")
        spread += [name] * size
    return spread


def _starts_with_row_name(line: str, cells: list[str]) -> bool:
    """R and pandas write no name over the labels of the rows."""
    rest_are_values = all(kind_of(cell) in _VALUES for cell in cells[1:])
    return line.startswith('"') or (kind_of(cells[0]) in (Kind.WORD, Kind.DATE) and rest_are_values)


def _is_first(column: str | int | None, names: list[str]) -> bool:
    return column is not None and _place(column, names, len(names)) == 0


def _place(column: str | int, names: list[str], width: int, beside: int = 0) -> int | None:
    """Counted from 0. Of several columns with one name, the nearest to the left of `beside`, or else the first."""
    if isinstance(column, int):
        return None if abs(column) > width else column - 1 if column > 0 else width + column
    found = _places(column, names)
    return None if found is None else max((place for place in found[0] if place < beside), default=found[0][0])


def _places(name: str, names: list[str]) -> tuple[list[int], Spelling] | None:
    """The columns of this name, and how well it agrees with theirs."""
    match = best_match(name, names)
    if match is None:
        return None
    return [place for place, each in enumerate(names) if each in match.columns], match.spelling
