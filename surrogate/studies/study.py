"""One study: opening it, asking for runs, telling their outputs, and its result."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from surrogate.answers.captions import Captions
from surrogate.assessment.dependence import is_sample
from surrogate.checks import check_count
from surrogate.errors import InputError, StudyError
from surrogate.inputs import Inputs, as_inputs
from surrogate.inputs.limits import check_size
from surrogate.methods.registry import as_estimator
from surrogate.planning.choice import Planner
from surrogate.results.result import Result, announce
from surrogate.runs.at_places import with_places
from surrogate.runs.failure_codes import without_failure_codes
from surrogate.runs.runs import FEWEST_RUNS, RUN_COLUMN, Runs
from surrogate.simulators.fingerprint import Fingerprint
from surrogate.storage.adding import read_added
from surrogate.storage.compatibility import check_compatible, in_stored_order, stored_inputs
from surrogate.storage.matching import merge, read_told
from surrogate.storage.own_axes import all_own_steps
from surrogate.storage.status import Status, status_of
from surrogate.storage.store import ADDED, KEPT, MAIN, Run, RunStore, open_store
from surrogate.storage.table import OutputTable, tabulate
from surrogate.studies.fits import Fits
from surrogate.studies.limit_points import check_against_runs, check_derived
from surrogate.studies.options import Options
from surrogate.studies.planning import Plan
from surrogate.studies.remembered import given, recalled, remember, with_recalled

_TRIED_RUNS = 16  # on which derived outputs are tried, before more are spent


class Study:
    """Creates or reopens the runs in a directory. It holds no file open between calls.

    inputs: needed the first time. Later they are checked against the stored ones.
    seed: 0 for a new study, and the stored one otherwise.
    batch_size, method, missing, derived, limits, labels, units: as in `analyze`. The last five are remembered, apart
        from derived outputs that are functions, and None takes what is stored.
    """

    store: RunStore  # while the study is open
    _lined_up: tuple[list[Any], list[Run], Runs] | None = None  # holds the runs, so that their ids stay their own
    _left_out: Sequence[str] = ()  # notes on remembered options that cannot be used

    def __init__(
        self,
        directory: str | os.PathLike[str],
        inputs: Any = None,
        *,
        seed: int | None = None,
        batch_size: int = 16,
        method: Any = None,
        missing: Iterable[float] | None = None,
        derived: Mapping[str, Any] | None = None,
        limits: Mapping[str, Any] | None = None,
        labels: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
    ) -> None:
        arguments = locals()
        options = Options(
            **{option.name: arguments[option.name] for option in fields(Options) if option.name in arguments}
        )
        write = any(each is not None for each in (inputs, seed, missing))
        with self._opening(Path(directory), None if inputs is None else as_inputs(inputs), options, None, write):
            pass
        if given(options) and not write:
            # While another process runs the study, they hold for this object alone.
            with suppress(StudyError), self._opened(write=True) as store:
                remember(store, options)

    @classmethod
    @contextmanager
    def open(
        cls,
        directory: Path,
        inputs: Inputs | None,
        options: Options,
        model: Fingerprint | None = None,
        write: bool = True,
    ) -> Iterator[Self]:
        """The study with its store held open. To write is to take its lock, and to check it against these settings."""
        study = cls.__new__(cls)
        with study._opening(directory, inputs, options, model, write):
            yield study

    @contextmanager
    def _opening(
        self, directory: Path, inputs: Inputs | None, options: Options, model: Fingerprint | None, write: bool
    ) -> Iterator[None]:
        self.directory, lasting = directory.expanduser().absolute(), options.directory is not None
        self.options = self._given_options = options
        if inputs is not None:
            check_size(options.runs or 0, len(inputs))
            as_estimator(options.method, inputs, 0)
            options.request.check(inputs, None)
        with open_store(self.directory, write=write, create=write and inputs is not None, durable=lasting) as store:
            # The store keeps the order of inputs that it began with; a result has the user's present one.
            self.listed = inputs or stored_inputs(store)
            self.inputs = in_stored_order(store, self.listed)
            self.seed: int = store.setting("seed")
            store.take_as_failures(options.missing)
            if given(options) and (table := self._table(store)):
                known, _ = with_recalled(options, recalled(store, options), self.listed, table)
                check_against_runs(replace(options, derived=known.derived).request, self.listed, table)
            if write:
                self.seed = check_compatible(store, self.inputs, options.seed, model, options.keep_runs)
                remember(store, options)
            if found := recalled(store, options):
                self.options, self._left_out = with_recalled(options, found, self.listed, self._table(store))
            self.fits = Fits(
                options.method, self.seed, self.directory if lasting else None, self.options.request.extended
            )
            with self._holding(store):
                yield

    @classmethod
    def output_names(cls, store: RunStore) -> list[str] | None:
        table = cls._table(store)
        return table.names if table else None

    @staticmethod
    def _table(store: RunStore) -> OutputTable | None:
        table = tabulate([run.outcome for run in store.runs()])
        return table if any(table.rows) else None

    @contextmanager
    def _holding(self, store: RunStore) -> Iterator[None]:
        self.store = store
        try:
            yield
        finally:
            del self.store

    @contextmanager
    def _opened(self, write: bool = False) -> Iterator[RunStore]:
        if hasattr(self, "store"):
            yield self.store
            return
        with open_store(self.directory, write=write) as store, self._holding(store):
            # Another cell of a notebook may have given the directory a new purpose since.
            if stored_inputs(store).differences(self.inputs) or store.setting("seed") != self.seed:
                raise InputError(f"the inputs or the seed of the study in {self.directory} have changed; open it again")
            yield store

    def __repr__(self) -> str:
        status = self.status()
        return f"Study({str(self.directory)!r}: {status.done} done, {status.failed} failed, {status.pending} pending)"

    def ask(self, n: int) -> pd.DataFrame:
        """`n` new runs: the column `run`, then the inputs. They are stored as pending before they are returned."""
        check_count("n", n)
        self._check_names()
        with self._opened(write=True) as store, store.transaction():
            self.check_request()
            store.hand_out(planned := self.plan.extend(n))
        return self.as_runs(planned).to_frame(outputs=False)

    def pending(self) -> pd.DataFrame:
        """The runs that were asked for and have not been told, in the form that `ask` gave."""
        with self._opened() as store:
            return self.as_runs([run for run in store.runs() if run.outcome is None]).to_frame(outputs=False)

    def tell(self, frame: pd.DataFrame) -> None:
        """Take back rows of `ask` with a column for each output, in any order and in parts.

        An empty output is a failed run, until a value is told for it. If any row is refused, none is stored.
        """
        with self._opened(write=True) as store:
            runs = store.runs()
            store.record(merge(read_told(frame, self.inputs, runs)[0], runs, store.missing))

    def add(self, frame: pd.DataFrame) -> int:
        """Take runs that you already have, from any design: a column for each input and for each output.

        Returns how many were new to the study. If any row is refused, none is stored.
        """
        with self._opened(write=True) as store, store.transaction():
            stored = store.runs()
            added = read_added(frame, self.inputs, stored, store.missing)
            check_size(
                len(stored) + len(added.x), len(self.inputs), len(added.outcomes[0].values) if added.outcomes else 1
            )
            # Rows that pass for a sample spare as many of our own space-filling runs.
            fair = ~added.chosen & is_sample(self.inputs, added.x[~added.chosen])
            runs = store.plan(MAIN, added.x.tolist(), np.where(fair, ADDED, KEPT).tolist())
            store.hand_out(runs)
            store.record(zip(runs, added.outcomes, strict=True))
            if runs and added.notes:
                store.set(
                    remarks=[*store.setting("remarks", []), *(f"Of the added runs, {note}" for note in added.notes)]
                )
        return len(runs)

    def result(self, *, method: Any = None, groups: Mapping[str, Iterable[str]] | None = None) -> Result:
        """The indices from every run that has ended."""
        options = self._given_options if method is None else replace(self._given_options, method=method)
        inputs = self.listed if groups is None else self.listed.grouped(groups)
        with self._opened(), self.open(self.directory, inputs, options, write=False) as study:
            return announce(study.build_result())

    def status(self) -> Status:
        with self._opened() as store:
            return status_of(store.runs())

    def to_frame(self) -> pd.DataFrame:
        """Every run with its inputs and outputs."""
        with self._opened() as store:
            return self._as_given(store.runs(), self.inputs).to_frame()

    # What follows needs the study open.

    def hand_out_all(self) -> list[Run]:
        """Plan runs up to the budget, and hand out all that are still to do."""
        self._check_names()
        total = self.budget
        if (more := total - len(self.store.runs())) > 0:
            self.plan.extend(more)
        stored = self.store.runs()[:total]
        again = status_of(stored).failures if self.options.retry_failed else {}
        if not (runs := [run for run in stored if run.outcome is None or run.number in again]):
            raise InputError(f"the first {total} runs have all ended. --runs counts them too, so raise it to get more")
        self.store.hand_out(runs)
        return runs

    def check_request(self, captions_too: bool = False) -> None:
        """Against the runs so far, which may show only now that it names no fixed point of a series."""
        request = self.options.request if captions_too else replace(self.options.request, captions=Captions())
        if (request.limits or request.captions.names or request.derived) and (table := self._table(self.store)):
            check_against_runs(request, self.listed, table)
            if request.derived:
                first = [run for run in self.store.runs() if run.usable][:_TRIED_RUNS]
                check_derived(request, self.as_runs(first))

    def _check_names(self) -> None:
        if RUN_COLUMN in self.inputs.names:
            raise InputError(f"an input named {RUN_COLUMN!r} would clash with the column of run numbers; rename it")

    @property
    def budget(self) -> int:
        """The most runs in all."""
        return int(self.options.runs or max(128, 10 * len(self.inputs), len(self.store.runs())))

    def as_runs(self, stored: Sequence[Run], inputs: Inputs | None = None) -> Runs:
        """With an output for each place on a series that a limit names."""
        runs = self._as_given(stored, inputs or self.inputs)
        return with_places(runs, self.options.request.limited)

    def _as_given(self, stored: Sequence[Run], inputs: Inputs) -> Runs:
        table = tabulate([run.outcome for run in stored])
        x = np.array([run.x for run in stored], float).reshape(len(stored), len(inputs))
        x = x.take([self.inputs.names.index(name) for name in inputs.names], axis=1)
        numbers = np.array([run.number for run in stored], int)
        adaptive = np.array([run.adaptive for run in stored], bool)
        foreign = np.array([run.design in (KEPT, ADDED) for run in stored], bool)
        failures = {stored[k].number: cause for k, cause in table.causes.items()}
        known: dict[str, Any] = {
            "failures": failures,
            "added": foreign,
            "own_steps": all_own_steps(table),
            **table.facts(),
        }
        return Runs(inputs, x, table.y, table.names, table.several, numbers, adaptive, planned=True, **known)

    @property
    def plan(self) -> Plan:
        options, chooses = self.options, as_estimator(self.options.method, self.inputs, self.seed).chooses_runs
        planner = Planner(
            self.inputs,
            self.seed,
            options.batch_size,
            options.request.goals,
            self.fits.for_choosing,
            chooses,
            options.request.extended,
        )
        return Plan(self.store, planner, self.as_runs)

    def ended_runs(self, most: int | None) -> Runs:
        """Of the first stored runs, those that a result rests on."""
        stored = self.store.runs()[:most]
        if (status := status_of(stored)).done < FEWEST_RUNS:
            commonest = next((f" The commonest cause: {cause}" for cause in status.causes), "")
            raise InputError(
                f"a fit needs at least {FEWEST_RUNS} good runs, and the study has {status.done} "
                f"({status.failed} failed, {status.pending} pending).{commonest}"
            )
        ended = [run for run in stored if run.outcome is not None]
        # Lining up a large field takes seconds, and a copy of it much memory.
        key = [id(self.store), self.store.missing, *((run.number, run.design, id(run.outcome)) for run in ended)]
        if self._lined_up is None or self._lined_up[0] != key:
            self._lined_up = None
            self._lined_up = key, ended, without_failure_codes(self.as_runs(ended, self.listed), self.store.missing)
        return self._lined_up[2]

    def shortfall(self, most: int | None, tolerance: float) -> str | None:
        """Why the first runs do not meet the tolerance, or None if they do."""
        decisions = self.fits.decisions(self.ended_runs(most))
        return next(filter(None, (goal.shortfall(decisions, tolerance) for goal in self.options.request.goals)), None)

    def build_result(
        self, most: int | None = None, warnings: Sequence[str] = (), notes: Sequence[str] = (), **facts: Any
    ) -> Result:
        """Of the first stored runs. It issues no Python warning. facts: further fields of the Result."""
        runs, tolerance = self.ended_runs(most), self.options.tolerance
        self.check_request()
        decisions = self.fits.decisions(runs)
        if not self.store.read_only:
            self.fits.keep()
        warnings, notes = [*warnings], [*self.store.setting("remarks", []), *runs.notes, *notes, *self._left_out]
        if pending := len(self.store.runs()[:most]) - len(runs):
            notes.append(f"{pending} runs are still pending, and are left out.")
        if tolerance is not None:
            facts["provenance"] = {**facts.get("provenance", {}), "tolerance": f"{tolerance:g}"}
            goal, width = f"tolerance of {tolerance:g} was met", f"{decisions.assessment.estimates.half_width:.2g}"
            if reason := self.shortfall(most, tolerance):
                warnings.append(f"All {len(runs)} runs were spent before the {goal}: {reason}. Raise runs to go on.")
            else:
                notes.append(f"The {goal} after {len(runs)} runs: the widest interval's half-width is {width}.")
        return self.options.request.result(decisions, study_warnings=(*warnings,), study_notes=(*notes,), **facts)
