"""The noise that a new run would have: its size, its distribution, and what the verdict says of it."""

import numpy as np
from scipy.special import ndtri

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.verdict import Finding, judge_noise
from surrogate.inputs import Inputs

_NOTABLE = 0.02  # of the output's sd
_LEVELS = 5
_SCORES = np.linspace(-4, 4, 65)
_MOSTLY = 0.7  # of the squared error, from which on the residuals have the noise's distribution


def noise_profile(validation: Validation, fair: BoolArray, stochastic: bool) -> FloatArray:
    """(2, levels, m): some standardised outputs, and the noise's sd at each.

    It is flat for a stochastic model, whose noise has a shape of its own over the inputs.
    """
    share = validation.noise
    profile = np.zeros((2, _LEVELS, len(share)))
    if stochastic:
        return profile + np.multiply.outer([[0], [1]], np.sqrt(share * validation.whole))
    for k in np.flatnonzero(share > _NOTABLE**2):
        rows = np.flatnonzero(np.isfinite(validation.residuals[:, k]) & (fair if fair.sum() > 4 * _LEVELS else True))
        bins = np.array_split(rows[np.argsort(validation.predicted[rows, k])], min(_LEVELS, len(rows)))
        levels, squares = (
            np.array([each[own, k].mean() for own in bins]) for each in (validation.predicted, validation.residuals**2)
        )
        sds = np.sqrt(squares / (squares.mean() or 1) * share[k] * validation.whole[k])
        profile[..., k] = np.pad([levels, sds], [(0, 0), (0, _LEVELS - len(bins))], "edge")
    return profile


def noise_sd(profile: FloatArray, means: FloatArray) -> FloatArray:
    """(n, k) at the standardised outputs `means` (n, k)."""
    sds = np.zeros_like(means)
    for k in np.flatnonzero(profile[1].any(axis=0)):
        sds[:, k] = np.interp(means[:, k], *profile[..., k])
    return sds


def noise_quantiles(validation: Validation, shape: FloatArray) -> FloatArray:
    """(scores, m) of the noise over its sd: normal, unless repeats show the residuals to be mostly noise."""
    found = np.repeat(_SCORES[:, None], shape.shape[1], axis=1)
    for k in np.flatnonzero(validation.shown_noise > _MOSTLY * validation.error**2):
        scaled = np.sort(validation.residuals[:, k] / np.sqrt(shape[:, k]))
        scaled = scaled[np.isfinite(scaled)]
        scores = ndtri((np.arange(len(scaled)) + 0.5) / len(scaled))
        beyond = _SCORES - np.clip(_SCORES, scores[0], scores[-1])  # where it goes on as a normal one would
        found[:, k] = np.interp(_SCORES, scores, (scaled - scaled.mean()) / scaled.std()) + beyond
    return found


def standard_noise(quantiles: FloatArray, scores: FloatArray) -> FloatArray:
    """(n, k) of mean 0 and sd 1, at normal scores (n,). quantiles: (scores, k)."""
    place = np.interp(scores, _SCORES, np.arange(len(_SCORES)))
    below = np.minimum(place.astype(int), len(_SCORES) - 2)
    beyond = scores - np.clip(scores, _SCORES[0], _SCORES[-1])
    return quantiles[below] + (place - below)[:, None] * np.diff(quantiles, axis=0)[below] + beyond[:, None]


def judge_noisy(validation: Validation, inputs: Inputs, doubted: BoolArray) -> list[Finding]:
    """doubted (m,): the outputs for which more runs have been advised, which alone may not help."""
    looks_so = validation.noise > np.maximum(_MOSTLY * validation.error**2, _NOTABLE)
    unshown = doubted & np.isnan(validation.shown_noise) & looks_so
    advice = (
        "No run is repeated, so noise cannot be told from detail, and more such runs will not help. Repeat about a "
        "tenth of them three times with other seeds; a study does that by itself."
        if inputs.seed is not None
        else "If the model is stochastic, more runs alone will not help: declare its seed (surrogate.Seed, or "
        'distribution = "seed"), or repeat about a tenth of the runs three times.'
    )
    noise = [] if inputs.seed is not None else [judge_noise(validation.noise)]
    return [*noise, Finding(unshown, advice, fatal=False)]
