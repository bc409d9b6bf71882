"""Cross-validation of any method, with everything that it learns learned again in each fold."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.inputs.design import sobol_points
from surrogate.posterior.protocol import Fitted

_FEWEST_FAIR, _FRESH_POINTS = 20, 128
_HELD_IN_FOLDS = 0.94  # a little under 95%, as a fold has fewer runs to learn its own doubts from
_LEAST_FACTOR = 0.5  # a few runs that are easy to predict must not make the posterior sure everywhere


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
    shown_noise: FloatArray  # (m,) the share of `whole` that repeats show to be noise; NaN without enough of them


def cross_validate(fitted: Fitted, variance: FloatArray | float = np.nan) -> Validation:
    """variance: the surrogate's own. Adaptive runs overstate the output's spread, so with those it is the yardstick."""
    runs, scaling = fitted.runs_, fitted.scaling_
    (predicted, expected), adaptive, y = fitted.held_out(), runs.adaptive, scaling.standardise(runs.y)
    residuals = y - predicted
    squares, expected = residuals**2, np.where(np.isnan(residuals), np.nan, expected)
    sample_variance = whole = np.ones(y.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        standardised = np.sqrt(_mean(squares) / _mean(expected))
        if adaptive.any() and not adaptive.all():
            # Adaptive runs sit where the surrogate is least sure, so their errors are scaled to those of a sample.
            squares[adaptive] *= _mean(expected[~adaptive]) / _mean(expected[adaptive])
            sample_variance = np.maximum(np.ma.masked_invalid(y[~adaptive]).var(axis=0).filled(1), 1e-12)
            whole = np.fmin(
                np.where(variance > 0, variance, np.nan) + _mean(squares), np.maximum(2 * sample_variance, 1)
            )
    rms, standardised = np.sqrt(_mean(squares)), np.where(np.isfinite(standardised), standardised, 1)
    error = np.where(scaling.scale > 0, np.nan_to_num(rms / np.sqrt(whole), nan=1.0, posinf=1e6), np.nan)
    return Validation(
        predicted, residuals, rms, standardised, sample_variance, whole, error, runs.repeat_variance(y) / whole
    )


def sd_factors(fitted: Fitted) -> FloatArray:
    """(m,) what the posterior's sd must be multiplied by, for its 95% intervals to hold 95% of new runs."""
    runs = fitted.runs_
    fair = ~runs.adaptive if np.sum(~runs.adaptive) >= _FEWEST_FAIR else np.ones(len(runs), bool)
    (predicted, variances), y = fitted.held_out()[:, fair], fitted.scaling_.standardise(runs.y[fair])
    final = fitted.posterior_.variance(sobol_points(runs.inputs, fitted.seed_ + 1, 0, _FRESH_POINTS))
    with np.errstate(invalid="ignore", divide="ignore"):
        misses = np.sort(np.abs(y - predicted) / np.sqrt(variances), axis=0)
        # The fit to all runs errs less than a fold's, so where it is the less sure of the two it overstates.
        surer = np.fmin(np.exp((_mean(np.log(variances)) - np.log(final).mean(axis=0)) / 2), 1)
    counts = np.isfinite(misses).sum(axis=0)
    typical = misses[np.ceil(_HELD_IN_FOLDS * counts).astype(int) - 1, np.arange(len(counts))]
    return np.where(counts > 0, surer * np.maximum(typical / 1.96, _LEAST_FACTOR), 1)


def _mean(values: FloatArray) -> FloatArray:
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)
