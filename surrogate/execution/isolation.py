"""A Python model on someone else's executor, in a process of its own.

There it can be timed out, a crash costs no worker, and runs on a worker's threads share no globals.
Dask's workers may not use `multiprocessing`, so it is a plain subprocess, which serves one run after another.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from surrogate.execution.tasks import GRACE, Task, check_packed, run_packed
from surrogate.simulators.outcome import Outcome, timed_out, worker_died
from surrogate.simulators.processes import CHECK_EVERY, ProcessGroup, deadline_after

_LONGEST_IDLE = 30  # seconds; outlasts the choice of a batch, and frees the memory of a study that has gone

_children: dict["_Child", threading.Timer | None] = {}  # an idle one has a timer, which dismisses it
_lock = threading.Lock()


@dataclass(frozen=True)
class IsolatedJob:
    packed: bytes
    timeout: float | None
    study: str
    token: bytes = field(default_factory=lambda: os.urandom(8))

    def check(self) -> None:
        """The job is loaded and checked in each subprocess."""

    def run(self, numbers: Sequence[int], rows: Sequence[Sequence[object]]) -> list[Outcome]:
        child = self._child()
        try:
            if not child.loaded:  # first, so that imports do not count against the timeout
                child.ask(self.packed, None)
                child.loaded = True
            outcomes = child.ask(Task(list(numbers), list(rows)), self.timeout and self.timeout * len(rows))
        except BaseException as error:
            _dismiss(lambda other, timer: other is child)
            if isinstance(error, _Overdue):
                return [timed_out(self.timeout or 0)]
            if isinstance(error, _Died):
                return [worker_died(f"It left with status {child.process.wait()}.")]
            raise
        rest: threading.Timer = threading.Timer(_LONGEST_IDLE, _dismiss, [lambda other, timer: timer is rest])
        rest.daemon = True
        with _lock:
            if child in _children:
                _children[child] = rest
                rest.start()
        return outcomes

    def _child(self) -> "_Child":
        with _lock:
            for child, timer in _children.items():
                if timer is not None and child.token == self.token and child.process.poll() is None:
                    timer.cancel()
                    break
            else:
                child = _Child(self.token, self.study)
            _children[child] = None
            return child


def dismiss_children(token: bytes) -> None:
    """End the subprocesses that serve one job in this process."""
    _dismiss(lambda child, timer: child.token == token)


def _dismiss(is_meant: Callable[["_Child", threading.Timer | None], bool]) -> None:
    with _lock:
        leaving = {child: _children.pop(child) for child, timer in list(_children.items()) if is_meant(child, timer)}
    for child, timer in leaving.items():
        if timer is not None:
            timer.cancel()
        child.close(idle=timer is not None)


class _Overdue(Exception):
    pass


class _Died(Exception):
    pass


class _Child:
    def __init__(self, token: bytes, study: str) -> None:
        self.token, self.loaded = token, False
        self.group = ProcessGroup(study)
        self.process: Any = self.group.start(
            [sys.executable, "-m", __name__],
            env={"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._answers: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, question: object, seconds: float | None) -> Any:
        deadline = deadline_after(seconds)
        with suppress(OSError, ValueError):  # it has died or been dismissed, which the wait below finds
            pickle.dump(question, self.process.stdin)
            self.process.stdin.flush()
        while True:
            try:
                answer = self._answers.get(timeout=CHECK_EVERY)
            except Empty:
                if self.process.poll() is not None:
                    raise _Died from None
                if time.monotonic() > deadline:
                    raise _Overdue from None
            else:
                if isinstance(answer, BaseException):
                    raise answer
                return answer

    def close(self, idle: bool) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            self.process.stdin.close()
            self.process.wait(GRACE if idle else 0)
        if not idle or self.process.returncode is None:
            self.group.kill()
        self.group.close()
        self.process.wait()

    def _listen(self) -> None:
        with self.process.stdout, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._answers.put(pickle.load(self.process.stdout))


def _serve() -> None:
    # The pipes are moved aside, out of reach of a model that prints or reads.
    with open(os.dup(0), "rb") as questions, open(os.dup(1), "wb") as answers, suppress(EOFError):
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        packed = pickle.load(questions)
        call: Callable[[], object] = partial(check_packed, packed)
        while True:
            try:
                answer = call()
            except (Exception, KeyboardInterrupt) as error:
                answer = error
            answers.write(pickle.dumps(answer))
            answers.flush()
            call = partial(run_packed, packed, pickle.load(questions))


if __name__ == "__main__":
    _serve()
