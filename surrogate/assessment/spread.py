"""The posterior's own doubt about each index of the default method."""

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.tilted import TiltedFeatures
from surrogate.fitting.expansion import Expansion
from surrogate.fitting.learned.learning import Latent
from surrogate.inputs import Inputs
from surrogate.sensitivity.energies import group_support, incidence
from surrogate.sensitivity.gradients import tilted_gradients

_DRAWS = 96
_LEADING_FEATURES = 600


def posterior_spread(latent: Latent, expansion: Expansion, inputs: Inputs, seed: int) -> FloatArray:
    """(k, 2g + g²): the root-mean-square distance of each index's posterior draws from its estimate."""
    posterior, rng = latent.posterior, np.random.default_rng(seed)
    members = incidence(group_support(latent.features, inputs))
    spread = np.zeros((len(latent.columns), members.shape[0] - 1))
    occupied = np.flatnonzero(np.diff(members.indptr))
    if not len(occupied):
        return spread + 1
    members = members[occupied]
    energies = members @ posterior.mean**2
    # The part of a draw that is linear in the coefficients comes from the large ones.
    leading = np.argsort(-np.abs(posterior.mean).max(axis=1))[: max(_LEADING_FEATURES, 3 * len(inputs))]
    leading_members = members[:, leading].tocsr()
    for noise in np.unique(posterior.noise):
        deviations = posterior.deviations(noise, _DRAWS, rng)
        squares, leading_deviations = members @ deviations**2, deviations[leading]
        for k in np.flatnonzero(posterior.noise == noise):
            sd = np.sqrt(posterior.scale[k])
            linear = leading_members @ (2 * sd * posterior.mean[leading, k, None] * leading_deviations)
            draws = energies[:, k, None] + linear + sd**2 * squares
            shifts = draws[:-1] / draws[-1] - (energies[:-1, k] / (energies[-1, k] or 1))[:, None]
            spread[k, occupied[:-1]] = np.sqrt(np.mean(shifts**2, axis=1))
    if isinstance(expansion.features, TiltedFeatures) and latent.warp:
        slopes = tilted_gradients(expansion.features, expansion.coefficients[:, 0], latent.features, inputs)
        groups = len(inputs.groups)
        bias = np.zeros(spread.shape[1])
        bias[occupied[:-1]] = sd**2 * squares[:-1].mean(axis=1) / (energies[-1, 0] or 1)
        own = np.hypot(
            sd * abs(latent.warp.rate) * np.sqrt(np.mean((slopes @ deviations) ** 2, axis=1)), bias[: 2 * groups]
        )
        # A pair's share is part of what lies between either input's two indices.
        between = own[:groups] + own[groups:]
        spread[0] = np.append(own, np.minimum.outer(between, between))
    return spread
