"""Indices of orthonormal features: sums of squared coefficients, in which nothing cancels."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from surrogate.arrays import BoolArray, FloatArray
from surrogate.features.orthonormal import OrthonormalFeatures, SlottedFeatures
from surrogate.inputs import Inputs
from surrogate.sensitivity.decomposition import Decomposition, Sets

_SMALLEST_SHARE = 1e-8


def group_support(features: SlottedFeatures, inputs: Inputs) -> BoolArray:
    """(features, groups), true where a feature uses an input of the group."""
    return np.column_stack([features.slots[:, members].any(axis=1) for members in inputs.groups.values()])


def incidence(support: BoolArray) -> sparse.csr_array:
    """(2g + g² + 1, features): which features count towards each of Decomposition.shares, and towards the variance."""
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


def decompose(features: OrthonormalFeatures, coefficients: FloatArray, inputs: Inputs) -> Decomposition:
    support = group_support(features, inputs)
    order, groups, energy = support.sum(axis=1), support.shape[1], coefficients**2
    sums = (incidence(support) @ energy).T
    first, total, second = np.split(sums[:, :-1], [groups, 2 * groups], axis=1)
    shapley = energy.T / np.maximum(order, 1) @ support
    mean, variance = coefficients[order == 0].sum(axis=0), sums[:, -1]
    return Decomposition(mean, variance, first, total, shapley, second.reshape(-1, groups, groups), 0 * variance)


def set_variances(features: OrthonormalFeatures, coefficients: FloatArray, inputs: Inputs) -> Sets:
    found: Sets = {}
    for used, energy in zip(group_support(features, inputs), coefficients[:, 0] ** 2, strict=True):
        if members := tuple(np.flatnonzero(used).tolist()):
            found[members] = found.get(members, 0) + energy
    floor = _SMALLEST_SHARE * sum(found.values())
    return {members: variance for members, variance in found.items() if variance > floor}


def main_effects(
    features: OrthonormalFeatures, coefficients: FloatArray, inputs: Inputs, grids: list[FloatArray]
) -> Iterator[FloatArray]:
    """For each input, E[f | x_j] of every output, (k, grid)."""
    order = np.count_nonzero(features.slots, axis=1)
    for j, grid in enumerate(grids):
        own = order == (features.slots[:, j] > 0)
        yield coefficients[own].T @ features.table(j, grid)[features.slots[own, j]]
