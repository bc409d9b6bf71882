"""What one run gave: named numbers, or the cause of its failure."""

import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

from surrogate.checks import is_code
from surrogate.simulators.returned import as_parts, named_outputs, outputs_of
from surrogate.simulators.values import Array, NumberInText, Output, Values, interpolation_of, known_count

SINGLE_OUTPUT = "y"


@dataclass(frozen=True)
class Outcome:
    values: Values = field(default_factory=Values)  # NaN where a value is missing
    several: bool = False  # the model gave a vector or a dict, be it of one number
    cause: str = ""  # one line on what went wrong
    detail: str = ""  # a traceback, or the end of a log
    lost: bool = False  # ended from outside, so perhaps through no fault of its inputs
    scratch: Path | None = field(default=None, compare=False)  # a folder to remove once this is stored
    seconds: float | None = field(default=None, compare=False)  # that the model took, if it was timed here
    coded: Values | None = field(default=None, compare=False)  # the values before `without` hid some
    written: frozenset[tuple[int, str]] = field(
        default=frozenset(), compare=False
    )  # a worker, and a file that it began

    @property
    def known(self) -> dict[str, float]:
        return {name: value for name, value in self.values.items() if not math.isnan(value)}

    @property
    def usable(self) -> bool:
        return any(map(known_count, self.values.outputs.values()))

    def without(self, codes: Sequence[float] | None) -> "Outcome":
        """With these failure codes taken for missing values."""
        hit, outputs = [], dict(self.values.outputs)
        for code, name in product(codes or (), outputs):
            value = outputs[name]
            if isinstance(value, Array) and (found := is_code(value.numbers, code)).any():
                numbers = value.numbers.copy()
                numbers[found] = math.nan
                outputs[name] = replace(
                    Array.of(numbers.reshape(value.shape), value.axis), ended=value.ended, frame=value.frame
                )
            elif not isinstance(value, Array) and is_code(value, code):
                outputs[name] = math.nan
            else:
                continue
            hit.append(code)
        if not hit:
            return self
        cause = self.cause or f"gave the failure code {hit[0]:g}"
        return replace(self, values=Values(outputs), cause=cause, coded=self.coded or self.values)

    def read_like(self, stored: "Outcome | None") -> "Outcome":
        """Of a repeat: its values as release 0.2.0 read them, where its stored run shows that it was read so."""
        outputs = dict(self.values.outputs)
        for name, value in self.values.outputs.items():
            earlier = stored.values.outputs.get(name) if stored else None
            if earlier is None and isinstance(value, NumberInText):
                del outputs[name]
            if earlier is None or interpolation_of(earlier) or not (read := interpolation_of(value)):
                continue
            cubics = Array.of(read.by_cubics, value.axis) if isinstance(value, Array) else read.by_cubics[0]
            # A run that was told has no record of its interpolation either, and may be of today.
            outputs[name] = min(value, cubics, key=partial(_distance, earlier))
        return replace(self, values=Values(outputs))

    def shown(self, most: int = 8) -> str:
        """The first values, as a user would check them."""
        texts = [
            f"{name} {'is missing' if math.isnan(v) else f'= {v:.10g}'}"
            for name, v in islice(self.values.items(), most)
        ]
        return ", ".join(texts) + (f" and {len(self.values) - most:,} more" if len(self.values) > most else "")


def _distance(one: Output, other: Output) -> float:
    numbers = (each.numbers.tolist() if isinstance(each, Array) else [each] for each in (one, other))
    return sum(abs(mine - theirs) for mine, theirs in zip(*numbers, strict=False) if not math.isnan(mine - theirs))


def timed_out(seconds: float) -> Outcome:
    return Outcome(cause=f"timed out after {seconds:g} s")


def worker_died(detail: str) -> Outcome:
    return Outcome(cause="its worker process died", detail=detail, lost=True)


def to_outcome(returned: Any) -> Outcome:
    """Copy a number, an array, a series or a table, or a dict of those. A part that is none is missing by itself."""
    parts = as_parts(returned)
    problems: list[str] = []
    if parts is not None:
        values = named_outputs("", parts, problems)
    else:
        values = {} if isinstance(returned, str | bytes) else outputs_of(SINGLE_OUTPUT, returned, problems)
    several = parts is not None or not isinstance(values.get(SINGLE_OUTPUT), float)
    outcome = Outcome(Values(values), several, cause="; ".join(problems))
    if outcome.usable:
        return outcome
    if problems or isinstance(returned, str | bytes):
        return Outcome(cause=f"gave {reprlib.repr(returned)}, which is not a number, a vector or a dict of those")
    shown = "NaN or infinity" if values and returned is not None else reprlib.repr(returned)
    return Outcome(cause=f"gave {shown}")
