"""Distributions by name, with the parameters that a study file gives them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
from scipy import stats

from surrogate.arrays import FloatArray
from surrogate.errors import InputError, located
from surrogate.inputs.categorical import Categorical
from surrogate.inputs.special import Seed

_POSITIVE = {"sd", "log_sd", "shape", "scale", "alpha", "beta"}
_ENDS = ("low", "high")


@dataclass(frozen=True)
class Truncated:
    """A SciPy distribution between two values, under the description that its user gave it."""

    whole: Any
    low: float
    high: float
    description: str

    def support(self) -> tuple[float, float]:
        low, high = self.whole.support()
        return max(low, self.low), min(high, self.high)

    def ppf(self, below: FloatArray) -> FloatArray:
        return self._quantile(below, 1 - below)

    def isf(self, above: FloatArray) -> FloatArray:
        return self._quantile(1 - above, above)

    def _quantile(self, below: FloatArray, above: FloatArray) -> FloatArray:
        left = above * self.whole.cdf(self.low) + below * self.whole.cdf(self.high)
        right = above * self.whole.sf(self.low) + below * self.whole.sf(self.high)
        return np.clip(np.where(left < right, self.whole.ppf(left), self.whole.isf(right)), self.low, self.high)


def _lognormal(mean: float, sd: float) -> Any:
    _require(mean > 0, f"mean must be positive, got {mean}; for the mean of the logarithm write log_mean and log_sd")
    log_variance = np.log1p((sd / mean) ** 2)
    return stats.lognorm(np.sqrt(log_variance), scale=mean * np.exp(-log_variance / 2))


def _gumbel(mean: float, sd: float) -> Any:
    scale = sd * np.sqrt(6) / np.pi
    return stats.gumbel_r(mean - np.euler_gamma * scale, scale)


def _loguniform(low: float, high: float) -> Any:
    _require(low > 0, f"low must be positive for a loguniform, got {low}")
    return stats.loguniform(low, high)


def _triangular(low: float, mode: float, high: float) -> Any:
    _require(low <= mode <= high, f"mode must lie between low and high, got {mode}")
    return stats.triang((mode - low) / (high - low), low, high - low)


def _gamma(mean: float, sd: float) -> Any:
    _require(mean > 0, f"mean must be positive, got {mean}")
    return stats.gamma((mean / sd) ** 2, scale=sd**2 / mean)


def _integer(low: float, high: float) -> Any:
    return stats.randint(int(low), int(high) + 1)


# Each family's ways of being written. Where low and high are not among the keys, they truncate.
_FAMILIES: dict[str, dict[tuple[str, ...], Callable[..., Any]]] = {
    "uniform": {_ENDS: lambda low, high: stats.uniform(low, high - low)},
    "loguniform": {_ENDS: _loguniform},
    "triangular": {("low", "mode", "high"): _triangular},
    "integer": {_ENDS: _integer},
    "normal": {("mean", "sd"): stats.norm},
    "lognormal": {
        ("mean", "sd"): _lognormal,
        ("log_mean", "log_sd"): lambda mean, sd: stats.lognorm(sd, scale=np.exp(mean)),
    },
    "gumbel": {("mean", "sd"): _gumbel},
    "beta": {("alpha", "beta", *_ENDS): lambda alpha, beta, low, high: stats.beta(alpha, beta, low, high - low)},
    "gamma": {("shape", "scale"): lambda shape, scale: stats.gamma(shape, scale=scale), ("mean", "sd"): _gamma},
    "weibull": {("shape", "scale"): lambda shape, scale: stats.weibull_min(shape, scale=scale)},
}


def named_distribution(name: str, table: Mapping[str, Any]) -> Any:
    """The distribution of one entry of a study file, such as {"distribution": "normal", "mean": 50, "sd": 5}."""
    with located(f"input {name!r}: "):
        return _build(dict(table))


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


def _build(given: dict[str, Any]) -> Any:
    known = [*_FAMILIES, "categorical", "measured", "seed"]
    _require("distribution" in given, f"the key 'distribution' is missing; it is one of {', '.join(known)}")
    family = str(given.pop("distribution")).strip().lower()
    hint = "".join(f" (did you mean {close!r}?)" for close in get_close_matches(family, known, 1))
    _require(family in known, f"unknown distribution {family!r}{hint}; choose from {', '.join(known)}")
    _require(family != "measured", "measurements are read from a file, so they can be given only in a study file")
    if family == "seed":
        _require(not given, f"a seed takes no parameters, got {', '.join(given)}")
        return Seed()
    if family == "categorical":
        _require(
            "labels" in given and set(given) <= {"labels", "probabilities"},
            f"a categorical takes labels, and probabilities if they differ; got {', '.join(given) or 'neither'}",
        )
        return Categorical(**given)
    if family == "beta":
        given = {"low": 0, "high": 1} | given
    keys = _keys_of(family, given)
    _check_values(family, keys, given)
    low, high = given.get("low", -np.inf), given.get("high", np.inf)
    if low == high:
        return int(low) if family == "integer" else float(low)
    dist = _FAMILIES[family][keys](*(float(given[key]) for key in keys))
    if family == "integer":
        dist.description = f"integer from {int(low)} to {int(high)}"
        return dist
    mass = max(dist.cdf(high) - dist.cdf(low), dist.sf(low) - dist.sf(high))
    _require(mass > 1e-250, f"low and high ({low}, {high}) leave nothing of the {family} distribution")
    return Truncated(dist, low, high, f"{family}({', '.join(f'{key}={value:.10g}' for key, value in given.items())})")


def _keys_of(family: str, given: dict[str, Any]) -> tuple[str, ...]:
    forms = _FAMILIES[family]
    wanted = f"a {family} distribution takes " + ", or ".join(" and ".join(keys) for keys in forms)
    for key in given:
        _require(key in _ENDS or any(key in keys for keys in forms), f"unknown key {key!r}; {wanted}")
    matching = [keys for keys in forms if set(given) <= {*keys, *_ENDS}]
    _require(bool(matching), f"{', '.join(given)} mix two ways to describe it; {wanted}")
    missing = [key for key in matching[0] if key not in given]
    _require(not missing, f"{' and '.join(missing)} missing; {wanted}")
    return matching[0]


def _check_values(family: str, keys: tuple[str, ...], given: dict[str, Any]) -> None:
    for key, value in given.items():
        _require(
            isinstance(value, int | float) and not isinstance(value, bool), f"{key} must be a number, got {value!r}"
        )
        _require(np.isfinite(value) or (key not in keys and np.isinf(value)), f"{key} must be finite, got {value}")
        _require(key not in _POSITIVE or value > 0, f"{key} must be positive, got {value}")
        _require(family != "integer" or value % 1 == 0, f"{key} must be a whole number, got {value}")
    low, high = given.get("low", -np.inf), given.get("high", np.inf)
    _require(low <= high, f"low ({low}) is above high ({high})")
