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
_MOST_UNSEEN = 30.0  # times the variance of the rest
_MOST_EFFORT = 8  # times as many draws
_USUAL_LEFT = 100.0  # times the function's own squared error, from which on the rest gets more draws


@dataclass(frozen=True, eq=False)
class Projection:
    function: Function
    expansion: Expansion
    left: float  # the variance of the rest
    in_tails: float  # how far the variance may be off because few draws carry it, as near a pole
    effort: int  # times the usual number of draws

    def _rest(self, x: FloatArray) -> FloatArray:
        return self.function(x) - self.expansion.predict(x)

    def decompose(self, inputs: Inputs) -> Decomposition:
        parts = self.expansion.decompose(inputs)
        # A coefficient from n draws errs by the root of left / n, and a partial variance by twice that times its root.
        imprecision = 2 * np.sqrt(self.left * parts.variance / (self.effort * _FITTING_DRAWS))
        imprecision = np.hypot(imprecision, self.in_tails)
        if self.left <= _NEGLIGIBLE * parts.variance[0]:
            return replace(parts, imprecision=imprecision + self.left)
        rest = sampled.decompose(
            self._rest, inputs, _NEGLIGIBLE * parts.variance[0] / self.left + _NEGLIGIBLE, self.effort * _REST_READINGS
        )
        scale = self.left / (rest.variance[0] or np.inf)  # many more draws went into `left`
        whole = replace(parts.plus(rest, scale), imprecision=np.hypot(imprecision, scale * rest.imprecision))
        moved = whole.indices().map(lambda new, old: np.abs(np.nan_to_num(new - old)), parts.indices())
        return replace(whole, sampled=moved.largest())


def sample(marginals: Sequence[Marginal], count: int) -> FloatArray:
    """(count, d) encoded inputs, always the same."""
    unit = sobol_unit(len(marginals), count, 0)
    return np.column_stack([each.quantile(column) for each, column in zip(marginals, unit.T, strict=True)])


def project(function: Function, candidates: OrthonormalFeatures, error: float) -> Projection:
    """function: to (n, 1), which has that error itself.

    The candidates, of which the first is constant, should be those that it likeliest needs.
    """
    x = sample(candidates.marginals, _SCREENING_DRAWS)
    y, values = function(x)[:, 0], candidates.evaluate(x)
    kept, rest = np.zeros(1, int), y - y.mean()
    for count in _ROUNDS:
        scores = np.abs(rest @ values) / np.sqrt(np.einsum("ij,ij->j", values, values) + 1e-300)
        best = np.argsort(-scores)[:count]
        kept = np.union1d(kept, best[scores[best] > _SIGNIFICANT * rest.std()])
        rest = y - values[:, kept] @ least_squares(values[:, kept], y)
    # A kink that is known exactly deserves more precision than one that is only fitted.
    effort = 2 ** int(np.log2(np.clip(rest.var() / (_USUAL_LEFT * error**2 + _NEGLIGIBLE), 1, _MOST_EFFORT)))
    features, x = candidates.subset(kept), sample(candidates.marginals, effort * _FITTING_DRAWS)
    y = np.append(y, function(x[len(y) :]))
    gram, moments = np.zeros((len(kept), len(kept))), np.zeros(len(kept))
    for rows, values in features.blocks(x):
        gram, moments = gram + values.T @ values, moments + y[rows] @ values
    expansion = Expansion(features, _solved(gram, moments, y)[:, None], np.zeros(1))
    fitted = expansion.predict(x)[:, 0]
    squares = (y - fitted) ** 2
    left = squares.sum() / (len(y) - len(kept))
    # What the features have beyond the draws is a guess, unless they fit the draws exactly.
    unseen = min(abs(np.sum(expansion.coefficients[1:] ** 2) - fitted.var()), _MOST_UNSEEN * left)
    return Projection(function, expansion, left, 2 * squares.std() / np.sqrt(len(y)) + unseen, effort)


def least_squares(values: FloatArray, y: FloatArray) -> FloatArray:
    return _solved(values.T @ values, y @ values, y)


def _solved(gram: FloatArray, moments: FloatArray, y: FloatArray) -> FloatArray:
    """A feature's mean square is 1. Where the draws see less it lives in a tail, which needs a close fit."""

    def solve(penalties: FloatArray | float) -> FloatArray:
        matrix = gram + np.diag(np.broadcast_to(len(y) * (penalties + 1e-10), len(gram)))
        return linalg.cho_solve(linalg.cho_factor(matrix, check_finite=False), moments)

    plain = solve(0.0)
    left = max(float(y @ y - plain @ (2 * moments - gram @ plain)), 0) / len(y) / (np.var(y) or 1)
    return solve(np.clip(_WELL_SEEN - gram.diagonal() / len(y), 0, None) * min(left / _CLOSE_FIT, 1))
