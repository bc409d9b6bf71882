"""One wild run can pass for a real effect. It is named, and never dropped."""

import numpy as np
from sklearn.base import clone

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.validation import Validation, cross_validate
from surrogate.fitting.estimator import Estimator
from surrogate.fitting.expansion import predict_all

_HARMLESS_ERROR = 0.04
_SUSPECT_SHARE = 0.2  # of the squared residuals, or of the output's variance
_MOST_ROWS = 1000
_SKEWED = 1.5  # a peak draws out the outputs on its own side


def wild_run(fitted: Estimator, validation: Validation, chosen: BoolArray, output: int) -> tuple[int, bool] | None:
    """The position of a run without which the error falls tenfold, and whether the other runs rise towards it."""
    if not validation.rms[output] > _HARMLESS_ERROR:
        return None
    y = fitted.y_[:, output]
    squares = np.nan_to_num(validation.residuals[:, output] ** 2)
    extremes = np.nan_to_num(fitted.scaling_.standardise(fitted.y_)[:, output] ** 2)
    suspects = [k for k in np.argsort(-squares)[:2] if squares[k] > _SUSPECT_SHARE * squares.sum()]
    suspects += [extremes.argmax()] if extremes.max() > _SUSPECT_SHARE * extremes.sum() else []
    good = np.flatnonzero(np.isfinite(y))
    if len(good) < 12:
        return None

    for suspect in dict.fromkeys(suspects):
        rows = good[(fitted.x_[good] != fitted.x_[suspect]).any(axis=1)]
        rows = np.random.default_rng(fitted.seed_).permutation(rows)[:_MOST_ROWS]
        if len(rows) < 8:
            continue
        refit = clone(fitted).fit_codes(fitted.inputs_, fitted.x_[rows], y[rows])
        without = np.nan_to_num(cross_validate(refit, chosen[rows]).rms[0]) * refit.scaling_.scale[0]
        tenfold = without < validation.rms[output] * fitted.scaling_.scale[output] / 10
        if tenfold and _contradicts(refit, fitted.x_[[suspect]], y[suspect], without):
            side = np.sign(y[suspect] - np.median(y[rows]))
            expected = refit.scaling_.restore(predict_all(refit.expansions_, fitted.x_[[suspect]], 1)).item()
            lower, middle, foot = np.quantile(side * y[rows], [0.05, 0.5, 0.95])
            return int(suspect), bool(side * expected > foot and foot - middle > _SKEWED * (middle - lower))
    return None


def _contradicts(refit: Estimator, x: FloatArray, value: float, usual_miss: float) -> bool:
    """A sound run in a far corner is hard to predict too, but there the other runs admit their doubt."""
    scaling = refit.scaling_
    mean, variance = refit.predict_fold(scaling.training(refit.inputs_, refit.x_, refit.y_), x)
    doubt = 0 if variance is None else np.sqrt(variance.item()) * scaling.scale.item()
    return abs(value - scaling.restore(mean).item()) > max(10 * doubt, 10 * usual_miss, scaling.scale.item() / 5)
