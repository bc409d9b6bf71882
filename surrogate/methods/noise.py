"""How a stochastic simulator's noise varies with its inputs, for any method.

The logarithm of its variance is a Gaussian process with the default's kernel. It is fitted to squared residuals as a
gamma regression, by reweighted least squares, which gives their mean whatever the noise's distribution.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.folds import folds
from surrogate.assessment.repeats import split_error
from surrogate.features.dictionary import Dictionary
from surrogate.features.structure import Structure
from surrogate.methods.process.learning import Learned, dictionary_for, kernel_sets, learn
from surrogate.posterior.gaussian import GaussianPosterior
from surrogate.posterior.stacked import Part, StackedPosterior
from surrogate.posterior.warp import Warp
from surrogate.posterior.warped import WarpedPosterior
from surrogate.runs.training import Training

_FEWEST_POINTS, _MOST_POINTS = 24, 4096
_MOST_LACK = 0.5  # of the noise: with more, the residual of a single run shows the fit's error rather than the noise
_ROUNDS = 3
_CUSHION = 0.2  # of the mean square, under the first logarithm: a residual near 0 says little
_LARGEST_STEP = 12.0  # of a square over its expected value, lest one wild run throw the next round
_SIGNIFICANT = 20.0  # a chi-square that the few terms which follow mere chance do not reach
_LEAST_NOISE = 0.1  # of the mean, in a run's weight: a variance near 0 is never known to a factor
_MOST_LEVERAGE = 0.5
_FEATURES = 1000


def learn_noise(training: Training, y: FloatArray, places: IntArray, seed: int) -> tuple[list[Part], FloatArray]:
    """The posterior of each output's noise variance over its mean, less 1; and `misses` for the training rows.

    y (runs, k): every run's standardised outputs. places (runs,): its row in `training`. An even noise gets no part.
    """
    shuffled = np.random.default_rng(seed).permutation(len(training.x))
    rows = np.sort(shuffled[np.argsort(-training.counts.max(axis=1)[shuffled], kind="stable")[:_MOST_POINTS]])
    used = np.isin(places, rows)
    some = replace(training, misses=1 / np.maximum(training.counts, 1)).rows(rows)
    y, places = y[used], np.searchsorted(rows, places[used])
    dictionary, parts, misses = dictionary_for(training), list[Part](), np.ones_like(training.y)
    for members, blend in kernel_sets(some):
        own = some.outputs(some.columns[members])
        residuals = y[:, members] - _held_out(dictionary, own, blend, seed)[places]
        split = split_error(residuals, places, np.ones_like(residuals))
        lack = float(np.nan_to_num(np.median(split.lack / (split.noise + 1e-12)), nan=_MOST_LACK / 2))
        sizes = np.sqrt(np.nansum(residuals**2, axis=0)) + 1e-300
        part, left_out = _variance_function(
            dictionary, own, *_squares(residuals / sizes, places, lack < _MOST_LACK), seed
        )
        shape = np.ones((len(training.x), 1)) if part is None else 1 + part.mean(training.x)
        shape[rows, 0] *= left_out
        parts += [] if part is None else [(own.columns, part)]
        misses[:, members] = (np.maximum(shape, _LEAST_NOISE) / np.maximum(training.counts[:, members], 1) + lack) / (
            1 + lack
        )
    return parts, misses


def _held_out(dictionary: Dictionary, training: Training, blend: FloatArray, seed: int) -> FloatArray:
    """Each fold keeps the kernel of all rows, since the noise needs no finer residuals than that."""
    kernel, found = learn(dictionary, Structure(), training, training.columns, blend, seed, "none"), 0 * training.y
    for kept, held in folds(training.x, training.inputs, seed):
        posterior = StackedPosterior(
            kernel.fit(training.rows(kept), _FEATURES, exact=False), training.columns.max() + 1
        )
        found[held] = posterior.mean(training.x[held])[:, training.columns]
    return found


def _squares(residuals: FloatArray, places: IntArray, close_fit: bool) -> tuple[FloatArray, FloatArray]:
    """For each point, the noise's variance as its runs show it, over all outputs, and its degrees of freedom."""
    known = np.isfinite(residuals)
    counts, sums, squares = np.zeros((3, places.max() + 1, residuals.shape[1]))
    for target, values in ((counts, known), (sums, np.nan_to_num(residuals)), (squares, np.nan_to_num(residuals) ** 2)):
        np.add.at(target, places, values)
    if not close_fit:
        squares, counts = np.maximum(squares - sums**2 / np.maximum(counts, 1), 0), np.maximum(counts - 1, 0)
    return squares.sum(axis=1) / np.maximum(counts.sum(axis=1), 1), counts.max(axis=1)


def _variance_function(
    dictionary: Dictionary, training: Training, squares: FloatArray, freedom: FloatArray, seed: int
) -> tuple[WarpedPosterior | None, FloatArray]:
    """Also the factor by which it would differ at each point without that point's runs.

    A weight must not know its own run, or the long tail of a skewed noise would count for less, and bias the mean.
    """
    told, left_out = freedom > 0, np.ones(len(freedom))
    x, squares, freedom = training.x[told], squares[told], freedom[told]
    if len(x) < _FEWEST_POINTS or not (mean := np.average(squares, weights=freedom)) > 0:
        return None, left_out
    squares, column = squares / mean, np.zeros(1, int)
    working, kernel = np.log(squares + _CUSHION), cast(Learned | None, None)
    for _ in range(_ROUNDS):
        centre, sd = working.mean(), working.std() or 1.0
        z = (working[:, None] - centre) / sd
        rows = replace(
            training, x=x, y=z, columns=column, zero=np.zeros(1), counts=freedom[:, None], misses=1 / freedom[:, None]
        )
        kernel = (
            kernel.again(rows) if kernel else learn(dictionary, Structure(), rows, column, np.ones(1), seed, "none")
        )
        latent = cast(GaussianPosterior, kernel.fit(rows, _FEATURES, exact=False)[0][1])
        logs = sd * latent.mean(x)[:, 0]
        level = np.average(squares * np.exp(-logs), weights=freedom)
        ratios = squares * np.exp(-logs) / level
        working = logs + np.minimum(ratios, _LARGEST_STEP)
    if freedom @ (logs - logs.mean()) ** 2 < _SIGNIFICANT * np.mean(freedom * (ratios - 1) ** 2):
        return None, left_out
    leverage = np.clip((latent.variance(x)[:, 0] / latent.traits.noise[0] - 1) * freedom, 0, _MOST_LEVERAGE)
    left_out[told] = np.exp(-leverage / (1 - leverage) * (sd * z[:, 0] - logs))
    warp = Warp(-1.0, 1 / np.average(np.exp(logs), weights=freedom), sd)
    return WarpedPosterior.of(latent, warp, x, seed), left_out
