"""One input's distribution as a table: its quadrature rule, its map to the unit interval, and its stored form."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import ndtr, ndtri, softmax

from surrogate.arrays import FloatArray

Quantile = Callable[[FloatArray], FloatArray]
SEED = "seed"
_REFINEMENT = 8
_MOST_NODES = 800


class Role(Enum):
    """What an input is to a study."""

    UNCERTAIN = auto()  # it is drawn from its distribution, and the surrogate is a function of it
    FIXED = auto()  # it has one value, and indices of 0
    SEED = auto()  # the model gets a fresh one in each run, but a fit sees it as fixed; its total is the noise


@dataclass(frozen=True, eq=False)
class Marginal:
    """kind: continuous, integer, discrete, categorical, fixed or seed. A category's values are its positions."""

    kind: str
    nodes: FloatArray  # increasing
    weights: FloatArray  # the probability that each node stands for
    scores: FloatArray  # each node's normal score
    low: float
    high: float
    description: str
    enumerated: bool = False  # the nodes are all the values there are
    labels: tuple[Any, ...] = ()
    sample_size: int = 0  # rows behind an empirical distribution; 0 for a declared one
    exact_quantile: Quantile | None = field(default=None, repr=False, metadata={"saved": False})
    effective_size: float = 0.0  # independent draws that those rows are worth, if that is fewer

    def __getstate__(self) -> dict[str, Any]:
        # Some of SciPy's variables cannot be pickled, and the table says the same.
        return {**self.__dict__, "exact_quantile": None}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Marginal":
        return self

    @property
    def role(self) -> Role:
        if self.kind == SEED:
            return Role.SEED
        return Role.UNCERTAIN if len(self.nodes) > 1 else Role.FIXED

    @property
    def effective_draws(self) -> float:
        return min(self.effective_size or self.sample_size, self.sample_size)

    @cached_property
    def mean(self) -> float:
        return float(self.weights @ self.nodes)

    @cached_property
    def spread(self) -> float:
        """The standard deviation."""
        gaps = self.nodes - self.mean
        largest = np.abs(gaps).max()
        return float(largest * np.sqrt(self.weights @ (gaps / largest) ** 2)) if len(gaps) > 1 else 0.0

    @cached_property
    def is_uniform(self) -> bool:
        if self.enumerated or not np.isfinite(self.high - self.low):
            return False
        slack = 1.6 / np.sqrt(self.sample_size) if self.sample_size else 1e-6  # Kolmogorov's test at 1%
        return bool(np.abs((self.nodes - self.low) / (self.high - self.low) - ndtr(self.scores)).max() < slack)

    @cached_property
    def _curve(self) -> tuple[FloatArray, FloatArray]:
        """(values, scores), fine enough to interpolate linearly."""
        if self.enumerated or len(self.nodes) < 3:
            return self.nodes, self.scores
        knots = np.arange(len(self.nodes))
        if self.sample_size:  # a sample's own staircase would make a smooth model look rough
            knots = np.unique(np.searchsorted(self.scores, np.linspace(self.scores[0], self.scores[-1], 7)))
        scores = np.linspace(self.scores[0], self.scores[-1], _REFINEMENT * 800 + 1)
        values = PchipInterpolator(self.scores[knots], self.nodes[knots])(scores)
        return np.maximum.accumulate(values), scores

    def score(self, values: FloatArray) -> FloatArray:
        """The normal score of each value, constant beyond the table."""
        return np.interp(values, *self._curve)

    def rank_score(self, values: FloatArray) -> FloatArray:
        """The inverse of `from_score`. Unlike `score`, it follows a sample's own steps."""
        return np.interp(values, self.nodes, self.scores) if self.sample_size else self.score(values)

    def at_score(self, scores: FloatArray | float) -> FloatArray:
        values, grid = self._curve
        return np.asarray(np.interp(scores, grid, values))

    def unit(self, values: FloatArray) -> FloatArray:
        """Map values to the unit interval by the CDF; a discrete value goes to the middle of its step."""
        if self.is_uniform:
            return (values - self.low) / (self.high - self.low)
        return ndtr(self.score(values))

    def quantile(self, unit: FloatArray) -> FloatArray:
        if self.enumerated:
            steps = np.searchsorted(np.cumsum(self.weights), unit, side="right")
            return self.nodes[np.minimum(steps, len(self.nodes) - 1)]
        unit = np.clip(unit, 1e-12, 1 - 1e-12)
        values: FloatArray
        if self.sample_size:  # a ramp from each value to the next, and a step where several rows share one
            ends, ramp = np.cumsum(self.weights), np.minimum(self.weights, 1 / self.sample_size) / 2
            values = np.interp(unit, np.ravel([ends - self.weights + ramp, ends - ramp], "F"), self.nodes.repeat(2))
        else:
            values = self.exact_quantile(unit) if self.exact_quantile else self.at_score(ndtri(unit))
        return np.clip(np.round(values) if self.kind == "integer" else values, self.low, self.high)

    def from_score(self, scores: FloatArray) -> FloatArray:
        """The quantile at each normal score: quicker than a library's, and accurate in both tails."""
        if self.kind == "continuous" and not self.sample_size:
            return self.at_score(scores)
        return self.quantile(ndtr(scores))

    def same_distribution(self, other: "Marginal") -> bool:
        """Whether the distributions agree up to what a library's rounding could change."""
        if (self.kind, self.labels, self.enumerated) != (other.kind, other.labels, other.enumerated):
            return False
        if self.enumerated:
            return (
                self.nodes.shape == other.nodes.shape
                and np.allclose(self.nodes, other.nodes, rtol=1e-13, atol=0)
                and np.allclose(self.weights, other.weights, rtol=0, atol=1e-9)
            )
        scores = np.linspace(-4.5, 4.5, 91)
        ours, theirs = self.at_score(scores), other.at_score(scores)
        return bool((np.abs(ours - theirs) <= 1e-5 * np.gradient(ours, scores) + 1e-13 * np.abs(ours)).all())

    def to_json(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("kind", "description", "enumerated", "sample_size")}
        plain |= {"effective_size": self.effective_size} if self.effective_size else {}
        tables = {name: getattr(self, name).tolist() for name in ("nodes", "weights", "scores")}
        return {**plain, **tables, "labels": list(self.labels), "low": repr(self.low), "high": repr(self.high)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Marginal":
        tables = {name: np.array(stored[name], float) for name in ("nodes", "weights", "scores")}
        ends = {name: float(stored[name]) for name in ("low", "high")}
        return cls(**{**stored, **tables, **ends, "labels": tuple(stored["labels"])})


@dataclass(frozen=True, eq=False)
class ScoreTable(Marginal):
    """Quantiles at evenly spaced normal scores, with straight lines between them. It is quick to make."""

    @classmethod
    def of(cls, like: Marginal, scores: FloatArray, nodes: FloatArray) -> "ScoreTable":
        return cls(like.kind, nodes, softmax(-(scores**2) / 2), scores, -np.inf, np.inf, like.description)

    @cached_property
    def _curve(self) -> tuple[FloatArray, FloatArray]:
        return self.nodes, self.scores


def middle_scores(weights: FloatArray) -> FloatArray:
    """The normal score of the middle of each step of a CDF, accurate in both tails."""
    below, above = np.cumsum(weights) - weights / 2, np.cumsum(weights[::-1])[::-1] - weights / 2
    return np.clip(np.where(below < above, ndtri(below), -ndtri(above)), -9, 9)


def pooled(values: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Many values as fewer nodes and their weights. Bins that are even in the score keep the extremes apart."""
    if len(values) <= _MOST_NODES:
        return values, weights
    scores = middle_scores(weights)
    bins = np.unique(np.round((scores - scores[0]) / np.ptp(scores) * _MOST_NODES), return_inverse=True)[1]
    mass = np.bincount(bins, weights).astype(float)
    return np.bincount(bins, weights * values) / mass, mass


def listed(kind: str, values: FloatArray, weights: FloatArray, description: str, **more: Any) -> Marginal:
    """The distribution with these increasing values and no others."""
    values, weights = np.asarray(values, float), weights / np.sum(weights)
    kind = "fixed" if len(values) == 1 else kind
    low, high = float(values[0]), float(values[-1])
    return Marginal(kind, values, weights, middle_scores(weights), low, high, description, enumerated=True, **more)
