"""Keep the workers busy: space-filling runs start early, and the others are chosen while runs are in flight.

Which runs a choice is made from is fixed by their places in the study, so neither the workers nor the order in which
runs end can change any run.
"""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future

from surrogate.arrays import FloatArray
from surrogate.storage.store import Run
from surrogate.studies.planning import Choice, Plan

LAG = 3  # batch sizes: so many runs start while the slowest of those before them ends and the fit is made


class Schedule:
    def __init__(
        self,
        plan: Plan,
        budget: int,
        lag: int,
        go_on: Callable[[], bool] | None,
        on_choice: Callable[[bool], None],
    ) -> None:
        """go_on: if a study may stop early, whether it needs another batch. on_choice: told whether all wait for it."""
        self._plan, self._budget, self._lag, self._go_on, self._on_choice = plan, budget, lag, go_on, on_choice
        self._laid_out = len(plan.store.runs())
        self._work: Future[FloatArray] | None = None
        self.look_ahead()

    @property
    def choosing(self) -> bool:
        return self._work is not None

    @property
    def keeps_busy(self) -> float:
        """About how many workers."""
        planner = self._plan.planner
        first = planner.batch(0)[1]
        return math.inf if self._budget <= first else max(2 * self._lag / LAG, planner.batch_size)

    def ended(self, number: int) -> None:
        self._awaited.discard(number)

    def take(self, idle: bool, hungry: bool, parallel: bool) -> list[Run]:
        """The runs that may start now. idle: none is waiting or in flight, so with none the study is at its end.

        hungry: a worker has nothing to do.
        """
        if self._work is not None and (idle or self._work.done()):
            return self._settle(self._work.result())
        if self._work is None and self._choice and not self._awaited and (idle or parallel):
            work = self._plan.prepare(self._fresh(self._choice))
            self._on_choice(idle)
            if idle and not (parallel and self._may_lay_out(False)):
                return self._settle(work())
            self._work = _in_background(work)
        if not (hungry and (idle or parallel) and self._may_lay_out(idle)):
            return []
        self._plan.store.check_writable()
        end = self._plan.planner.batch(self._laid_out)[1]
        count = min(end, self._budget) - self._laid_out
        ready = [run for run in self._plan.lay_out(count, count) if not run.open]
        self._laid_out += count
        if self._choice is None:
            self.look_ahead()
        # One worker does the runs in their order.
        more = self.take(idle, hungry, parallel) if not ready or (idle and not parallel and self._choice) else []
        return sorted([*ready, *more], key=lambda run: run.number)

    def _may_lay_out(self, idle: bool) -> bool:
        if self._laid_out >= self._budget:
            return False
        if self._go_on is not None and idle and self._choice is None and self._laid_out and not self._go_on():
            self._budget = self._laid_out
        return self._laid_out < self._budget and (self._go_on is None or (idle and self._choice is None))

    def _fresh(self, choice: Choice) -> Choice:
        """With the outcomes that have come since."""
        found = self._plan.next_choice(self._budget, self._lag)
        assert found is not None and found.places == choice.places
        return found

    def _settle(self, picks: FloatArray) -> list[Run]:
        assert self._choice is not None
        runs, self._work = self._plan.settle(self._choice.places, picks), None
        self.look_ahead()
        return runs

    def look_ahead(self) -> None:
        self._choice = self._plan.next_choice(self._budget, self._lag)
        self._awaited = {run.number for run in self._choice.known if run.outcome is None} if self._choice else set()


def _in_background(work: Callable[[], FloatArray]) -> Future[FloatArray]:
    """On a thread that an interrupt need not wait for."""
    future: Future[FloatArray] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
