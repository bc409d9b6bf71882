"""The SQLite file that holds a study's runs."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surrogate.errors import InputError, StudyError
from surrogate.simulators.case import STORE_FILE
from surrogate.simulators.outcome import Outcome
from surrogate.storage import arrays
from surrogate.storage.locks import is_writable, locked, why_no_locks

FORMAT_VERSION = 3
MAIN = "main"  # the series that trains the surrogate
# How a run came about. ADDED is a user's run that passes for a sample of the inputs. KEPT is no such sample: it is a
# user's run from another design, or was planned for distributions that have since been edited.
SOBOL, ADAPTIVE, ADDED, KEPT = "sobol", "chosen", "added", "kept"
# OPEN holds a Sobol' point until an adaptive run replaces it. If none does, it becomes SPARE.
OPEN, SPARE = "open", "spare"
PAIRED = "paired"  # a space-filling run with some inputs drawn again, to show whether those can be fixed
_DAMAGED = f"its record in {STORE_FILE} is damaged"  # the cause of such a run's failure
_APPLICATION_ID = 0x53555252  # "SURR"
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE runs (
    series TEXT NOT NULL,
    number INTEGER NOT NULL,
    x TEXT NOT NULL,
    design TEXT NOT NULL,
    handed_out INTEGER NOT NULL DEFAULT 0,
    outputs TEXT,
    several INTEGER NOT NULL DEFAULT 0,
    cause TEXT NOT NULL DEFAULT '',
    detail TEXT NOT NULL DEFAULT '',
    checksum INTEGER NOT NULL,
    seconds REAL,
    PRIMARY KEY (series, number)
);
{arrays.SCHEMA};
"""


@dataclass(frozen=True)
class Run:
    series: str
    number: int  # from 1, without gaps
    x: list[float]  # encoded inputs
    design: str  # one of those above
    handed_out: bool = False  # given to the user to do elsewhere
    outcome: Outcome | None = None  # None while pending

    @property
    def adaptive(self) -> bool:
        """Whether it is no sample of the inputs."""
        return self.design in (ADAPTIVE, KEPT, PAIRED)

    @property
    def open(self) -> bool:
        return self.design == OPEN and self.outcome is None and not self.handed_out

    @property
    def usable(self) -> bool:
        return self.outcome is not None and self.outcome.usable


class RunStore:
    """Every change is one transaction, on disk before the call returns unless inside `transaction`."""

    def __init__(self, connection: sqlite3.Connection, directory: Path, read_only: bool = False) -> None:
        self._connection = connection
        self.directory = directory
        self.read_only = read_only  # the connection is to a copy in memory, which takes settings but no runs
        self.missing: list[float] | None = self.setting("missing")  # outputs that are read as failures
        self._outcomes: dict[tuple[Any, ...], Outcome] = {}  # by all that a row says of them, as reading is costly

    def take_as_failures(self, missing: list[float] | None) -> None:
        """The runs keep the values that they gave, so this can be taken back. None leaves it as it was."""
        self.missing = self.missing if missing is None else missing
        self._outcomes.clear()

    def check_writable(self) -> None:
        if self.read_only:
            raise InputError(
                f"the study in {self.directory} is read-only, so it can take no more runs. Copy it to a folder that "
                "you may write to, or see its stored result with `surrogate report` (Study.result in Python)"
            )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def setting(self, name: str, default: Any = None) -> Any:
        row = self._connection.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        try:
            return default if row is None else json.loads(row[0])
        except ValueError:
            raise _damaged(self.directory, f"its {name} cannot be read") from None

    def set(self, **settings: Any) -> None:
        changed = [(name, json.dumps(value)) for name, value in settings.items() if value != self.setting(name)]
        if changed:
            with self.transaction():
                self._connection.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", changed)

    def runs(self, series: str | None = MAIN) -> list[Run]:
        """One series, or all for None, in order of number."""
        query = "SELECT * FROM runs WHERE ?1 IS NULL OR series = ?1 ORDER BY series, number"
        return [self._read(*row) for row in self._connection.execute(query, (series,)).fetchall()]

    def plan(self, series: str, x: Iterable[Sequence[float]], designs: Iterable[str]) -> list[Run]:
        """Add pending runs to the end of a series."""
        with self.transaction():
            (last,) = self._connection.execute("SELECT max(number) FROM runs WHERE series = ?", (series,)).fetchone()
            rows = enumerate(zip(x, designs, strict=True), (last or 0) + 1)
            runs = [Run(series, k, list(map(float, row)), design) for k, (row, design) in rows]
            for run in runs:
                self.check_writable()
                text = json.dumps(run.x)
                self._connection.execute(
                    "INSERT INTO runs (series, number, x, design, checksum) VALUES (?, ?, ?, ?, ?)",
                    (series, run.number, text, run.design, _checksum(run.number, text, None)),
                )
        return runs

    def record(self, ended: Iterable[tuple[Run, Outcome | None]]) -> None:
        """Store outcomes. None makes a run pending again."""
        with self.transaction():
            for run, outcome in ended:
                self.check_writable()
                x, facts = json.dumps(run.x), outcome or Outcome()
                outputs = arrays.write_values(
                    self._connection, run.series, run.number, outcome.values if outcome else None
                )
                texts = [text.encode(errors="backslashreplace").decode() for text in (facts.cause, facts.detail)]
                checksum, seconds = _checksum(run.number, x, outputs), facts.seconds if facts.usable else None
                self._connection.execute(
                    "UPDATE runs SET x = ?, outputs = ?, several = ?, cause = ?, detail = ?, checksum = ?, seconds = ?"
                    " WHERE series = ? AND number = ?",
                    (x, outputs, facts.several, *texts, checksum, seconds, run.series, run.number),
                )

    def hand_out(self, runs: Iterable[Run]) -> None:
        with self.transaction():
            self._connection.executemany(
                "UPDATE runs SET handed_out = 1 WHERE series = ? AND number = ?", [(r.series, r.number) for r in runs]
            )

    def mark(self, designs: Mapping[int, str]) -> None:
        """Change how runs of the main series, by their numbers, count as having come about."""
        marks = [(design, MAIN, number) for number, design in designs.items()]
        self._connection.executemany("UPDATE runs SET design = ? WHERE series = ? AND number = ?", marks)

    def forget_runs(self) -> None:
        """Only for a study in which no run has given a value or been handed out."""
        self._connection.execute("DELETE FROM runs")
        self._connection.execute("DELETE FROM arrays")

    def _read(self, series: str, number: int, x: str, design: str, handed_out: int, *ending: Any) -> Run:
        outputs, several, cause, detail, checksum, *timing = ending  # a file of version 1 or 2 has no timing
        seconds = next((each for each in timing if isinstance(each, float)), None)
        if checksum != _checksum(number, x, outputs):  # a bad sector may leave the structure sound
            return Run(series, number, self._salvaged(x), design, bool(handed_out), Outcome(cause=_DAMAGED))
        key, outcome = (series, number, *ending), None
        if outputs is not None and (outcome := self._outcomes.get(key)) is None:
            values = arrays.read_values(self._connection, series, number, outputs)
            if values is None:
                outcome = Outcome(cause=_DAMAGED)
            else:
                outcome = Outcome(values, bool(several), cause, detail, seconds=seconds).without(self.missing)
                self._outcomes[key] = outcome
        return Run(series, number, json.loads(x), design, bool(handed_out), outcome)

    def _salvaged(self, x: str) -> list[float]:
        """A damaged run's inputs if they can be a run at all, and otherwise middle values, to hold its place."""
        marginals = self.setting("inputs")["marginals"]
        with suppress(ValueError, TypeError):
            row = [float(value) for value in json.loads(x)]
            if all(float(m["low"]) <= value <= float(m["high"]) for m, value in zip(marginals, row, strict=True)):
                return row
        return [each["nodes"][len(each["nodes"]) // 2] for each in marginals]


@contextmanager
def open_store(directory: Path, *, write: bool, create: bool = False, durable: bool = True) -> Iterator[RunStore]:
    """One writer at a time, and any number of readers beside it."""
    path = directory / STORE_FILE
    if not create and not path.exists():
        raise InputError(f"there is no study in {directory} yet")
    read_only = write and path.exists() and not is_writable(directory, path)
    # Only a writer of a lasting study cannot do without locks: nobody else knows a temporary directory.
    unlocked = (read_only or not write or not durable) and bool(why_no_locks(directory))
    with ExitStack() as stack:
        if write and not read_only and not unlocked:
            stack.enter_context(locked(directory))
        if not path.exists():
            _create(path)
        try:
            address = f"{path.absolute().as_uri()}?vfs=unix-none" if unlocked else path
            connection = sqlite3.connect(address, timeout=120, isolation_level=None, uri=unlocked)
            stack.enter_context(closing(connection))
            _check(connection, directory)
            if read_only:
                copy = stack.enter_context(closing(sqlite3.connect(":memory:", isolation_level=None)))
                connection.backup(copy)
                connection = copy
            connection.text_factory = lambda text: text.decode(errors="replace")  # damage is for checksums to find
            if write:
                # A rollback journal, since write-ahead logs do not work across the nodes of a network file system.
                connection.execute("PRAGMA journal_mode = PERSIST")
                connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
                _migrate(connection)
            yield RunStore(connection, directory, read_only)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise _damaged(directory, str(error)) from None
            raise StudyError(f"cannot use {path}: {error}. The runs stored so far are safe") from error


def _create(path: Path) -> None:
    """Built aside and then renamed, so that a kill leaves a whole file or none."""
    draft = path.with_suffix(".new")
    for leftover in (draft, path.with_name(f"{path.name}-journal")):
        leftover.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as connection:
        connection.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {_SCHEMA} COMMIT;")
    os.replace(draft, path)


def _migrate(connection: sqlite3.Connection) -> None:
    """Earlier releases lack only a column, and perhaps a table. Their rows are read as they are, and not rewritten."""
    if "seconds" not in (name for _, name, *_ in connection.execute("PRAGMA table_info(runs)").fetchall()):
        additions = f"{arrays.SCHEMA}; ALTER TABLE runs ADD COLUMN seconds REAL"
        connection.executescript(f"BEGIN IMMEDIATE; {additions}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")


def _check(connection: sqlite3.Connection, directory: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise _damaged(directory, "it holds no study")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(
            f"{directory / STORE_FILE} has format version {version}, newer than this surrogate reads "
            f"({FORMAT_VERSION}). It was left untouched; upgrade surrogate, or use another directory"
        )
    (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    if verdict != "ok" or version < 1 or not {"runs", "settings", *["arrays"] * (version > 1)} <= tables:
        raise _damaged(directory, "its tables are not whole")


def _checksum(number: int, x: str, outputs: str | None) -> int:
    return zlib.crc32(f"{number} {x} {outputs}".encode())


def _damaged(directory: Path, reason: str) -> InputError:
    return InputError(
        f"{directory / STORE_FILE} is damaged ({reason}). It was left untouched; restore a copy, or use another "
        "directory"
    )
