"""The next runs: Sobol' points, and between them probes of failures and runs chosen for limits and indices."""

from collections.abc import Callable
from functools import partial

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assess import Assessment
from surrogate.assessment.repeats import FEWEST_REPEATS
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
from surrogate.inputs.special import seeds
from surrogate.planning.batches import batch_bounds, space_filling_quota
from surrogate.planning.information import most_informative
from surrogate.planning.probes import probes
from surrogate.planning.repeats import is_noisy, is_open_to_doubt, repeats
from surrogate.posterior.protocol import Posterior
from surrogate.runs.runs import Runs

_FEWEST_TO_LEARN_FROM = 16
# Past these sizes, choosing costs more than it saves.
_MOST_ADAPTIVE_RUNS = 1500
_MOST_INPUTS = 150
_ENOUGH_FOR_THE_NOISE = 256


def next_runs(
    runs: Runs,
    count: int,
    *,
    seed: int,
    batch_size: int,
    fit: Callable[[Runs], Posterior] | None,
    pending: bool = False,
    for_limits: Callable[[Runs, int], FloatArray] | None = None,
    assess: Callable[[Runs], Assessment] | None = None,
) -> tuple[FloatArray, BoolArray]:
    """`count` more runs to follow all those planned so far, and which of them are adaptive.

    fit: None for a method that does not choose runs. pending: some runs have not ended, so none can be adaptive.
    for_limits: picks up to so many runs near the user's limits.
    A batch depends only on the runs before it, so a batch that was cut short goes on as it would have.
    """
    inputs, planned = runs.inputs, len(runs)
    start, end = batch_bounds(planned, inputs, batch_size)
    known = runs.rows(slice(start))
    reach = min(planned + count, end + (end - start))  # what the runs so far say does not reach much further
    quota = partial(space_filling_quota, first_batch=batch_bounds(0, inputs, batch_size)[1], limits=bool(for_limits))
    free = _free_places(known.adaptive, max(reach, end), quota)
    wanted = np.zeros(count, bool)
    wanted[: reach - planned] = free[planned - start : reach - start]
    picks: FloatArray = np.empty((0, len(inputs)))
    if start and wanted.any():
        rng, taken = np.random.default_rng([seed, start]), runs.x[start:][runs.adaptive[start:]]
        affordable = start <= _MOST_ADAPTIVE_RUNS and len(inputs.varying) <= _MOST_INPUTS
        learnable = not pending and known.good.sum() >= _FEWEST_TO_LEARN_FROM
        noise = (
            _noise_so_far(known, batch_size, assess)
            if assess and learnable and (known.stochastic or (fit and affordable))
            else None
        )
        foremost = np.vstack([picks if pending else probes(known, rng), repeats(known, noise, max(reach, end))])
        if for_limits and learnable and affordable:
            foremost = np.vstack([foremost, for_limits(known, len(taken) + wanted.sum() - len(foremost))])
        picks = foremost[len(taken) :][: wanted.sum()]
        if fit and learnable and affordable and len(picks) < wanted.sum() and not is_noisy(known, noise):
            filling = _unused_points(inputs, seed, known.x, _position(known), int(np.sum(~free)))
            foreseen = np.vstack([filling, taken[len(foremost) :]])
            picks = np.vstack([picks, most_informative(fit(known), known, foreseen, wanted.sum() - len(picks), rng)])
    wanted &= np.cumsum(wanted) <= len(picks)
    x, position = np.empty((count, len(inputs))), _position(runs)
    x[wanted] = picks
    x[~wanted] = _unused_points(inputs, seed, np.vstack([runs.x, picks]), position, count - len(picks))
    if inputs.seed is not None:
        x[:, inputs.seed] = seeds(seed, planned + np.arange(count))
    return x, wanted


def _noise_so_far(known: Runs, batch_size: int, assess: Callable[[Runs], Assessment]) -> Assessment | None:
    """A stochastic study needs a fit only to learn how much of the error is noise, which its first runs tell."""
    if not known.stochastic:
        return assess(known) if is_open_to_doubt(known) else None
    first = known.rows(slice(batch_bounds(_ENOUGH_FOR_THE_NOISE, known.inputs, batch_size)[0]))
    return assess(
        first
        if len(first) - len(first.repeats[0]) >= FEWEST_REPEATS and first.good.sum() >= _FEWEST_TO_LEARN_FROM
        else known
    )


def _position(runs: Runs) -> int:
    """In the Sobol' sequence. Runs from before an edit have used points of it, whose near copies would be wasted."""
    return int(np.sum(~runs.adaptive | runs.foreign))


def _free_places(adaptive: BoolArray, end: int, quota: Callable[[int], int]) -> BoolArray:
    """For each position from len(adaptive) to `end`, whether the quota of space-filling runs leaves it to be chosen."""
    quotas = np.array([quota(runs) for runs in range(len(adaptive) + 1, end + 1)])
    filling = int(np.sum(~adaptive))
    return np.diff(np.maximum(quotas, filling), prepend=filling) == 0


def _unused_points(inputs: Inputs, seed: int, used: FloatArray, position: int, count: int) -> FloatArray:
    """The sequence's next points. Where all inputs are discrete, repeats are passed over while others remain."""
    if not count:
        return np.empty((0, len(inputs)))
    if inputs.seed is not None or any(marginal.kind == "continuous" for marginal in inputs.marginals):
        return sobol_points(inputs, seed, position, count)
    points = sobol_points(inputs, seed, 0, 4096 + 16 * (len(used) + count))
    _, first = np.unique(np.vstack([used, points]), axis=0, return_index=True)
    fresh = points[np.sort(first[first >= len(used)]) - len(used)][:count]
    return np.vstack([fresh, points[len(used) + len(fresh) : len(used) + count]])
