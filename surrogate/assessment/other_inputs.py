"""The cross-validated error under inputs of which the runs are no sample."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.noise import noise_growth
from surrogate.assessment.noise_law import NoiseLaw
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points

_POINTS = 256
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
