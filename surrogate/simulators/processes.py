"""Process groups that cannot outlive the process that made them."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import psutil

CHECK_EVERY = 0.1  # seconds; soon enough for a timeout, and no load on the machine
_MARK = "SURROGATE_GROUP_"
_MOST_SWEEPS = 5  # a process may fork as it is killed, or be unkillable while it waits for a disk
_GUARD = """trap '' HUP INT TERM; while read one; do started="$started $one"; done; "$@" $started; kill -s KILL 0"""
_MPI_RANK = ("PMI_FD", "PMI_PORT", "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK")  # a launcher sets one at least
# What ties a process to its launcher: the PMI and PMIx protocols, MPICH's Hydra, and Open MPI. The user's own tuning,
# such as OMPI_MCA_btl or PMIX_MCA_gds, is not among it, and neither is a batch system's allocation.
_FROM_MPI_LAUNCHER = re.compile(
    r"PMI_|PMIX_(?!MCA_|INSTALL_PREFIX)|HYDI_|MPI_LOCAL|PRTE_LAUNCHED"
    r"|OMPI_(COMM_WORLD_|UNIVERSE_SIZE|APP_CTX_|NUM_APP_CTX|FIRST_RANKS|PARENT_PORT|MCA_(orte_|ess|pmix$))"
)


class ProcessGroup:
    """A group led by a guard, which waits on a pipe and ends everything when that pipe closes.

    The system closes the pipe however its owner dies, so not even SIGKILL leaves a simulator running.
    `timeout`, `setsid` and `mpirun` leave the group, so members also inherit a mark in their environment.
    Windows has neither groups nor a guard, and relies on the mark.
    """

    def __init__(self, study: str) -> None:
        self._name = _MARK + os.urandom(8).hex().upper()
        self.mark = {self._name: f"{os.getpid()} {study}"}
        self._started: list[str] = []
        self._guard = None
        if os.name == "posix":
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, "guard", sys.executable, "-P", __file__, self._name],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        self.id = self._guard.pid if self._guard else None

    def start(self, arguments: Sequence[str], env: Mapping[str, str], **options: Any) -> subprocess.Popen:
        """Start a program in this group, with `env` added to its environment."""
        inherited = dict(os.environ)
        for name in mpi_rank_variables():
            del inherited[name]
        process = subprocess.Popen(arguments, process_group=self.id, env={**inherited, **env, **self.mark}, **options)
        with suppress(psutil.Error, BrokenPipeError):  # noted, in case it clears its environment
            self._started.append(identity := _identity(psutil.Process(process.pid)))
            if self._guard and self._guard.stdin:
                self._guard.stdin.write(f"{identity}\n".encode())
        return process

    def run(self, arguments: Sequence[str], *, give_up: Callable[[], bool], **options: Any) -> int | None:
        """Run a program in this group. Returns its exit status, or None if `give_up` came true first."""
        process = self.start(arguments, stdin=subprocess.DEVNULL, **options)
        ended, stopped = threading.Event(), threading.Event()

        def watch() -> None:
            while not ended.wait(CHECK_EVERY):
                if give_up():
                    stopped.set()
                    self.kill()
                    process.kill()
                    return

        # Waiting with a timeout polls, which would add up to 50 ms to every run.
        threading.Thread(target=watch, daemon=True).start()
        try:
            status = process.wait()
        finally:
            ended.set()
            if process.returncode != 0:
                self.kill()
                process.kill()
                process.wait()
        return None if stopped.is_set() else status

    def kill(self) -> None:
        """Kill all that the members have started, inside the group or not."""
        _kill_marked(lambda environment: self._name in environment, self._started)

    def close(self) -> None:
        """Kill what is left in the group. A daemon that has left it, such as a licence server, may serve other runs."""
        if self._guard is not None and self._guard.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def mpi_rank_variables() -> list[str]:
    """The environment variables that make this process a rank of an MPI job, if it is one.

    A child that inherited them would claim the same rank, through a descriptor that it lacks. Without them it starts
    MPI by itself, as a job of one process.
    """
    is_rank = any(name in os.environ for name in _MPI_RANK)
    return [name for name in os.environ if _FROM_MPI_LAUNCHER.match(name)] if is_rank else []


def kill_orphans(study: str) -> None:
    """Kill what an earlier process started for this study, if that process is dead."""

    def is_orphan(environment: Mapping[str, str]) -> bool:
        marks = (value.partition(" ") for name, value in environment.items() if name.startswith(_MARK))
        return any(place == study and not _is_alive(int(owner)) for owner, _, place in marks)

    _kill_marked(is_orphan)


def deadline_after(seconds: float | None) -> float:
    return time.monotonic() + (float("inf") if seconds is None else seconds)


def _kill_marked(is_marked: Callable[[Mapping[str, str]], bool], started: Collection[str] = ()) -> None:
    """Kill the processes that bear a mark or are among `started`, and their descendants."""
    for _ in range(_MOST_SWEEPS):
        ours = set()
        for pid in set(psutil.pids()) - {os.getpid()}:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if (_identity(process) in started or is_marked(process.environ())) and _is_alive(pid):
                    ours |= {process, *process.children(recursive=True)}
        if not ours:
            return
        for process in ours:
            with suppress(psutil.Error):
                if process.pid != os.getpid():
                    process.kill()


def _identity(process: psutil.Process) -> str:
    """A number alone may have passed to a stranger."""
    return f"{process.pid}@{process.create_time()}"


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":  # as the guard runs it
    _kill_marked(lambda environment: sys.argv[1] in environment, sys.argv[2:])
