"""The errors and warnings that users catch."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it and the way out."""


class UnreliableResultWarning(UserWarning):
    """A result was returned whose indices cannot be trusted."""


class StudyError(RuntimeError):
    """A study cannot go on: its model always fails, its workers are gone, or another process holds it."""
