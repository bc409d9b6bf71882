"""Finding a column by the name that a user gives it."""

from collections.abc import Iterable


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name, or else the only one that differs from it in letter case alone."""
    alike = {column for column in columns if column.casefold() == name.casefold()}
    if name in alike:
        return name
    return alike.pop() if len(alike) == 1 else None
