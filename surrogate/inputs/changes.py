"""The same inputs under other distributions, as a what-if asks for them."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs.categorical import Categorical
from surrogate.inputs.marginal import Marginal
from surrogate.inputs.space import Inputs
from surrogate.inputs.tabulate import tabulate


def changed_inputs(inputs: Inputs, changes: Any) -> Inputs:
    """changes: some inputs' names, each to a distribution or to the value that it is fixed at."""
    if not isinstance(changes, Mapping):
        raise InputError(f"a what-if is a dict from an input's name to a distribution or a value, got {changes!r}")
    marginals = dict(inputs.items())
    for name, given in changes.items():
        if name not in marginals:
            close = get_close_matches(str(name), inputs.names, 1)
            advice = f"did you mean {close[0]!r}?" if close else f"the inputs are {listed(inputs.names, 20)}"
            raise InputError(f"no input is named {name!r}; {advice}")
        is_label = marginals[name].labels and isinstance(given, str | int | float | np.generic | None)
        marginals[name] = coded_as(name, marginals[name], tabulate(name, Categorical([given]) if is_label else given))
    return replace(inputs, marginals=tuple(marginals.values()))


def coded_as(name: str, old: Marginal, new: Marginal) -> Marginal:
    """The new distribution, in the encoding that a surrogate of the old one knows."""
    fractional = new.kind == "continuous" or (new.nodes % 1).any()
    if (
        bool(old.labels) != bool(new.labels)
        or not set(new.labels) <= set(old.labels)
        or (old.kind == "integer" and len(old.nodes) > 1 and fractional and new.kind != "integer")
    ):
        raise InputError(f"input {name!r} was fitted as {old.description}, so it cannot be {new.description}")
    if new.labels:
        chances = dict(zip(new.labels, new.weights, strict=True))
        weights = np.array([chances.get(label, 0.0) for label in old.labels])
        new = replace(old, weights=weights, sample_size=0, description=new.description)
    return old if old.same_distribution(new) else new
