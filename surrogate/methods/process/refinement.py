"""Let each set of inputs depart from the kernel's product form.

Under that form, inputs that interact at all interact with each other. In a·b + c·d that spends runs on a·c.
"""

from functools import partial

import numpy as np
from scipy import sparse

from surrogate.arrays import FloatArray, IntArray
from surrogate.methods.process.evidence import maximise
from surrogate.methods.process.prior import PRIOR, effect
from surrogate.methods.process.selection import Selection
from surrogate.posterior.covariance import SMALLEST_NOISE


def refined(
    selection: Selection, noise: float, values: FloatArray, z: FloatArray, noise_variances: FloatArray
) -> tuple[FloatArray, float]:
    """The features' variances and the noise, learned again. values: (n, features)."""
    variances = selection.variances
    free = min(len(variances), 4 * len(z))
    effects = _effects(selection.features.multi_indices[:free])
    root = values.T * np.sqrt(variances)[:, None]
    rest = root[free:].T @ root[free:]
    covariance = partial(_Covariance, effects, root[:free], rest, noise, noise_variances)
    best = maximise(covariance, z, np.zeros(effects.shape[1]), 0, steps=10, tolerance=0.3)
    factors = np.exp(effects @ best.parameters)
    return variances * np.append(factors[:free], np.full(len(variances) - free, factors[-2])), best.noise


def _effects(multi_indices: IntArray) -> sparse.csr_array:
    """(features + 2, parameters); the last two rows are all the other features, and the noise."""
    used, rows = multi_indices > 0, len(multi_indices) + 2
    order = used.sum(axis=1)
    joint = order > 1
    sets = np.unique(np.packbits(used, axis=1), axis=0, return_inverse=True)[1]
    feature, j = np.nonzero(used & joint[:, None])
    factors = np.unique(j * 2**15 + multi_indices[feature, j], return_inverse=True)[1]
    blocks = [
        effect(rows, sets, joint, PRIOR.input_set),
        effect(rows, order, joint, PRIOR.order),
        effect(rows, np.arange(len(multi_indices)), joint, PRIOR.single_interaction),
        effect(rows, np.arange(len(multi_indices)), order == 1, PRIOR.single_main),
        sparse.csc_array(
            (np.full(len(j), float(PRIOR.factor)), (feature, factors)), (rows, len(j) and factors.max() + 1)
        ),
        sparse.csc_array(([float(PRIOR.remainder)] * 2, ([rows - 2, rows - 1], [0, 1])), (rows, 2)),
    ]
    return sparse.hstack(blocks, format="csr")


class _Covariance:
    def __init__(
        self,
        effects: sparse.csr_array,
        root: FloatArray,
        rest: FloatArray,
        noise: float,
        noise_variances: FloatArray | float,
        parameters: FloatArray,
    ) -> None:
        factors, self.noise_variances = np.exp(effects @ parameters), noise_variances
        self._effects, self._root, self._rest = effects, root * np.sqrt(factors[:-2, None]), rest * factors[-2]
        self.matrix, self._noise = self._root.T @ self._root + self._rest, noise * factors[-1]
        self.noise = self._noise + SMALLEST_NOISE + 1e-13 * self.matrix.diagonal().mean()

    def slopes(self, inverse: FloatArray, alpha: FloatArray) -> tuple[FloatArray, FloatArray, sparse.csr_array]:
        root, noise = self._root, self._noise * self.noise_variances
        derivatives = np.vstack([root * (root @ alpha)[:, None], self._rest @ alpha, noise * alpha])
        others = [np.vdot(inverse, self._rest), np.sum(noise * inverse.diagonal())]
        return derivatives, np.append(np.einsum("ij,ij->i", root @ inverse, root), others), self._effects
