"""Find the linear constraints that all draws meet, exactly or to within their rounding."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs.resolution import rounding_errors, whole_columns

_MOST_LEFT = 0.15  # of the terms' own scatter; where rounding leaves more, it hides whether there is a constraint
_SLACK = 1.5  # on what rounding explains, for the luck of the draws and for coefficients that are only estimated
_SIGNIFICANT = 4  # standard errors, below which a coefficient is taken for 0
_FEWEST_PARTS = 3  # of two, either is just the other one again
_DIGITS = range(1, 15)
_FEWEST_ROUNDED_COUNTS = 3  # two columns of whole numbers that differ by 1 at times are more likely two counts


class Relation(NamedTuple):
    equation: FloatArray  # (d + 1,) the coefficients, and the constant that the terms add up to
    follower: int  # a column that follows from the others, and is in no other relation
    counts: BoolArray  # (d,) the columns whose whole numbers meet it as they stand, and so were not rounded

    @property
    def is_mixture(self) -> bool:
        """Whether several parts add up to a whole."""
        weights = self.equation[:-1][self.equation[:-1] != 0]
        return len(weights) >= _FEWEST_PARTS and bool((weights == 1).all() and self.equation[-1] > 0)


def linear_relations(x: FloatArray) -> list[Relation]:
    """x: (n, d) draws of numbers, each of which varies."""
    whole = whole_columns(x)
    as_rounded, as_counts = _Draws(x, rounding_errors(x, np.zeros_like(whole))), _Draws(x, rounding_errors(x, whole))
    # A column with few digits is a poor one to solve for, so those come first.
    order = np.argsort(-as_rounded.errors.mean(axis=0) / x.std(axis=0), kind="stable")
    triangle = np.asarray(np.linalg.qr(stats.zscore(x)[:, order], mode="r"))
    left = np.abs(triangle.diagonal()) / np.sqrt(len(x))  # of each column's sd, by those before it
    found: list[Relation] = []
    free: list[int] = []
    for j, unexplained in zip(order.tolist(), left, strict=True):
        constraint = as_rounded.constraint(j, free) if unexplained < _MOST_LEFT * np.sqrt(1 + len(free)) else None
        if constraint is not None:
            involved = constraint[:-1] != 0
            if as_counts.meet(constraint):
                found.append(Relation(constraint, j, involved & whole))
                continue
            if involved.sum() >= _FEWEST_ROUNDED_COUNTS:
                found.append(Relation(constraint, j, np.zeros_like(whole)))
                continue
        free.append(j)
    return found


@dataclass(frozen=True, eq=False)
class _Draws:
    x: FloatArray
    errors: FloatArray  # the most by which each cell may be off

    def _residuals(self, constraint: FloatArray) -> FloatArray:
        return self.x @ constraint[:-1] - constraint[-1]

    def meet(self, constraint: FloatArray) -> bool:
        residuals, weights = self._residuals(constraint), np.abs(constraint[:-1])
        expected = np.mean(self.errors**2 @ weights**2) / 3  # the variance of uniform errors
        return bool(
            (np.abs(residuals) <= _SLACK * self.errors @ weights).all()
            and np.mean(residuals**2) <= min(_SLACK**2 * expected, _MOST_LEFT**2 * self.x.var(axis=0) @ weights**2)
        )

    def constraint(self, j: int, others: list[int]) -> FloatArray | None:
        """The simplest by which column j follows from some of the others, if it does."""
        fitted, significance = self._regression(j, others)
        if not self.meet(fitted):
            return None
        while len(others) > 1 and significance.min() < _SIGNIFICANT:
            others = np.delete(others, significance.argmin()).tolist()
            fitted, significance = self._regression(j, others)
        precision = 1e-14 * np.abs(self.x).max(axis=0) @ np.abs(fitted[:-1])
        most = _SLACK * self._residuals(fitted).std() + precision
        for simple in self._simplified(fitted):
            if np.sqrt(np.mean(self._residuals(simple) ** 2)) <= most and self.meet(simple):
                return simple * np.sign(simple[np.flatnonzero(simple)[0]])
        return None

    def _regression(self, j: int, others: list[int]) -> tuple[FloatArray, FloatArray]:
        """The constraint of least squares, and the others' coefficients in their standard errors."""
        centred, sds = self.x - self.x.mean(axis=0), self.x.std(axis=0)
        inverse = np.linalg.pinv(centred[:, others] / sds[others])
        slopes, constraint = inverse @ centred[:, j], np.zeros(self.x.shape[1] + 1)
        constraint[others], constraint[j] = -slopes / sds[others], 1
        constraint[-1] = np.mean(self.x @ constraint[:-1])
        scatter = max(
            self._residuals(constraint).std() * np.sqrt(len(self.x) / (len(self.x) - len(others))), 1e-10 * sds[j]
        )
        return constraint, np.abs(slopes) / (scatter * np.linalg.norm(inverse, axis=1))

    def _simplified(self, fitted: FloatArray) -> Iterator[FloatArray]:
        """With whole coefficients, and then with more and more digits: rounded fractions add up to 1, not 0.9998."""
        weights = fitted[:-1]
        for simple in (np.round(weights), *(_to_digits(weights, digits) for digits in _DIGITS), weights):
            mean = np.mean(self.x @ simple, keepdims=True)
            if self.meet(np.append(simple, mean)):
                constants = (np.zeros(1), *(_to_digits(mean, digits) for digits in _DIGITS), mean)
                yield from (np.append(simple, constant) for constant in constants)


def _to_digits(values: FloatArray, digits: int) -> FloatArray:
    return np.array([float(f"{value:.{digits}g}") for value in values])
