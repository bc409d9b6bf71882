"""What passes between the runner and the places where runs are done."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Protocol

from surrogate.errors import InputError
from surrogate.execution.unpacking import Refusal, unpack
from surrogate.simulators.model import Job
from surrogate.simulators.outcome import Outcome
from surrogate.simulators.python_job import PythonJob

GRACE = 5  # seconds for an idle worker to flush its files and leave
_MOST_FILES = 20  # that are noted of a run; a solver's input is among the first


@dataclass(frozen=True, eq=False)
class Task:
    """One run, or several of a vectorized model."""

    numbers: list[int]
    rows: list[Sequence[object]]
    second_try: bool = False


Ended = list[tuple[Task, list[Outcome]]]


class Pool(Protocol):
    capacity: int  # tasks that may be in flight

    def width(self) -> int:
        """How many tasks run at the same time, as far as is known."""

    def start(self, task: Task) -> None: ...

    def collect(self, block: bool) -> Ended:
        """The tasks that have ended since the last call."""

    def close(self) -> None:
        """End whatever is still in flight."""


def run_timed(job: Job, task: Task) -> list[Outcome]:
    """The runs of one call share its time. A job that passes its runs on to a subprocess has had them timed there."""
    began = time.perf_counter()
    outcomes = job.run(task.numbers, task.rows)
    seconds = (time.perf_counter() - began) / len(task.numbers)
    return [replace(outcome, seconds=seconds) if outcome.seconds is None else outcome for outcome in outcomes]


def check_packed(packed: bytes) -> None:
    unpack(packed).check()


def run_packed(packed: bytes, task: Task) -> list[Outcome]:
    try:
        job, written = unpack(packed), _watch_files()
        written.clear()
        outcomes = run_timed(job, task)
    except Refusal as refusal:
        raise InputError(str(refusal)) from None
    files = frozenset((os.getpid(), path) for path in list(written))
    return [replace(outcome, written=files) for outcome in outcomes] if isinstance(job, PythonJob) else outcomes


@cache
def _watch_files() -> set[str]:
    """From now on, holds the files that this worker opens to write them from the start."""
    written: set[str] = set()

    def note(event: str, details: tuple) -> None:
        if (
            event == "open"
            and details[2] & os.O_TRUNC
            and not isinstance(details[0], int)
            and len(written) < _MOST_FILES
        ):
            with suppress(OSError):
                written.update({os.path.abspath(os.fsdecode(details[0]))} - {os.path.abspath(os.devnull)})

    sys.addaudithook(note)
    return written
