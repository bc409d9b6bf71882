"""What one line of a program's output may be: a row, a line of names, units or a message."""

import csv
import re
from collections.abc import Iterator
from enum import Enum
from itertools import groupby, pairwise

from surrogate.runs.tables.cells import is_no_value, is_number, unprotect
from surrogate.runs.tables.header import NAME_GAPS, PROSE, UNIT, WIDE_GAP
from surrogate.runs.tables.rows import SPACES

_SEPARATORS = ("\t", ";", "|", ",")  # a comma last, since it may also mark decimals
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_LOOSE_CELL = re.compile(r"[^\s|,;]+")
_RULE = re.compile(r"[-=:#%*_+|,;~`\s\u2500-\u257f]*")
_OVERFLOW = re.compile(r"\*{3,}")  # Fortran's sign for a number that does not fit its field
_COMMENT = re.compile(r"\s*(#(?![\w/]+[!?]|N/A|NV\b|\d)|%|!|//)")
_NAMES_SIGN = re.compile(
    r"\s*(#! FIELDS|ITEM: ATOMS|[#%!]+|;(?= )|//)?\s*((columns?|fields|names):\s+)?", re.IGNORECASE
)
_VECTOR = re.compile(r"\(\s*[-+.\d][-+.\w]*(,?\s+[-+.\w]+)+\s*\)")
_TOUCHING = re.compile(r"(?<!\S)([-+]?\d*\.\d+([eEdD][-+]\d+)?)(-\d*\.\d+([eEdD][-+]\d+)?)+(?!\S)")
_MARK_THEN_MINUS = re.compile(r"^(\s*\d+[a-zA-Z*])(?=-\d)")  # IPOPT's 12r-1.5e+01
_MARKED = re.compile(r"[*>(\[]?([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[^\d\s]{0,3}")
_DATE_OR_TIME = re.compile(r"\d+[-/:.]\d+([-/:.T ].*)?|\d{8}T\d.*")
_MESSAGE = re.compile(r"\W*(warn(ing)?|note|notice|info|caution)\b|\W*error\s*[:!]", re.IGNORECASE)
_LONGER_UNIT = re.compile(
    r"\S+[/^*]\S+|secs?|seconds?|min|h|hours?|days?|[pf]s|atm|psi|rpm|[CF]|deg[CF]|eV|ft|in|lbf?|k?Nm|mol|ohms?|dB"
)


class Kind(Enum):
    NUMBER = "number"
    NO_VALUE = "no value"
    DATE = "date or time"
    WORD = "word"


def kind_of(cell: str) -> Kind:
    if is_number(cell):
        return Kind.NUMBER
    if is_no_value(cell) or _OVERFLOW.fullmatch(cell):
        return Kind.NO_VALUE
    return Kind.DATE if _DATE_OR_TIME.fullmatch(cell) else Kind.WORD


def without_mark(cell: str) -> str | None:
    """The number in a cell such as 2r, 3* or 500.0m, which is no plain number."""
    marked = _MARKED.fullmatch(cell)
    return marked[1] if marked and not is_number(cell) else None


def is_empty(line: str) -> bool:
    """Also a rule, or separators alone."""
    return bool(_RULE.fullmatch(line))


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def is_message(line: str) -> bool:
    """Whether the line calls itself a warning or the like."""
    return bool(_MESSAGE.match(line))


def starts_with_word(line: str, separator: str) -> bool:
    """A quick way to pass over most lines of a log."""
    first = line.split(None if separator == SPACES else separator, 1)[0].strip()
    return first[:1].isalpha() and not is_no_value(first) and not is_number(first)


def is_mostly_words(line: str) -> bool:
    """Likewise, for a line that has no table above it to be compared with."""
    cells = _LOOSE_CELL.findall(line)
    words = sum(cell[0].isalpha() and cell.lower() not in ("nan", "inf") for cell in cells)
    return 2 * words > len(cells) + 1


def holds_vectors(line: str) -> bool:
    return "(" in line and bool(_VECTOR.search(line))


def separators_in(line: str) -> list[str]:
    """Those by which the line could be split, the likeliest first."""
    if holds_vectors(line) and '"' not in line:
        return [SPACES]
    return [*(separator for separator in _SEPARATORS if separator in line), SPACES]


def split(line: str, separator: str) -> list[str]:
    """The cells. Between spaces, each component of a vector such as (1 0 0) is one."""
    if separator == SPACES:
        if '"' in line:
            return [quoted or bare for quoted, bare in _WORD.findall(line)]
        if holds_vectors(line):
            return re.sub(r"[()]|,(?=\s)", " ", line).split()
        return line.split()
    line = line.strip().removeprefix("|").removesuffix("|") if separator == "|" else line.rstrip("\n")
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # a cell beyond the module's size limit
        return [line]


def split_touching(line: str) -> list[str]:
    """In fields of a fixed width, a minus sign may take the place of the space: 1.5E+00-2.5E+00."""
    line = _MARK_THEN_MINUS.sub(r"\1 ", line)
    return split(_TOUCHING.sub(lambda run: re.sub(r"(?<=\d)-", " -", run[0]), line), SPACES)


def with_joined_words(cells: list[str]) -> list[str]:
    """Neighbours that are no numbers as one cell, such as a label of two words, or a date and its time."""
    joined: list[str] = []
    for is_text, run in groupby(cells, lambda cell: kind_of(cell) in (Kind.WORD, Kind.DATE)):
        neighbours = list(run)
        joined += [" ".join(neighbours)] if is_text else neighbours
    return joined


def outside_parentheses(text: str) -> list[str]:
    """Split at the spaces that no parentheses enclose."""
    groups: list[str] = []
    depth = 0
    for word in text.split():
        if depth > 0:
            groups[-1] += " " + word
        else:
            groups.append(word)
        depth += word.count("(") - word.count(")")
    return groups


def under_names(line: str, header: str) -> list[str] | None:
    """A cell for each word of the header, by what stands below it. None unless each cell has a word to itself."""
    # With single spaces throughout, a cell stands below a word only by chance.
    if "\t" in line + header or holds_vectors(line) or not is_laid_out(header):
        return None
    spans = [word.span() for word in re.finditer(r"\S+", _without_sign(header))]
    cells = [""] * len(spans)
    for cell in re.finditer(r"\S+", line):
        above = [place for place, (left, right) in enumerate(spans) if left < cell.end() and cell.start() < right]
        if len(above) != 1 or cells[above[0]]:
            return None
        cells[above[0]] = cell[0]
    return cells


def names_over(line: str, header: str) -> list[str] | None:
    """A name for each cell, if the header's names end where the cells do, or start where they do."""
    if "\t" in line + header or '"' in header:
        return None
    text = _without_sign(header).rstrip()
    words, cells = (list(re.finditer(r"\S+", each)) for each in (text, line))
    ends, starts = [cell.end() for cell in cells], [cell.start() for cell in cells]
    if len(cells) < 2 or not words:
        return None
    if ends[-1] == len(text) and {end for end in ends if end > words[0].start()} <= {word.end() for word in words}:
        return [text[start:end].strip() for start, end in pairwise([0, *ends])]
    if starts[0] == words[0].start() and set(starts) <= {word.start() for word in words}:
        return [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]
    return None


def ways_to_name(line: str) -> Iterator[tuple[str, list[str]]]:
    """Each separator and list of names that the line would give as a header, the likeliest first."""
    text = line[_names_start(line) :].strip()
    if text.startswith('("') and text.endswith('")'):  # Fluent
        text = text[1:-1]
    for separator in (separator for separator in _SEPARATORS if separator in line):
        for names in (split(text, separator), split(line, separator)):
            yield separator, _without_empty_end([unprotect(name) for name in names])
    if '"' in text:
        yield SPACES, split(text, SPACES)
        return
    yield SPACES, text.split()
    for gap in NAME_GAPS:
        yield SPACES, gap.split(text)
    if "(" in text:
        yield SPACES, outside_parentheses(text)
        yield SPACES, re.sub(r"(?<!\S)\(+([^()]*)\)+", r"\1", text).split()  # (total_x total_y total_z)


def names_in(line: str, width: int) -> list[str] | None:
    """The names of `width` columns, if the line could be their header."""
    for separator, names in ways_to_name(line):
        if len(names) == width and not is_remark(line, separator, names) and not are_units(names):
            has_values = any(kind_of(name) in (Kind.NUMBER, Kind.DATE) for name in names)
            return None if has_values or is_prose(line, names) else names
    return None


def heads_columns(line: str, width: int) -> list[str] | None:
    """The words of a header over `width` columns, even if they do not pair up with the columns."""
    if names := names_in(line, width):
        return names
    words = _LOOSE_CELL.findall(_without_sign(line))
    if len(words) < width or not is_laid_out(line) or is_remark(line, SPACES, words) or are_units(words):
        return None
    return None if any(kind_of(word) in (Kind.NUMBER, Kind.DATE) for word in words) else words


def is_remark(line: str, separator: str, names: list[str]) -> bool:
    """Whether the line is a setting such as 'dt = 0.1' or a warning, and so cannot be a header."""
    if separator != SPACES or '"' in line:
        return False
    return any(name == "=" or name.endswith(":") for name in names) or (is_message(line) and not is_laid_out(line))


def is_prose(line: str, names: list[str]) -> bool:
    """Whether words such as 'of' show a sentence. By and Is, with their capitals, are a field and a current."""
    words = [name for name in names if name.islower() and not (name == "by" and "bx" in names)]
    return not is_laid_out(line) and any(word in ("is", "has") or PROSE.fullmatch(word) for word in words)


def is_laid_out(line: str) -> bool:
    """Whether the words are set apart as columns are, and not as in a sentence."""
    text = line[_names_start(line) :].strip()
    return bool(WIDE_GAP.search(text) or re.search(r'[|"]|\S[,;]\S', text))


def are_units(cells: list[str]) -> bool:
    return 2 * sum(bool(UNIT.fullmatch(cell) or _LONGER_UNIT.fullmatch(cell)) for cell in cells) > len(cells)


def _names_start(line: str) -> int:
    sign = _NAMES_SIGN.match(line)
    return sign.end() if sign else 0


def _without_sign(header: str) -> str:
    """With spaces for the comment sign, so that the names keep their places."""
    return header[_names_start(header) :].rjust(len(header))


def _without_empty_end(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells
