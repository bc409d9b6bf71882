"""Ridge regression with a free intercept. One factorisation serves every ridge and every output.

The loss is |y - intercept - values @ coefficients|² + ridge |coefficients|².

Huge coefficients of opposite sign predict well enough, but cancel in the sums that give the indices. So validation
passes over a ridge at which `strain @ coefficients²`, the variance of the terms taken one by one, is too large.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from surrogate.arrays import FloatArray

# Ridges as shares of the largest eigenvalue. Below the last, a Gram matrix holds only rounding.
_PATH = np.logspace(1, -13.5, 30)
_TIE = 1.02  # of ridges that validate equally well, the largest extrapolates most safely
_MOST_STRAIN = 1e10  # times the output's variance


class Solution(NamedTuple):
    coefficients: FloatArray  # (features, k)
    intercept: FloatArray  # (k,)
    ridge: FloatArray  # (k,)
    loss: FloatArray  # (k,) the validated mean squared error


class Sums(NamedTuple):
    """All that least squares needs of the rows. The products are of centred columns."""

    rows: int
    mean: FloatArray  # (features,)
    y_mean: FloatArray  # (k,)
    gram: FloatArray  # (features, features)
    cross: FloatArray  # (features, k)
    y_squares: FloatArray  # (k,)


def accumulate(blocks: Iterable[tuple[slice, FloatArray]], y: FloatArray) -> Sums:
    y_mean = y.mean(axis=0)
    y = y - y_mean
    for rows, values in blocks:
        if rows.start == 0:  # nearly the mean, so that centring at the end cancels nothing
            shift, total = values.mean(axis=0), np.zeros(values.shape[1])
            gram, cross = np.zeros((len(total), len(total))), np.zeros((len(total), y.shape[1]))
        values = values - shift
        gram += values.T @ values
        cross += values.T @ y[rows]
        total += values.sum(axis=0)
    gram -= np.outer(total, total / len(y))
    return Sums(len(y), shift + total / len(y), y_mean, gram, cross, (y**2).sum(axis=0))


def ridge_regression(
    values: FloatArray, y: FloatArray, ridge: float | None, strain: FloatArray | None = None
) -> Solution:
    """values: (n, features). y: (n, k). Without a ridge, each output gets its best by leave-one-out."""
    mean, y_mean = values.mean(axis=0), y.mean(axis=0)
    values, y = values - mean, y - y_mean
    if ridge is not None and ridge < _PATH[-1] * np.vdot(values, values):
        left, singular, right = linalg.svd(values, full_matrices=False, lapack_driver="gesvd")
        kept = singular > 1e-14 * singular[0]
        solution = _tall(left[:, kept] * singular[kept], singular[kept] ** 2, right[kept].T, y, np.array([ridge]), None)
    elif len(values) <= values.shape[1] and strain is None:
        solution = kernel_regression(values @ values.T, y, ridge)
        solution = solution._replace(coefficients=values.T @ solution.coefficients)
    else:
        spectrum, axes = _eigen(values.T @ values)
        solution = _tall(values @ axes, spectrum, axes, y, _ridges(ridge, spectrum), strain)
    return solution._replace(intercept=y_mean - mean @ solution.coefficients)


def kernel_regression(
    kernel: FloatArray, y: FloatArray, ridge: float | None, strain: FloatArray | None = None
) -> Solution:
    """The same for a kernel matrix (n, n), with one coefficient for each row."""
    mean = kernel.mean(axis=0)
    centred = kernel - mean - mean[:, None] + mean.mean()
    # The constant vector becomes the last eigenvector, and is left to the intercept.
    spectrum, axes = _eigen(centred + (2 * abs(np.trace(centred)) or 1) / len(y))
    spectrum, axes = spectrum[:-1], axes[:, :-1]
    ridges = _ridges(ridge, spectrum, noise=1e-15 * np.sqrt(len(y)) * np.abs(kernel).max())
    projected, inverses = axes.T @ y, 1 / (spectrum + ridges[:, None])
    diagonals = np.maximum(inverses @ (axes**2).T, 1e-300)  # zero for a single row
    losses = [
        np.mean((axes @ (inverse[:, None] * projected) / diagonal[:, None]) ** 2, axis=0)
        for inverse, diagonal in zip(inverses, diagonals, strict=True)
    ]
    best, loss = _choose(np.array(losses), axes, inverses, projected, strain)
    coefficients = axes @ (inverses[best].T * projected)
    return Solution(coefficients, y.mean(axis=0) - mean @ coefficients, ridges[best], loss)


def streamed_regression(sums: Sums, ridge: float | None, strain: FloatArray | None = None) -> Solution:
    """For more rows than memory holds. Generalised cross-validation stands in for leave-one-out."""
    spectrum, axes = _eigen(sums.gram)
    ridges, projected = _ridges(ridge, spectrum), axes.T @ sums.cross
    inverses = 1 / (spectrum + ridges[:, None])
    squares = sums.y_squares - (inverses * (2 - spectrum * inverses)) @ projected**2
    freedom = np.maximum(sums.rows - 1 - inverses @ spectrum, 1e-9)
    losses = np.maximum(squares, 1e-14 * sums.y_squares) * sums.rows / freedom[:, None] ** 2
    best, loss = _choose(losses, axes, inverses, projected, strain)
    coefficients = axes @ (inverses[best].T * projected)
    return Solution(coefficients, sums.y_mean - sums.mean @ coefficients, ridges[best], loss)


def _tall(
    scores: FloatArray,
    spectrum: FloatArray,
    axes: FloatArray,
    y: FloatArray,
    ridges: FloatArray,
    strain: FloatArray | None,
) -> Solution:
    """scores: the centred values along their principal axes."""
    projected, inverses = scores.T @ y, 1 / (spectrum + ridges[:, None])
    slacks = np.maximum(1 - 1 / len(y) - inverses @ (scores**2).T, 1e-12)
    losses = [
        np.mean(((y - scores @ (inverse[:, None] * projected)) / slack[:, None]) ** 2, axis=0)
        for inverse, slack in zip(inverses, slacks, strict=True)
    ]
    best, loss = _choose(np.array(losses), axes, inverses, projected, strain)
    return Solution(axes @ (inverses[best].T * projected), np.zeros(y.shape[1]), ridges[best], loss)


def _eigen(gram: FloatArray) -> tuple[FloatArray, FloatArray]:
    spectrum, axes = np.linalg.eigh(gram)
    return np.maximum(spectrum, 0), axes


def _ridges(ridge: float | None, spectrum: FloatArray, noise: float = 0.0) -> FloatArray:
    path = np.maximum(_PATH * (spectrum.max(initial=0) or 1), noise)
    return path if ridge is None else np.array([max(ridge, path[-1])])


def _choose(
    losses: FloatArray, axes: FloatArray, inverses: FloatArray, projected: FloatArray, strain: FloatArray | None
) -> tuple[np.ndarray, FloatArray]:
    """losses: (ridges, k), from the largest ridge down."""
    if strain is not None:
        strains = np.array([strain @ (axes @ (inverse[:, None] * projected)) ** 2 for inverse in inverses])
        losses = np.where(strains > np.maximum(_MOST_STRAIN, strains[0]), np.inf, losses)
    best = np.argmax(losses <= _TIE * losses.min(axis=0), axis=0)
    return best, losses[best, np.arange(len(best))]
