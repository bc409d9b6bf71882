"""Turn a fit to a transformed output into products that give the user's own output, so its indices stay exact.

With z = additive part + rest, exp(rate · z) is one product, the multiplicative factor, times exp(rate · rest).
The rest is small, and its exponential is refitted in the same features from cheap draws.
"""

import numpy as np
from scipy import linalg

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.multiplied import NO_CEILING, MultipliedFeatures
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Marginal
from surrogate.inputs.design import sobol_unit
from surrogate.posterior.warp import Warp

_REACH = 5.5  # in normal scores; an exponential is held constant beyond it
_STEP, _CURVE, _SLACK = 0.2, 0.1, 0.02  # of the ceiling: where its slope is read, and what it allows beyond that
_EXACT_POWER = 1e-3
_DRAWS = 2048
_MOST_TERMS = 512
_NEGLIGIBLE = 1e-10


def multiplied(
    features: OrthonormalFeatures, coefficients: FloatArray, rate: float, x: FloatArray
) -> MultipliedFeatures:
    """The features times exp(rate · main effects), scaled to a mean square of 1. x: the runs."""
    order = np.count_nonzero(features.multi_indices, axis=1)
    limits = np.array([_limits(marginal) for marginal in features.marginals])
    exponents, ceilings = [], []
    for j, marginal in enumerate(features.marginals):
        own = (order == 1) & (features.multi_indices[:, j] > 0)
        exponent = np.zeros(len(features.tables[j].mix) + 1)
        exponent[features.multi_indices[own, j]] = rate * coefficients[own]
        logs = exponent @ features.table(j, np.clip(marginal.nodes, *limits[j]))
        ceilings.append(_ceiling(marginal, logs, x[:, j]))
        logs = np.minimum(logs, ceilings[-1])
        exponent[0] = -logs.max() - np.log(marginal.weights @ np.exp(2 * (logs - logs.max()))) / 2
        exponents.append(exponent)
    return MultipliedFeatures(
        features.marginals, features.tables, features.multi_indices, tuple(exponents), limits, (*ceilings,)
    )


def _ceiling(marginal: Marginal, logs: FloatArray, column: FloatArray) -> FloatArray:
    """Beyond the runs, an exponent rises little faster than it did at the last run, by the normal score.

    That is exact for powers of a lognormal. A polynomial left to itself would put all the variance in an unseen tail.
    """
    ceiling = np.full(len(logs), NO_CEILING)
    if not marginal.labels and len(logs) > 1 and not _is_power(marginal, logs, column):
        for edge, outward in zip(marginal.score(np.array([column.min(), column.max()])), (-1, 1), strict=True):
            inner, height = np.interp([edge - _STEP * outward, edge], marginal.scores, logs)
            beyond = outward * (marginal.scores - edge)
            rise = max(height - inner, 0) / _STEP * beyond + _CURVE * beyond**2 + _SLACK
            ceiling[beyond > 0] = height + rise[beyond > 0]
    return ceiling


def _is_power(marginal: Marginal, logs: FloatArray, column: FloatArray) -> bool:
    """Whether the output follows a power of the input so closely at the runs that it can be believed beyond them."""
    inside = (marginal.nodes >= column.min()) & (marginal.nodes <= column.max())
    if marginal.low < 0 or marginal.enumerated or column.min() <= 0 or inside.sum() < 3:
        return False
    # Further out a polynomial's rounding may show, and then it needs its ceiling.
    reached = (np.abs(marginal.scores) < _REACH - 1) & (marginal.nodes > 0)
    line = np.polynomial.Polynomial.fit(np.log(marginal.nodes[inside]), logs[inside], 1)
    return bool(
        np.abs(line(np.log(marginal.nodes[reached])) - logs[reached]).max() < _EXACT_POWER * np.ptp(logs[inside])
    )


def _limits(marginal: Marginal) -> FloatArray:
    return marginal.nodes[[0, -1]] if marginal.enumerated else marginal.at_score(np.array([-_REACH, _REACH]))


def unwarp(
    features: OrthonormalFeatures, coefficients: FloatArray, warp: Warp, x: FloatArray, seed: int
) -> tuple[MultipliedFeatures, FloatArray, float]:
    """(features, coefficients, misfit): y ≈ warp.origin + features @ coefficients, up to that root mean square."""
    products = multiplied(features, coefficients, warp.rate, x)
    rest = np.where(np.count_nonzero(features.multi_indices, axis=1) > 1, warp.rate * coefficients, 0)
    size = warp.unit * np.exp(min(warp.rate * coefficients[0] - sum(each[0] for each in products.exponents), 300))
    weights = rest.copy()
    weights[0] = 1
    kept, misfit = _strongest(weights**2, _NEGLIGIBLE * warp.rate**2), 0.0
    if (rest @ rest) ** 2 > _NEGLIGIBLE * warp.rate**2 or len(kept) == _MOST_TERMS:
        values = features.evaluate(_draws(products, seed))
        target = np.exp(np.minimum(values @ rest, 30))
        missing = target - values @ weights
        missing -= missing.mean()
        energy = (weights + missing @ values / np.einsum("ij,ij->j", values, values)) ** 2
        kept = _strongest(
            energy + 1e-3 * (missing @ missing / len(missing)) * 0.99 ** np.arange(len(energy)),
            _NEGLIGIBLE * warp.rate**2,
        )
        matrix = values[:, kept]
        gram = matrix.T @ matrix
        gram.flat[:: len(gram) + 1] += 1e-6 * gram.diagonal() + 1e-12
        weights[kept] += linalg.cho_solve(linalg.cho_factor(gram), (target - matrix @ weights[kept]) @ matrix)
        misfit = np.linalg.norm(target - matrix @ weights[kept]) * np.sqrt(len(target)) / (len(target) - len(kept))
    products, weights = products.subset(kept), size * weights[kept]
    # The draws can miss a region where the factor is small and the rest is large. The runs are a second opinion.
    x = x[np.argsort(x[:, 0])[:: 1 + len(x) // _DRAWS]]
    gaps = warp.origin + products.evaluate(x) @ weights - warp.restore(features.evaluate(x) @ coefficients)
    return products, weights, float(np.maximum(abs(size) * misfit, np.sqrt(np.mean(gaps**2))))


def _strongest(energy: FloatArray, negligible: float) -> IntArray:
    order = np.argsort(-energy)
    return order[: min(np.count_nonzero(np.cumsum(energy[order][::-1]) > negligible), _MOST_TERMS)]


def _draws(products: MultipliedFeatures, seed: int) -> FloatArray:
    """Points weighted by the multiplicative factor's square, which is how much an error there costs."""
    unit = sobol_unit(len(products.marginals), _DRAWS, seed)
    for j, marginal in enumerate(products.marginals):
        mass = np.cumsum(marginal.weights * products.table(j, marginal.nodes)[0] ** 2)
        unit[:, j] = marginal.nodes[np.searchsorted(mass, unit[:, j] * mass[-1])]
    return np.clip(unit, *products.limits.T)
