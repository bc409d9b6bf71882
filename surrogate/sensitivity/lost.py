"""The variance that a posterior's mean lacks, and which inputs it belongs to.

Averaging smooths away whatever the draws disagree on, so a mean's interactions are too small. The expected partial
variance of a draw is that of the mean plus that of the draw's deviation from it.
"""

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs.space import Inputs, default_names
from surrogate.sensitivity.expansion import Expansion
from surrogate.sensitivity.projection import sample
from surrogate.sensitivity.sampler import Function, PickFreeze, variances

_POINTS, _PAIRS = 2048, 256  # each is read in all draws, so few will do
_SWEEPS = 4
_LEAST_SHARE, _MOST_SHARE = 1e-9, 0.95  # an estimate that reaches 1 must not wipe out the other features


def lost_variance(mean: Function, draws: Function, candidates: OrthonormalFeatures) -> Expansion:
    """An expansion whose partial variances are about the mean ones of the draws' deviations.

    Each candidate gets the mean square of its coefficients. What is too fine for any shows in all of them alike, as
    sampling error, so proportional fitting then brings each input's total to that of the deviations.
    """
    x, involved = sample(candidates.marginals, _POINTS), candidates.multi_indices.T > 0
    usual = mean(x)

    def deviations(at: FloatArray) -> FloatArray:
        """A draw that blows up in a corner, as one of a logarithm may, must not outweigh all the others."""
        return np.clip(draws(at), usual.min(), usual.max()) - mean(at)

    values, centred = candidates.evaluate(x), deviations(x)
    centred = centred - centred.mean(axis=0)
    energies = np.mean((centred.T @ values) ** 2, axis=0) / (np.einsum("ij,ij->j", values, values) + 1e-300)
    energies *= involved.any(axis=0)
    variance = np.mean(centred**2) + 1e-300
    design = PickFreeze(Inputs(tuple(default_names(x.shape[1])), candidates.marginals), _PAIRS, 0)
    wanted = _odds(variances(deviations, design).total.mean(axis=(1, 2)) / variance)
    for _ in range(_SWEEPS):
        for own, odds in zip(involved, wanted, strict=True):
            energies[own] *= odds / _odds(energies[own].sum() / (energies.sum() or 1))
            energies /= energies.sum() or 1
    return Expansion(candidates, np.sqrt(variance * energies)[:, None], np.zeros(1))


def _odds(shares: FloatArray) -> FloatArray:
    shares = np.clip(shares, _LEAST_SHARE, _MOST_SHARE)
    return shares / (1 - shares)
