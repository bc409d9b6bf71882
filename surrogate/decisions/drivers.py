"""The indices of an event: which inputs decide whether it happens.

Each is read from points within the event, by how often drawing some inputs afresh leads out of it. That takes no more
points for a rare event than for a common one.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.decisions.distribution import WIDTHS, Event
from surrogate.decisions.population import Orient, resampled
from surrogate.decisions.response import Response
from surrogate.decisions.sample_error import SDS, SampleError
from surrogate.inputs import Role
from surrogate.inputs.design import sobol_scores
from surrogate.inputs.latent import redrawn
from surrogate.sensitivity.decomposition import Indices
from surrogate.sensitivity.perturbation import robust_sd

Happens = Callable[[FloatArray, BoolArray], BoolArray]  # (functions, n): at points, with some inputs drawn afresh
_MEAN_ROWS, _DRAWN_ROWS = 150_000, 6_000  # that are read in all
_RESAMPLED_ROWS = 4_000  # and under each of the plausible inputs
_FEWEST_POINTS, _MOST_POINTS = 32, 8192
_PAIRED = 5  # the leading groups, whose pairs get an index
_BANDWIDTH = 0.2  # in normal scores


class Drivers(NamedTuple):
    indices: Indices
    shapley: FloatArray  # (g,)
    widths: Indices
    x: FloatArray  # (n, d) a sample of the inputs within the rarer of the event and its opposite


def find_drivers(response: Response, event: Event, sample_error: SampleError) -> Drivers | None:
    """None where the surrogate's mean never reaches the event."""
    population, rng = event.population, np.random.default_rng(response.fit.seed)
    whole, groups = population.whole, list(response.inputs.groups.values())
    inside = whole.weights * (whole.means[0] > 0)
    if not (probability := inside.sum()):
        return None
    inputs = response.inputs
    members = np.column_stack([inputs.membership, inputs.groups_having(Role.SEED)])  # the last score is the noise's

    def functions(points: FloatArray, moved: BoolArray) -> BoolArray:
        return event.orient(response.functions(redrawn(inputs, points, fresh[: len(points)], moved)))[..., 0] > 0

    points = whole.scores[resampled(inside, _affordable(_MEAN_ROWS / (3 * len(groups))))]
    fresh = rng.permutation(sobol_scores(response.dimensions, len(points), rng))
    mean = partial(_happens, response, event.orient, fresh)
    first, total = _singles(mean, points, np.ones((1, len(points))), members, np.array([probability]))[:, 0]
    shapley = _shapley(mean, points, members, rng) / (1 - probability)
    second = np.full((len(groups),) * 2, np.nan)
    for i, j in combinations(np.argsort(-total)[:_PAIRED].tolist(), 2):
        closed = (mean(points, ~(members[i] | members[j])).mean() - probability) / (1 - probability)
        second[i, j] = second[j, i] = max(closed - first[i] - first[j], 0)

    second[inputs.linked_groups] = np.nan

    # The draws have events of their own, so their points come from where any of them is in its event.
    hits = population.values[0] > 0
    share = hits.mean(axis=0)
    rows = resampled(population.weights * share, _affordable(_DRAWN_ROWS / (2 * len(groups))))
    tails = population.tail(np.zeros(1))[0]
    drawn = _singles(functions, population.scores[rows], hits[:, rows] / share[rows], members, tails)
    spread = robust_sd(drawn[:, 1:] - drawn[:, :1], axis=1)
    shares = np.clip([first, total], 0, 1)
    distinct = len(np.unique(points, axis=0))
    widths = np.hypot(WIDTHS.spread * spread, 2 * np.sqrt((shares * (1 - shares) + 1 / distinct) / distinct))
    if sample_error:
        widths = np.hypot(widths, _sample_widths(sample_error, event, members, fresh, probability))
    indices = Indices(shares[:1] if inputs.copulas else shares[:1].clip(max=shares[1]), shares[1:], second[None])
    return Drivers(indices, shapley, Indices.from_errors(*widths[:, None]), response.x(points))


def _sample_widths(
    sample_error: SampleError, event: Event, members: BoolArray, fresh: FloatArray, probability: float
) -> FloatArray:
    """(2, g) from the samples that stand in for inputs. Each of the plausible inputs has an event of its own."""
    responses, population = sample_error.resampled, sample_error.around(event.orient, np.array([probability]))
    hits = population.values[0, : len(responses)] > 0
    if not (share := hits.mean(axis=0)).any():
        return np.ones((2, len(members)))
    rows = resampled(population.weights * share, _affordable(_RESAMPLED_ROWS / (2 * len(members))))
    found = []
    for response, own in zip(responses, hits, strict=True):
        points = response.inputs.latent(population.scores[rows])
        happens = partial(_happens, response, event.orient, fresh[: len(rows)])
        tail = np.array([population.weights @ own])
        found.append(_singles(happens, points, (own[rows] / share[rows])[None], members, tail)[:, 0])
    return SDS * np.sqrt(np.mean((np.array(found[1:]) - found[0]) ** 2, axis=0))


def _happens(response: Response, orient: Orient, fresh: FloatArray, points: FloatArray, moved: BoolArray) -> BoolArray:
    """(1, n) by the surrogate's mean."""
    return orient(response.mean(redrawn(response.inputs, points, fresh, moved))).T > 0


def _affordable(points: float) -> int:
    return int(np.clip(2 ** round(np.log2(points)), _FEWEST_POINTS, _MOST_POINTS))


def _singles(
    happens: Happens,
    points: FloatArray,
    weights: FloatArray,
    members: BoolArray,
    probabilities: FloatArray,
) -> FloatArray:
    """(2, functions, g) first-order and total indices. weights (functions, n): of the points, in each one's event."""
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)

    def staying(kept: BoolArray) -> FloatArray:
        return (weights * happens(points, ~kept)).sum(axis=1)

    found = np.array([[staying(own) - probabilities, 1 - staying(~own)] for own in members])
    return (found / np.maximum(1 - probabilities, 1e-12)).transpose(1, 2, 0)


def _shapley(
    happens: Happens,
    points: FloatArray,
    members: BoolArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Each point has its groups drawn afresh in an order of its own, and the step that leads out gets the credit."""
    orders = rng.permuted(np.tile(np.arange(len(members)), (len(points), 1)), axis=1)
    moved, before, credit = np.zeros(points.shape, bool), np.ones(len(points)), np.zeros(len(members))
    for step in orders.T:
        moved |= members[step]
        after = happens(points, moved)[0].astype(float)
        credit += np.bincount(step, before - after, len(members))
        before = after
    return np.maximum(credit / len(points), 0)


def chance_given(
    scores: FloatArray, grid: FloatArray, everywhere: FloatArray, probability: float
) -> tuple[FloatArray, FloatArray]:
    """P(event | one input) on a grid, by Bayes' rule from its normal scores within the event and everywhere.

    Also twice its sampling error.
    """
    within, overall = (np.exp(-(((grid[:, None] - each) / _BANDWIDTH) ** 2) / 2) for each in (scores, everywhere))
    chances = np.minimum(probability * within.mean(axis=1) / np.maximum(overall.mean(axis=1), 1e-300), 1)
    return chances, 2 * chances / np.sqrt(1 + within.sum(axis=1))
