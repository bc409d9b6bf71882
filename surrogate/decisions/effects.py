"""The main effects of one output, with their bands."""

from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.assessment import Assessment
from surrogate.decisions.distribution import WIDTHS
from surrogate.decisions.response import Response
from surrogate.inputs import Inputs
from surrogate.inputs.space import decode_column
from surrogate.sensitivity.perturbation import robust_sd
from surrogate.sensitivity.sampler import balanced_rows, holding

_CURVE_POINTS = 81
_KNOTS = 9  # a band changes slowly, so it is found at a few values
_MOST_ROWS, _ROWS_FOR_A_KNOT = 16_384, (4, 64)
_STRETCHES = 4  # about so many parts of an input's range err apart from each other


class Curve(NamedTuple):
    """An output's mean at some values of one input, with a 95% band."""

    values: np.ndarray
    mean: FloatArray
    low: FloatArray
    high: FloatArray


def effect_bands(response: Response, j: int, grid: FloatArray) -> FloatArray:
    """Half-widths (grid,) of one standardised output's mean at each value of input j."""
    fit, inputs, checks = response.fit, response.inputs, response.checks
    knots = grid if inputs.marginals[j].labels else grid[np.unique(np.linspace(0, len(grid) - 1, _KNOTS).astype(int))]
    rows = balanced_rows(_MOST_ROWS / len(inputs) / len(knots), *_ROWS_FOR_A_KNOT)
    curves = fit.functions(holding(inputs, j, knots, rows, fit.seed))[:, 0].reshape(len(knots), rows, -1).mean(axis=1)
    spread, chance = (
        robust_sd(curves[:, 1:] - curves[:, :1]),
        np.nan_to_num(checks.error[0]) * np.sqrt(_STRETCHES / checks.runs),
    )
    return np.interp(grid, knots, np.hypot(WIDTHS.spread * spread, WIDTHS.chance * chance)) + WIDTHS.narrowest


def main_effects(assessment: Assessment) -> dict[str, Curve]:
    """Of one output, by input."""
    inputs, grids, found = assessment.inputs, effect_grids(assessment.inputs), {}
    response = Response.of(assessment) if assessment.checks.is_complete else None
    for j, (grid, (curve,)) in enumerate(zip(grids, assessment.route.main_effects(grids), strict=True)):
        band = effect_bands(response, j, grid) if response else np.nan
        ends = assessment.fit.scaling.restore(np.array([curve, curve - band, curve + band]))
        found[inputs.names[j]] = Curve(decode_column(inputs.marginals[j], grid), *ends)
    return found


def effect_grids(inputs: Inputs) -> list[FloatArray]:
    unit = np.linspace(0.002, 0.998, _CURVE_POINTS)
    return [each.nodes if each.labels else np.unique(each.quantile(unit)) for each in inputs.marginals]
