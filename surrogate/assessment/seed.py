"""The share of a declared seed, and the indices of the noise itself."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.cross_validation import Validation
from surrogate.inputs import Inputs
from surrogate.sensitivity.decomposition import Decomposition, Indices

_SDS = 2.1


def with_seed(
    parts: Decomposition, below: Indices, above: Indices, validation: Validation, inputs: Inputs
) -> tuple[Decomposition, Indices, Indices]:
    """From shares of the mean response's variance to shares of the whole, with the noise as the seed's total.

    The seed's first-order index is what it would cause alone, which no fit of the mean can know: it is given as 0,
    with an interval up to its total.
    """
    if inputs.seed is None:
        return parts, below, above
    own = np.array([inputs.seed in members for members in inputs.groups.values()])
    noise, error = validation.noise * validation.whole, validation.error
    whole = parts.variance + noise + 1e-300
    share = noise / whole
    # What the fit lacks is missing from the mean's variance, or taken for noise. Chance moves that variance too.
    lacking = np.where(np.isnan(validation.shown_noise), share, validation.most_lack * np.minimum(2 * share, 1))
    chance = 2 * _SDS * share * np.sqrt((1 - share) * np.nan_to_num(error) ** 2 / validation.counts)
    unsure = np.hypot(_SDS * np.nan_to_num(validation.noise_sd) * validation.whole / whole * (1 - share), chance)
    unsure = np.hypot(unsure, lacking / 2)
    shares = parts.indices().map(np.nan_to_num)
    below, above = (
        each.map(lambda margin, index: np.hypot(margin * (1 - share), unsure * index), shares)
        for each in (below, above)
    )
    alone = len(list(inputs.groups.values())[own.argmax()]) == 1
    for margins in (below, above):
        margins.total[:, own] = (0 if alone else margins.total[:, own]) + unsure[:, None]
    above.first[:, own] += (share + unsure)[:, None]
    added: FloatArray = noise[:, None] * own
    return (
        replace(parts, variance=parts.variance + noise, total=parts.total + added, shapley=parts.shapley + added),
        below,
        above,
    )
