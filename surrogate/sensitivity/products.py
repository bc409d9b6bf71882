"""Exact indices of a sum of products, from one-dimensional moments.

For a pair of terms, P_j is the product of input j's two means and C_j their covariance. Every partial variance is a
weighted sum over all pairs of a product of P's and C's, so no mean square is ever subtracted from another.
"""

from collections.abc import Iterator

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.base import Moments, ProductFeatures
from surrogate.inputs import Inputs
from surrogate.sensitivity.decomposition import Decomposition, Sets

_BLOCK = 64
_SMALLEST_MEAN = 1e-13  # of a factor with a root mean square of 1, so that C / P exists
_SMALLEST_SHARE = 1e-6
_MOST_SETS_OF_A_SIZE = 500
_LARGEST_SET = 10


class Terms:
    """The terms' weights (terms, outputs) and moments, each factor scaled to a root mean square of 1."""

    def __init__(self, features: ProductFeatures, coefficients: FloatArray, inputs: Inputs) -> None:
        weights = features.term_weights(coefficients)
        used = np.flatnonzero((weights != 0).any(axis=1))
        self.weights, self.groups = weights[used], list(inputs.groups.values())
        self.moments: list[Moments] = []
        for j, law in enumerate(inputs.marginals):
            mean, root = (part[..., used] for part in features.moments(j, law))
            size = np.sqrt(np.abs(mean) ** 2 + (np.abs(root) ** 2).sum(axis=0))
            self.weights = self.weights * size[:, None]
            size = np.where(size > 0, size, 1)
            mean = np.where(np.abs(mean) > _SMALLEST_MEAN * size, mean / size, _SMALLEST_MEAN)
            self.moments.append(Moments(mean, root / size))
        self.dtype = np.result_type(self.weights, *(part for moments in self.moments for part in moments))

    def pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Blocks of pairs of terms: their weights (pairs, outputs), and P and C (groups, pairs)."""
        for start in range(0, len(self.weights), _BLOCK):
            rows = slice(start, start + _BLOCK)
            for other in range(0, start + 1, _BLOCK):
                columns = slice(other, other + _BLOCK)
                weights = self.weights[rows, None].conj() * self.weights[None, columns] * (1 + (other < start))
                yield weights.reshape(-1, weights.shape[2]), *self.block(rows, columns)

    def block(self, rows: slice | np.ndarray, columns: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P and C (groups, rows × columns). A group acts as one input."""
        shape = (len(self.groups), len(self.weights[rows]), len(self.weights[columns]))
        means, covariances = np.empty(shape, self.dtype), np.empty(shape, self.dtype)
        for g, members in enumerate(self.groups):
            for position, j in enumerate(members):
                mean, root = self.moments[j]
                p, c = mean[rows, None].conj() * mean[columns], root[:, rows].conj().T @ root[:, columns]
                if position:
                    p, c = means[g] * p, covariances[g] * (p + c) + means[g] * c
                means[g], covariances[g] = p, c
        return means.reshape(len(means), -1), covariances.reshape(len(means), -1)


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
    terms = Terms(features, coefficients, inputs)
    outputs, groups = coefficients.shape[1], len(terms.groups)
    variance, rounding = np.zeros((2, outputs))
    first, total, shapley = np.zeros((3, groups, outputs))
    second = np.zeros((outputs, groups, groups))
    nodes = 2
    for weights, p, c in terms.pairs():
        squares, means_before = p + c, before(p)
        later = after(squares) * c
        whole = (means_before * later).sum(axis=0)
        variance += (whole @ weights).real
        rounding += np.abs(whole) ** 2 @ np.abs(weights) ** 2
        total += ((before(squares) * later) @ weights).real
        alone, ratios = means_before * after(p) * c, c / p
        first += (alone @ weights).real
        for k in range(outputs):
            second[k] += ((alone * weights[:, k]) @ ratios.T).real
        effects, nodes = _shapley_effects(p, c, whole, nodes)
        shapley += (effects @ weights).real
    mean = (np.prod([moments.mean for moments in terms.moments], axis=0) @ terms.weights).real
    return Decomposition(mean, variance, first.T, total.T, shapley.T, second, 1e-14 * np.sqrt(rounding))


def _shapley_effects(p: np.ndarray, c: np.ndarray, whole: np.ndarray, nodes: int) -> tuple[np.ndarray, int]:
    """C_j ∫ Π_{i≠j} (P_i + t C_i) dt, and the Gauss nodes that it took.

    Half as many nodes as groups are exact. Far fewer usually do, which shows in effects that add up to the whole.
    """
    while True:
        effects = np.zeros_like(c)
        for node, weight in zip(*np.polynomial.legendre.leggauss(nodes), strict=True):
            factors = c * ((node + 1) / 2)
            factors += p
            others = before(factors)
            others *= after(factors)
            others *= weight / 2
            effects += others
        effects *= c
        if 2 * nodes >= len(p) or np.abs(effects.sum(axis=0) - whole).max() <= 1e-13 * np.abs(whole).max():
            return effects, nodes
        nodes += 1 + nodes // 4


def set_variances(features: ProductFeatures, coefficients: FloatArray, inputs: Inputs) -> Sets:
    """The variance of each set of groups, for one output. A set is extended only while its extensions can matter."""
    terms = Terms(features, coefficients, inputs)
    found: Sets = {}
    level: list[tuple[int, ...]] = [()]
    floor = 0.0
    while level and len(level[0]) < _LARGEST_SET:
        own, with_extensions = np.zeros((2, len(level), len(terms.groups)))
        members = np.array(level, dtype=int)
        for weights, p, c in terms.pairs():
            ratios, opening = c / p, before(p) * c
            held = np.repeat(weights.T, len(level), axis=0).astype(terms.dtype)
            for column in members.T:
                held *= ratios[column]
            own += (held @ (opening * after(p)).T).real
            with_extensions += (held @ (opening * after(p + c)).T).real
        floor = floor or _SMALLEST_SHARE * with_extensions.sum()
        open_sets: Sets = {}
        for row, parent in enumerate(level):
            for g in range(parent[-1] + 1 if parent else 0, len(terms.groups)):
                if own[row, g] > floor:
                    found[*parent, g] = own[row, g]
                if with_extensions[row, g] - own[row, g] > floor:
                    open_sets[*parent, g] = with_extensions[row, g] - own[row, g]
        level = sorted(open_sets, key=open_sets.__getitem__, reverse=True)[:_MOST_SETS_OF_A_SIZE]
    return found


def main_effects(
    features: ProductFeatures, coefficients: FloatArray, inputs: Inputs, grids: list[FloatArray]
) -> list[FloatArray]:
    """E[f | x_j] on each input's grid, for one output, without the intercept."""
    means = np.array([features.moments(j, law).mean for j, law in enumerate(inputs.marginals)])
    others = before(means) * after(means) * features.term_weights(coefficients)[:, 0]
    return [(features.factors(j, grid) @ others[j]).real for j, grid in enumerate(grids)]
