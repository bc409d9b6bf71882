"""Analytic indices of any cheap function: project it on orthonormal features, and sample only what is left.

What is left is orthogonal to the features, so each partial variance is that of the projection plus that of the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from surrogate.arrays import FloatArray
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.design import sobol_unit
from surrogate.sensitivity import sampled
from surrogate.sensitivity.decomposition import Decomposition
from surrogate.sensitivity.expansion import Expansion
from surrogate.sensitivity.sampler import Function

_SCREENING_DRAWS, _FITTING_DRAWS = 4096, 16_384
_ROUNDS = (64, 192, 256)  # features added in each; the strongest would hide the weaker in their sampling error
_SIGNIFICANT = 2.5  # standard errors
_WELL_SEEN, _CLOSE_FIT = 0.9, 0.01  # of a feature's mean square, and of the variance
_NEGLIGIBLE = 2e-5  # of the variance; no interval is narrower
_REST_READINGS = 25_000  # the rest is small, and needs only a rough answer


@dataclass(frozen=True, eq=False)
class Projection:
    function: Function
    expansion: Expansion
    left: float  # the variance of the rest

    def _rest(self, x: FloatArray) -> FloatArray:
        return self.function(x) - self.expansion.predict(x)

    def decompose(self, inputs: Inputs) -> Decomposition:
        parts = self.expansion.decompose(inputs)
        # A coefficient from n draws errs by the root of left / n, and a partial variance by twice that times its root.
        imprecision = 2 * np.sqrt(self.left * parts.variance / _FITTING_DRAWS)
        if self.left <= _NEGLIGIBLE * parts.variance[0]:
            return replace(parts, imprecision=imprecision + self.left)
        rest = sampled.decompose(
            self._rest, inputs, _NEGLIGIBLE * parts.variance[0] / self.left + _NEGLIGIBLE, _REST_READINGS
        )
        scale = self.left / (rest.variance[0] or np.inf)  # many more draws went into `left`
        whole = replace(parts.plus(rest, scale), imprecision=np.hypot(imprecision, scale * rest.imprecision))
        moved = whole.indices().map(lambda new, old: np.abs(np.nan_to_num(new - old)), parts.indices())
        return replace(whole, sampled=moved.largest())


def sample(marginals: Sequence[Marginal], count: int) -> FloatArray:
    """(count, d) encoded inputs, always the same."""
    unit = sobol_unit(len(marginals), count, 0)
    return np.column_stack([each.quantile(column) for each, column in zip(marginals, unit.T, strict=True)])


def project(function: Function, candidates: OrthonormalFeatures) -> Projection:
    """function: to (n, 1). The candidates, of which the first is constant, should be those that it likeliest needs."""
    x = sample(candidates.marginals, _FITTING_DRAWS)
    y, values = function(x)[:, 0], candidates.evaluate(x[:_SCREENING_DRAWS])
    kept, rest = np.zeros(1, int), y[:_SCREENING_DRAWS] - y.mean()
    for count in _ROUNDS:
        scores = np.abs(rest @ values) / np.sqrt(np.einsum("ij,ij->j", values, values) + 1e-300)
        best = np.argsort(-scores)[:count]
        kept = np.union1d(kept, best[scores[best] > _SIGNIFICANT * rest.std()])
        rest = y[:_SCREENING_DRAWS] - values[:, kept] @ least_squares(values[:, kept], y[:_SCREENING_DRAWS])
    features = candidates.subset(kept)
    values = features.evaluate(x)
    expansion = Expansion(features, least_squares(values, y)[:, None], np.zeros(1))
    left = np.sum((y - values @ expansion.coefficients[:, 0]) ** 2) / (len(y) - len(kept))
    return Projection(function, expansion, float(left))


def least_squares(values: FloatArray, y: FloatArray) -> FloatArray:
    """A feature's mean square is 1. Where the draws see less it lives in a tail, which needs a close fit."""
    gram, moments = values.T @ values, y @ values

    def solve(penalties: FloatArray | float) -> FloatArray:
        matrix = gram + np.diag(np.broadcast_to(len(y) * (penalties + 1e-10), len(gram)))
        return linalg.cho_solve(linalg.cho_factor(matrix, check_finite=False), moments)

    left = np.var(y - values @ solve(0.0)) / (np.var(y) or 1)
    return solve(np.clip(_WELL_SEEN - gram.diagonal() / len(y), 0, None) * min(left / _CLOSE_FIT, 1))
