"""The forms in which users give inputs: a dict, a list, a library's joint distribution, a SALib problem, a Joint."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from surrogate.errors import InputError, located
from surrogate.inputs.copula import Copula
from surrogate.inputs.libraries import is_joint, own_names, split_joint
from surrogate.inputs.limits import check_size
from surrogate.inputs.marginal import Marginal, Role
from surrogate.inputs.salib_problem import is_problem, read_problem
from surrogate.inputs.space import Inputs, default_names
from surrogate.inputs.tabulate import is_chaospy, is_openturns, tabulate


class Declared:
    """What a user holds that has been checked already."""

    inputs: Inputs


@dataclass(frozen=True, eq=False)
class Member:
    """One input of a joint distribution. It keeps its dependence on those of the others that stand beside it."""

    joint: Inputs
    position: int

    @property
    def marginal(self) -> Marginal:
        return self.joint.marginals[self.position]


def as_inputs(spec: Any, groups: Mapping[str, Iterable[str]] | None = None) -> Inputs:
    """Check and tabulate inputs. `groups` replaces any that the inputs bring."""
    spec = spec.inputs if isinstance(spec, Declared) else spec
    if isinstance(spec, Inputs):
        return spec if groups is None else spec.grouped(groups)
    own_groups: Mapping[str, Iterable[str]] = {}
    by_name, named = False, isinstance(spec, Mapping)
    if named and is_problem(spec):
        names, declared, own_groups = read_problem(spec)
    elif named:
        check_size(0, len(spec))
        (names, declared), by_name = by_names(spec), True
    elif is_chaospy(spec) or is_openturns(spec) or is_joint(spec) or isinstance(spec, list | tuple):
        entries = spec if isinstance(spec, list | tuple) else [spec]
        check_size(0, len(entries))
        declared = [member for entry in _with_shared_randomness(list(entries)) for member in _members(entry)]
        names = [name for entry in entries for name in own_names(entry)]
        named = len(set(names)) == len(names) == len(declared)
        names = names if named else default_names(len(declared))
    else:
        raise InputError(
            "inputs must be a dict or list of distributions, a joint distribution or a SALib problem, "
            f"got {type(spec).__name__}"
        )
    check_size(0, len(names))
    marginals = tuple(
        each.marginal if isinstance(each, Member) else tabulate(name, each)
        for name, each in zip(names, declared, strict=True)
    )
    inputs = Inputs(tuple(names), marginals, by_name=by_name, named=named, copulas=_copulas(names, declared))
    if not inputs.varying and inputs.is_seeded:
        raise InputError(
            f"only the seed {inputs.named_with(Role.SEED)[0]!r} varies, so all of the variance would be its noise; "
            "give at least one other input a distribution"
        )
    if not inputs.varying:
        raise InputError("no input varies; give at least one a distribution")
    return inputs.grouped(own_groups if groups is None else groups)


def by_names(spec: Mapping[Any, Any]) -> tuple[list[str], list[Any]]:
    """A tuple of names takes a joint distribution of as many: by position, unless its variables have those names."""
    names: list[str] = []
    declared: list[Any] = []
    for key, entry in zip(spec, _with_shared_randomness(list(spec.values())), strict=True):
        own = list(key) if isinstance(key, tuple) else [key]
        with located(f"input {key!r}: "):
            members = _members(entry)
            if len(members) != len(own):
                raise InputError(
                    f"the distribution has {len(members)} variables; name them all, as in {{('a', 'b'): joint}}"
                )
        theirs = list(entry.inputs.names) if isinstance(entry, Declared) and entry.inputs.named else own_names(entry)
        if set(theirs) == set(own):
            members = [members[theirs.index(name)] for name in own]
        names, declared = names + own, declared + members
    return names, declared


def _members(entry: Any) -> list[Any]:
    if isinstance(entry, Declared):
        joint = entry.inputs
    elif is_joint(entry):
        marginals, copulas = split_joint(entry)
        joint = Inputs(tuple(default_names(len(marginals))), tuple(marginals), copulas=copulas)
    else:
        return [entry]
    return [Member(joint, j) for j in range(len(joint))]


def _with_shared_randomness(entries: list[Any]) -> list[Any]:
    """chaospy's distributions may be built from one another, and are then one joint distribution."""
    distinct = {id(each): each for each in entries if is_chaospy(each) and len(each) == 1}
    if len(distinct) < 2:
        return entries
    import chaospy

    try:
        joint = chaospy.J(*distinct.values())
    except chaospy.StochasticallyDependentError:
        raise InputError("a chaospy input follows wholly from others; compute it inside the model") from None
    members = dict(zip(distinct, _members(joint), strict=True)) if joint.stochastic_dependent else {}
    return [members.get(id(each), each) for each in entries]


def _copulas(names: list[str], declared: list[Any]) -> tuple[Copula, ...]:
    places: dict[Inputs, dict[int, int]] = {}
    for j, each in enumerate(declared):
        if isinstance(each, Member) and (first := places.setdefault(each.joint, {}).setdefault(each.position, j)) != j:
            raise InputError(f"{names[first]!r} and {names[j]!r} are one variable of a joint distribution; keep one")
    found = (copula.placed(positions) for joint, positions in places.items() for copula in joint.copulas)
    return tuple(copula for copula in found if len(copula.members) > 1)
