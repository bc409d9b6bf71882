"""Regions that hold no run and much of a distribution: beyond the runs, between them, or off their ridge."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import ndtr, ndtri

from surrogate.arrays import FloatArray
from surrogate.checks import listed
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.design import sobol_points

_NEGLIGIBLE = 0.03  # of the probability: what the default number of runs may miss anyway
_FALSE_ALARMS = 0.01
_OUTER_STRATA = 1.25  # runs' worth of probability: a space-filling design leaves out at most one at each end
_MOST_GROWTH = 2.5  # of what lies beyond the runs, from their own distribution to another
_WIDEST_STEP = 0.22  # six even levels lie 0.2 apart
_WIDEST_HOLE = 1.0  # in sds of the runs, where they are their own distribution
# In sds of the runs, how far past them a trend can be believed: along one input, and along a combination.
_PAST_THE_END, _PAST_THE_RIDGE = 0.15, 0.5
_POINTS = 2048
_MOST_ROWS, _MOST_INPUTS = 4000, 200
_ROWS_FOR_A_FEATURE = 8
_DIRECTIONS = 3
_REGULARISATION = 1e-3  # of a standardised feature's variance


class Region(NamedTuple):
    probability: float
    where: str  # the inputs that it concerns, and its place


def _by_chance(runs: int) -> float:
    """The largest gap in probability that so many random runs could well leave."""
    return float(-np.expm1(-np.log(runs / _FALSE_ALARMS) / runs))


def _values(marginal: Marginal) -> FloatArray:
    return marginal.from_score(ndtri((np.arange(_POINTS) + 0.5) / _POINTS))


def beyond_the_ends(name: str, asked: Marginal, drawn: Marginal | None, column: FloatArray, runs: int) -> Region | None:
    """drawn: the distribution of which the column is a sample, if any. What such a sample leaves out is no fault."""
    values, spread, levels = _values(asked), column.std(), np.unique(column)
    # A narrow distribution may lie just past the last run, as a value at the end of a range does.
    slack = _PAST_THE_END * max(spread - asked.spread, 0)

    def beyond(values: FloatArray) -> FloatArray:
        return np.array([np.mean(values < levels[0] - slack), np.mean(values > levels[-1] + slack)])

    ends, allowed = beyond(values), np.full(2, _by_chance(runs) if drawn is asked else _OUTER_STRATA / runs)
    if drawn is not None and drawn is not asked:
        allowed = np.maximum(allowed, np.minimum(_MOST_GROWTH * beyond(_values(drawn)), _by_chance(runs)))
    step = min(1 / len(levels), _WIDEST_STEP)  # the outer levels of a grid need not be the ends of the range
    if (ends <= np.maximum(allowed, max(step, _NEGLIGIBLE))).all():
        return None
    return Region(
        float(sum(ends)), f"{name!r} (it lies beyond the runs, which span {levels[0]:.4g} to {levels[-1]:.4g})"
    )


def in_holes(name: str, asked: Marginal, fitted: Marginal, column: FloatArray, runs: int) -> Region | None:
    """A hole is a gap that a sample of the fitted distribution would not have. The asked one says how much it holds."""
    if len(levels := np.unique(column)) < 2:
        return None
    if fitted.sample_size:
        is_hole = np.diff(levels) > _WIDEST_HOLE * column.std()
    else:
        gaps = np.diff(ndtr(fitted.score(levels))) - (fitted.weights.max() if fitted.enumerated else 0)
        is_hole = gaps > max(_by_chance(runs), min(2 * np.median(gaps), _WIDEST_STEP))  # folds judge an even grid
    if not is_hole.any():
        return None
    values, (starts, ends) = _values(asked), (levels[:-1][is_hole], levels[1:][is_hole])
    slack = _PAST_THE_END * max(column.std() - asked.spread, 0)
    held = np.maximum(np.searchsorted(values, ends - slack) - np.searchsorted(values, starts + slack, "right"), 0)
    if (probability := held.sum() / _POINTS) <= _NEGLIGIBLE:
        return None
    widest = held.argmax()
    return Region(float(probability), f"{name!r} (none lies between {starts[widest]:.4g} and {ends[widest]:.4g})")


def off_the_ridge(asked: Inputs, among: list[int], x: FloatArray, runs: int) -> Region | None:
    """What lies beyond the runs x in some combination of these inputs, although each alone may be covered.

    The combination is that in which the asked inputs spread most beside the runs. Any runs look narrow in a
    combination that was sought for it, so each half of them proposes its own, and both must find a region.
    """
    among = [j for j in among if not asked.marginals[j].labels and np.ptp(x[:, j]) > 0]
    if not 2 <= len(among) <= _MOST_INPUTS or runs < 2 * _ROWS_FOR_A_FEATURE:
        return None
    x = np.random.default_rng(0).permutation(x)[:_MOST_ROWS]
    points = np.vstack([x, sobol_points(asked, 0, 0, _POINTS)])[:, among]
    features, members = _features(points, len(x), min(runs, len(x)))
    at_runs, at_asked = np.split(features, [len(x)])
    probability, weights = min(
        (_most_beyond(half, at_runs, at_asked) for half in np.array_split(at_runs, 2)), key=lambda each: each[0]
    )
    if probability <= max(_by_chance(min(runs, len(x))), _NEGLIGIBLE):
        return None
    leading = np.flatnonzero(np.abs(weights) > np.abs(weights).max() / 4)
    names = (repr(asked.names[among[k]]) for k in sorted({k for each in leading for k in members[each]}))
    return Region(probability, f"{listed(names, 6)} together (in a combination that lies beyond the runs)")


def _features(points: FloatArray, count: int, runs: int) -> tuple[FloatArray, list[tuple[int, ...]]]:
    """Standardised by the first `count`. Products of two follow a bent ridge, if the runs can afford them."""

    def standardised(values: FloatArray) -> FloatArray:
        return (values - values[:count].mean(axis=0)) / (values[:count].std(axis=0) + 1e-12 * np.ptp(values, axis=0))

    points = standardised(points)
    members: list[tuple[int, ...]] = [(k,) for k in range(points.shape[1])]
    if len(members) * (len(members) + 3) / 2 * _ROWS_FOR_A_FEATURE <= runs:
        members += combinations_with_replacement(range(points.shape[1]), 2)
    products = np.column_stack([points[:, own].prod(axis=1) for own in members])
    varies = np.ptp(products[:count], axis=0) > 1e-9
    return standardised(products[:, varies]), [own for own, kept in zip(members, varies, strict=True) if kept]


def _most_beyond(proposing: FloatArray, at_runs: FloatArray, at_asked: FloatArray) -> tuple[float, FloatArray]:
    """The share of the asked points that lies beyond all runs in some direction, and that direction."""
    offsets, count = at_asked - proposing.mean(axis=0), proposing.shape[1]
    spread = np.atleast_2d(np.cov(proposing.T)) + _REGULARISATION * np.eye(count)
    directions = linalg.eigh(offsets.T @ offsets / len(offsets), spread)[1][:, -_DIRECTIONS:]
    reached, wanted = at_runs @ directions, at_asked @ directions
    slack = _PAST_THE_RIDGE * reached.std(axis=0)
    beyond = np.mean((wanted < reached.min(axis=0) - slack) | (wanted > reached.max(axis=0) + slack), axis=0)
    return float(beyond.max()), directions[:, beyond.argmax()]
