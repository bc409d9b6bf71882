"""Once a dependent input is fixed, the others of its copula are distributed as they are at that value."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from surrogate.arrays import FloatArray
from surrogate.checks import listed
from surrogate.inputs.copula import Copula
from surrogate.inputs.following import is_fixed
from surrogate.inputs.marginal import Marginal, ScoreTable, middle_scores
from surrogate.inputs.quadrature import SCORES
from surrogate.inputs.space import Inputs
from surrogate.inputs.tabulate import from_quantiles

_SAME_VALUE = 1e-9  # in the input's sds
_FURTHEST_SCORE = 9.0
_MORE_THAN_A_ROW = 1.5  # rows of a sample
_MORE_THAN_A_NODE = 0.01  # no node of a smooth distribution's table stands for this much probability


def conditioned(changed: Inputs, before: Inputs, stated: Collection[int]) -> Inputs:
    """On each dependent input that is now fixed. The inputs at the stated positions keep their marginals."""
    marginals, copulas = list(changed.marginals), []
    for old in changed.copulas:
        fixed = [j for j in old.members if is_fixed(marginals[j])]
        if not fixed:
            copulas.append(old)
        if len(fixed) in (0, len(old.members)):
            continue
        new = old.given({j: _latent_ends(old, j, before.marginals[j], marginals[j]) for j in fixed})
        remark = f" given {listed(changed.names[j] for j in fixed)}"
        for k, j in enumerate(new.members):
            if j not in stated:
                marginals[j] = _moved(marginals[j], old.scores(old.members.index(j), new.latent(k, SCORES)), remark)
        if len(new.members) > 1:
            copulas.append(new)
    return replace(changed, marginals=tuple(marginals), copulas=tuple(copulas))


def _latent_ends(copula: Copula, j: int, old: Marginal, fixed: Marginal) -> FloatArray:
    """(2,) the least and the greatest latent number at which input j had the value that it is now fixed at."""
    return copula.latent(copula.members.index(j), _step(old, fixed.nodes[fixed.weights.argmax()]))


def _step(marginal: Marginal, value: float) -> FloatArray:
    """(2,) the normal scores between which the CDF jumps at this value. They are equal where it does not."""
    nodes, weights = marginal.nodes, marginal.weights
    below, above = np.append(0, np.cumsum(weights)), np.append(np.cumsum(weights[::-1])[::-1], 0)
    edges = np.clip(np.where(below < above, ndtri(below), -ndtri(above)), -_FURTHEST_SCORE, _FURTHEST_SCORE)
    if marginal.enumerated:  # a value between two levels gets a step between theirs
        return np.array([np.interp(value, nodes, edges[:-1]), np.interp(value, nodes, edges[1:])])
    # Any other distribution may have a few such values too, as a rainfall has its dry days.
    tied = np.flatnonzero(np.abs(nodes - value) <= _SAME_VALUE * marginal.spread)
    ordinary = _MORE_THAN_A_ROW / marginal.sample_size if marginal.sample_size else _MORE_THAN_A_NODE
    if weights[tied].sum() > (0 if marginal.kind == "integer" else ordinary):
        return edges[[tied[0], tied[-1] + 1]]
    return marginal.rank_score(np.array([value, value]))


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
