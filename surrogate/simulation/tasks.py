"""What passes between the runner and the places where runs are done."""

import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import cloudpickle

from surrogate.errors import InputError
from surrogate.simulation.outcome import Outcome

_packing = threading.Lock()


class Job(Protocol):
    """A model, ready to run."""

    def check(self) -> None:
        """Load what is needed, and raise if no run could succeed."""

    def run(self, numbers: Sequence[int], rows: Sequence[Sequence[object]]) -> list[Outcome]:
        """One outcome for each row. It raises only for what should stop the study."""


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


def worker_died(task: Task, detail: str) -> list[Outcome]:
    return [Outcome(cause="its worker process died", detail=detail, lost=True)] * len(task.numbers)


def pack(job: Job, user_modules: Sequence[str]) -> bytes:
    """The job with the user's own modules as they are in memory.

    By default a worker would import them from disk, and run other code than was fingerprinted.
    """
    with _packing:
        theirs = cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in user_modules if name in sys.modules and name not in theirs]
        modules = [
            module for module in modules if not (getattr(module, "__file__", "") or "").endswith((".so", ".pyd"))
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(job)
        except Exception:  # a module may hold a lock or a C library, which only an import can make anew
            pass
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise InputError(
            f"the model cannot be sent to another process ({error}). Create that object inside the model, "
            "or do without workers, executor and timeout"
        ) from None


@lru_cache(maxsize=1)
def unpack(packed: bytes) -> Job:
    return cloudpickle.loads(packed)


def run_packed(packed: bytes, task: Task) -> list[Outcome]:
    return unpack(packed).run(task.numbers, task.rows)
