"""A run's outputs: numbers, and whole arrays. Nothing heavy is imported, as `surrogate status` reads them."""

import math
import re
from array import array
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from surrogate.arrays import FloatArray

_ENTRY = re.compile(r"(.*)\[(0|[1-9]\d*)\]", re.DOTALL)
DOUBLES = "<f8"


@dataclass(frozen=True)
class Axis:
    """Where a series' values lie."""

    data: bytes = field(repr=False)  # doubles; for dates, seconds since 1970, in UTC if they have a zone
    name: str = ""
    dates: bool = False
    zone: str = ""  # as pandas names it. Release 0.2.0 kept none, and stored the wall clock

    @property
    def numbers(self) -> "FloatArray":
        import numpy as np

        return np.frombuffer(self.data, DOUBLES)


@dataclass(frozen=True)
class Interpolation:
    """Of values that were read between a program's own steps. Each tuple has an entry for each value."""

    errors: tuple[float, ...]
    by_cubics: tuple[float, ...] = ()  # as release 0.2.0 read them, for the check of its runs; they are not stored


class InterpolatedNumber(float):
    interpolation: Interpolation | None

    def __new__(cls, value: float, interpolation: Interpolation | None = None) -> Self:
        number = super().__new__(cls, value)
        number.interpolation = interpolation
        return number


class NumberInText(float):
    """One that a model gave as text. Release 0.2.0 dropped these, so its runs lack them."""


@dataclass(frozen=True)
class Array:
    """A vector, a series or a field. A large one may be left in the store until it is needed."""

    shape: tuple[int, ...]
    data: bytes | Callable[[], bytes] = field(repr=False)  # doubles in C order, NaN where a value is missing
    gaps: int  # how many are missing
    axis: Axis | None = None
    ended: int = 0  # how many of those lie past the run's end, which is no failure
    frame: tuple[Axis, Axis] | None = None  # the rows and the columns of a field that came as a DataFrame
    interpolation: Interpolation | None = field(default=None, compare=False)

    @classmethod
    def of(cls, values: Any, axis: Axis | None = None) -> "Array":
        import numpy as np

        known = np.isfinite(values)
        ended = int(np.argmax(known[::-1])) if axis and known.any() else 0
        data = np.where(known, values, np.nan).astype(DOUBLES, copy=False).tobytes()
        return cls(known.shape, data, known.size - int(np.count_nonzero(known)), axis, ended)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> bytes:
        return self.data() if callable(self.data) else self.data

    @property
    def numbers(self) -> "FloatArray":
        """(size,), not to be written to."""
        import numpy as np

        return np.frombuffer(self.bytes, DOUBLES)


Output = float | Array


class Values(Mapping[str, float]):
    """Also a mapping from the name of each single number, such as 'T[3]'."""

    def __init__(self, outputs: Mapping[str, Output] | None = None) -> None:
        """Single numbers that make up a whole vector, from 'T[0]' on, become one."""
        self.outputs: dict[str, Output] = {}
        entries: dict[str, dict[int, float]] = {}
        for name, value in (outputs or {}).items():
            if not isinstance(value, Array) and (entry := _ENTRY.fullmatch(name)):
                entries.setdefault(entry[1], {})[int(entry[2])] = value
        whole = {name for name, own in entries.items() if max(own) == len(own) - 1 and name not in (outputs or ())}
        for name, value in (outputs or {}).items():
            if isinstance(value, Array) or output_of(name) not in whole:
                self.outputs[name] = value
            elif (vector := output_of(name)) not in self.outputs:
                numbers = array("d", (entries[vector][k] for k in range(len(entries[vector]))))
                self.outputs[vector] = Array((len(numbers),), numbers.tobytes(), sum(map(math.isnan, numbers)))

    def __getitem__(self, name: str) -> float:
        if isinstance(value := self.outputs.get(name), int | float):
            return value
        entry = _ENTRY.fullmatch(name)
        if entry and isinstance(value := self.outputs.get(entry[1]), Array) and int(entry[2]) < value.size:
            return float(value.numbers[int(entry[2])])
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (entry for name, value in self.outputs.items() for entry in entry_names(name, value))

    def __len__(self) -> int:
        return sum(value.size if isinstance(value, Array) else 1 for value in self.outputs.values())

    def items(self) -> Iterator[tuple[str, float]]:  # type: ignore[override]
        for name, value in self.outputs.items():
            yield from zip(
                entry_names(name, value), value.numbers.tolist() if isinstance(value, Array) else [value], strict=True
            )

    def shaped_as(self, *others: "Values") -> "Values":
        """With the shape and the axis that a vector of the same size has among the others, of which the last counts."""
        outputs = dict(self.outputs)
        for name, form in (item for other in others for item in other.outputs.items()):
            if not isinstance(form, Array) or not (form.axis or len(form.shape) > 1):
                continue
            if isinstance(own := outputs.get(name), Array) and own.size == form.size:
                outputs[name] = replace(Array.of(own.numbers.reshape(form.shape), form.axis), frame=form.frame)
        return Values(outputs)

    def __repr__(self) -> str:
        return f"Values({self.outputs!r})"


def entry_names(name: str, value: Output) -> Iterator[str]:
    return (f"{name}[{k}]" for k in range(value.size)) if isinstance(value, Array) else iter([name])


def output_of(name: str) -> str:
    """'T' for the entry 'T[3]' of a series."""
    entry = _ENTRY.fullmatch(name)
    return entry[1] if entry else name


def interpolation_of(value: Output) -> Interpolation | None:
    return value.interpolation if isinstance(value, Array | InterpolatedNumber) else None


def known_count(value: Output) -> int:
    return value.size - value.gaps if isinstance(value, Array) else int(not math.isnan(value))
