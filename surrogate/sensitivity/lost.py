"""The variance that a posterior's mean lacks, and which inputs it belongs to.

Averaging smooths away whatever the draws disagree on, so a mean's interactions are too small. The expected partial
variance of a draw is that of the mean plus that of the draw's deviation from it.
"""

from collections.abc import Callable

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.sensitivity.expansion import Expansion
from surrogate.sensitivity.projection import sample

_POINTS = 2048


def lost_variance(deviations: Callable[[FloatArray], FloatArray], candidates: OrthonormalFeatures) -> Expansion:
    """An expansion whose partial variances are the mean ones of the deviations (n, draws).

    Each candidate gets the mean square of its coefficients. What is too fine for any shows in all of them, as
    sampling error, and so goes to the likeliest sets of inputs. The sum is scaled to the deviations' variance.
    """
    x = sample(candidates.marginals, _POINTS)
    values, centred = candidates.evaluate(x), deviations(x)
    centred = centred - centred.mean(axis=0)
    energies = np.mean((centred.T @ values) ** 2, axis=0) / (np.einsum("ij,ij->j", values, values) + 1e-300)
    energies *= candidates.multi_indices.any(axis=1)
    energies *= np.mean(centred**2) / (energies.sum() or 1)
    return Expansion(candidates, np.sqrt(energies)[:, None], np.zeros(1))
