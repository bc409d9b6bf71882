"""What an expression computes with. It is written about one run, and evaluated for many at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surrogate.errors import InputError


@dataclass(frozen=True, eq=False)
class Value:
    """A number, a label, a vector, a series or a field."""

    array: np.ndarray  # (runs, *shape), or (1, *shape) for a constant
    axis: np.ndarray | None = None  # of a series, numbers or dates; of a vector, its labels
    has_own_steps: bool = False  # the axis differs between runs, so its points have no meaning of their own
    labels: tuple[Any, ...] = ()  # that a category can have

    @classmethod
    def constant(cls, value: float | str) -> "Value":
        return cls(np.array([value], object if isinstance(value, str) else float))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape[1:]

    @property
    def is_label(self) -> bool:
        return self.array.dtype == object

    @property
    def numbers(self) -> np.ndarray:
        if self.is_label:
            raise InputError("a label is no number; compare it, as in where(alloy == 'steel', 200, 120)")
        return self.array.astype(float, copy=False)

    @property
    def flat(self) -> np.ndarray:
        """(runs, values)"""
        return self.numbers.reshape(len(self.array), -1)

    @property
    def described(self) -> str:
        return f"{' by '.join(map(str, self.shape))} values" if self.shape else "a single number"


def pointwise(function: Callable[..., Any], *values: Value, takes_labels: bool = False) -> Value:
    """Numbers go with anything, and other values must be alike. So no result is larger than its largest part."""
    largest = max(values, key=lambda each: (len(each.shape), each.axis is not None))
    for each in values:
        if each.shape not in ((), largest.shape):
            raise InputError(f"{each.described} cannot be paired with {largest.described}")
        if each.axis is not None and not np.array_equal(each.axis, largest.axis):  # type: ignore[arg-type]
            raise InputError("two series have different axes or labels; pair them at a place, with at()")
    arrays = (each.array if takes_labels else each.numbers for each in values)
    aligned = [each if each.ndim > 1 else each.reshape(-1, *[1] * len(largest.shape)) for each in arrays]
    return replace(largest, array=np.asarray(function(*aligned), float))


def truth(function: Callable[..., Any]) -> Callable[..., np.ndarray]:
    """As 1 and 0. What is unknown stays so, where NumPy would take it for false."""

    def compared(*arrays: np.ndarray) -> np.ndarray:
        unknown = np.any(np.broadcast_arrays(*(each != each for each in arrays)), axis=0)
        return np.where(unknown, np.nan, function(*arrays))

    return compared
