"""Nodes and weights that integrate over a distribution, given its quantile at each normal score."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from surrogate.arrays import FloatArray

# The trapezoid rule in the normal score integrates in probability, and converges fast where the quantiles are smooth.
SCORES = np.linspace(-8, 8, 801)
_ACCURACY = 3e-6  # of the mean and the sd, in sds: below the narrowest interval that an index gets
_CELL_ERROR = 1e-7  # what one cell may add to that
_MOST_CELLS = 2_000  # that are halved at once, beyond which the roughness is taken for a library's noise
_MOST_HALVINGS = 24


def quadrature(nodes: FloatArray, at_score: Callable[[FloatArray], FloatArray] | None) -> tuple[FloatArray, ...]:
    """(values, weights, scores) from the quantiles at SCORES, and from more of them if these have a jump or a kink."""
    usable = np.isfinite(nodes)
    values, scores = nodes[usable], SCORES[usable]
    weights = _density(scores) / _density(scores).sum()
    mean, sd = _moments(values, weights)
    if at_score is None or np.abs(np.diff(values, 4)) @ weights[2:-2] <= _ACCURACY * sd:
        return values, weights, scores
    finer, masses = _adaptive_rule(scores[::2], at_score, sd)
    more = at_score(finer)
    if np.isfinite(more).all() and not np.allclose(_moments(more - mean, masses), (0, sd), 0, _ACCURACY * sd):
        return more, masses, finer
    return values, weights, scores


def _adaptive_rule(
    edges: FloatArray, at_score: Callable[[FloatArray], FloatArray], sd: float
) -> tuple[FloatArray, FloatArray]:
    """Scores and weights of Gauss's two points in each cell, after halving every cell that no cubic fits."""
    rough = np.column_stack([edges[:-1], edges[1:]])
    for _ in range(_MOST_HALVINGS):
        points = np.linspace(rough[:, 0], rough[:, 1], 5, axis=1)
        misfit = np.abs(np.diff(at_score(points.ravel()).reshape(points.shape), 4))[:, 0]
        points = points[misfit * np.diff(ndtr(rough))[:, 0] > _CELL_ERROR * sd]
        if not 0 < len(points) <= _MOST_CELLS:
            break
        edges, rough = np.union1d(edges, points[:, 2]), np.vstack([points[:, [0, 2]], points[:, [2, 4]]])
    widths = np.diff(edges)[:, None]
    scores = edges[:-1, None] + widths * (1 + np.polynomial.legendre.leggauss(2)[0]) / 2
    weights = (widths * _density(scores)).ravel()
    return scores.ravel(), weights / weights.sum()


def _density(scores: FloatArray) -> FloatArray:
    return np.exp(-(scores**2) / 2)


def _moments(values: FloatArray, weights: FloatArray) -> tuple[float, float]:
    mean = weights @ values
    return float(mean), float(np.sqrt(weights @ (values - mean) ** 2))
