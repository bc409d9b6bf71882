"""All of a model's outputs, gathered from the posteriors of sets of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, zip_longest
from typing import Any, TypeVar

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.inputs import Inputs
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits
from surrogate.sensitivity.decomposition import Decomposition, Indices, Sets
from surrogate.sensitivity.expansion import Expansion

Part = tuple[IntArray, Posterior]  # which outputs, and their posterior
T = TypeVar("T", Posterior, Expansion)


def among(parts: Sequence[tuple[IntArray, T]], columns: IntArray) -> list[tuple[IntArray, T]]:
    """The parts that hold any of these distinct outputs, cut down to them and numbered by their places among them."""
    found: list[tuple[IntArray, T]] = []
    for own, part in parts:
        _, kept, places = np.intersect1d(own, columns, assume_unique=True, return_indices=True)
        if len(kept):
            found.append((places, part if len(kept) == len(own) else part.only(kept)))
    return found


@dataclass(frozen=True, eq=False)
class StackedPosterior(Posterior):
    """An output that is in no part, such as a constant one, is zero."""

    parts: Sequence[Part]
    outputs: int

    def only(self, positions: IntArray) -> "StackedPosterior":
        return StackedPosterior(among(self.parts, positions), len(positions))

    def _gather(self, whole: Any, of_part: Callable[[Posterior], Any]) -> Any:
        """Fill the arrays of `whole`, whose first axis is the outputs'."""
        for columns, part in self.parts:
            for array, values in zip(whole, of_part(part), strict=True):
                array[columns] = values
        return whole

    def mean(self, x: FloatArray) -> FloatArray:
        return self._gather([np.zeros((self.outputs, len(x)))], lambda part: [part.mean(x).T])[0].T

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

    def condition(self, x: FloatArray, y: FloatArray) -> "StackedPosterior":
        """Each part takes the runs that have all of its outputs."""
        parts = []
        for columns, part in self.parts:
            whole = np.isfinite(y[:, columns]).all(axis=1)
            parts.append((columns, part.condition(x[whole], y[whole][:, columns]) if whole.any() else part))
        return replace(self, parts=parts)

    def decompose(self, inputs: Inputs) -> Decomposition:
        def arrays(parts: Decomposition) -> list[FloatArray]:
            return [getattr(parts, field.name) for field in fields(parts)]

        whole = arrays(Decomposition.zeros(self.outputs, len(inputs.groups)))
        return Decomposition(*self._gather(whole, lambda part: arrays(part.decompose(inputs))))

    def set_variances(self, inputs: Inputs, output: int) -> Sets:
        own = ((columns.tolist().index(output), part) for columns, part in self.parts if output in columns)
        return next((part.set_variances(inputs, position) for position, part in own), {})

    def main_effects(self, inputs: Inputs, grids: list[FloatArray]) -> Iterator[FloatArray]:
        effects = {id(part): part.main_effects(inputs, grids) for _, part in self.parts}
        for grid in grids:
            yield self._gather([np.zeros((self.outputs, len(grid)))], lambda part: [next(effects[id(part)])])[0]

    def index_spread(self, inputs: Inputs, seed: int) -> Indices:
        return self._gather(
            Indices.zeros(self.outputs, len(inputs.groups)), lambda part: part.index_spread(inputs, seed)
        )

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        """The parts take turns, so that the first few stand for all."""
        each = [part.linearise(inputs, points, rng) for _, part in sorted(self.parts, key=lambda part: -len(part[0]))]
        return filter(None, chain.from_iterable(zip_longest(*each)))

    @property
    def traits(self) -> Traits:
        return self._gather(Traits(*np.zeros((len(Traits._fields), self.outputs))), lambda part: part.traits)


@dataclass(frozen=True, eq=False)
class Repeated(Posterior):
    """One output's posterior for several, as the shape of the noise is along a stretch of a series."""

    one: Posterior
    count: int

    def only(self, positions: IntArray) -> "Repeated":
        return Repeated(self.one, len(positions))

    def mean(self, x: FloatArray) -> FloatArray:
        return self.one.mean(x).repeat(self.count, 1)

    def variance(self, x: FloatArray) -> FloatArray:
        return self.one.variance(x).repeat(self.count, 1)

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        draws = self.one.draw(count, rng)
        return lambda x: draws(x).repeat(self.count, 1)

    def condition(self, x: FloatArray, y: FloatArray) -> "Repeated":
        return Repeated(self.one.condition(x, y.mean(axis=1, keepdims=True)), self.count)

    def decompose(self, inputs: Inputs) -> Decomposition:
        return self.one.decompose(inputs).only(np.zeros(self.count, int))

    def set_variances(self, inputs: Inputs, output: int) -> Sets:
        return self.one.set_variances(inputs, 0)

    def main_effects(self, inputs: Inputs, grids: list[FloatArray]) -> Iterator[FloatArray]:
        return (each.repeat(self.count, 0) for each in self.one.main_effects(inputs, grids))

    def index_spread(self, inputs: Inputs, seed: int) -> Indices:
        return self.one.index_spread(inputs, seed).map(lambda each: each.repeat(self.count, -1))

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        return self.one.linearise(inputs, points, rng)

    @property
    def traits(self) -> Traits:
        return Traits(*(each.repeat(self.count) for each in self.one.traits))
