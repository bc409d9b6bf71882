"""What one run gave: named numbers, or the cause of its failure."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from surrogate.checks import is_code
from surrogate.simulators.values import DOUBLES, Array, Axis, Output, Values, known_count

SINGLE_OUTPUT = "y"


@dataclass(frozen=True)
class Outcome:
    values: Values = field(default_factory=Values)  # NaN where a value is missing
    several: bool = False  # the model gave a vector or a dict, be it of one number
    cause: str = ""  # one line on what went wrong
    detail: str = ""  # a traceback, or the end of a log
    lost: bool = False  # ended from outside, so perhaps through no fault of its inputs
    scratch: Path | None = field(default=None, compare=False)  # a folder to remove once this is stored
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
                outputs[name] = replace(Array.of(numbers.reshape(value.shape), value.axis), ended=value.ended)
            elif not isinstance(value, Array) and is_code(value, code):
                outputs[name] = math.nan
            else:
                continue
            hit.append(code)
        if not hit:
            return self
        cause = self.cause or f"gave the failure code {hit[0]:g}"
        return replace(self, values=Values(outputs), cause=cause, coded=self.coded or self.values)

    def shown(self, most: int = 8) -> str:
        """The first values, as a user would check them."""
        texts = [
            f"{name} {'is missing' if math.isnan(v) else f'= {v:.10g}'}"
            for name, v in islice(self.values.items(), most)
        ]
        return ", ".join(texts) + (f" and {len(self.values) - most:,} more" if len(self.values) > most else "")


def timed_out(seconds: float) -> Outcome:
    return Outcome(cause=f"timed out after {seconds:g} s")


def worker_died(detail: str) -> Outcome:
    return Outcome(cause="its worker process died", detail=detail, lost=True)


def as_mapping(returned: Any) -> Mapping | None:
    """The named parts of a dict, a named tuple or a pandas object with text labels."""
    if isinstance(returned, Mapping):
        return returned
    if hasattr(returned, "_asdict"):
        return returned._asdict()
    if hasattr(returned, "iloc") and all(isinstance(key, str) for key in returned.keys()):  # noqa: SIM118
        return dict(returned.items())
    return None


def to_outcome(returned: Any) -> Outcome:
    """Copy a number, an array, a pandas Series, or a dict of those."""
    parts = as_mapping(returned)
    try:
        values = _numbers(SINGLE_OUTPUT, returned) if parts is None else _named_numbers("", parts)
    except (TypeError, ValueError, OverflowError):
        return Outcome(cause=f"gave {reprlib.repr(returned)}, which is not a number, a vector or a dict of those")
    outcome = Outcome(Values(values), several=parts is not None or not isinstance(values.get(SINGLE_OUTPUT), float))
    if outcome.usable:
        return outcome
    shown = "NaN or infinity" if values and returned is not None else reprlib.repr(returned)
    return Outcome(cause=f"gave {shown}")


def _named_numbers(prefix: str, parts: Mapping) -> dict[str, Output]:
    values: dict[str, Output] = {}
    for key, part in parts.items():
        if isinstance(part, Mapping):
            values.update(_named_numbers(f"{prefix}{key}.", part))
        elif not isinstance(part, str):  # text beside the numbers, such as a status, is no output
            values.update(_numbers(f"{prefix}{key}", part))
    return values


def _numbers(name: str, value: Any) -> dict[str, Output]:
    if isinstance(value, int | float):
        return {name: _finite_or_nan(value)}
    import numpy as np

    if isinstance(value, str | bytes) or np.iscomplexobj(value):
        raise TypeError(name)
    array = np.ma.filled(np.ma.asarray(value).astype(float), np.nan)
    if array.ndim == 0:
        return {name: _finite_or_nan(float(array))}
    return {name: Array.of(array, _axis(value) if array.ndim == 1 else None)} if array.size else {}


def _axis(series: Any) -> Axis | None:
    """A pandas Series' index, if that holds numbers, dates or durations; the last two in seconds."""
    import numpy as np

    index = series.index if hasattr(series, "iloc") else None
    if index is None or (index := getattr(index, "to_timestamp", lambda: index)()).dtype.kind not in "iufmM":
        return None
    name, kind = str(index.name or ""), index.dtype.kind
    if kind in "mM":
        index = (index.tz_localize(None) - np.datetime64(0, "s") if kind == "M" else index).total_seconds()
    numbers = index.to_numpy(float).astype(DOUBLES)
    if not np.isfinite(numbers).all():
        raise ValueError(name)
    return Axis(numbers.tobytes(), name, kind == "M")


def _finite_or_nan(number: float) -> float:
    return float(number) if math.isfinite(number) else math.nan
