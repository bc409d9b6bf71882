"""Feeding runs to a pool, and handing each outcome on as soon as it ends."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from surrogate.execution.tasks import Ended, Pool, Task
from surrogate.simulators.command_job import remove_folder
from surrogate.simulators.outcome import Outcome

_LARGEST_CALL = 4096  # rows of a vectorized model
_LOOK_EVERY = 0.02  # seconds, while runs are being chosen


class Feed(Protocol):
    """Further runs, which become known as others end."""

    @property
    def choosing(self) -> bool:
        """Whether some may come without any run ending."""

    def take(self, idle: bool, hungry: bool, parallel: bool) -> tuple[Sequence[int], Sequence[Sequence[object]]]:
        """Their numbers and rows. idle: no run is waiting or in flight. hungry: a worker has nothing to do."""


def run_all(
    pool: Pool,
    numbers: Sequence[int],
    rows: Sequence[Sequence[object]],
    vectorized: bool,
    keep: Callable[[dict[int, Outcome]], None],
    feed: Feed | None = None,
) -> None:
    """Do every run, and call `keep` with outcomes by run number. `keep` may raise to stop the rest.

    The folders of the outcomes that it leaves in the dict are then removed.
    """
    waiting = deque(_tasks(pool, numbers, rows, vectorized))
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
        while True:
            new: list[Task] = []
            while feed and not suspects:
                hungry = not waiting and len(flying) < pool.width()
                new = _tasks(pool, *feed.take(hungry and not flying, hungry, pool.width() > 1), vectorized)
                if new:  # the earlier of the study first, as later choices wait for those
                    merged = sorted([*waiting, *new], key=lambda task: task.numbers[0])
                    waiting.clear()
                    waiting.extend(merged)
                if waiting or flying or not feed.choosing:
                    break
            if not (waiting or suspects or flying):
                break
            # A run whose worker died is tried alone, in case the others had taken the memory.
            if suspects and not flying:
                flying.add(task := suspects.popleft())
                pool.start(task)
            alone = any(task.second_try for task in flying) if len(flying) == 1 else False
            while waiting and not suspects and not alone and len(flying) < pool.capacity:
                flying.add(task := waiting.popleft())
                pool.start(task)
            polling = feed is not None and (feed.choosing or (bool(new) and len(flying) < pool.width()))
            settle(ended := pool.collect(block=not polling))
            if polling and not ended:
                time.sleep(_LOOK_EVERY)
    except BaseException:
        with suppress(Exception):  # the first error is the one to report
            settle(pool.collect(block=False))
        raise


def _tasks(pool: Pool, numbers: Sequence[int], rows: Sequence[Sequence[object]], vectorized: bool) -> list[Task]:
    size = max(min(math.ceil(len(rows) / pool.width()), _LARGEST_CALL), 1) if vectorized else 1
    return [Task(list(numbers[k : k + size]), list(rows[k : k + size])) for k in range(0, len(rows), size)]
