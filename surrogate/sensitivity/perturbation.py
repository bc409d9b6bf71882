"""How the indices of any function move when it changes a little.

The function and its changes are read at the same points, so that most of the sampling error cancels.
"""

from collections.abc import Callable

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.inputs import Inputs
from surrogate.sensitivity.decomposition import Indices
from surrogate.sensitivity.sampler import Function, PickFreeze, balanced_rows, variances

_READINGS, _VALUES_FOR_A_READING = 16_000, 4000  # so many values of draws cost as much again as one reading
_FEATURE_VALUES = 4e7
_FEWEST_ROWS, _MOST_ROWS = 16, 512
_WITHIN_AN_SD = 0.68  # of a normal distribution


def robust_sd(deviations: FloatArray, axis: int = -1) -> FloatArray:
    """Of draws about their centre. One draw that blows up in a corner would swamp a mean square."""
    return np.quantile(np.abs(deviations), _WITHIN_AN_SD, axis=axis)


def index_spread(functions: Function, inputs: Inputs, values: int, seed: int) -> Indices:
    """How far the indices of functions (n, k, 1 + draws) lie from those of the first. values: k times the draws."""
    for_a_row = (3 if inputs.copulas else 2) * len(inputs.groups) * (1 + values / _VALUES_FOR_A_READING)
    design = PickFreeze(inputs, balanced_rows(_READINGS / for_a_row, _FEWEST_ROWS, _MOST_ROWS), seed)
    whole, *partial = variances(functions, design)
    shares = np.array(partial) / np.maximum(whole, 1e-300)
    return Indices.from_errors(*robust_sd(shares[..., 1:] - shares[..., :1]).mT)


def index_slopes(
    functions_and_features: Callable[[FloatArray], tuple[FloatArray, FloatArray]], inputs: Inputs, width: int, seed: int
) -> FloatArray:
    """(k, 2g, features): slopes of the first-order and total indices of k functions, as each feature is added.

    They are the derivatives of Saltelli's and Jansen's estimators. width: about the number of features.
    """
    rows = balanced_rows(_FEATURE_VALUES / width / (len(inputs.groups) + 2), 2 * _FEWEST_ROWS, 2 * _MOST_ROWS)
    design = PickFreeze(inputs, rows, seed)
    (at_a, features_a), (at_b, features_b) = functions_and_features(design.a.x), functions_and_features(design.b.x)
    centred = np.vstack([at_a, at_b]) - np.mean([at_a, at_b], axis=(0, 1))
    variance = (centred**2).sum(axis=0)[:, None] / 2 + 1e-300
    dilution = centred.T @ np.vstack([features_a, features_b]) / variance
    at_b, features_b = at_b - at_b.mean(axis=0), features_b - features_b.mean(axis=0)
    firsts, totals = [], []
    for members in inputs.membership:
        mixed, features = functions_and_features(design.moved(members).x)
        step, steps = mixed - at_a, features - features_a
        firsts.append(step.T @ features_b + at_b.T @ steps - (at_b * step).sum(axis=0)[:, None] * dilution)
        totals.append(step.T @ steps - (step**2).sum(axis=0)[:, None] / 2 * dilution)
    return np.swapaxes(np.array(firsts + totals) / variance, 0, 1)
