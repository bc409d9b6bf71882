"""Fit a long series or a field stretch by stretch."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.base import row_blocks
from surrogate.fit import Fit
from surrogate.methods.default.components import Stretch, loadings, principal_components, some_rows, stretches
from surrogate.methods.default.joining import EXACT_ENOUGH
from surrogate.methods.task import Task
from surrogate.posterior.components import ComponentPosterior, Core
from surrogate.posterior.gaussian import GaussianPosterior
from surrogate.posterior.held_out import HeldOut
from surrogate.posterior.protocol import Posterior
from surrogate.runs.runs import Runs, default_output_names
from surrogate.runs.training import Scaling

_GAIN_PENALTY = 2.0  # in runs' worth of squared error: a gain of 1 must save that much


class Piece(NamedTuple):
    """Of a stretch, or of one output that is in none."""

    columns: IntArray
    posterior: Posterior
    held_out: HeldOut
    noise: Posterior | None


def fit_stretches(
    task: Task,
    sets: list[IntArray],
    apart: IntArray,
    fit_one: Callable[[Runs], Fit],
    fit_components: Callable[[Runs], Fit],
) -> list[Piece]:
    """sets: of outputs to reduce. apart: the others, each of which gets the whole method."""
    runs, scaling, alone = task.runs, task.scaling, cache(lambda column: fit_one(task.runs.output(column)))
    pieces = [_fit(runs, scaling, stretch, fit_components, alone) for stretch in stretches(runs, scaling, sets)]
    for column, fit in zip(apart[:, None], map(alone, apart.tolist()), strict=True):
        pieces.append(Piece(column, fit.posterior.parts[0][1], HeldOut(fit.held_out), _noise_of(fit)))
    return pieces


def _noise_of(fit: Fit) -> Posterior | None:
    return fit.noise.parts[0][1] if fit.noise and fit.noise.parts else None


def _fit(
    runs: Runs, scaling: Scaling, stretch: Stretch, fit_components: Callable[[Runs], Fit], alone: Callable[[int], Fit]
) -> Piece:
    columns, centres = stretch
    components = principal_components(runs, scaling, columns, centres)
    names = default_output_names(components.shape[1], True)
    together = fit_components(replace(runs, y=components, output_names=names, blocks=(), derived=()))
    ((_, shared),), held_out = together.posterior.parts, together.held_out
    assert isinstance(shared, GaussianPosterior)
    components = together.scaling.standardise(components)
    weights, left = loadings(runs, scaling, columns, components)
    of_centres = loadings(runs, scaling, centres, components)[0]
    guessed = of_centres[0] + held_out[0] @ of_centres[1:]
    missed = np.nan_to_num(scaling.columns(centres).standardise(runs.y[:, centres]) - guessed)
    worth = np.sqrt(np.mean(missed**2, axis=0)) > EXACT_ENOUGH
    worth[0] |= runs.stochastic  # for the shape of the noise
    centres, of_centres, fits = centres[worth], of_centres[:, worth], [alone(each) for each in centres[worth].tolist()]

    held_out = np.dstack([held_out, *map(_held_out, fits)])
    gained = held_out[0, :, len(names) :] - guessed[:, worth]
    gains, error = _gains(runs, scaling, columns, held_out[0, :, : len(names)], weights, gained)
    own = np.isin(columns, centres)
    gains[:, own], left[own] = centres[:, None] == columns[own], 0
    weights = np.vstack([weights - of_centres @ gains, gains])
    core = Core(shared, tuple(each.posterior.parts[0][1] for each in fits))
    posterior = ComponentPosterior(core, weights[1:], weights[0], left, error)
    return Piece(columns, posterior, HeldOut(held_out, posterior), _noise_of(fits[0]) if fits else None)


def _held_out(alone: Fit) -> FloatArray:
    """Also at the runs that lack this point, which other points may have."""
    found, lacking = alone.held_out.copy(), ~alone.runs.good
    if lacking.any():
        found[:, lacking] = alone.posterior.mean(x := alone.runs.x[lacking]), alone.posterior.variance(x)
    return found


def _gains(
    runs: Runs, scaling: Scaling, columns: IntArray, held_out: FloatArray, weights: FloatArray, gained: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """(c, k) how much of what each centre gains on held-out runs is to be added to each point; and its error then."""
    rows, count = some_rows(runs), gained.shape[1]
    gained, held_out = np.nan_to_num(gained[rows]), held_out[rows]
    products = (gained[:, :, None] * gained[:, None]).reshape(len(rows), count**2)
    gains, error = np.zeros((count, len(columns))), np.zeros(len(columns))
    for part in row_blocks(len(columns), len(rows)):
        z = scaling.columns(columns[part]).standardise(runs.y[np.ix_(rows, columns[part])])
        missed = z - weights[0, part] - held_out @ weights[1:, part]
        known, missed = np.isfinite(missed), np.nan_to_num(missed)
        grams, counts = (known.T @ products).reshape(z.shape[1], count, count), known.sum(axis=0).clip(1)
        squares = np.sum(missed**2, axis=0) / counts
        # The penalty follows the error that remains, so that a centre which is nearly exact is taken nearly whole.
        for _ in range(3):
            penalties = (_GAIN_PENALTY * squares + 1e-14)[:, None, None] * np.eye(count)
            gains[:, part] = np.linalg.solve(grams + penalties, (missed.T @ gained)[..., None])[..., 0].T
            squares = np.sum(known * (missed - gained @ gains[:, part]) ** 2, axis=0) / counts
        error[part] = np.sqrt(squares)
    return gains, error
