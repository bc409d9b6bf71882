"""The four forms in which users give inputs: a dict, a list, a chaospy joint and a SALib problem."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from surrogate.errors import InputError
from surrogate.inputs.limits import check_size
from surrogate.inputs.salib_problem import is_problem, read_problem
from surrogate.inputs.space import Inputs, default_names
from surrogate.inputs.tabulate import from_chaospy, is_chaospy, tabulate

_DEPENDENT = "dependent inputs are not supported; give independent inputs, and derive the others inside the model"


def as_inputs(spec: Any, groups: Mapping[str, Iterable[str]] | None = None) -> Inputs:
    """Check and tabulate inputs. `groups` replaces any that the inputs bring."""
    if isinstance(spec, Inputs):
        return spec if groups is None else spec.grouped(groups)
    own_groups: Mapping[str, Iterable[str]] = {}
    by_name, named = False, isinstance(spec, Mapping)
    if named and is_problem(spec):
        names, declared, own_groups = read_problem(spec)
    elif named:
        names, declared, by_name = list(spec), list(spec.values()), True
    elif is_chaospy(spec) or isinstance(spec, list | tuple):
        check_size(0, len(spec))
        names, declared = default_names(len(spec)), _split_joint(spec) if is_chaospy(spec) else list(spec)
    else:
        raise InputError(
            f"inputs must be a dict or list of distributions, a chaospy.J or a SALib problem, got {type(spec).__name__}"
        )
    check_size(0, len(names))
    marginals = tuple(map(tabulate, names, declared))
    _refuse_shared_randomness(declared)
    inputs = Inputs(tuple(names), marginals, by_name=by_name, named=named)
    if not inputs.varying:
        raise InputError("no input varies; give at least one a distribution")
    return inputs.grouped(own_groups if groups is None else groups)


def _refuse_shared_randomness(declared: list[Any]) -> None:
    distinct = {id(each): each for each in declared if is_chaospy(each)}
    if len(distinct) > 1:
        import chaospy

        try:
            dependent = chaospy.J(*distinct.values()).stochastic_dependent
        except chaospy.StochasticallyDependentError:
            dependent = True
        if dependent:
            raise InputError(_DEPENDENT)


def _split_joint(joint: Any) -> list[Any]:
    count = len(joint)
    if not joint.stochastic_dependent:
        return [joint] if count == 1 else [joint[j] for j in range(count)]

    # chaospy calls even a diagonal MvNormal dependent, so see whether any input moves with another.
    unit = np.random.default_rng(0).uniform(0.05, 0.95, (count, 16))
    try:
        together = joint.inv(unit)
    except ValueError:
        raise InputError(_DEPENDENT) from None
    marginals = [from_chaospy(joint, j) for j in range(count)]
    for j, marginal in enumerate(marginals):
        if not np.allclose(marginal.quantile(unit[j]), together[j], rtol=0, atol=1e-8 * marginal.spread):
            raise InputError(f"input 'x{j + 1}' depends on another: {_DEPENDENT}")
    return marginals
