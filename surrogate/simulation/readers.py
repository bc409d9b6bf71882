"""Reading a run's outputs from what a program left in its folder."""

import json
import math
import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from surrogate.errors import InputError
from surrogate.simulation.outcome import Outcome, to_outcome

STDOUT, STDERR = "stdout.txt", "stderr.txt"


@dataclass(frozen=True)
class Reader:
    """Where one output is found: the last match of a pattern, or else the last line."""

    pattern: str | None = None
    file: str = STDOUT

    def read(self, folder: Path) -> Any:
        """The number or JSON value. Raises ValueError with the reason if there is none."""
        path = folder / self.file
        if not path.is_file():
            raise ValueError(f"{self.file} was not written")
        text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
        if self.pattern is not None:
            matches = re.findall(self.pattern, text, flags=re.MULTILINE)
            if not matches:
                raise ValueError(f"nothing in {self.file} matches its pattern")
            return _parse(matches[-1])
        if not text:
            raise ValueError(f"{self.file} is empty")
        try:
            return json.loads(text)  # perhaps spread over many lines
        except ValueError:
            return _parse(text.splitlines()[-1])


def as_readers(outputs: Mapping[str, Any] | None) -> dict[str, Reader]:
    if outputs is None:
        return {}
    if not isinstance(outputs, Mapping):
        raise InputError(f"outputs must be a dict from name to {{'pattern': ..., 'file': ...}}, got {outputs!r}")
    return {name: _as_reader(name, entry) for name, entry in outputs.items()}


def read_outputs(readers: Mapping[str, Reader], folder: Path) -> Outcome:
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


def _as_reader(name: str, entry: Any) -> Reader:
    if isinstance(entry, str):
        entry = {"pattern": entry}
    if not isinstance(entry, Mapping) or not entry or entry.keys() - {"pattern", "file"}:
        raise InputError(f"output {name!r}: give a pattern, a file or both, got {entry!r}")
    file = PurePath(entry.get("file") or STDOUT)
    if file.is_absolute() or ".." in file.parts:
        raise InputError(f"output {name!r}: every run would share the file {file}; name one inside the run's folder")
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
    return Reader(pattern, file.as_posix())


def _parse(text: str) -> Any:
    try:
        return float(re.sub(r"(?<=[\d.])[dD](?=[-+]?\d)", "e", text))  # Fortran writes 1.5D+03
    except ValueError:
        try:
            return json.loads(text)
        except ValueError:
            raise ValueError(f"{reprlib.repr(text.strip())} is neither a number nor JSON") from None
