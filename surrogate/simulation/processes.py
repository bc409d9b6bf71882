"""Process groups that cannot outlive the process that made them."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Self

_CHECK_EVERY = 0.1  # seconds


class ProcessGroup:
    """A group led by a guard, which waits on a pipe and kills the whole group when that pipe closes.

    The system closes the pipe however its owner dies, so not even SIGKILL leaves a simulator running.
    Windows has no such groups: there only the trees of the programs started through `run` are ended.
    """

    def __init__(self) -> None:
        self._guard = None
        if os.name == "posix":
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        self.id = self._guard.pid if self._guard else None

    def run(self, arguments: Sequence[str], *, give_up: Callable[[], bool], **options: Any) -> int | None:
        """Run a program in this group. Returns its exit status, or None if `give_up` came true first."""
        process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, process_group=self.id, **options)
        ended, stopped = threading.Event(), threading.Event()

        def watch() -> None:
            while not ended.wait(_CHECK_EVERY):
                if give_up():
                    stopped.set()
                    _kill_tree(process)
                    return

        # Waiting with a timeout polls, which would add up to 50 ms to every run.
        threading.Thread(target=watch, daemon=True).start()
        try:
            status = process.wait()
        except BaseException:
            _kill_tree(process)
            process.wait()
            raise
        finally:
            ended.set()
        return None if stopped.is_set() else status

    def close(self) -> None:
        """Kill everything in the group."""
        if self._guard is not None and self._guard.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def deadline_after(seconds: float | None) -> float:
    return time.monotonic() + (float("inf") if seconds is None else seconds)


def _kill_tree(process: subprocess.Popen) -> None:
    """Launchers such as mpirun move their children out of the group, so follow the family tree as well."""
    import psutil

    with suppress(psutil.Error):
        for member in [parent := psutil.Process(process.pid), *parent.children(recursive=True)]:
            with suppress(psutil.Error):
                member.kill()
