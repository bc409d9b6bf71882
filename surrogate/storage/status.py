"""How far a study has come. This imports nothing heavy, so that `surrogate status` answers at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from surrogate.checks import by_cause
from surrogate.storage.store import Run
from surrogate.storage.table import tabulate


@dataclass(frozen=True)
class Status:
    """`done` runs gave values, though perhaps not all; `failed` ones gave none."""

    done: int
    failed: int
    pending: int
    failures: dict[int, str]  # run number to cause, for each run that lacks a value

    @property
    def causes(self) -> dict[str, list[int]]:
        """Each cause with its runs, the commonest first."""
        return by_cause(self.failures)


def status_of(runs: Sequence[Run]) -> Status:
    table = tabulate([run.outcome for run in runs])
    done, pending = sum(map(bool, table.rows)), sum(run.outcome is None for run in runs)
    return Status(done, len(runs) - done - pending, pending, {runs[k].number: why for k, why in table.causes.items()})
