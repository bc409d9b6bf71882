"""Reading a run's outputs from what a program left in its folder."""

import json
import math
import re
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from surrogate.errors import InputError, located
from surrogate.runs.text_file import open_text
from surrogate.simulators.number_endings import refuse_part_of_number, spaced_number
from surrogate.simulators.outcome import Outcome, to_outcome
from surrogate.simulators.table_reader import KEYS, TableReader
from surrogate.simulators.written_numbers import Caught, separates_by_commas, whole_number

STDOUT, STDERR = "stdout.txt", "stderr.txt"
_BLOCK = 2**23  # characters that are read at a time, as a log may be larger than the memory
_LONGEST_MATCH = 2**20  # blocks overlap by this much, so that no match is cut in two
_CONTEXT = 2000  # characters on each side of a match, in which other numbers may show the decimal mark
# A pattern's group that spells out a number, such as ([\d.]+), and what may and may not stand before a whole number.
_NUMBER = r"(?:\\[d.]|\[(?:\\d|0-9|\\?[-+.eEdD])+\]|[-+*?])+"
_SPELLED = rf"{_NUMBER}(?:\(\?:{_NUMBER}\)\??)*"
_NUMBER_GROUP = re.compile(rf"(?<!\\)(\((?:\?P<\w+>)?)((?!\?){_SPELLED})\)")
# Fortran drops the E to make room for a third digit. With few decimals, 0.001-100 and 1.5-900 are ranges.
_BARE_EXPONENT = r"(?:\d\.\d{4,}[-+]\d{3}|(?!0\.0)\d\.\d+[-+](?:[12]\d\d|3[0-2]\d)(?![ij]))(?![\d.])"
# 1.#INF00, 1.#IND00 or 1.#QNAN0, which a format with fewer decimals rounds to 1.#IO, 1.#J or 1.$
_MICROSOFT_NAN = r"(?:1[.,]#(?:[IQS][NO]\w*|[JRT](?![A-Z])\w*)(?:[-+]\d+)?|1\.\$)"
_NO_NUMBER = rf"{_MICROSOFT_NAN}|\b(?i:nanq?|inf|infinity)\b(?:\((?:ind|snan)\))?"
_START = r"(?<!\d)(?<!\d\.)(?<![\d.][eEdD])(?<![\d.][eEdD][-+])"
_SIGN = r"(?<![\s=:]-)(?:(?<![\w.])[-+\u2212])?"


@dataclass(frozen=True)
class Reader:
    """Where one output is found: the last match of a pattern, or else the last line.

    Its repr is part of a stored study's fingerprint, so a new field stays out of it.
    """

    pattern: str | None = None
    file: str = STDOUT
    decimal: str | None = field(default=None, repr=False)

    def read(self, folder: Path) -> Any:
        """The number or JSON value. Raises ValueError with the reason if there is none."""
        path = folder / self.file
        if not path.is_file():
            raise ValueError(f"{self.file} was not written")
        if self.pattern is None:
            return self._last_line(path)
        caught = self._last_match(path, self.pattern)
        if re.match(rf"[-+]?{_MICROSOFT_NAN}", caught.text.lstrip() + caught.after):
            return math.nan
        if (spaced := spaced_number(caught, self.pattern)) is not None:
            return spaced
        refuse_part_of_number(caught, self.pattern)
        if separates_by_commas(self.pattern):
            caught = Caught("", caught.text, "")
        value = whole_number(caught, self.decimal)
        return _parse(caught.text) if value is None else value

    def _last_line(self, path: Path) -> Any:
        with open_text(path) as stream:
            text, skipped = stream.read(_BLOCK), False
            while more := stream.read(_BLOCK):
                text, skipped = text[len(more) :] + more, True
        text = text.strip()
        if not text:
            raise ValueError(f"{self.file} is empty")
        if not skipped and not self.decimal:
            with suppress(ValueError):
                return json.loads(text)  # perhaps spread over many lines
        start = text.rfind("\n") + 1
        if skipped and not start:
            raise ValueError(f"the last line of {self.file} is longer than {_BLOCK} characters")
        value = whole_number(Caught("", text[start:], ""), self.decimal) if self.decimal else None
        return _parse(text[start:]) if value is None else value

    def _last_match(self, path: Path, pattern: str) -> Caught:
        search, last, start = re.compile(_for_whole_numbers(pattern), re.MULTILINE), None, 0
        with open_text(path) as stream:
            text = stream.read(_BLOCK).lstrip()
            while more := stream.read(_BLOCK):
                text += more[:_LONGEST_MATCH]
                border = len(text) - _LONGEST_MATCH
                for match in search.finditer(text, start):
                    if match.start() >= border:
                        break
                    if match.end() - match.start() > _LONGEST_MATCH:
                        raise ValueError(f"a match in {self.file} spans over {_LONGEST_MATCH} characters; narrow it")
                    last, start = match, match.end()
                cut = max(0, border - _LONGEST_MATCH)  # `^` and lookbehinds see what came before
                text, start = text[cut:] + more[_LONGEST_MATCH:], max(start, border) - cut
        for match in search.finditer(text.rstrip(), start):
            last = match
        if last is None or last[search.groups] is None:
            raise ValueError(f"nothing in {self.file} matches its pattern")
        start, end = last.span(search.groups)
        before, after = last.string[max(0, start - _CONTEXT) : start], last.string[end : end + _CONTEXT]
        return Caught(before, last[search.groups], after, min(start - last.start(), len(before)), last.end() - end)


AnyReader = Reader | TableReader


def _for_whole_numbers(pattern: str) -> str:
    """As written, ([\\d.]+) would read 1.5 from 1.5e-05, and pass over a last -4 or NaN for an earlier iteration's."""

    def widened(group: re.Match[str]) -> str:
        before = pattern[: group.start()]
        sign = "" if before.endswith(("-", "-?")) else _SIGN
        overflow = r"|\*{3,}" if re.search(r"[=:]( |\\s)?[*+]?$", before) else ""  # elsewhere, stars are a banner
        digits = rf"(?:{group[2]}|\d+(?=[eE][-+]\d))(?:\.\d+)?(?:[eEdD][-+\u2212]?\d+)?"
        return rf"{group[1]}{_START}{sign}(?:{_NO_NUMBER}|{_BARE_EXPONENT}|{digits}{overflow}))"

    pattern = f"({pattern})" if re.fullmatch(_SPELLED, pattern) else pattern
    return _NUMBER_GROUP.sub(widened, pattern)


def as_readers(outputs: Mapping[str, Any] | None) -> dict[str, AnyReader]:
    if outputs is None:
        return {}
    if not isinstance(outputs, Mapping):
        raise InputError(f"outputs must be a dict from name to {{'pattern': ..., 'file': ...}}, got {outputs!r}")
    return {name: _as_reader(name, entry) for name, entry in outputs.items()}


def read_outputs(readers: Mapping[str, AnyReader], folder: Path) -> Outcome:
    if not readers:
        try:
            return to_outcome(Reader().read(folder))
        except ValueError as error:
            return Outcome(cause=f"no value on the last line: {error}")
    found, problems = {}, []
    for name, reader in readers.items():
        try:
            value = reader.read(folder)
            if not (alone := to_outcome(value)).usable:
                raise ValueError(f"the program {alone.cause}")
            found[name] = value
        except ValueError as error:
            found[name] = math.nan
            problems.append(f"no value for {name}: {error}")
    return replace(to_outcome(found), cause="; ".join(problems))


def _as_reader(name: str, entry: Any) -> AnyReader:
    if isinstance(entry, str):
        entry = {"pattern": entry}
    if not isinstance(entry, Mapping) or not entry or entry.keys() - {"pattern", "file", "decimal", *KEYS}:
        raise InputError(
            f"output {name!r}: give a pattern or a column, and the file if it is not the standard output, got {entry!r}"
        )
    file = PurePath(entry.get("file") or STDOUT)
    if file.is_absolute() or ".." in file.parts:
        raise InputError(f"output {name!r}: every run would share the file {file}; name one inside the run's folder")
    if entry.get("decimal") not in (None, ".", ","):
        raise InputError(f'output {name!r}: decimal is "." or ",", got {entry["decimal"]!r}')
    if entry.keys() & KEYS:
        with located(f"output {name!r}: "):
            return TableReader.of(file.as_posix(), entry)
    pattern = entry.get("pattern")
    if pattern is not None:
        try:
            groups = re.compile(pattern).groups
        except (re.error, TypeError) as error:
            raise InputError(f"output {name!r}: the pattern {pattern!r} is no regular expression: {error}") from None
        if groups > 1:
            raise InputError(
                f"output {name!r}: the pattern {pattern!r} has {groups} groups; keep one around the number, "
                "and write the others as (?:...)"
            )
    return Reader(pattern, file.as_posix(), entry.get("decimal"))


def _parse(text: str) -> Any:
    text = text.replace("\u2212", "-") if not text.lstrip().startswith(("{", "[")) else text
    if re.fullmatch(rf"[-+]?{_BARE_EXPONENT}", bare := text.strip()):
        return float(f"{bare[:-4]}e{bare[-4:]}")
    try:
        return float(re.sub(r"(?<=[\d.])[dD](?=[-+]?\d)", "e", text))  # Fortran writes 1.5D+03
    except ValueError:
        try:
            return json.loads(text)
        except ValueError:
            raise ValueError(f"{reprlib.repr(text.strip())} is neither a number nor JSON") from None
