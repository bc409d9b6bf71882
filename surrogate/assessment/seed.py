"""The share of a declared seed."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.cross_validation import Validation
from surrogate.inputs import Inputs, Role
from surrogate.sensitivity.decomposition import Decomposition, Indices

_SDS = 2.1


def with_seed(
    parts: Decomposition, below: Indices, above: Indices, validation: Validation, inputs: Inputs
) -> tuple[Decomposition, Indices, Indices]:
    """From shares of the mean response's variance to shares of the whole, with the noise as the seed's total.

    The seed's first-order index is what it would cause alone, which no fit of the mean can know: it is given as 0,
    with an interval up to its total.
    """
    if not inputs.is_seeded:
        return parts, below, above
    own = inputs.groups_having(Role.SEED)
    noise = validation.noise * validation.whole
    share = noise / (parts.variance + noise + 1e-300)
    less, more = _share_margins(share, parts.variance, validation)
    shares = parts.indices().map(np.nan_to_num)

    def diluted(margins: Indices, by: FloatArray) -> Indices:
        return margins.map(lambda margin, index: np.hypot(margin * (1 - share), by * index), shares)

    below, above = diluted(below, more), diluted(above, less)
    alone = inputs.membership[own].sum() == 1
    for margins, reach in ((below, less), (above, more)):
        margins.total[:, own] = (0 if alone else margins.total[:, own]) + reach[:, None]
    above.first[:, own] += (share + more)[:, None]
    added: FloatArray = noise[:, None] * own
    return (
        replace(parts, variance=parts.variance + noise, total=parts.total + added, shapley=parts.shapley + added),
        below,
        above,
    )


def _share_margins(share: FloatArray, variance: FloatArray, validation: Validation) -> FloatArray:
    """(2, m) how far the noise's share may lie below and above `share`. variance: that of the mean response."""
    squares = np.nan_to_num(validation.error) ** 2
    # Without replicates, the noise may be anything from none of the error to all of it.
    unshown = np.isnan(validation.shown_noise)
    noise = np.where(unshown, [0 * squares, squares], validation.noise_ends) * validation.whole
    # What the fit lacks is missing from the mean's variance, and chance moves that variance either way.
    lacking = validation.most_lack * validation.whole * ~unshown / 2
    ends = noise / (noise + [variance + lacking, variance] + 1e-300)
    chance = 2 * _SDS * share * validation.at_extremes * np.sqrt((1 - share) * squares / validation.counts)
    return np.hypot(ends - share, chance)
