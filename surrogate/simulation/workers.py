"""Doing runs on this machine: in this process, or in worker processes."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

from surrogate.simulation.outcome import Outcome, timed_out
from surrogate.simulation.processes import ProcessGroup, deadline_after
from surrogate.simulation.tasks import Ended, Job, Task, run_packed, unpack, worker_died

_GRACE = 5  # seconds for an idle worker to flush its files and leave
_packed = b""  # in a worker, the job that it serves


class InProcess:
    capacity = 1

    def __init__(self, job: Job) -> None:
        self._job = job
        self._ended: Ended = []

    def width(self) -> int:
        return 1

    def start(self, task: Task) -> None:
        self._ended.append((task, self._job.run(task.numbers, task.rows)))

    def collect(self, block: bool) -> Ended:
        ended, self._ended = self._ended, []
        return ended

    def close(self) -> None:
        """Nothing is ever left in flight."""


class LocalWorkers:
    """Each worker has a loky pool to itself, since one death fails every task of a pool."""

    def __init__(self, packed: bytes, count: int, timeout: float | None, divert_stdout: bool) -> None:
        self.capacity = count
        self._settings = (packed, timeout, divert_stdout)
        self._workers: list[_Worker] = []

    def width(self) -> int:
        return self.capacity

    def start(self, task: Task) -> None:
        for worker in [worker for worker in self._workers if worker.task is None]:
            try:
                return worker.start(task)
            except BrokenExecutor:  # it died while idle
                self._dismiss(worker)
        self._workers.append(_Worker(*self._settings, task))

    def collect(self, block: bool) -> Ended:
        busy = [worker for worker in self._workers if worker.task is not None]
        if block:
            patience = min(1.0, *(worker.deadline - time.monotonic() for worker in busy))
            wait([worker.future for worker in busy], max(patience, 0), FIRST_COMPLETED)
        ended: Ended = []
        for worker in busy:
            task = worker.task
            assert task is not None
            if ended and worker.future.done() and worker.future.exception():
                continue  # it may raise, so hand over the good runs first
            if (outcomes := worker.poll(task)) is not None:
                ended.append((task, outcomes))
                if worker.task is not None:
                    self._dismiss(worker)
        return ended

    def close(self) -> None:
        leaving = [threading.Thread(target=w.pool.shutdown, daemon=True) for w in self._workers if w.task is None]
        for thread in leaving:
            thread.start()
        for worker in [worker for worker in self._workers if worker.task is not None]:
            self._dismiss(worker)
        deadline = deadline_after(_GRACE)
        for thread in leaving:
            thread.join(max(0, deadline - time.monotonic()))
        for worker in self._workers:
            worker.group.close()
        self._workers = []

    def _dismiss(self, worker: "_Worker") -> None:
        self._workers.remove(worker)
        worker.pool.shutdown(kill_workers=True)
        worker.group.close()


class _Worker:
    def __init__(self, packed: bytes, timeout: float | None, divert_stdout: bool, task: Task) -> None:
        from loky import ProcessPoolExecutor

        self.group = ProcessGroup()
        self.pool = ProcessPoolExecutor(
            1, initializer=_begin, initargs=(packed, os.getpid(), self.group.id, divert_stdout)
        )
        self.task: Task | None = task
        self.timeout = timeout
        # The model is loaded first, so that its imports do not count against the timeout.
        self.future: Future = self.pool.submit(_check)
        self.deadline = deadline_after(None)

    def start(self, task: Task) -> None:
        self.future = self.pool.submit(_run, task)
        self.task = task
        self.deadline = deadline_after(self.timeout and self.timeout * len(task.numbers))

    def poll(self, task: Task) -> list[Outcome] | None:
        """The outcomes, once there are any. A worker that still holds its task then is dead or stuck."""
        if not self.future.done():
            overdue = self.timeout is not None and time.monotonic() > self.deadline
            return [timed_out(self.timeout or 0)] * len(task.numbers) if overdue else None
        try:
            if (outcomes := self.future.result()) is None:
                self.start(task)
            else:
                self.task = None
        except BrokenExecutor as error:
            return worker_died(task, str(error))
        return outcomes


def _begin(packed: bytes, owner: int, group: int | None, divert_stdout: bool) -> None:
    global _packed
    _packed = packed
    if group is not None:
        os.setpgid(0, group)
    threading.Thread(target=_leave_with, args=(owner, group), daemon=True).start()
    if divert_stdout:
        # At the level of the descriptor, so that compiled code and child programs follow too.
        os.dup2(2, 1)
        sys.stdout = sys.stderr


def _leave_with(owner: int, group: int | None) -> None:
    """For a worker that joins its group after the guard has struck, or has no group."""
    import psutil

    while os.getppid() == owner if group is not None else psutil.pid_exists(owner):
        time.sleep(0.2)
    if group is not None:
        os.killpg(group, signal.SIGKILL)
    os._exit(1)


def _check() -> None:
    unpack(_packed).check()


def _run(task: Task) -> list[Outcome]:
    return run_packed(_packed, task)
