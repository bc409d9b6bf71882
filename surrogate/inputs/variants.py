"""Variants of some inputs, carried through the what-ifs that led to them."""

from collections.abc import Callable
from dataclasses import replace

from surrogate.inputs.conditioning import conditioned
from surrogate.inputs.space import Inputs


def variants_of(inputs: Inputs, vary: Callable[[Inputs], list[Inputs]]) -> list[Inputs]:
    """For a what-if, the inputs that it began with are varied, and each variant is then changed as they were.

    vary: gives as many variants each time, with their copulas in the same order.
    """
    if inputs.origin is None:
        return vary(inputs)
    before, changed, _, stated = inputs.origin
    new = replace(changed, copulas=tuple(each for each in changed.copulas if each not in before.copulas), origin=None)
    kept = [each is before.marginals[j] and not new.copula_of(j) for j, each in enumerate(changed.marginals)]
    found = []
    for old, own in zip(variants_of(before, vary), vary(new), strict=True):
        marginals = tuple((old if is_kept else own).marginals[j] for j, is_kept in enumerate(kept))
        varied = dict(zip((*before.copulas, *new.copulas), (*old.copulas, *own.copulas), strict=True))
        copulas = tuple(varied[each] for each in changed.copulas)
        found.append(conditioned(replace(inputs, marginals=marginals, copulas=copulas, origin=None), old, stated))
    return found
