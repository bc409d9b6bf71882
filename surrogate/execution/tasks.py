"""What passes between the runner and the places where runs are done."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from surrogate.errors import InputError
from surrogate.execution.unpacking import Refusal, unpack
from surrogate.simulators.outcome import Outcome

GRACE = 5  # seconds for an idle worker to flush its files and leave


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


def check_packed(packed: bytes) -> None:
    unpack(packed).check()


def run_packed(packed: bytes, task: Task) -> list[Outcome]:
    try:
        return unpack(packed).run(task.numbers, task.rows)
    except Refusal as refusal:
        raise InputError(str(refusal)) from None
