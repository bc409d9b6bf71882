"""A series at other points than its own, with an estimate of the error that this makes.

A solver of high order takes steps far too long for a cubic. So each interval gets a polynomial of high degree in
Newton's form, whose stencil grows towards the smoother side (essentially non-oscillatory, or ENO, interpolation) and
whose last terms estimate its error. Where those terms do not shrink, as across a jump, a monotone cubic is used.
"""

from typing import NamedTuple

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.errors import InputError

SLACK = 1e-9  # the relative rounding by which a solver may miss its end
_HIGHEST_DEGREE = 9  # one more than the order of DOP853
_CONVERGED = 0.1  # the last two terms over the first two that bend; across a jump they stay above 0.13
_SLOWEST_DECAY = 0.75  # from one pair of terms to the next, so that the rest is at most four times the last
_RESTART_GAP = 0.01  # of the values' range: how far a restarted solver may be from its first pass
_UNORDERED_TURNS = 1 / 3  # of the points; a random order turns at two thirds of them
TURNS_WAY_OUT = (
    "Give each side as an output of its own, or use an axis that only rises, such as arc length, angle or time"
)


class Interpolated(NamedTuple):
    values: FloatArray  # NaN before the first step and past the last
    errors: FloatArray  # the estimated size of each value's error

    @classmethod
    def exact(cls, values: FloatArray) -> "Interpolated":
        return cls(values, np.zeros(len(values)))


def interpolate(steps: FloatArray, values: FloatArray, points: FloatArray) -> Interpolated:
    """Raises InputError if the steps turn back. At a step that is given twice, as at an event, the later one counts."""
    if (turn := turning_point(steps, values)) is not None:
        raise InputError(f"its axis turns back at {steps[turn]:.6g}, so a point on it has two values. {TURNS_WAY_OUT}")
    known = np.isfinite(values)
    return _between(*rising(steps[known], values[known]), points)


def turning_point(steps: FloatArray, values: FloatArray) -> int | None:
    """The position at which the axis first turns back, if the values then are no function of it.

    They still are one if the points merely come in no order, or if a solver restarts and repeats itself.
    """
    known = np.flatnonzero(np.isfinite(values))
    steps, values = steps[known], values[known]
    moving = np.flatnonzero(np.diff(steps))
    directions = np.sign(np.diff(steps)[moving])
    turns = moving[1:][directions[1:] != directions[:-1]]
    if not len(turns):
        return None
    in_order = values[np.argsort(steps, kind="stable")]
    smoother_in_order = np.abs(np.diff(in_order)).sum() <= np.abs(np.diff(values)).sum()
    if len(turns) > max(_UNORDERED_TURNS * len(steps), 2) and smoother_in_order:
        return None
    kept = ~_superseded(steps)
    if _only_restarts(steps):
        again = _between(steps[kept], values[kept], steps[~kept]).values
        if not (np.abs(again - values[~kept]) > _RESTART_GAP * np.ptp(values)).any():
            return None
    return int(known[turns[0]])


def within(steps: FloatArray, points: FloatArray) -> BoolArray:
    """The points that lie between the first and the last of these rising steps, rounding aside."""
    span = steps[-1] - steps[0]
    # On a logarithmic axis, a billionth of the span may hold decades.
    before, after = (SLACK * min(span, np.abs(end).max()) for end in (steps[:2], steps[-2:]))
    return (steps[0] - before <= points) & (points <= steps[-1] + after)


def evened(steps: FloatArray, points: FloatArray) -> FloatArray:
    """The points on the scale on which these rising steps are spaced more evenly: their own, or a logarithmic one."""
    return _logarithmic(steps, points) if is_logarithmic(steps) else points


def is_logarithmic(steps: FloatArray) -> bool:
    """Whether these rising steps are spaced far more evenly by their ratios than by their differences."""

    def unevenness(places: FloatArray) -> float:
        gaps = np.diff(places)
        return float(np.ptp(np.quantile(np.log(gaps[gaps > 0]), [0.25, 0.75]))) if gaps.any() else 0.0

    if len(steps) < 4 or steps[0] < 0 or not (linear := unevenness(steps)) > np.log(2):
        return False
    return unevenness(_logarithmic(steps, steps)) < linear / 2


def _logarithmic(steps: FloatArray, points: FloatArray) -> FloatArray:
    return np.log(points) if steps[0] > 0 else np.arcsinh(points / steps[steps > 0][0])


def _superseded(steps: FloatArray) -> BoolArray:
    """The steps that lie beyond a later one."""
    return steps > np.minimum.accumulate(steps[::-1])[::-1]


def _only_restarts(steps: FloatArray) -> bool:
    """Whether the axis goes back only by single jumps, after each of which it gets at least as far again."""
    back = np.diff(steps) < 0
    return bool(steps[-1] == steps.max() and not (back[1:] & back[:-1]).any())


def rising(steps: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """In the order of the steps, without those that a restart has superseded."""
    if len(steps) and steps[0] == steps.min() and _only_restarts(steps):
        kept = ~_superseded(steps)
        if kept.mean() > 1 - _UNORDERED_TURNS:
            return steps[kept], values[kept]
    order = np.argsort(steps, kind="stable")
    return steps[order], values[order]


def _between(steps: FloatArray, values: FloatArray, points: FloatArray) -> Interpolated:
    """The steps never fall."""
    found, errors = np.full((2, len(points)), np.nan)
    distinct, first = np.unique(steps, return_index=True)
    if not len(distinct):
        return Interpolated(found, errors)
    before, after = values[first], values[np.append(first[1:], len(steps)) - 1]
    inside = np.flatnonzero(within(distinct, points))
    places = np.clip(points[inside], distinct[0], distinct[-1])
    at = np.searchsorted(distinct, places)
    found[inside], errors[inside] = after[at], 0
    apart = distinct[at] != places
    inside, at, places = inside[apart], at[apart], evened(distinct, places[apart])
    # An event, where a step has two values, ends one piece of the series and begins the next.
    nodes, ends = evened(distinct, distinct), np.union1d(np.flatnonzero(before != after), [0, len(distinct) - 1])
    pieces = np.searchsorted(ends, at)
    for piece in np.unique(pieces).tolist():
        start, stop, own = ends[piece - 1], ends[piece], pieces == piece
        heights = np.append(after[start:stop], before[stop])
        found[inside[own]], errors[inside[own]] = _estimated(nodes[start : stop + 1], heights, places[own])
    return Interpolated(found, errors)


def _estimated(nodes: FloatArray, values: FloatArray, places: FloatArray) -> Interpolated:
    from scipy.interpolate import PchipInterpolator

    start, span = nodes[0], nodes[-1] - nodes[0]
    nodes, distinct = np.unique((nodes - start) / span, return_index=True)
    values, places = values[distinct], (places - start) / span
    with np.errstate(over="ignore", divide="ignore"):  # where the series is all but flat
        cubic = PchipInterpolator(nodes, values)(places)
    left = np.clip(np.searchsorted(nodes, places) - 1, 0, len(nodes) - 2)
    terms, at_middle = _newton_terms(nodes, values, left, places)
    if len(terms) < 4:  # with two steps or three, the last term is all that is known of the error
        return Interpolated(cubic, np.abs(terms[-1]))
    # Terms are judged in pairs, since every other one may vanish by symmetry.
    pairs, pairs_at_middle = (
        np.nan_to_num(np.abs(each[2:-1]) + np.abs(each[3:]), nan=np.inf) for each in (terms, at_middle)
    )
    best, each = pairs_at_middle.argmin(axis=0), np.arange(len(places))
    polynomial, last = np.cumsum(terms, axis=0)[best + 2, each], pairs[best, each]
    converged = pairs_at_middle[best, each] <= _CONVERGED * pairs_at_middle[0]
    # The terms that are left out go on shrinking as the last ones did, and add up as a geometric series.
    ratios = last / np.maximum(pairs[np.maximum(best - 2, 0), each], np.finfo(float).tiny)
    last = last / (1 - np.minimum(ratios, _SLOWEST_DECAY))
    # An interval that has not converged may hold a kink or a jump, which bends the slope at its ends.
    slopes = np.diff(values) / np.diff(nodes)
    bends = np.abs(np.diff(slopes, prepend=slopes[0], append=slopes[-1]))
    reach = (places - nodes[left]) * (nodes[left + 1] - places) / (nodes[left + 1] - nodes[left])
    rough = np.maximum(last + np.abs(polynomial - cubic), reach * np.maximum(bends[left], bends[left + 1]))
    return Interpolated(np.where(converged, polynomial, cubic), np.where(converged, last, rough))


def _newton_terms(nodes: FloatArray, values: FloatArray, left: IntArray, places: FloatArray) -> FloatArray:
    """(2, 1 + degree, places) what each further node adds to the polynomial: at a place, and mid-way in its interval.

    left: the node before each place.
    """
    at = np.array([places, (nodes[left] + nodes[left + 1]) / 2])
    differences = np.diff(values) / np.diff(nodes)
    terms = [np.broadcast_to(values[left], at.shape), differences[left] * (at - nodes[left])]
    product = (at - nodes[left]) * (at - nodes[left + 1])
    with np.errstate(over="ignore", invalid="ignore"):  # only at nodes all but equal, which no stencil then takes
        for degree in range(2, min(_HIGHEST_DEGREE, len(nodes) - 1) + 1):
            differences = np.diff(differences) / (nodes[degree:] - nodes[:-degree])
            wider_left, wider_right = np.maximum(left - 1, 0), np.minimum(left, len(differences) - 1)
            to_left, to_right = at - nodes[wider_left], at - nodes[wider_right + degree]
            # A node counts as rougher the further away it is, which keeps a smooth series' stencil centred.
            rough_left = np.abs(differences[wider_left]) * to_left[1] ** 2
            rough_right = np.abs(differences[wider_right]) * to_right[1] ** 2
            leftwards = (left > 0) & ((rough_left < rough_right) | (left >= len(differences)))
            left = left - leftwards
            terms.append(differences[left] * product)
            product = product * np.where(leftwards, to_left, to_right)
    return np.stack(terms, axis=1)
