"""The paired runs of a study that is asked which inputs can be fixed: doing them, or finding them stored."""

from collections.abc import Callable, Sequence

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.planning.pairs import MOST_RUNS, PairSearch, candidates
from surrogate.runs.runs import FEWEST_RUNS
from surrogate.storage.status import status_of
from surrogate.storage.store import MAIN, PAIRED, Run
from surrogate.storage.table import tabulate
from surrogate.studies.study import Study


def run_pairs(study: Study, share: float, budget: int, do: Callable[[Sequence[Run]], None]) -> None:
    """Add pairs to the stored runs, which have all ended. do: runs pending ones, and stores their outcomes."""
    store, stored = study.store, study.store.runs()
    # Pairs at the end belong to a search that was interrupted, which goes on from the same fit.
    known = max((run.number for run in stored if run.design != PAIRED), default=0)
    if len(stored) >= budget or status_of(stored[:known]).done < FEWEST_RUNS:
        return
    if (fixing := study.fits.assessed(study.ended_runs(known)).fixing()) is None or fixing.pairing is None:
        return
    table = tabulate([run.outcome for run in stored[:known]])
    as_stored = [study.listed.names.index(name) for name in study.inputs.names]

    def outputs(x: FloatArray) -> FloatArray:
        points, pairs = x[:, as_stored].tolist(), store.runs()[known:]
        new = [point for point in points if point not in [run.x for run in pairs]][: budget - known - len(pairs)]
        if new:
            do(store.plan(MAIN, new, [PAIRED] * len(new)))
        values = {tuple(run.x): run.outcome.values.outputs for run in store.runs()[known:] if run.outcome}
        return np.array([table.aligned(values.get(tuple(point), {})) for point in points])

    PairSearch(fixing, share, min(budget - known, MOST_RUNS), outputs).settle()


def unsettled_note(study: Study, share: float, budget: int) -> list[str]:
    """What to say if more inputs look idle than the study could free."""
    fixing = study.fits.assessed(study.ended_runs(budget)).fixing()
    if fixing is None or not (idle := candidates(fixing, share)):
        return []
    return [
        f"{len(idle)} inputs look idle, but the runs show only {len(fixing.largest_set(share)[0])} to be fixable. "
        f"Raise runs by {MOST_RUNS} or more; pairs of runs are spent on them if the fit's error and the model's noise "
        "let pairs settle it."
    ]
