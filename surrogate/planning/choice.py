"""The next runs: Sobol' points, and between them probes of failures and runs that tell most about the indices."""

from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.fitting.adaptive import AdaptiveFeatures
from surrogate.fitting.methods import as_estimator
from surrogate.inputs import Inputs
from surrogate.planning.batches import batch_bounds, space_filling_quota
from surrogate.planning.design import sobol_points
from surrogate.planning.information import most_informative
from surrogate.planning.probes import probes

_FEWEST_TO_LEARN_FROM = 16
# Past these sizes, choosing costs more than it saves.
_MOST_CHOSEN_RUNS = 1500
_MOST_INPUTS = 150


def next_runs(
    inputs: Inputs,
    x: FloatArray,
    y: FloatArray,
    chosen: BoolArray,
    ended: BoolArray,
    count: int,
    *,
    seed: int,
    batch_size: int,
    method: Any = None,
) -> tuple[FloatArray, BoolArray]:
    """`count` more runs, and which of them were chosen for the indices.

    x (n, d), y (n, m), chosen and ended (n,) hold every run planned so far, in order; y is NaN where there is no value.
    A batch depends only on the runs before it, so a batch that was cut short goes on as it would have.
    """
    start, end = batch_bounds(len(x), inputs, batch_size)
    reach = min(len(x) + count, end + (end - start))  # what the runs so far say does not reach much further
    free = _free_places(chosen[:start], max(reach, end), batch_bounds(0, inputs, batch_size)[1])
    wanted = np.zeros(count, bool)
    wanted[: reach - len(x)] = free[len(x) - start : reach - start]
    picks: FloatArray = np.empty((0, len(inputs)))
    if np.all(ended) and start and wanted.any():
        known, rng = np.asarray(y, float).reshape(len(x), -1)[:start], np.random.default_rng([seed, start])
        probing, taken = probes(inputs, x[:start], known, rng), x[start:][chosen[start:]]
        picks = probing[len(taken) :][: wanted.sum()]
        estimator = as_estimator(method, inputs, seed)
        learnable = np.isfinite(known).any(axis=1).sum() >= _FEWEST_TO_LEARN_FROM
        affordable = start <= _MOST_CHOSEN_RUNS and len(inputs.varying) <= _MOST_INPUTS
        if isinstance(estimator, AdaptiveFeatures) and learnable and affordable and len(picks) < wanted.sum():
            filling = _unused_points(inputs, seed, x[:start], int(np.sum(~chosen[:start])), int(np.sum(~free)))
            foreseen = np.vstack([filling, taken[len(probing) :]])
            more = most_informative(estimator, inputs, x[:start], known, foreseen, wanted.sum() - len(picks), rng)
            picks = np.vstack([picks, more])
    wanted &= np.cumsum(wanted) <= len(picks)
    runs = np.empty((count, len(inputs)))
    runs[wanted] = picks
    runs[~wanted] = _unused_points(inputs, seed, np.vstack([x, picks]), int(np.sum(~chosen)), count - len(picks))
    return runs, wanted


def _free_places(chosen: BoolArray, end: int, first_batch: int) -> BoolArray:
    """For each position from len(chosen) to `end`, whether the quota of space-filling runs leaves it to be chosen."""
    quotas = np.array([space_filling_quota(runs, first_batch) for runs in range(len(chosen) + 1, end + 1)])
    filling = int(np.sum(~chosen))
    return np.diff(np.maximum(quotas, filling), prepend=filling) == 0


def _unused_points(inputs: Inputs, seed: int, used: FloatArray, position: int, count: int) -> FloatArray:
    """The sequence's next points. Where all inputs are discrete, repeats are passed over while others remain."""
    if not count:
        return np.empty((0, len(inputs)))
    if any(law.kind == "continuous" for law in inputs.marginals):
        return sobol_points(inputs, seed, position, count)
    points = sobol_points(inputs, seed, 0, 4096 + 16 * (len(used) + count))
    _, first = np.unique(np.vstack([used, points]), axis=0, return_index=True)
    fresh = points[np.sort(first[first >= len(used)]) - len(used)][:count]
    return np.vstack([fresh, points[len(used) + len(fresh) : len(used) + count]])
