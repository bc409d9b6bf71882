"""Taking a study from what is stored to its result: plan a batch, run it, and decide whether to go on."""

import math
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from surrogate.checks import listed
from surrogate.execution.pools import open_pool
from surrogate.execution.tasks import Pool
from surrogate.inputs import Inputs
from surrogate.inputs.limits import MOST_ASSESSED, check_size
from surrogate.methods.registry import as_estimator
from surrogate.results.result import Result
from surrogate.runs.runs import FEWEST_RUNS
from surrogate.simulators.command_job import remove_folder
from surrogate.simulators.model import ACTIVE_FOLDERS, Model
from surrogate.simulators.outcome import Outcome
from surrogate.simulators.processes import kill_orphans
from surrogate.storage.compatibility import note_model_state
from surrogate.storage.status import status_of
from surrogate.storage.store import MAIN, Run
from surrogate.storage.table import tabulate
from surrogate.studies.directory import open_to_run
from surrogate.studies.follow_up import follow_up
from surrogate.studies.limit_points import ENOUGH_TO_SHOW_A_SPAN
from surrogate.studies.options import Options
from surrogate.studies.recheck import keep_unchecked, recheck
from surrogate.studies.reporter import Reporter
from surrogate.studies.schedule import LAG, Schedule
from surrogate.studies.simulator import PATIENCE, Simulator
from surrogate.studies.study import Study

_WORTH_KEEPING = 2.0  # seconds of runs, after which a study without a directory says where they are


class Loop:
    def __init__(self, study: Study, simulator: Simulator, description: str) -> None:
        self.study, self.simulator, self.description, self.reporter = study, simulator, description, simulator.reporter
        self.store, self.inputs, self.options = study.store, study.inputs, study.options
        self.notes: list[str] = []
        self.budget, self.reused = study.budget, 0
        self._place_told = self.options.directory is not None
        self._seconds_run = 0.0  # without the time in which all waited for a choice
        self._since: float | None = None
        self._idleness_told = False
        self._whole_runs = 0  # that have ended here with all their outputs
        self._writers: dict[str, int] = {}  # a file, to the first worker that wrote it
        self._clashes: list[str] = []

    def remark(self, note: str) -> None:
        """Say it now, and again with the result."""
        self.notes.append(note)
        self.reporter.say(note)

    def finish(self) -> None:
        """Bring the study to its budget, or to a reason to stop."""
        stored, budget, goals = self.store.runs(), self.budget, self.options.request.goals
        if len(stored) > budget:
            self.remark(f"The first {budget} of {len(stored)} stored runs are used; raise runs to use them all.")
        runs = stored[:budget]
        self._check_size(budget, [run.outcome for run in runs])
        self.check(runs)
        reserving = {goal: count for goal in goals if (count := goal.reserved_runs(self.inputs, budget))}
        in_batches = max(budget - sum(reserving.values()), len(runs))
        self.reused = self.resume(runs, budget, "runs", self._schedule(in_batches))
        if in_batches < budget:
            self._show("checking the fit")
            for goal in reserving:
                follow_up(self.study, goal, budget, self._run_more)
            self._run_more([], self._schedule(budget))  # what they did not need
        self._show("fitting")

    def _schedule(self, budget: int) -> Schedule:
        # A study that may stop early starts no run that it may not need.
        may_stop = self.options.tolerance is not None or math.isfinite(self.inputs.combinations)
        lag = 0 if may_stop or self.options.request.goals[0].is_sequential else LAG * self.options.batch_size
        return Schedule(self.study.plan, budget, lag, self._needs_more if may_stop else None, self._choosing)

    def _run_more(self, to_do: Sequence[Run], schedule: Schedule | None = None) -> None:
        self.run(to_do, [run for run in self.store.runs() if run.outcome], self.budget, "runs", schedule)

    def _needs_more(self) -> bool:
        runs, tolerance = self.store.runs()[: self.budget], self.options.tolerance
        if len(runs) > self.inputs.combinations and self.study.as_runs(runs).exhaustive:
            self.remark(f"Stopped after {len(runs)} runs: they hold every combination, and repeats agree.")
            return False
        self._show("checking the fit")
        return not tolerance or status_of(runs).done < FEWEST_RUNS or bool(self.study.shortfall(self.budget, tolerance))

    def _choosing(self, all_wait: bool) -> None:
        if self.reporter.shows_leading:
            self.reporter.leading([self.options.request.captions.label(name) for name in self.study.fits.leading()])
        if all_wait:
            self._since = None
            self._show("choosing runs")

    def result(self, warnings: Sequence[str] = (), **provenance: str) -> Result:
        provenance = {"model": self.description, "batch_size": str(self.options.batch_size), **provenance}
        facts: dict[str, Any] = {"reused": self.reused, "checks": self.simulator.repeats, "provenance": provenance}
        return self.study.build_result(self.budget, [*warnings, *self._clashes], self.notes, **facts)

    def check(self, runs: Sequence[Run]) -> None:
        """Repeat some of these stored runs, and refuse them all if the model now gives something else."""
        if self.options.keep_runs or not any(run.usable for run in runs):
            return
        self.reporter.say("Repeating a stored run, to check that the model is unchanged.")
        for note in recheck(self.simulator, runs, self._predict):
            self.remark(note)

    def _predict(self, left_out: Run) -> dict[str, tuple[float, float]]:
        others = [run for run in self.store.runs() if left_out.series != MAIN or run.number != left_out.number]
        if status_of(others).done < FEWEST_RUNS:
            return {}
        decisions = self.study.fits.decisions(self.study.as_runs([run for run in others if run.outcome]))
        fit, errors = decisions.fit, decisions.assessment.checks.error
        guess = fit.scaling.restore(fit.posterior.mean(np.array([left_out.x])))[0]
        return dict(zip(fit.runs.output_names, zip(guess, errors, strict=True), strict=True))

    def resume(self, runs: Sequence[Run], total: int, label: str, schedule: Schedule | None = None) -> int:
        """Do what is pending among stored runs, what failed if so asked, and what the schedule gives.

        Returns how many are reused.
        """
        wanting = tabulate([run.outcome for run in runs]).causes
        # A study that was stopped because nothing worked is tried afresh: its licence server may be back.
        hopeless = not self.simulator.proven and len(wanting) >= min(PATIENCE, len(runs))
        again = wanting if self.options.retry_failed or hopeless else {}
        to_do = [run for k, run in enumerate(runs) if run.outcome is None or k in again]
        reused, others = len(runs) - len(to_do), [run for k, run in enumerate(runs) if run.outcome and k not in again]
        if reused:
            self.reporter.say(f"Reused {reused} stored {label} from {self.store.directory}.")
        if again:
            self.reporter.say(f"Trying {len(again)} failed {label} again.")
        if handed_out := sum(run.handed_out and run.outcome is None for run in to_do):
            self.reporter.say(f"{handed_out} runs were handed out and never told, so they are run here.")
        if schedule and again:  # no choice is made from a run that is about to change
            self.run([run for run in to_do if not run.open], others, total, label)
            to_do, others = [], [run for run in self.store.runs()[:total] if run.outcome]
            schedule.look_ahead()
        self.run([run for run in to_do if not (schedule and run.open)], others, total, label, schedule)
        return reused

    def run(
        self, to_do: Sequence[Run], others: Sequence[Run], total: int, label: str, schedule: Schedule | None = None
    ) -> None:
        """others: those that have ended."""
        ended, failed = len(others), sum(not run.usable for run in others)
        self._since = time.monotonic()

        def on_end(run: Run, outcome: Outcome) -> None:
            nonlocal ended, failed
            ended, failed = ended + 1, failed + (not outcome.usable)
            self.reporter.progress(label, ended, total, failed)
            self._check_size(total, [outcome])
            self._check_names(outcome)
            self._seconds_run += (now := time.monotonic()) - (self._since or now)
            self._since = now
            self._tell_place()
            self._mind_shared_files(outcome)
            if schedule:
                self._mind_idle_workers(schedule)

        self.reporter.progress(label, ended, total, failed)
        self.simulator.run(to_do, on_end, schedule)

    def _check_size(self, total: int, outcomes: Sequence[Outcome | None]) -> None:
        size = max((len(outcome.values) for outcome in outcomes if outcome), default=1)
        reduces = size <= MOST_ASSESSED or as_estimator(self.options.method, self.inputs, 0).reduces
        check_size(total, len(self.inputs), size, reduces)

    def _check_names(self, outcome: Outcome) -> None:
        """A function's outputs are known only once it has run, and whether its steps vary only after several runs."""
        if outcome.usable and not outcome.cause:
            self._whole_runs = count = self._whole_runs + 1
            # Later on, only when their number has doubled, as each check reads them all.
            if count <= ENOUGH_TO_SHOW_A_SPAN or count.bit_count() == 1:
                self.study.check_request(captions_too=count == 1)

    def _tell_place(self) -> None:
        """Said while the study runs, since a process that is killed can say nothing."""
        if not self._place_told and self._seconds_run > _WORTH_KEEPING:
            self._place_told = True
            self.reporter.say(
                f"Until the study ends its runs are kept in {self.store.directory}. "
                "If it is killed, pass that as directory= to pick up from them."
            )

    def _show(self, label: str) -> None:
        ended = [run for run in self.store.runs()[: self.budget] if run.outcome]
        self.reporter.progress(label, len(ended), self.budget, sum(not run.usable for run in ended))

    def _mind_shared_files(self, outcome: Outcome) -> None:
        """Said at once, as every further run may be spoilt."""
        for worker, path in sorted(outcome.written):
            if (
                self._writers.setdefault(path, worker) != worker
                and not self._clashes
                and self.simulator.pool.width() > 1
            ):
                self._clashes.append(
                    f"Runs on several workers write to {path}. Unless that is only a log, they get each other's "
                    "values. Give each run a folder of its own, as by tempfile, and use a new directory."
                )
                self.reporter.say(self._clashes[0])

    def _mind_idle_workers(self, schedule: Schedule) -> None:
        if not self._idleness_told and schedule.keeps_busy < (width := self.simulator.pool.width()):
            self._idleness_told = True
            self.notes.append(
                f"With batches of {self.options.batch_size} runs, many of {width} workers are often idle. Raise "
                f"batch_size (--batch-size) to {width} to use them all; runs are then chosen a little less well."
            )
            warnings.warn(self.notes[-1], stacklevel=4)


@contextmanager
def open_loop(model: Model, inputs: Inputs, options: Options, reporter: Reporter) -> Iterator[Loop]:
    """Check everything, take hold of the study, and on the way out leave no process running and no run lost."""
    outputs = list(getattr(model, "readers", ())) or None
    is_new = options.directory is None or not Path(options.directory).expanduser().exists()
    options.request.check(inputs, outputs if is_new else None, whole_series=False)
    remarks, before = model.check(inputs, options.vectorized), model.fingerprint()
    with open_to_run(inputs, options, before, reporter) as study, ExitStack() as stack:
        store = study.store
        replace(options, derived=study.options.derived).request.check(inputs, outputs, whole_series=False)
        if options.keep_runs:
            keep_unchecked(store)
        blind_spots = {
            "These cannot be fingerprinted, so a change in them would go unseen": before.opaque,
            "The model itself changes these, so they are not in its fingerprint": store.setting("model_state"),
        }
        if options.directory is not None:
            remarks += [f"{reason}: {listed(names, 20)}." for reason, names in blind_spots.items() if names]
        if model.kind == "function":
            stack.callback(lambda: note_model_state(store, before, model.fingerprint()))
        workplace = store.directory
        if store.read_only:
            workplace = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="surrogate-")))
        kill_orphans(str(workplace.resolve()))
        remove_folder(workplace / ACTIVE_FOLDERS)
        stack.callback(remove_folder, workplace / ACTIVE_FOLDERS)

        def pool() -> Pool:
            job = model.job(study.inputs, options.vectorized, options.timeout, workplace)
            return open_pool(
                job, model.kind, workplace, options.workers, options.executor, options.timeout, before.modules
            )

        echo, proven = reporter.echoes_every_model or model.kind == "program", any(run.usable for run in store.runs())
        simulator = Simulator(store, study.inputs, before, pool, options.vectorized, reporter, echo, proven)
        stack.callback(simulator.close)
        loop = Loop(study, simulator, model.description)
        for remark in remarks:
            loop.remark(remark)
        yield loop
