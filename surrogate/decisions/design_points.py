"""The likeliest point of each region of a rare event, in standard normal space.

Subset simulation climbs the slopes that it sees from the centre, so it loses a failure mode that rises only far out.
Points with a wider spread fall into every mode alike, and each is then turned towards its own design point.
"""

from collections.abc import Callable

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.inputs.design import sobol_scores

Margin = Callable[[FloatArray], FloatArray]  # normal scores (n, d) to (n,), above a goal in the event
_WIDE_POINTS = 512
_SPREADS_TO_THE_EVENT = 1.5  # so that about 7% of the wide points fall into each mode
_STARTS, _MOST_SLOPES = 24, 2400  # the second is starts times dimensions
_TURNS = 7
_ALONG_A_RAY = np.linspace(0, 1, 9)
_STEP = 0.2  # of the differences: wide enough to feel a slope across a surrogate's ripples
_NEGLIGIBLE = 1.2  # a region that is this much further out holds about a hundredth as much
_APART = 1.5  # a sample around one point also serves any other that is nearer than this


def design_points(
    margin: Margin, goal: float, distance: float, known: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """(k, d), apart from each other and from the `known` points. distance: of the event as far as it is known."""
    dimensions, farthest = known.shape[1], distance + _NEGLIGIBLE
    wide = sobol_scores(dimensions, _WIDE_POINTS, rng) * max(distance / _SPREADS_TO_THE_EVENT, 1)
    wide = wide.clip(-farthest, farthest)
    points = wide[margin(wide) > goal][: min(_STARTS, 1 + _MOST_SLOPES // dimensions)]
    if not len(points):
        return points
    points = _crossings(margin, goal, points)
    for _ in range(_TURNS):
        moved = (points[:, None] + _STEP * np.eye(dimensions + 1, dimensions)).reshape(-1, dimensions)
        values = margin(moved).reshape(len(points), -1)
        radii = np.linalg.norm(points, axis=1, keepdims=True)
        # Only part of the way towards the slope, as a full turn overshoots where the boundary is curved.
        turned = _crossings(
            margin, goal, 1.1 * radii * _unit(_unit(points) + 2 * _unit(values[:, :-1] - values[:, -1:]))
        )
        points = np.where(np.linalg.norm(turned, axis=1, keepdims=True) < radii, turned, points)
    found = known
    for point in sorted(points, key=np.linalg.norm):
        if np.linalg.norm(point) < farthest and np.linalg.norm(found - point, axis=1).min() > _APART:
            found = np.vstack([found, point])
    return found[len(known) :]


def _crossings(margin: Margin, goal: float, ends: FloatArray) -> FloatArray:
    """Where the ray from the centre to each end first enters the event; the end itself if it never does."""
    values = margin((ends[:, None] * _ALONG_A_RAY[:, None]).reshape(-1, ends.shape[1])).reshape(len(ends), -1) - goal
    rows, inside = np.arange(len(ends)), (values[:, 1:] > 0).argmax(axis=1) + 1
    before, after = np.minimum(values[rows, inside - 1], 0), values[rows, inside]
    share = _ALONG_A_RAY[inside] - _ALONG_A_RAY[1] * after / np.maximum(after - before, 1e-300)
    return ends * np.where(after > 0, share, 1)[:, None]


def _unit(vectors: FloatArray) -> FloatArray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)
