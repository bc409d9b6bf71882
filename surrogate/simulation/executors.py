"""Doing runs on the user's own executor or Dask cluster, which is left running afterwards."""

import os
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any

from surrogate.errors import InputError, StudyError
from surrogate.simulation.tasks import Ended, Job, Task, run_packed, worker_died
from surrogate.simulation.workers import LocalWorkers


def check_executor(executor: Any) -> None:
    if not callable(getattr(executor, "submit", None)):
        raise InputError(f"executor must be a concurrent.futures.Executor or a Dask client, got {executor!r}")


def shares_memory(executor: Any) -> bool:
    return isinstance(executor, ThreadPoolExecutor)


class Borrowed:
    """`job` is packed, unless the executor shares this process's memory."""

    capacity = 2048

    def __init__(self, executor: Any, job: Job | bytes) -> None:
        self._client = executor if hasattr(executor, "get_executor") else None
        # Dask would take equal calls for one, and answer a retry from its cache.
        self._executor = self._client.get_executor(pure=False) if self._client else executor
        self._job = job
        self._flying: dict[Future, Task] = {}
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._stand_in: LocalWorkers | None = None
        self._local = type(executor).__name__ in ("ProcessPoolExecutor", "_ReusablePoolExecutor")

    def width(self) -> int:
        if self._client is not None:
            return max(1, sum(self._client.nthreads().values()))
        return getattr(self._executor, "_max_workers", None) or os.cpu_count() or 1

    def start(self, task: Task) -> None:
        if self._stand_in is not None:
            return self._stand_in.start(task)
        job = self._job
        call = partial(run_packed, job, task) if isinstance(job, bytes) else partial(job.run, task.numbers, task.rows)
        try:
            future = self._executor.submit(call)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        except RuntimeError as error:
            raise StudyError(f"the executor takes no more runs: {error}") from error
        self._flying[future] = task
        future.add_done_callback(self._done.put)

    def collect(self, block: bool) -> Ended:
        if self._stand_in is not None and not self._flying:
            return self._stand_in.collect(block)
        ended: Ended = []
        while not self._done.empty() or (block and not ended):
            future = self._done.get()
            if not future.cancelled() and future.exception() is None:
                ended.append((self._flying.pop(future), future.result()))
            elif ended:  # it may raise, so hand over the good runs first
                self._done.put(future)
                break
            else:
                task = self._flying.pop(future)
                return [(task, worker_died(task, self._death(future)))]
        return ended

    def close(self) -> None:
        for future in list(self._flying):
            future.cancel()
        if self._stand_in is not None:
            self._stand_in.close()

    def _death(self, future: Future) -> str:
        """How the worker died. Any other trouble is not the run's fault, so it stops the study and fails no run."""
        if future.cancelled():
            raise StudyError("the executor cancelled a run; has the cluster been shut down?")
        error = future.exception()
        assert error is not None
        if type(error).__name__ == "KilledWorker":
            return str(error)
        if isinstance(error, BrokenExecutor) and self._local and isinstance(self._job, bytes):
            # One death ends a process pool for good, so go on with as many workers of our own.
            if self._stand_in is None:
                self._stand_in = LocalWorkers(self._job, self.width(), None, divert_stdout=False)
                self.capacity = self._stand_in.capacity
            return str(error)
        if isinstance(error, InputError | StudyError | KeyboardInterrupt):
            raise error
        raise StudyError(
            f"the executor could not do a run: {type(error).__name__}: {error}. "
            "Its workers need the same Python and packages as this process"
        ) from error
