"""Which runs come next: Sobol' points at first, then those that tell most about the indices."""

from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.fitting.adaptive import AdaptiveFeatures
from surrogate.fitting.methods import as_estimator
from surrogate.inputs import Inputs
from surrogate.planning.batches import batch_bounds
from surrogate.planning.design import sobol_points
from surrogate.planning.information import most_informative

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
    estimator = as_estimator(method, inputs, seed)
    picks: FloatArray = np.empty((0, len(inputs)))
    if isinstance(estimator, AdaptiveFeatures) and np.all(ended) and 0 < start <= _MOST_CHOSEN_RUNS:
        known = np.asarray(y, float).reshape(len(x), -1)[:start]
        good = np.isfinite(known).any(axis=1)
        if good.sum() >= _FEWEST_TO_LEARN_FROM and len(inputs.varying) <= _MOST_INPUTS:
            wanted = min(count, 2 * (end - start))  # what the runs so far say does not reach much further
            rng = np.random.default_rng([seed, start])
            picks = most_informative(estimator, inputs, x[:start], known, x[start:], wanted, rng)
    rest = _unused_points(
        inputs, seed, np.vstack([x, picks]), int(np.count_nonzero(~np.asarray(chosen, bool))), count - len(picks)
    )
    return np.vstack([picks, rest]), np.arange(count) < len(picks)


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
