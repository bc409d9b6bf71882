"""The methods by name."""

import os
from typing import Any

from sklearn.base import clone

from surrogate.checks import check_seed
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.methods.adaptive import AdaptiveFeatures
from surrogate.methods.archive.files import read
from surrogate.methods.estimator import Estimator
from surrogate.methods.published.kernel_methods import KernelRidge, RadialELM, RandomFourierFeatures
from surrogate.methods.published.network import TrainedNetwork
from surrogate.methods.published.neurons import ELM, RVFL, SparseWeightELM
from surrogate.methods.published.sparse_random import SparseRandomFeatures

_CLASSES: tuple[type[Estimator], ...] = (
    AdaptiveFeatures,
    SparseWeightELM,
    ELM,
    RadialELM,
    RVFL,
    RandomFourierFeatures,
    SparseRandomFeatures,
    KernelRidge,
    TrainedNetwork,
)
METHODS = {method.name: method for method in _CLASSES}


def as_estimator(method: Any, inputs: Inputs, seed: int) -> Estimator:
    """A fresh estimator with checked options. One given by name draws its features with `seed`."""
    check_seed(seed)
    name = "auto" if method is None else method.strip().lower() if isinstance(method, str) else None
    if name in METHODS:
        estimator = METHODS[name]().set_params(random_state=seed)
    elif isinstance(method, Estimator):
        estimator = clone(method)
        if estimator.random_state is None:
            estimator.set_params(random_state=seed)
    else:
        raise InputError(
            f"method must be an estimator such as surrogate.ELM() or one of {', '.join(METHODS)}, got {method!r}"
        )
    estimator.check_options(inputs)
    return estimator


def load(path: str | os.PathLike[str], activation: Any = None, *, derived: Any = None) -> Estimator:
    """The fitted estimator that `save` wrote. If its activation or a derived output was a function, pass that again."""
    return read(path, METHODS, activation, derived)
