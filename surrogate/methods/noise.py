"""How a stochastic simulator's noise varies with its inputs, and what each run then weighs, for any method."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.folds import folds
from surrogate.assessment.replicates import split_error
from surrogate.features.dictionary import Dictionary
from surrogate.features.structure import Structure
from surrogate.methods.process.learning import dictionary_for, kernel_sets, learn
from surrogate.methods.variance_function import variance_function
from surrogate.posterior.stacked import Part, StackedPosterior
from surrogate.runs.training import Training

_MOST_POINTS = 4096
_MOST_LACK = 0.5  # of the noise: with more, the residual of a single run shows the fit's error rather than the noise
_UNEVEN = 4.0  # the mean of the replicates' variances over their median, which is under 2 for an even, skewed noise
_LEAST_NOISE = 0.1  # of the mean, in a run's weight: a variance near 0 is never known to a factor
_FEATURES = 1000


def learn_noise(
    training: Training, y: FloatArray, places: IntArray, chosen: BoolArray, seed: int
) -> tuple[list[Part], FloatArray]:
    """The posterior of each output's noise variance over its mean, less 1; and `noise_variances` for the training rows.

    y (runs, k): every run's standardised outputs. places (runs,): its row in `training`.
    chosen (runs,): whether it was chosen in the light of earlier runs. An even noise gets no part.
    """
    shuffled = np.random.default_rng(seed).permutation(len(training.x))
    rows = np.sort(shuffled[np.argsort(-training.counts.max(axis=1)[shuffled], kind="stable")[:_MOST_POINTS]])
    used = np.isin(places, rows)
    some = replace(training, noise_variances=1 / np.maximum(training.counts, 1)).rows(rows)
    y, places = y[used], np.searchsorted(rows, places[used])
    dictionary, parts, noise_variances = dictionary_for(training.inputs), list[Part](), np.ones_like(training.y)
    for members, blend in kernel_sets(some):
        own = some.outputs(some.columns[members])
        residuals = y[:, members] - _held_out(dictionary, own, blend, seed)[places]
        split = split_error(residuals, places, np.ones_like(residuals), chosen[used])
        lack = float(np.nan_to_num(np.median((1 - split.noise) / (split.noise + 1e-12)), nan=_MOST_LACK / 2))
        sizes = np.sqrt(np.nansum(residuals**2, axis=0)) + 1e-300
        squares, freedom = _squares(residuals / sizes, places, among_replicates=True)
        # A few replicates cannot map an uneven noise, and the residuals at least show where it may be large.
        if lack < _MOST_LACK or _is_uneven(squares[freedom > 0]):
            squares, freedom = _squares(residuals / sizes, places, among_replicates=False)
        part, left_out = variance_function(dictionary, own.x, squares, freedom, seed)
        shape = np.ones((len(training.x), 1)) if part is None else 1 + part.mean(training.x)
        shape[rows, 0] *= left_out
        parts += [] if part is None else [(own.columns, part)]
        noise_variances[:, members] = (
            np.maximum(shape, _LEAST_NOISE) / np.maximum(training.counts[:, members], 1) + lack
        ) / (1 + lack)
    return parts, noise_variances


def _held_out(dictionary: Dictionary, training: Training, blend: FloatArray, seed: int) -> FloatArray:
    """Each fold keeps the kernel of all rows, since the noise needs no finer residuals than that."""
    kernel, found = learn(dictionary, Structure(), training, training.columns, blend, seed, "none"), 0 * training.y
    for kept, held in folds(training.x, training.inputs, seed):
        posterior = StackedPosterior(
            kernel.fit(training.rows(kept), _FEATURES, exact=False), training.columns.max() + 1
        )
        found[held] = posterior.mean(training.x[held])[:, training.columns]
    return found


def _is_uneven(variances: FloatArray) -> bool:
    return bool(len(variances) and variances.mean() > _UNEVEN * np.median(variances))


def _squares(residuals: FloatArray, places: IntArray, among_replicates: bool) -> tuple[FloatArray, FloatArray]:
    """For each point, the noise's variance as its runs show it, over all outputs, and its degrees of freedom."""
    known = np.isfinite(residuals)
    counts, sums, squares = np.zeros((3, places.max() + 1, residuals.shape[1]))
    for target, values in ((counts, known), (sums, np.nan_to_num(residuals)), (squares, np.nan_to_num(residuals) ** 2)):
        np.add.at(target, places, values)
    if among_replicates:
        squares, counts = np.maximum(squares - sums**2 / np.maximum(counts, 1), 0), np.maximum(counts - 1, 0)
    return squares.sum(axis=1) / np.maximum(counts.sum(axis=1), 1), counts.max(axis=1)
