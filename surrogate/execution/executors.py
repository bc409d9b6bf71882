"""Doing runs on the user's own executor or Dask cluster, which is left running afterwards."""

import os
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from surrogate.errors import InputError, StudyError
from surrogate.execution.isolation import IsolatedJob, dismiss_children
from surrogate.execution.tasks import Ended, Task
from surrogate.execution.workers import allow_open_files
from surrogate.simulators.model import Job
from surrogate.simulators.outcome import Outcome, worker_died

_LOOK_EVERY = 1  # seconds between looks at a cluster from which nothing comes back
_QUIET = 4  # seconds without workers that go unremarked, as a crashed one is back by then
_RESTART = 10  # seconds in which a cluster that we can see into replaces a worker, if it means to
_UNSEEN_RESTART = 300  # the same for a bare scheduler, whose workers someone must start again
_RESUME = "The finished runs are stored; start workers, and then the study again"


def shares_memory(executor: Any) -> bool:
    return isinstance(executor, ThreadPoolExecutor)


class Borrowed:
    capacity = 2048

    def __init__(self, executor: Any, job: Job) -> None:
        self._client = executor if hasattr(executor, "get_executor") else None
        # Dask would take equal calls for one, and answer a retry from its cache.
        self._executor = self._client.get_executor(pure=False) if self._client else executor
        self._job = job
        self._flying: dict[Future, Task] = {}
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._had_workers = False
        self._deserted = 0  # seconds for which no worker has been there
        if shares_memory(executor):
            allow_open_files(self.width())

    def width(self) -> int:
        if self._client is not None:
            threads = sum(self._client.nthreads().values())
            self._had_workers |= threads > 0
            return max(1, threads)
        return getattr(self._executor, "_max_workers", None) or os.cpu_count() or 1

    def start(self, task: Task) -> None:
        call = partial(self._job.run, task.numbers, task.rows)
        if self._client is not None:
            call = partial(_at_most_once, call, f"surrogate-{os.urandom(8).hex()}")
        try:
            future = self._executor.submit(call)
        except RuntimeError as error:
            raise StudyError(f"the executor takes no more runs: {error}") from error
        self._flying[future] = task
        future.add_done_callback(self._done.put)

    def collect(self, block: bool) -> Ended:
        ended: Ended = []
        while not self._done.empty() or (block and not ended):
            try:
                future = self._done.get(timeout=_LOOK_EVERY)
            except Empty:
                if self._client is not None:
                    self._mind_workers(self._client)
                continue
            self._deserted = 0
            if not future.cancelled() and future.exception() is None:
                ended.append((self._flying.pop(future), future.result()))
            elif ended:  # it may raise, so hand over the good runs first
                self._done.put(future)
                break
            else:
                return [(self._flying.pop(future), [_death(future)])]
        return ended

    def close(self) -> None:
        for future in list(self._flying):
            future.cancel()
        if isinstance(self._job, IsolatedJob):
            dismiss_children(self._job.token)
            if self._client is not None and self._client.status == "running":
                with suppress(Exception):  # out of reach, they leave once they have been idle for a while
                    self._client.run(dismiss_children, self._job.token, on_error="ignore")

    def _mind_workers(self, client: Any) -> None:
        """Dask itself waits for ever, and in silence, when no worker is left."""
        try:
            present = bool(client.nthreads())
        except Exception as error:  # Dask has several errors for a closed connection
            raise StudyError(f"the Dask scheduler no longer answers: {error}. {_RESUME}") from error
        self._had_workers |= present
        self._deserted = 0 if present else self._deserted + _LOOK_EVERY
        patience = _patience(client.cluster, self._had_workers)
        if self._deserted == _QUIET:
            limit = "until one comes" if patience is None else f"up to {patience} s for one"
            warnings.warn(f"The Dask cluster has no workers. {len(self._flying)} runs wait {limit}.", stacklevel=1)
        elif patience is not None and self._deserted > patience:
            raise StudyError(f"the Dask cluster has no workers, and none came in {patience} s. {_RESUME}")


def _patience(cluster: Any, had_workers: bool) -> int | None:
    """Seconds to wait for a worker, or None while some are on their way, as from a batch system's queue."""
    if not isinstance(requested := getattr(cluster, "workers", None), dict):
        return _UNSEEN_RESTART if had_workers else None
    adapts = getattr(getattr(cluster, "_adaptive", None), "periodic_callback", None) is not None
    coming = any(worker.status.name not in ("closing", "closed", "failed") for worker in list(requested.values()))
    return None if adapts or coming else _RESTART


def _at_most_once(call: Callable[[], list[Outcome]], name: str) -> list[Outcome]:
    """Dask gives a task whose worker died to three more. Whether a run is tried again is the runner's choice."""
    from distributed import Event

    begun = Event(name)
    if begun.is_set():
        begun.clear()
        return [worker_died("Its Dask worker left while it ran.")]
    begun.set()
    try:
        return call()
    finally:
        with suppress(Exception):  # tidying up is not worth a finished run
            begun.clear()


def _death(future: Future) -> Outcome:
    """A worker's death. Any other trouble is not the run's fault, so it stops the study and fails no run."""
    if future.cancelled():
        raise StudyError("the executor cancelled a run; has the cluster been shut down?")
    error = future.exception()
    assert error is not None
    if type(error).__name__ == "KilledWorker":
        return worker_died(str(error))
    if isinstance(error, InputError | StudyError | KeyboardInterrupt):
        raise error
    advice = _RESUME if isinstance(error, BrokenExecutor) else "Its workers need the same Python and packages as ours"
    raise StudyError(f"the executor could not do a run: {type(error).__name__}: {error}. {advice}") from error
