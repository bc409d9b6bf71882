"""The same inputs under other distributions, as a what-if asks for them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import reduce
from typing import Any

import numpy as np

from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs.categorical import Categorical
from surrogate.inputs.conditioning import conditioned
from surrogate.inputs.forms import Declared, Member, as_inputs, by_names
from surrogate.inputs.joint_changes import rejoined, within_constraints
from surrogate.inputs.libraries import is_joint
from surrogate.inputs.marginal import SEED, Marginal
from surrogate.inputs.space import Inputs, Origin
from surrogate.inputs.tabulate import tabulate

_FURTHEST = 1e15  # in an input's old sds; out there, a float cannot tell its old values apart


@dataclass(frozen=True)
class Changes:
    """What one what-if or a chain of them asks for, by the inputs' names."""

    joints: tuple[dict[str, Member], ...]  # each replaces the marginals of its inputs and their dependence, in turn
    marginals: dict[str, Marginal]  # fixed values and new distributions, which come after those

    @classmethod
    def of(cls, declared: Mapping[str, Marginal | Member]) -> "Changes":
        """In `{**joint, "a": 1}` the value has taken the place of the joint's own a, whose dependence still holds."""
        joints: dict[Inputs, dict[str, Member]] = {}
        for name, each in declared.items():
            if isinstance(each, Member):
                joints.setdefault(each.joint, {})[name] = each
        overridden = {joint: _overridden(joint, members, declared) for joint, members in joints.items()}
        in_turn = sorted(joints, key=lambda joint: -sum(isinstance(declared[n], Member) for n in overridden[joint]))
        whole = [members for joint in in_turn if len(members := joints[joint] | overridden[joint]) > 1]
        marginals = {
            name: each.marginal if isinstance(each, Member) else each
            for name, each in declared.items()
            if not any(members.get(name) is each for members in whole)
        }
        return cls(tuple(whole), marginals)

    def then(self, later: "Changes") -> "Changes":
        """Both, of which the later ones win."""
        joints = [old for old in self.joints if not any(old.keys() <= new.keys() for new in later.joints)]
        marginals = {name: old for name, old in self.marginals.items() if not any(name in new for new in later.joints)}
        return Changes((*joints, *later.joints), marginals | later.marginals)


def _overridden(joint: Inputs, members: Mapping[str, Member], declared: Collection[str]) -> dict[str, Member]:
    """The joint's inputs for which something else was declared, if its members stand under their own names."""
    if any(joint.names[each.position] != name for name, each in members.items()):
        return {}
    others = (k for k in joint.varying if joint.names[k] in declared and joint.names[k] not in members)
    return {joint.names[k]: Member(joint, k) for k in others}


def changed_inputs(inputs: Inputs, changes: Any) -> Inputs:
    """changes: some inputs' names, each to a distribution or to the value that it is fixed at; or a joint of some.

    Conditioning cannot be undone, so a what-if of a what-if starts again from the first inputs, with all changes.
    """
    first, asked = inputs, Changes.of(_declared(inputs, changes))
    if inputs.earlier_changes:
        first, earlier = inputs.earlier_changes
        asked = earlier.then(asked)
    before = reduce(_with_joint, asked.joints, first)
    stated = frozenset(map(before.names.index, asked.marginals))
    changed = within_constraints(before, _with_marginals(before, asked.marginals), stated)
    origin = Origin(before, changed, conditioned(changed, before, stated), stated)
    return replace(origin.conditioned, groups=inputs.groups, origin=origin, earlier_changes=(first, asked))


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


def _with_marginals(inputs: Inputs, new: Mapping[str, Marginal]) -> Inputs:
    marginals = (coded_as(name, old, new[name]) if name in new else old for name, old in inputs.items())
    return replace(inputs, marginals=tuple(marginals))


def _with_joint(inputs: Inputs, members: Mapping[str, Member]) -> Inputs:
    asked = _with_marginals(inputs, {name: each.marginal for name, each in members.items()})
    found = rejoined(inputs, asked, as_inputs(members))
    return replace(found, origin=Origin(inputs, found, found)) if inputs.differences(found) else inputs


def unmoved_partners(inputs: Inputs) -> dict[str, list[str]]:
    """For each input that a what-if gave a new distribution, those that depend on it and yet keep their own."""
    if inputs.origin is None:
        return {}
    before, _, _, stated = inputs.origin
    constrained = {j for block in before.constrained for j in block.members.tolist()}  # the others make up for these
    found = {}
    for j in sorted(stated - constrained):
        if (copula := inputs.copula_of(j)) and inputs.marginals[j] is not before.marginals[j]:
            tied = copula.covariances[:, copula.members.index(j)].any(axis=0)
            if partners := [inputs.names[i] for i in np.array(copula.members)[tied].tolist() if i not in stated]:
                found[inputs.names[j]] = partners
    return found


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
