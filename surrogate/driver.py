"""Taking a study from what is stored to its result: plan a batch, run it, and decide whether to go on."""

import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from surrogate import records
from surrogate.fitting.methods import as_estimator
from surrogate.home import open_home
from surrogate.inputs import Inputs
from surrogate.inputs.limits import check_size
from surrogate.options import FEWEST_RUNS, Options, default_runs
from surrogate.planning.batches import batch_bounds
from surrogate.result import Result
from surrogate.simulation.admission import admit, note_model_state
from surrogate.simulation.code_digests import fingerprint_files
from surrogate.simulation.command import Command
from surrogate.simulation.command_job import remove_folder
from surrogate.simulation.input_order import as_listed, in_stored_order
from surrogate.simulation.ledger import MAIN, Run
from surrogate.simulation.model import ACTIVE_FOLDERS, Model, check_model, describe, fingerprint, open_pool
from surrogate.simulation.outcome import Outcome
from surrogate.simulation.recheck import keep_unchecked, recheck
from surrogate.simulation.reporter import Reporter
from surrogate.simulation.simulator import PATIENCE, Simulator
from surrogate.simulation.source_model import SourceModel
from surrogate.simulation.table import listed, tabulate

_WORTH_KEEPING = 2.0  # seconds of runs, after which a study without a directory says where they are


class Driver:
    """`inputs` are in the order of the stored runs, and `listed` in that of the user and of the result."""

    def __init__(
        self, simulator: Simulator, listed: Inputs, options: Options, seed: int, provenance: dict[str, str]
    ) -> None:
        self.simulator, self.options, self.seed, self.provenance = simulator, options, seed, provenance
        self.ledger, self.inputs, self.reporter = simulator.ledger, simulator.inputs, simulator.reporter
        self.listed = listed
        self.notes: list[str] = []
        self._place_told = options.directory is not None
        self._seconds_run = 0.0
        self._idleness_told = False

    def remark(self, note: str) -> None:
        """Say it now, and again with the result."""
        self.notes.append(note)
        self.reporter.say(note)

    def analyze(self) -> Result:
        """The result, for which no Python warning has been issued yet."""
        options, stored = self.options, self.ledger.runs()
        ceiling = int(options.runs or max(default_runs(self.inputs), len(stored)))
        if len(stored) > ceiling:
            self.remark(f"The first {ceiling} of {len(stored)} stored runs are used; raise runs to use them all.")
        runs = stored[:ceiling]
        self._check_size(ceiling, [run.outcome for run in runs])
        self.check(runs)
        reused = self.resume(runs, ceiling, "runs")
        while True:
            runs = self.ledger.runs()[:ceiling]
            last = len(runs) == ceiling
            if not last and records.nothing_left_to_run(runs, self.inputs):
                self.remark(f"Stopped after {len(runs)} runs: they hold every combination, and repeats agree.")
                last = True
            if last or (options.tolerance is not None and records.status_of(runs).done >= FEWEST_RUNS):
                self._show("fitting", runs, ceiling)
                shown = as_listed(runs, self.inputs, self.listed)
                result = records.result_of(shown, self.listed, seed=self.seed, method=options.method, notes=())
                if last or records.meets(result, options.tolerance):
                    return self._finish(result, reused)
            self.ledger.check_writable()
            start, end = batch_bounds(len(runs), self.inputs, options.batch_size)
            self._mind_idle_workers(end - start)
            self._show("choosing runs", runs, ceiling)
            count = min(end, ceiling) - len(runs)
            batch = records.plan(
                self.ledger, self.inputs, count, seed=self.seed, batch_size=options.batch_size, method=options.method
            )
            self.run(batch, [*runs, *batch], ceiling, "runs")

    def check(self, runs: Sequence[Run]) -> None:
        """Repeat some of these stored runs, and refuse them all if the model now gives something else."""
        if self.options.keep_runs or not any(run.usable for run in runs):
            return
        self.reporter.say("Repeating a stored run, to check that the model is unchanged.")
        for note in recheck(self.simulator, runs, self._predict):
            self.remark(note)

    def _predict(self, left_out: Run) -> dict[str, tuple[float, float]]:
        others = [run for run in self.ledger.runs() if left_out.series != MAIN or run.number != left_out.number]
        if records.status_of(others).done < FEWEST_RUNS:
            return {}
        result = records.result_of(others, self.inputs, seed=self.seed, method=self.options.method, notes=())
        guess = np.ravel(result.surrogate.predict(self.inputs.to_frame(np.array([left_out.x]))))
        return dict(zip(result.output_names, zip(guess, np.ravel(result.error), strict=True), strict=True))

    def resume(self, runs: Sequence[Run], total: int, label: str) -> int:
        """Do what is pending among stored runs, and what failed if so asked. Returns how many are reused."""
        wanting = tabulate([run.outcome for run in runs]).causes
        # A study that was stopped because nothing worked is tried afresh: its licence server may be back.
        hopeless = not self.simulator.proven and len(wanting) >= min(PATIENCE, len(runs))
        again = wanting if self.options.retry_failed or hopeless else {}
        to_do = [run for k, run in enumerate(runs) if run.outcome is None or k in again]
        reused = len(runs) - len(to_do)
        if reused:
            self.reporter.say(f"Reused {reused} stored {label} from {self.ledger.directory}.")
        if again:
            self.reporter.say(f"Trying {len(again)} failed {label} again.")
        if handed_out := sum(run.handed_out and run.outcome is None for run in to_do):
            self.reporter.say(f"{handed_out} runs were handed out and never told, so they are run here.")
        self.run(to_do, runs, total, label)
        return reused

    def run(self, to_do: Sequence[Run], planned: Sequence[Run], total: int, label: str) -> None:
        numbers = {run.number for run in to_do}
        others = [run for run in planned if run.number not in numbers]
        ended, failed = len(others), sum(not run.usable for run in others)
        began = time.monotonic() - self._seconds_run

        def on_end(run: Run, outcome: Outcome) -> None:
            nonlocal ended, failed
            ended, failed = ended + 1, failed + (not outcome.usable)
            self.reporter.progress(label, ended, total, failed)
            self._check_size(total, [outcome])
            self._seconds_run = time.monotonic() - began
            self._tell_place()

        self.reporter.progress(label, ended, total, failed)
        self.simulator.run(to_do, on_end)

    def _check_size(self, total: int, outcomes: Sequence[Outcome | None]) -> None:
        check_size(total, len(self.inputs), max((len(outcome.values) for outcome in outcomes if outcome), default=1))

    def _tell_place(self) -> None:
        """Said while the study runs, since a process that is killed can say nothing."""
        if not self._place_told and self._seconds_run > _WORTH_KEEPING:
            self._place_told = True
            self.reporter.say(
                f"Until the study ends its runs are kept in {self.ledger.directory}. "
                "If it is killed, pass that as directory= to pick up from them."
            )

    def _show(self, label: str, runs: Sequence[Run], total: int) -> None:
        self.reporter.progress(label, len(runs), total, sum(not run.usable for run in runs))

    def _finish(self, result: Result, reused: int) -> Result:
        notes = [*result.notes, *self.ledger.setting("remarks", []), *self.notes]
        provenance = {**result.provenance, **self.provenance, "batch_size": str(self.options.batch_size)}
        result = replace(result, reused=reused, checks=self.simulator.repeats, notes=notes, provenance=provenance)
        return records.with_stopping(result, self.options.tolerance)

    def _mind_idle_workers(self, batch: int) -> None:
        width = self.simulator.pool.width()
        if width > batch and not self._idleness_told:
            self._idleness_told = True
            self.notes.append(
                f"A batch of {batch} runs leaves {width - batch} of {width} workers idle. Raise batch_size "
                f"(--batch-size) to {width} to use them all; runs are then chosen a little less well."
            )
            warnings.warn(self.notes[-1], stacklevel=4)


@contextmanager
def open_driver(model: Model, inputs: Inputs, options: Options, reporter: Reporter) -> Iterator[Driver]:
    """Check everything, take hold of the study, and on the way out leave no process running and no run lost."""
    check_size(options.runs or 0, len(inputs))
    as_estimator(options.method, inputs, options.seed or 0)
    remarks = check_model(model, inputs, options.vectorized)
    before = fingerprint_files(model) if isinstance(model, Command | SourceModel) else fingerprint(model)
    with ExitStack() as stack:
        ledger = stack.enter_context(open_home(options.directory, reporter))
        stored = in_stored_order(ledger, inputs)
        seed = admit(ledger, stored, options.seed, before, options.keep_runs)
        if options.keep_runs:
            keep_unchecked(ledger)
        if options.directory is not None:
            if before.opaque:
                remarks.append(
                    f"These cannot be fingerprinted, so a change in them would go unseen: {listed(before.opaque, 20)}."
                )
            if state := ledger.setting("model_state"):
                remarks.append(
                    f"The model itself changes these, so they are not in its fingerprint: {listed(state, 20)}."
                )
        if not isinstance(model, Command | SourceModel):
            stack.callback(lambda: note_model_state(ledger, before, fingerprint(model)))
        workplace = ledger.directory
        if ledger.read_only:
            workplace = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="surrogate-")))
        remove_folder(workplace / ACTIVE_FOLDERS)
        stack.callback(remove_folder, workplace / ACTIVE_FOLDERS)
        where = {name: getattr(options, name) for name in ("vectorized", "workers", "executor", "timeout")}
        simulator = Simulator(
            ledger,
            stored,
            before,
            partial(open_pool, model, stored, workplace, user_modules=before.modules, **where),
            options.vectorized,
            reporter,
            echo=reporter.echoes_every_model or isinstance(model, Command),
            proven=any(run.usable for run in ledger.runs()),
        )
        stack.callback(simulator.close)
        driver = Driver(simulator, inputs, options, seed, {"model": describe(model)})
        for remark in remarks:
            driver.remark(remark)
        yield driver
