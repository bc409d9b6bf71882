"""The cross-validated error under inputs of which the runs are no sample."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.local_error import least_squared_error
from surrogate.assessment.noise import noise_growth
from surrogate.assessment.noise_law import NoiseLaw
from surrogate.assessment.verdict import LARGEST_ERROR, Finding
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points

_POINTS = 256
_FEWEST_BEYOND = 6  # runs past a what-if's median output, if that is far out and the fit is not close
_FAR_OUT, _CLOSE_FIT = 2.0, 0.05  # in sds of the runs
_LEAST_RATIO = 0.25  # of the mean squared error: no part of the range is taken for far easier than the whole


def validation_under(
    inputs: Inputs, fit: Fit, at_runs: Validation, variance: FloatArray, laws: tuple[NoiseLaw | None, ...]
) -> Validation:
    """The posterior says how much harder these inputs are to predict, and how much noisier. variance: under them."""
    points = [sobol_points(each, fit.seed, 0, _POINTS) for each in (fit.basis, inputs)]
    old, new = (fit.variance(x).mean(axis=0) for x in points)
    louder, louder_sd = noise_growth(fit, laws, *points)
    harder, noise = np.maximum(new / (old + 1e-300), _LEAST_RATIO), at_runs.noise * at_runs.whole * louder
    # The posterior's variance holds the noise too, so all that it gains belongs to the rest.
    lack = at_runs.most_lack * at_runs.whole * np.minimum(harder, 1) + at_runs.rms**2 * np.maximum(harder - 1, 0)
    lack = np.maximum(lack, least_squared_error(fit, at_runs.residuals, inputs))
    squares = np.where(np.isnan(at_runs.shown_noise), lack, noise + lack)
    whole = variance + squares + 1e-300
    noise = np.minimum(noise, squares) / whole
    return replace(
        at_runs,
        rms=np.sqrt(squares),
        whole=whole,
        error=np.sqrt(squares / whole) + 0 * at_runs.error,
        shown_noise=noise + 0 * at_runs.shown_noise,
        noise=noise,
        noise_sd=np.hypot(at_runs.noise_sd * at_runs.whole / whole * louder, noise * louder_sd),
        most_lack=lack / whole,
    )


def judge_other_inputs(inputs: Inputs, fit: Fit, validation: Validation) -> Finding:
    """Whether they lead where the fit is poor, or to outputs that few runs have. The draws need not know of either."""
    lack, y = np.sqrt(validation.most_lack * validation.whole), fit.scaling.standardise(fit.runs.y)
    typical = np.median(fit.mean(sobol_points(inputs, fit.seed, 0, _POINTS)), axis=0)
    is_extreme = np.minimum(np.sum(y >= typical, axis=0), np.sum(y <= typical, axis=0)) < _FEWEST_BEYOND
    is_poor = (lack > LARGEST_ERROR) & (validation.net_error > LARGEST_ERROR)
    sentence = "The surrogate knows too little of where these inputs lead. Give the study these inputs, and add runs."
    return Finding(is_poor | (is_extreme & (lack > _CLOSE_FIT) & (np.abs(typical) > _FAR_OUT)), sentence)
