"""How far into the inputs' tails the runs reach.

A failure mode is mostly a half-space in normal scores: some combination of the inputs passes a threshold. Its direction
is unknown, so many are tried: each input alone, a few together, and all. Beyond the outermost run in a direction, a
mode could hide.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import ndtr

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.base import row_blocks
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.design import sobol_scores

FARTHEST = 6.0  # in normal scores; a half-space beyond it holds 1e-9
_COMBINATIONS = 2048
_MEMBERS = (2, 3, 6, np.inf)  # how many inputs a combination has, each as often
_CONFIDENCE = 0.9  # the share of the combinations in which a run must lie
_FEW_VALUES = 12  # an input with no more has no tail; each value is checked for a run instead
_POINTS = 2048
_MOST_ROWS = 20_000
_REMOTE = 1e-3  # the probability of lying as far from the centre


@dataclass(frozen=True, eq=False)
class HalfSpaces:
    inputs: Inputs
    members: IntArray  # (b,) the inputs that have tails
    directions: FloatArray  # (b, combinations), along each of which their scores have an sd of 1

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
        return cls(inputs, members, directions / np.maximum(sds, 1e-12))

    @property
    def axes(self) -> int:
        """How many directions are those of one input. They come first."""
        return 2 * len(self.members)

    def distances(self, x: FloatArray) -> FloatArray:
        """(n, directions): how far out each point lies in each."""
        scores = _scores(self.inputs, self.members, x, FARTHEST)
        return np.hstack([scores, -scores, scores @ self.directions])

    def unseen(self, x: FloatArray) -> float:
        """The probability of a half-space that the runs x may have missed: along any input, or most combinations."""
        if not len(x) or not len(self.members):
            return float(not len(x))
        x = x[np.argsort(-_radii(self.inputs, x))[:_MOST_ROWS]]
        reach = np.max([self.distances(x[rows]).max(axis=0) for rows in row_blocks(len(x), _COMBINATIONS)], axis=0)
        return float(ndtr(-min(reach[: self.axes].min(), np.quantile(reach[self.axes :], 1 - _CONFIDENCE))))


def is_remote(inputs: Inputs, x: FloatArray) -> BoolArray:
    """(n,) the points that lie where the inputs all but never go."""
    return _radii(inputs, x) ** 2 > stats.chi2.isf(_REMOTE, max(len(_with_tails(inputs)), 1))


def _radii(inputs: Inputs, x: FloatArray) -> FloatArray:
    return np.linalg.norm(_scores(inputs, _with_tails(inputs), x, 0), axis=1)


def _with_tails(inputs: Inputs) -> IntArray:
    return np.flatnonzero([len(each.nodes) > _FEW_VALUES and not each.labels for each in inputs.marginals])


def _sample(inputs: Inputs) -> FloatArray:
    return inputs.from_latent(inputs.latent(sobol_scores(len(inputs), _POINTS, 0)))


def _scores(inputs: Inputs, members: IntArray, x: FloatArray, at_an_end: float) -> FloatArray:
    """(n, b). A value at the end of its range has a score of at least `at_an_end`, since nothing lies beyond it."""

    def score(marginal: Marginal, values: FloatArray) -> FloatArray:
        own = marginal.score(values)
        own = np.where(values >= marginal.high, np.maximum(own, at_an_end), own)
        return np.where(values <= marginal.low, np.minimum(own, -at_an_end), own).clip(-FARTHEST, FARTHEST)

    return np.reshape([score(inputs.marginals[j], x[:, j]) for j in members], (len(members), len(x))).T
