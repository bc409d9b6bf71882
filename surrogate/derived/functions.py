"""The functions that an expression may call."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from surrogate.derived import along_axis
from surrogate.derived.values import Value, pointwise
from surrogate.errors import InputError


class Function(NamedTuple):
    call: Callable[..., Value]
    arguments: int | None  # None for any number of them


def _over_all(reduction: Callable[..., np.ndarray]) -> Callable[[Value], Value]:
    return lambda value: Value(reduction(value.flat, axis=1))


def _extreme(pairwise: np.ufunc, *values: Value) -> Value:
    if len(values) == 1:
        return _over_all(pairwise.reduce)(*values)
    if any(each.shape for each in values):  # spreadsheets would give one number, and Fortran one for each point
        name = pairwise.__name__
        raise InputError(
            f"{name[:3]}() of several arguments takes single numbers. Write {name}(a, b) for each point, or "
            f"{name[:3]}({name[:3]}(a), b) for one number"
        )
    return reduce(partial(pointwise, pairwise), values)


def _mean(value: Value) -> Value:
    """A solver takes more steps where more happens, so the mean of its own steps would lean towards those."""
    return along_axis.axis_mean(value) if value.has_own_steps else _over_all(np.mean)(value)


def _rms(value: Value) -> Value:
    return pointwise(np.sqrt, _mean(pointwise(np.square, value)))


def _std(value: Value) -> Value:
    return _rms(pointwise(np.subtract, value, _mean(value)))


def _where(condition: np.ndarray, if_so: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, if_so, otherwise))


_OF_ONE = (
    *("abs", "sqrt", "exp", "log", "log10", "log2", "sign", "floor", "ceil", "round", "degrees", "radians"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh"),
)
_OF_TWO = ("minimum", "maximum", "hypot", "atan2", "arctan2")

FUNCTIONS: dict[str, Function] = {
    "max": Function(partial(_extreme, np.maximum), None),
    "min": Function(partial(_extreme, np.minimum), None),
    "mean": Function(_mean, 1),
    "sum": Function(_over_all(np.sum), 1),
    "rms": Function(_rms, 1),
    "std": Function(_std, 1),
    "norm": Function(_over_all(np.linalg.norm), 1),
    "at": Function(along_axis.at, 2),
    "integral": Function(along_axis.integral, 1),
    "time_above": Function(along_axis.time_above, 2),
    "time_below": Function(along_axis.time_below, 2),
    "first_above": Function(along_axis.first_above, 2),
    "first_below": Function(along_axis.first_below, 2),
    "where": Function(partial(pointwise, _where), 3),
    "clip": Function(partial(pointwise, np.clip), 3),
    **{name: Function(partial(pointwise, getattr(np, name)), 1) for name in _OF_ONE},
    **{name: Function(partial(pointwise, getattr(np, name)), 2) for name in _OF_TWO},
}
CONSTANTS = {"pi": np.pi}
