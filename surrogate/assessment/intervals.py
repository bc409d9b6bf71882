"""Half-widths of 95% intervals, laid out like Decomposition.shares."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.spread import posterior_spread
from surrogate.assessment.tails import unseen_variances
from surrogate.assessment.validation import Validation
from surrogate.features.orthonormal import SlottedFeatures
from surrogate.fitting.adaptive import AdaptiveFeatures
from surrogate.fitting.estimator import Estimator
from surrogate.fitting.expansion import Expansion
from surrogate.inputs import Inputs
from surrogate.inputs.empirical import resampled
from surrogate.sensitivity import products
from surrogate.sensitivity.decomposition import Decomposition

_NARROWEST = 2e-5  # what the quadrature and the tabulated maps can promise
_RESAMPLES = 60
_RESAMPLED_FEATURES = 64
_RESAMPLED_GROUPS = 30
_STAND_IN_ROWS = 512


def surrogate_widths(
    fitted: Estimator, inputs: Inputs, parts: Decomposition, validation: Validation, error: FloatArray, rare: FloatArray
) -> FloatArray:
    """What the surrogate's own error does to the indices, (m, 2g + g²). rare: as `rare_shares` gives it."""
    shares = np.clip(np.nan_to_num(parts.shares()), 0, 1)
    error = np.nan_to_num(error)[:, None]
    lever = np.sqrt(shares * (1 - shares))
    present = np.isfinite(fitted.y_)
    runs = np.maximum(present.sum(axis=0), 1)[:, None]
    unseen = np.zeros((2, len(shares), len(inputs.groups)))
    for expansion in fitted.expansions_:
        unseen[:, expansion.columns] = unseen_variances(expansion, inputs, fitted.x_[present[:, expansion.columns[0]]])
    if_level, if_straight = unseen / np.where(parts.variance > 0, parts.variance, np.inf)[:, None]
    # A close fit within the runs speaks for the shape beyond them, but never proves it.
    unproven = np.minimum(0.015 + 15 * error, 1)
    in_peaks, unreached = np.nan_to_num(rare)[..., None] ** 3
    inexact = np.clip(np.log10(np.maximum(error, 1e-300) / _NARROWEST) / 3, 0, 1)
    peaks = lever * np.maximum(0.8 * in_peaks * np.minimum(15 * error, 1), 2 * unreached * inexact)
    if not isinstance(fitted, AdaptiveFeatures):
        # An error of e moves an index by 2e·lever + e² at most. Part of it lines up by bias, and part by chance.
        within = error * lever * (0.15 + 3 / np.sqrt(runs)) + error**2
        # These features level off beyond the runs, whatever the model does. It may well rise faster than a line.
        return within + peaks + _shifts(2 * if_straight + if_level * unproven, shares) + _NARROWEST
    spread, misfit = np.zeros_like(shares), np.zeros_like(error)
    for latent, expansion in zip(fitted.latents_, fitted.expansions_, strict=True):
        spread[latent.columns] = posterior_spread(latent, expansion, inputs, fitted.seed_)
        misfit[latent.columns] = expansion.settings.get("misfit", 0)
    doubts = (
        2.2 * np.maximum(validation.surprise, 1)[:, None] * spread,
        0.7 * error**2 + 0.1 * misfit * lever,  # variance that the surrogate lacks may all be one input's
        0.7 * error * lever / np.sqrt(runs),  # residuals line up with an effect by chance
        _shifts(if_level * unproven, shares),
        peaks,
    )
    return np.sqrt(sum(doubt**2 for doubt in doubts)) + _NARROWEST


def _shifts(gains: FloatArray, shares: FloatArray) -> FloatArray:
    """How far the shares can move if each main effect gains or loses this much (m, g) of the variance."""
    own = np.zeros_like(shares)
    own[:, : 2 * gains.shape[1]] = np.tile(gains, 2)
    return own * (1 - shares) + (gains.sum(axis=1, keepdims=True) - own) * shares


def sampling_widths(fitted: Estimator, inputs: Inputs) -> FloatArray:
    """What another sample of the columns would do to the indices, where the columns stand in for the inputs' laws."""
    groups = len(inputs.groups)
    widths = np.zeros((len(fitted.scaling_.scale), groups * (groups + 2)))
    rng = np.random.default_rng(fitted.seed_)
    if not isinstance(fitted, AdaptiveFeatures):
        # This depends on the model and not on the method, so the method whose indices are cheapest stands in.
        rows = rng.permutation(np.lexsort(fitted.x_.T))[:_STAND_IN_ROWS]
        fitted = AdaptiveFeatures(random_state=fitted.seed_).fit_codes(inputs, fitted.x_[rows], fitted.y_[rows])
    for expansion in fitted.expansions_:
        widths[expansion.columns] = _bootstrap(expansion, inputs, rng)
    return widths


def _bootstrap(expansion: Expansion, inputs: Inputs, rng: np.random.Generator) -> FloatArray:
    features, members = expansion.features, list(inputs.groups.values())
    assert isinstance(features, SlottedFeatures)
    energy = (expansion.coefficients**2).max(axis=1)
    kept = np.argsort(-energy)[: _RESAMPLED_FEATURES * (1 + len(inputs) // 32)]
    features, coefficients = features.subset(kept), expansion.coefficients[kept]
    # Among very many groups, the minor ones are resampled as one.
    order = np.argsort([-energy[kept] @ features.slots[:, list(group)].any(axis=1) for group in members], kind="stable")
    place = np.minimum(np.argsort(order), _RESAMPLED_GROUPS)
    merged = {str(g): tuple(j for i in np.flatnonzero(place == g) for j in members[i]) for g in range(place.max() + 1)}
    coarse = replace(inputs, groups=merged)
    draws = [products.decompose(features, coefficients, resampled(coarse, rng)).shares() for _ in range(_RESAMPLES)]
    sd = np.nan_to_num(np.std(draws, axis=0, ddof=1))
    g, dilution = len(merged), np.sqrt(np.bincount(place))[place]
    pairs = sd[:, 2 * g :].reshape(-1, g, g)[:, place][:, :, place] / np.outer(dilution, dilution)
    return 2.1 * np.hstack([sd[:, place] / dilution, sd[:, g + place] / dilution, pairs.reshape(len(sd), -1)])
