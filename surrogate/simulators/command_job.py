"""Running an outside program, each time in a folder of its own."""

import errno
import os
import shlex
import shutil
import signal
import stat
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from surrogate.errors import InputError, StudyError
from surrogate.simulators.case import Case
from surrogate.simulators.outcome import Outcome, timed_out
from surrogate.simulators.processes import ProcessGroup, deadline_after
from surrogate.simulators.readers import STDERR, STDOUT, AnyReader, read_outputs
from surrogate.simulators.templates import fill

_SENT_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP")
_MACHINE_IS_FULL = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)  # no fault of the run
_LOG_TAIL = 2000  # bytes


@dataclass(frozen=True)
class CommandJob:
    """A command as a worker runs it."""

    names: tuple[str, ...]
    steps: list[list[str]]
    case: Case
    readers: dict[str, AnyReader]
    keep: bool
    timeout: float | None
    base: Path
    active: Path  # holds the runs in flight; its removal tells workers anywhere to give up
    kept: Path

    def check(self) -> None:
        if not self.active.is_dir():
            raise StudyError(f"a worker cannot see {self.active}; put the study on a file system that workers share")
        for program, *_ in self.steps:
            if "{{" not in program and not program.startswith(".") and not shutil.which(program):
                raise InputError(_why_no_program(program))

    def run(self, numbers: Sequence[int], rows: Sequence[Sequence[object]]) -> list[Outcome]:
        self.check()
        return [self._run(n, dict(zip(self.names, row, strict=True))) for n, row in zip(numbers, rows, strict=True)]

    def _run(self, number: int, values: Mapping[str, object]) -> Outcome:
        # A fresh name for each attempt: an earlier one may still be running on a cluster.
        folder = self.active / f"{number}-{os.urandom(4).hex()}"
        folder.mkdir()
        self.case.write(folder, values)
        failure = self._execute(folder, values)
        if not folder.is_dir():
            return Outcome(cause="its folder was removed while it ran", lost=True)
        final = self.kept / str(number)
        try:
            outcome = failure or read_outputs(self.readers, folder)
        finally:  # out of `active`, which is cleared whether or not the run was stored
            remove_folder(final)
            self.kept.mkdir(exist_ok=True)
            folder.rename(final)
        if outcome.cause:
            return replace(outcome, detail=self._explain(final))
        return outcome if self.keep else replace(outcome, scratch=final)

    def _execute(self, folder: Path, values: Mapping[str, object]) -> Outcome | None:
        """Run the steps, and return the failure if there is one."""
        deadline = deadline_after(self.timeout)
        study = str(self.kept.parent.resolve())
        with ProcessGroup(study) as group, open(folder / STDOUT, "ab") as out, open(folder / STDERR, "ab") as err:
            for program, *arguments in fill_steps(self.steps, values):
                name = os.path.basename(program)
                path = str(folder / program) if program.startswith(".") else program
                try:
                    # Windows finds solver.bat for `which`, but starts only solver.exe by the bare name.
                    status = group.run(
                        [os.path.abspath(found) if (found := shutil.which(path)) else path, *arguments],
                        give_up=lambda: time.monotonic() > deadline or not folder.is_dir(),
                        cwd=folder,
                        env={"PWD": str(folder)},
                        stdout=out,
                        stderr=err,
                    )
                except OSError as error:
                    if error.errno in _MACHINE_IS_FULL:
                        raise StudyError(f"{name} could not be started: {error.strerror}; use fewer workers") from None
                    return Outcome(cause=f"{name} could not be started: {error.strerror}")
                if status is None:
                    return timed_out(self.timeout or 0)
                if status < 0:
                    sent = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
                    return Outcome(cause=f"{name} was ended by {sent}", lost=sent in _SENT_FROM_OUTSIDE)
                if status > 0:
                    return Outcome(cause=f"{name} exited with status {status}")
        return None

    def _explain(self, folder: Path) -> str:
        lines = []
        for log in (folder / STDOUT, folder / STDERR):
            if log.is_file() and (size := log.stat().st_size):
                with open(log, "rb") as stream:
                    stream.seek(max(0, size - _LOG_TAIL))
                    lines += [f"End of {log.name}:", stream.read().decode(errors="replace").rstrip()]
        for argument in (argument for step in self.steps for argument in step[1:]):
            if os.path.isfile(self.base / argument) and not (folder / argument).exists():
                lines.append(f"{argument} is not in the run's folder; if the program reads it, list it under files.")
        return "\n".join([*lines, f"The run's folder is {folder}"])


def fill_steps(steps: Sequence[Sequence[str]], values: Mapping[str, object]) -> list[list[str]]:
    return [[os.fsdecode(fill(os.fsencode(argument), values)) for argument in step] for step in steps]


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        # Windows removes no read-only file, and POSIX nothing from a read-only folder.
        for path in chain([folder], folder.rglob("*")):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def _why_no_program(program: str) -> str:
    if os.path.isfile(program):
        return f"the program {program} is not executable; run `chmod +x {shlex.quote(program)}` or name its interpreter"
    if os.path.dirname(program):
        return f"the program {program} does not exist"
    if " " in program:
        return f"the program {program!r} was not found; give each argument as an item of its own: {program.split()!r}"
    return (
        f"the program {program!r} was not found on PATH. Install it (on Debian or Ubuntu, try "
        f"`apt-get install {program}`), or give its full path in the command"
    )
