"""A smooth, rising map of a series' axis onto itself, whose shape is linear in the inputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.networks import Embedding

_STEEPEST = 4.0  # the logarithm of the speed, beyond which a far-out input would fold the series into one step


@dataclass(frozen=True, eq=False)
class TimeWarp:
    """The logarithm of its speed is a sum of cosines along the axis. It keeps both ends where they are."""

    embedding: Embedding
    weights: FloatArray  # (embedded inputs, cosines)
    points: int  # of the series, which count as evenly spaced

    @cached_property
    def cosines(self) -> FloatArray:
        """(cosines, steps)"""
        middles = (np.arange(self.points - 1) + 0.5) / (self.points - 1)
        return np.cos(np.pi * np.outer(1 + np.arange(self.weights.shape[1]), middles))

    def steps(self, x: FloatArray) -> FloatArray:
        """(n, steps) the share of the warped axis that each step takes."""
        speeds = np.exp(np.clip(self.embedding(x)[1:].T @ self.weights @ self.cosines, -_STEEPEST, _STEEPEST))
        return speeds / speeds.sum(axis=1, keepdims=True)

    def __call__(self, x: FloatArray) -> FloatArray:
        """(n, points) where each point lies on the warped axis, from 0 to 1."""
        return running_sum(self.steps(x))


def running_sum(steps: FloatArray) -> FloatArray:
    """Along the last axis, from 0."""
    return np.concatenate([np.zeros_like(steps[..., :1]), steps.cumsum(axis=-1)], axis=-1)
