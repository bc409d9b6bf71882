"""Place every kind of input in the unit cube, on which neurons and kernels act."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.base import Features, row_blocks
from surrogate.inputs import Marginal

INPUT_MAPS = ("cdf", "score")
LABEL_HEIGHT = 0.5  # two labels then lie about as far apart as two values of a number


def width(marginal: Marginal) -> int:
    """A fixed input has no coordinate, and a category has one for each label."""
    return 0 if len(marginal.nodes) == 1 else len(marginal.labels) or 1


def owners(marginals: Sequence[Marginal]) -> IntArray:
    """The input to which each coordinate belongs."""
    return np.repeat(np.arange(len(marginals)), [width(marginal) for marginal in marginals])


def maps_differ(marginal: Marginal) -> bool:
    return not (marginal.enumerated or marginal.is_uniform)


def embed(marginal: Marginal, input_map: str, values: FloatArray) -> FloatArray:
    """(len(values), width) coordinates. They are bounded, so every feature has all its moments."""
    if not width(marginal):
        return np.empty((len(values), 0))
    if marginal.labels:
        alphabetical = np.argsort([str(label) for label in marginal.labels])  # the declared order must not matter
        return LABEL_HEIGHT * (np.round(values)[:, None] == alphabetical)
    if input_map == "score" and maps_differ(marginal):
        return ndtr(marginal.score(values) / 2)[:, None]  # nearly straight where the CDF crushes the tails
    return np.clip(marginal.unit(values), -1, 2)[:, None]


@dataclass(frozen=True, eq=False)
class EmbeddedFeatures(Features):
    input_map: str

    @cached_property
    def owners(self) -> IntArray:
        return owners(self.marginals)

    def coordinate(self, j: int, values: FloatArray) -> FloatArray:
        return embed(self.marginals[j], self.input_map, values)

    def coordinates(self, x: FloatArray) -> FloatArray:
        return np.hstack([self.coordinate(j, column) for j, column in enumerate(x.T)])

    def blocks(self, x: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
        for rows in row_blocks(len(x), max(self.count, len(self.owners), x.shape[1])):
            yield rows, self.evaluate(x[rows])
