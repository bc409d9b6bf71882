"""Inputs that are no distribution of a library's: measurements, and the seed of a stochastic simulator."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from surrogate.errors import InputError
from surrogate.inputs.empirical import empirical_inputs
from surrogate.inputs.frames import as_frame
from surrogate.inputs.marginal import SEED, Marginal

LARGEST_SEED = 2**31 - 1  # so that a signed 32-bit integer holds it
_FEWEST_MEASURED = 5


class Measured:
    """One input from measurements of it. Runs take values between them, and intervals include their sampling error."""

    def __init__(self, values: Any) -> None:
        frame = as_frame(values, "the measurements")
        if frame.shape[1] != 1:
            raise InputError(f"Measured takes one column, got {frame.shape[1]}; for several use Joint.from_sample")
        column: pd.Series = frame.iloc[:, 0].dropna()
        if len(column) < _FEWEST_MEASURED:
            raise InputError(
                f"{len(column)} measurements are too few, under {_FEWEST_MEASURED}; declare a distribution"
            )
        own = empirical_inputs(column.to_frame("measurements"), f"{len(column):,} measurements")
        self.marginal = as_measured(own.marginals[0], column)

    def __repr__(self) -> str:
        return f"Measured({self.marginal.description})"


def as_measured(marginal: Marginal, column: pd.Series) -> Marginal:
    """Where all measurements are whole numbers, so is what the model gets."""
    whole = not marginal.labels and bool((pd.to_numeric(column) % 1 == 0).all())
    return replace(marginal, kind="integer") if whole else marginal


class Seed:
    """The model gets a fresh positive integer in each run, and the same one if that run is done again."""

    # For a fit it is an input that never varies, so that runs which differ only in their seed are replicates.
    marginal = Marginal(SEED, np.zeros(1), np.ones(1), np.zeros(1), 0, LARGEST_SEED, "a seed", enumerated=True)

    def __repr__(self) -> str:
        return "Seed()"


def seeds(study_seed: int, numbers: np.ndarray) -> np.ndarray:
    """For runs by their numbers, from 1 to LARGEST_SEED and all different.

    They are scrambled, as some generators begin alike for neighbouring seeds.
    """
    values = (numbers + np.random.default_rng(study_seed).integers(LARGEST_SEED - 1)) % (LARGEST_SEED - 1) + 1
    for multiplier in (0x2C1B3C6D, 0x297A2D39):  # each step permutes the 31-bit numbers, and keeps 0 in its place
        values = (values ^ values >> 15) * multiplier & LARGEST_SEED
    return values ^ values >> 15
