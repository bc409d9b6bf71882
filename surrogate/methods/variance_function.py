"""The noise's variance as a function of the inputs: a Bayesian gamma regression of squared residuals on a few features.

A gamma regression gives the squares' mean whatever the noise's distribution. A square says little, so the features are
the default kernel's likeliest, and only one prior variance is learned for each set of inputs.
"""

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.dictionary import Dictionary
from surrogate.features.structure import Structure
from surrogate.methods.process.prior import Hyperprior
from surrogate.methods.process.selection import Selection, likeliest_features
from surrogate.posterior.covariance import Covariance
from surrogate.posterior.gaussian import GaussianPosterior
from surrogate.posterior.warp import Warp
from surrogate.posterior.warped import WarpedPosterior
from surrogate.sensitivity.expansion import Expansion

_FEWEST_POINTS = 24
_FEATURES, _FEATURES_FOR_AN_INPUT, _MOST_FEATURES = 60, 6, 400
_MOST_INTERACTING = 20  # inputs; among more, no pair would stand out
_LEAST_VARIANCE = 1e-6  # of a feature's coefficient
_ROUNDS = 30
_PRIOR_WEIGHT = 0.5  # in well-determined coefficients, of the prior that a set of inputs has its usual variance
_LEAST_DISPERSION = 1.0  # of a square over its mean; that of a normal noise is 2
_MOST_LEVERAGE = 0.8
_STRENGTHS = np.linspace(0, 1, 21)
_SIGNIFICANT = 10.0  # a chi-square with one degree of freedom, raised since the prior has seen every point


def variance_function(
    dictionary: Dictionary, x: FloatArray, squares: FloatArray, freedom: FloatArray, seed: int
) -> tuple[WarpedPosterior | None, FloatArray]:
    """The variance over its mean, less 1, or None for an even one. squares (n,): means with that much freedom.

    Also the factor by which it would differ at each point without that point's runs. A weight must not know its own
    run, or the long tail of a skewed noise would count for less, and bias the mean.
    """
    told, left_out = freedom > 0, np.ones(len(freedom))
    x, squares, freedom = x[told], squares[told], freedom[told]
    if len(x) < _FEWEST_POINTS or not (mean := np.average(squares, weights=freedom)) > 0:
        return None, left_out
    squares, selection = squares / mean, _features(dictionary)
    values = selection.features.evaluate(x)
    coefficients, covariance = _regress(selection, values, squares, freedom)
    latent = GaussianPosterior(Expansion(selection.features, coefficients[:, None], np.zeros(1)), covariance)
    logs = values @ coefficients
    leverage = np.clip((latent.variance(x)[:, 0] / covariance.noise - 1) * freedom, 0, _MOST_LEVERAGE)
    held_out = logs - leverage / (1 - leverage) * (squares * np.exp(-logs) - 1)
    if not (strength := _confirmed_strength(held_out, squares, freedom)):
        return None, left_out
    left_out[told] = np.exp(strength * (held_out - logs))
    warp = Warp(-1.0, 1 / np.mean(np.exp(strength * logs)), strength)
    return WarpedPosterior.of(latent, warp, x, seed), left_out


def _features(dictionary: Dictionary) -> Selection:
    inputs = len(dictionary.marginals)
    prior = Hyperprior(dictionary, np.full(inputs, inputs <= _MOST_INTERACTING))
    count = min(_FEATURES + _FEATURES_FOR_AN_INPUT * inputs, _MOST_FEATURES)
    return likeliest_features(dictionary, prior.variances(np.zeros(prior.count)), Structure(2), count, _LEAST_VARIANCE)


def _regress(
    selection: Selection, values: FloatArray, squares: FloatArray, freedom: FloatArray
) -> tuple[FloatArray, Covariance]:
    """By Fisher scoring, with MacKay's update of each set's prior variance between the steps."""
    sets = np.unique(selection.features.multi_indices > 0, axis=0, return_inverse=True)[1]
    gram, coefficients = values.T * freedom @ values, np.zeros(values.shape[1])
    variances = selection.variances
    for _ in range(_ROUNDS):
        ratios = squares * np.exp(-values @ coefficients)
        dispersion = _dispersion(ratios, freedom)
        posterior = np.linalg.inv(gram / dispersion + np.diag(1 / variances))
        step = posterior @ (values.T @ (freedom * (ratios - 1)) / dispersion - coefficients / variances)
        coefficients += step / max(np.abs(values @ step).max(), 1)  # lest one wild run throw the next round
        sizes = np.bincount(sets, coefficients**2 / selection.variances)
        determined = np.bincount(sets, 1 - posterior.diagonal() / variances)
        variances = selection.variances * ((sizes + _PRIOR_WEIGHT) / (determined + _PRIOR_WEIGHT))[sets]
    root = np.sqrt(variances)
    spectrum, vectors = np.linalg.eigh(root[:, None] * gram * root)
    spectrum = np.maximum(spectrum, 0)
    return coefficients, Covariance(root, (vectors * np.sqrt(spectrum)).T, spectrum, np.array([dispersion]), np.ones(1))


def _dispersion(ratios: FloatArray, freedom: FloatArray) -> float:
    """The variance of one run's square over its mean. Each run counts alike, so a repeated outlier counts in full."""
    return max(float(np.sum((freedom * (ratios - 1)) ** 2) / freedom.sum()), _LEAST_DISPERSION)


def _confirmed_strength(logs: FloatArray, squares: FloatArray, freedom: FloatArray) -> float:
    """How much of the held-out logarithms of the variance the squares bear out, from 0 to 1.

    The long tail of a skewed noise looks like spots of large variance, which other runs do not confirm.
    """
    ratios = squares * np.exp(-np.outer(_STRENGTHS, logs - np.average(logs, weights=freedom)))
    levels = np.average(ratios, axis=1, weights=freedom)
    best = int(np.argmin(levels))
    dispersion = _dispersion(ratios[best] / levels[best], freedom)
    gain = 2 * freedom.sum() * np.log(levels[0] / levels[best]) / dispersion
    return float(_STRENGTHS[best]) if gain > _SIGNIFICANT else 0.0
