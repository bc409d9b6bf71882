"""Finding a column by the name that a user gives it."""

import unicodedata
from collections.abc import Iterable


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name, or else the only one that differs from it in letter case alone."""
    alike = {column for column in columns if _folded(column) == _folded(name)}
    if name in alike:
        return name
    return alike.pop() if len(alike) == 1 else None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS keeps an accent apart from its letter
