"""Finding a table in a program's output, line by line.

The table is the block of rows under the line that names the column. Messages may interrupt it, and the header may
come again; it ends where the rows do. For a column that is given by position, it is the file's one table of numbers.
"""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.runs.tables.logs import lines
from surrogate.runs.tables.logs.block import Block, Line, Sequel, are_asides
from surrogate.runs.tables.logs.kept import Keep, Kept
from surrogate.runs.tables.logs.layout import Layout, Naming, Wanted, by_position, namings, under_header
from surrogate.runs.tables.logs.lines import Kind
from surrogate.runs.tables.rows import SPACES

_LOOK_BACK = 12  # lines of text that may stand between a header and its first row
_MOST_TABLES = 1000  # that are followed in search of a position, which bounds the memory
_SHOWN = 80  # characters of a line in a message


class NoSuchColumn(InputError):
    pass


def find_table(text: Iterable[str], wanted: Wanted, keep: Keep) -> Kept:
    search = (_ByName if wanted.names else _ByPosition)(wanted, keep)
    for number, line in enumerate(text, 1):
        search.read(number, line)
    return search.result()


class _Search:
    def __init__(self, wanted: Wanted, keep: Keep) -> None:
        self.wanted, self.keep = wanted, keep
        self.open: tuple[Block, Kept] | None = None  # the table of the last row
        self.between: deque[Line] = deque(maxlen=_LOOK_BACK)  # the text since that row
        self.set_off = False  # whether empty lines have come since

    def start(self, line: Line) -> bool:
        """Open a block, if the line is the first row of one."""
        raise NotImplementedError

    def result(self) -> Kept:
        raise NotImplementedError

    def pass_over(self, line: Line) -> None:
        self.between.append(line)

    def read(self, number: int, text: str) -> None:
        if self.open and not self.between and (cells := self._plain_row(text, self.open[0].layout)):
            self.add(number, cells)
        elif lines.is_empty(text):
            self.set_off = True
        elif lines.is_comment(text) or not self._take(Line(number, text)):
            self.pass_over(Line(number, text))

    def add(self, number: int, cells: list[str]) -> None:
        assert self.open
        block, kept = self.open
        block.add(cells)
        kept.add(number, cells, block.layout)
        self.between.clear()
        self.set_off = False

    def begin(self, layout: Layout, kept: Kept, line: Line, preamble: list[Line]) -> bool:
        cells = layout.row(line.text, self.wanted.label)
        if cells is None:
            return False
        self.open = Block(layout, preamble), kept
        for above in preamble:
            if self.open[0].is_spoilt_first_row(above.text):
                kept.doubt(_misfit(above, layout))
        if not self._is_cut_off(line, cells):
            kept.restart()
            self.add(line.number, cells)
        return True

    def resume(self, line: Line) -> bool:
        """Add the line to the open block, if it is a further row of that."""
        if not self.open:
            return False
        block, kept = self.open
        cells = block.layout.row(line.text, self.wanted.label)
        if cells is None:
            return False
        sequel = block.sequel(self.between, cells, self.set_off) if self.between else Sequel.SAME
        if sequel is Sequel.OTHER and self.wanted.label in cells[:1] and not kept.cells:
            is_headed = any(lines.heads_columns(above.text, len(cells)) for above in self.between)
            sequel = sequel if is_headed else Sequel.SAME  # as Abaqus gives MAXIMUM and MINIMUM below a table
        if sequel is Sequel.UNCLEAR:
            kept.doubt(
                f"line {line.number} may go on with the table, or begin another under {_shown(self.between[-1])}. "
                "Have the program write the table to a file of its own"
            )
        if sequel in (Sequel.OTHER, Sequel.UNCLEAR):
            self.open = None
            return False
        if sequel is Sequel.SAME and block.is_stray(cells) and cells[0] != self.wanted.label:
            return False
        if sequel is Sequel.RESTART:
            self.open = Block(block.layout, self.between), kept
            kept.restart()
        if not self._is_cut_off(line, cells):
            self.add(line.number, cells)
        return True

    def _take(self, line: Line) -> bool:
        if self.between or not self.open:
            if self.start(line) or self.resume(line):
                return True
        elif self.resume(line):
            return True
        if self.open and self.open[0].last and self.open[0].is_spoilt_row(line.text):
            if not line.text.endswith("\n"):
                self.open[1].cut_off = line.number
                return True
            if are_asides(self.between) and not self.set_off:
                self.open[1].doubt(_misfit(line, self.open[0].layout))
                return True
        if self.open and self.open[0].last and self._may_be_wanted_row(line):
            self.open[1].doubt(
                f"{_shown(line)} may be a row of the table or a footer, as it does not start like the rows above. "
                "Have the program write plain numbers, or set a footer apart by an empty line"
            )
            return True
        return not self.between and self.start(line)

    def _may_be_wanted_row(self, line: Line) -> bool:
        assert self.open
        block, kept = self.open
        cells = lines.split(line.text, block.layout.separator)
        follows_rows = not self.set_off and are_asides(self.between)
        return follows_rows and block.is_row_but_for_its_start(line.text) and kept.may_want(cells)

    def _is_cut_off(self, line: Line, cells: list[str]) -> bool:
        assert self.open
        layout, kept = self.open[0].layout, self.open[1]
        if line.text.endswith("\n"):
            return False
        filled = len(lines.split(line.text, layout.separator))
        if (filled < layout.width and not cells[-1]) or kept.ends_early(cells, layout):
            kept.cut_off = line.number
        return kept.cut_off == line.number

    @staticmethod
    def _plain_row(text: str, layout: Layout) -> list[str] | None:
        """The usual row, at little cost: it has every cell, and plain numbers where the first row had numbers."""
        if layout.kinds[0] is not Kind.NUMBER or not text.endswith("\n"):
            return None
        cells = text.split() if layout.separator == SPACES else lines.split(text, layout.separator)
        if len(cells) != layout.width:
            return None
        try:
            for place in layout.numeric:
                float(cells[place])
        except ValueError:
            return None
        return cells


class _ByName(_Search):
    def __init__(self, wanted: Wanted, keep: Keep) -> None:
        super().__init__(wanted, keep)
        # Each name as a whole cell, or before its unit.
        self.names = [re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", re.IGNORECASE) for name in wanted.names]
        self.kept: Kept | None = None
        self.headers: deque[tuple[Line, list[Naming]]] = deque(maxlen=_LOOK_BACK)  # lines that may be the header
        self.mention: Line | None = None  # the last of those, for the message that no row fits it
        self.other_names: dict[str, None] = {}

    def pass_over(self, line: Line) -> None:
        if all(name.search(line.text) for name in self.names):
            if ways := namings(line.text, self.wanted):
                self.mention = line
            if ways or lines.is_laid_out(line.text):  # whose names only the row below can set apart
                self.headers.append((line, ways))
        elif self.kept is None and len(self.other_names) < _MOST_TABLES and _starts_with_digit(line):
            self._note_other_names(line)
        super().pass_over(line)

    def start(self, line: Line) -> bool:
        while self.headers and not (self.between and self.between[0].number <= self.headers[0][0].number):
            self.headers.popleft()
        for header, ways in reversed(self.headers):
            layout = under_header(header.text, ways, line.text, self.wanted)
            preamble = [each for each in self.between if each.number > header.number]
            if layout is None or _is_a_row(layout, header) or any(_is_header(each, layout) for each in preamble):
                continue
            if self.kept is None or layout.rank < self.kept.layout.rank:
                self.kept = Kept(layout, line.number, self.wanted, self.keep)
            elif layout.rank == self.kept.layout.rank:
                self.kept.compare_names(layout)
            return layout.rank == self.kept.layout.rank and self.begin(layout, self.kept, line, preamble)
        return False

    def result(self) -> Kept:
        if self.kept is not None:
            return self.kept
        asked = " and ".join(map(repr, self.wanted.names))
        if self.mention:
            raise NoSuchColumn(
                f"{_shown(self.mention)} names {asked}, but no row below has a number for each name. "
                "If the names and the numbers do not pair up, give the column's position, counted from 1"
            )
        there = f"; the columns are {listed(self.other_names, 12)}" if self.other_names else ""
        raise NoSuchColumn(f"no table has the {'columns' if len(self.names) > 1 else 'column'} {asked}{there}")

    def _note_other_names(self, line: Line) -> None:
        """For the message that the wanted name is not among them."""
        headers = [above for above in list(self.between)[-3:] if not _starts_with_digit(above)]
        if headers and (layout := by_position(line.text, Wanted(-1))):
            for header in headers:
                self.other_names |= dict.fromkeys(lines.names_in(header.text, layout.width) or ())


class _ByPosition(_Search):
    def __init__(self, wanted: Wanted, keep: Keep) -> None:
        super().__init__(wanted, keep)
        self.tables: dict[tuple[str, ...] | int, Kept] = {}  # by their names, or else by their first line
        self.latest: dict[tuple[int, bool], tuple[Block, Kept]] = {}  # by width, and whether rows start with a label

    def start(self, line: Line) -> bool:
        layout = by_position(line.text, self.wanted)
        if layout is None:
            return False
        shape = layout.width, layout.kinds[0] is Kind.WORD
        names = next(filter(None, (lines.names_in(each.text, layout.width) for each in reversed(self.between))), None)
        layout = replace(layout, names=tuple(names or ()))
        key = layout.names or line.number
        if key not in self.tables:
            if self.between and self.resume(line):
                return True
            self.open = self.latest.get(shape)
            if self.resume(line):
                return True
            if len(self.tables) >= _MOST_TABLES:
                raise InputError("the file holds too many tables to find a column by position; name it")
            self.tables[key] = Kept(layout, line.number, self.wanted, self.keep)
        is_row = self.begin(layout, self.tables[key], line, [])
        if is_row and self.open:
            self.latest[shape] = self.open
        return is_row

    def result(self) -> Kept:
        tables = list(self.tables.items())
        for is_likelier in (
            lambda key, kept: kept.cells,  # it has the label
            lambda key, kept: isinstance(key, tuple) or kept.row_count > 1,  # a lone line of numbers is no table
            lambda key, kept: kept.layout.kinds[0] is not Kind.WORD,  # nor is a list of settings
        ):
            tables = [table for table in tables if is_likelier(*table)] or tables
        if not tables:
            raise NoSuchColumn(f"no row has a number in column {self.wanted.column}")
        if len(tables) > 1:
            raise InputError(
                f"several tables have a column {self.wanted.column}, from the lines "
                f"{listed(kept.first_line for _, kept in tables)}. Name the column, or another of its table as axis"
            )
        return tables[0][1]


def _is_a_row(layout: Layout, header: Line) -> bool:
    """Whether a line that holds the name is itself a row of numbers, which only the first line may be as a header."""
    return header.number > 1 and all(lines.kind_of(name) is not Kind.WORD for name in layout.names)


def _is_header(line: Line, layout: Layout) -> bool:
    """Whether a line between the names and the rows has the better claim to them."""
    return layout.width > 1 and bool(lines.heads_columns(line.text, layout.width))


def _starts_with_digit(line: Line) -> bool:
    return line.text.lstrip(" |\t-")[:1].isdigit()


def _misfit(line: Line, layout: Layout) -> str:
    shape = f"{layout.width} cells with a number in cell {layout.column + 1}"
    return f"{_shown(line)} does not fit the table, whose rows have {shape}"


def _shown(line: Line) -> str:
    return f"line {line.number} ({' '.join(line.text.split())[:_SHOWN]!r})"
