"""What one run gave: named numbers, or the cause of its failure."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from surrogate.checks import is_code

SINGLE_OUTPUT = "y"


@dataclass(frozen=True)
class Outcome:
    values: dict[str, float] = field(default_factory=dict)  # NaN where a value is missing
    several: bool = False  # the model gave a vector or a dict, be it of one number
    cause: str = ""  # one line on what went wrong
    detail: str = ""  # a traceback, or the end of a log
    lost: bool = False  # ended from outside, so perhaps through no fault of its inputs
    scratch: Path | None = field(default=None, compare=False)  # a folder to remove once this is stored
    codes: dict[str, float] = field(default_factory=dict, compare=False)  # the values that `without` has hidden
    written: frozenset[tuple[int, str]] = field(
        default=frozenset(), compare=False
    )  # a worker, and a file that it began

    @property
    def known(self) -> dict[str, float]:
        return {name: value for name, value in self.values.items() if not math.isnan(value)}

    @property
    def usable(self) -> bool:
        return not all(map(math.isnan, self.values.values()))

    def without(self, codes: Sequence[float] | None) -> "Outcome":
        """With these failure codes taken for missing values."""
        hit = {name: code for code in codes or () for name, value in self.values.items() if is_code(value, code)}
        if not hit:
            return self
        cause = self.cause or f"gave the failure code {next(iter(hit.values())):g}"
        hidden = self.codes | {name: self.values[name] for name in hit}
        return replace(self, values=self.values | dict.fromkeys(hit, math.nan), cause=cause, codes=hidden)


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
    if hasattr(returned, "iloc") and all(isinstance(key, str) for key, _ in returned.items()):
        return dict(returned.items())
    return None


def to_outcome(returned: Any) -> Outcome:
    """Copy a number, a vector, or a dict of those, into flat named numbers."""
    parts = as_mapping(returned)
    try:
        values = _numbers(SINGLE_OUTPUT, returned) if parts is None else _named_numbers("", parts)
    except (TypeError, ValueError, OverflowError):
        return Outcome(cause=f"gave {reprlib.repr(returned)}, which is not a number, a vector or a dict of those")
    outcome = Outcome(values, several=parts is not None or SINGLE_OUTPUT not in values)
    if outcome.usable:
        return outcome
    shown = "NaN or infinity" if values and returned is not None else reprlib.repr(returned)
    return Outcome(cause=f"gave {shown}")


def _named_numbers(prefix: str, parts: Mapping) -> dict[str, float]:
    values = {}
    for key, part in parts.items():
        if isinstance(part, Mapping):
            values.update(_named_numbers(f"{prefix}{key}.", part))
        elif not isinstance(part, str):  # text beside the numbers, such as a status, is no output
            values.update(_numbers(f"{prefix}{key}", part))
    return values


def _numbers(name: str, value: Any) -> dict[str, float]:
    if isinstance(value, int | float):
        return {name: _finite_or_nan(value)}
    import numpy as np

    if isinstance(value, str | bytes) or np.iscomplexobj(value):
        raise TypeError(name)
    array = np.ma.filled(np.ma.asarray(value).astype(float), np.nan)
    if array.ndim == 0:
        return {name: _finite_or_nan(float(array))}
    return {f"{name}[{k}]": _finite_or_nan(number) for k, number in enumerate(np.ravel(array).tolist())}


def _finite_or_nan(number: float) -> float:
    return float(number) if math.isfinite(number) else math.nan
