"""Stored runs that the user does in their own way: ask, run, tell."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from surrogate import records
from surrogate.errors import InputError
from surrogate.inputs import Inputs, as_inputs
from surrogate.inputs.limits import check_seed, check_size
from surrogate.options import check_count
from surrogate.records import Status
from surrogate.result import Result
from surrogate.simulation.admission import admit, stored_inputs
from surrogate.simulation.input_order import as_listed, in_stored_order
from surrogate.simulation.ledger import Ledger, open_ledger
from surrogate.simulation.matching import RUN_COLUMN, merge, read_told


class Study:
    """Creates or reopens the runs in a directory. It holds no file open between calls.

    inputs: needed the first time. Later they are checked against the stored ones.
    seed: 0 for a new study, and the stored one otherwise.
    batch_size, method: as in `analyze`.
    keep_runs: accept changed distributions, where every stored run is still possible under them.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str],
        inputs: Any = None,
        *,
        seed: int | None = None,
        batch_size: int = 16,
        method: Any = None,
        keep_runs: bool = False,
    ) -> None:
        if seed is not None:
            check_seed(seed)
        check_count("batch_size", batch_size)
        self.directory = Path(directory).absolute()
        self.batch_size, self.method = batch_size, method
        given = None if inputs is None else as_inputs(inputs)
        if given is not None:
            _check_method(method, given)
        with open_ledger(
            self.directory, write=given is not None or seed is not None, create=given is not None
        ) as ledger:
            self._listed = stored_inputs(ledger) if given is None else given
            self.inputs = in_stored_order(ledger, self._listed)
            if given is None and seed is None:
                self.seed: int = ledger.setting("seed")
            else:
                self.seed = admit(ledger, self.inputs, seed, None, keep_runs)

    def __repr__(self) -> str:
        status = self.status()
        return f"Study({str(self.directory)!r}: {status.done} done, {status.failed} failed, {status.pending} pending)"

    def ask(self, n: int) -> pd.DataFrame:
        """`n` new runs: the column `run`, then the inputs. They are stored as pending before they are returned."""
        check_count("n", n)
        check_names(self.inputs)
        with self._open(write=True) as ledger, ledger.transaction():
            check_size(len(ledger.runs()) + n, len(self.inputs))
            runs = records.plan(ledger, self.inputs, n, seed=self.seed, batch_size=self.batch_size, method=self.method)
            ledger.hand_out(runs)
        return records.inputs_frame(runs, self.inputs)

    def pending(self) -> pd.DataFrame:
        """The runs that were asked for and have not been told, in the form that `ask` gave."""
        with self._open(write=False) as ledger:
            return records.inputs_frame([run for run in ledger.runs() if run.outcome is None], self.inputs)

    def tell(self, frame: pd.DataFrame) -> None:
        """Take back rows of `ask` with a column for each output, in any order and in parts.

        An empty output is a failed run, until a value is told for it. If any row is refused, none is stored.
        """
        with self._open(write=True) as ledger:
            runs = ledger.runs()
            ledger.record(merge(read_told(frame, self.inputs, runs)[0], runs))

    def result(self, *, method: Any = None, groups: Mapping[str, Iterable[str]] | None = None) -> Result:
        """The indices from every run that has ended."""
        from surrogate.estimation import announce

        inputs = self._listed.grouped(groups) if groups is not None else self._listed
        with self._open(write=False) as ledger:
            runs, remarks = as_listed(ledger.runs(), self.inputs, inputs), ledger.setting("remarks", [])
        method = self.method if method is None else method
        result = records.result_of(runs, inputs, seed=self.seed, method=method, notes=remarks)
        announce(result)
        return result

    def status(self) -> Status:
        with self._open(write=False) as ledger:
            return records.status_of(ledger.runs())

    def to_frame(self) -> pd.DataFrame:
        """Every run with its inputs and outputs."""
        with self._open(write=False) as ledger:
            return records.runs_frame(ledger.runs(), self.inputs)

    @contextmanager
    def _open(self, write: bool) -> Iterator[Ledger]:
        with open_ledger(self.directory, write=write) as ledger:
            # Another cell of a notebook may have given the directory a new purpose since.
            if stored_inputs(ledger).differences(self.inputs) or ledger.setting("seed") != self.seed:
                raise InputError(f"the inputs or the seed of the study in {self.directory} have changed; open it again")
            yield ledger


def check_names(inputs: Inputs) -> None:
    if RUN_COLUMN in inputs.names:
        raise InputError(f"an input named {RUN_COLUMN!r} would clash with the column of run numbers; rename it")


def _check_method(method: Any, inputs: Inputs) -> None:
    if method is not None:
        from surrogate.fitting.methods import as_estimator

        as_estimator(method, inputs, 0)
