"""A copula from draws: a Gaussian mixture on their normal scores, which covers dependence without correlation too."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.special import ndtri

from surrogate.arrays import FloatArray
from surrogate.inputs.chains import effective_sizes
from surrogate.inputs.copula import Copula

NEAR_POWER = 0.8  # the best number of draws to read a conditional from grows as this power of all
_COMPONENTS = (2, 3, 5, 8, 12, 17)
_PATIENCE = 2  # larger mixtures that are tried after the best so far
_ROUNDS, _STEPS = 4, 25
_BLUR = 0.05  # of the scores, added to the values, so that equal ones keep their random order
_MOST_ROWS = 8192
_MOST_KEPT_ROWS, _MOST_KEPT_CELLS = 4096, 65_536  # they are stored with every study and saved surrogate
_NARROWEST = 1e-3  # as a variance; a thinner component would follow single rows
_PENALTY = 0.6  # of Schwarz's: a missed dependence misleads more than a spare component does


def learn_copula(members: tuple[int, ...], x: FloatArray) -> Copula:
    """x: (n, b) draws of these inputs. Equal values are put in a random order within their step."""
    rng, size, effective_size = np.random.default_rng(0), len(x), float(effective_sizes(x).min())
    x = rng.permutation(x[np.lexsort(x.T)])[:_MOST_ROWS]  # the order of the rows must not matter
    shuffles = [rng.permutation(len(x)) for _ in members]
    ranks = [
        stats.rankdata(column[order], "ordinal")[np.argsort(order)] for column, order in zip(x.T, shuffles, strict=True)
    ]
    scores = ndtri((np.column_stack(ranks) - 0.5) / len(x))
    spread = np.cov(scores.T) + _NARROWEST * np.eye(len(members))
    best = Copula.gaussian(members, spread / np.sqrt(np.outer(spread.diagonal(), spread.diagonal())))
    least, no_better = _loss(best, scores), 0
    # Gaps between clusters show in the values themselves, and heavy tails are tamed in their scores.
    starts = [scores, (x - x.mean(axis=0)) / x.std(axis=0) + _BLUR * scores]
    for count in _COMPONENTS:
        if 2 * _parameters(count, len(members)) > len(x) or no_better == _PATIENCE:
            break
        fits = [_mixture(members, start, scores, count) for start in starts]
        loss, found = min(((_loss(each, scores), each) for each in fits), key=lambda pair: pair[0])
        best, least, no_better = (found, loss, 0) if loss < least else (best, least, no_better + 1)
    kept = x[: min(_MOST_KEPT_ROWS, _MOST_KEPT_CELLS // len(members))]
    return replace(best, sample_size=size, effective_size=effective_size, draws=kept)


def _mixture(members: tuple[int, ...], latent: FloatArray, scores: FloatArray, count: int) -> Copula:
    """Each round moves the draws to where the mixture's own marginals put their ranks, and fits it again."""
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(count, reg_covar=_NARROWEST, max_iter=_STEPS, random_state=0, warm_start=True)
    for _ in range(_ROUNDS):
        with warnings.catch_warnings(action="ignore"):  # a mixture that has not quite converged still serves
            mixture.fit(latent)
        copula = Copula(members, mixture.weights_, mixture.means_, mixture.covariances_)
        latent = _latent(copula, scores)
    return copula


def _latent(copula: Copula, scores: FloatArray) -> FloatArray:
    return np.column_stack([copula.latent(k, column) for k, column in enumerate(scores.T)])


def _parameters(components: int, size: int) -> float:
    return components * (size + 1) * (size + 2) / 2 - 2 * size - 1


def _loss(copula: Copula, scores: FloatArray) -> float:
    """Of the copula alone, so that mixtures in different latent numbers compare."""
    fit = copula.log_dependence(_latent(copula, scores), np.ones(scores.shape[1], bool)).sum()
    return float(_PENALTY * _parameters(len(copula.weights), scores.shape[1]) * np.log(len(scores)) - 2 * fit)
