"""The same inputs under other distributions, as a what-if asks for them."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from surrogate.arrays import FloatArray
from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs.categorical import Categorical
from surrogate.inputs.marginal import SEED, Marginal, middle_scores
from surrogate.inputs.quadrature import SCORES
from surrogate.inputs.space import Inputs
from surrogate.inputs.tabulate import from_quantiles, tabulate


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
    changed = replace(inputs, marginals=tuple(marginals.values()))
    for j, marginal in enumerate(changed.marginals):
        if changed.copula_of(j) and np.count_nonzero(marginal.weights) == 1:
            changed = _given(changed, inputs, j)
    return changed


def _given(changed: Inputs, before: Inputs, j: int) -> Inputs:
    """Once a dependent input is known, the others of its copula are distributed as they are at that value."""
    old = changed.copula_of(j)
    assert old is not None
    score = before.marginals[j].score(changed.marginals[j].nodes[[changed.marginals[j].weights.argmax()]])
    first = before.copula_of(j)
    assert first is not None
    new, marginals = (
        old.given(old.members.index(j), first.latent(first.members.index(j), score).item()),
        list(changed.marginals),
    )
    for k, member in enumerate(new.members):
        if np.count_nonzero(marginals[member].weights) > 1:
            scores = old.scores(old.members.index(member), new.latent(k, SCORES))
            marginals[member] = _moved(marginals[member], scores, f" given {changed.names[j]}")
    copulas = tuple(
        each for each in (new if each is old else each for each in changed.copulas) if len(each.members) > 1
    )
    return replace(changed, marginals=tuple(marginals), copulas=copulas)


def _moved(marginal: Marginal, scores: FloatArray, remark: str) -> Marginal:
    """The distribution whose quantiles at SCORES are this one's at `scores`."""
    description = marginal.description + remark
    if marginal.enumerated:
        edges = np.interp(ndtri(np.minimum(np.cumsum(marginal.weights), 1)), scores, ndtr(SCORES), right=1)
        return replace(
            marginal,
            weights=(weights := np.diff(edges, prepend=0)),
            scores=middle_scores(weights),
            description=description,
        )
    values = marginal.from_score(scores)
    found = from_quantiles(
        lambda unit: np.interp(ndtri(unit), SCORES, values), description, marginal.low, marginal.high
    )
    return found if found.enumerated else replace(found, kind=marginal.kind, exact_quantile=None)


def coded_as(name: str, old: Marginal, new: Marginal) -> Marginal:
    """The new distribution, in the encoding that a surrogate of the old one knows."""
    fractional = new.kind == "continuous" or (new.nodes % 1).any()
    if (
        bool(old.labels) != bool(new.labels)
        or (old.kind == SEED) != (new.kind == SEED)
        or not set(new.labels) <= set(old.labels)
        or (old.kind == "integer" and len(old.nodes) > 1 and fractional and new.kind != "integer")
    ):
        raise InputError(f"input {name!r} was fitted as {old.description}, so it cannot be {new.description}")
    if new.labels:
        chances = dict(zip(new.labels, new.weights, strict=True))
        weights = np.array([chances.get(label, 0.0) for label in old.labels])
        new = replace(old, weights=weights, sample_size=0, description=new.description)
    return old if old.same_distribution(new) else new
