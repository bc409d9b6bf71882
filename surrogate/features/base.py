"""What every feature family offers, and what a family of products offers besides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs import Marginal

_BLOCK_CELLS = 4_000_000


class Moments(NamedTuple):
    """Of one input's factors g: their means (terms,), and a root (rank, terms) with Cov(g_k, g_l) = (rootᴴ root)_kl."""

    mean: np.ndarray
    root: np.ndarray


@dataclass(frozen=True, eq=False)
class Features(ABC):
    """A family is a frozen dataclass of arrays and plain values, so that the archive can store it."""

    marginals: tuple[Marginal, ...]  # those of the fit, whose maps the features use under any other inputs too

    @property
    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def evaluate(self, x: FloatArray) -> FloatArray:
        """(n, count) values at encoded inputs x (n, d)."""

    @property
    def together(self) -> BoolArray | None:
        """(d, d) the pairs of inputs that share a feature, where a family that is sampled knows them."""
        return None

    def quickest(self, coefficients: FloatArray) -> tuple["Features", FloatArray]:
        """Features and coefficients with the same weighted sum, which may be quicker to evaluate."""
        return self, coefficients

    def weighted(self, x: FloatArray, coefficients: FloatArray) -> FloatArray:
        """(n, k) sums with the coefficients (count, k)."""
        return np.concatenate([values @ coefficients for _, values in self.blocks(x)])

    def blocks(self, x: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
        """The values, some rows at a time, in bounded memory."""
        for rows in row_blocks(len(x), max(self.count, x.shape[1])):
            yield rows, self.evaluate(x[rows])


class ProductFeatures(Features):
    """Features whose sum is a sum of terms Π_j g_kj(x_j). Complex terms come in conjugate pairs."""

    @abstractmethod
    def factors(self, j: int, values: FloatArray) -> np.ndarray:
        """(len(values), terms) values of input j's factors."""

    def term_weights(self, coefficients: FloatArray) -> np.ndarray:
        """The terms' weights (terms, outputs), given the features' (count, outputs)."""
        return coefficients

    def moments(self, j: int, marginal: Marginal) -> Moments:
        return quadrature_moments(self.factors(j, marginal.nodes), marginal.weights)


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(_BLOCK_CELLS // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def quadrature_moments(values: np.ndarray, weights: FloatArray) -> Moments:
    """Moments from values (nodes, terms). A constant factor gets a covariance of exactly zero."""
    anchor = values[np.argmax(weights)]
    shifted = values - anchor
    mean = weights @ shifted
    return Moments(anchor + mean, _fewer_rows((shifted - mean) * np.sqrt(weights)[:, None]))


def _fewer_rows(root: np.ndarray) -> np.ndarray:
    """Smooth factors span few dimensions, and a short root makes every later product cheap."""
    norms = np.linalg.norm(root, axis=0)
    unit = root[:, norms > 0] / norms[norms > 0]
    rng = np.random.default_rng(0)
    for rank in (16, 48, 128):
        if rank >= len(root):
            break
        basis = np.linalg.qr(unit @ rng.standard_normal((unit.shape[1], rank)))[0]
        probe = unit @ rng.standard_normal((unit.shape[1], 3))
        # The covariance errs by the square of what is left out.
        if np.linalg.norm(probe - basis @ (basis.conj().T @ probe)) < 1e-9:
            return basis.conj().T @ root
    return root
