"""Feeding runs to a pool, and handing each outcome on as soon as it ends."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from surrogate.execution.tasks import Ended, Pool, Task
from surrogate.simulators.command_job import remove_folder
from surrogate.simulators.outcome import Outcome

_LARGEST_CALL = 4096  # rows of a vectorized model


def run_all(
    pool: Pool,
    numbers: Sequence[int],
    rows: Sequence[Sequence[object]],
    vectorized: bool,
    keep: Callable[[dict[int, Outcome]], None],
) -> None:
    """Do every run, and call `keep` with outcomes by run number. `keep` may raise to stop the rest.

    The folders of the outcomes that it leaves in the dict are then removed.
    """
    size = min(math.ceil(len(rows) / pool.width()), _LARGEST_CALL) if vectorized else 1
    waiting = deque(Task(list(numbers[k : k + size]), list(rows[k : k + size])) for k in range(0, len(rows), size))
    suspects: deque[Task] = deque()
    flying: set[Task] = set()

    def settle(ended: Ended) -> None:
        final: dict[int, Outcome] = {}
        for task, outcomes in ended:
            flying.discard(task)
            if len(outcomes) < len(task.numbers):
                # One bad row fails a whole vectorized call, so find it.
                singles = [Task([number], [row]) for number, row in zip(task.numbers, task.rows, strict=True)]
                waiting.extendleft(reversed(singles))
            elif outcomes[0].lost and not task.second_try:
                suspects.append(Task(task.numbers, task.rows, second_try=True))
            else:
                final.update(zip(task.numbers, outcomes, strict=True))
        if final:
            keep(final)
        for outcome in final.values():
            if outcome.scratch is not None:
                remove_folder(outcome.scratch)

    try:
        while waiting or suspects or flying:
            # A run whose worker died is tried alone, in case the others had taken the memory.
            if suspects and not flying:
                flying.add(task := suspects.popleft())
                pool.start(task)
            alone = any(task.second_try for task in flying) if len(flying) == 1 else False
            while waiting and not suspects and not alone and len(flying) < pool.capacity:
                flying.add(task := waiting.popleft())
                pool.start(task)
            settle(pool.collect(block=True))
    except BaseException:
        with suppress(Exception):  # the first error is the one to report
            settle(pool.collect(block=False))
        raise
