"""The correlation of normal scores that gives two inputs a wanted correlation of their ranks or of their values.

This is the inverse problem of the Nataf transformation. By Mehler's formula, functions of two standard normal numbers
with the correlation ρ have the covariance Σ a_k b_k ρ^k, where a and b are their Hermite coefficients. Each input is
taken as a staircase in its normal score, whose coefficients have a closed form.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.inputs.marginal import Marginal

_EDGES = np.linspace(-8, 8, 4001)  # of the steps for a continuous input, which then lose about 1e-6 of its variance
_DEGREES = np.arange(1, 1001)  # the terms beyond these matter only where |ρ| is over 0.995
_LEAST_TIE = 0.05  # the probability of one value; a rarer tie moves a rank correlation by under 1e-4


class Measure(Enum):
    """What a correlation is taken of."""

    SCORES = "a correlation of the normal scores"
    RANKS = "a rank correlation"
    VALUES = "a Pearson correlation"


@dataclass(frozen=True, eq=False)
class _Staircase:
    """A rising function of a standard normal number, with the mean 0 and the variance 1."""

    edges: FloatArray  # (n - 1,) the scores at which it steps
    heights: FloatArray  # (n,)

    @classmethod
    def of(cls, marginal: Marginal, measure: Measure) -> "_Staircase":
        if marginal.enumerated:
            values, edges = marginal.nodes, ndtri(np.clip(np.cumsum(marginal.weights)[:-1], 1e-16, 1 - 1e-16))
        else:
            values = marginal.from_score((_EDGES[1:] + _EDGES[:-1]) / 2)
            values, starts = np.unique(values, return_index=True)
            edges = _EDGES[starts[1:]]
        weights = np.diff(ndtr(edges), prepend=0, append=1)
        # Equal values share the mean of their ranks, as in scipy.stats.spearmanr.
        heights = np.cumsum(weights) - weights / 2 if measure is Measure.RANKS else values
        heights = heights - weights @ heights
        return cls(edges, heights / np.sqrt(weights @ heights**2))

    @cached_property
    def coefficients(self) -> FloatArray:
        """Of the orthonormal Hermite polynomials h_k: a unit step at t has φ(t) h_(k-1)(t) / √k."""
        jumps, found = np.diff(self.heights), np.empty(len(_DEGREES))
        previous, current = np.zeros(len(jumps)), np.exp(-(self.edges**2) / 2) / np.sqrt(2 * np.pi)
        for k in _DEGREES.tolist():
            found[k - 1] = jumps @ current / k**0.5
            previous, current = current, (self.edges * current - (k - 1) ** 0.5 * previous) / k**0.5
        return found

    def extreme_correlation(self, other: "_Staircase", sign: int) -> float:
        """Where the other's normal number is this one's times the sign."""
        edges = np.concatenate([[-np.inf], np.union1d(self.edges, sign * other.edges), [np.inf]])
        inside = (edges[1:] + edges[:-1]) / 2
        ours = self.heights[np.searchsorted(self.edges, inside)]
        theirs = other.heights[np.searchsorted(other.edges, sign * inside)]
        return float(np.diff(ndtr(edges)) @ (ours * theirs))


@dataclass(frozen=True, eq=False)
class NatafSolver:
    marginals: Sequence[Marginal]
    _staircases: dict[tuple[int, Measure], _Staircase] = field(default_factory=dict)

    def score_correlation(self, i: int, j: int, wanted: float, measure: Measure) -> float:
        """For the inputs at these positions."""
        if measure is Measure.SCORES or wanted == 0:
            return wanted
        if measure is Measure.RANKS and not any(_has_ties(self.marginals[k]) for k in (i, j)):
            return float(2 * np.sin(np.pi * wanted / 6))
        one, other = self._staircase(i, measure), self._staircase(j, measure)
        least, most = (one.extreme_correlation(other, sign) for sign in (-1, 1))
        if not least < wanted < most:
            raise InputError(
                f"{measure.value} of {wanted:g} cannot be reached, as their distributions allow only "
                f"{least:.3g} to {most:.3g}; give a value between those"
            )
        sign, terms = np.sign(wanted), one.coefficients * other.coefficients
        remainder = (most if sign > 0 else least) - terms @ sign**_DEGREES

        def residual(rho: float) -> float:
            # The terms that are left out are known in sum at ρ = ±1, and count as one of a typical degree.
            return float(terms @ rho**_DEGREES + remainder * abs(rho) ** (4 * len(_DEGREES)) - wanted)

        return float(brentq(residual, 0, sign))

    def _staircase(self, j: int, measure: Measure) -> _Staircase:
        if (j, measure) not in self._staircases:
            self._staircases[j, measure] = _Staircase.of(self.marginals[j], measure)
        return self._staircases[j, measure]


def _has_ties(marginal: Marginal) -> bool:
    one_row = 1 / marginal.sample_size if marginal.sample_size else 0
    return marginal.enumerated or marginal.weights.max() > max(_LEAST_TIE, 1.5 * one_row)
