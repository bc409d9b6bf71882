"""The dependence among some inputs, as a mixture of normal distributions of latent numbers.

Each input is a rising function of its own latent number, so its marginal is free. With one component this is a
Gaussian copula, and the latent numbers are the inputs' normal scores. Every conditional is such a mixture again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri, softmax

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs.constraints import Constraints
from surrogate.inputs.slices import sliced

_TABLE = np.linspace(-9, 9, 1441)  # in sds, for a marginal of the mixture
_NEWTON_STEPS, _CLOSE_ENOUGH = 30, 1e-4
_THINNEST_STEP = 1e-4  # in latent numbers; a thinner one is a point
_MOST_CUTS, _FEWEST_CUTS = 32, 6  # of all steps together, and of each; a cut adds a component, which slows every draw
_NEGLIGIBLE = 1e-12  # as a component's weight


@dataclass(frozen=True, eq=False)
class Copula:
    members: tuple[int, ...]  # the positions of its b inputs, rising
    weights: FloatArray  # (K,)
    means: FloatArray  # (K, b)
    covariances: FloatArray  # (K, b, b)
    sample_size: int = 0  # rows that it was learned from; 0 for a declared one
    constraints: Constraints | None = None  # on the members' values, which are projected onto them
    effective_size: float = 0.0  # independent draws that its rows are worth, if that is fewer
    draws: FloatArray | None = None  # (n, b) those rows, encoded, or a random part of them

    @classmethod
    def gaussian(cls, members: tuple[int, ...], correlation: FloatArray) -> "Copula":
        return cls(members, np.ones(1), np.zeros((1, len(members))), correlation[None])

    @property
    def effective_draws(self) -> float:
        return min(self.effective_size or self.sample_size, self.sample_size)

    def placed(self, positions: dict[int, int]) -> "Copula":
        """Of those members that have a new position, in the order of these."""
        kept = sorted(
            (k for k, j in enumerate(self.members) if j in positions), key=lambda k: positions[self.members[k]]
        )
        members = tuple(positions[self.members[k]] for k in kept)
        return replace(
            self,
            members=members,
            means=self.means[:, kept],
            covariances=self.covariances[:, kept][..., kept],
            constraints=self.constraints and self.constraints.among(kept),
            draws=None if self.draws is None else self.draws[:, kept],
        )

    @cached_property
    def _tables(self) -> list[tuple[FloatArray, FloatArray]]:
        """For each member, latent numbers and their normal scores."""
        tables = []
        for means, sds in zip(self.means.T, np.sqrt(np.diagonal(self.covariances, 0, 1, 2)).T, strict=True):
            latent = np.unique(means[:, None] + sds[:, None] * _TABLE[:: len(means)])
            scores = _probit((latent[:, None] - means) / sds, self.weights)
            tables.append((latent, np.maximum.accumulate(scores) + 1e-12 * np.arange(len(scores))))
        return tables

    def scores(self, k: int, latent: FloatArray) -> FloatArray:
        """The k-th member's normal scores."""
        if len(self.weights) == 1:
            return (latent - self.means[0, k]) / np.sqrt(self.covariances[0, k, k])
        return np.interp(latent, *self._tables[k])

    def latent(self, k: int, scores: FloatArray) -> FloatArray:
        return np.interp(scores, *self._tables[k][::-1])

    def redrawn(self, latent: FloatArray, fresh: FloatArray, moved: BoolArray) -> FloatArray:
        """latent (n, b), with the moved members drawn given the others, from the standard normal numbers `fresh`."""
        order, kept = np.argsort(moved, kind="stable"), int(np.sum(~moved))
        if kept == len(moved):
            return latent
        roots, means = np.linalg.cholesky(self.covariances[:, order][..., order]), self.means[:, order]
        values = latent[:, order]
        white = np.zeros((len(roots), *values.shape))
        white[..., :kept] = (values[:, :kept] - means[:, None, :kept]) @ np.linalg.inv(roots[:, :kept, :kept]).mT
        if len(roots) == 1:
            white[0, :, kept:] = fresh[:, moved]
            values[:, kept:] = means[0, kept:] + white[0] @ roots[0, kept:].T
            return values[:, np.argsort(order)]
        sds = np.diagonal(roots, 0, 1, 2)
        logs = (np.log(self.weights) - np.log(sds[:, :kept]).sum(axis=1))[:, None] - (white**2).sum(axis=2) / 2
        for i in range(kept, len(order)):
            centres = means[:, i, None] + np.einsum("knj,kj->kn", white[..., :i], roots[:, i, :i])
            values[:, i] = _quantile(softmax(logs, axis=0).T, centres.T, sds[:, i], fresh[:, order[i]])
            white[..., i] = (values[:, i] - centres) / sds[:, i, None]
            logs -= white[..., i] ** 2 / 2 + np.log(sds[:, i, None])
        return values[:, np.argsort(order)]

    def log_densities(self, latent: FloatArray, among: BoolArray) -> FloatArray:
        """(K, n) each component's share of the density of those members, up to one constant."""
        roots = np.linalg.cholesky(self.covariances[:, among][..., among])
        white = (latent[:, among] - self.means[:, None, among]) @ np.linalg.inv(roots).mT
        sizes = np.log(self.weights) - np.log(np.diagonal(roots, 0, 1, 2)).sum(axis=1)
        return sizes[:, None] - (white**2).sum(axis=2) / 2

    def log_dependence(self, latent: FloatArray, among: BoolArray) -> FloatArray:
        """(n,) the logarithm of their joint density over the product of their own."""
        alone = np.eye(len(among), dtype=bool)[among]
        own = sum(logsumexp(self.log_densities(latent, each), axis=0) for each in alone)
        return logsumexp(self.log_densities(latent, among), axis=0) - own

    def given(self, ends: Mapping[int, FloatArray]) -> "Copula":
        """Of the other members, once these inputs' latent numbers are known to lie between their two ends.

        The ends are equal for a continuous input. For a level of a discrete one, they are those of its step.
        """
        steps = [j for j in ends if np.ptp(ends[j]) > _THINNEST_STEP]
        found, cuts = self, max(_MOST_CUTS // max(len(steps), 1), _FEWEST_CUTS)
        for j in sorted(ends.keys() - steps):
            found = found._at_point(found.members.index(j), ends[j].mean())
        for j in steps:
            found = found._within_step(found.members.index(j), ends[j], cuts)
        return found

    def _at_point(self, k: int, latent: float) -> "Copula":
        known = np.arange(len(self.members)) == k
        weights = softmax(self.log_densities(np.full((1, len(known)), latent), known)[:, 0])
        return replace(self, weights=weights)._without(k, latent - self.means[:, k], np.zeros(len(weights)))

    def _within_step(self, k: int, ends: FloatArray, most_cuts: int) -> "Copula":
        variances = self.covariances[:, k, k]
        low, high = (ends[:, None] - self.means[:, k]) / np.sqrt(variances)
        explained = np.maximum(1 - 1 / (variances * np.linalg.inv(self.covariances)[:, k, k]), 0)
        slices = sliced(self.weights, low, high, explained, most_cuts)
        own = slices.components
        split = replace(self, weights=slices.weights, means=self.means[own], covariances=self.covariances[own])
        return split._without(k, np.sqrt(variances[own]) * slices.means, slices.variances)

    def _without(self, k: int, shifts: FloatArray, variance_left: FloatArray) -> "Copula":
        """Of the other members, where in each component the k-th has moved and kept only a share of its variance."""
        slopes = self.covariances[:, k] / self.covariances[:, k, k, None]
        means = self.means + slopes * shifts[:, None]
        lost = slopes[..., None] * self.covariances[:, None, k] * (1 - variance_left)[:, None, None]
        real, covariances = self.weights > _NEGLIGIBLE, self.covariances - lost
        whole = replace(self, weights=self.weights[real], means=means[real], covariances=covariances[real], draws=None)
        return whole.placed({j: j for j in self.members if j != self.members[k]})

    def same_dependence(self, other: "Copula") -> bool:
        pairs = [(self.weights, other.weights), (self.means, other.means), (self.covariances, other.covariances)]
        ours, theirs = self.constraints, other.constraints
        return (
            self.members == other.members
            and all(a.shape == b.shape and np.allclose(a, b, 0, 1e-5) for a, b in pairs)
            and (ours.same_as(theirs) if ours and theirs else ours is theirs)
        )

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("weights", "means", "covariances")}
        constraints = {"constraints": self.constraints.to_json()} if self.constraints else {}
        sample: dict[str, Any] = {"effective_size": self.effective_size} if self.effective_size else {}
        sample |= {} if self.draws is None else {"draws": self.draws.tolist()}
        return {"members": list(self.members), **arrays, "sample_size": self.sample_size} | constraints | sample

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Copula":
        weights, means, covariances = (np.array(stored[name], float) for name in ("weights", "means", "covariances"))
        constraints = Constraints.from_json(stored["constraints"]) if "constraints" in stored else None
        copula = cls(tuple(stored["members"]), weights, means, covariances, stored["sample_size"], constraints)
        draws = np.array(stored["draws"], float) if "draws" in stored else None
        return replace(copula, effective_size=stored.get("effective_size", 0.0), draws=draws)


def _probit(standardised: FloatArray, weights: FloatArray) -> FloatArray:
    """The normal score of a mixture's CDF, from the values (n, K) in each component's sds; accurate in both tails."""
    below, above = ((ndtr(side * standardised) * weights).sum(axis=1) for side in (1, -1))
    return np.where(below < above, 1, -1) * ndtri(np.maximum(np.minimum(below, above), 1e-300))


def _quantile(weights: FloatArray, centres: FloatArray, sds: FloatArray, scores: FloatArray) -> FloatArray:
    """Of one mixture (n, K) for each row, by Newton's steps within a bracket, and always in the lower tail."""
    sign = np.where(scores > 0, -1.0, 1.0)
    centres, scores = centres * sign[:, None], scores * sign
    own = centres + sds * scores[:, None]
    low, high, values = own.min(axis=1), own.max(axis=1), (weights * own).sum(axis=1)
    rows = np.arange(len(values))
    for _ in range(_NEWTON_STEPS):
        standardised = (values[rows, None] - centres[rows]) / sds
        reached = ndtri(np.clip((ndtr(standardised) * weights[rows]).sum(axis=1), 1e-300, 1 - 1e-16))
        slopes = (np.exp((reached[:, None] ** 2 - standardised**2) / 2) * weights[rows] / sds).sum(axis=1)
        residual = reached - scores[rows]
        low[rows], high[rows] = np.where(residual < 0, [values[rows], high[rows]], [low[rows], values[rows]])
        stepped = values[rows] - residual / (slopes + 1e-300)
        values[rows] = np.where((low[rows] <= stepped) & (stepped <= high[rows]), stepped, (low[rows] + high[rows]) / 2)
        if not len(rows := rows[np.abs(residual) > _CLOSE_ENOUGH]):
            break
    return sign * values
