"""The space-filling design: one scrambled Sobol' sequence for each seed, so that more runs only extend it."""

import warnings

import numpy as np
from scipy.stats import qmc

from surrogate.arrays import FloatArray
from surrogate.inputs import Inputs


def sobol_points(inputs: Inputs, seed: int, start: int, count: int) -> FloatArray:
    """Codes (count, d) of the points from position `start` on."""
    varying = inputs.varying
    sequence = qmc.Sobol(len(varying), rng=seed)
    if start:
        sequence.fast_forward(start)
    unit = np.full((count, len(inputs)), 0.5)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The balance properties")  # a fit needs no power of two
        unit[:, varying] = sequence.random(count)
    return inputs.from_unit(unit)
