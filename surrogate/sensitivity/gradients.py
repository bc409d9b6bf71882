"""How the partial variances move with the coefficients. Intervals and the choice of runs both start here."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.multiplied import MultipliedFeatures
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.sensitivity.products import Terms, after, before

_LEADING_TERMS = 32
_BLOCK = 128


def multiplied_gradients(
    fitted: MultipliedFeatures, coefficients: FloatArray, latent: OrthonormalFeatures, inputs: Inputs
) -> FloatArray:
    """(2g, latent features): slopes of the first-order and total indices of f = fitted @ coefficients.

    A small change δ in f's exponent changes f by f·δ, for which the multiplier times f's constant term stands in.
    """
    leading = np.argsort(-np.abs(coefficients))[:_LEADING_TERMS]
    both = replace(fitted, multi_indices=np.vstack([fitted.multi_indices[leading], latent.multi_indices]))
    level = coefficients[~fitted.multi_indices.any(axis=1)].sum() or coefficients[leading[0]]
    terms = Terms(both, np.append(coefficients[leading], np.full(latent.count, level))[:, None], inputs)
    own, weights, groups = slice(len(leading)), terms.weights[:, 0], len(inputs.groups)
    covariances = np.empty((2 * groups + 1, both.count))
    for start in range(0, both.count, _BLOCK):
        block = slice(start, start + _BLOCK)
        p, c = terms.block(own, block)
        opening, later = before(p) * c, after(p + c)
        parts = np.vstack([opening * after(p), before(p + c) * c * later, (opening * later).sum(axis=0)])
        covariances[:, block] = weights[own] @ parts.reshape(len(parts), len(leading), -1) * weights[block]
    partial = covariances[:, own].sum(axis=1)
    slopes = covariances[:, len(leading) :]
    return 2 * (slopes[:-1] - np.outer(partial[:-1] / partial[-1], slopes[-1])) / partial[-1]
