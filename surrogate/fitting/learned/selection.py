"""The distinct features that a law makes likeliest: where endless draws from it would end up."""

from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.dictionary import Dictionary
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.features.structure import Structure
from surrogate.fitting.learned.kernel import InteractionKernel
from surrogate.fitting.learned.law import MEAN_VARIANCE, Law


class Selection(NamedTuple):
    features: OrthonormalFeatures  # the constant comes first
    variances: FloatArray
    left_out: float  # the prior variance of all other features


def likeliest_features(dictionary: Dictionary, law: Law, structure: Structure, count: int, floor: float) -> Selection:
    """At most `count` features, each with a prior variance above `floor`."""
    d = len(dictionary.marginals)
    main = [dictionary.diagonalise(j, law.main) for j in range(d)]
    joint = [dictionary.diagonalise(j, law.odds) for j in range(d)]
    sizes = np.array([len(variances) for variances, _ in main])
    single = np.zeros((sizes.sum(), d), np.int16)
    single[np.arange(len(single)), np.repeat(np.arange(d), sizes)] = np.concatenate([np.arange(n) + 1 for n in sizes])
    products, odds = _likeliest_products([odds for odds, _ in joint], structure, count, floor / law.weight)
    slots = np.vstack([single, np.where(products > 0, products + sizes.astype(np.int16), 0)])
    variances = np.concatenate([*(variances for variances, _ in main), law.weight * odds])
    kept = np.argsort(-variances, kind="stable")[: min(count - 1, np.count_nonzero(variances > floor))]

    masses = {j: np.sqrt(odds.sum()).reshape(1, 1) for j, (odds, _) in enumerate(joint) if len(odds)}
    whole = variances[: len(single)].sum() + law.weight * InteractionKernel(masses, structure, 1).matrix.item()
    slots, tables = np.vstack([np.zeros((1, d), np.int16), slots[kept]]), []
    for j in range(d):
        taken, slots[:, j] = np.unique(slots[:, j], return_inverse=True)
        tables.append(dictionary.factors(j, np.vstack([main[j][1], joint[j][1]])[taken[1:] - 1]))
    features = OrthonormalFeatures(dictionary.marginals, tuple(tables), slots)
    return Selection(features, np.append(MEAN_VARIANCE, variances[kept]), max(whole - variances[kept].sum(), 0.0))


def _likeliest_products(
    odds: list[FloatArray], structure: Structure, count: int, floor: float
) -> tuple[IntArray, FloatArray]:
    """Slots and odds of products of two or more factors. odds: each input's, largest first."""
    slots, values = np.zeros((1, len(odds)), np.int16), np.ones(1)
    # Inputs with odds over 1 go first; from then on a product only shrinks, so what is cut can never come back.
    order = sorted((j for j in range(len(odds)) if len(odds[j])), key=lambda j: -odds[j][0])
    for j in order:
        cut = 0 if odds[j][0] > 1 else max(floor, values.min() if len(values) >= count else 0)
        parents = np.flatnonzero(values * odds[j][0] > cut)
        if not structure.free:
            parents = parents[structure.allows((slots[parents] > 0) | (np.arange(len(odds)) == j))]
        parent, slot = np.nonzero(np.outer(values[parents], odds[j]) > cut)
        source = np.concatenate([np.arange(len(values)), parents[parent]])
        taken = np.concatenate([np.zeros(len(values), int), slot + 1])
        values = np.concatenate([values, values[parents[parent]] * odds[j][slot]])
        kept = np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
        slots, values = slots[source[kept]], values[kept]
        slots[:, j] = taken[kept]
    several = np.count_nonzero(slots, axis=1) > 1
    return slots[several], values[several]
