"""Doing runs on this machine: in this process, or in worker processes."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress

import psutil

from surrogate.errors import InputError
from surrogate.execution.tasks import GRACE, Ended, Task, check_packed, run_packed, run_timed
from surrogate.simulators.model import Job
from surrogate.simulators.outcome import Outcome, timed_out, worker_died
from surrogate.simulators.processes import ProcessGroup, deadline_after, mpi_rank_variables

_FILES_PER_WORKER = 10  # eight for its pipes, and two while it is replaced
_SPARE_FILES = 32  # for the stored runs, imports and the start of a process
_MOST_GROWTH = 300e6  # bytes since a worker's first run; more is taken for a leak, which a new worker ends
# loky would replace a grown worker unseen, and loading the model again would count against the next run's timeout.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(sys.maxsize)}

_packed = b""  # in a worker, the job that it serves
_first_size: int | None = None  # in a worker, its memory after its first run


class InProcess:
    capacity = 1

    def __init__(self, job: Job, study: str) -> None:
        self._job = job
        self._group = ProcessGroup(study)
        self._ended: Ended = []

    def width(self) -> int:
        return 1

    def start(self, task: Task) -> None:
        os.environ.update(self._group.mark)  # for the programs that the model starts
        try:
            self._ended.append((task, run_timed(self._job, task)))
        except BaseException:
            self._group.kill()
            raise
        finally:
            for name in self._group.mark:
                os.environ.pop(name, None)

    def collect(self, block: bool) -> Ended:
        ended, self._ended = self._ended, []
        return ended

    def close(self) -> None:
        self._group.close()


class LocalWorkers:
    """Each worker has a loky pool to itself, since one death fails every task of a pool."""

    def __init__(self, packed: bytes, count: int, timeout: float | None, study: str, divert_stdout: bool) -> None:
        allow_open_files(count)
        self.capacity = count
        self._settings = (packed, timeout, study, divert_stdout)
        self._workers: list[_Worker] = []

    def width(self) -> int:
        return self.capacity

    def start(self, task: Task) -> None:
        self._retire([worker for worker in self._workers if worker.leaks])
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
        self._retire(list(self._workers))

    def _retire(self, workers: list["_Worker"]) -> None:
        """Idle workers get time to flush their files, and busy ones are killed."""
        idle = [worker for worker in workers if worker.task is None]
        leaving = [threading.Thread(target=worker.pool.shutdown, daemon=True) for worker in idle]
        for thread in leaving:
            thread.start()
        for worker in [worker for worker in workers if worker.task is not None]:
            self._dismiss(worker)
        deadline = deadline_after(GRACE)
        for thread in leaving:
            thread.join(max(0, deadline - time.monotonic()))
        for worker in idle:
            worker.group.close()
            self._workers.remove(worker)

    def _dismiss(self, worker: "_Worker") -> None:
        self._workers.remove(worker)
        worker.group.kill()
        worker.pool.shutdown(kill_workers=True)
        worker.group.close()


class _Worker:
    def __init__(self, packed: bytes, timeout: float | None, study: str, divert_stdout: bool, task: Task) -> None:
        from loky import ProcessPoolExecutor

        self.group = ProcessGroup(study)
        self.pool = ProcessPoolExecutor(
            1,
            initializer=_begin,
            initargs=(os.getpid(), self.group.id, divert_stdout),
            env=self.group.mark | _NO_RESTARTS,
        )
        self.leaks = False
        self.task: Task | None = task
        self.timeout = timeout
        # The model is loaded first, so that its imports do not count against the timeout.
        # Among `initargs`, a large one would block this process for ever if the worker died before reading it.
        self.future: Future = self.pool.submit(_load, packed)
        self.deadline = deadline_after(None)

    def start(self, task: Task) -> None:
        self.future = self.pool.submit(_run, task)
        self.task = task
        self.deadline = deadline_after(self.timeout and self.timeout * len(task.numbers))

    def poll(self, task: Task) -> list[Outcome] | None:
        """The outcomes, once there are any. A worker that still holds its task then is dead or stuck."""
        if not self.future.done():
            overdue = self.timeout is not None and time.monotonic() > self.deadline
            return [timed_out(self.timeout or 0)] if overdue else None
        try:
            if (answer := self.future.result()) is None:  # the model is loaded
                self.start(task)
                return None
        except BrokenExecutor as error:
            return [worker_died(str(error))]
        outcomes, self.leaks = answer
        self.task = None
        return outcomes


def allow_open_files(workers: int) -> None:
    """Raise this process's limit on open files to what so many workers need."""
    if sys.platform == "win32":
        return
    import resource

    others = psutil.Process().num_fds() + _SPARE_FILES
    needed = others + _FILES_PER_WORKER * workers
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < needed:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
        except (ValueError, OSError):
            limit = soft if hard == resource.RLIM_INFINITY else hard
            raise InputError(
                f"{workers} workers need {needed} open files, but `ulimit -n` allows {limit}. "
                f"Use at most {max(1, (limit - others) // _FILES_PER_WORKER)} workers, or have that limit raised"
            ) from None


def _begin(owner: int, group: int | None, divert_stdout: bool) -> None:
    for name in (*mpi_rank_variables(), *_NO_RESTARTS):
        del os.environ[name]
    # Under loky's own start method, a model's `multiprocessing.Pool` would not find a script's functions, and hang.
    multiprocessing.set_start_method(multiprocessing.get_all_start_methods()[0], force=True)
    if group is not None:
        os.setpgid(0, group)
    threading.Thread(target=_leave_with, args=(owner, group), daemon=True).start()
    if divert_stdout:
        # At the level of the descriptor, so that compiled code and child programs follow too.
        os.dup2(2, 1)
        sys.stdout = sys.stderr


def _leave_with(owner: int, group: int | None) -> None:
    """For a worker that joins its group after the guard has struck, or has no group."""
    while os.getppid() == owner if group is not None else psutil.pid_exists(owner):
        time.sleep(0.2)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    if group is not None:
        os.killpg(group, signal.SIGKILL)
    os._exit(1)


def _load(packed: bytes) -> None:
    global _packed
    _packed = packed
    check_packed(packed)


def _run(task: Task) -> tuple[list[Outcome], bool]:
    return run_packed(_packed, task), _leaks()


def _leaks() -> bool:
    """Whether this worker has grown since its first run, which may load what all later ones need."""
    global _first_size
    process = psutil.Process()
    size = process.memory_info().rss
    _first_size = _first_size or size
    if size - _first_size > _MOST_GROWTH:
        gc.collect()
        size = process.memory_info().rss
    return size - _first_size > _MOST_GROWTH
