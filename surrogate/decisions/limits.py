"""An event: one output above a limit, below one, or between two."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.errors import InputError, located
from surrogate.runs.places import Place, column_at
from surrogate.runs.runs import Runs

ONLY_OUTPUT = ""  # stands for its name in a limit from the command line
_SIDES = ("above", "below")


class Limit(NamedTuple):
    above: float = -math.inf
    below: float = math.inf

    @classmethod
    def of(cls, above: Any, below: Any) -> "Limit":
        given = {side: value for side, value in zip(_SIDES, (above, below), strict=True) if value is not None}
        if not given:
            raise InputError("a limit needs a side: give above, below, or both for the chance of lying between them")
        for side, value in given.items():
            if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(f"{side} must be a finite number, got {value!r}")
        limit = cls(**{side: float(value) for side, value in given.items()})
        if limit.above >= limit.below:
            raise InputError(
                f"no value is both above {limit.above:g} and below {limit.below:g}. With both, the event is to lie "
                "between them; to lie outside, swap them and take 1 less the probability"
            )
        return limit

    @property
    def sides(self) -> dict[str, float]:
        return {side: value for side, value in zip(_SIDES, self, strict=True) if math.isfinite(value)}

    def margin(self, y: FloatArray) -> FloatArray:
        """Positive where the event happens."""
        return np.minimum(y - self.above, self.below - y)

    def describe(self, output: str, unit: str = "") -> str:
        values = " and ".join(f"{value:.10g}" for value in self.sides.values())
        return f"{output} {'between' if len(self.sides) == 2 else next(iter(self.sides))} {values} {unit}".rstrip()


Limits = Sequence[tuple[str, Limit]]  # each with its output's name


def output_named(name: str, runs: Runs) -> str:
    """The output that a limit with this name is on. It may be a place on a series, such as T(0.65)."""
    if name == ONLY_OUTPUT or name in runs.output_names:
        return name or runs.output_names[0]
    with located(f"the limit on {name!r}: "):
        if (column := column_at(name, runs.layout)) is None:
            is_place = Place.of(name) is not None
            raise InputError(
                "only a series with an axis has places; name the output without one"
                if is_place
                else "there is no such output"
            )
    return runs.output_names[column]


def read_limits(limits: Any) -> Limits:
    """The option `limits`: for each output a table of `above` and `below`, or a list of such tables."""
    if limits is None or (isinstance(limits, tuple) and all(isinstance(each[-1], Limit) for each in limits)):
        return limits or ()
    if not isinstance(limits, Mapping):
        raise InputError(f"limits must be a dict such as {{'y': {{'above': 3.0}}}}, got {limits!r}")
    found = []
    for name, entry in limits.items():
        with located(f"the limit on {name!r}: "):
            found += [(str(name), _read_limit(each)) for each in (entry if isinstance(entry, list) else [entry])]
    return tuple(dict.fromkeys(found))


def _read_limit(entry: Any) -> Limit:
    if not isinstance(entry, Mapping):
        raise InputError(f"{entry!r} has no side; write it as {{'above': {entry!r}}} or {{'below': {entry!r}}}")
    for key in entry.keys() - _SIDES:
        raise InputError(f"unknown key {key!r}; the sides are above and below")
    return Limit.of(entry.get("above"), entry.get("below"))
