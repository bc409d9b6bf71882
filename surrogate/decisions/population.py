"""Weighted points of the inputs with the posterior's functions at them, from which any tail of an output is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.decisions.rare import rare_sample
from surrogate.decisions.response import Response
from surrogate.inputs.design import sobol_scores
from surrogate.sensitivity.sampler import balanced_rows

Orient = Callable[[FloatArray], FloatArray]  # of standardised outputs, so that the tail of interest is the upper one
Focus = tuple[float, float]  # the level of a rare event, and the least probability that is looked for
_ROWS, _KEPT = 32_768, 2048  # the mean is cheap, and picks the rows at which the draws are read
_MOST_VALUES = 20_000_000
_FEWEST_ROWS = 512
_BLOCKS = 8
_MOST_CORRECTION = 1.1  # a larger one rests on too few of the kept points to hold for other functions
_USUAL = 0.75  # as a quantile of the sds: a few points far out must not speak for a whole level
RARE = 0.004  # below this, a plain sample leaves a probability unsure by more than a few percent
RAREST = 1e-9  # no event is looked for beyond it
_OPTIMISM = 2.0  # posterior sds by which the event may be wider than the mean has it


class Sample(NamedTuple):
    scores: FloatArray  # (rows, d + 1)
    weights: FloatArray  # (rows,)
    means: FloatArray  # (k, rows)


@dataclass(frozen=True, eq=False)
class Population:
    """Of k outputs. The weights are probabilities, which are accurate for the upper tail and need not add up to 1."""

    scores: FloatArray  # (n, d + 1)
    weights: FloatArray  # (n,)
    values: FloatArray  # (k, 1 + draws, n), the mean first
    whole: Sample  # that these were kept from

    @classmethod
    def everywhere(cls, response: Response) -> "Population":
        outputs = response.fit.outputs
        rows = balanced_rows(_MOST_VALUES / response.dimensions, _FEWEST_ROWS, _ROWS)
        rows = (
            rows
            if outputs == 1
            else min(rows, balanced_rows(_MOST_VALUES / outputs / response.fit.draws, _FEWEST_ROWS, _KEPT))
        )
        scores = sobol_scores(response.dimensions, rows, response.fit.seed)
        return cls._kept(response, np.positive, response.inputs.latent(scores), np.full(rows, 1 / rows), None)

    @classmethod
    def in_tail(cls, response: Response, orient: Orient, goal: float, rarest: float) -> "Population":
        """Of one oriented output, dense where it passes the goal, or where its tail holds `rarest` if it never does."""

        latent = response.inputs.latent

        def margin(fresh: FloatArray) -> FloatArray:
            return orient(response.mean(latent(fresh))[:, 0])

        def widest_margin(fresh: FloatArray) -> FloatArray:
            values = response.functions(latent(fresh))[..., 0]
            return orient(values[0]) + _OPTIMISM * values.std(axis=0)

        rng, rows = (
            np.random.default_rng(response.fit.seed),
            balanced_rows(_MOST_VALUES / response.dimensions, _FEWEST_ROWS, _ROWS),
        )
        scores, weights = rare_sample([margin, widest_margin], goal, response.dimensions, rows, rarest, rng)
        return cls._kept(response, orient, latent(scores), weights, (goal, rarest))

    @classmethod
    def _kept(
        cls, response: Response, orient: Orient, scores: FloatArray, weights: FloatArray, focus: Focus | None
    ) -> "Population":
        whole = Sample(scores, weights, orient(response.mean(scores)).T)
        if len(scores) > _KEPT:
            kept, weights = _thinned(weights, whole.means[0], focus)
            scores = scores[kept]
        return cls(scores, weights, orient(response.functions(scores)).transpose(2, 0, 1), whole)

    def oriented(self, orient: Orient) -> "Population":
        """orient gets arrays whose last axis is the outputs'."""
        return replace(
            self, values=orient(self.values.T).T, whole=self.whole._replace(means=orient(self.whole.means.T).T)
        )

    def tail(self, level: FloatArray) -> FloatArray:
        """(k, 1 + draws) probabilities of values above level (k,)."""
        tails = (self.values > level[:, None, None]) @ self.weights
        # The mean is known on the whole sample, which shows how far the kept points are off for every function.
        of_whole = (self.whole.means > level[:, None]) @ self.whole.weights
        correction = np.divide(of_whole, tails[:, 0], out=np.ones_like(of_whole), where=tails[:, 0] > 0)
        return np.minimum(tails * correction.clip(1 / _MOST_CORRECTION, _MOST_CORRECTION)[:, None], 1)

    def sampling_error(self, level: FloatArray) -> FloatArray:
        """(k,) the sd of the mean's tail: from equal parts of the sample, and from keeping only some of it."""
        _, weights, means = self.whole
        parts = ((means > level[:, None]) * weights).reshape(len(means), _BLOCKS, -1).sum(axis=2)
        thinning = (self.values[:, 0] > level[:, None]) @ self.weights - parts.sum(axis=1)
        return np.hypot(parts.std(axis=1, ddof=1) * np.sqrt(_BLOCKS), thinning / 2)

    @cached_property
    def _ranked(self) -> tuple[FloatArray, FloatArray]:
        order = np.argsort(-self.values, axis=2)
        weights = self.weights[order]
        return np.take_along_axis(self.values, order, 2), np.cumsum(weights, axis=2) - weights / 2

    def level(self, tail: FloatArray, functions: slice = slice(None)) -> FloatArray:
        """(k, functions) levels above which lies the probability tail (k,)."""
        values, tails = (each[:, functions] for each in self._ranked)
        after = np.clip((tails < tail[:, None, None]).sum(axis=2, keepdims=True), 1, tails.shape[2] - 1)
        (high, low), (less, more) = (
            np.moveaxis(np.take_along_axis(each, after + [-1, 0], 2), 2, 0) for each in (values, tails)
        )
        return high + (low - high) * np.clip((tail[:, None] - less) / (more - less + 1e-300), 0, 1)

    @cached_property
    def sds(self) -> FloatArray:
        """(k, n) of the draws about the mean."""
        return np.sqrt(np.mean((self.values[:, 1:] - self.values[:, :1]) ** 2, axis=1))

    def sd_near(self, level: FloatArray) -> FloatArray:
        """(k,) the usual posterior sd among the points that lie at level (k,)."""
        gaps = np.abs(self.values[:, 0] - level[:, None])
        nearest = np.argpartition(gaps, count := max(gaps.shape[1] // 20, 1), axis=1)[:, :count]
        sds, weights = np.take_along_axis(self.sds, nearest, 1), self.weights[nearest] + 1e-300
        return np.quantile(sds, _USUAL, axis=1, weights=weights, method="inverted_cdf")


def resampled(weights: FloatArray, count: int) -> IntArray:
    """Rows at even steps of the weights' sum, which then count alike."""
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count * weights.sum())


def _thinned(weights: FloatArray, means: FloatArray, focus: Focus | None) -> tuple[IntArray, FloatArray]:
    """Rows at even steps in the order of their means, closer where it matters, and their new weights.

    That is in both tails, or for a rare event near its own level.
    """
    order = np.argsort(-means)
    weights = weights[order]
    tails = np.cumsum(weights) - weights / 2
    if focus is None:
        wanted = weights / np.sqrt(tails * (1 - tails))
    else:
        event = max(weights[means[order] > focus[0]].sum(), focus[1])
        wanted = weights / (tails + event) / (1 + np.log(np.maximum(tails / event, 1)) ** 2)
        wanted = wanted / wanted.sum() + 0.5 / len(wanted)  # the draws may pass the level where the mean is far from it
    wanted *= _KEPT / wanted.sum()
    counts = np.diff(np.floor(np.cumsum(wanted) + 0.5), prepend=0)
    kept = (counts > 0) | (wanted >= 1)
    return order[kept], (weights / np.minimum(wanted, 1))[kept]
