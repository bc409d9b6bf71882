"""Right answers, by quasi-Monte Carlo on the model itself under the true distribution. Nothing here is `surrogate`'s.

Each is a range (low, high): its own 95% interval, from the spread among independently scrambled samples.
"""

from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np
from scipy import stats
from scipy.special import ndtri

SAMPLES = 8
ROWS, INDEX_ROWS = 2**15, 2**12  # of each sample
STUDENT = stats.t.ppf(0.975, SAMPLES - 1)


def _range(estimates):
    """estimates: (SAMPLES, ...)"""
    mean, error = np.mean(estimates, axis=0), STUDENT * stats.sem(estimates, axis=0)
    return np.array([mean - error, mean + error])


class BruteForce:
    """Outputs are named as in `model.scored`."""

    def __init__(self, truth, model, rng):
        self.truth, self.model, self.rng = truth, model, rng

    def under(self, truth):
        return BruteForce(truth, self.model, self.rng)

    def probability(self, output, above=-np.inf, below=np.inf):
        y = self._runs[output]
        return _range(np.mean((above < y) & (y < below), axis=1))

    def level(self, output, q):
        """The best estimate of a quantile."""
        return float(np.quantile(self._runs[output], q, method="inverted_cdf"))

    def quantile(self, output, q):
        """The error is that of the probability, so that a count's quantile stays whole."""
        error = np.ptp(self.probability(output, above=self.level(output, q))) / 2
        return np.array([self.level(output, q - error), self.level(output, q + error)])

    def indices(self, output, with_noise):
        """Ranges by (kind of index, input). With noise, they are shares of the whole variance, and the seed has one."""
        column = list(self.model.scored).index(output)
        explained = {subset: each[:, column] for subset, each in self._explained.items()}
        everything = frozenset(self.truth.varying)
        noise = self._noise[output] if with_noise else 0
        variance, found = explained[everything] + noise, {}
        for j in everything:
            gains = {subset: explained[subset | {j}] - explained[subset] for subset in explained if j not in subset}
            shapley = sum(gain / comb(len(everything) - 1, len(subset)) for subset, gain in gains.items())
            name = self.truth.names[j]
            found["first_order", name] = _range(gains[frozenset()] / variance)
            found["total_order", name] = _range(gains[everything - {j}] / variance)
            found["shapley", name] = _range(shapley / len(everything) / variance)
        if with_noise:
            found["total_order", "seed"] = _range(noise / variance)
        return found

    def _normal(self, dimensions, rows):
        samples = [stats.qmc.Sobol(dimensions, rng=self.rng, bits=52).random(rows) for _ in range(SAMPLES)]
        return ndtri(np.vstack(samples))

    def _scored(self, y):
        """(SAMPLES, rows, scored outputs)"""
        return y.reshape(SAMPLES, len(y) // SAMPLES, -1)[..., list(self.model.scored.values())]

    def _by_output(self, values):
        return dict(zip(self.model.scored, np.moveaxis(values, -1, 0), strict=True))

    @cached_property
    def _x(self):
        return self.truth.values(self.truth.scores(self._normal(len(self.truth.names), ROWS)))

    @cached_property
    def _runs(self):
        return self._by_output(self._scored(self.model.run(self._x, self.rng)))

    @cached_property
    def _noise(self):
        means = self._by_output(self._scored(self.model.mean(self._x)))
        return {output: np.mean((self._runs[output] - mean) ** 2, axis=1) for output, mean in means.items()}

    @cached_property
    def _explained(self):
        """Var E[y | subset] of the mean response, (SAMPLES, scored outputs), for every subset of the varying inputs."""
        truth = self.truth
        first, second = np.hsplit(self._normal(2 * len(truth.names), INDEX_ROWS), 2)
        scores = truth.scores(first)
        y = self._scored(self.model.mean(truth.values(scores)))
        explained = {frozenset(): np.zeros_like(y[:, 0]), frozenset(truth.varying): y.var(axis=1)}
        for size in range(1, len(truth.varying)):
            for kept in combinations(truth.varying, size):
                other = self._scored(self.model.mean(truth.values(truth.redrawn(scores, list(kept), second))))
                explained[frozenset(kept)] = y.var(axis=1) - np.mean((y - other) ** 2, axis=1) / 2
        return explained
