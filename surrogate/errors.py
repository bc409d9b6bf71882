"""The errors and warnings that users catch."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it and the way out."""


class UnreliableResultWarning(UserWarning):
    """A result was returned whose indices cannot be trusted."""


class ExtrapolationWarning(UserWarning):
    """A prediction was asked for outside the range that the surrogate was fitted for."""


class StudyError(RuntimeError):
    """A study cannot go on: its model always fails, its workers are gone, or another process holds it."""


@contextmanager
def located(before: str = "", after: str = "") -> Iterator[None]:
    """Add to an InputError the input or the file that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{before}{error}{after}") from None
