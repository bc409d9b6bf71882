"""Stored runs, as the next batch, a result, a table or a status."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.folds import is_settled
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.options import FEWEST_RUNS
from surrogate.planning import stopping
from surrogate.planning.probes import worth_probing
from surrogate.result import Result
from surrogate.simulation.ledger import CHOSEN, MAIN, Ledger, Run
from surrogate.simulation.matching import DESIGN_COLUMN, RUN_COLUMN
from surrogate.simulation.table import tabulate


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


def codes(runs: Sequence[Run], inputs: Inputs) -> FloatArray:
    return np.array([run.x for run in runs], float).reshape(len(runs), len(inputs))


def plan(ledger: Ledger, inputs: Inputs, count: int, *, seed: int, batch_size: int, method: Any) -> list[Run]:
    """Choose the next runs from all that came before, and store them as pending."""
    from surrogate.planning.choice import next_runs

    runs = ledger.runs()
    y = tabulate([run.outcome for run in runs]).y
    ended = np.array([run.outcome is not None for run in runs], bool)
    picked = np.array([run.design == CHOSEN for run in runs], bool)
    x, chosen = next_runs(
        inputs, codes(runs, inputs), y, picked, ended, count, seed=seed, batch_size=batch_size, method=method
    )
    return ledger.plan(MAIN, x.tolist(), chosen.tolist())


def result_of(runs: Sequence[Run], inputs: Inputs, *, seed: int, method: Any, notes: Sequence[str]) -> Result:
    """Fit the runs that have ended. It issues no Python warning."""
    from surrogate.estimation import estimate

    status = status_of(runs)
    if status.done < FEWEST_RUNS:
        commonest = next((f" The commonest cause: {cause}" for cause in status.causes), "")
        raise InputError(
            f"a fit needs at least {FEWEST_RUNS} good runs, and the study has {status.done} "
            f"({status.failed} failed, {status.pending} pending).{commonest}"
        )
    ended = [run for run in runs if run.outcome is not None]
    table = tabulate([run.outcome for run in ended])
    result = estimate(
        inputs,
        codes(ended, inputs),
        table.y if table.several else table.y[:, 0],
        output_names=table.names,
        seed=seed,
        method=method,
        chosen=_chosen(ended),
        run_numbers=[run.number for run in ended],
        warn=False,
    )
    waiting = [f"{status.pending} runs are still pending, and are left out."] if status.pending else []
    if unprobed := [str(ended[k].number) for k in _unprobed(result)]:
        result.warnings.append(
            f"No run lies near the failed run {' or '.join(unprobed)}, which may mark a region where the model fails "
            "or behaves otherwise. Add runs, and it will be probed."
        )
    return replace(result, failures=status.failures, notes=[*result.notes, *notes, *waiting])


def nothing_left_to_run(runs: Sequence[Run], inputs: Inputs) -> bool:
    if len(runs) <= inputs.combinations:
        return False
    return is_settled(inputs, codes(runs, inputs), tabulate([run.outcome for run in runs]).y)


def meets(result: Result, tolerance: float | None) -> bool:
    return tolerance is not None and _shortfall(result, tolerance) is None


def with_stopping(result: Result, tolerance: float | None) -> Result:
    """Say whether the tolerance was met: in a note if so, and in a warning if not."""
    if tolerance is None:
        return result
    result = replace(result, provenance={**result.provenance, "tolerance": f"{tolerance:g}"})
    if reason := _shortfall(result, tolerance):
        why = f"All {result.runs} runs were spent before the tolerance of {tolerance:g} was met: {reason}."
        return replace(result, warnings=[*result.warnings, f"{why} Raise runs to go on."])
    why = f"The tolerance of {tolerance:g} was met after {result.runs} runs"
    return replace(
        result, notes=[*result.notes, f"{why}: the widest interval's half-width is {_half_width(result):.2g}."]
    )


def _shortfall(result: Result, tolerance: float) -> str | None:
    return stopping.shortfall(_half_width(result), result.reliable, result.unseen, bool(_unprobed(result)), tolerance)


def _unprobed(result: Result) -> list[int]:
    return worth_probing(result.inputs, result.surrogate.x_, result.surrogate.y_)


def _half_width(result: Result) -> float:
    return stopping.widest_half_width([result.first_order_interval, result.total_order_interval])


def inputs_frame(runs: Sequence[Run], inputs: Inputs) -> pd.DataFrame:
    """The column `run`, then the inputs."""
    frame = inputs.to_frame(codes(runs, inputs))
    frame.insert(0, _unused(RUN_COLUMN, frame), np.array([run.number for run in runs], int))
    return frame


def with_design(frame: pd.DataFrame, runs: Sequence[Run]) -> pd.DataFrame:
    """Mark chosen runs, if there are any: they must not be taken for a sample of the inputs."""
    if not any(run.chosen for run in runs):
        return frame
    return frame.assign(**{_unused(DESIGN_COLUMN, frame): np.where(_chosen(runs), "chosen", "sobol")})


def runs_frame(runs: Sequence[Run], inputs: Inputs) -> pd.DataFrame:
    """The runs with their outputs; NaN where one is missing or pending."""
    frame, table = inputs_frame(runs, inputs), tabulate([run.outcome for run in runs])
    outputs = pd.DataFrame(table.y, columns=[_unused(name, frame) for name in table.names])
    return with_design(pd.concat([frame, outputs], axis=1), runs)


def _chosen(runs: Sequence[Run]) -> BoolArray:
    return np.array([run.chosen for run in runs], bool)


def _unused(name: str, frame: pd.DataFrame) -> str:
    return _unused(f"{name}_", frame) if name in frame else name
