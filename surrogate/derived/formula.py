"""A definition whose names have been found among the inputs and the outputs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.derived.definitions import Definition, about, unknown_name
from surrogate.derived.expression import parse
from surrogate.derived.functions import CONSTANTS
from surrogate.derived.values import Value
from surrogate.errors import InputError
from surrogate.inputs import Marginal, Role
from surrogate.inputs.space import decode_column
from surrogate.runs.layout import single_columns
from surrogate.runs.runs import Runs

_CONSTANTS = {name: Value.constant(each) for name, each in CONSTANTS.items()}
_FOR_MANY_RUNS = (
    "The function gets many runs at once, along the first axis. Work along the last, as in np.max(stress, axis=-1) or "
    "stress[:, 0], or give it as text, which is about one run"
)


@dataclass(frozen=True, eq=False)
class Argument:
    """An input, or one or more outputs."""

    name: str
    columns: IntArray  # among the outputs; for an input, its one position among the inputs
    shape: tuple[int, ...] = ()
    axis: np.ndarray | None = None
    has_own_steps: bool = False
    marginal: Marginal | None = None  # of an input

    @classmethod
    def named(cls, name: str, runs: Runs) -> "Argument":
        if name in runs.output_names:
            return cls(name, np.array([runs.output_names.index(name)]))
        if block := next((each for each in runs.families if each.name == name), None):
            return cls(name, block.columns, block.shape, block.axis, name in runs.own_steps)
        if name in runs.inputs.names:
            return cls(name, np.array([j := runs.inputs.names.index(name)]), marginal=runs.inputs.marginals[j])
        if not len(columns := runs.columns_named(name)):
            raise InputError(unknown_name(name, runs.inputs, runs.output_names))
        return cls(name, columns, (len(columns),))


@dataclass(frozen=True, eq=False)
class Formula:
    definition: Definition
    arguments: tuple[Argument, ...]
    shape: tuple[int, ...] = ()  # of its value in one run
    serves_a_limit: bool = False  # so that its indices need not be the finest
    example: tuple[FloatArray, ...] = ()  # x, y and its values there, by which a function is known again

    @classmethod
    def of(cls, definition: Definition, runs: Runs) -> "Formula":
        known = [runs.output_names[k] for k in single_columns(runs.blocks, len(runs.output_names))]
        known += [each.name for each in runs.families]
        known += [name for name in runs.inputs.names if name not in runs.inputs.named_with(Role.SEED)]
        with about(definition.name):
            return cls(definition, tuple(Argument.named(name, runs) for name in definition.reads(known)))

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def of_outputs(self) -> list[Argument]:
        return [each for each in self.arguments if each.marginal is None]

    @cached_property
    def sources(self) -> IntArray:
        """The columns of the outputs that it reads, rising."""
        return np.unique(np.concatenate([np.zeros(0, int), *(each.columns for each in self.of_outputs)]))

    @cached_property
    def _places(self) -> list[IntArray | slice]:
        """Of each argument among the sources. A slice spares a copy."""
        found = (np.searchsorted(self.sources, each.columns) for each in self.arguments)
        return [slice(each[0], each[-1] + 1) if (np.diff(each) == 1).all() else each for each in found]

    def values(self, x: FloatArray, y: FloatArray) -> dict[str, Value]:
        """Of the arguments, at encoded inputs x (n, d) where the sources are y (n, sources), in the user's units."""
        found = {}
        for each, place in zip(self.arguments, self._places, strict=True):
            if each.marginal is None:
                found[each.name] = Value(y[:, place].reshape(len(y), *each.shape), each.axis, each.has_own_steps)
            else:
                found[each.name] = Value(
                    decode_column(each.marginal, x[:, each.columns[0]]), labels=each.marginal.labels
                )
        return found

    def evaluate(self, values: Mapping[str, Value], runs: int) -> Value:
        """NaN where it has no finite value."""
        rule = self.definition.rule
        with about(self.name), np.errstate(all="ignore"):
            if isinstance(rule, str):
                found = parse(rule).evaluate({**_CONSTANTS, **values})
                array = np.broadcast_to(found.numbers, (runs, *found.shape))
            else:
                array = self._call(values, runs)
                alike = (each for each in values.values() if each.shape == array.shape[1:] and each.axis is not None)
                found = next(alike, Value(array))
        return replace(found, array=np.where(np.isfinite(array), array, np.nan))

    def _call(self, values: Mapping[str, Value], runs: int) -> FloatArray:
        assert callable(self.definition.rule)
        try:
            returned = np.asarray(self.definition.rule(**{name: each.array.copy() for name, each in values.items()}))
            array = returned.astype(float, casting="same_kind")
        except Exception as error:
            raise InputError(f"{type(error).__name__}: {error}. {_FOR_MANY_RUNS}") from error
        if array.shape[:1] != (runs,) or not array.size:
            raise InputError(f"for {runs} runs it gave an array of shape {array.shape}. {_FOR_MANY_RUNS}")
        return array

    def __call__(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """(n, size), from the arrays that `values` takes."""
        return self.evaluate(self.values(x, y), len(x)).flat

    def with_example(self, x: FloatArray, y: FloatArray) -> "Formula":
        return replace(self, example=(x, y, self(x, y))) if callable(self.definition.rule) else self

    def repeats_its_example(self) -> bool:
        try:
            return not self.example or _are_close(self(*self.example[:2]), self.example[2])
        except InputError:
            return False

    def check_run_by_run(self, x: FloatArray, y: FloatArray) -> None:
        """A function that was written for one run may give an array of the right shape, with the runs mixed up."""
        rows = np.arange(len(x) + 1) % len(x)  # one more, so that even a lone run has company
        together, alone = self(x[rows], y[rows])[:-1], [self(x[[k]], y[[k]]) for k in range(len(x))]
        if any(each.shape[1] != together.shape[1] for each in alone) or not _are_close(np.vstack(alone), together):
            with about(self.name):
                raise InputError(f"a run's value changes with the other runs, or from call to call. {_FOR_MANY_RUNS}")


def _are_close(one: FloatArray, other: FloatArray) -> bool:
    """In single precision, rounding may depend on an array's size."""
    slack = 1e-5 * np.nan_to_num(np.abs(other)).max()
    return one.shape == other.shape and np.allclose(one, other, 0, slack, equal_nan=True)
