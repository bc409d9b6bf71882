"""Tell noise from what the surrogate lacks. Held-out runs miss by both, and replicates differ by the noise alone.

Replicates where the residuals are small say nothing of the points where they are large, so the two are split apart.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from surrogate.arrays import BoolArray, FloatArray, IntArray

FEWEST_REPLICATES = 8  # with fewer, the noise is not known to a factor of two
_LEVELS = 12  # of the noise, into which the points are sorted
_GRID = 48
_FEWEST_TERMS = 4  # that a fit has, each of which follows the noise by one run's worth
_LARGE = 9.0  # times the others' mean square: three sds, which an even, normal error seldom reaches
_MOST_LARGE = 0.25  # of the points
_UNKNOWN_SD = 0.5  # of a share that nothing has measured, so that two sds reach from any value to 0 and to 1


class NoiseShare(NamedTuple):
    """Shares of the held-out mean squared error, each (m,). NaN where there are too few replicates to tell."""

    noise: FloatArray  # the rest is the error of a fold's fit to the mean response
    least_noise: FloatArray  # these two are its ends, at 95%
    most_noise: FloatArray


class _Share(NamedTuple):
    value: float
    low: float
    high: float


def split_error(residuals: FloatArray, places: IntArray, shape: FloatArray, chosen: BoolArray) -> NoiseShare:
    """residuals (n, m): held out, in the order of the runs. places (n,): the same for replicates.

    shape (n, m): the noise's relative variance. chosen (n,): the runs that were chosen in the light of earlier ones.
    """
    found = np.full((len(NoiseShare._fields), residuals.shape[1]), np.nan)
    for k in range(residuals.shape[1]) if len(places) - places.max() > FEWEST_REPLICATES else ():
        known = np.isfinite(residuals[:, k])
        own = np.unique(places[known], return_inverse=True)[1]
        if len(own) and len(own) - own.max() > FEWEST_REPLICATES:
            found[:, k] = _split(residuals[known, k], own, shape[known, k], chosen[known])
    return NoiseShare(*found)


def are_large(squares: FloatArray) -> BoolArray:
    """(n,) the squared residuals that stand out from all smaller ones."""
    ordered = np.sort(squares)
    standing_out = ordered[1:] > _LARGE * np.cumsum(ordered)[:-1] / np.arange(1, len(ordered))
    # From the largest down, to the first that does not.
    count = min(int(np.cumprod(standing_out[::-1]).sum()), int(_MOST_LARGE * len(squares)))
    return squares > ordered[-count - 1]


def _split(residuals: FloatArray, places: IntArray, shape: FloatArray, chosen: BoolArray) -> _Share:
    counts, sums = np.bincount(places), np.bincount(places, residuals)
    within = np.bincount(places, (residuals - (sums / counts)[places]) ** 2) / np.maximum(counts - 1, 1)
    if within.max() <= 1e-20 * np.mean(residuals**2):
        return _Share(0.0, 0.0, 0.0)
    # A point may have been repeated because its residual was large, so only the runs before that count for its size.
    counted = ~chosen
    counted[np.unique(places, return_index=True)[1]] = True
    squares = np.bincount(places, counted * residuals**2).astype(float)
    large = are_large(squares / np.bincount(places, counted))
    if (counts[~large] - 1).sum() < FEWEST_REPLICATES / 2:
        large[counts > 1] = False
    small = ~large[places]
    usual = _usual_share(residuals[small], np.unique(places[small], return_inverse=True)[1], shape[small])
    if not large.any():
        return usual
    others = (sums[places] - residuals) / np.maximum(counts - 1, 1)[places]
    shared = np.bincount(places, counted * residuals * others).astype(float)
    unusual = _large_share(squares[large], shared[large], within[large], counts[large], usual.value)
    part = squares[large].sum() / squares.sum()
    return _Share(*(part * np.array(unusual) + (1 - part) * np.array(usual)))


def _large_share(squares: FloatArray, shared: FloatArray, within: FloatArray, counts: IntArray, usual: float) -> _Share:
    """The noise's share at the points with large residuals: what a point's other runs do not have in common with them.

    For each point, squares: of its residuals; shared: their products with the mean residual of its other runs.
    """
    repeated = counts > 1
    if not repeated.any():
        return _Share(usual, 0.0, 1.0)
    shown = squares[repeated].sum()
    variance = np.sum((squares * within)[repeated] / (counts[repeated] - 1)) / shown**2
    trust = _UNKNOWN_SD**2 / (_UNKNOWN_SD**2 + variance)
    share = float(np.clip(trust * (1 - shared[repeated].sum() / shown) + (1 - trust) * usual, 0, 1))
    reach = 2 * np.hypot(np.sqrt(trust * variance), _UNKNOWN_SD * (1 - shown / squares.sum()))
    return _Share(share, max(share - reach, 0.0), min(share + reach, 1.0))


def _usual_share(residuals: FloatArray, places: IntArray, shape: FloatArray) -> _Share:
    """The noise's share elsewhere, from the posterior of both variances, each with a flat prior on its logarithm."""
    counts, shape = np.bincount(places), shape / shape.mean()
    freedom = len(places) - len(counts)
    means, sizes = np.bincount(places, residuals) / counts, np.bincount(places, shape) / counts
    whole, within = float(np.mean(residuals**2)), np.sum((residuals - means[places]) ** 2 / shape) / freedom
    if within <= 1e-20 * whole:
        return _Share(0.0, 0.0, 0.0)
    # Heavy tails make a square less telling than a normal one's.
    scaled = residuals**2 / (shape * min(within, whole) + max(whole - within, 0))
    telling = 2 / max(scaled.var() / scaled.mean() ** 2, 1)
    reach = 5 * np.sqrt(2 / telling / freedom)
    centre = min(within, whole)
    noise = (centre * np.exp(np.linspace(-reach, min(reach, np.log(whole / centre) + 0.5), _GRID)))[:, None]
    lack = np.geomspace(min(_FEWEST_TERMS * within / len(places), whole / 2), 3 * whole, _GRID)
    logs = -telling * freedom * (np.log(noise) + within / noise) / 2 + 0 * lack
    own = sizes / counts
    for points in np.array_split(np.argsort(own), min(_LEVELS, len(own))):
        expected = lack + noise * own[points].mean()
        logs -= telling * len(points) * (np.log(expected) + np.mean(means[points] ** 2) / expected) / 2
    shares, weights = (noise / (noise + lack)).ravel(), softmax(logs).ravel()
    return _Share(*np.quantile(shares, [0.5, 0.05, 0.95], weights=weights, method="inverted_cdf"))
