"""Tell noise from what the surrogate lacks. Held-out runs miss by both, and repeats differ by the noise alone."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from surrogate.arrays import FloatArray, IntArray

FEWEST_REPEATS = 8  # with fewer, the noise is not known to a factor of two
_LEVELS = 6  # of the noise, into which the points are sorted
_GRID = 48
_MOSTLY = (0.5, 0.8)  # the noise's share of the squared error, over which the plain estimate takes over
_FEWEST_TERMS = 4  # that a fit has, each of which follows the noise by one run's worth


class Split(NamedTuple):
    """Variances on the standardised scale, each (m,). NaN where there are too few repeats to tell."""

    noise: FloatArray
    noise_sd: FloatArray  # of that estimate
    lack: FloatArray  # the mean squared error of a fold's fit to the mean response
    most_lack: FloatArray  # the upper end of that, at 95%


def split_error(residuals: FloatArray, places: IntArray, shape: FloatArray) -> Split:
    """residuals (n, m): held out. places (n,): the same for repeats. shape (n, m): the noise's relative variance."""
    found = np.full((len(Split._fields), residuals.shape[1]), np.nan)
    for k in range(residuals.shape[1]) if len(places) - places.max() > FEWEST_REPEATS else ():
        known = np.isfinite(residuals[:, k])
        found[:, k] = _split(residuals[known, k], np.unique(places[known], return_inverse=True)[1], shape[known, k])
    return Split(*found)


def _split(residuals: FloatArray, places: IntArray, shape: FloatArray) -> tuple[float, ...]:
    """The posterior of the two variances on a grid, each with a flat prior on its logarithm."""
    counts = np.bincount(places)
    if (freedom := len(places) - len(counts)) < FEWEST_REPEATS:
        return (np.nan,) * 4
    means, sizes = np.bincount(places, residuals) / counts, np.bincount(places, shape) / counts
    squares = (residuals - means[places]) ** 2 / shape
    whole, within = float(np.mean(residuals**2)), squares.sum() / freedom
    if within <= 1e-20 * whole:
        return 0.0, 0.0, whole, whole * (1 + 2 * np.sqrt(2 / len(counts)))
    # Heavy tails make a square less telling than a normal one's.
    scaled = residuals**2 / (shape * min(within, whole) + max(whole - within, 0))
    telling = 2 / max(scaled.var() / scaled.mean() ** 2, 1)
    reach = 5 * np.sqrt(2 / telling / freedom)
    centre = min(within, whole)
    noise = (centre * np.exp(np.linspace(-reach, min(reach, np.log(whole / centre) + 0.5), _GRID)))[:, None]
    lack = np.geomspace(min(_FEWEST_TERMS * within / len(places), whole / 2), 3 * whole, _GRID)
    logs = -telling * freedom * (np.log(noise) + within / noise) / 2 + 0 * lack
    own = sizes / counts
    for points in np.array_split(np.argsort(own), min(_LEVELS * 2, len(own))):
        expected = lack + noise * own[points].mean()
        logs -= telling * len(points) * (np.log(expected) + np.mean(means[points] ** 2) / expected) / 2
    weights = softmax(logs)
    of_noise, of_lack = weights.sum(axis=1), np.cumsum(weights.sum(axis=0))
    mean = of_noise @ noise[:, 0]
    # The shape is learned from the same runs, so the mean over the inputs is no surer than that of the squares.
    unsure = max(of_noise @ (noise[:, 0] - mean) ** 2, mean**2 * np.mean(shape**2) * 2 / telling / len(places))
    typical, most = np.exp(np.interp([0.5, 0.95], of_lack, np.log(lack)))
    # A shape that is wrong biases that estimate. Where noise is most of the error, the plain mean square does without.
    plain = np.clip((1 - typical / whole - _MOSTLY[0]) / (_MOSTLY[1] - _MOSTLY[0]), 0, 1) * (np.ptp(shape) > 0)
    return mean + plain * (whole - typical - mean), np.sqrt(unsure), typical, most
