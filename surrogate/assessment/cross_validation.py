"""Cross-validation of any method, with everything that it learns learned again in each fold."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import FloatArray, known_mean
from surrogate.assessment.local_error import least_squared_error
from surrogate.assessment.replicates import split_error
from surrogate.fit import Fit
from surrogate.runs.pairs import planned_partners

_SDS, _SKEW = 2.1, 1.5


@dataclass(frozen=True, eq=False)
class Validation:
    """On the standardised scale, for n runs and m outputs."""

    predicted: FloatArray  # (n, m)
    residuals: FloatArray  # (n, m), NaN where a run is missing
    rms: FloatArray  # (m,) under the inputs' distribution
    standardised_error: FloatArray  # (m,) actual over predicted error
    sample_variance: FloatArray  # (m,) of the space-filling runs
    whole: FloatArray  # (m,) the output's variance, noise included
    error: FloatArray  # (m,) `rms` over the root of that; NaN for a constant output
    shown_noise: FloatArray  # (m,) the share of `whole` that replicates show to be noise; NaN without enough of them
    noise: FloatArray  # (m,) that share, or else what the fit takes for noise
    noise_sd: FloatArray  # (m,) of `shown_noise`, from the chance in the residuals' size
    noise_factors: FloatArray  # (2, m) the ends of the noise's share of the error, over that share
    most_lack: (
        FloatArray  # (m,) the most of `whole`, at 95%, that the folds miss and replicates do not show to be noise
    )
    counts: FloatArray  # (m,) of the runs with a value, at least 1
    at_extremes: FloatArray  # (m,) how much larger the residuals are where the mean is extreme, as a factor of over 1

    @property
    def noise_ends(self) -> FloatArray:
        """(2, m) of `shown_noise`, at 95%. A variance is known to a factor, so more so upwards than downwards."""
        relative = np.nan_to_num(self.noise_sd / (self.shown_noise + 1e-300))
        # Runs that have missed the largest residuals make the noise look both small and sure.
        chance = _SDS * relative * np.array([np.ones_like(relative), 1 + _SKEW * relative])
        logs = np.hypot(np.log(np.maximum(self.noise_factors, 1e-300)), chance)
        return self.shown_noise * np.exp(logs * [[-1], [1]])

    @property
    def net_error(self) -> FloatArray:
        """(m,) `error` without the noise that replicates have shown, over the sd of the mean response."""
        shown = np.sqrt(self.most_lack / np.maximum(1 - self.shown_noise, 1e-12))
        return np.where(np.isnan(self.shown_noise), np.nan_to_num(self.error), shown)


def cross_validate(fit: Fit, variance: FloatArray | float = np.nan) -> Validation:
    """variance: the surrogate's own. Adaptive runs overstate the output's spread, so with those it is the yardstick."""
    runs, scaling = fit.runs, fit.scaling
    (predicted, expected), adaptive, y = fit.held_out, runs.adaptive, scaling.standardise(runs.y)
    residuals = y - predicted
    squares, expected = residuals**2, np.where(np.isnan(residuals), np.nan, expected)
    sample_variance = whole = np.ones(y.shape[1])
    # Points are repeated where their residuals were large, which no expected error need show.
    repeated = adaptive & runs.stochastic
    repeated[np.unique(runs.replicates[1], return_index=True)[1]] = False
    with np.errstate(invalid="ignore", divide="ignore"):
        standardised = np.sqrt(known_mean(squares) / known_mean(expected))
        if adaptive.any() and not adaptive.all():
            # Adaptive runs sit where the surrogate is least sure, so their errors are scaled to those of a sample.
            squares[adaptive] *= known_mean(expected[~adaptive]) / known_mean(expected[adaptive])
            squares[repeated] = np.nan
            # The base of a pair was chosen for its large residual, which must not count twice.
            squares[planned_partners(runs)] = np.nan
            squares *= np.fmax(least_squared_error(fit, residuals, fit.inputs) / known_mean(squares), 1)
            sample_variance = np.maximum(np.ma.masked_invalid(y[~adaptive]).var(axis=0).filled(1), 1e-12)
            whole = np.fmin(
                np.where(variance > 0, variance, np.nan) + known_mean(squares), np.maximum(2 * sample_variance, 1)
            )
    rms, standardised = np.sqrt(known_mean(squares)), np.where(np.isfinite(standardised), standardised, 1)
    error = np.where(scaling.scale > 0, np.nan_to_num(rms / np.sqrt(whole), nan=1.0, posinf=1e6), np.nan)
    split = split_error(residuals, runs.replicates[1], fit.noise_shape(runs.x), adaptive)
    shown, counts = np.minimum(split.noise * error**2, 1), runs.present.sum(axis=0).clip(1).astype(float)
    shown = np.where(scaling.scale > 0, shown, 0 * split.noise)
    taken = np.nan_to_num(np.minimum(fit.posterior.traits.noise / whole, error**2))
    # Without a seed, what is only a small part of the error is more likely the fit's own stiffness than noise.
    taken = taken if runs.inputs.is_seeded else np.where(taken > error**2 / 3, taken, 0)
    most_lack = np.nan_to_num(error) ** 2 * (1 - np.nan_to_num(split.least_noise))
    ends = np.array([split.least_noise, split.most_noise])
    noise = np.where(np.isnan(shown), taken, shown)
    return Validation(
        predicted,
        residuals,
        rms,
        standardised,
        sample_variance,
        whole,
        error,
        shown,
        noise,
        shown * _relative_sd(squares),
        np.divide(ends, split.noise, out=np.ones_like(ends), where=split.noise > 0),
        most_lack,
        counts,
        _at_extremes(predicted, squares),
    )


def _at_extremes(predicted: FloatArray, squares: FloatArray) -> FloatArray:
    """(m,) the root mean square of the residuals, weighted as the variance weighs each point, over the plain one."""
    weights = np.where(np.isnan(squares), np.nan, predicted**2)
    return np.sqrt(np.fmax(known_mean(weights * squares) / (known_mean(weights) * known_mean(squares) + 1e-300), 1))


def _relative_sd(squares: FloatArray) -> FloatArray:
    """(m,) of the mean of squares (n, m), over that mean. It is large where a few of them make up most of the sum."""
    shares = np.nan_to_num(squares) / (np.nansum(squares, axis=0) + 1e-300)
    counts = np.count_nonzero(~np.isnan(squares), axis=0).clip(1)
    return np.sqrt(np.maximum(np.sum(shares**2, axis=0) - 1 / counts, 2 / counts))
