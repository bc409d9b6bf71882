"""All of a model's outputs, gathered from the posteriors of sets of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, zip_longest
from typing import Any, Protocol, TypeVar

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.inputs import Inputs
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits

Part = tuple[IntArray, Posterior]  # which outputs, and their posterior


class Divisible(Protocol):
    def only(self, positions: IntArray) -> Any: ...


T = TypeVar("T", bound=Divisible)


def among(parts: Sequence[tuple[IntArray, T]], columns: IntArray) -> list[tuple[IntArray, T]]:
    """The parts that hold any of these distinct outputs, cut down to them and numbered by their places among them."""
    found: list[tuple[IntArray, T]] = []
    for own, part in parts:
        _, kept, places = np.intersect1d(own, columns, assume_unique=True, return_indices=True)
        if len(kept):
            found.append((places, part if len(kept) == len(own) else part.only(kept)))
    return found


def renumbered(parts: Sequence[tuple[IntArray, T]], columns: IntArray) -> list[tuple[IntArray, T]]:
    """Parts of a fit to some outputs, by the places `columns` that those have among more."""
    return [(columns[own], part) for own, part in parts]


@dataclass(frozen=True, eq=False)
class StackedPosterior(Posterior):
    """An output that is in no part, such as a constant one, is zero.

    A part whose class has only one output may serve several, as the shape of the noise does along a series.
    """

    parts: Sequence[Part]
    outputs: int

    def only(self, positions: IntArray) -> "StackedPosterior":
        return StackedPosterior(among(self.parts, positions), len(positions))

    @property
    def reduced(self) -> BoolArray:
        """(m,) the outputs that are fitted through principal components."""
        return self._gather([np.zeros(self.outputs, bool)], lambda part: [part.is_reduced])[0]

    def _gather(self, whole: Any, of_part: Callable[[Posterior], Any]) -> Any:
        """Fill the arrays of `whole`, whose first axis is the outputs'."""
        for columns, part in self.parts:
            for array, values in zip(whole, of_part(part), strict=True):
                array[columns] = values
        return whole

    def mean(self, x: FloatArray) -> FloatArray:
        mean_of = cache(lambda posterior: posterior.mean(x))  # neighbouring stretches of a series share centres
        return self._gather([np.zeros((self.outputs, len(x)))], lambda part: [part.mean_from(mean_of).T])[0].T

    def undefined(self, x: FloatArray) -> BoolArray:
        return self._gather([np.zeros((self.outputs, len(x)), bool)], lambda part: [part.undefined(x).T])[0].T

    def variance(self, x: FloatArray) -> FloatArray:
        return self._gather([np.zeros((self.outputs, len(x)))], lambda part: [part.variance(x).T])[0].T

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        drawn = [(columns, part.draw(count, rng)) for columns, part in self.parts]

        def at(x: FloatArray) -> FloatArray:
            values = np.zeros((len(x), self.outputs, count))
            for columns, draws in drawn:
                values[:, columns] = draws(x)
            return values

        return at

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        """The parts take turns, so that the first few stand for all."""
        each = [part.linearise(inputs, points, rng) for _, part in sorted(self.parts, key=lambda part: -len(part[0]))]
        return filter(None, chain.from_iterable(zip_longest(*each)))

    @property
    def traits(self) -> Traits:
        return self._gather(Traits(*np.zeros((len(Traits._fields), self.outputs))), lambda part: part.traits)
