"""Exact indices of a sum of products, from one-dimensional moments.

For a pair of terms, P_j is the product of input j's two means and C_j their covariance. Every partial variance is a
weighted sum over all pairs of a product of P's and C's, so no mean square is ever subtracted from another.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import roots_jacobi

from surrogate.arrays import FloatArray
from surrogate.features.base import ProductFeatures
from surrogate.inputs import Inputs
from surrogate.sensitivity.decomposition import Decomposition, Sets
from surrogate.sensitivity.terms import Terms

_SMALLEST_SHARE = 1e-6
_MOST_SETS_OF_A_SIZE = 500
_LARGEST_SET = 10
_ROUNDINGS = 8  # units in the last place that one pair's contribution may be off
_TOLERATED_ROUNDING = 1e-4  # as a share of the variance; beyond it the sum is repeated in long doubles
_SHAPLEY_TOLERANCE = 1e-8
_BAND = 32  # rows of the second-order triangle in one product


def before(factors: np.ndarray) -> np.ndarray:
    """Π_{i<j} factors[i] for each j."""
    products = np.empty_like(factors)
    products[0] = 1
    for j in range(1, len(factors)):
        np.multiply(products[j - 1], factors[j - 1], out=products[j])
    return products


def after(factors: np.ndarray) -> np.ndarray:
    return before(factors[::-1])[::-1]


def decompose(features: ProductFeatures, coefficients: FloatArray, inputs: Inputs) -> Decomposition:
    """The Shapley effect is C_j ∫ Π_{i≠j} (P_i + t C_i) dt, whose ends are the first-order and the total variance.

    Half as many Lobatto nodes as groups are exact. Far fewer usually do. The rule's errors all have one sign, so
    effects that add up to the variance are right.
    """
    terms = Terms(features, coefficients, inputs)
    variance, rounding = _variance(terms)
    exact = (len(terms.groups) - 1) // 2
    inner = min(exact, 3)
    nodes, rule = _lobatto(inner)
    curve, second = _partial_variances(terms, nodes, with_second=True)
    first, total, shapley = curve[0], curve[-1], np.tensordot(rule, curve, 1)
    while inner < exact and (np.abs(shapley.sum(axis=1) - variance) > _SHAPLEY_TOLERANCE * variance + rounding).any():
        inner = min(exact, 2 * inner + 1)
        nodes, rule = _lobatto(inner)
        curve = _partial_variances(terms, nodes[1:-1], with_second=False)[0]
        shapley = rule[0] * (first + total) + np.tensordot(rule[1:-1], curve, 1)
    mean = (np.prod([moments.mean for moments in terms.moments], axis=0) @ terms.weights).real
    return Decomposition(mean.astype(float), variance, first, total, shapley, second, rounding, 0 * variance)


def _variance(terms: Terms) -> tuple[FloatArray, FloatArray]:
    """The variance (outputs,) and its rounding error. Where large weights cancel, the terms are widened."""
    variance, squares = np.zeros((2, terms.weights.shape[1]), terms.weights.real.dtype)
    for weights, p, c in terms.pairs():
        whole, means = c[0], p[0]
        for j in range(1, len(p)):
            whole, means = whole * (p[j] + c[j]) + means * c[j], means * p[j]
        variance += (whole @ weights).real
        squares += np.abs(whole) ** 2 @ np.abs(weights) ** 2
    rounding = _ROUNDINGS * np.finfo(terms.dtype).eps * np.sqrt(squares * len(terms.moments))
    if (rounding > _TOLERATED_ROUNDING * variance).any() and terms.widen():
        return _variance(terms)
    return variance.astype(float), rounding.astype(float)


def _partial_variances(terms: Terms, nodes: FloatArray, with_second: bool) -> tuple[FloatArray, FloatArray]:
    """The weighted sum of C_j Π_{i≠j} (P_i + t C_i) as (nodes, outputs, groups), and the second-order variances."""
    outputs, groups, real = terms.weights.shape[1], len(terms.groups), terms.weights.real.dtype
    curve = np.zeros((len(nodes), groups, outputs), real)
    second = np.zeros((outputs * with_second, groups, groups), real)
    for weights, p, c in terms.pairs():
        ratios = np.empty_like(c)
        for at, t in enumerate(nodes):
            np.multiply(c, t, out=ratios)
            ratios += p
            product = ratios.prod(axis=0)
            if not product.all():  # a factor is about to be divided out again
                ratios[ratios == 0] = 1e-100
                product = ratios.prod(axis=0)
            np.divide(c, ratios, out=ratios)
            weighted = product[:, None] * weights
            curve[at] += (ratios @ weighted).real
            if with_second and t == 0:
                _add_second(second, ratios, weighted)
    upper = np.triu(second.astype(float), 1)
    return curve.transpose(0, 2, 1).astype(float), upper + upper.transpose(0, 2, 1)


def _add_second(second: FloatArray, ratios: np.ndarray, weights: np.ndarray) -> None:
    """Add to the upper triangles, with the outputs or the groups in the loop, whichever makes larger products."""
    if len(second) < 4:
        for k, column in enumerate(weights.T):
            for i in range(0, len(ratios), _BAND):
                second[k, i : i + _BAND, i:] += ((ratios[i : i + _BAND] * column) @ ratios[i:].T).real
    else:
        for i in range(len(ratios) - 1):
            second[:, i, i + 1 :] += ((ratios[i] * ratios[i + 1 :]) @ weights).real.T


def _lobatto(inner: int) -> tuple[FloatArray, FloatArray]:
    """Nodes and weights on [0, 1], both ends included."""
    nodes = np.concatenate([[-1], roots_jacobi(inner, 1, 1)[0] if inner else [], [1]])
    legendre = np.polynomial.Legendre.basis(inner + 1)(nodes)
    return (nodes + 1) / 2, 1 / ((inner + 1) * (inner + 2) * legendre**2)


def set_variances(features: ProductFeatures, coefficients: FloatArray, inputs: Inputs) -> Sets:
    """The variance of each set of groups, for one output. A set is extended only while its extensions can matter."""
    terms = Terms(features, coefficients, inputs)
    found: Sets = {}
    level: list[tuple[int, ...]] = [()]
    variance, rounding = _variance(terms)
    floor = max(_SMALLEST_SHARE * variance[0], rounding[0])
    while level and len(level[0]) < _LARGEST_SET:
        own, with_extensions = np.zeros((2, len(level), len(terms.groups)), terms.weights.real.dtype)
        members = np.array(level, dtype=int)
        for weights, p, c in terms.pairs():
            ratios, opening = c / p, before(p) * c
            held = np.repeat(weights.T, len(level), axis=0).astype(terms.dtype)
            for column in members.T:
                held *= ratios[column]
            own += (held @ (opening * after(p)).T).real
            with_extensions += (held @ (opening * after(p + c)).T).real
        open_sets: Sets = {}
        for row, parent in enumerate(level):
            for g in range(parent[-1] + 1 if parent else 0, len(terms.groups)):
                if own[row, g] > floor:
                    found[*parent, g] = float(own[row, g])
                if with_extensions[row, g] - own[row, g] > floor:
                    open_sets[*parent, g] = float(with_extensions[row, g] - own[row, g])
        level = sorted(open_sets, key=open_sets.__getitem__, reverse=True)[:_MOST_SETS_OF_A_SIZE]
    return found


def main_effects(
    features: ProductFeatures, coefficients: FloatArray, inputs: Inputs, grids: list[FloatArray]
) -> Iterator[FloatArray]:
    """For each input, E[f | x_j] of every output, (k, grid), without the intercept."""
    means = np.array([features.moments(j, marginal).mean for j, marginal in enumerate(inputs.marginals)])
    others, weights = before(means) * after(means), features.term_weights(coefficients)
    return (((features.factors(j, grid) * others[j]) @ weights).real.T for j, grid in enumerate(grids))
