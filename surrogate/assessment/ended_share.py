"""The share of cases in which a series stops short of a point, under inputs of which the runs are no sample.

Where a run ends is regressed on its inputs. That is known to within a step of the axis, or only to lie past its end.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.assessment.censored import CensoredFit
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
from surrogate.runs.endings import RunEnds
from surrogate.runs.runs import Runs

_POINTS = 512
_MOST_RUNS = 200  # the regression's cost grows with their cube
_LEAST_SHARE = 1 / _MOST_RUNS  # less is only the tail of the regression's error, and counting runs would not show it
_FURTHEST_SCORE = 6.0
_KEPT_FITS = 16  # each question about a what-if needs the same ones


def ended_share_under(runs: Runs, asked: Inputs) -> FloatArray:
    """(m,) it counts the regression's own uncertainty, so a point near the ends is not taken for clear of them."""
    share = np.zeros(runs.y.shape[1])
    for ending in runs.endings:
        if len(columns := np.flatnonzero(np.isfinite(ending.places))):
            fit, centre, scale = _regression(ending.ends)
            mean, sd = fit.predict(_features(ending.ends, sobol_points(asked, 0, 0, _POINTS)))
            places = (ending.places[columns] - centre) / scale
            share[columns] += sum(ndtr((places - each) / width) for each, width in zip(mean, sd, strict=True)) / _POINTS
    return np.where(share < _LEAST_SHARE, 0, np.minimum(share, 1))


@lru_cache(maxsize=_KEPT_FITS)
def _regression(ends: RunEnds) -> tuple[CensoredFit, float, float]:
    """With the centre and the scale of its values."""
    seen = np.isfinite(ends.high)
    centre = float(np.median(ends.low))
    scale = float(np.sqrt(np.mean((ends.low[seen] - centre) ** 2 + (ends.high[seen] - centre) ** 2) / 2))
    # Evenly through the order of their ends, so that the earliest is among them.
    ranks = np.linspace(0, len(seen) - 1, min(len(seen), _MOST_RUNS)).round().astype(int)
    kept = np.argsort(ends.low, kind="stable")[ranks]
    low, high = (np.array([ends.low, ends.high])[:, kept] - centre) / scale
    return CensoredFit.of(_features(ends, ends.x[kept]), low, high), centre, scale


def _features(ends: RunEnds, x: FloatArray) -> FloatArray:
    """(n, f) an indicator for each label, bounded inputs standardised, and the others' normal scores."""
    columns = []
    for j in ends.inputs.varying:
        marginal = ends.inputs.marginals[j]
        if marginal.labels:
            columns += [x[:, j] == node for node in marginal.nodes]
        elif np.isfinite([marginal.low, marginal.high]).all():
            columns.append((x[:, j] - marginal.mean) / marginal.spread)
        else:
            columns.append(np.clip(marginal.score(x[:, j]), -_FURTHEST_SCORE, _FURTHEST_SCORE))
    return np.column_stack(columns).astype(float)
