"""Lay out a study's runs in its store, and fill their open places."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs.limits import check_size
from surrogate.planning.choice import Planner
from surrogate.planning.replicates import replicates
from surrogate.runs.failure_codes import without_failure_codes
from surrogate.runs.runs import Runs
from surrogate.storage.store import ADAPTIVE, ADDED, KEPT, MAIN, OPEN, SOBOL, SPARE, Run, RunStore


@dataclass(frozen=True)
class Choice:
    """For the open places of one batch."""

    places: list[Run]
    known: list[Run]  # that it is made from, so it must wait for those that have not ended
    unknown: list[Run]
    batch: list[Run]


@dataclass(frozen=True)
class Plan:
    store: RunStore
    planner: Planner
    as_runs: Callable[[Sequence[Run]], Runs]

    def lay_out(self, count: int, choosing: int) -> list[Run]:
        """Store more runs as pending. choosing: of how many of the first a place may be open."""
        stored = self.store.runs()
        check_size(len(stored) + count, len(self.planner.inputs))
        x, open_ = self._following(stored, count, choosing)
        return self.store.plan(MAIN, x.tolist(), np.where(open_, OPEN, SOBOL).tolist())

    def next_choice(self, most: int | None = None, lag: int = 0) -> Choice | None:
        """For the first batch with open places. It does without the adaptive runs among the last `lag` before it."""
        stored = self.store.runs()
        if (first := next((run for run in stored[:most] if run.open), None)) is None:
            return None
        start, end = self.planner.batch(first.number - 1)
        late = [run.number > start - lag and run.design in (ADAPTIVE, SPARE) for run in stored[:start]]
        known, unknown = (
            [run for run, each in zip(stored, late, strict=False) if each == side] for side in (False, True)
        )
        return Choice(
            [run for run in stored[start:end][: (most or end) - start] if run.open], known, unknown, stored[start:end]
        )

    def prepare(self, choice: Choice) -> Callable[[], FloatArray]:
        """The work of choosing, which needs the store no more, so that it can be done beside the runs."""
        known = without_failure_codes(self.as_runs(choice.known), self.store.missing)
        taken = [run for run in choice.batch if run.design == ADAPTIVE]
        # A budget that ends within the batch must not change its first runs, so what would follow counts too.
        end = self.planner.batch(choice.batch[0].number - 1)[1]
        before = [*choice.known, *choice.unknown, *choice.batch]
        more = max(end - len(before), 0)
        rest, open_ = self._following(before, more, more)
        own = self._x([run for run in choice.batch if run.design in (SOBOL, ADDED, KEPT)])
        others = self._x(choice.unknown), self._x(taken), np.vstack([own, self.planner.inputs.with_seeds(rest[~open_])])
        return partial(self.planner.choose, known, *others, len(choice.places))

    def settle(self, places: Sequence[Run], picks: FloatArray) -> list[Run]:
        """The first places take the picks, and the others keep their spare points."""
        x = self.planner.seeded(picks, np.array([run.number for run in places[: len(picks)]], int)).tolist()
        chosen = [replace(run, x=row, design=ADAPTIVE) for run, row in zip(places, x, strict=False)]
        settled = [*chosen, *(replace(run, design=SPARE) for run in places[len(chosen) :])]
        with self.store.transaction():
            self.store.record((run, None) for run in chosen)
            self.store.mark({run.number: run.design for run in settled})
        return settled

    def extend(self, count: int) -> list[Run]:
        """More runs at once, chosen from all before them, unless one of those is pending."""
        stored = self.store.runs()
        self.settle([run for run in stored if run.open], np.empty((0, len(self.planner.inputs))))
        start, end = self.planner.batch(len(stored))
        # What the runs so far say does not reach much further than a batch.
        blind = not start or any(run.outcome is None for run in stored)
        seeded = self.planner.inputs.is_seeded  # replicates need no outputs
        with self.store.transaction():
            new = self.lay_out(count, count * seeded if blind else 2 * end - start - len(stored))
            if (places := [run for run in new if run.open]) and blind:
                others = self.as_runs([replace(run, outcome=None) for run in (*stored, *new) if not run.open])
                self.settle(places, replicates(others, others.x[:0], None, len(stored) + count)[: len(places)])
            elif places:
                self.settle(places, self.prepare(Choice(places, stored[:start], [], [*stored[start:], *new]))())
        return self.store.runs()[len(stored) :]

    def _following(self, runs: Sequence[Run], count: int, choosing: int) -> tuple[FloatArray, BoolArray]:
        filling = sum(run.design in (SOBOL, ADDED) for run in runs)
        # Runs from before an edit have used points of the sequence, whose near copies would be wasted.
        passed = filling + sum(run.design == KEPT for run in runs)
        return self.planner.lay_out(self._x(runs), filling, passed, count, choosing)

    def _x(self, runs: Sequence[Run]) -> FloatArray:
        return self.planner.inputs.with_seeds(
            np.array([run.x for run in runs], float).reshape(len(runs), len(self.planner.inputs))
        )
