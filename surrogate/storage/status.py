"""How far a study has come. This imports nothing heavy, so that `surrogate status` answers at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
        runs = defaultdict(list)
        for number, cause in self.failures.items():
            runs[cause].append(number)
        return dict(sorted(runs.items(), key=lambda item: -len(item[1])))


def status_of(runs: Sequence[Run]) -> Status:
    table = tabulate([run.outcome for run in runs])
    done, pending = int(np.isfinite(table.y).any(axis=1).sum()), sum(run.outcome is None for run in runs)
    return Status(done, len(runs) - done - pending, pending, {runs[k].number: why for k, why in table.causes.items()})
