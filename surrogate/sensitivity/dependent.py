"""Indices of any cheap function of dependent inputs, by quasi-Monte Carlo on draws of some inputs given the others.

    first = Var E[f | x_j]     total = E Var[f | all but x_j]     Shapley: of the cost E Var[f | all but a set]

The function is read only where the joint distribution has its mass. A linear function of the latent numbers, whose
indices have closed forms, is read at the same points, and its sampling error is taken off.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from math import comb

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_scores
from surrogate.inputs.latent import redrawn
from surrogate.sensitivity.decomposition import Decomposition, Indices

Function = Callable[[FloatArray], FloatArray]  # encoded inputs (n, d) to (n, k)
_SCRAMBLES, _STANDARD_ERRORS = 4, 3.2  # Student's t for that many, at 95%
_MOST_ENUMERATED = 6  # groups; past that, orders drawn at random do better for the same readings
_READINGS, _ENUMERATED_READINGS = 450_000, 1_400_000
_FIRST_ROWS, _MOST_ROWS = 256, 16_384
_ORDERS, _LINEAR_ORDERS = 64, 512
_SPREAD_READINGS = 6000
_OUTPUTS_FOR_A_READING = 220  # that cost as much again as reading the function does


def decompose(function: Function, inputs: Inputs, outputs: int, precision: float) -> Decomposition:
    """precision: the half-width of an index at which more points are of no use."""
    sampler = _Sampler(function, inputs)
    groups = len(sampler.members)
    readings = 3 * groups + (2**groups if groups <= _MOST_ENUMERATED else groups)
    affordable = (_ENUMERATED_READINGS if groups <= _MOST_ENUMERATED else _READINGS) / readings / _SCRAMBLES
    most = _power_of_two(
        max(affordable, min(1024, 64_000 / groups)) / (1 + outputs / _OUTPUTS_FOR_A_READING), _MOST_ROWS
    )
    parts = sampler.decompose(rows := min(_FIRST_ROWS, most))
    shortfall = np.nan_to_num(parts.share(parts.imprecision)).max() / precision
    needed = _power_of_two(2 * rows * shortfall**1.5, most)  # such errors fall a little faster than by the root
    return parts if shortfall <= 1 or needed <= rows else sampler.decompose(needed)


def index_spread(functions: Callable[[FloatArray], FloatArray], inputs: Inputs, seed: int) -> Indices:
    """How far the indices of functions (n, k, 1 + draws) lie from those of the first, as a robust sd."""
    members = group_members(inputs)
    pair = _Pair(inputs, _power_of_two(_SPREAD_READINGS / len(members), 1024), seed)
    at_a, at_b = (functions(inputs.from_latent(each)) for each in (pair.a, pair.b))
    variance, at_b = np.maximum(np.var([at_a, at_b], axis=(0, 1)), 1e-300), at_b - at_b.mean(axis=0)
    partial = []
    for own in members:
        kept, moved = (functions(inputs.from_latent(each)) - at_a for each in (pair.from_b(own), pair.moved(own)))
        partial.append([np.mean(at_b * kept, axis=0), np.mean(moved**2, axis=0) / 2])
    shares = np.array(partial) / variance
    first, total = np.quantile(np.abs(shares[..., 1:] - shares[..., :1]), 0.68, axis=-1).transpose(1, 2, 0)
    return Indices.from_errors(first, total)


def group_members(inputs: Inputs) -> BoolArray:
    """(groups, d)"""
    return np.array([np.isin(np.arange(len(inputs)), members) for members in inputs.groups.values()])


def linked_groups(inputs: Inputs) -> BoolArray:
    """(groups, groups) those that depend on each other."""
    members = group_members(inputs)
    touched = np.array([members[:, copula.members].any(axis=1) for copula in inputs.copulas], bool)
    touched = touched.reshape(-1, len(members))
    return (touched.T @ touched) & ~np.eye(len(members), dtype=bool)


def _power_of_two(rows: float, most: int) -> int:
    return int(np.clip(2 ** np.floor(np.log2(max(rows, 1))), 32, most))


class _Pair:
    """Two independent samples A and B of the latent numbers, and the mixtures of them."""

    def __init__(self, inputs: Inputs, rows: int, seed: int) -> None:
        self._inputs, scores = inputs, sobol_scores(2 * len(inputs), rows, seed)
        self._fresh_a, self._fresh_b = scores[:, ::2], scores[:, 1::2]
        self.a, self.b = inputs.latent(self._fresh_a), inputs.latent(self._fresh_b)

    def moved(self, members: BoolArray) -> FloatArray:
        """A, with these drawn again given the others."""
        return redrawn(self._inputs, self.a, self._fresh_b, members)

    def from_b(self, members: BoolArray) -> FloatArray:
        """These from B, and the others given them, as near to A as can be."""
        return redrawn(self._inputs, self.b, self._fresh_a, ~members)


@dataclass(frozen=True, eq=False)
class _Sampler:
    function: Function
    inputs: Inputs

    @cached_property
    def _varies(self) -> BoolArray:
        return np.count_nonzero(group_members(self.inputs)[:, self.inputs.varying], axis=1) > 0

    @cached_property
    def members(self) -> BoolArray:
        """Of the groups that vary."""
        return group_members(self.inputs)[self._varies]

    @cached_property
    def _linear(self) -> "_Linear":
        latent = self.inputs.latent(sobol_scores(len(self.inputs), _power_of_two(64 * len(self.inputs), 8192), 0))
        return _Linear(self.inputs, latent, self.function(self.inputs.from_latent(latent)))

    def _read(self, latent: FloatArray) -> FloatArray:
        """(2, n, k): the function less its rough mean, and the linear one."""
        return np.array([self.function(self.inputs.from_latent(latent)) - self._linear.mean, self._linear(latent)])

    def decompose(self, rows: int) -> Decomposition:
        found = [self._scramble(_Pair(self.inputs, rows, seed), seed) for seed in range(1, _SCRAMBLES + 1)]
        means, variances, singles, pairs = (np.array(each) for each in zip(*found, strict=True))
        variance, whole = variances.mean(axis=0), Decomposition.zeros(means.shape[1], len(self.inputs.groups))
        sums = np.concatenate([variances[:, None].repeat(2, axis=1), singles[:, 2:].sum(axis=2)], axis=1)
        # An index is a ratio, so what counts is how a partial variance moves against the whole.
        shares = singles / np.maximum(sums, 1e-300)[:, :, None]
        spread = shares.std(axis=0, ddof=1).max(axis=(0, 1)) / np.sqrt(_SCRAMBLES)
        first, total, shapley = np.clip(shares.mean(axis=0), 0, 1)
        shapley = shapley / np.maximum(shapley.sum(axis=0), 1e-300)
        for target, values in zip((whole.first, whole.total, whole.shapley), (first, total, shapley), strict=True):
            target[:, self._varies] = (values * variance).T
        own = np.flatnonzero(self._varies)
        whole.second[:, own[:, None], own] = np.maximum(pairs.mean(axis=0), 0) * ~np.eye(len(own), dtype=bool)
        whole.second[:, linked_groups(self.inputs)] = np.nan
        whole.mean[:], whole.variance[:], whole.sampled[:] = self._linear.mean + means.mean(axis=0), variance, 1
        whole.imprecision[:] = _STANDARD_ERRORS * spread * variance
        return whole

    def _scramble(self, pair: _Pair, seed: int) -> tuple[FloatArray, ...]:
        """The mean and variance (k,); first-order, total and Shapley variances (3, g, k); and pairs' (k, g, g)."""
        linear, at_a, at_b = self._linear, self._read(pair.a), self._read(pair.b)
        both = np.hstack([at_a, at_b])
        mean, spreads = both.mean(axis=1), both.var(axis=1)
        centred_a, centred_b = at_a - mean[:, None], at_b - mean[:, None]
        # Each of these shares only its group with one sample, and with each other they share two groups.
        with_b = np.array([self._read(pair.from_b(own)) - at_a for own in self.members])
        with_a = np.array([self._read(pair.moved(~own)) - at_b for own in self.members])
        first = np.mean(with_b * centred_b + with_a * centred_a, axis=2) / 2
        # That estimate is the better for a small index, and Jansen's for a large one.
        gaps = np.mean((with_b + at_a - at_b) ** 2 + (with_a + at_b - at_a) ** 2, axis=2) / 4
        size = np.clip(first[:, :1] / np.maximum(spreads[0], 1e-300), 0, 1) ** 2
        first = (1 - size) * first + size * (spreads - gaps)
        pairs = with_b.transpose(1, 3, 0, 2) @ with_a.transpose(1, 3, 2, 0) / len(pair.a)

        def cost(moved: BoolArray) -> FloatArray:
            return (self._read(pair.moved(moved)) - at_a) ** 2 / 2

        total = np.array([cost(own).mean(axis=1) for own in self.members])
        few = len(self.members) <= _MOST_ENUMERATED
        shapley = _enumerated(cost, self.members) if few else _by_orders(cost, self.members, len(pair.a), seed)
        singles = np.array([first, total, shapley])
        return (
            mean[0] - mean[1],
            spreads[0] - spreads[1] + linear.variance,
            singles[:, :, 0] - singles[:, :, 1] + linear.partial_variances(self.members),
            (pairs[0] - pairs[1] + (pairs[0] - pairs[1]).mT) / 2,
        )


def _enumerated(cost: Callable[[BoolArray], FloatArray], members: BoolArray) -> FloatArray:
    """(g, ...) Shapley values, from the mean cost of every set."""
    count = len(members)
    sets = (np.arange(1, 2**count)[:, None] >> np.arange(count)) % 2 == 1
    costs = np.array([cost(each @ members).mean(axis=1) for each in sets])
    share = np.array([1 / (count * comb(count - 1, size)) for size in range(count)] + [0])
    sizes = sets.sum(axis=1, keepdims=True)
    return np.tensordot(np.where(sets, share[sizes - 1], -share[sizes]), costs, (0, 0))


def _by_orders(cost: Callable[[BoolArray], FloatArray], members: BoolArray, rows: int, seed: int) -> FloatArray:
    """The same from random orders, each with its reverse on the same share of the rows."""
    orders = _orders(len(members), min(_ORDERS, rows // 2), seed)
    orders = np.repeat(orders, rows // len(orders), axis=0)
    moved, before, credit = np.zeros((rows, members.shape[1]), bool), 0.0, 0.0
    for step in orders.T:
        moved |= members[step]
        now = cost(moved)
        credit, before = credit + (step == np.arange(len(members))[:, None]) @ (now - before), now  # type: ignore[assignment]
    return np.swapaxes(credit, 0, 1) / rows


def _orders(groups: int, count: int, seed: int) -> np.ndarray:
    half = np.argsort(sobol_scores(groups, count // 2, seed), axis=1)
    return np.vstack([half, half[:, ::-1]])


class _Linear:
    """The function's best linear fit in those latent numbers whose joint distribution is normal."""

    def __init__(self, inputs: Inputs, latent: FloatArray, values: FloatArray) -> None:
        self._centre, self._covariance = np.zeros(len(inputs)), np.eye(len(inputs))
        normal = np.isin(np.arange(len(inputs)), inputs.varying)
        self._blocks = []
        for copula in inputs.copulas:
            own = np.array(copula.members)
            if len(copula.weights) > 1 or any(inputs.marginals[j].enumerated for j in own):
                normal[own] = False
                continue
            self._centre[own], self._covariance[np.ix_(own, own)] = copula.means[0], copula.covariances[0]
            self._blocks.append(own)
        self.mean, self._slopes = values.mean(axis=0), np.zeros((len(inputs), values.shape[1]))
        centred = (latent - latent.mean(axis=0))[:, normal]
        slopes = np.linalg.lstsq(centred, values - self.mean)[0]
        # A slope that is only chance would add noise to an index of exactly 0.
        chance = 3 * (values - self.mean - centred @ slopes).std(axis=0) / np.sqrt(len(latent))
        self._slopes[normal] = np.where(np.abs(slopes) > chance, slopes, 0)
        self.variance = np.einsum("ik,ik->k", self._slopes, self._covariance @ self._slopes)
        self._known: FloatArray | None = None

    def __call__(self, latent: FloatArray) -> FloatArray:
        return (latent - self._centre) @ self._slopes

    def partial_variances(self, members: BoolArray) -> FloatArray:
        """(3, g, k) first-order, total and Shapley. They add up over the independent blocks."""
        if self._known is None:
            alone = ~np.isin(np.arange(len(self._centre)), np.concatenate([[], *self._blocks]))
            self._known = np.repeat([(members & alone) @ self._slopes**2], 3, axis=0)
            for own in self._blocks:
                groups = np.flatnonzero(members[:, own].any(axis=1))
                self._known[:, groups] += self._of_block(own, members[groups][:, own])
        return self._known

    def _of_block(self, own: np.ndarray, members: BoolArray) -> FloatArray:
        covariance, slopes, owners = self._covariance[np.ix_(own, own)], self._slopes[own], members.argmax(axis=0)

        def gains(places: np.ndarray) -> FloatArray:
            """(g, k) what each group adds to Var E[f | the groups so far], when they come at these places."""
            order = np.argsort(places[owners], kind="stable")
            return members[:, order] @ (np.linalg.cholesky(covariance[np.ix_(order, order)]).T @ slopes[order]) ** 2

        count = len(members)
        first, total = ([gains(side * (np.arange(count) == g))[g] for g in range(count)] for side in (-1, 1))
        if count <= _MOST_ENUMERATED:
            shapley = np.mean([gains(np.array(each)) for each in permutations(range(count))], axis=0)
        else:
            shapley = np.mean([gains(np.argsort(each)) for each in _orders(count, _LINEAR_ORDERS, 0)], axis=0)
        return np.array([first, total, shapley])
