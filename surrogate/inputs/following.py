"""A what-if in which some dependent inputs are given, and no closed form says how the others follow them.

That is so under a constraint, and where a learned copula is joined to another. The others are drawn given the changed
ones, and their joint distribution is learned from those points as from any sample.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from surrogate.arrays import BoolArray, FloatArray
from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs.copula import Copula
from surrogate.inputs.design import sobol_scores
from surrogate.inputs.empirical import sample_marginal
from surrogate.inputs.latent import latent_of, redrawn
from surrogate.inputs.learned import NEAR_POWER, learn_copula
from surrogate.inputs.marginal import Marginal, middle_scores
from surrogate.inputs.plane import ConstrainedBlock
from surrogate.inputs.sampled_block import relations_among, with_block
from surrogate.inputs.space import Inputs
from surrogate.inputs.tabulate import from_library

_POINTS, _COPULA_POINTS = 16_384, 2048  # they are spread evenly, so they are worth several times as many draws
_MOST_IMPOSSIBLE = 0.01  # of a new distribution: a tail that the constraints rule out is cut off, up to this much
_TAIL_DRAWS, _LARGEST_TAIL = 100, 0.3  # so many show a spread to 7%; as a probability, for a small sample
_CONSTANT = 1e-9  # of an input's earlier sd


def with_followers(before: Inputs, asked: Inputs, given: BoolArray, block: BoolArray) -> Inputs:
    """`asked`, in which the inputs of the block (d,) that are not given (d,) depend on those that are as `before`.

    Among the given ones, the marginals and copulas of `asked` hold.
    """
    x, by_value = _points(before, asked, given, block)
    remark = f" given {listed(np.array(before.names)[by_value])}" * bool(by_value.any())
    sources = [
        each for each in (*copulas_among(before, block), *copulas_among(asked, block & given)) if each.sample_size
    ]
    size = min((each.sample_size for each in sources), default=_POINTS)
    worth = _draws_near(before, x, by_value, min((each.effective_draws for each in sources), default=size))
    marginals = list(asked.marginals)
    for j in np.flatnonzero(block).tolist():
        # A marginal stays as it is unless values, and not just ranks, were conditioned on.
        if not is_fixed(marginals[j]) and by_value[j if given[j] else slice(None)].any():
            scale = before.marginals[j].spread
            marginals[j] = _as_in(x[:, j], marginals[j], scale, "" if given[j] else remark)
            if not given[j] and not is_fixed(marginals[j]):
                marginals[j] = replace(marginals[j], effective_size=worth)
    members = tuple(j for j in np.flatnonzero(block).tolist() if not is_fixed(marginals[j]))
    found = replace(asked, marginals=tuple(marginals), copulas=copulas_among(asked, ~block))
    if len(members) < 2:
        return found
    x = np.where(np.isin(np.arange(len(found)), members), x, 0)
    copula = replace(learn_copula(members, x[:_COPULA_POINTS, members]), sample_size=size, effective_size=worth)
    return with_block(found, copula, relations_among(found, x), x)


def _draws_near(before: Inputs, x: FloatArray, known: BoolArray, draws: float) -> float:
    """How many of the effective draws tell of the other inputs, where the known ones (d,) have their values in x."""
    if not known.any():
        return draws
    squares = [np.mean(before.marginals[j].rank_score(x[:, j]) ** 2) for j in np.flatnonzero(known)]
    return float(max(draws**NEAR_POWER * np.exp(-np.sum(squares) / 2), min(_TAIL_DRAWS, _LARGEST_TAIL * draws)))


def is_fixed(marginal: Marginal) -> bool:
    return bool(np.count_nonzero(marginal.weights) == 1)


def copulas_among(inputs: Inputs, kept: BoolArray) -> tuple[Copula, ...]:
    """Of these inputs (d,) alone."""
    found = (
        copula if kept[list(copula.members)].all() else copula.placed({j: j for j in np.flatnonzero(kept).tolist()})
        for copula in inputs.copulas
    )
    return tuple(copula for copula in found if len(copula.members) > 1)


def without_constraints(inputs: Inputs) -> Inputs:
    copulas = (replace(each, constraints=None) if each.constraints else each for each in inputs.copulas)
    return replace(inputs, copulas=tuple(copulas))


def _points(before: Inputs, asked: Inputs, given: BoolArray, block: BoolArray) -> tuple[FloatArray, BoolArray]:
    """(n, d) points, and the given inputs (d,) that the others follow by their values and not by their ranks."""
    given, fresh = given & block, sobol_scores(len(before), _POINTS, 0)
    leaders = replace(asked, copulas=copulas_among(asked, given))
    latent = leaders.latent(fresh)
    x, scores = leaders.from_latent(latent), leaders.scores(latent).copy()
    tied = [each for each in before.constrained if (block & ~given)[each.members].any()]
    by_value = given & [is_fixed(marginal) for marginal in asked.marginals]
    for each in tied:
        by_value[each.members] = given[each.members]
    latent = fresh.copy()
    for copula in before.copulas:
        for k, j in enumerate(copula.members):
            if given[j]:
                latent[:, j] = latent_of(before, j, x[:, j]) if by_value[j] else copula.latent(k, scores[:, j])
    loose = without_constraints(before)
    x = np.where(given, x, loose.from_latent(redrawn(loose, latent, fresh, ~given)))
    for each in tied:
        pooled, own = _with_pooled_tails(each, latent, given), each.members[~given[each.members]]
        x[:, own] = loose.from_latent(redrawn(loose, pooled, fresh, ~given))[:, own]
    for each in tied:
        x = _on_plane(x, each, given, before.names)
    return x, by_value


def _with_pooled_tails(block: ConstrainedBlock, latent: FloatArray, given: BoolArray) -> FloatArray:
    """Latent numbers, where a given one that lies in a tail is spread over the whole of that tail.

    Out there a mixture is down to one narrow component. The draws of the whole tail tell better how the others share
    what is left, and the projection then scales them to it.
    """
    copula, latent = block.copula, latent.copy()
    tail, rng = min(_TAIL_DRAWS / copula.sample_size, _LARGEST_TAIL), np.random.default_rng(0)
    for j in block.members[given[block.members]].tolist():
        k = copula.members.index(j)
        scores = copula.scores(k, latent[:, j])
        spread = copula.latent(k, -np.sign(scores) * ndtri(tail * rng.uniform(1e-3, 1, len(scores))))
        latent[:, j] = np.where(ndtr(-np.abs(scores)) < tail / 2, spread, latent[:, j])
    return latent


def _on_plane(x: FloatArray, block: ConstrainedBlock, given: BoolArray, names: tuple[str, ...]) -> FloatArray:
    """The points at which the others can make up for the given inputs, with those others doing so."""
    plane, moved = block.plane.widened(), ~given[block.members]
    chances = np.random.default_rng(0).random((len(x), len(moved)))
    x[:, block.members] = values = plane.project(x[:, block.members], moved, chances)
    # A constraint among the given inputs alone is not checked here, as no other input can make up for it.
    broken = plane.broken(values)[:, plane.constraints.binding(moved)]
    impossible = broken.any(axis=1) | (values[:, plane.constraints.nonnegative] < 0).any(axis=1)
    if impossible.mean() > _MOST_IMPOSSIBLE:
        own = [names[j] for j in block.members]
        share = "" if impossible.all() else f" for {impossible.mean():.0%} of the new values"
        changed = listed(repr(name) for name, is_moved in zip(own, moved, strict=True) if not is_moved)
        equations = listed(plane.constraints.describe(own), 5, " and ")
        raise InputError(
            f"{equations} cannot hold{share} after this change of {changed}, unless an input goes negative; "
            "give values that leave room for the others, or a new Joint of all of them"
        )
    return x[~impossible]


def _as_in(values: FloatArray, old: Marginal, scale: float, remark: str) -> Marginal:
    """The distribution of these values, which is known no better than the old one was."""
    description = old.description + remark
    if old.labels:
        weights = np.bincount(values.astype(int), minlength=len(old.labels)) / len(values)
        return replace(old, weights=weights, scores=middle_scores(weights), description=description)
    if np.ptp(values) <= _CONSTANT * scale:
        value = float(f"{values.mean():.12g}")
        return from_library(int(value) if old.kind == "integer" else value)
    found = sample_marginal(values, description)
    kind = "integer" if old.kind == "integer" else found.kind
    return replace(
        found, kind=kind, sample_size=old.sample_size or found.sample_size, effective_size=old.effective_size
    )
