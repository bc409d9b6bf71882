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
from surrogate.inputs.forms import Declared, Member, as_inputs, by_names
from surrogate.inputs.joint_changes import rejoined, within_constraints
from surrogate.inputs.libraries import is_joint
from surrogate.inputs.marginal import SEED, Marginal, ScoreTable, middle_scores
from surrogate.inputs.quadrature import SCORES
from surrogate.inputs.space import Inputs, Origin
from surrogate.inputs.tabulate import from_quantiles, tabulate

_FURTHEST = 1e15  # in an input's old sds; out there, a float cannot tell its old values apart


def changed_inputs(inputs: Inputs, changes: Any) -> Inputs:
    """changes: some inputs' names, each to a distribution or to the value that it is fixed at; or a joint of some."""
    declared = _declared(inputs, changes)
    if inputs.earlier_changes:  # an input that was fixed has left its constraint, which must hold for a new value too
        inputs, earlier = inputs.earlier_changes
        declared = earlier | declared
    together = {name: each for name, each in declared.items() if isinstance(each, Member)}
    before = inputs
    if len(together) > 1:
        before = rejoined(inputs, _with_marginals(inputs, together), as_inputs(together))
        before = replace(before, origin=Origin(inputs, before, before)) if inputs.differences(before) else inputs
    changed = _with_marginals(
        before, {name: each for name, each in declared.items() if len(together) < 2 or name not in together}
    )
    changed = within_constraints(before, changed)
    origin = Origin(before, changed, conditioned(changed, before))
    changed = replace(origin.conditioned, origin=origin)
    return replace(changed, earlier_changes=(inputs, declared) if before.constrained or inputs.constrained else None)


def _declared(inputs: Inputs, changes: Any) -> dict[str, Marginal | Member]:
    """By name. A Member is an input that varies, and comes with the dependence of its joint distribution."""
    if isinstance(changes, Declared) or is_joint(changes):
        joint = as_inputs(changes)
        if not joint.named and len(joint) != len(inputs):
            raise InputError(
                f"the joint distribution has {len(joint)} variables without names, for {len(inputs)} inputs; "
                "name them, as in {('a', 'b'): joint}"
            )
        changes = {name: Member(joint, j) for j, name in enumerate(joint.names if joint.named else inputs.names)}
    if not isinstance(changes, Mapping):
        raise InputError(
            f"a what-if is a Joint, or a dict from an input's name to a distribution or a value, got {changes!r}"
        )
    marginals, found = dict(inputs.items()), {}
    for name, given in zip(*by_names(changes), strict=True):
        if name not in marginals:
            close = get_close_matches(str(name), inputs.names, 1)
            advice = f"did you mean {close[0]!r}?" if close else f"the inputs are {listed(inputs.names, 20)}"
            raise InputError(f"no input is named {name!r}; {advice}")
        if name in found:
            raise InputError(f"the what-if changes {name!r} twice; keep one")
        if isinstance(given, Member):
            found[name] = given if given.position in given.joint.varying else given.marginal
        else:
            is_label = marginals[name].labels and isinstance(given, str | int | float | np.generic | None)
            found[name] = tabulate(name, Categorical([given]) if is_label else given)
    return found


def _with_marginals(inputs: Inputs, declared: Mapping[str, Marginal | Member]) -> Inputs:
    marginals = dict(inputs.items())
    for name, each in declared.items():
        marginals[name] = coded_as(name, marginals[name], each.marginal if isinstance(each, Member) else each)
    return replace(inputs, marginals=tuple(marginals.values()))


def conditioned(changed: Inputs, before: Inputs) -> Inputs:
    """On each dependent input that is now fixed."""
    for j, marginal in enumerate(changed.marginals):
        if changed.copula_of(j) and np.count_nonzero(marginal.weights) == 1:
            changed = _given(changed, before, j)
    return changed


def _given(changed: Inputs, before: Inputs, j: int) -> Inputs:
    """Once a dependent input is known, the others of its copula are distributed as they are at that value."""
    old = changed.copula_of(j)
    assert old is not None
    score = before.marginals[j].rank_score(changed.marginals[j].nodes[[changed.marginals[j].weights.argmax()]])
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
    if isinstance(marginal, ScoreTable):
        return replace(marginal, nodes=values)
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
    if max(abs(new.mean - old.mean), new.spread) / _FURTHEST > (old.spread or abs(old.mean) or 1) and not new.labels:
        raise InputError(
            f"input {name!r} was fitted as {old.description}, and {new.description} is too far from that to compute "
            "with; check its units, or start a study there"
        )
    if new.labels:
        chances = dict(zip(new.labels, new.weights, strict=True))
        weights = np.array([chances.get(label, 0.0) for label in old.labels])
        recoded = replace(old, weights=weights, description=new.description)
        new = replace(recoded, sample_size=new.sample_size, effective_size=new.effective_size)
    return old if old.same_distribution(new) else new
