"""What a what-if does to the dependence among the inputs: by a new joint distribution, or under a constraint."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from surrogate.arrays import BoolArray
from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs.copula import Copula
from surrogate.inputs.correlations import check_definite, split_gaussian
from surrogate.inputs.design import sobol_points
from surrogate.inputs.following import copulas_among, is_fixed, with_followers, without_constraints
from surrogate.inputs.learned import learn_copula
from surrogate.inputs.marginal import Marginal
from surrogate.inputs.space import Inputs

_RELEARNED_POINTS = 4096


def rejoined(before: Inputs, asked: Inputs, joint: Inputs) -> Inputs:
    """`asked` has the joint's marginals, and gets its dependence. Other inputs stay tied to these as they were."""
    positions = {k: before.names.index(joint.names[k]) for k in joint.varying}
    given = _marked(before, *positions.values())
    new = tuple(_in_known_order(copula, joint, asked).placed(positions) for copula in joint.copulas)
    alone = tuple(each for each in before.copulas if not given[list(each.members)].any())
    cut = [each for each in before.copulas if each not in alone and not given[list(each.members)].all()]
    asked = replace(asked, copulas=(*alone, *new))
    if not cut:
        return asked
    block = _marked(before, *(j for each in cut for j in each.members))
    linked = [each for each in new if block[list(each.members)].any()]
    block |= _marked(before, *(j for each in linked for j in each.members))
    if any(len(each.weights) > 1 or each.constraints for each in (*cut, *linked)):
        return with_followers(before, asked, given, block)
    return replace(asked, copulas=(*copulas_among(asked, ~block), *_merged(before, cut, linked, given)))


def _marked(inputs: Inputs, *positions: int) -> BoolArray:
    return np.isin(np.arange(len(inputs)), positions)


def _in_known_order(copula: Copula, joint: Inputs, known: Inputs) -> Copula:
    """A copula sees a category's labels in their order, which must be the one that the surrogate knows."""
    labels = [known.marginals[known.names.index(joint.names[k])].labels for k in copula.members]
    codes = [
        [own.index(label) for label in joint.marginals[k].labels] for k, own in zip(copula.members, labels, strict=True)
    ]
    if all(each == sorted(each) for each in codes):
        return copula
    x = sobol_points(joint, 0, 0, _RELEARNED_POINTS)[:, copula.members]
    for column, own in zip(x.T, codes, strict=True):
        column[:] = np.take(own, column.astype(int)) if own else column
    found = learn_copula(copula.members, x)
    return replace(copula, weights=found.weights, means=found.means, covariances=found.covariances, draws=None)


def _merged(inputs: Inputs, old: list[Copula], new: list[Copula], given: BoolArray) -> tuple[Copula, ...]:
    """Gaussian copulas, in which each pair of the given inputs has its new correlation and any other its old one."""
    matrices = np.array([np.eye(len(inputs))] * 2)
    for matrix, copulas in zip(matrices, (old, new), strict=True):
        for copula in copulas:
            sds = np.sqrt(copula.covariances[0].diagonal())
            matrix[np.ix_(copula.members, copula.members)] = copula.covariances[0] / np.outer(sds, sds)
    merged = np.where(np.outer(given, given), matrices[1], matrices[0])
    check_definite(
        merged, inputs, "The pairs outside the new Joint keep their correlations; put those inputs in it too"
    )
    size = min((each.sample_size for each in (*old, *new) if each.sample_size), default=0)
    worth = min((each.effective_draws for each in (*old, *new) if each.sample_size), default=0)
    return tuple(replace(each, sample_size=size, effective_size=worth) for each in split_gaussian(merged))


def within_constraints(before: Inputs, asked: Inputs, stated: Collection[int]) -> Inputs:
    """`asked` has marginals for the stated inputs. Where a constraint holds, the others make up for them."""
    bound = {j for each in before.constrained for j in each.members.tolist()}
    # A new distribution outside the constraints moves no other input, so it is put in afterwards.
    apart = {j: asked.marginals[j] for j in stated if j not in bound and not is_fixed(asked.marginals[j])}
    given = _marked(before, *(j for j in stated if j not in apart))
    asked = _put_in(asked, {j: before.marginals[j] for j in apart})
    differs = np.array([new is not old for new, old in zip(asked.marginals, before.marginals, strict=True)])
    for each in before.constrained:
        block = _marked(before, *each.copula.members)
        if not differs[each.members].any() and not any(
            differs[j] and is_fixed(asked.marginals[j]) for j in each.copula.members
        ):
            continue
        loose = without_constraints(replace(asked, copulas=(each.copula,)))
        binding = each.plane.constraints.binding(~given[each.members])
        broken = each.plane.broken(sobol_points(loose, 0, 0, 64)[:, each.members]).any(axis=0) & ~binding
        if broken.any():
            equations = np.array(each.plane.constraints.describe([before.names[j] for j in each.members]))
            raise InputError(
                f"these changes break {listed(equations[broken], 5, ' and ')}, which holds in every draw; leave one of "
                "its inputs out of the what-if, to make up for the others, or give Joint.from_sample new draws of all"
            )
        others = copulas_among(asked, ~block)
        asked = with_followers(before, replace(asked, copulas=(*others, *loose.copulas)), given, block)
    return _put_in(asked, apart)


def _put_in(inputs: Inputs, marginals: dict[int, Marginal]) -> Inputs:
    return replace(inputs, marginals=tuple(marginals.get(j, old) for j, old in enumerate(inputs.marginals)))
