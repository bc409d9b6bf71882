"""The space-filling design: one scrambled Sobol' sequence for each seed, so that more runs only extend it."""

import warnings

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from surrogate.arrays import FloatArray
from surrogate.inputs.space import Inputs


def sobol_unit(dimensions: int, count: int, seed: int | np.random.Generator, start: int = 0) -> FloatArray:
    sequence = qmc.Sobol(dimensions, rng=seed)
    if start:
        sequence.fast_forward(start)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The balance properties")  # a fit needs no power of two
        return sequence.random(count)


def sobol_scores(dimensions: int, count: int, seed: int | np.random.Generator) -> FloatArray:
    """(count, dimensions) standard normal numbers."""
    return ndtri(np.maximum(sobol_unit(dimensions, count, seed), 1e-12))


def sobol_points(inputs: Inputs, seed: int, start: int, count: int) -> FloatArray:
    """Encoded inputs (count, d) of the points from position `start` on."""
    unit = np.full((count, len(inputs)), 0.5)
    unit[:, inputs.varying] = sobol_unit(len(inputs.varying), count, seed, start)
    return inputs.from_unit(unit)
