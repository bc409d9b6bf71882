"""Whether failed runs gather in a region. The test conditions on where the runs are, so chosen runs cannot skew it."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import stats

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs import Inputs

_FALSE_ALARMS = 0.01
_MOST_CUTS = 40
_SUSPECTS = 4
NEARBY = 0.05  # in normal scores, in every input
_MOST_COMPARED = 50  # failures whose neighbours are looked up


class Window(NamedTuple):
    """A box in one or two inputs."""

    chance: float  # of so many failures inside by luck, allowing for the windows tried
    sides: tuple[tuple[int, float, float], ...] = ()  # input, lowest value, highest value

    def holds(self, x: FloatArray) -> BoolArray:
        sides = ((x[:, j] >= low) & (x[:, j] <= high) for j, low, high in self.sides)
        return np.all([np.ones(len(x), bool), *sides], axis=0)


def failing_window(inputs: Inputs, x: FloatArray, failed: BoolArray) -> Window | None:
    """Where failures gather, or None if they look like chance."""
    if failed.sum() < 2 or failed.all():
        return None
    singles = {j: _narrowed(Window(1), inputs, j, x, failed) for j in inputs.varying}
    suspects = sorted(singles, key=lambda j: singles[j].chance)[:_SUSPECTS]
    pairs = [_narrowed(singles[j], inputs, i, x, failed) for j, i in permutations(suspects, 2)]
    windows = [singles[suspects[0]], *(pair for pair in pairs if _needs_every_side(pair, x))]
    chances = [each.chance * len(singles) * (20 * len(singles)) ** (len(each.sides) - 1) for each in windows]
    return windows[np.argmin(chances)] if min(chances) < _FALSE_ALARMS else None


def _needs_every_side(window: Window, x: FloatArray) -> bool:
    return all(Window(1, (side,)).holds(x).sum() > window.holds(x).sum() for side in window.sides)


def failing_region(inputs: Inputs, x: FloatArray, failed: BoolArray) -> str | None:
    """Where failures gather, in a box or around one of them, as a sentence."""
    if (window := failing_window(inputs, x, failed)) is not None:
        inside, where = window.holds(x), "where " + " and ".join(_side_text(inputs, *side) for side in window.sides)
    elif (cluster := _failing_cluster(inputs, x, failed)) is not None:
        inside, centre = cluster, x[np.argmax(cluster & failed)]
        telling = np.array(inputs.varying)[np.argsort(-np.abs(normal_scores(inputs, centre[None])[0]))[:_SUSPECTS]]
        where = "near " + ", ".join(_side_text(inputs, j, centre[j], centre[j]) for j in telling)
    else:
        return None
    return (
        f"Failed runs gather {where}: {failed[inside].sum()} of {inside.sum()} runs there failed, against "
        f"{failed[~inside].sum()} of {(~inside).sum()} elsewhere. The surrogate only guesses at that region. "
        "Mend the model there, or narrow the inputs to where it works."
    )


def normal_scores(inputs: Inputs, x: FloatArray) -> FloatArray:
    """(n, varying inputs)"""
    return np.column_stack([inputs.marginals[j].score(x[:, j]) for j in inputs.varying])


def _neighbourhoods(inputs: Inputs, x: FloatArray, failed: BoolArray) -> dict[int, BoolArray]:
    """The other points that lie near each failed run, unless that lies near an earlier one."""
    found: dict[int, BoolArray] = {}
    scores, waiting = normal_scores(inputs, x) if failed.any() else x, failed.copy()
    while waiting.any() and len(found) < _MOST_COMPARED:
        centre = int(waiting.argmax())
        distances = np.abs(scores - scores[centre]).max(axis=1)
        found[centre] = (distances > 0) & (distances < NEARBY)
        waiting &= distances >= NEARBY
    return found


def lone_failures(inputs: Inputs, x: FloatArray, failed: BoolArray) -> tuple[list[int], int]:
    """The positions of the failed runs that have no run nearby, and how many have one."""
    around = _neighbourhoods(inputs, x, failed)
    lone = [centre for centre, nearby in around.items() if not nearby.any()]
    return lone, len(around) - len(lone)


def _failing_cluster(inputs: Inputs, x: FloatArray, failed: BoolArray) -> BoolArray | None:
    """A failed run and its neighbours, if the neighbours of failures fail more often than chance allows."""
    around = {centre: nearby for centre, nearby in _neighbourhoods(inputs, x, failed).items() if nearby.any()}
    if not around:
        return None
    neighbours = np.any(list(around.values()), axis=0)
    rate = failed[~neighbours].mean()
    chances = [stats.binom.sf(failed[each].sum() - 1, each.sum(), rate) for each in (*around.values(), neighbours)]
    if min(min(chances[:-1]) * len(around), chances[-1]) > _FALSE_ALARMS:
        return None
    centre = list(around)[np.argmin(chances[:-1])]
    return around[centre] | (np.arange(len(x)) == centre)


def _side_text(inputs: Inputs, j: int, low: float, high: float) -> str:
    name, labels = inputs.names[j], inputs.marginals[j].labels
    if labels:
        return f"{name} is {labels[int(low)]!r}"
    if low == high:
        return f"{name} = {low:.4g}"
    if np.isinf(low) or np.isinf(high):
        return f"{name} <= {high:.4g}" if np.isinf(low) else f"{name} >= {low:.4g}"
    return f"{low:.4g} <= {name} <= {high:.4g}"


def _narrowed(window: Window, inputs: Inputs, j: int, x: FloatArray, failed: BoolArray) -> Window:
    """The window with the side in input j that makes its failures least likely."""
    labels, among = inputs.marginals[j].labels, window.holds(x)
    ordered, failures = np.sort(x[among, j]), np.sort(x[among & failed, j])
    if not len(failures):
        return Window(np.inf, window.sides)
    low = high = np.unique(
        failures if labels else np.quantile(failures, np.linspace(0, 1, _MOST_CUTS), method="nearest")
    )
    if not labels:
        low, high = (grid.ravel() for grid in np.meshgrid(np.append(-np.inf, low), np.append(high, np.inf)))
        low, high = low[low <= high], high[low <= high]
    runs, hits = (np.searchsorted(each, high, "right") - np.searchsorted(each, low) for each in (ordered, failures))
    tried = len(labels) or np.where(np.isinf(low) | np.isinf(high), 8, 8 * min(len(ordered), 200))
    if len(x) > 2000:  # the binomial is as good here, and much faster
        chances = stats.binom.sf(hits - 1, failed.sum(), runs / len(x)) * tried
    else:
        chances = stats.hypergeom.sf(hits - 1, len(x), failed.sum(), runs) * tried
    k = np.lexsort((runs - 2 * hits, chances))[0]
    return Window(chances[k], (*window.sides, (j, low[k], high[k])))
