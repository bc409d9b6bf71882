"""One wild run can pass for a real effect. It is named, and never dropped."""

import numpy as np
from sklearn.base import clone

from surrogate.arrays import BoolArray, IntArray
from surrogate.assessment.validation import Validation, cross_validate
from surrogate.fitting.estimator import Estimator

_HARMLESS_ERROR = 0.04
_SUSPECT_SHARE = 0.2  # of the squared residuals, or of the output's variance
_MOST_ROWS = 1000


def wild_run(fitted: Estimator, validation: Validation, chosen: BoolArray, output: int) -> int | None:
    """The position of a run without which the error falls tenfold."""
    if not validation.rms[output] > _HARMLESS_ERROR:
        return None
    y = fitted.y_[:, output]
    squares = np.nan_to_num(validation.residuals[:, output] ** 2)
    extremes = np.nan_to_num(fitted.scaling_.standardise(fitted.y_)[:, output] ** 2)
    suspects = [k for k in np.argsort(-squares)[:2] if squares[k] > _SUSPECT_SHARE * squares.sum()]
    suspects += [extremes.argmax()] if extremes.max() > _SUSPECT_SHARE * extremes.sum() else []
    good = np.flatnonzero(np.isfinite(y))
    if len(good) < 12 or not suspects:
        return None

    def rms_of(rows: IntArray) -> float:
        refit = clone(fitted).fit_codes(fitted.inputs_, fitted.x_[rows], y[rows])
        return float(cross_validate(refit, chosen[rows]).rms[0] * refit.scaling_.scale[0])

    for suspect in dict.fromkeys(suspects):
        rows = good[(fitted.x_[good] != fitted.x_[suspect]).any(axis=1)]
        rows = np.random.default_rng(fitted.seed_).permutation(rows)[:_MOST_ROWS]
        if len(rows) < 8 or (without := rms_of(rows)) > validation.rms[output] * fitted.scaling_.scale[output] / 10:
            continue
        # An output may gain as much from being fitted alone.
        if fitted.y_.shape[1] == 1 or not without > rms_of(np.append(rows, suspect)) / 10:
            return int(suspect)
    return None
