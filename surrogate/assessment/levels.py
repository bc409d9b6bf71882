"""Values that many runs share: the steps of a whole-numbered output, and plateaus that a smooth surrogate blurs."""

from collections.abc import Sequence

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.noise_law import NoiseLaw
from surrogate.fit import Fit
from surrogate.inputs.design import sobol_points

_FEWEST_TIED, _LEAST_TIED_SHARE = 3, 0.02  # runs with one value, beyond what rounding would give
_STANDING_OUT = 8  # times the runs at a neighbouring level
_FREQUENT, _HEAPED_SDS = 0.05, 3.0  # a share of the runs; and sds by which chance lifts a level over its neighbours
_EXACT = 0.05  # of a step; rounding alone leaves residuals of 0.29
_FRESH_POINTS = 128


def are_stepped(fit: Fit, validation: Validation) -> BoolArray:
    """(m,) the outputs whose steps are their own. On a grid of inputs a smooth model has steps too, and no others."""
    scaling = fit.scaling
    if scaling.support is None:
        return np.zeros(len(scaling.scale), bool)
    step = scaling.support.step
    if not (exact := validation.rms * scaling.scale < _EXACT * step).any():
        return step > 0
    fresh = scaling.restore(fit.posterior.mean(sobol_points(fit.runs.inputs, fit.seed, 0, _FRESH_POINTS)))
    between = np.sqrt(np.mean((fresh - scaling.support.rounded(fresh)) ** 2, axis=0)) > 2 * _EXACT * step
    return (step > 0) & ~(exact & between)


def tied_values(fit: Fit, stepped: BoolArray, laws: Sequence[NoiseLaw | None]) -> dict[int, list[float]]:
    """By output, on the standardised scale. Ties that are due to a grid, rounding or a count are left out."""
    runs, scaling = fit.runs, fit.scaling
    y = scaling.standardise(runs.y if runs.stochastic else runs.y[runs.replicates[0]])
    ordered, least = np.sort(y, axis=0), max(_FEWEST_TIED, int(_LEAST_TIED_SHARE * len(y)))
    tied = ordered[least - 1 :] == ordered[: max(len(y) - least + 1, 0)]
    found = {}
    for k in np.flatnonzero(tied.any(axis=0) & (scaling.scale > 0)).tolist():
        values = np.unique(ordered[least - 1 :, k][tied[:, k]]).tolist()
        if scaling.support and (step := scaling.support.step[k] / scaling.scale[k]):
            own, law = y[np.isfinite(y[:, k]), k], laws[k] if laws else None
            if not stepped[k] or (law and law.follows_family):
                values = []
            elif law and law.is_count:  # of no known family, so its frequent values are best counted
                values = [value for value in values if _is_frequent(value, own, step)]
            else:
                values = [value for value in values if _stands_out(value, own, step)]
        if values:
            found[k] = values
    return found


def _is_frequent(level: float, y: FloatArray, step: float) -> bool:
    """Whether runs gather at this level. Where a count spreads over many, the shape of its noise tells each well."""
    positions = np.round((y - level) / step)
    own, beside = np.sum(positions == 0), np.sum(np.abs(positions) == 1) / 2
    heaped = own - beside > _HEAPED_SDS * np.sqrt(own + beside / 2)
    return bool(own >= _STANDING_OUT and (heaped or own >= _FREQUENT * len(y)))


def _stands_out(level: float, y: FloatArray, step: float) -> bool:
    """Whether the output all but skips a level next to this one, which a smooth surrogate would pass through."""
    positions = np.round((y - level) / step)
    if np.ptp(positions) == 1:
        return False
    beside = [np.sum(positions == side) for side in (-1, 1) if (side * positions > 0).any()]
    return bool(np.sum(positions == 0) >= _STANDING_OUT * max(min(beside), 1))
