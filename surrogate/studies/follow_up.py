"""The runs that a goal asks for a few at a time, after the batches: doing them, or finding them stored."""

from collections.abc import Callable, Sequence

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.planning.goal import Goal
from surrogate.runs.runs import FEWEST_RUNS
from surrogate.storage.status import status_of
from surrogate.storage.store import MAIN, PAIRED, Run
from surrogate.storage.table import tabulate
from surrogate.studies.study import Study


def follow_up(study: Study, goal: Goal, budget: int, do: Callable[[Sequence[Run]], None]) -> None:
    """Add to the stored runs, which have all ended. do: runs pending ones, and stores their outcomes."""
    store, stored = study.store, study.store.runs()
    # Such runs at the end belong to a search that was interrupted, which goes on from the same fit.
    known = max((run.number for run in stored if run.design != PAIRED), default=0)
    if len(stored) >= budget or status_of(stored[:known]).done < FEWEST_RUNS:
        return
    table = tabulate([run.outcome for run in stored[:known]])
    as_stored = [study.listed.names.index(name) for name in study.inputs.names]

    def outputs(x: FloatArray) -> FloatArray:
        points, done = x[:, as_stored].tolist(), store.runs()[known:]
        new = [point for point in points if point not in [run.x for run in done]][: budget - known - len(done)]
        if new:
            do(store.plan(MAIN, new, [PAIRED] * len(new)))
        values = {tuple(run.x): run.outcome.values.outputs for run in store.runs()[known:] if run.outcome}
        return np.array([table.aligned(values.get(tuple(point), {})) for point in points])

    goal.follow_up(study.fits.decisions(study.ended_runs(known)), budget - known, outputs)
