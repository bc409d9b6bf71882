"""The whole of a number that a pattern caught in part, such as the 1 of 1,5 or of 1,234.5."""

import re
from typing import NamedTuple

# Digits with the marks that may stand among them. A plain space joins thousands only before a decimal comma.
_WRITTEN = re.compile(
    r"(?:(?<![\w.])[-+\u2212])?(?:\d{1,3}(?: \d{3})+(?=,\d)|\.?\d+)"
    r"(?:[.,'\u2019\u00a0\u202f\u2009]\d+)*(?:[eEdD][-+\u2212]?\d+)?"
)
_PLAIN = re.compile(r"[-+.\deEdD]*")
# In a pattern: a comma that only spaces and the signs of a regular expression part from the group.
_COMMA_BEFORE = re.compile(r"(?<!\{\d)(?<!\{\d\d),(?:\\s|[ \])*+?]|\{[\d,]+\})*$")
_COMMA_AFTER = re.compile(r"(?:\\s| |[*+?\[(:=])*,")
_GROUP = re.compile(r"(?<!\\)\((?!\?[^P])(?:\\.|\[[^\]]*\]|\(\?[^)]*\)|[^)])*\)")


class Caught(NamedTuple):
    """A pattern's group, in the text around it."""

    before: str
    text: str
    after: str
    matched_before: int = 0  # characters of `before` that the rest of the pattern matched
    matched_after: int = 0


def around_group(pattern: str) -> tuple[str, str, str]:
    """What the pattern has before its group, the group, and what it has after. With no group, all of it is one."""
    group = _GROUP.search(pattern)
    return (pattern[: group.start()], group[0], pattern[group.end() :]) if group else ("", pattern, "")


def separates_by_commas(pattern: str) -> bool:
    """Whether the pattern itself puts a comma beside its group, which is then no part of the number."""
    before, _, after = around_group(pattern)
    return bool(_COMMA_BEFORE.search(before) or _COMMA_AFTER.match(after))


def whole_number(caught: Caught, decimal: str | None) -> float | None:
    """The value, or None if Python reads the caught text as it was meant. decimal: the mark, if the user named it."""
    head = caught.before.rpartition("\n")[2]
    line = head + caught.text + caught.after.partition("\n")[0]
    start, end = len(head) + len(caught.text) - len(caught.text.lstrip()), len(head) + len(caught.text.rstrip())
    written = next((each for each in _WRITTEN.finditer(line) if each.start() <= start < end <= each.end()), None)
    if written is None or (_PLAIN.fullmatch(written[0]) and decimal != ","):
        return None

    from surrogate.runs.tables.cells import number  # a worker that meets no such number starts without pandas

    readings = {mark: value for mark in decimal or ".," if (value := number(written[0], mark)) is not None}
    left, right = line[: written.start()], line[written.end() :]
    if not readings or (left.endswith(",") and not decimal):
        return None  # a list, such as 1.5,2.5
    if len(set(readings.values())) > 1 and (mark := _mark_shown_by(caught.before + caught.text + caught.after)):
        readings = {mark: readings[mark]}
    choices = [f"{value:.15g}" for value in dict.fromkeys(readings.values())]
    if not decimal and "," in written[0] and written[0] != caught.text.strip() and _may_be_two(written[0], left, right):
        choices.append("two numbers")
    if len(choices) > 1:
        raise ValueError(
            f"{written[0]!r} may mean {' or '.join(choices)}. "
            'Give the output decimal = "," or decimal = ".", or put the comma that separates into its pattern'
        )
    value = next(iter(readings.values()))
    # A pattern such as -(\d+) leaves the sign out on purpose.
    return abs(value) if written[0][0] == "-" and start == written.start() + 1 else value


def _may_be_two(written: str, left: str, right: str) -> bool:
    """As a pair in brackets, a row of a table, or 1,5 on a line whose other numbers have decimal points."""
    in_brackets = left.rstrip().endswith(("(", "[")) and right.lstrip().startswith((")", "]"))
    among_points = "." not in written and re.search(r"\d\.\d", left + " " + right)
    return bool(in_brackets or among_points or not (left + right).strip())


def _mark_shown_by(text: str) -> str | None:
    """The decimal mark, if all other numbers with commas agree on it: 0,5 shows one, and 1,234.5 the other."""
    from surrogate.runs.tables.cells import number

    marks = set()
    for written in (each for each in _WRITTEN.findall(text) if "," in each):
        readings = [mark for mark in ".," if number(written, mark) is not None]
        marks |= set(readings) if len(readings) == 1 else set()
    if marks == {","} and re.search(r"\d\.\d", text):
        return None
    return marks.pop() if len(marks) == 1 else None
