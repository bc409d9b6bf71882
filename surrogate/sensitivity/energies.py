"""Indices of orthonormal features: sums of squared coefficients, in which nothing cancels."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from surrogate.arrays import BoolArray, FloatArray
from surrogate.features.orthonormal import IndexedFeatures, OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.sensitivity.decomposition import Decomposition, Indices, Sets

_SMALLEST_SHARE = 1e-8
_LEADING_FEATURES = 600


def group_support(features: IndexedFeatures, inputs: Inputs) -> BoolArray:
    """(features, groups), true where a feature uses an input of the group."""
    return np.column_stack([features.multi_indices[:, members].any(axis=1) for members in inputs.groups.values()])


def _incidence(support: BoolArray) -> sparse.csr_array:
    """(2g + g² + 1, features): which features count towards each index, and towards the variance."""
    count, groups = support.shape
    feature, group = np.nonzero(support)
    order = support.sum(axis=1)
    alone, paired = order[feature] == 1, order[feature] == 2
    partner = group[paired].reshape(-1, 2)[:, ::-1].ravel()
    varying = np.flatnonzero(order)
    rows = [group[alone], groups + group, (2 + group[paired]) * groups + partner, 0 * varying + (2 + groups) * groups]
    columns = np.concatenate([feature[alone], feature, feature[paired], varying])
    return sparse.csr_array(
        (np.ones(len(columns)), (np.concatenate(rows), columns)), ((2 + groups) * groups + 1, count)
    )


def _by_name(values: FloatArray, groups: int) -> Indices:
    """values: (k, 2g + g² + 1), in the order of `_incidence`."""
    first, total, second = np.split(values[:, :-1], [groups, 2 * groups], axis=1)
    return Indices(first, total, second.reshape(-1, groups, groups))


def decompose(features: OrthonormalFeatures, coefficients: FloatArray, inputs: Inputs) -> Decomposition:
    support = group_support(features, inputs)
    order, energy = support.sum(axis=1), coefficients**2
    sums = (_incidence(support) @ energy).T
    first, total, second = _by_name(sums, len(inputs.groups))
    shapley = energy.T / np.maximum(order, 1) @ support
    mean, variance = coefficients[order == 0].sum(axis=0), sums[:, -1]
    return Decomposition(mean, variance, first, total, shapley, second, 0 * variance, 0 * variance)


def index_spread(
    features: OrthonormalFeatures, coefficients: FloatArray, deviations: FloatArray, scales: FloatArray, inputs: Inputs
) -> Indices:
    """The root mean square by which output i's indices move as √scales[i] · deviations (features, draws) is added."""
    members = _incidence(group_support(features, inputs))
    spread, occupied = np.zeros((len(scales), members.shape[0])), np.flatnonzero(np.diff(members.indptr))
    if not len(occupied):
        return _by_name(spread + 1, len(inputs.groups))
    members = members[occupied]
    energies, squares = members @ coefficients**2, members @ deviations**2
    # The part of a draw that is linear in the coefficients comes from the large ones.
    leading = np.argsort(-np.abs(coefficients).max(axis=1))[: max(_LEADING_FEATURES, 3 * len(inputs))]
    members, deviations = members[:, leading].tocsr(), deviations[leading]
    for k, scale in enumerate(scales):
        linear = members @ (2 * np.sqrt(scale) * coefficients[leading, k, None] * deviations)
        draws = energies[:, k, None] + linear + scale * squares
        shifts = draws / draws[-1] - (energies[:, k] / (energies[-1, k] or 1))[:, None]
        spread[k, occupied] = np.sqrt(np.mean(shifts**2, axis=1))
    return _by_name(spread, len(inputs.groups))


def index_slopes(features: OrthonormalFeatures, coefficients: FloatArray, inputs: Inputs) -> FloatArray:
    """(k, 2g, features): slopes of the first-order and total indices in the coefficients (features, k)."""
    members = _incidence(group_support(features, inputs))
    sums, varying = members[: 2 * len(inputs.groups)].toarray(), members[[-1]].toarray()[0]
    variances = varying @ coefficients**2 + 1e-300
    pairs = zip(coefficients.T, variances, strict=True)
    return np.array([2 * each * (sums - np.outer(sums @ each**2 / whole, varying)) / whole for each, whole in pairs])


def set_variances(features: OrthonormalFeatures, coefficients: FloatArray, inputs: Inputs) -> Sets:
    used = coefficients[:, 0] != 0
    support = group_support(features, inputs)[used]
    keys = np.ascontiguousarray(np.packbits(support, axis=1))
    _, firsts, places = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_inverse=True)
    variances = np.bincount(places, coefficients[used, 0] ** 2) * support[firsts].any(axis=1)
    kept = np.flatnonzero(variances > _SMALLEST_SHARE * variances.sum())
    return {tuple(np.flatnonzero(support[firsts[k]]).tolist()): float(variances[k]) for k in kept}


def main_effects(
    features: OrthonormalFeatures, coefficients: FloatArray, inputs: Inputs, grids: list[FloatArray]
) -> Iterator[FloatArray]:
    """For each input, E[f | x_j] of every output, (k, grid)."""
    order = np.count_nonzero(features.multi_indices, axis=1)
    for j, grid in enumerate(grids):
        own = order == (features.multi_indices[:, j] > 0)
        yield coefficients[own].T @ features.table(j, grid)[features.multi_indices[own, j]]
