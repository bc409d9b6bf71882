"""Half-widths of 95% intervals, for any posterior."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.calibration import CALIBRATION
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.tails import unseen_variances
from surrogate.features.orthonormal import IndexedFeatures
from surrogate.inputs import Inputs
from surrogate.inputs.empirical import resampled
from surrogate.posterior.protocol import Fitted
from surrogate.sensitivity import products
from surrogate.sensitivity.decomposition import Decomposition, Indices
from surrogate.sensitivity.expansion import Expansion

_RESAMPLES = 60
_RESAMPLED_FEATURES = 64
_RESAMPLED_GROUPS = 30


def surrogate_widths(fitted: Fitted, parts: Decomposition, validation: Validation, rare: FloatArray) -> Indices:
    """What the surrogate's own error does to the indices. rare: as `rare_shares` gives it."""
    posterior, runs, c = fitted.posterior_, fitted.runs_, CALIBRATION
    shares, error, traits = parts.indices().map(np.nan_to_num), np.nan_to_num(validation.error), posterior.traits
    doubt = np.minimum(c.least_doubt + c.doubt_growth * error, 1)
    if_level, if_straight = (np.nan_to_num(parts.share(each.T)) for each in unseen_variances(posterior, runs))
    tails = (doubt * if_level + c.straight * traits.levels_off * if_straight).T
    in_peaks, unreached = np.nan_to_num(rare) ** 3
    inexact = np.clip(np.log10(np.maximum(error, 1e-300) / c.narrowest) / c.inexact_decades, 0, 1)
    peaks = np.maximum(c.peaks * in_peaks * (doubt - c.least_doubt), c.unreached * unreached * inexact)
    floor = c.narrowest + np.nan_to_num(parts.share(parts.imprecision))

    def half_width(share: FloatArray, spread: FloatArray, own_tail: FloatArray) -> FloatArray:
        lever = np.sqrt(share * (1 - share))
        doubts = (
            c.spread * np.maximum(validation.standardised_error, 1) * spread,
            c.lacking * error**2 + c.misfit * traits.misfit * lever,
            c.chance * error * lever / np.sqrt(runs.present.sum(axis=0).clip(1)),
            own_tail * (1 - share) + (tails.sum(axis=1) - own_tail) * share,
            peaks * lever,
        )
        return np.sqrt(sum(each**2 for each in doubts)) + floor

    spread = posterior.index_spread(runs.inputs, fitted.seed_)
    return shares.map(half_width, spread, Indices(tails, tails, 0 * shares.second))


def sampling_widths(fitted: Fitted) -> Indices:
    """What another sample of the columns would do to the indices, where the columns stand in for distributions."""
    inputs, rng = fitted.runs_.inputs, np.random.default_rng(fitted.seed_)
    widths = Indices.zeros(len(fitted.scaling_.scale), len(inputs.groups))
    for columns, expansion in fitted.stand_ins() if inputs.empirical else ():
        for whole, sd in zip(widths, _bootstrap(expansion, inputs, rng), strict=True):
            whole[columns] = CALIBRATION.bootstrap * sd
    return widths


def _bootstrap(expansion: Expansion, inputs: Inputs, rng: np.random.Generator) -> Indices:
    features, members = expansion.features, list(inputs.groups.values())
    assert isinstance(features, IndexedFeatures)
    energy = (expansion.coefficients**2).max(axis=1)
    kept = np.argsort(-energy)[: _RESAMPLED_FEATURES * (1 + len(inputs) // 32)]
    features, coefficients = features.subset(kept), expansion.coefficients[kept]
    # Among very many groups, the minor ones are resampled as one.
    sizes = [energy[kept] @ features.multi_indices[:, list(group)].any(axis=1) for group in members]
    place = np.minimum(np.argsort(np.argsort(np.negative(sizes), kind="stable")), _RESAMPLED_GROUPS)
    merged = {str(g): tuple(j for i in np.flatnonzero(place == g) for j in members[i]) for g in range(place.max() + 1)}
    coarse = replace(inputs, groups=merged)
    draws = [products.decompose(features, coefficients, resampled(coarse, rng)).indices() for _ in range(_RESAMPLES)]
    first, total, second = (np.nan_to_num(np.std(kind, axis=0, ddof=1)) for kind in zip(*draws, strict=True))
    dilution = np.sqrt(np.bincount(place))[place]
    pairs = second[:, place][:, :, place] / np.outer(dilution, dilution)
    return Indices(first[:, place] / dilution, total[:, place] / dilution, pairs)
