"""A sum of products, reduced to its terms' weights and one-dimensional moments, and walked in blocks of pairs."""

from collections.abc import Iterator

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.base import Moments, ProductFeatures
from surrogate.inputs import Inputs

_SMALLEST_MEAN = 1e-13  # of a factor with a root mean square of 1, so that C / P exists
_BLOCK_CELLS = 100_000
_MOST_WIDE_WORK = 5e9  # long doubles get no help from BLAS


class Terms:
    """The terms' weights (terms, outputs) and moments, each factor scaled to a root mean square of 1."""

    def __init__(self, features: ProductFeatures, coefficients: FloatArray, inputs: Inputs) -> None:
        weights = features.term_weights(coefficients)
        used = np.flatnonzero((weights != 0).any(axis=1))
        self.weights, self.groups = weights[used], list(inputs.groups.values())
        self.moments: list[Moments] = []
        for j, marginal in enumerate(inputs.marginals):
            mean, root = (part[..., used] for part in features.moments(j, marginal))
            size = np.sqrt(np.abs(mean) ** 2 + (np.abs(root) ** 2).sum(axis=0))
            self.weights = self.weights * size[:, None]
            size = np.where(size > 0, size, 1)
            mean = np.where(np.abs(mean) > _SMALLEST_MEAN * size, mean / size, _SMALLEST_MEAN)
            self.moments.append(Moments(mean, root / size))
        parts = [self.weights.T, *(part for moments in self.moments for part in moments)]
        self.dtype = np.result_type(*{part.dtype for part in parts})
        self.mirrored = self.dtype.kind == "c" and all(map(_is_mirrored, parts))

    def widen(self) -> bool:
        """Go on in long doubles, if the platform has them and the sum is small enough. Says whether it did."""
        wide = np.result_type(self.dtype, np.longdouble)
        work = len(self.weights) ** 2 / 2 * len(self.moments) * (len(self.groups) + 60)
        if np.finfo(wide).eps >= np.finfo(self.dtype).eps or work > _MOST_WIDE_WORK:
            return False
        self.dtype, self.weights = wide, self.weights.astype(wide)
        self.moments = [Moments(mean.astype(wide), root.astype(wide)) for mean, root in self.moments]
        return True

    def pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Blocks of pairs of terms: their weights (pairs, outputs), and P and C (groups, pairs).

        Pairs that only repeat another's real part are left out, and that one counts for them.
        """
        count = len(self.weights) // (1 + self.mirrored)
        side = int(np.clip(np.sqrt(_BLOCK_CELLS / max(len(self.groups), self.weights.shape[1])), 48, 128))
        for start in range(0, count, side):
            rows = slice(start, min(start + side, count))
            for other in range(0, start + 1, side):
                left = self.weights[rows, None].conj() * ((1 + (other < start)) * (1 + self.mirrored))
                for offset in (0, count) if self.mirrored else (0,):
                    columns = slice(offset + other, offset + min(other + side, count))
                    weights = left * self.weights[None, columns]
                    yield weights.reshape(-1, weights.shape[2]), *self.block(rows, columns)

    def block(self, rows: slice | np.ndarray, columns: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P and C (groups, rows × columns). A group acts as one input."""
        shape = (len(self.groups), len(self.weights[rows]), len(self.weights[columns]))
        means, covariances = np.empty(shape, self.dtype), np.empty(shape, self.dtype)
        for g, members in enumerate(self.groups):
            mean, root = self.moments[members[0]]
            np.multiply(mean[rows, None].conj(), mean[columns], out=means[g])
            np.matmul(root[:, rows].conj().T, root[:, columns], out=covariances[g])
            for j in members[1:]:
                mean, root = self.moments[j]
                p, c = mean[rows, None].conj() * mean[columns], root[:, rows].conj().T @ root[:, columns]
                covariances[g] = covariances[g] * (p + c) + means[g] * c
                means[g] *= p
                means[g] += _SMALLEST_MEAN**8  # the means of a large group must not underflow to zero
        return means.reshape(len(means), -1), covariances.reshape(len(means), -1)


def _is_mirrored(part: np.ndarray) -> bool:
    """Whether the second half of the last axis is the conjugate of the first."""
    half = part.shape[-1] // 2
    return np.array_equal(part[..., :half].conj(), part[..., half:])
