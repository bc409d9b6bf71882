"""Other distributions that the same samples of the inputs leave as likely, by Rubin's Bayesian bootstrap.

A sample is replaced by as many rows as it has effective draws, spread evenly under its copula. Random weights on those
rows move all its marginals and its copula together, and each tail is continued beyond the outermost value.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import count

import numpy as np
from scipy import stats
from scipy.special import log_ndtr, ndtri

from surrogate.arrays import FloatArray
from surrogate.inputs.copula import Copula
from surrogate.inputs.design import sobol_scores
from surrogate.inputs.empirical import is_stratified
from surrogate.inputs.marginal import Marginal, ScoreTable, middle_scores
from surrogate.inputs.pareto import Tails
from surrogate.inputs.quadrature import SCORES
from surrogate.inputs.space import Inputs
from surrogate.inputs.variants import variants_of

RESAMPLES = 32
_MOST_ROWS = 4096  # for a larger sample, the weights of this many vary less
_FEWEST_ROWS = 3
_LOST_ROWS = 3  # a small sample understates its own spread, which Student's t makes up for as fewer rows would
_ROWS_FOR_A_MODE = 8
_RARITIES = np.linspace(0, 18, 181)  # natural logarithms of how much rarer a value is than the outermost one
_MOST_NEW_VALUES = 64  # beyond each end of a discrete input


@lru_cache(maxsize=2)
def plausible_inputs(inputs: Inputs) -> list[Inputs]:
    """None where all inputs are declared. The spread of an answer among these is its error from the samples."""
    seeds = count()
    return variants_of(inputs, lambda own: _resampled(own, next(seeds))) if inputs.empirical else []


def longest_tailed(plausible: list[Inputs]) -> Inputs:
    """Inputs that reach as far out, at each probability, as any of these does."""

    def longest(marginals: tuple[Marginal, ...]) -> Marginal:
        if not isinstance(marginals[0], ScoreTable):
            return max(marginals, key=lambda each: each.spread)
        nodes = np.array([each.nodes for each in marginals])
        return replace(marginals[0], nodes=np.where(SCORES > 0, nodes.max(axis=0), nodes.min(axis=0)))

    return replace(plausible[0], marginals=tuple(map(longest, zip(*(p.marginals for p in plausible), strict=True))))


def _resampled(inputs: Inputs, seed: int) -> list[Inputs]:
    rng = np.random.default_rng(seed)
    sampled = [j for j in inputs.varying if inputs.marginals[j].sample_size]
    learned = [copula for copula in inputs.copulas if copula.sample_size]
    alone = [j for j in sampled if not any(j in copula.members for copula in learned)]
    marginals = [[each] * RESAMPLES for each in inputs.marginals]
    copulas = {each: [each] * RESAMPLES for each in inputs.copulas}
    normals, modes = _balanced_normals(rng), max(RESAMPLES // 2 // max(len(sampled), 1), 1)
    for copula in learned:
        own = [j for j in copula.members if j in sampled]
        rows = _rows(min([copula.effective_draws, *(inputs.marginals[j].effective_draws for j in own)]))
        fresh = sobol_scores(len(copula.members), rows + 1, rng)
        latent = copula.redrawn(fresh, fresh, np.ones(len(copula.members), bool))
        weights, units = _weights(latent, modes, normals, rng), _even_units(rng)
        copulas[copula] = _refitted(copula, latent, _calmed(weights, copula.effective_draws), rng)
        for j in own:
            order = np.argsort(latent[:, copula.members.index(j)])
            marginals[j] = _moved(inputs.marginals[j], weights[:, order], units, rng)
    for j in alone:
        places = np.arange(_rows(inputs.marginals[j].effective_draws) + 1.0)[:, None]
        marginals[j] = _moved(inputs.marginals[j], _weights(places, modes, normals, rng), _even_units(rng), rng)
    return [
        replace(inputs, marginals=tuple(each[i] for each in marginals), copulas=tuple(c[i] for c in copulas.values()))
        for i in range(RESAMPLES)
    ]


def _rows(effective_draws: float) -> int:
    return int(np.clip(effective_draws - _LOST_ROWS, _FEWEST_ROWS, _MOST_ROWS))


def _balanced_normals(rng: np.random.Generator) -> Iterator[FloatArray]:
    """Vectors (RESAMPLES,) of about normal numbers, with no chance in their means, sds or correlations."""
    while True:
        for half in stats.ortho_group.rvs(RESAMPLES // 2, random_state=rng) * np.sqrt(RESAMPLES // 2):
            yield np.concatenate([half, -half])


def _even_units(rng: np.random.Generator) -> FloatArray:
    """(2, RESAMPLES) uniform numbers, a Latin hypercube."""
    return rng.permuted(np.tile((np.arange(RESAMPLES) + 0.5) / RESAMPLES, (2, 1)), axis=1)


def _weights(rows: FloatArray, modes: int, normals: Iterator[FloatArray], rng: np.random.Generator) -> FloatArray:
    """(RESAMPLES, n) exponential weights for the rows (n, b).

    So few resamples would give a noisy spread, so the weights' slowest waves along each column are balanced.
    """
    weights, places = rng.exponential(size=(RESAMPLES, len(rows))), (stats.rankdata(rows, axis=0) - 0.5) / len(rows)
    waves = np.hstack([np.cos(np.pi * mode * places) for mode in range(1, modes + 1)])
    waves = np.linalg.qr(waves[:, : len(rows) // _ROWS_FOR_A_MODE])[0]
    wanted = np.reshape([next(normals) for _ in waves.T], (-1, RESAMPLES)).T
    weights = weights * np.exp((wanted - (weights / weights.mean(axis=1, keepdims=True)) @ waves) @ waves.T)
    return weights / weights.mean(axis=1, keepdims=True)


def _calmed(weights: FloatArray, effective_draws: float) -> FloatArray:
    """The weights, varying only as much as suits a sample of more draws than they have rows."""
    return 1 + (weights - 1) * np.sqrt(min((weights.shape[1] - 1 + _LOST_ROWS) / effective_draws, 1))


def _refitted(copula: Copula, latent: FloatArray, weights: FloatArray, rng: np.random.Generator) -> list[Copula]:
    """Each component moves as its moments among the rows do, from even weights to the given ones."""
    # Each row is drawn into one component. Shared among them, its weight would move the mixture too little.
    logs = copula.log_densities(latent, np.ones(latent.shape[1], bool))
    shares = np.eye(len(logs))[:, np.argmax(logs + rng.gumbel(size=logs.shape), axis=0)]
    roots = np.linalg.cholesky(copula.covariances)
    white = (latent - copula.means[:, None]) @ np.linalg.inv(roots).mT

    def moments(own: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """One more row, spread as the component is, keeps a component with few rows from collapsing."""
        masses = shares @ own + 1
        weighted = white * (shares * own)[..., None]
        means = weighted.sum(axis=1) / masses[:, None]
        squares = (weighted.mT @ white + np.eye(latent.shape[1])) / masses[:, None, None]
        return masses, means, np.linalg.cholesky(squares - means[..., None] * means[:, None])

    even_masses, even_means, even_roots = moments(np.ones(len(latent)))
    found = []
    for masses, means, own_roots in map(moments, weights):
        moved_roots = roots @ np.linalg.solve(even_roots, own_roots)
        moved_weights = copula.weights * masses / even_masses
        found.append(
            replace(
                copula,
                weights=moved_weights / moved_weights.sum(),
                means=copula.means + np.einsum("kij,kj->ki", roots, means - even_means),
                covariances=moved_roots @ moved_roots.mT,
            )
        )
    return found


def _moved(marginal: Marginal, weights: FloatArray, units: FloatArray, rng: np.random.Generator) -> list[Marginal]:
    """weights (RESAMPLES, n + 1): the probabilities below, between and above n evenly spread quantiles."""
    if is_stratified(marginal):  # each value can only lie elsewhere within its own stratum
        rows = marginal.sample_size
        levels = (np.arange(rows) + rng.random((RESAMPLES, rows))) / rows
    else:
        sums = np.cumsum(_calmed(weights, marginal.effective_draws), axis=1)
        levels = sums[:, :-1] / sums[:, -1:]
    # Of n draws the i-th lies at i / (n + 1) on average, and the sample's own quantiles put it at (i − ½) / n.
    draws = max(marginal.effective_draws, levels.shape[1])
    knots = (np.linspace(0, draws + 1, levels.shape[1] + 2)[1:-1] - 0.5) / draws
    values = marginal.quantile(knots)
    tails = Tails.given(values, units), Tails.given(values[::-1], units)
    if marginal.enumerated:
        return _moved_steps(marginal, knots, levels, tails)
    ends = np.log([levels[:, :1], 1 - levels[:, -1:]])
    below, above = (
        tail.excess(np.clip(end - log_ndtr(side * SCORES), 0, _RARITIES[-1]))
        for tail, end, side in zip(tails, ends, (1, -1), strict=True)
    )
    inside = [np.interp(SCORES, own, values) for own in ndtri(levels)]
    return [ScoreTable.of(marginal, SCORES, nodes) for nodes in inside + above - below]


def _moved_steps(
    marginal: Marginal, knots: FloatArray, levels: FloatArray, tails: tuple[Tails, Tails]
) -> list[Marginal]:
    """Numbers go on beyond their ends in their smallest step. Labels are all that there are."""
    edges, step = np.cumsum(marginal.weights)[:-1], np.diff(marginal.nodes).min()
    further = step * np.arange(1, 1 + _MOST_NEW_VALUES * (not marginal.labels))
    nodes = np.concatenate([marginal.nodes[0] - further[::-1], marginal.nodes, marginal.nodes[-1] + further])
    lower, upper = (tail.excess(_RARITIES[None]) for tail in tails)
    found = []
    for own, low, high in zip(levels, lower, upper, strict=True):
        inside = np.interp(edges, [0, *knots, 1], [0, *own, 1])
        below, above = (np.exp(-np.interp(further - step / 2, each, _RARITIES, right=np.inf)) for each in (low, high))
        sums = [0, *min(own[0], inside[0]) * below[::-1], *inside, *1 - (1 - max(own[-1], inside[-1])) * above, 1]
        weights = np.diff(sums)
        kept = weights > 0
        found.append(replace(marginal, nodes=nodes[kept], weights=weights[kept], scores=middle_scores(weights[kept])))
    return found
