"""Finding a column by the name that a user gives it."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from enum import IntEnum
from typing import NamedTuple

from surrogate.errors import InputError

# T (K), T(K), T[K], or EnergyPlus' T [C](Hourly). But y[0] and y(1) are entries of a vector.
_UNIT_AT_END = re.compile(r"(\s+|(?![(\[][-+.,\d]+[)\]]$))(\([^()]*\)|\[[^\[\]]*\](\(\w+\))?)$")


class Spelling(IntEnum):
    """How a column's name departs from the one that is asked for, the closest first."""

    AS_TYPED = 0
    WITH_UNIT = 1
    OTHER_CASE = 2
    OTHER_CASE_WITH_UNIT = 3


class Match(NamedTuple):
    columns: list[str]  # several, if they have an equal claim
    spelling: Spelling


def best_match(name: str, columns: Iterable[str]) -> Match | None:
    columns = list(dict.fromkeys(columns))
    spellings = {column: found for column in columns if (found := _spelling(name, column)) is not None}
    if not spellings:
        return None
    best = min(spellings.values())
    matched = [column for column, spelling in spellings.items() if spelling is best]
    if best >= Spelling.OTHER_CASE and len(name) == 1:
        # In a symbol the case has a meaning: T may be T_K or Temp as well as t. But y is hardly yield.
        longer = re.compile(re.escape(name) + ("." if name.isupper() else r"[\W_]"))
        matched += filter(longer.match, columns)
    return Match(matched, best)


def find_columns(names: Collection[str], columns: Iterable[str]) -> dict[str, str]:
    """The column of each name that has one. A column goes to the name that is closest to it, and a tie is refused."""
    free = dict.fromkeys(columns)
    found = {name: name for name in names if name in free}
    lacking = [name for name in names if name not in found]
    for spelling in Spelling:
        left = [column for column in free if column not in found.values()] if lacking else []
        for name in list(lacking):
            match = best_match(name, left)
            if match is None or match.spelling is not spelling:
                continue
            if len(match.columns) > 1:
                raise InputError(f"{may_mean(name, match.columns)}; use the same name in both places")
            for other in (other for other, column in found.items() if column == match.columns[0]):
                raise InputError(
                    f"the column {found[other]!r} may be {other!r} or {name!r}; give it one of these names"
                )
            found[name] = match.columns[0]
            lacking.remove(name)
    return found


def may_mean(name: str, columns: Iterable[str]) -> str:
    return f"{name!r} may mean the column {' or '.join(map(repr, columns))}"


def alike_but_for_case(name: str, other: str) -> bool:
    return _composed(name).casefold() == _composed(other).casefold()


def _spelling(name: str, column: str) -> Spelling | None:
    name, column = _composed(name), _composed(column)
    if name[:1].casefold() != column[:1].casefold():
        return None
    bare = _UNIT_AT_END.sub("", column)
    if name in (column, bare):
        return Spelling.AS_TYPED if name == column else Spelling.WITH_UNIT
    if alike_but_for_case(name, column):
        return Spelling.OTHER_CASE
    return Spelling.OTHER_CASE_WITH_UNIT if alike_but_for_case(name, bare) else None


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()  # macOS keeps an accent apart from its letter
