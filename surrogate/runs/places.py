"""Points of a series that are named by their place on its axis, as in T(0.65) or flow(2024-03-01 12:00)."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.runs.interpolation import SLACK
from surrogate.runs.layout import Block

_PLACE = re.compile(r"(.+)\(\s*([-+]?\.?\d[^()]*)\)", re.DOTALL)


class Place(NamedTuple):
    series: str
    text: str  # a number or a date

    @classmethod
    def of(cls, name: object) -> "Place | None":
        """None for a name of any other form."""
        parts = _PLACE.fullmatch(name) if isinstance(name, str) else None
        return cls(parts[1], parts[2].strip()) if parts else None

    def block_in(self, layout: Sequence[Block]) -> Block | None:
        return next((block for block in layout if block.name == self.series), None)

    def number_on(self, block: Block) -> float:
        """On the scale of `axis_numbers`."""
        if block.axis is None or block.labelled:
            raise InputError(
                f"{block.name!r} has no axis of numbers or dates, so nothing lies at {self.text}. Name the value by "
                "its position or label, in square brackets"
            )
        try:
            return date_number(self.text) if block.axis.dtype.kind == "M" else float(self.text)
        except ValueError:
            raise InputError(
                f"{self.text!r} is no place on the axis of {block.name!r}; write it as in {place_name(block, 0)!r}"
            ) from None

    def position_on(self, block: Block) -> int | None:
        """Of the one point that lies here, exactly or as it is printed."""
        number = self.number_on(block)
        assert block.axis is not None
        numbers = axis_numbers(block.axis)
        distances = np.abs(numbers - number)
        nearest = int(distances.argmin())
        is_exact = distances[nearest] <= SLACK * min(abs(number), float(np.ptp(numbers)))
        is_alone = np.count_nonzero(numbers == numbers[nearest]) == 1
        return nearest if is_alone and (is_exact or place_text(block.axis, nearest) == self.text) else None


def column_at(name: object, layout: Sequence[Block]) -> int | None:
    """The column that a name such as T(0.65) stands for, or None if it names no place on any of these series."""
    if not (place := Place.of(name)) or not (block := place.block_in(layout)):
        return None
    if (position := place.position_on(block)) is not None:
        return int(block.columns[position])
    assert block.axis is not None
    numbers, number = axis_numbers(block.axis), place.number_on(block)
    if not numbers.min() <= number <= numbers.max():
        first, last = (place_text(block.axis, int(k)) for k in (numbers.argmin(), numbers.argmax()))
        raise InputError(f"{place.text} lies outside the axis of {block.name!r}, which goes from {first} to {last}")
    before, after = np.sort(np.argsort(np.abs(numbers - number))[:2]).tolist()
    if (np.diff(numbers) > 0).any() and (np.diff(numbers) < 0).any():
        raise InputError(f"the axis of {block.name!r} turns back; name the point by position, as {block.names[before]}")
    raise InputError(
        f"{block.name!r} has no single point at {place.text}; the nearest are {place_name(block, before)!r} and "
        f"{place_name(block, after)!r}. To have the runs interpolated to this very place, give a limit on {name!r} "
        "under limits. That needs no new run"
    )


def axis_numbers(axis: np.ndarray) -> FloatArray:
    """Dates as seconds since 1970."""
    return (axis - np.datetime64(0, "s")) / np.timedelta64(1, "s") if axis.dtype.kind == "M" else axis.astype(float)


def place_text(axis: np.ndarray, position: int) -> str:
    at = axis[position]
    return f"{at:.6g}" if axis.dtype.kind in "iuf" else str(pd.Index([at]).astype(str)[0])


def place_name(block: Block, position: int) -> str:
    assert block.axis is not None
    return f"{block.name}({place_text(block.axis, position)})"


def date_number(text: str) -> float:
    """Of a date in ISO 8601, by the clock that the axis shows."""
    try:
        if (date := pd.to_datetime(text, format="ISO8601")).tzinfo is None:
            return float(axis_numbers(np.array([date.to_datetime64()]))[0])
    except ValueError:
        pass
    raise InputError(f"{text!r} is no date such as '2024-03-01 12:00', without a time zone")
