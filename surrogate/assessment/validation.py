"""Cross-validation of any estimator, with everything that it learns learned again in each fold."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.folds import folds, is_settled
from surrogate.fitting.estimator import Estimator

_MOST_TO_FIT = 25_000  # rows in a fold; more would barely lower the error


@dataclass(frozen=True, eq=False)
class Validation:
    """On the standardised scale, for n runs and m outputs."""

    predicted: FloatArray  # (n, m)
    residuals: FloatArray  # (n, m), NaN where a run is missing
    rms: FloatArray  # (m,) under the inputs' law
    surprise: FloatArray  # (m,) actual over predicted error; 1 for a method that predicts none


def cross_validate(fitted: Estimator, chosen: BoolArray) -> Validation:
    x, y, inputs, scaling = fitted.x_, fitted.y_, fitted.inputs_, fitted.scaling_
    predicted, expected = np.full((2, *y.shape), np.nan)
    good = np.flatnonzero(np.isfinite(y).any(axis=1))
    splits = folds(x[good] if len(good) < len(x) else x, inputs, fitted.seed_)
    if is_settled(inputs, x, y):  # the error at the runs is then the error everywhere
        splits = iter([(np.ones(len(good), bool),) * 2])
    for kept, held in splits:
        training = scaling.training(inputs, x[good[kept]], y[good[kept]])
        if len(training.x) > _MOST_TO_FIT:
            training = training.rows(np.random.default_rng(fitted.seed_).permutation(len(training.x))[:_MOST_TO_FIT])
        mean, variance = fitted.predict_fold(training, x[good[held]])
        predicted[good[held]], expected[good[held]] = mean, np.nan if variance is None else variance
    residuals = scaling.standardise(y) - predicted
    squares, expected = residuals**2, np.where(np.isnan(residuals), np.nan, expected)
    with np.errstate(invalid="ignore", divide="ignore"):
        surprise = np.sqrt(_mean(squares) / _mean(expected))
        if chosen.any() and not chosen.all():
            # Chosen runs sit where the surrogate is least sure, so their errors are scaled to those of a fair sample.
            squares[chosen] *= _mean(expected[~chosen]) / _mean(expected[chosen])
    return Validation(predicted, residuals, np.sqrt(_mean(squares)), np.where(np.isfinite(surprise), surprise, 1))


def _mean(values: FloatArray) -> FloatArray:
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)
