"""Indices by quasi-Monte Carlo on a surrogate whose features are no products.

Every estimate rests on what moving one group from sample A's value to sample B's does to the output: D with the other
groups at A, D' with them at B, and S with a random part of them at each. Then

    first = E[D D'] / 2     total = first + E[(D - D')²] / 4     Shapley = (first + total) / 2 - E[(S - D)(S - D')] / 4

Only interactions tell D, D' and S apart. A curve fitted to each main effect is integrated by quadrature and taken out
of the samples, so that the sampling error comes from interactions alone.
"""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.features.base import Features
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.design import paired_samples
from surrogate.sensitivity.decomposition import Decomposition, Sets
from surrogate.sensitivity.mixing import Mixer

_BUDGET = 3e8  # activations for one decomposition
_SCRAMBLES = 8
_STANDARD_ERRORS = 3.5  # Student's t for that many scrambles, at 99%
_DEGREE = 6
_SMALLEST_SHARE = 1e-4
_LARGEST_SET = 6


def decompose(features: Features, coefficients: FloatArray, inputs: Inputs) -> Decomposition:
    return _decompose(Mixer(features, coefficients, inputs))[0]


def _decompose(mixer: Mixer) -> tuple[Decomposition, FloatArray]:
    """Also the variance (k, g, g) in all the sets that hold a pair."""
    groups, outputs = len(mixer.groups), mixer.coefficients.shape[1]
    rows = _rows(_BUDGET / (_SCRAMBLES + 1) / (3 * groups * (mixer.cost + groups * outputs / 50)), 32, 4096)
    curves = _Curves(mixer, min(max(rows, 128), 1024))
    singles = np.empty((_SCRAMBLES, 3, outputs, groups))
    second, squares, shared = np.zeros((3, outputs, groups, groups))
    for scramble in range(_SCRAMBLES):
        singles[scramble], pairs, supersets = _one_scramble(mixer, curves, rows, scramble + 1)
        second += pairs / _SCRAMBLES
        squares += pairs**2 / _SCRAMBLES
        shared += supersets / _SCRAMBLES

    together = mixer.uses.astype(float) @ mixer.uses.T.astype(float) > 0
    np.fill_diagonal(together, False)
    singles[:, 1:] = np.where(together.any(axis=1), singles[:, 1:], singles[:, :1])
    singles *= mixer.uses.any(axis=1)
    first, total, shapley = np.maximum(singles.mean(axis=0), 0)
    shapley = np.clip(shapley, first, (first + total) / 2)
    interacting = np.maximum(total - first, 0)
    second_spread = np.sqrt((np.maximum(squares - second**2, 0) * together).max(axis=(1, 2)))
    second = np.clip(second, 0, np.minimum(interacting[:, :, None], interacting[:, None])) * together

    # An index is a ratio, so what counts is how a partial variance moves against the whole.
    variance, wholes = shapley.sum(axis=1), singles[:, 2].sum(axis=2)
    relative = singles - singles.mean(axis=0) * (wholes / np.where(variance > 0, variance, 1))[:, None, :, None]
    spread = np.maximum(relative.std(axis=0).max(axis=(0, 2)), second_spread)
    imprecision = _STANDARD_ERRORS * spread / np.sqrt(_SCRAMBLES - 1)
    return Decomposition(
        _mean(mixer), variance, first, total, shapley, second, imprecision, np.ones(outputs)
    ), shared * together


class _Curves:
    """Each group's main effect, roughly: a sum of polynomials in its members, fitted to a sample of its own."""

    def __init__(self, mixer: Mixer, rows: int) -> None:
        self.mixer, self.coefficients = mixer, []
        a, b = paired_samples(mixer.inputs, rows, 0)
        za, zb = mixer.coordinates(a), mixer.coordinates(b)
        state, change = za @ mixer.weights, zb - za
        start = mixer.outputs(state)
        self.variance = np.zeros((mixer.coefficients.shape[1], len(mixer.groups)))
        for g, members in enumerate(mixer.groups):
            design, moves = self._design(g, a, b), mixer.outputs(state + mixer.step(change, g)) - start
            # A curve with nearly as many terms as rows would add noise, and is left out.
            fitted = np.linalg.lstsq(design, moves * (4 * design.shape[1] <= rows), rcond=1e-4)[0]
            self.coefficients.append(fitted)
            for marginal in (mixer.inputs.marginals[j] for j in members):
                basis = _basis(marginal, marginal.nodes)
                values, fitted = basis @ fitted[: basis.shape[1]], fitted[basis.shape[1] :]
                self.variance[:, g] += marginal.weights @ (values - marginal.weights @ values) ** 2

    def _design(self, g: int, a: FloatArray, b: FloatArray) -> FloatArray:
        marginals = self.mixer.inputs.marginals
        return np.hstack([_basis(marginals[j], b[:, j]) - _basis(marginals[j], a[:, j]) for j in self.mixer.groups[g]])

    def designs(self, a: FloatArray, b: FloatArray) -> list[FloatArray]:
        return [self._design(g, a, b) for g in range(len(self.coefficients))]


def _basis(marginal: Marginal, values: FloatArray) -> FloatArray:
    if marginal.labels or len(marginal.nodes) <= _DEGREE:
        return (values[:, None] == marginal.nodes).astype(float)
    unit = marginal.unit(values) if marginal.is_uniform or marginal.enumerated else ndtr(marginal.score(values) / 1.5)
    return legvander(2 * unit - 1, _DEGREE)[:, 1:]


def _one_scramble(mixer: Mixer, curves: _Curves, rows: int, seed: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """First-order, total and Shapley variances (3, k, g); second-order ones; and those of all sets that hold a pair."""
    groups, outputs = len(mixer.groups), mixer.coefficients.shape[1]
    a, b = paired_samples(mixer.inputs, rows, seed)
    za, zb, designs = mixer.coordinates(a), mixer.coordinates(b), curves.designs(a, b)
    orders = np.random.default_rng(seed).random((rows, groups)).argsort(axis=1)
    sums, (crossed, aligned) = np.zeros((3, outputs, groups)), np.zeros((2, outputs, groups, groups))
    for block in mixer.blocks(rows):
        at_a, at_b, between = _moves(mixer, za[block], zb[block], orders[block])
        curve = np.stack([(each[block] @ c).T for each, c in zip(designs, curves.coefficients, strict=True)], axis=1)
        sums[0] += (at_a * at_b - curve**2).sum(axis=2) / 2
        sums[1] += ((at_a - at_b) ** 2).sum(axis=2) / 4
        sums[2] += ((between - at_a) * (between - at_b)).sum(axis=2) / 4
        at_a, at_b = at_a - curve, at_b - curve
        crossed -= at_a @ at_b.transpose(0, 2, 1)
        aligned += at_a @ at_a.transpose(0, 2, 1)
    first, interacting, beyond_pairs = sums / rows
    first = first + curves.variance
    singles = np.array([first, first + interacting, first + interacting / 2 - beyond_pairs])
    return singles, (crossed + crossed.transpose(0, 2, 1)) / (2 * rows), aligned / rows


def _moves(mixer: Mixer, za: FloatArray, zb: FloatArray, orders: np.ndarray) -> FloatArray:
    """D, D' and S as (3, k, groups, rows). S comes from a walk from A to B, in each row's own order of the groups."""
    state_a, state_b, change = za @ mixer.weights, zb @ mixer.weights, zb - za
    start, end = mixer.outputs(state_a), mixer.outputs(state_b)
    moves = np.zeros((3, start.shape[1], len(mixer.groups), len(za)))
    for g in np.flatnonzero(mixer.uses.any(axis=1)):
        step = mixer.step(change, int(g))
        moves[0, :, g], moves[1, :, g] = (
            (mixer.outputs(state_a + step) - start).T,
            (end - mixer.outputs(state_b - step)).T,
        )
    for moved in orders.T:
        state_a += mixer.steps(change, moved)
        reached = mixer.outputs(state_a)
        moves[2][:, moved, np.arange(len(za))], start = (reached - start).T, reached
    return moves


def set_variances(features: Features, coefficients: FloatArray, inputs: Inputs) -> Sets:
    """The variance of each set of groups, for one output. Larger sets are tried while the budget lasts."""
    mixer = Mixer(features, coefficients, inputs)
    parts, shared = _decompose(mixer)
    floor = _SMALLEST_SHARE * parts.variance[0]
    found: Sets = {(g,): float(value) for g, value in enumerate(parts.first[0]) if value > floor}
    room: Sets = {}  # the variance left for a set's extensions
    for i, j in np.argwhere(np.triu(shared[0] > floor, 1)).tolist():
        if parts.second[0, i, j] > floor:
            found[i, j] = float(parts.second[0, i, j])
        room[i, j] = shared[0, i, j] - parts.second[0, i, j]
    rows = _rows(_BUDGET / 200 / mixer.cost, 256, 8192)
    za, zb = map(mixer.coordinates, paired_samples(mixer.inputs, rows, 0))
    for size in range(3, _LARGEST_SET + 1):
        affordable = max(int(_BUDGET / (2 ** (size + 1) * rows * mixer.cost)), 3)
        candidates, room = _extensions(mixer, room, floor)[:affordable], {}
        for members in candidates:
            at_a, at_b = _contrast(mixer, za, zb, members), _contrast(mixer, zb, za, members)
            own = at_a * at_b * (-1) ** size / 2**size
            if own.mean() > max(floor, 2 * own.std() / np.sqrt(rows)):
                found[members] = float(own.mean())
            room[members] = float(np.mean((at_a**2 + at_b**2) / 2 ** (size + 1) - own))
    return found


def _extensions(mixer: Mixer, room: Sets, floor: float) -> list[tuple[int, ...]]:
    """Sets one larger for which every subset has room, the roomiest first."""
    best = sorted((members for members in room if room[members] > floor), key=room.__getitem__, reverse=True)[:500]
    unions = {tuple(sorted({*one, *other})) for one, other in combinations(best, 2)}
    bounds = {
        members: min(room.get(subset, 0) for subset in combinations(members, len(members) - 1))
        for members in sorted(unions)
        if len(members) == len(best[0]) + 1 and mixer.uses[list(members)].all(axis=0).any()
    }
    return sorted((members for members in bounds if bounds[members] > floor), key=bounds.__getitem__, reverse=True)


def _contrast(mixer: Mixer, z: FloatArray, other: FloatArray, members: tuple[int, ...]) -> FloatArray:
    """The mixed difference over a set of groups, which only terms that hold all of them survive."""
    contrast = np.zeros(len(z))
    for block in mixer.blocks(len(z)):
        state, steps = z[block] @ mixer.weights, [mixer.step(other[block] - z[block], g) for g in members]
        for taken in product((False, True), repeat=len(members)):
            corner = sum((step for step, take in zip(steps, taken, strict=True) if take), state)
            contrast[block] += (-1) ** sum(taken) * mixer.outputs(corner)[:, 0]
    return contrast


def main_effects(
    features: Features, coefficients: FloatArray, inputs: Inputs, grids: list[FloatArray]
) -> Iterator[FloatArray]:
    """For each input, E[f | x_j] of every output, (k, grid), without the intercept."""
    mixer = Mixer(features, coefficients, inputs.grouped({}))
    x = paired_samples(mixer.inputs, _rows(_BUDGET / max(sum(map(len, grids)), 1) / mixer.cost, 16, 1024), 0)[0]
    z, mean = mixer.coordinates(x), _mean(mixer)
    state = z @ mixer.weights
    usual = mixer.outputs(state).mean(axis=0)
    for j, grid in enumerate(grids):
        rows = np.repeat(x[:1], len(grid), axis=0)
        rows[:, j] = grid
        held = [mixer.outputs(state + mixer.step(target - z, j)).mean(axis=0) for target in mixer.coordinates(rows)]
        yield (mean + np.array(held) - usual).T


def _mean(mixer: Mixer) -> FloatArray:
    return mixer.mean(_rows(min(_BUDGET / 10 / mixer.cost, 4e6 / max(len(mixer.weights), 1)), 1024, 32_768))


def _rows(affordable: float, least: int, most: int) -> int:
    """A power of two, for which a Sobol' sample is balanced."""
    return int(np.clip(2 ** np.floor(np.log2(max(affordable, 1))), least, most))
