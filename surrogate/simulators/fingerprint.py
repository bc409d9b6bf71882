"""What a model was when its runs were made."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

Stamp = tuple[int, int] | None


@dataclass(frozen=True)
class Fingerprint:
    """A digest for each named part, so that a change can be named.

    A part that holds others covers the list of their names, so only the parts that both sides have are compared.
    """

    kind: str
    parts: dict[str, str]
    opaque: list[str] = field(default_factory=list)  # objects in which a change would go unseen
    modules: list[str] = field(default_factory=list)  # the user's own, which the model refers to
    stamps: dict[Path, Stamp] = field(default_factory=dict)  # files that runs read in place, so cannot be held fixed
    code: dict[str, str] = field(default_factory=dict)  # a part's digest, to one that leaves out comments and layout

    def touched(self) -> list[str]:
        """The files that have been written to since this fingerprint was taken."""
        return [str(path) for path, before in self.stamps.items() if stamp(path) != before]

    def changes(self, other: "Fingerprint", ignore: Collection[str] = ()) -> list[str]:
        if self.kind != other.kind:
            return [f"a {other.kind} became a {self.kind}"]
        shared = (name for name in self.parts if name in other.parts and name not in ignore)
        edited = (name for name in shared if self.parts[name] != other.parts[name])
        return [name for name in edited if self.code_of(name) != other.code_of(name)]

    def code_of(self, name: str) -> str:
        return self.code.get(self.parts[name], self.parts[name])

    @property
    def digest(self) -> str:
        return text_digest(repr(sorted(self.parts.items())))


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def text_digest(text: str | bytes) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace") if isinstance(text, str) else text).hexdigest()


def file_digest(path: Path) -> str:
    try:
        with open(path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except PermissionError:  # a licensed program may be run, but not read
        return text_digest(f"{path.stat().st_size} bytes at {path.stat().st_mtime}")
