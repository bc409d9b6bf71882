"""The held-out error of the runs whose outputs are like those that some inputs give.

A posterior may be as sure on a narrow peak as on the flat ground beside it. The few runs on the peak then show an error
that no average over all runs does, and the peak's probability says how much that counts.
"""

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points

_POINTS = 1024
_OVERSTATED = 2.0  # it rests on few runs, which were often chosen for being hard to predict


def least_squared_error(fit: Fit, residuals: FloatArray, inputs: Inputs) -> FloatArray:
    """(m,) that the mean squared error under these inputs has. 0 with noise, whose largest values are no peak."""
    found = np.zeros(fit.outputs)
    if fit.runs.stochastic:
        return found
    y, predicted = fit.scaling.standardise(fit.runs.y), fit.mean(sobol_points(inputs, fit.seed, 0, _POINTS))
    for k in np.flatnonzero(np.isfinite(residuals).any(axis=0)).tolist():
        known = np.flatnonzero(np.isfinite(residuals[:, k]))
        levels, which, counts = np.unique(y[known, k], return_inverse=True, return_counts=True)
        found[k] = np.interp(predicted[:, k], levels, np.bincount(which, residuals[known, k] ** 2) / counts).mean()
    return found / _OVERSTATED**2
