"""The neurons' activations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.errors import InputError

Function = Callable[[FloatArray], FloatArray]
Activation = str | Function


def _sigmoid(t: FloatArray) -> FloatArray:
    values = np.tanh(t / 2)  # several times faster than scipy.special.expit
    values += 1
    values /= 2
    return values


_FUNCTIONS_AND_SLOPES: dict[str, tuple[Function, Function]] = {
    "exp": (np.exp, np.exp),
    "sine": (np.sin, np.cos),
    "cosine": (np.cos, lambda t: -np.sin(t)),
    "tanh": (np.tanh, lambda t: 1 - np.tanh(t) ** 2),
    "sigmoid": (_sigmoid, lambda t: (1 - np.tanh(t / 2) ** 2) / 4),
    "relu": (lambda t: np.maximum(t, 0), lambda t: (t > 0).astype(float)),
}
_ALIASES = {"sin": "sine", "cos": "cosine", "logistic": "sigmoid"}
_STEP = 1e-5


def read_activation(activation: Any) -> Activation:
    """Check the option, and give a name its usual spelling."""
    if callable(activation):
        activate(activation, np.linspace(-10, 10, 42).reshape(6, 7))
        return activation
    name = str(activation).strip().lower()
    name = _ALIASES.get(name, name)
    if name not in _FUNCTIONS_AND_SLOPES:
        names = ", ".join(_FUNCTIONS_AND_SLOPES)
        raise InputError(f"activation must be a function or one of {names}, got {activation!r}")
    return name


def activate(activation: Activation, t: FloatArray) -> FloatArray:
    if isinstance(activation, str):
        return _FUNCTIONS_AND_SLOPES[activation][0](t)
    demand = f"activation {getattr(activation, '__name__', activation)!r} must turn an array into as many real numbers"
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(activation(t.copy()))  # a user's function may work in place
    except (TypeError, ValueError) as error:
        raise InputError(f"{demand}, as numpy.tanh does, but raised: {error}") from error
    if values.shape != t.shape or values.dtype.kind not in "biuf":
        raise InputError(f"{demand}, but gave {values.dtype} of shape {values.shape} for shape {t.shape}")
    usable = np.abs(values.astype(float)) < 1e100
    if not usable.all():
        raise InputError(f"{demand} of moderate size, but gave {values[~usable][0]} at {t[~usable][0]:.3g}")
    return values.astype(float, copy=False)


def slope(activation: Activation, t: FloatArray) -> FloatArray:
    if isinstance(activation, str):
        return _FUNCTIONS_AND_SLOPES[activation][1](t)
    return (activate(activation, t + _STEP) - activate(activation, t - _STEP)) / (2 * _STEP)
