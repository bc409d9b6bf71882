"""Doing runs on the user's own executor, which is left running afterwards."""

import os
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

from surrogate.errors import InputError, StudyError
from surrogate.execution.fleet import RESUME
from surrogate.execution.isolation import IsolatedJob, dismiss_children
from surrogate.execution.tasks import Ended, Task, run_timed
from surrogate.execution.workers import allow_open_files
from surrogate.simulators.model import Job
from surrogate.simulators.outcome import worker_died

LOOK_EVERY = 1  # seconds between looks at an executor from which nothing comes back


def shares_memory(executor: Any) -> bool:
    return isinstance(executor, ThreadPoolExecutor)


class Borrowed:
    capacity = 2048

    def __init__(self, executor: Any, job: Job) -> None:
        self._executor = executor
        self._job = job
        self._flying: dict[Future, Task] = {}
        self._done: SimpleQueue[Future] = SimpleQueue()
        if shares_memory(executor):
            allow_open_files(self.width())

    def width(self) -> int:
        return getattr(self._executor, "_max_workers", None) or os.cpu_count() or 1

    def start(self, task: Task) -> None:
        future = submit(self._executor, partial(run_timed, self._job, task))
        self._flying[future] = task
        future.add_done_callback(self._done.put)

    def collect(self, block: bool) -> Ended:
        ended: Ended = []
        while not self._done.empty() or (block and not ended):
            try:
                future = self._done.get(timeout=LOOK_EVERY)  # on Windows, Ctrl-C cannot break an endless wait
            except Empty:
                continue
            if not future.cancelled() and future.exception() is None:
                ended.append((self._flying.pop(future), future.result()))
            elif lost_its_workers(future):
                ended.append((self._flying.pop(future), [worker_died(str(future.exception()))]))
            elif ended:  # hand over the good runs first
                self._done.put(future)
                break
            else:
                del self._flying[future]
                raise_trouble(future)
        return ended

    def close(self) -> None:
        for future in list(self._flying):
            future.cancel()
        if isinstance(self._job, IsolatedJob):
            dismiss_children(self._job.token)


def submit(executor: Any, call: partial) -> Future:
    try:
        return executor.submit(call)
    except RuntimeError as error:
        raise StudyError(f"the executor takes no more runs: {error}") from error


def lost_its_workers(future: Future) -> bool:
    return not future.cancelled() and type(future.exception()).__name__ == "KilledWorker"


def raise_trouble(future: Future) -> NoReturn:
    """The executor's trouble is not the run's fault, so it stops the study and fails no run."""
    if future.cancelled():
        raise StudyError("the executor cancelled a run; has the cluster been shut down?")
    error = future.exception()
    assert error is not None
    if isinstance(error, InputError | StudyError | KeyboardInterrupt):
        raise error
    advice = RESUME if isinstance(error, BrokenExecutor) else "Its workers need the same Python and packages as ours"
    raise StudyError(f"the executor could not do a run: {type(error).__name__}: {error}. {advice}") from error
