"""A stationary kernel, for what small networks leave unexplained near the runs."""

import numpy as np

from surrogate.arrays import FloatArray


def correlations(a: FloatArray, b: FloatArray) -> FloatArray:
    """(n, m) of Cauchy's kernel 1 / (1 + r²), between points (n, k) and (m, k).

    It mixes Gaussian kernels of all lengths. Matérn's fits no better, and costs a root and an exponential.
    """
    left, right = np.ones((len(a), a.shape[1] + 2)), np.ones((len(b), b.shape[1] + 2))
    left[:, 2:], left[:, 0] = a, np.einsum("ij,ij->i", a, a)
    right[:, 2:], right[:, 1] = -2 * b, 1 + np.einsum("ij,ij->i", b, b)
    denominators = left @ right.T  # 1 + r², in one product
    return np.divide(1, denominators, out=denominators)


def frequencies(dimensions: int, count: int, rng: np.random.Generator) -> FloatArray:
    """(dimensions, count) from the kernel's spectrum: a difference's mean cosine along them is its correlation."""
    return rng.standard_normal((dimensions, count)) * np.sqrt(2 * rng.exponential(size=count))


def typical_distance(points: FloatArray) -> float:
    """From the centre of points (n, k), as a root mean square; 1 where they coincide."""
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0
