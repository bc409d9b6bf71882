"""How sure the main effects are."""

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.assessment import Checks
from surrogate.assessment.belief import Belief
from surrogate.decisions.distribution import WIDTHS

_KNOTS = 9  # a band changes slowly, so it is found at a few values
_MOST_ROWS, _ROWS_FOR_A_KNOT = 16_384, (4, 64)
_STRETCHES = 4  # about so many parts of an input's range err apart from each other


def effect_bands(belief: Belief, assessment: Checks, j: int, grid: FloatArray) -> FloatArray:
    """Half-widths (grid,) of one standardised output's mean at each value of input j."""
    inputs, column = belief.inputs, belief.columns[0]
    knots = grid if inputs.marginals[j].labels else grid[np.unique(np.linspace(0, len(grid) - 1, _KNOTS).astype(int))]
    rows = 2 ** int(np.log2(np.clip(_MOST_ROWS / len(inputs) / len(knots), *_ROWS_FOR_A_KNOT)))
    curves = belief.functions(belief.holding(j, knots, rows))[:, 0].reshape(len(knots), rows, -1).mean(axis=1)
    spread = np.quantile(np.abs(curves[:, 1:] - curves[:, :1]), 0.68, axis=1)
    chance = np.nan_to_num(assessment.error[column]) * np.sqrt(_STRETCHES / assessment.runs)
    return np.interp(grid, knots, np.hypot(WIDTHS.spread * spread, WIDTHS.chance * chance)) + WIDTHS.narrowest
