"""Draw all inputs, or some given the others, by way of their latent numbers.

An independent input's latent number is its normal score. Arrays may have further columns, which are such inputs.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs.copula import Copula
from surrogate.inputs.marginal import Marginal
from surrogate.inputs.space import Inputs

_METROPOLIS_STEPS = 6


def redrawn(inputs: Inputs, latent: FloatArray, fresh: FloatArray, moved: BoolArray) -> FloatArray:
    """latent (n, d), with the moved inputs drawn given the others from the standard normal numbers `fresh`.

    moved: (d,), or (n, d) for a set of its own in each row.
    """
    found = np.where(moved, fresh, latent)
    for copula in inputs.copulas:
        own = list(copula.members)
        sets, which = np.unique(np.atleast_2d(moved[..., own]), axis=0, return_inverse=True)
        for k, members in enumerate(sets):
            rows = np.flatnonzero(which == k)[:, None] if len(sets) > 1 else np.arange(len(latent))[:, None]
            known = _within_steps(copula, [inputs.marginals[j] for j in own], latent[rows, own], members)
            found[rows, own] = copula.redrawn(known, fresh[rows, own], members)
            for block in (each for each in inputs.constrained if each.copula is copula):
                own_moved = np.isin(np.arange(len(inputs)), np.array(own)[members])
                drawn = np.where(own_moved, found[rows[:, 0], : len(inputs)], latent[rows[:, 0], : len(inputs)])
                found[rows, block.members] = block.on_plane(drawn, own_moved)
    return found


def _within_steps(copula: Copula, marginals: list[Marginal], latent: FloatArray, moved: BoolArray) -> FloatArray:
    """Of a discrete input only the value is known, so its latent number is drawn again within that value's step."""
    stepped = [k for k, marginal in enumerate(marginals) if marginal.enumerated and not moved[k]]
    if not stepped or not moved.any():
        return latent
    rng, ends = np.random.default_rng(len(latent)), {}
    for k in stepped:
        edges = np.append(0, np.cumsum(marginals[k].weights))
        step = np.clip(np.searchsorted(edges, ndtr(copula.scores(k, latent[:, k])), "right"), 1, len(edges) - 1)
        ends[k] = edges[step - 1], edges[step]
    density = copula.log_dependence(latent, ~moved)
    for _ in range(_METROPOLIS_STEPS):
        proposed = latent.copy()
        for k, (low, high) in ends.items():
            proposed[:, k] = copula.latent(k, ndtri(np.clip(rng.uniform(low, high), 1e-15, 1 - 1e-15)))
        there = copula.log_dependence(proposed, ~moved)
        accepted = np.log(rng.random(len(latent))) < there - density
        latent, density = np.where(accepted[:, None], proposed, latent), np.where(accepted, there, density)
    return latent


def latent_of(inputs: Inputs, j: int, values: FloatArray) -> FloatArray:
    """Of input j's values; for a discrete one, at the middle of their steps."""
    scores = inputs.marginals[j].rank_score(values)
    for block in inputs.constrained:
        if j in block.members:
            return block.latent(block.members.tolist().index(j), values, scores)
    copula = inputs.copula_of(j)
    return scores if copula is None else copula.latent(copula.members.index(j), scores)


def latent_of_rows(inputs: Inputs, x: FloatArray) -> FloatArray:
    """(n, d) the same of every input, at the encoded rows x."""
    return np.column_stack([latent_of(inputs, j, column) for j, column in enumerate(x.T)])
