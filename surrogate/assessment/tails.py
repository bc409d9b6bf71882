"""How much of each index rests on values of an input beyond all the runs, where no held-out run can check it."""

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.fitting.expansion import Expansion
from surrogate.inputs import Inputs
from surrogate.sensitivity import energies
from surrogate.sensitivity.routes import route_of


def unseen_variances(expansion: Expansion, inputs: Inputs, x: FloatArray) -> FloatArray:
    """(k, groups): the main effects' variance that would go if they stayed level beyond the runs x."""
    features, coefficients = expansion.features, expansion.coefficients
    grids = [
        np.append(law.nodes, np.clip(law.nodes, low, high))
        for law, low, high in zip(inputs.marginals, x.min(axis=0), x.max(axis=0), strict=True)
    ]
    if isinstance(features, OrthonormalFeatures):
        curves = energies.main_effects_of_each(features, coefficients, grids)
    else:
        curves = iter(route_of(features, inputs).main_effects(features, coefficients, inputs, grids))
    unseen = np.empty((len(expansion.columns), len(inputs)))
    for j, (law, curve) in enumerate(zip(inputs.marginals, curves, strict=True)):
        both = curve.reshape(-1, 2, len(law.nodes))
        variances = (both - (both @ law.weights)[..., None]) ** 2 @ law.weights
        unseen[:, j] = np.abs(variances[:, 0] - variances[:, 1])
    return np.column_stack([unseen[:, members].sum(axis=1) for members in inputs.groups.values()])
