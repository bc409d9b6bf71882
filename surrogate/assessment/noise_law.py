"""The distribution of one output's noise at any point, learned from its held-out residuals.

The logarithm of its variance is linear in a few terms: the fit's own shape of the noise, the mean response, and the
inputs. That is a Bayesian gamma regression of the squared residuals, whose draws say how unsure the noise's size is.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri

from surrogate.arrays import FloatArray
from surrogate.assessment.counts import count_quantile, count_variance
from surrogate.posterior.protocol import DRAWS
from surrogate.runs.support import Support
from surrogate.runs.training import Scaling

SCORES = np.linspace(-4, 4, 65)  # standard normal, at which a distribution is tabulated
_MOST_INPUTS = 20  # with more, a term for each would add more uncertainty than the residuals can remove
_MOSTLY = 0.6  # of the squared error, from which on the residuals have the noise's distribution
_TAIL = 1.2  # the normal score from which the slope of a tail is read
_MISFIT = 1.5  # Anderson and Darling's statistic, which residuals that follow a fitted family seldom reach
# Of the variance of a frequency among the runs. The draws hold the rest, which is due to the mean and the noise's size.
_FREE_SHAPE, _TRUSTED_FAMILY = 0.5, 0.15
_LEAST_MEAN = 0.05  # of the residuals' root mean square: a mean near 0 is never known to a factor
_ROUNDS = 25
_USUAL_TERMS = 6  # more of them share the same prior variance
_LEAST_DISPERSION = 1.5  # of a square over its mean; that of a normal noise is 2
# Of a term's effect on the logarithm: what the runs do not show may still be there. A count's family leaves less open.
_LEAST_PRIOR_SD, _LEAST_FOR_A_COUNT = 0.15, 0.04


class Residuals(NamedTuple):
    """One standardised output's held-out residuals, at the n runs that have a value."""

    x: FloatArray  # (n, d)
    means: FloatArray  # (n,) as predicted
    values: FloatArray  # (n,)
    shape: FloatArray  # (n,) the fit's own relative variance of the noise
    share: float  # of their mean square, that is noise
    share_sd: float  # of the logarithm of that share


class Counting(NamedTuple):
    """Where the 0 of each of k counts lies, and how large its step is, on the standardised scale."""

    zero: FloatArray
    step: FloatArray  # 0 for a continuous output

    @classmethod
    def of(cls, scaling: Scaling, support: Support) -> "Counting":
        return cls((support.first_count() - scaling.offset) / scaling.unit, support.step / scaling.unit)


@dataclass(frozen=True, eq=False)
class NoiseLaw:
    """Its methods take encoded inputs x (n, d), and arrays (n, k) for any k outputs that share the law."""

    coefficients: FloatArray  # (1 + draws, 1 + terms): the best estimate first, and the constant first
    ranges: FloatArray  # (4, terms): each term's least and greatest value in the runs, its mean and its sd
    pole: float  # the standardised mean from which a logarithm is taken; NaN for an output of both signs
    knee: float  # the least distance of a mean from the pole
    ceiling: float  # the most that a count can be, or infinity; NaN for an output that is no count
    quantiles: FloatArray  # at `SCORES`: of the noise over its sd, or for a count of its normal scores
    shape_variance: float = _FREE_SHAPE  # the variance of those, over that of the runs' own frequencies

    @classmethod
    def of(cls, residuals: Residuals, zero: float, rng: np.random.Generator) -> "NoiseLaw":
        """Of a noise that is added to the mean. zero: the standardised 0 of an output that is never below it."""
        law = cls._sized(residuals, residuals.shape, zero, np.nan, rng)
        if residuals.share < _MOSTLY:
            return law
        scaled = residuals.values / np.sqrt(law._at_runs(residuals) * residuals.shape)
        return replace(law, quantiles=_tabulated((scaled - scaled.mean()) / scaled.std()))

    @classmethod
    def of_count(cls, residuals: Residuals, counting: Counting, ceiling: float, rng: np.random.Generator) -> "NoiseLaw":
        """A count's own family is kept unless the residuals contradict it."""
        zero, step = counting
        residuals = residuals._replace(shape=np.ones_like(residuals.shape))  # its mean tells its variance better
        means, least = (residuals.means - zero) / step, _knee(residuals) / step
        variances = step**2 * count_variance(np.clip(means, least, ceiling - least), ceiling)
        law = cls._sized(residuals, variances, zero.item(), ceiling, rng)
        if ceiling == 1:  # its mean is all there is to it
            return replace(law, coefficients=0 * law.coefficients, shape_variance=0.0)
        excess = law._at_runs(residuals) / residuals.share
        table = count_quantile(SCORES, np.clip(means, least, ceiling - least)[:, None], excess[:, None], ceiling)
        spread_out = means + residuals.values / step + rng.uniform(-0.5, 0.5, len(means))
        scores = np.array([np.interp(count, row, SCORES) for count, row in zip(spread_out, table, strict=True)])
        if _anderson_darling(scores) < _MISFIT:
            return replace(law, shape_variance=_TRUSTED_FAMILY)
        return replace(law, quantiles=_tabulated(scores)) if residuals.share > _MOSTLY else law

    @classmethod
    def _sized(
        cls, residuals: Residuals, variances: FloatArray, pole: float, ceiling: float, rng: np.random.Generator
    ) -> "NoiseLaw":
        """variances (n,): what the regression multiplies."""
        knee = _knee(residuals)
        terms = _terms(residuals.x, residuals.means[:, None], residuals.shape[:, None], pole, knee)[:, 0]
        sds = np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), np.inf)
        ranges = np.array([terms.min(axis=0), terms.max(axis=0), terms.mean(axis=0), sds])
        ratios = residuals.share * residuals.values**2 / variances
        # A count is expected to have its family's variance, and any other noise may have any size.
        start, least = (np.log(ratios.mean()), _LEAST_PRIOR_SD) if np.isnan(ceiling) else (0, _LEAST_FOR_A_COUNT)
        standardised = (terms - ranges[2]) / sds
        best, covariance = _gamma_regression(standardised, ratios / np.exp(start), residuals.share_sd, least)
        best[0] += start
        deviations = rng.standard_normal((DRAWS // 2, len(best))) @ np.linalg.cholesky(covariance).T
        draws = best + np.stack([deviations, -deviations], axis=1).reshape(DRAWS, -1)
        return cls(np.vstack([best, draws]), ranges, pole, knee, ceiling, SCORES)

    @property
    def is_count(self) -> bool:
        return not np.isnan(self.ceiling)

    @property
    def follows_family(self) -> bool:
        """Whether it is a count whose residuals are as a binomial, Poisson or negative binomial one's would be."""
        return self.shape_variance < _FREE_SHAPE

    def variances(
        self, x: FloatArray, means: FloatArray, shape: FloatArray, counting: Counting, functions: int = 1
    ) -> FloatArray:
        """(functions, n, k): the best estimate, and then draws."""
        factors = self._factors(x, means, shape, functions)
        if not self.is_count:
            return factors * shape
        counts = np.clip((means - counting.zero) / counting.step, 0, self.ceiling)
        return factors * counting.step**2 * count_variance(counts, self.ceiling)

    def noisy(
        self, x: FloatArray, means: FloatArray, shape: FloatArray, counting: Counting, scores: FloatArray
    ) -> FloatArray:
        """New runs (functions, n, k) about the means, of that shape, at the noise's normal scores (n,).

        They are as they would be before rounding to the output's step.
        """
        factors = self._factors(x, means[0], shape, len(means))
        standard = at_scores(self.quantiles[:, None], scores)
        if not self.is_count:
            return means + np.sqrt(before_rounding(factors * shape, counting.step)) * standard
        counts = count_quantile(standard, (means - counting.zero) / counting.step, factors, self.ceiling)
        return counting.zero + counting.step * counts

    def _factors(self, x: FloatArray, means: FloatArray, shape: FloatArray, functions: int) -> FloatArray:
        least, most, centre, sd = self.ranges
        terms = (np.clip(_terms(x, means, shape, self.pole, self.knee), least, most) - centre) / sd
        coefficients = self.coefficients[:functions]
        return np.exp(np.moveaxis(coefficients[:, 0] + terms @ coefficients[:, 1:].T, 2, 0))

    def _at_runs(self, residuals: Residuals) -> FloatArray:
        return self._factors(residuals.x, residuals.means[:, None], residuals.shape[:, None], 1)[0, :, 0]


def before_rounding(variances: FloatArray, step: FloatArray) -> FloatArray:
    """Rounding adds a twelfth of the squared step to the residuals, and will do so again (Sheppard's correction)."""
    return np.maximum(variances - step**2 / 12, 0)


def at_scores(quantiles: FloatArray, scores: FloatArray) -> FloatArray:
    """(n, k) of distributions that are tabulated as quantiles (`SCORES`, k), at normal scores (n,)."""
    place = np.interp(scores, SCORES, np.arange(len(SCORES)))
    below = np.minimum(place.astype(int), len(SCORES) - 2)
    beyond = scores - np.clip(scores, SCORES[0], SCORES[-1])
    return quantiles[below] + (place - below)[:, None] * np.diff(quantiles, axis=0)[below] + beyond[:, None]


def _knee(residuals: Residuals) -> float:
    return _LEAST_MEAN * float(np.sqrt(np.mean(residuals.values**2)))


def _terms(x: FloatArray, means: FloatArray, shape: FloatArray, pole: float, knee: float) -> FloatArray:
    """(n, k, terms). Of a positive output, the variance is most often a power of the mean."""
    curved = means**2 if np.isnan(pole) else np.log(np.maximum(means - pole, 0) + knee)
    own = np.stack([np.log(shape), means, curved], axis=2)
    if x.shape[1] > _MOST_INPUTS:
        return own
    return np.concatenate([own, np.broadcast_to(x[:, None], (*means.shape, x.shape[1]))], axis=2)


def _gamma_regression(
    terms: FloatArray, squares: FloatArray, level_sd: float, least_sd: float
) -> tuple[FloatArray, FloatArray]:
    """The posterior mode and covariance of the constant and the slopes of log E(squares), by Fisher scoring.

    Each has a normal prior whose variance is learned, so that those which the squares do not need stay near 0.
    level_sd: of an unknown logarithm that all squares share, which is one more constant with that prior.
    """
    design = np.column_stack([np.ones(len(terms)), terms, np.ones(len(terms))])
    least = np.full(design.shape[1], least_sd**2 * min(1, _USUAL_TERMS / terms.shape[1]))
    least[0] = _LEAST_PRIOR_SD**2
    best, priors, gram = np.zeros(design.shape[1]), np.ones(design.shape[1]), design.T @ design
    for _ in range(_ROUNDS):
        priors[-1] = level_sd**2 + 1e-12
        ratios = squares * np.exp(-design @ best)
        dispersion = max(ratios.var() / ratios.mean() ** 2, _LEAST_DISPERSION)
        covariance = np.linalg.inv(gram / dispersion + np.diag(1 / priors))
        step = covariance @ (design.T @ (ratios - 1) / dispersion - best / priors)
        best += step / max(np.abs(design @ step).max(), 1)
        determined = np.maximum(1 - covariance.diagonal() / priors, 1e-6)
        priors = np.maximum(best**2 / determined, least)  # MacKay's update
    return best[:-1], covariance[:-1, :-1]


def _tabulated(sample: FloatArray) -> FloatArray:
    """Its quantiles at `SCORES`. Each tail goes on as steeply as it ends."""
    ordered, scores = np.sort(sample), ndtri((np.arange(len(sample)) + 0.5) / len(sample))
    inner = min(_TAIL, scores[-1] / 2)
    slopes = np.abs(ordered[[0, -1]] - np.interp([-inner, inner], scores, ordered)) / (scores[-1] - inner)
    beyond = SCORES - np.clip(SCORES, scores[0], scores[-1])
    return np.interp(SCORES, scores, ordered) + beyond * np.where(beyond < 0, *slopes)


def _anderson_darling(scores: FloatArray) -> float:
    """The distance of a sample from the standard normal distribution, with most weight on the tails."""
    ordered, count = np.sort(scores), len(scores)
    return float(-count - np.mean((2 * np.arange(count) + 1) * (log_ndtr(ordered) + log_ndtr(-ordered[::-1]))))
