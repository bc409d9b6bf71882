"""The one checker of plain options, and the lists that messages hold."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from surrogate.errors import InputError


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf, *, optional: bool = False) -> None:
    if optional and value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        end = "up" if most == math.inf else f"to {most:,}"
        raise InputError(f"{name} must be a whole number from {least} {end}, got {value!r}")


def check_number(name: str, value: Any, low: float, high: float, *, strictly: bool = False) -> None:
    """None passes: it leaves the choice open. strictly: the ends themselves are refused."""
    real = isinstance(value, Real) and not isinstance(value, bool)
    if value is not None and not (real and (low < value < high if strictly else low <= value <= high)):
        within = f"between {low:g} and {high:g}" if strictly else f"from {low:g} to {high:g}"
        wanted = "a positive number" if (low, high) == (0, math.inf) else f"a number {within}"
        raise InputError(f"{name} must be {wanted}, got {value!r}")


def check_seed(seed: Any, *, optional: bool = False) -> None:
    check_count("seed", seed, 0, optional=optional)
    check_count("seed", seed, 0, 2**63 - 1, optional=optional)


def listed(items: Iterable[object], most: int = 5, separator: str = ", ") -> str:
    """'a, b, c and 7 more'."""
    texts = list(map(str, items))
    return separator.join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def by_cause(failures: Mapping[int, str], kind: Callable[[str], str] = str) -> dict[str, list[int]]:
    """Each cause with its runs, the commonest first. Causes of the same `kind` go under the first of them."""
    kinds: dict[str, tuple[str, list[int]]] = {}
    for run, cause in sorted(failures.items()):
        kinds.setdefault(kind(cause), (cause, []))[1].append(run)
    return dict(sorted(kinds.values(), key=lambda group: -len(group[1])))


def check_missing(missing: Any) -> list[float] | None:
    """The option `missing`, which is None where the user has not said."""
    if missing is None:
        return None
    codes = list(missing) if isinstance(missing, Iterable) else [missing]
    if isinstance(missing, str) or not all(isinstance(code, Real) and not isinstance(code, bool) for code in codes):
        raise InputError(f"missing must be a list of numbers that mark a failed run, such as [-9999], got {missing!r}")
    return list(map(float, codes))


def is_code(values: Any, code: float) -> Any:
    """Whether a number, or each of an array, is this failure code. It may have passed through a 32-bit float."""
    return abs(values - code) <= (2e-7 * abs(code) if math.isfinite(code) else -1)  # infinity is a failure anyway
