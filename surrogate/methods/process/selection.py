"""The kernel's eigenfunctions with the largest prior variances."""

from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.dictionary import Dictionary
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.features.structure import Structure
from surrogate.methods.process.kernel import InteractionKernel
from surrogate.methods.process.prior import PRIOR, Variances


class Selection(NamedTuple):
    features: OrthonormalFeatures  # the constant comes first
    variances: FloatArray
    left_out: float  # the prior variance of all other features


def likeliest_features(
    dictionary: Dictionary, prior: Variances, structure: Structure, count: int, floor: float
) -> Selection:
    """At most `count` features, each with a prior variance above `floor`."""
    d = len(dictionary.marginals)
    main = [dictionary.diagonalise(j, prior.main) for j in range(d)]
    joint = [dictionary.diagonalise(j, prior.weights) for j in range(d)]
    sizes = np.array([len(variances) for variances, _ in main])
    single = np.zeros((sizes.sum(), d), np.int16)
    single[np.arange(len(single)), np.repeat(np.arange(d), sizes)] = np.concatenate([np.arange(n) + 1 for n in sizes])
    products, weights = _likeliest_products(
        [weights for weights, _ in joint], structure, count, floor / prior.interaction
    )
    multi_indices = np.vstack([single, np.where(products > 0, products + sizes.astype(np.int16), 0)])
    variances = np.concatenate([*(variances for variances, _ in main), prior.interaction * weights])
    kept = np.argsort(-variances, kind="stable")[: min(count - 1, np.count_nonzero(variances > floor))]

    masses = {j: np.sqrt(weights.sum()).reshape(1, 1) for j, (weights, _) in enumerate(joint) if len(weights)}
    whole = variances[: len(single)].sum() + prior.interaction * InteractionKernel(masses, structure, 1).matrix.item()
    tables = tuple(dictionary.factors(j, np.vstack([main[j][1], joint[j][1]])) for j in range(d))
    features = OrthonormalFeatures(dictionary.marginals, tables, np.vstack([np.zeros((1, d), np.int16), multi_indices]))
    features = features.subset(np.append(0, kept + 1))
    return Selection(features, np.append(PRIOR.mean_variance, variances[kept]), max(whole - variances[kept].sum(), 0.0))


def _likeliest_products(
    weights: list[FloatArray], structure: Structure, count: int, floor: float
) -> tuple[IntArray, FloatArray]:
    """Multi-indices and weights of products of two or more factors. weights: each input's, largest first."""
    multi_indices, values = np.zeros((1, len(weights)), np.int16), np.ones(1)
    # Inputs with weights over 1 go first; from then on a product only shrinks, so what is cut can never come back.
    order = sorted((j for j in range(len(weights)) if len(weights[j])), key=lambda j: -weights[j][0])
    for j in order:
        cut = 0 if weights[j][0] > 1 else max(floor, values.min() if len(values) >= count else 0)
        parents = np.flatnonzero(values * weights[j][0] > cut)
        if not structure.free:
            parents = parents[structure.allows((multi_indices[parents] > 0) | (np.arange(len(weights)) == j))]
        parent, index = np.nonzero(np.outer(values[parents], weights[j]) > cut)
        source = np.concatenate([np.arange(len(values)), parents[parent]])
        taken = np.concatenate([np.zeros(len(values), int), index + 1])
        values = np.concatenate([values, values[parents[parent]] * weights[j][index]])
        kept = np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
        multi_indices, values = multi_indices[source[kept]], values[kept]
        multi_indices[:, j] = taken[kept]
    several = np.count_nonzero(multi_indices, axis=1) > 1
    return multi_indices[several], values[several]
