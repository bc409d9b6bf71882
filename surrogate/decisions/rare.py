"""A weighted sample of standard normal space that is dense where a rare event happens.

Subset simulation finds the event's regions, a search for design points those that it loses, and importance sampling
around them all weighs them.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.special import logsumexp, ndtri

from surrogate.arrays import FloatArray
from surrogate.decisions.design_points import Margin, design_points
from surrogate.inputs.design import sobol_scores

_CHAINS, _STEPS = 128, 8  # so that each level holds an eighth of the one before
_ACCEPTANCE = 0.4
_REGIONS = 12  # enough to lie around a ring in two dimensions
_SPREAD_OUT = 1.4  # a variance within the event, beyond the chance of so few chains, that shows several regions
_SHARES_OF_A_DESIGN_POINT = 3  # of the sample, where a centre from subset simulation gets one
_EVERYWHERE = 0.1  # the share drawn from the inputs' own distribution, which bounds every weight


def rare_sample(
    margins: Sequence[Margin], goal: float, dimensions: int, count: int, rarest: float, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Scores (count, d) around each margin's event, or its top of probability `rarest`, and the probability of each."""
    centres = np.empty((0, dimensions))
    for margin in margins:
        within, level, probability = _subset_simulation(margin, goal, dimensions, rarest, rng)
        centres = np.vstack([centres, _centres(within, rng)])
        others = design_points(margin, level, -ndtri(min(probability, 0.5)), centres, rng)
        centres = np.vstack([centres, others.repeat(_SHARES_OF_A_DESIGN_POINT, axis=0)])
    scores = sobol_scores(1 + dimensions, count, rng)
    # One coordinate picks the centre, so that each centre's points are evenly spread too.
    ranks, everywhere = np.argsort(np.argsort(scores[:, 0])), int(_EVERYWHERE * count)
    which = np.where(ranks < everywhere, 0, 1 + (ranks - everywhere) * len(centres) // (count - everywhere))
    centres = np.vstack([np.zeros(dimensions), centres])
    scores = scores[:, 1:] + centres[which]
    ratios = logsumexp(scores @ centres.T - (centres**2).sum(axis=1) / 2, b=np.bincount(which), axis=1)
    return scores, np.exp(-ratios)


def _subset_simulation(
    margin: Margin, goal: float, dimensions: int, rarest: float, rng: np.random.Generator
) -> tuple[FloatArray, float, float]:
    """Points within the event, the level that they pass, and its probability.

    They come from Markov chains that keep the normal distribution (Crank-Nicolson proposals).
    """
    scores = sobol_scores(dimensions, _CHAINS * _STEPS, rng)
    values, probability, level, step = margin(scores), 1.0, -np.inf, 0.6
    while level < goal and probability > rarest * np.sqrt(_STEPS):
        last, level = level, min(np.sort(values)[-_CHAINS - 1], goal)
        if level <= last or not (inside := np.flatnonzero(values > level)).size:
            break
        probability *= len(inside) / len(values)
        seeds = np.resize(rng.permutation(inside), _CHAINS)
        chain = [(scores[seeds], values[seeds])]
        for _ in range(_STEPS):
            here, heights = chain[-1]
            there = np.sqrt(1 - step**2) * here + step * rng.standard_normal(here.shape)
            moved = (found := margin(there)) > level
            chain.append((np.where(moved[:, None], there, here), np.where(moved, found, heights)))
            step = min(step * np.exp(moved.mean() - _ACCEPTANCE), 0.95)
        scores, values = (np.concatenate(each) for each in zip(*chain[1:], strict=True))
    return scores, level, probability


def _centres(scores: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Of the event's regions. What is only chance in a coordinate is taken out, as it would scatter the weights."""
    mean, spread_out = scores.mean(axis=0), scores.var(axis=0) > _SPREAD_OUT
    centres = np.tile(mean * np.clip(1 - 4 / _CHAINS / (mean**2 + 1e-12), 0, 1), (_REGIONS, 1))
    if spread_out.any():
        telling = spread_out | (np.abs(mean) > 1)
        with warnings.catch_warnings(action="ignore"):  # an empty cluster keeps its start, which does no harm
            centres[:, telling] = kmeans2(scores[:, telling], _REGIONS, minit="++", rng=rng)[0]
    return centres
