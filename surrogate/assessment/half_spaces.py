"""How far into the inputs' tails the runs reach.

A failure mode is mostly a half-space in normal scores: some combination of the inputs passes a threshold. Its direction
is unknown, so many are tried: each input alone, a few together, and all. Beyond the outermost run in a direction, a
mode could hide. A mode may also need a category's label, or an end of a short range of whole numbers.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import ndtr, ndtri

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.base import row_blocks
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.design import sobol_scores

FARTHEST = 6.0  # in normal scores; a half-space beyond it holds 1e-9
_COMBINATIONS = 2048
_MEMBERS = (2, 3, 6, np.inf)  # how many inputs a combination has, each as often
_CONFIDENCE = 0.9  # the share of the combinations in which a run must lie
_FEW_VALUES = 12  # an input with no more has levels in place of tails
_MOST_LEVELS = 16  # the likeliest; each takes several runs
_POINTS = 2048
_MOST_ROWS = 20_000
_REMOTE = 1e-3  # the probability of lying as far from the centre


class Level(NamedTuple):
    input: int
    value: float
    probability: float


@dataclass(frozen=True, eq=False)
class HalfSpaces:
    inputs: Inputs
    members: IntArray  # (b,) the inputs that have tails
    directions: FloatArray  # (b, combinations), along each of which their scores have an sd of 1
    levels: list[Level]

    @classmethod
    def of(cls, inputs: Inputs) -> "HalfSpaces":
        members, rng = _with_tails(inputs), np.random.default_rng(0)
        sizes = np.resize(_MEMBERS, _COMBINATIONS)
        taken = np.argsort(rng.random((len(members), _COMBINATIONS)), axis=0) < sizes
        directions = taken * rng.standard_normal(taken.shape)
        if inputs.copulas:
            sds = np.std(_scores(inputs, members, _sample(inputs), FARTHEST) @ directions, axis=0)
        else:
            sds = np.linalg.norm(directions, axis=0)
        return cls(inputs, members, directions / np.maximum(sds, 1e-12), _levels(inputs))

    @property
    def kinds(self) -> list[tuple[slice, float]]:
        """The directions of one input, of several, and of one at a level; each with the share that may hold no run."""
        axes, end = 2 * len(self.members), 2 * len(self.members) + _COMBINATIONS
        found = [(slice(axes), 0.0), (slice(axes, end), 1 - _CONFIDENCE)]
        return [*found, (slice(end, None), 1 - _CONFIDENCE)] if self.levels else found

    def distances(self, x: FloatArray) -> FloatArray:
        """(n, directions): how far out each point lies in each, as the normal score of the probability beyond it."""
        scores = _scores(self.inputs, self.members, x, FARTHEST)
        alone = np.hstack([scores, -scores])
        at_levels = (
            -ndtri(probability * np.where(x[:, [j]] == value, ndtr(-alone), 1)) for j, value, probability in self.levels
        )
        return np.hstack([alone, scores @ self.directions, *at_levels])

    def unseen(self, x: FloatArray) -> float:
        """The probability of a half-space that the runs x may have missed: along any input, or most combinations."""
        if not len(x) or not len(self.members):
            return float(not len(x))
        x = x[np.argsort(-_radii(self.inputs, x))[:_MOST_ROWS]]
        blocks = row_blocks(len(x), self.distances(x[:1]).shape[1])
        reach = np.max([self.distances(x[rows]).max(axis=0) for rows in blocks], axis=0)
        return float(ndtr(-min(np.quantile(reach[own], share) for own, share in self.kinds)))


def is_remote(inputs: Inputs, x: FloatArray) -> BoolArray:
    """(n,) the points that lie where the inputs all but never go."""
    return _radii(inputs, x) ** 2 > stats.chi2.isf(_REMOTE, max(len(_with_tails(inputs)), 1))


def _radii(inputs: Inputs, x: FloatArray) -> FloatArray:
    return np.linalg.norm(_scores(inputs, _with_tails(inputs), x, 0), axis=1)


def _with_tails(inputs: Inputs) -> IntArray:
    return np.flatnonzero([len(each.nodes) > _FEW_VALUES and not each.labels for each in inputs.marginals])


def _levels(inputs: Inputs) -> list[Level]:
    found = [
        Level(j, float(marginal.nodes[k]), float(marginal.weights[k]))
        for j, marginal in enumerate(inputs.marginals)
        if marginal.labels or 1 < len(marginal.nodes) <= _FEW_VALUES
        for k in (range(len(marginal.nodes)) if marginal.labels else (0, -1))
        if 0 < marginal.weights[k] < 1
    ]
    return sorted(found, key=lambda level: -level.probability)[:_MOST_LEVELS]


def _sample(inputs: Inputs) -> FloatArray:
    return inputs.from_latent(inputs.latent(sobol_scores(len(inputs), _POINTS, 0)))


def _scores(inputs: Inputs, members: IntArray, x: FloatArray, at_an_end: float) -> FloatArray:
    """(n, b). A value at the end of its range has a score of at least `at_an_end`, since nothing lies beyond it."""

    def score(marginal: Marginal, values: FloatArray) -> FloatArray:
        own = marginal.score(values)
        own = np.where(values >= marginal.high, np.maximum(own, at_an_end), own)
        return np.where(values <= marginal.low, np.minimum(own, -at_an_end), own).clip(-FARTHEST, FARTHEST)

    return np.reshape([score(inputs.marginals[j], x[:, j]) for j in members], (len(members), len(x))).T
