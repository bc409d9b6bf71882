"""Read a SALib problem dict, whose `bounds` mean something else for each entry of `dists`."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
from scipy import stats

from surrogate.errors import InputError
from surrogate.inputs.named import named_distribution
from surrogate.inputs.space import default_names

_KEYS = {
    "unif": ("uniform", ("low", "high")),
    "logunif": ("loguniform", ("low", "high")),
    "norm": ("normal", ("mean", "sd")),
    "truncnorm": ("normal", ("low", "high", "mean", "sd")),
    "lognorm": ("lognormal", ("log_mean", "log_sd")),
    "triang": ("triangular", ("low", "high", "mode")),
    "weibull": ("weibull", ("shape", "scale", "location")),
}
_PROBLEM_KEYS = ("num_vars", "names", "bounds", "dists", "groups", "outputs")
_LISTS = (list, tuple, np.ndarray)
_CLOSE = 0.75  # difflib's ratio, which one slip in a key of five letters reaches


def is_problem(spec: Mapping[str, Any]) -> bool:
    return any(isinstance(spec.get(key), _LISTS) for key in ("bounds", "names"))


def read_problem(problem: Mapping[str, Any]) -> tuple[list[str], list[Any], dict[str, list[str]]]:
    """Return the names, their distributions and the groups."""
    _refuse_misspelt_keys(problem)
    if problem.get("bounds") is None:
        raise InputError("a SALib problem needs 'bounds'")
    count = len(problem["bounds"])
    defaults: dict[str, list[Any]] = {
        "names": default_names(count),
        "dists": ["unif"] * count,
        "groups": [None] * count,
    }
    lists = {key: default if problem.get(key) is None else list(problem[key]) for key, default in defaults.items()}
    lists["groups"] = lists["groups"] or defaults["groups"]
    sizes = {key: len(entries) for key, entries in lists.items()} | {"num_vars": problem.get("num_vars", count)}
    for key, size in sizes.items():
        if size != count:
            raise InputError(f"the SALib problem has {count} bounds, but {key!r} gives {size}")
    names = [str(name) for name in lists["names"]]
    groups: dict[str, list[str]] = {}
    for name, group in zip(names, lists["groups"], strict=True):
        if group not in (None, "NA"):
            groups.setdefault(str(group), []).append(name)
    return names, list(map(_distribution, names, lists["dists"], problem["bounds"])), groups


def _refuse_misspelt_keys(problem: Mapping[str, Any]) -> None:
    """Users keep notes of their own in a problem, so only a key that is close to an absent one is refused."""
    absent = [key for key in _PROBLEM_KEYS if problem.get(key) is None]
    for key in problem.keys() - set(_PROBLEM_KEYS):
        word = str(key).strip().lower()
        longer = [known for known in absent if known.removesuffix("s") in word and isinstance(problem[key], _LISTS)]
        if "dists" in absent and isinstance(problem[key], _LISTS) and _KEYS.keys() & set(map(str, problem[key])):
            longer = ["dists"]  # whatever it is called, it names distributions
        for meant in get_close_matches(word, absent, 1, _CLOSE) or longer:
            raise InputError(f"the SALib problem has the key {key!r}, which SALib does not know; write {meant!r}")


def _distribution(name: str, dist: str, bounds: Any) -> Any:
    if dist not in _KEYS:
        raise InputError(f"input {name!r}: unknown SALib distribution {dist!r}; choose from {', '.join(_KEYS)}")
    family, keys = _KEYS[dist]
    try:
        values = [float(value) for value in bounds]
    except (TypeError, ValueError):
        raise InputError(f"input {name!r}: bounds must be a list of numbers, got {bounds!r}") from None
    if len(values) == 2 and len(keys) == 3:
        values = [0.0, *values] if dist == "triang" else [*values, 0.0]
    if len(values) != len(keys):
        raise InputError(f"input {name!r}: the bounds of {dist!r} are [{', '.join(keys)}], got {values}")
    table = dict(zip(keys, values, strict=True))
    if dist == "triang":
        if not 0 <= table["mode"] <= 1:
            raise InputError(f"input {name!r}: the peak of 'triang' is a fraction of the width, got {table['mode']}")
        table["mode"] = min(table["low"] + table["mode"] * (table["high"] - table["low"]), table["high"])
    location = table.pop("location", 0)
    unshifted = named_distribution(name, {"distribution": family, **table})
    return stats.weibull_min(table["shape"], location, table["scale"]) if location else unshifted
