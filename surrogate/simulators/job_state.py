"""Whether the job in a handed-out folder has ended."""

import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from surrogate.simulators.fingerprint import stamp
from surrogate.simulators.outcome import Outcome

STEP_SCRIPT, STATUS_FILE = "run-step.sh", "exit-status.txt"
_RUNNING = "running"
_PAUSE_AFTER_SUCCESS, _PAUSE_AFTER_FAILURE = 0.25, 1  # seconds; the first is short, since every step pays it
_SCRIPT = f"""# Runs step $1 and notes its exit status, by which `surrogate tell` knows that the job has ended.
step=$1; shift
if [ "$step" = 1 ]; then : > {STATUS_FILE}; fi
echo "$step {_RUNNING}" >> {STATUS_FILE}
(exec "$@")
status=$?
# A batch system signals a job's processes one by one, and a program may answer with any status, 0 included.
# The pause lets the signal reach this script too, so that a step that was cut off stays "{_RUNNING}".
if [ $status = 0 ]; then sleep {_PAUSE_AFTER_SUCCESS} 2> /dev/null; else sleep {_PAUSE_AFTER_FAILURE}; fi
if [ $? -gt 128 ]; then exit 143; fi
echo "$step $status" >> {STATUS_FILE}
exit $status
"""
_QUIET = 2  # seconds without a write; longer would hold up every `tell` that follows its jobs at once


def with_status(folder: Path, steps: list[list[str]]) -> list[list[str]]:
    """The steps, such that running them in the folder leaves their exit status there. Windows has no `sh`."""
    if not steps or os.name != "posix":
        return steps
    (folder / STEP_SCRIPT).write_text(_SCRIPT)
    return [["sh", STEP_SCRIPT, str(number), *step] for number, step in enumerate(steps, 1)]


def ending(folder: Path, steps: int) -> Outcome | None:
    """By a folder's status file: None while steps remain, and then an outcome with the cause of any failure."""
    lines = (folder / STATUS_FILE).read_text(errors="replace").splitlines()
    statuses = {step: status for step, _, status in (line.partition(" ") for line in lines)}
    if not all(status.isdigit() for status in statuses.values()):
        return None
    for step, status in statuses.items():
        if int(status):
            return Outcome(cause=f"step {step} exited with status {status}", detail=f"See {folder / STATUS_FILE}")
    return Outcome() if str(steps) in statuses else None


def still_written(folders: Sequence[Path], files: Collection[str]) -> set[Path]:
    """For jobs that leave no status: the folders in which a file is open for writing, or an output still grows."""
    if not folders:
        return set()
    before = {folder: _stamps(folder, files) for folder in folders}
    written: set[Path] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid():
                held = (file.path for file in process.open_files() if getattr(file, "mode", "w") != "r")
                written.update(parent for path in held for parent in Path(path).parents)
    # A job on another machine shows only by its writes.
    newest = max((modified for stamps in before.values() for _, modified in stamps), default=0) / 1e9
    time.sleep(min(_QUIET, max(0, newest + _QUIET - time.time())))
    return {folder for folder in folders if folder.resolve() in written or _stamps(folder, files) != before[folder]}


def _stamps(folder: Path, files: Collection[str]) -> list[tuple[int, int]]:
    return [found for file in files if (found := stamp(folder / file))]
