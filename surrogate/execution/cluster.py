"""Doing runs on a Dask cluster, whose workers may be batch jobs that end at any moment.

A run can lose its worker in two ways. If the worker crashed, the run may be to blame, and the runner is told. If the
worker's job ended, the run was cut off through no fault of its inputs: it is done again, and the runner never hears.
"""

import os
import pickle
import threading
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import astuple
from functools import lru_cache, partial
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle

from surrogate.checks import listed
from surrogate.errors import StudyError
from surrogate.execution.executors import LOOK_EVERY, Borrowed, lost_its_workers, raise_trouble, submit
from surrogate.execution.fleet import RESUME, Fleet, Seat
from surrogate.execution.isolation import IsolatedJob, dismiss_children
from surrogate.execution.tasks import Ended, Task, run_timed
from surrogate.simulators.model import Job
from surrogate.simulators.outcome import Outcome, worker_died

_MOST_CUTS = 3  # workers that may end over one run without finishing any, before it counts as too long for a job
_PAUSE_SHARE = 0.01  # of a good run's time, for which its outcome is held back
_LEAST_PAUSE, _LONGEST_PAUSE = 0.25, 2  # seconds; the least is for failures alone
_MOST_JOBS = 4  # that a worker keeps, for studies that share a cluster

_fetching = threading.Lock()  # so that a worker's threads fetch a job once between them

Note = list[str]  # the path of keys under which the scheduler holds where an attempt began


class DaskPool:
    capacity = Borrowed.capacity

    def __init__(self, client: Any, job: Job) -> None:
        self._client = client
        # Dask would take equal calls for one, and answer a retry from its cache.
        self._executor = client.get_executor(pure=False)
        self._job = job
        self._fleet = Fleet(client)
        self._notes = f"surrogate-{os.urandom(8).hex()}"
        # The scheduler holds the job, which may be large. Unlike scattered data, it then outlasts every worker.
        self._job_key = f"{self._notes}-job"
        with _asking_the_scheduler():
            client.set_metadata([self._job_key], cloudpickle.dumps(job))
        self._flying: dict[Future, tuple[Task, Note]] = {}
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._stranded: dict[Task, Seat] = {}  # their workers have left, and it is not yet known why
        self._proven: set[Seat] = set()  # the workers that have finished a run
        self._cuts: Counter[Task] = Counter()  # on workers that had not
        self._cuts_in_a_row: list[Task] = []  # the same, since any run last finished
        self._too_long: list[Task] = []
        self._widest = 1
        self._departures = 0  # that have been looked into
        self._next_look = 0.0
        self._warned = False

    def width(self) -> int:
        return max(1, self._fleet.threads())

    def start(self, task: Task) -> None:
        note = [self._notes, os.urandom(8).hex()]
        future = submit(self._executor, partial(_attempt, self._job_key, task, note))
        self._flying[future] = task, note
        future.add_done_callback(self._done.put)

    def collect(self, block: bool) -> Ended:
        ended: Ended = []
        while True:
            # By the clock, since jobs also end while the others keep runs coming.
            if not ended and time.monotonic() >= self._next_look and self._done.empty():
                ended += self._look()
            try:
                future = self._done.get(block and not ended, LOOK_EVERY)
            except Empty:
                if ended or not block:
                    return ended
                continue
            if future not in self._flying:  # withdrawn
                continue
            if not future.cancelled() and future.exception() is None and future.result() is not None:
                seat, outcomes = future.result()
                self._proven.add(seat)
                self._fleet.glimpse(seat)
                self._cuts_in_a_row.clear()
                ended.append((self._flying.pop(future)[0], outcomes))
            elif ended:  # it may raise, so hand over the good runs first
                self._done.put(future)
                return ended
            else:
                self._trace(future)

    def close(self) -> None:
        for future in list(self._flying):
            future.cancel()
        if isinstance(self._job, IsolatedJob):
            dismiss_children(self._job.token)
        if self._client.status == "running":
            with suppress(Exception):  # out of reach, subprocesses leave once they have been idle for a while
                self._client.set_metadata([self._notes], {})
                self._client.set_metadata([self._job_key], None)
                if isinstance(self._job, IsolatedJob):
                    self._client.run(_release, self._job.token, on_error="ignore")

    def _trace(self, future: Future) -> None:
        """Find the worker that a task has lost."""
        task, note = self._flying.pop(future)
        if future.cancelled() or (future.exception() is not None and not lost_its_workers(future)):
            raise_trouble(future)
        with _asking_the_scheduler():
            begun = self._client.get_metadata(note, None)
            self._fleet.take_roll(anew=True)
        if begun is None:  # Dask also gives up on a task that only waited at workers that left
            self.start(task)
        else:
            self._stranded[task] = seat = Seat(*begun)
            self._fleet.glimpse(seat)
            self._next_look = 0

    def _look(self) -> Ended:
        """Mind the workers, and return the runs under which one has crashed."""
        self._next_look = time.monotonic() + LOOK_EVERY
        with _asking_the_scheduler():
            self._fleet.take_roll()
            if self._departures != self._fleet.departures or self._fleet.deserted:
                self._withdraw_stranded()
            self._widest = max(self._widest, self.width())
            verdicts = {task: self._fleet.crashed(seat) for task, seat in self._stranded.items()}
        ended: Ended = []
        for task, crashed in verdicts.items():
            if crashed:
                del self._stranded[task]
                ended.append((task, [worker_died("Its Dask worker crashed while it ran.")]))
            elif crashed is not None:
                self._do_again(task, self._stranded.pop(task))
        if not ended:
            self._refuse_endless_runs()
            if waiting := len(self._flying) + len(self._stranded):
                self._fleet.mind(waiting)
        return ended

    def _withdraw_stranded(self) -> None:
        """Dask hands on the task of a worker that left, but perhaps only after all the others."""
        self._departures = self._fleet.departures
        begun = self._client.get_metadata([self._notes], {})
        self._fleet.take_roll(anew=True)  # after the notes, so that it lacks no newcomer that they name
        for future, (task, (_, attempt)) in list(self._flying.items()):
            if attempt in begun and not self._fleet.has(seat := Seat(*begun[attempt])) and future.cancel():
                del self._flying[future]
                self._stranded[task] = seat
                self._fleet.glimpse(seat)

    def _do_again(self, task: Task, seat: Seat) -> None:
        # A worker that has finished runs gave this one only the rest of its time, which says nothing of the run.
        if seat not in self._proven:
            self._cuts[task] += 1
            self._cuts_in_a_row.append(task)
        if self._cuts[task] >= _MOST_CUTS:
            self._too_long.append(task)
            return
        self.start(task)
        if not self._warned:
            self._warned = True
            warnings.warn(
                f"Run {listed(task.numbers)} was cut off when its Dask worker left, as at the end of a job. "
                "Such runs do not count as failed, and are done again once a worker is free.",
                stacklevel=1,
            )

    def _refuse_endless_runs(self) -> None:
        """Runs that fit no job stop the study once the others are done, or sooner if none finishes any more."""
        is_futile = len(self._cuts_in_a_row) >= _MOST_CUTS * self._widest
        if (self._too_long and not self._flying and not self._stranded) or is_futile:
            numbers = sorted({number for task in self._too_long or self._cuts_in_a_row for number in task.numbers})
            raise StudyError(
                f"the Dask workers keep leaving before they finish a run (run {listed(numbers)}). Give their jobs a "
                "longer walltime or more memory, or set a timeout below the walltime to have such runs count as "
                "failed. The finished runs are stored; then start the study again"
            )


@contextmanager
def _asking_the_scheduler() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Dask has several errors for a closed connection
        raise StudyError(f"the Dask scheduler no longer answers: {error}. {RESUME}") from error


def _attempt(job_key: str, task: Task, note: Note) -> tuple[Seat, list[Outcome]] | None:
    """On a worker. None if it was begun before: Dask hands on the task of a worker that left, which is our choice."""
    from distributed import get_client, get_worker

    client, worker = get_client(), get_worker()
    if client.get_metadata(note, None) is not None:
        return None
    with _fetching:
        job = _fetch_job(job_key)
    seat = Seat(worker.address, str(worker.name), str(worker.nanny) if worker.nanny else None)
    client.set_metadata(note, astuple(seat))
    began = time.monotonic()
    outcomes = run_timed(job, task)
    time.sleep(_pause(outcomes, time.monotonic() - began))
    return seat, outcomes


@lru_cache(_MOST_JOBS)
def _fetch_job(key: str) -> Job:
    from distributed import get_client

    return pickle.loads(get_client().get_metadata([key]))


def _release(token: bytes) -> None:
    """On a worker, free the memory that a Python model took."""
    dismiss_children(token)
    _fetch_job.cache_clear()


def _pause(outcomes: list[Outcome], seconds: float) -> float:
    """How long a worker must outlive a run for its outcome to count.

    A batch system signals a job's processes one by one. A solver that hears first may exit with an error, or with 0
    and its last iterate, and the worker must not report that before it is ended itself.
    """
    has_failed = any(outcome.cause for outcome in outcomes)
    return min(_LONGEST_PAUSE, max(_LEAST_PAUSE, seconds) if has_failed else _PAUSE_SHARE * seconds)
