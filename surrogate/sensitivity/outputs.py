"""The indices of all of an estimator's outputs, gathered from its expansions."""

from dataclasses import fields

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.fitting.estimator import Estimator
from surrogate.fitting.expansion import Expansion
from surrogate.inputs import Inputs
from surrogate.inputs.space import decode_column
from surrogate.sensitivity.decomposition import Decomposition, Sets
from surrogate.sensitivity.routes import route_of

_CURVE_POINTS = 81


def decompose_outputs(fitted: Estimator, inputs: Inputs) -> Decomposition:
    """On the standardised scale, with the intercept in the mean. A constant output has no variance."""
    m, g = len(fitted.scaling_.scale), len(inputs.groups)
    whole = Decomposition(*(np.zeros(shape) for shape in (m, m, (m, g), (m, g), (m, g), (m, g, g), m)))
    for expansion in fitted.expansions_:
        part = route_of(expansion.features, inputs).decompose(expansion.features, expansion.coefficients, inputs)
        for field in fields(part):
            getattr(whole, field.name)[expansion.columns] = getattr(part, field.name)
        whole.mean[expansion.columns] += expansion.intercept
    return whole


def _expansion_of(fitted: Estimator, output: int) -> Expansion | None:
    return next((each.output(output) for each in fitted.expansions_ if output in each.columns), None)


def set_variances(fitted: Estimator, inputs: Inputs, output: int) -> Sets:
    if (expansion := _expansion_of(fitted, output)) is None:
        return {}
    return route_of(expansion.features, inputs).set_variances(expansion.features, expansion.coefficients, inputs)


def main_effects(fitted: Estimator, inputs: Inputs, output: int) -> dict[str, tuple[np.ndarray, FloatArray]]:
    """For each input, some of its values and the output's mean at each, in the user's units."""
    grids = [
        law.nodes if law.labels else np.unique(law.quantile(np.linspace(0.002, 0.998, _CURVE_POINTS)))
        for law in inputs.marginals
    ]
    curves = [np.zeros(len(grid)) for grid in grids]
    if (expansion := _expansion_of(fitted, output)) is not None:
        effects = route_of(expansion.features, inputs).main_effects(
            expansion.features, expansion.coefficients, inputs, grids
        )
        curves = [effect[0] + expansion.intercept[0] for effect in effects]
    offset, scale = fitted.scaling_.offset[output], fitted.scaling_.scale[output]
    return {
        name: (decode_column(law, grid), offset + scale * curve)
        for name, law, grid, curve in zip(inputs.names, inputs.marginals, grids, curves, strict=True)
    }
