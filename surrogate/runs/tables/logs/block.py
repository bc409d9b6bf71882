"""One block of rows, and whether it goes on after the lines that interrupt it."""

import re
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from surrogate.runs.tables.cells import as_number
from surrogate.runs.tables.logs import lines
from surrogate.runs.tables.logs.layout import Layout
from surrogate.runs.tables.logs.lines import Kind, kind_of
from surrogate.runs.tables.reading import SUMMARY
from surrogate.runs.tables.rows import SPACES

_LONGEST_STRIDE = 10  # times the longest so far: how far the first column may leap and still be the same count
_SAME_STRIDE = 1e-3  # relative; times are printed with few digits
_RESTART = re.compile(r"\b(restart(ing|ed|\s+(from|at))|resum(e|ed|ing))\b|^\W*restart\W*$", re.IGNORECASE)
_STATISTIC = re.compile(rf"{SUMMARY.pattern}|(m(ax|in)imum|rms|avg\.|averages?):?", re.IGNORECASE)
_LONGEST_MARK = 2  # characters that stand before a row, as the H with which Gurobi marks a new solution
_DIGITS = re.compile(r"[-+]?\d[\d.]*[a-zA-Zµ]?")


class Line(NamedTuple):
    number: int
    text: str


class Sequel(Enum):
    """What a row is that fits the table, but comes after other lines."""

    SAME = "the table goes on"
    RESTART = "the table starts again"
    OTHER = "another table"
    UNCLEAR = "either"


class Block:
    def __init__(self, layout: Layout, preamble: Sequence[Line]) -> None:
        """preamble: the lines between the header and the first row."""
        self.layout = layout
        self.last: list[str] = []
        self._preamble = {_DIGITS.sub("", line.text) for line in preamble}
        # The first column usually counts steps or time, which shows whether a later row belongs here.
        self._counts = layout.kinds[0] is Kind.NUMBER and layout.width > 1
        self._count: float | None = None
        self._first_count = self._stride = self._longest_stride = 0.0

    def add(self, cells: list[str]) -> None:
        self.last = cells
        if not self._counts or (count := _count_of(cells)) is None:
            return
        if self._count is None:
            self._first_count = count
        else:
            self._stride = count - self._count
            self._longest_stride = max(self._longest_stride, self._stride)
            self._counts = self._stride >= 0
        self._count = count

    def counts_on(self, cells: list[str]) -> bool:
        """Whether the first column of this row carries on from the rows so far."""
        if not self._counts or self._count is None or (count := _count_of(cells)) is None:
            return False
        if self._longest_stride:
            return 0 <= count - self._count <= _LONGEST_STRIDE * self._longest_stride
        return count >= self._count and (count == self._count or self._count == 0 or _are_alike(cells, self.last))

    def sequel(self, between: Sequence[Line], cells: list[str], set_off: bool) -> Sequel:
        """between: the last lines of text since the last row. set_off: whether there were empty lines too."""
        texts = [line.text for line in between]
        for text in reversed(texts):
            if (names := lines.heads_columns(text, self.layout.width)) and not _RESTART.search(text):
                return self._after_names(text, names, cells)
        # LTspice heads each step of a sweep alike, and the first of those lines stands under the header.
        if any(_RESTART.search(text) or _DIGITS.sub("", text) in self._preamble for text in texts):
            return Sequel.RESTART
        if self.counts_on(cells) or are_asides(between) or self.layout.kinds[0] is Kind.DATE:
            return Sequel.SAME
        stands_apart = set_off or len(between) > 1
        if self.layout.kinds[0] is Kind.WORD:  # a footer such as 'elapsed 3.2' fits two columns, but hardly more
            return Sequel.OTHER if stands_apart else Sequel.SAME if self.layout.width > 2 else Sequel.UNCLEAR
        ends = stands_apart and (self._counts or self.layout.width == 1) and not self._steps_back(cells)
        return Sequel.OTHER if ends else Sequel.UNCLEAR

    def _after_names(self, text: str, names: list[str], cells: list[str]) -> Sequel:
        """A line with a word for each column is another header, unless it is a short message between two steps."""
        if set(names) & set(self.layout.names):
            return Sequel.OTHER
        stride = (_count_of(cells) or 0) - (self._count or 0)
        counts_on = stride > 0 and self.counts_on(cells)
        in_step = counts_on and abs(stride - self._stride) <= _SAME_STRIDE * self._stride
        if lines.is_laid_out(text):
            return Sequel.UNCLEAR if in_step else Sequel.OTHER
        if not counts_on:
            in_doubt = self._steps_back(cells) or (lines.is_comment(text) and not self._counts)
            return Sequel.UNCLEAR if in_doubt else Sequel.OTHER
        reads_as_sentence = names[0][:1].isupper() and all(name.islower() for name in names[1:])
        signs = (in_step, reads_as_sentence or lines.is_comment(text), _are_alike(cells, self.last))
        return Sequel.SAME if sum(signs) > 1 else Sequel.UNCLEAR

    def _steps_back(self, cells: list[str]) -> bool:
        """Whether the row may do a step again. Another table would count from 0 or 1, or write other numbers."""
        count = _count_of(cells)
        if not self._counts or count is None or self._count is None:
            return False
        return count not in (0, 1) and self._first_count < count <= self._count and _are_alike(cells[1:], self.last[1:])

    def is_stray(self, cells: list[str]) -> bool:
        """Whether a mark on the first cell leaves the row in doubt: 3* carries on the count, but 12.5s need not."""
        is_marked = self.layout.kinds[0] is Kind.NUMBER and lines.without_mark(cells[0]) is not None
        return is_marked and not self.counts_on(cells)

    def is_row_but_for_its_start(self, line: str) -> bool:
        """Whether a line that is no row has a row's numbers after its first cell, and so is no mere footer."""
        layout = self.layout
        first, *rest = lines.split(line, layout.separator)
        if layout.kinds[0] is Kind.WORD or _STATISTIC.fullmatch(first) or lines.is_message(line):
            return False
        is_marked = lines.without_mark(first) is not None
        if len(rest) == layout.width and layout.separator == SPACES and len(first) <= _LONGEST_MARK:
            return layout.row(" ".join(rest), None) is not None and self.counts_on(rest)
        if len(rest) != layout.width - 1:
            return is_marked and bool(rest) and not any(cell[:1].isalpha() for cell in rest)
        numbers = [cell for cell, kind in zip(rest, layout.kinds[1:], strict=True) if kind is Kind.NUMBER]
        if not all(cell and (kind_of(cell) is not Kind.WORD or lines.without_mark(cell)) for cell in numbers):
            return False
        # A word with one number, such as 'elapsed 12.5', is the commonest footer.
        return is_marked or len(numbers) > 1 or (bool(numbers) and first[:1].isdigit())

    def is_spoilt_first_row(self, line: str) -> bool:
        """Whether a line between the header and the first good row was meant to be a row too."""
        cells = lines.split(line, self.layout.separator)
        return self.layout.kinds[0] is not Kind.WORD and not lines.are_units(cells) and self.is_spoilt_row(line)

    def is_spoilt_row(self, line: str) -> bool:
        """Whether a line below a row, which is none itself, was meant to be the next."""
        layout, cells = self.layout, lines.split(line, self.layout.separator)
        if kind_of(cells[0]) is not layout.kinds[0]:
            return False
        # Cells that ran together or broke off still start like numbers; '137 solution is converged' does not.
        words = sum(kind_of(cell) is Kind.WORD and cell[0].isalpha() for cell in cells[: layout.width])
        new_words = words - layout.kinds.count(Kind.WORD)
        if layout.kinds[0] is Kind.WORD:
            return len(cells) == layout.width > words and new_words <= 1
        if self._counts and self.last and (cells[0] == self.last[0] or not self.counts_on(cells)):
            return False
        return layout.separator != SPACES or new_words <= (len(cells) == layout.width)


def are_asides(between: Sequence[Line]) -> bool:
    """Whether these are all comments and warnings, which end no table."""
    return all(lines.is_comment(line.text) or lines.is_message(line.text) for line in between)


def _count_of(cells: list[str]) -> float | None:
    try:
        count: float | None = float(cells[0])
    except ValueError:
        count = as_number(lines.without_mark(cells[0]) or cells[0])
    return count if count == count else None


def _are_alike(cells: list[str], others: list[str]) -> bool:
    """Whether whole numbers stand in the same columns."""
    return all(_is_whole(cell) == _is_whole(other) for cell, other in zip(cells, others, strict=False))


def _is_whole(cell: str) -> bool:
    return (lines.without_mark(cell) or cell).isdigit()
