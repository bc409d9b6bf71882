"""The kinds of input: each draws a true distribution, and tells `surrogate` as much of it as a user would know."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtr, ndtri

import surrogate

DRAWS = 4000  # as from four chains of a sampler
SAMPLED = 3  # inputs that the draws hold; a fourth is declared beside them
REPEATED_SHARE, REPEATS = 0.1, 3  # of a noisy table's points, as docs/inputs.md advises
SKEWED = (
    lambda rng: stats.lognorm(rng.uniform(0.2, 0.45), scale=rng.uniform(1, 5)),
    lambda rng: stats.weibull_min(rng.uniform(1.5, 2.5), scale=rng.uniform(1, 5)),
    lambda rng: stats.gumbel_r(10, rng.uniform(0.5, 2)),
    lambda rng: stats.triang(rng.uniform(0.05, 0.3), 1, rng.uniform(1, 4)),
)
SYMMETRIC = (lambda rng: stats.norm(5, rng.uniform(0.3, 1)), lambda rng: stats.uniform(1, rng.uniform(1, 4)))


@dataclass(frozen=True)
class TrueInputs:
    """Marginals that are joined by a Gaussian copula. The normal score of a fixed input has no variance."""

    marginals: dict
    mean: np.ndarray
    covariance: np.ndarray

    @property
    def names(self):
        return list(self.marginals)

    @property
    def varying(self):
        return np.flatnonzero(np.diag(self.covariance) > 1e-12)

    @property
    def dependent(self):
        return np.triu(self.covariance, 1).any()

    def scores(self, normal):
        """(n, d) normal scores, from as many independent standard normal numbers."""
        return self.mean + normal @ _root(self.covariance).T

    def redrawn(self, scores, kept, normal):
        """The scores with the columns `kept`, and the others drawn given those."""
        gain, covariance = self._given(kept)
        return self.mean + (scores - self.mean)[:, kept] @ gain.T + normal @ _root(covariance).T

    def values(self, scores):
        return np.column_stack([law.ppf(ndtr(z)) for law, z in zip(self.marginals.values(), scores.T, strict=True)])

    def sample(self, rows, rng):
        return pd.DataFrame(self.values(self.scores(rng.standard_normal((rows, len(self.mean))))), columns=self.names)

    def latin_hypercube(self, rows, rng):
        unit = stats.qmc.LatinHypercube(len(self.mean), rng=rng).random(rows)
        return pd.DataFrame(self.values(self.scores(ndtri(unit))), columns=self.names)

    def fixed(self, name, value):
        j, score = self.names.index(name), ndtri(self.marginals[name].cdf(value))
        gain, covariance = self._given([j])
        return replace(self, mean=self.mean + gain[:, 0] * (score - self.mean[j]), covariance=covariance)

    def with_marginal(self, name, law):
        return replace(self, marginals={**self.marginals, name: law})

    def _given(self, known):
        gain = self.covariance[:, known] @ np.linalg.inv(self.covariance[np.ix_(known, known)])
        return gain, self.covariance - gain @ self.covariance[known]


def _root(covariance):
    variances, directions = np.linalg.eigh(covariance)
    return directions * np.sqrt(np.where(variances > 1e-12, variances, 0)) @ directions.T


def random_inputs(rng, correlated):
    """Three or four inputs, at least two of them skewed. The first `correlated` share a common factor."""
    size = rng.integers(3, 5)
    families = [*rng.choice(SKEWED, 2, replace=False), *rng.choice(SKEWED + SYMMETRIC, size - 2)]
    marginals = {name: family(rng) for name, family in zip("abcd", rng.permutation(families), strict=False)}
    loadings = rng.choice([-1, 1], size) * rng.uniform(0.5, 0.9, size) * (np.arange(size) < correlated)
    return TrueInputs(marginals, np.zeros(size), np.outer(loadings, loadings) + np.diag(1 - loadings**2))


def _study(inputs, model, seed, **options):
    def simulator(**columns):
        x = np.column_stack([columns[name] for name in declared])
        if not model.noisy:
            return model.returned(x, None)
        return np.concatenate([model.run(row[None, :-1], np.random.default_rng(int(row[-1]))) for row in x])

    declared = {**inputs, "seed": surrogate.Seed()} if model.noisy else inputs
    return surrogate.analyze(simulator, declared, runs=model.runs, seed=seed, vectorized=True, **options)


def _independent(truth, model, rng, seed, **options):
    return _study(truth.marginals, model, seed, **options)


def _correlated(truth, model, rng, seed, **options):
    correlation = pd.DataFrame(truth.covariance, truth.names, truth.names)
    return _study(surrogate.Joint(truth.marginals, correlation), model, seed, **options)


def _from_draws(truth, model, rng, seed, **options):
    joint = surrogate.Joint.from_sample(truth.sample(DRAWS, rng).iloc[:, :SAMPLED])
    return _study({**joint, **{name: truth.marginals[name] for name in truth.names[SAMPLED:]}}, model, seed, **options)


def _from_table(truth, model, rng, seed, **options):
    """A Latin hypercube where the inputs are independent, and otherwise random rows."""
    x = truth.sample(model.rows, rng) if truth.dependent else truth.latin_hypercube(model.rows, rng)
    if model.noisy:
        x = pd.concat([x, *[x.iloc[: int(REPEATED_SHARE * len(x))]] * REPEATS], ignore_index=True)
    return surrogate.analyze_data(x, model.returned(x.to_numpy(), rng), seed=seed, **options)


class InputKind(NamedTuple):
    correlated: tuple  # how many inputs are; the seeds take these in turn
    analyze: Callable


INPUTS = {
    "independent": InputKind((0,), _independent),
    "correlated": InputKind((2, 3, 4), _correlated),
    "draws": InputKind((2, SAMPLED), _from_draws),
    "table": InputKind((0, 2, 0, 3), _from_table),
}
