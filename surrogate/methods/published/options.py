"""An option with a value for each input."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.checks import check_number
from surrogate.errors import InputError
from surrogate.inputs import Inputs


def for_each_input(name: str, value: Any, inputs: Inputs, low: float, high: float) -> FloatArray:
    """(d,) values of an option given as one number, a list in the inputs' order, or a dict by name."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if isinstance(value, Mapping):
        unknown = [key for key in value if key not in inputs.names]
        if unknown:
            raise InputError(f"{name}: no input is named {unknown[0]!r}; there are {list(inputs.names)}")
        values = [value.get(key, None if j in inputs.varying else high) for j, key in enumerate(inputs.names)]
    else:
        listed = isinstance(value, list | tuple) or np.ndim(value) > 0
        values = list(value) if listed else [value] * len(inputs)
    if len(values) != len(inputs) or any(each is None for each in values):
        raise InputError(f"{name} needs one number, or one for each of the {len(inputs)} inputs, got {value!r}")
    for each in values:
        check_number(name, each, low, high)
    return np.array(values, float)
