"""A model bound to a store: it does runs, and stores each as it ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from surrogate.checks import listed
from surrogate.errors import StudyError
from surrogate.execution.runner import run_all
from surrogate.execution.tasks import Pool
from surrogate.inputs import Inputs
from surrogate.simulators.fingerprint import Fingerprint
from surrogate.simulators.outcome import Outcome
from surrogate.simulators.values import Array, known_count
from surrogate.storage.store import Run, RunStore
from surrogate.storage.table import shape_of, tabulate
from surrogate.studies.reporter import Reporter
from surrogate.studies.schedule import Schedule

PATIENCE = 8  # failures in a row, from the start, after which the model counts as broken
_MOST_VOTES = 64  # stored runs that show the usual shape of the outputs; all would make each retry slow
_MOST_ODD_SHAPES = 2  # among those runs; fewer may be a model's way to fail
_REPEAT = 0  # repeats are numbered from here down, so that their folders never replace those of stored runs


@dataclass
class Simulator:
    store: RunStore
    inputs: Inputs
    fingerprint: Fingerprint
    open_pool: Callable[[], Pool]
    vectorized: bool
    reporter: Reporter
    echo: bool  # show the values of the first good run
    proven: bool  # some run of this study has given a value
    repeats: int = field(default=0, init=False)  # runs spent on checking stored ones
    _pool: Pool | None = field(default=None, init=False)

    @property
    def pool(self) -> Pool:
        """Opened on first use: a finished study that is not checked needs neither workers nor the program."""
        if self._pool is None:
            self._pool = self.open_pool()
        return self._pool

    def run(
        self, runs: Sequence[Run], on_end: Callable[[Run, Outcome], None], schedule: Schedule | None = None
    ) -> None:
        """Do these runs of one series, pending or failed, and then all that the schedule gives."""
        runs = runs or (schedule.take(True, True, False) if schedule else [])
        if not runs:
            return
        self.store.check_writable()
        by_number = {run.number: run for run in runs}
        # Judged on the first runs by number, not on the first to end: in parallel, the crashes always come first.
        on_trial = {run.number for run in runs[: PATIENCE + sum(run.outcome is not None for run in runs)]}
        failures: dict[int, Outcome] = {}
        tried: dict[int, Outcome] = {}
        may_stop = not self.proven and len(runs) > len(on_trial)  # once, and only if that saves runs
        stored = self.store.runs(runs[0].series) if any(run.usable for run in runs) else []
        usual = [run.outcome for run in stored if run.usable][:_MOST_VOTES]

        def is_no_worse(new: Outcome, run: Run) -> bool:
            """A retry may not cost a run the values that it had. One of another shape than is usual has none."""
            if not run.usable:
                return True
            *_, before, after = tabulate([*usual, run.outcome, new.without(self.store.missing)]).rows
            return new.without(self.store.missing).usable and sum(map(known_count, after.values())) >= sum(
                map(known_count, before.values())
            )

        def keep(outcomes: dict[int, Outcome]) -> None:
            if touched := self.fingerprint.touched():
                raise StudyError(
                    f"{listed(touched)} changed while the study ran, so the runs in flight were not kept. "
                    "Restore it and start again, or use a new directory"
                )
            ended = [(by_number[number], outcome) for number, outcome in outcomes.items()]
            self.store.record((run, outcome) for run, outcome in ended if is_no_worse(outcome, run))
            for run, given in ended:
                outcome = given.without(self.store.missing)
                on_end(run, outcome)
                if schedule:
                    schedule.ended(run.number)
                if outcome.cause:  # a failure code, whose folder is kept as that of any failed run
                    del outcomes[run.number]
                if may_stop and run.number in on_trial:
                    tried[run.number] = given
                if outcome.usable:
                    self.proven = True
                    self._echo(run, outcome)
                elif not self.proven:
                    failures[run.number] = outcome
            if not self.proven and on_trial <= failures.keys():
                first = min(failures)
                raise StudyError(self._broken(len(on_trial), by_number[first], failures[first]))
            if tried.keys() == on_trial:
                trial = [tried.pop(number) for number in sorted(on_trial)]
                _refuse_unread(trial)
                _refuse_shapes(trial)

        feed = _Feed(schedule, by_number, self._rows) if schedule else None
        run_all(self.pool, list(by_number), self._rows(runs), self.vectorized, keep, feed)

    def repeat(self, runs: Sequence[Run]) -> list[Outcome]:
        """Do stored runs again, and store nothing."""
        count = len(runs)
        outcomes: dict[int, Outcome] = {}
        numbers = [_REPEAT - k for k in range(count)]
        self.reporter.progress("checking", self.repeats, self.repeats + count, 0)
        run_all(self.pool, numbers, self._rows(runs), self.vectorized, outcomes.update)
        self.repeats += count
        repeated = (outcomes[number].read_like(run.outcome) for number, run in zip(numbers, runs, strict=True))
        return [outcome.without(self.store.missing) for outcome in repeated]

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()

    def _rows(self, runs: Sequence[Run]) -> list[tuple[object, ...]]:
        columns = self.inputs.columns(np.array([run.x for run in runs]))
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def _echo(self, run: Run, outcome: Outcome) -> None:
        if self.echo:
            self.echo = False
            trouble = f" ({outcome.cause})" if outcome.cause else ""
            self.reporter.say(f"Run {run.number} gave {outcome.shown()}{trouble}.")

    def _broken(self, count: int, run: Run, outcome: Outcome) -> str:
        values = zip(self.inputs.names, self.inputs.values(run.x), strict=True)
        lines = [
            f"the first {count} runs all failed, so the study was stopped. Mend the model and start it again.",
            f"Run {run.number}, with {', '.join(f'{name}={value!r}' for name, value in values)}: {outcome.cause}",
            outcome.detail,
        ]
        return "\n".join(filter(None, lines))


@dataclass(frozen=True)
class _Feed:
    schedule: Schedule
    by_number: dict[int, Run]
    rows: Callable[[Sequence[Run]], list[tuple[object, ...]]]

    @property
    def choosing(self) -> bool:
        return self.schedule.choosing

    def take(self, idle: bool, hungry: bool, parallel: bool) -> tuple[list[int], list[tuple[object, ...]]]:
        runs = self.schedule.take(idle, hungry, parallel)
        self.by_number.update((run.number, run) for run in runs)
        return [run.number for run in runs], self.rows(runs) if runs else []


def _refuse_shapes(outcomes: Sequence[Outcome]) -> None:
    """An output whose shape changes from run to run would be lost from most of them."""
    table = tabulate(outcomes)
    if turns := table.turns():
        raise StudyError(f"{turns[0]}, and then use a new directory")
    for name, usual in table.shapes.items():
        given = (outcome.values.outputs.get(name) for outcome in outcomes)
        arrays = [each for each in given if isinstance(each, Array) and known_count(each)]
        if sum(shape_of(each) != usual for each in arrays) > _MOST_ODD_SHAPES:
            shapes = listed(dict.fromkeys(" by ".join(map(str, each.shape)) for each in arrays))
            raise StudyError(
                f"the first runs gave {shapes} values for {name!r}, which cannot be lined up. Give a series its axis: "
                'return a pandas Series whose index is the time, or add axis = "t" under [outputs]. Bring a field to '
                "the same points in every run. Then use a new directory"
            )


def _refuse_unread(outcomes: Sequence[Outcome]) -> None:
    """A misspelt pattern costs one output of every run, so it is worth a stop before the rest are spent."""
    usable = [outcome for outcome in outcomes if outcome.usable]
    if len(causes := {outcome.cause for outcome in usable}) == 1 and all(causes):
        raise StudyError(
            f"none of the first {len(outcomes)} runs gave every output: {usable[0].cause}. Mend that and use a new "
            f"directory, or start the study again to go on as it is.\n{usable[0].detail}"
        )
