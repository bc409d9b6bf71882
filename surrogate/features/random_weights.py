"""Random draws for the published methods: how large a weight is, and which inputs a feature uses."""

from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.errors import InputError
from surrogate.features.structure import Structure


def draw_weights(distribution: Any, shape: tuple[int, ...], rng: np.random.Generator) -> FloatArray:
    """Independent draws from a SciPy distribution of either style."""
    demand = "weight_law must be a SciPy distribution of one variable, such as scipy.stats.norm(0, 1)"
    try:
        with np.errstate(all="ignore"):
            drawn = (
                distribution.rvs(size=shape, random_state=rng)
                if hasattr(distribution, "rvs")
                else distribution.sample(shape, rng=rng)
            )
        weights = np.asarray(drawn, float)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{demand}, got {distribution!r}: {error}") from None
    if weights.shape != shape or not np.isfinite(weights).all():
        raise InputError(f"{demand}; {distribution!r} does not give one finite number for each weight")
    return weights


def draw_supports(
    count: int, chances: FloatArray, size: int | None, structure: Structure, rng: np.random.Generator
) -> BoolArray:
    """(count, inputs), true where a feature uses an input.

    Each input is used with its chance or, given `size`, that many are picked with the chances as weights.
    No feature is left empty, since it would only repeat the intercept.
    """
    open_to = _open_inputs(count, chances > 0, structure, rng)
    used = open_to & (rng.random(open_to.shape) < chances)
    # Exponential clocks ring in the order of a weighted draw without replacement.
    clocks = np.where(open_to, rng.exponential(size=open_to.shape) / np.maximum(chances, 1e-300), np.inf)
    if size is None:
        empty = np.flatnonzero(~used.any(axis=1))
        used[empty, clocks[empty].argmin(axis=1)] = True
    else:
        used = open_to
    most = min(size or len(chances), structure.max_order or len(chances))
    if most < len(chances):
        clocks[~used] = np.inf
        used = used & (clocks <= np.partition(clocks, most - 1, axis=1)[:, [most - 1]])
    return used


def _open_inputs(count: int, usable: BoolArray, structure: Structure, rng: np.random.Generator) -> BoolArray:
    """Confine each feature to one of the sets that may interact, or to one input."""
    if structure.sets is None:
        return np.tile(usable, (count, 1))
    allowed = np.zeros((len(structure.sets), len(usable)), bool)
    for row, members in zip(allowed, structure.sets, strict=True):
        row[list(members)] = True
    allowed = np.vstack([allowed, np.eye(len(usable), dtype=bool)]) & usable
    # A larger set has more to express. Even steps through the shares leave no set out by chance.
    shares = np.cumsum(allowed.sum(axis=1) ** 2)
    return allowed[np.searchsorted(shares, (np.arange(count) + rng.random()) / count * shares[-1], side="right")]
