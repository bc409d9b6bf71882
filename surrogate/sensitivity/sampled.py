"""Indices of any cheap function, by quasi-Monte Carlo with a control variate, under independent or dependent inputs."""

from collections.abc import Iterator
from itertools import combinations, product
from math import comb
from typing import NamedTuple

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_scores
from surrogate.sensitivity.controls import MOST_ENUMERATED, Control, random_orders
from surrogate.sensitivity.decomposition import Decomposition, Sets
from surrogate.sensitivity.sampler import Function, PickFreeze, Readings, balanced_rows, holding

_SCRAMBLES, _STANDARD_ERRORS = 4, 3.2  # Student's t for that many, at 95%
# Readings of the function. With dependence, main effects add to the sampling error too, so more are needed.
_READINGS, _READINGS_WITH_DEPENDENCE = 200_000, 1_000_000
_OUTPUTS_FOR_A_READING = 220  # that cost as much again as reading the function does
_FEWEST_ROWS, _FIRST_ROWS, _MOST_ROWS = 32, 256, 16_384
_PILOT_ROWS = 128
_ORDERS_WITH_DEPENDENCE = 64  # each needs conditional distributions of its own
_SMALLEST_SHARE = 1e-4
_LARGEST_SET, _SET_ROWS = 6, 1024
_EFFECT_READINGS, _MEAN_ROWS = 50_000, 4096


class _Scramble(NamedTuple):
    """The estimates from one randomised Sobol' sample, for the g groups that vary."""

    mean: FloatArray  # (k,)
    singles: FloatArray  # (3, g, k) first-order, total and Shapley variances
    pairs: FloatArray  # (k, g, g) second-order variances


def decompose(function: Function, inputs: Inputs, precision: float, readings: int | None = None) -> Decomposition:
    """Of a function (n, k). precision: the half-width of an index at which to stop. readings: about the most."""
    groups, outputs = int(inputs.varying_groups.sum()), function(inputs.from_latent(np.zeros((1, len(inputs))))).size
    readings = readings or (_READINGS_WITH_DEPENDENCE if inputs.copulas else _READINGS)
    for_a_row = (5 if inputs.copulas else 3) * max(groups, 1) * (1 + outputs / _OUTPUTS_FOR_A_READING)
    most = balanced_rows(readings / _SCRAMBLES / for_a_row, _FEWEST_ROWS, _MOST_ROWS)
    rows = min(_FIRST_ROWS, most)
    control = Control(function, inputs, max(rows, _PILOT_ROWS))
    parts = _decompose(function, inputs, control, rows)
    shortfall = np.nan_to_num(parts.share(parts.imprecision)).max() / precision
    needed = balanced_rows(2 * rows * shortfall**1.5, rows, most)  # such errors fall a little faster than by the root
    return parts if shortfall <= 1 or needed == rows else _decompose(function, inputs, control, needed)


def _decompose(function: Function, inputs: Inputs, control: Control, rows: int) -> Decomposition:
    scrambles = (
        _scramble(function, PickFreeze(inputs, rows, seed), control, seed) for seed in range(1, 1 + _SCRAMBLES)
    )
    means, singles, pairs = (np.array(each) for each in zip(*scrambles, strict=True))
    own, linked = np.flatnonzero(inputs.varying_groups), inputs.linked_groups
    pairs *= ~(linked[np.ix_(own, own)] | np.eye(len(own), dtype=bool))
    first, total, shapley = np.maximum(singles.mean(axis=0), 0).mT
    second = np.maximum(pairs.mean(axis=0), 0)
    if not inputs.copulas:
        interacting = np.maximum(total - first, 0)
        shapley = np.clip(shapley, first, first + interacting / 2)
        second = np.minimum(second, np.minimum(interacting[:, :, None], interacting[:, None]))
    parts = Decomposition.zeros(means.shape[1], len(inputs.groups))
    parts.mean[:], parts.variance[:], parts.sampled[:] = means.mean(axis=0), shapley.sum(axis=1), 1
    parts.first[:, own], parts.total[:, own], parts.shapley[:, own] = first, total, shapley
    parts.second[:, own[:, None], own] = second
    parts.second[:, linked] = np.nan
    # An index is a ratio, so what counts is how a partial variance moves against the whole.
    wholes = np.maximum(singles[:, 2].sum(axis=1), 1e-300)
    sds = (singles / wholes[:, None, None]).std(axis=0, ddof=1).max(axis=(0, 1), initial=0) * parts.variance
    sds = np.maximum(sds, pairs.std(axis=0, ddof=1).max(axis=(1, 2), initial=0))
    parts.imprecision[:] = _STANDARD_ERRORS * sds / np.sqrt(_SCRAMBLES)
    return parts


def _scramble(function: Function, design: PickFreeze, control: Control, seed: int) -> _Scramble:
    readings = Readings(design, lambda x: function(x)[..., None], control.on(design))
    _, first, total = readings.variances()
    shapley: FloatArray
    if not design.inputs.copulas:
        shapley = (first + total) / 2 - _beyond_pairs(readings, seed)
    elif len(readings.members) <= MOST_ENUMERATED:
        shapley = _shapley_by_sets(readings)
    else:
        costs = _walk(readings, _ORDERS_WITH_DEPENDENCE, seed, lambda values: (values - readings.a) ** 2 / 2)
        shapley = costs.mean(axis=1)

    def controlled(values: FloatArray) -> FloatArray:
        return values[..., 0] - values[..., 1]

    from_a, to_b = (controlled(each).transpose(2, 0, 1) for each in readings.steps)
    pairs = -from_a @ to_b.mT / design.rows
    return _Scramble(
        controlled(readings.a + readings.b).mean(axis=0) / 2,
        controlled(np.array([first, total, shapley])) + control.partial_variances,
        (pairs + pairs.mT) / 2,
    )


def _beyond_pairs(readings: Readings, seed: int) -> FloatArray:
    """By how much a Shapley effect of independent inputs is under the mean of the first-order and total variances.

    It is E[(S − D)(S − D')] / 4, where S is the group's step with a random part of the others at B.
    """
    between, (from_a, to_b) = _walk(readings, readings.design.rows, seed, np.positive), readings.steps
    return np.mean((between - from_a) * (between - to_b), axis=1) / 4


def _shapley_by_sets(readings: Readings) -> FloatArray:
    """From the cost E Var[f | all but a set] of every set of groups."""
    count = len(readings.members)
    sets = (np.arange(1, 2**count)[:, None] >> np.arange(count)) % 2 == 1
    costs = np.mean((readings.moved(sets @ readings.members) - readings.a) ** 2, axis=1) / 2
    share = np.array([1 / (count * comb(count - 1, size)) for size in range(count)] + [0])
    sizes = sets.sum(axis=1, keepdims=True)
    return np.tensordot(np.where(sets, share[sizes - 1], -share[sizes]), costs, (0, 0))


def _walk(readings: Readings, count: int, seed: int, measure: Function) -> FloatArray:
    """(g, rows, ...) what each group adds to a measure of the function, on walks from A to B in `count` orders."""
    design, groups = readings.design, len(readings.members)
    orders = random_orders(groups, min(count, design.rows), seed)
    orders = np.repeat(orders, design.rows // len(orders), axis=0).T
    moved = np.logical_or.accumulate(readings.members[orders])
    measures = [measure(values) for values in (readings.a, *readings.read(design.moved, list(moved)))]
    added = np.empty((groups, *readings.a.shape))
    added[orders, np.arange(design.rows)] = np.diff(measures, axis=0)
    return added


def set_variances(function: Function, inputs: Inputs, parts: Decomposition) -> Sets:
    """The variance of each set of groups, for a function (n, 1) whose singles and pairs are `parts`.

    With dependence, larger sets have no shares that add up. Otherwise they are tried while the readings last.
    """
    floor, pairs = _SMALLEST_SHARE * parts.variance[0], np.triu(np.nan_to_num(parts.second[0]), 1)
    found: Sets = {(g,): float(value) for g, value in enumerate(parts.first[0]) if value > floor}
    found |= {(i, j): float(pairs[i, j]) for i, j in np.argwhere(pairs > floor).tolist()}
    if inputs.copulas:
        return found
    readings = Readings(PickFreeze(inputs, _SET_ROWS, 0), function)
    # The most variance that a set's extensions can have.
    room: Sets = {(g,): float(left) for g, left in enumerate(parts.total[0] - parts.first[0] - parts.second[0].sum(0))}
    for size in range(2, _LARGEST_SET + 1):
        candidates, room = _extensions(room, floor)[: max(_READINGS // (2**size * _SET_ROWS), 3)], {}
        for members in candidates:
            at_a, at_b = _mixed_differences(readings, inputs.membership[list(members)])
            own = at_a * at_b * (-1) ** size / 2**size
            if size > 2 and own.mean() > max(floor, 2 * own.std() / np.sqrt(_SET_ROWS)):
                found[members] = float(own.mean())
            room[members] = float(np.mean((at_a**2 + at_b**2) / 2 ** (size + 1) - own))
    return found


def _extensions(room: Sets, floor: float) -> list[tuple[int, ...]]:
    """Sets one larger for which every subset has room, the roomiest first."""
    best = sorted((members for members in room if room[members] > floor), key=room.__getitem__, reverse=True)[:500]
    unions = {tuple(sorted({*one, *other})) for one, other in combinations(best, 2)}
    bounds = {
        members: min(room.get(subset, 0) for subset in combinations(members, len(members) - 1))
        for members in sorted(unions)
        if len(members) == len(best[0]) + 1
    }
    return sorted((members for members in bounds if bounds[members] > floor), key=bounds.__getitem__, reverse=True)


def _mixed_differences(readings: Readings, members: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Over a set of groups, from A and from B. Only the terms that hold all of them survive it."""
    corners = np.array(list(product((False, True), repeat=len(members))))
    signs, moved = (-1) ** corners.sum(axis=1), corners @ members
    return signs @ readings.moved(moved)[..., 0], signs @ readings.moved(~moved)[..., 0]


def main_effects(function: Function, inputs: Inputs, grids: list[FloatArray]) -> Iterator[FloatArray]:
    """For each input, E[f | x_j] on its grid, (k, grid)."""
    rows = balanced_rows(_EFFECT_READINGS / sum(map(len, grids)), 4, 256)
    values = function(inputs.from_latent(inputs.latent(sobol_scores(len(inputs), _MEAN_ROWS, 0))))
    shift = values.mean(axis=0) - values[:rows].mean(axis=0)  # most of what so few rows miss is the same everywhere
    for j, grid in enumerate(grids):
        yield (function(holding(inputs, j, grid, rows, 0)).reshape(len(grid), rows, -1).mean(axis=1) + shift).T
