"""A timeout for a Python model on someone else's executor.

A thread cannot be stopped, and Dask's workers may not use `multiprocessing`, so each run gets a plain subprocess.
"""

import faulthandler
import os
import pickle
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from surrogate.errors import InputError
from surrogate.simulation.outcome import Outcome, timed_out
from surrogate.simulation.processes import ProcessGroup
from surrogate.simulation.tasks import Task, unpack, worker_died


@dataclass(frozen=True)
class IsolatedJob:
    packed: bytes
    timeout: float

    def check(self) -> None:
        """The job is loaded and checked in each subprocess."""

    def run(self, numbers: Sequence[int], rows: Sequence[Sequence[object]]) -> list[Outcome]:
        task = Task(list(numbers), list(rows))
        with tempfile.TemporaryDirectory(prefix="surrogate-") as name, ProcessGroup() as group:
            question, answer, stack = (Path(name, file) for file in ("question", "answer", "stack"))
            question.write_bytes(pickle.dumps((self.packed, self.timeout, task)))
            status = group.run(
                [sys.executable, "-m", __name__, str(question), str(answer), str(stack)],
                give_up=lambda: False,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
            if status == 0 and answer.exists():
                outcomes = pickle.loads(answer.read_bytes())
                if isinstance(outcomes, InputError):
                    raise outcomes
                return outcomes
            if stack.exists() and (where := stack.read_text()):
                return [timed_out(self.timeout, where)] * len(rows)
        return worker_died(task, f"It left with status {status}.")


def _serve(question: Path, answer: Path, stack: Path) -> None:
    packed, timeout, task = pickle.loads(question.read_bytes())
    try:
        job = unpack(packed)
        job.check()
        with open(stack, "w") as log:
            # This timer needs no interpreter lock, so it also ends a loop in compiled code.
            faulthandler.dump_traceback_later(timeout * len(task.numbers), file=log, exit=True)
            outcomes = job.run(task.numbers, task.rows)
            faulthandler.cancel_dump_traceback_later()
        answer.write_bytes(pickle.dumps(outcomes))
    except InputError as error:
        answer.write_bytes(pickle.dumps(error))


if __name__ == "__main__":
    _serve(*map(Path, sys.argv[1:]))
