"""Analytic indices of independent inputs and of whole dependent blocks: a block is one factor, with joint moments."""

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import compress
from typing import cast

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.features.base import Moments, ProductFeatures, quadrature_moments
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.copula import Copula
from surrogate.inputs.correlations import linked_sets
from surrogate.inputs.design import sobol_scores
from surrogate.sensitivity import products
from surrogate.sensitivity.decomposition import Decomposition
from surrogate.sensitivity.expansion import Expansion

_POINTS = 8192
_GRID = np.linspace(-6.5, 6.5, 90)  # for a pair, on which the trapezoid rule is all but exact


def with_analytic_groups(sampled: Decomposition, expansion: Expansion, inputs: Inputs) -> Decomposition:
    """The sampled partial variances, with analytic shares for the groups that depend on no other."""
    alone = inputs.unlinked_groups
    exact, own = _of_blocks(expansion, inputs, alone), np.flatnonzero(alone)
    scale = (sampled.variance / np.where(exact.variance > 0, exact.variance, np.inf))[:, None]
    parts = deepcopy(sampled)
    parts.first[:, own], parts.total[:, own] = scale * exact.first[:, : len(own)], scale * exact.total[:, : len(own)]
    parts.second[:, own[:, None], own] = scale[..., None] * exact.second[:, : len(own), : len(own)]
    if alone.all():
        return replace(parts, shapley=scale * exact.shapley, sampled=0 * parts.sampled)
    # How an input shares an interaction with a block depends on how many of its members take part.
    parts.shapley[:, own] = parts.shapley[:, own].clip(*np.sort([parts.first[:, own], parts.total[:, own]], axis=0))
    left, taken = parts.variance - parts.shapley[:, own].sum(axis=1), parts.shapley[:, ~alone].sum(axis=1)
    parts.shapley[:, ~alone] *= (left / np.where(taken > 0, taken, 1))[:, None]
    return parts


def _of_blocks(expansion: Expansion, inputs: Inputs, alone: BoolArray) -> Decomposition:
    """Of the groups that depend on no other, in their order, and then of each block of the remaining ones."""
    groups = list(inputs.groups.values())
    merged = [sum((groups[g] for g in members), ()) for members in linked_sets(inputs.linked_groups)]
    coarse = {str(g): members for g, members in enumerate([*compress(groups, alone), *merged])}
    features, coefficients = expansion.features.quickest(expansion.coefficients)
    blocked = _Blocked(features.marginals, cast(ProductFeatures, features), inputs)
    return products.decompose(blocked, coefficients, replace(inputs, groups=coarse))


@dataclass(frozen=True, eq=False)
class _Blocked(ProductFeatures):
    """A block's first member carries the moments of the product of all members' factors."""

    whole: ProductFeatures
    inputs: Inputs

    @property
    def count(self) -> int:
        return self.whole.count

    def evaluate(self, x: FloatArray) -> FloatArray:
        return self.whole.evaluate(x)

    def factors(self, j: int, values: FloatArray) -> np.ndarray:
        return self.whole.factors(j, values)

    def term_weights(self, coefficients: FloatArray) -> np.ndarray:
        return self.whole.term_weights(coefficients)

    def moments(self, j: int, marginal: Marginal) -> Moments:
        if (copula := self.inputs.copula_of(j)) is None:
            return self.whole.moments(j, marginal)
        if j != copula.members[0]:
            terms = self.factors(j, marginal.nodes[:1]).shape[1]
            return Moments(np.ones(terms), np.zeros((1, terms)))
        own, weights = _rule(copula)
        latent = np.zeros((len(own), len(self.inputs)))
        latent[:, copula.members] = own
        x, values = self.inputs.from_latent(latent), np.ones(1)
        for member in copula.members:
            values = values * self.factors(member, x[:, member])
        # Many terms differ only in other inputs.
        _, distinct, place = np.unique(np.sin(np.arange(len(values))) @ values, return_index=True, return_inverse=True)
        mean, root = quadrature_moments(values[:, distinct], weights)
        return Moments(mean[place], np.asarray(np.linalg.qr(root, mode="r"))[:, place])


def _rule(copula: Copula) -> tuple[FloatArray, FloatArray]:
    """Latent numbers and their weights."""
    size = len(copula.members)
    fresh: FloatArray
    if size == 2 and len(copula.weights) == 1:
        fresh = np.stack(np.meshgrid(_GRID, _GRID), axis=2).reshape(-1, 2)
        weights = np.exp(-(fresh**2).sum(axis=1) / 2)
    else:
        fresh, weights = sobol_scores(size, _POINTS, 0), np.ones(_POINTS)
    return copula.redrawn(fresh, fresh, np.ones(size, bool)), weights / weights.sum()
