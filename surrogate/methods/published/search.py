"""Choose a method's settings by walking over grids of them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.runs.training import Training

Settings = dict[str, Any]
_GAIN = 0.99  # a smaller gain in the loss is no reason to move


class Grid(NamedTuple):
    """A setting's values in their natural order, and the position of the first guess."""

    values: Sequence[Any]
    start: int = 0


def doublings(guess: float, down: int, up: int) -> Grid:
    return Grid([float(guess * 2.0**k) for k in range(-down, up + 1)], down)


def first_guess(grids: dict[str, Grid]) -> Settings:
    return {name: grid.values[grid.start] for name, grid in grids.items()}


def best_settings(grids: dict[str, Grid], loss: Callable[[Settings], float]) -> Settings:
    """Move one setting at a time while that helps. Looking two steps ahead gets over a bump in a noisy loss."""

    def settings(position: tuple[int, ...]) -> Settings:
        return {name: grid.values[at] for (name, grid), at in zip(grids.items(), position, strict=True)}

    loss_at = cache(lambda position: loss(settings(position)))
    here, before = tuple(grid.start for grid in grids.values()), None
    while here != before:
        before = here
        for axis, grid in enumerate(grids.values()):
            while True:
                steps = (at for at in here[axis] + np.array([1, -1, 2, -2]) if 0 <= at < len(grid.values))
                nearby = ((*here[:axis], int(at), *here[axis + 1 :]) for at in steps)
                better = next((there for there in nearby if loss_at(there) < _GAIN * loss_at(here)), None)
                if better is None:
                    break
                here = better
    return settings(here)


def trial_runs(
    training: Training, most: int, rng: np.random.Generator, components: int = 8
) -> tuple[FloatArray, FloatArray]:
    """x and y on which settings are cheap to try: some rows in random order, and the outputs' leading components."""
    rows = rng.permutation(len(training.x))[:most]
    y = training.y[rows]
    if y.shape[1] > components:
        left, singular, _ = np.linalg.svd(y - y.mean(axis=0), full_matrices=False)
        y = (left * singular)[:, :components] / np.sqrt(y.shape[1] / components)
    return training.x[rows], y
