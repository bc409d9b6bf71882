"""How the indices of any function move when it changes a little, by Jansen's and Saltelli's estimators.

The function and its changes are read at the same points, so that most of the sampling error cancels.
"""

from collections.abc import Callable, Iterator

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.inputs import Inputs
from surrogate.inputs.design import paired_samples
from surrogate.sensitivity.decomposition import Indices

Function = Callable[[FloatArray], FloatArray]
_BUDGET = 4e7  # values of features or draws
_WITHIN_AN_SD = 0.68  # of a normal distribution; one draw that blows up in a corner would swamp a mean square
_FEWEST_ROWS, _MOST_ROWS = 32, 1024


def _pick_and_freeze(inputs: Inputs, width: int, seed: int) -> Iterator[FloatArray]:
    """Samples A and B, and then A with each group from B. width: what one point costs."""
    affordable = max(_BUDGET / width / (len(inputs.groups) + 2), 1)
    a, b = paired_samples(inputs, int(np.clip(2 ** int(np.log2(affordable)), _FEWEST_ROWS, _MOST_ROWS)), seed)
    yield from (a, b)
    for members in inputs.groups.values():
        yield np.where(np.isin(np.arange(len(inputs)), members), b, a)


def index_spread(functions: Function, inputs: Inputs, width: int, seed: int) -> Indices:
    """How far the indices of functions (n, k, 1 + draws) lie from those of the first, as a robust sd."""
    values = map(functions, _pick_and_freeze(inputs, width, seed))
    at_a, at_b = next(values), next(values)
    variance, at_b = np.maximum(np.var([at_a, at_b], axis=(0, 1)), 1e-300), at_b - at_b.mean(axis=0)
    partial = [[np.mean(at_b * (mixed - at_a), axis=0), np.mean((mixed - at_a) ** 2, axis=0) / 2] for mixed in values]
    shares = np.array(partial) / variance
    first, total = np.quantile(np.abs(shares[..., 1:] - shares[..., :1]), _WITHIN_AN_SD, axis=-1).transpose(1, 2, 0)
    return Indices.from_errors(first, total)


def index_slopes(
    functions_and_features: Callable[[FloatArray], tuple[FloatArray, FloatArray]], inputs: Inputs, width: int, seed: int
) -> FloatArray:
    """(k, 2g, features): slopes of the first-order and total indices of k functions, as each feature is added."""
    values = map(functions_and_features, _pick_and_freeze(inputs, width, seed))
    (at_a, features_a), (at_b, features_b) = next(values), next(values)
    centred = np.vstack([at_a, at_b]) - np.mean([at_a, at_b], axis=(0, 1))
    variance = (centred**2).sum(axis=0)[:, None] / 2 + 1e-300
    dilution = centred.T @ np.vstack([features_a, features_b]) / variance
    at_b, features_b = at_b - at_b.mean(axis=0), features_b - features_b.mean(axis=0)
    firsts, totals = [], []
    for mixed, features in values:
        step, steps = mixed - at_a, features - features_a
        firsts.append(step.T @ features_b + at_b.T @ steps - (at_b * step).sum(axis=0)[:, None] * dilution)
        totals.append(step.T @ steps - (step**2).sum(axis=0)[:, None] / 2 * dilution)
    return np.swapaxes(np.array(firsts + totals) / variance, 0, 1)
