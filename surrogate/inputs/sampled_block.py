"""The dependence among inputs that come as draws: a copula, with the linear constraints that all the draws meet."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs.constraints import Constraints, describe_equation
from surrogate.inputs.copula import Copula
from surrogate.inputs.curved_relations import curved_relation
from surrogate.inputs.design import sobol_scores
from surrogate.inputs.linear_relations import Relation, linear_relations
from surrogate.inputs.plane import ConstrainedBlock
from surrogate.inputs.space import Inputs

_TRIED_POINTS, _STRETCH = 2048, 3  # to show that counts can be kept whole, also far out


def checked_relations(inputs: Inputs, x: FloatArray) -> list[Relation]:
    """The linear relations among draws x (n, d). Any other exact relation is refused."""
    relations = relations_among(inputs, x)
    free = [j for j in _numeric(inputs, x) if j not in {each.follower for each in relations}]
    if tied := curved_relation(x[:, free]):
        names = listed((repr(inputs.names[free[k]]) for k in tied), 20)
        raise InputError(
            f"the columns {names} meet an exact relation in every draw, and only a linear one can be kept. Leave one "
            "of them out and compute it inside the model, or give draws of what they all follow from, such as an angle"
        )
    return relations


def relations_among(inputs: Inputs, x: FloatArray) -> list[Relation]:
    """With a place for every input."""
    numeric = _numeric(inputs, x)
    if len(numeric) < 2:
        return []
    spread_out = np.eye(len(inputs) + 1)[[*numeric, -1]]
    return [
        Relation(each.equation @ spread_out, numeric[each.follower], each.counts @ spread_out[:-1, :-1] > 0)
        for each in linear_relations(x[:, numeric])
    ]


def _numeric(inputs: Inputs, x: FloatArray) -> list[int]:
    return [j for j, marginal in enumerate(inputs.marginals) if not marginal.labels and np.ptp(x[:, j]) > 0]


def with_block(inputs: Inputs, copula: Copula, relations: list[Relation], x: FloatArray) -> Inputs:
    """The inputs with one more copula, which was learned from the draws x and is to keep these relations."""
    if not relations:
        return replace(inputs, copulas=(*inputs.copulas, copula))
    constraints = Constraints(np.array([each.equation for each in relations]), x.min(axis=0) >= 0)
    counts = np.any([each.counts for each in relations], axis=0)
    # A fraction that was rounded to a few values lies between them.
    marginals = tuple(
        replace(each, kind="continuous", enumerated=False) if involved and not is_count else each
        for each, involved, is_count in zip(inputs.marginals, constraints.involved, counts, strict=True)
    )
    copula = replace(copula, constraints=constraints.among(copula.members))
    found = replace(inputs, marginals=marginals, copulas=(*inputs.copulas, copula))
    if counts.any():
        _check_counts(found, ConstrainedBlock(copula, marginals), [each for each in relations if each.counts.any()])
    return found


def _check_counts(inputs: Inputs, block: ConstrainedBlock, relations: list[Relation]) -> None:
    """Counts can be rounded one after another where they only add and subtract, and seldom otherwise."""
    points = block.values(_STRETCH * sobol_scores(len(inputs), _TRIED_POINTS, 0))
    if block.plane.broken(points).any():
        equations = listed((describe_equation(each.equation, inputs.names) for each in relations), 5, "; ")
        raise InputError(
            f"every draw has {equations}, which cannot be kept while whole numbers stay whole; "
            f"leave out {inputs.names[relations[0].follower]!r} or another of these, and compute it inside the model"
        )
