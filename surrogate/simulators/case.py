"""The files that go into each run's folder."""

import os
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from surrogate.errors import InputError
from surrogate.simulators.templates import fill

STORE_FILE = "runs.sqlite"
RUN_FILE = "run.json"
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Case:
    """Sources by their place in a run's folder."""

    files: dict[str, Path]  # folders too, so that empty ones are made
    templates: dict[str, Path]

    def write(self, folder: Path, values: Mapping[str, object] | None) -> None:
        """Copy everything into a folder, with the templates filled in unless `values` is None."""
        folder.mkdir(parents=True, exist_ok=True)
        for place, source in {**self.files, **self.templates}.items():
            target = folder / place
            if source.is_dir():
                target.mkdir(parents=True, exist_ok=True)
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if place in self.templates and values is not None:
                target.write_bytes(fill(source.read_bytes(), values))
            else:
                shutil.copyfile(source, target)
            target.chmod(stat.S_IMODE(source.stat().st_mode))

    def snapshot(self, folder: Path) -> "Case":
        """A private copy, so that an edit during a study cannot reach its later runs."""
        self.write(folder, None)
        return Case({p: folder / p for p in self.files}, {p: folder / p for p in self.templates})


def gather(base: Path, templates: Sequence[PathLike], files: Sequence[PathLike], leave_out: Collection[str]) -> Case:
    """Find the sources. `leave_out` names places where a copy, such as an old result, would mislead."""
    copied = _places(base, files, "files")
    filled = {place: source for place, source in _places(base, templates, "templates").items() if source.is_file()}
    return Case({p: source for p, source in copied.items() if p not in leave_out and p not in filled}, filled)


def _places(base: Path, paths: Sequence[PathLike], role: str) -> dict[str, Path]:
    places: dict[str, Path] = {}
    for given in map(Path, paths):
        source = base / given
        if not source.exists():
            raise InputError(f"{role}: {source} does not exist")
        # A path from outside has no place of its own in a run's folder, and goes to the top.
        top = Path(Path(os.path.abspath(source)).name) if given.is_absolute() or ".." in given.parts else given
        for path in _walk(source, ()):
            place = (top / path.relative_to(source)).as_posix()
            if not places.setdefault(place, path).samefile(path):
                raise InputError(f"{role}: {places[place]} and {path} would both be copied to {place}; rename one")
    return places


def _walk(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if not path.is_dir():
        if path.is_file():
            yield path
    elif path.resolve() not in above:  # a link back to a parent has no end
        yield path
        for child in sorted(path.iterdir()):
            if child.name not in ("__pycache__", ".git") and not _holds_runs(child):
                yield from _walk(child, (*above, path.resolve()))


def _holds_runs(path: Path) -> bool:
    """Results and handed-out folders may lie inside a case folder, and are no part of the model."""
    return path.is_dir() and (
        path.suffix == ".results" or (path / STORE_FILE).exists() or any(path.glob(f"[0-9]*/{RUN_FILE}"))
    )
