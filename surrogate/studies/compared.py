"""The numbers by which a repeat is compared with a stored run.

They are its values, and its form: where each series starts and ends, and how many outputs it has that no stored run
has. Lining a repeat up with the stored runs hides a change of form, so that gets columns of its own. Form may vary by
chance as values do, as when a random process dies out, and is judged in the same way.
"""

from collections.abc import Sequence

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.checks import listed
from surrogate.simulators.outcome import Outcome
from surrogate.simulators.values import Array, Output, known_count
from surrogate.storage.store import Run
from surrogate.storage.table import OutputTable, tabulate

_MOST_ENTRIES = 5000  # of one field
_NEW_OUTPUTS = "the number of new outputs"
_ENDS = {"start": "from", "end": "up to"}  # of a series, and the words for each


class Compared:
    """runs: stored ones that have ended."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._table = table = tabulate([run.outcome for run in runs])
        self._columns = _value_columns(table)
        self._ends = {f"the {end} of {name}": (name, end) for name in table.axes for end in _ENDS}
        self._outputs = {name for run in runs if run.outcome for name in _given(run.outcome.values.outputs)}
        self._outputs.update(name for row in table.rows for name in row)
        self.failed = len(table.causes)
        self.value_count = len(self._columns)  # the first columns; the rest are the form
        self.names = [*(table.names[j] for j in self._columns), *self._ends, _NEW_OUTPUTS]
        self.y = np.array([self._row(row, run) for row, run in zip(table.rows, runs, strict=True)])

    def row(self, repeat: Outcome, run: Run) -> FloatArray:
        """A repeat of this run, as a row of `y`."""
        return self._row(self._under_stored_names(repeat), run)

    @property
    def least_spread(self) -> FloatArray:
        """Of each column. A series may end at the same place in every run, but its length tells what is rounding."""
        lengths = [np.ptp(self._table.axes[name].axis.numbers) for name, _ in self._ends.values()]
        return np.concatenate([np.zeros(self.value_count), lengths, [0]])

    def change(self, column: int, stored: float, now: float, repeat: Outcome) -> str:
        """In words that follow the run's name."""
        name = self.names[column]
        if column < self.value_count:
            return f"gave {name} = {stored:.10g}, and now gives {now:.10g}"
        if name == _NEW_OUTPUTS:
            new = listed(self._new(self._under_stored_names(repeat)))
            return f"gave {listed(self._table.outputs)}, and now gives the new output {new}"
        series, end = self._ends[name]
        dates = self._table.axes[series].axis.dates
        before, after = (np.datetime64(round(each), "s") if dates else f"{each:.10g}" for each in (stored, now))
        return f"gave {series} {_ENDS[end]} {before}, and now gives it {_ENDS[end]} {after}"

    def _under_stored_names(self, repeat: Outcome) -> dict[str, Output]:
        outputs = repeat.values.outputs
        if len(outputs) == 1 == len(self._table.names) and not repeat.several:
            return dict.fromkeys(self._table.outputs, *outputs.values())
        return self._table.matching.applied(outputs)

    def _row(self, outputs: dict[str, Output], run: Run) -> FloatArray:
        ends = [_end_of(outputs.get(name), end) for name, end in self._ends.values()]
        # A table that was told may hold only some of the model's outputs.
        new = len(self._new(outputs)) if _given(outputs) and not run.handed_out else np.nan
        return np.concatenate([self._table.aligned(outputs)[self._columns], ends, [new]])

    def _new(self, outputs: dict[str, Output]) -> list[str]:
        return [name for name in _given(outputs) if name not in self._outputs]


def _given(outputs: dict[str, Output]) -> list[str]:
    return [name for name, value in outputs.items() if known_count(value)]


def _end_of(series: Output | None, end: str) -> float:
    if not isinstance(series, Array) or series.axis is None or not known_count(series):
        return np.nan
    reached = series.axis.numbers[np.isfinite(series.numbers)]
    return float(reached.min() if end == "start" else reached.max())


def _value_columns(table: OutputTable) -> list[int]:
    """All columns, but of a large field only some, at scattered places."""
    kept = np.ones(len(table.names), bool)
    for block in table.blocks:
        kept[np.random.default_rng(0).permutation(block.columns)[_MOST_ENTRIES:]] = False
    return np.flatnonzero(kept).tolist()
