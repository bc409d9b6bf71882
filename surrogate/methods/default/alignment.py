"""Fit a series whose peaks or fronts move, by warping its axis until they stand still (curve registration).

A point of such a series is a sharp function of the inputs, and on the warped axis a smooth one. The warp is a known
function of the inputs, so it need not be right: whatever it misses, the components still hold.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import uniform_filter1d

from surrogate.arrays import FloatArray, IntArray, known_mean
from surrogate.features.networks import Embedding
from surrogate.features.time_warps import TimeWarp, running_sum
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.inputs.limits import MOST_ASSESSED
from surrogate.methods.default.components import MOST_APART
from surrogate.posterior.aligned import AlignedPosterior
from surrogate.posterior.held_out import HeldOut
from surrogate.runs.runs import Runs, default_output_names

_COSINES = 2  # finer warps predict no better, and may lock on to the wrong peak
_CLOSE_FIT = 0.01  # a series with a smaller held-out error has nothing that moves much
_FEWEST_RUNS, _MOST_INPUTS = 24, 24  # the warp reads the weightiest inputs
_WARP_ROWS, _WARP_GRID = 192, 96  # it is learned from so many runs, at so many places
_STEPS_TO_THE_MEAN, _STEPS_TO_A_PLANE = 8, 12  # a plane would hide small shifts before the large ones are found
_DAMPING = 0.01
_FINER, _LARGEST_GRID = 4, 4000  # grid points for each of the series, between which the curves count as straight
_MOST_COMPONENTS, _NEGLIGIBLE = 48, 1e-5  # of the first one's size
_MOST_LOSS = 1.25  # of one point's held-out error, among neighbours that gain
_NEIGHBOURS = 5  # points that are judged together


def with_aligned_series(fit: Fit, fit_components: Callable[[Runs], Fit]) -> Fit:
    """Each point of a long series goes to the aligned fit if that predicts held-out runs better."""
    runs = fit.runs
    for block in runs.layout if not runs.stochastic and fit.outputs <= MOST_ASSESSED else ():
        if len(block.shape) > 1 or block.labelled or block.size <= MOST_APART:
            continue
        own, rows = fit.only(block.columns), np.count_nonzero(~runs.present[:, block.columns], axis=1) == 0
        y, weights = own.scaling.standardise(own.runs.y), own.scaling.scale / (own.scaling.scale.max() or 1)
        squares = known_mean((y - own.held_out[0]) ** 2)
        has_gaps = (own.runs.good != rows).any()
        if has_gaps or rows.sum() < _FEWEST_RUNS or not weights**2 @ (squares - _CLOSE_FIT**2) > 0:
            continue
        posterior, held_out = _aligned(own, rows, fit_components)
        ratios = np.log((known_mean((y - held_out[0]) ** 2) + 1e-300) / (squares + 1e-300)).clip(-2, 2) / 2
        gains = (uniform_filter1d(ratios, _NEIGHBOURS) < 0) & (ratios < np.log(_MOST_LOSS))
        better = np.flatnonzero(gains & (weights > 0))
        if len(better):
            columns = block.columns[better]
            fit = fit.with_parts([(columns, posterior.only(better))], [(columns, HeldOut(held_out[..., better]))])
    return fit


def _aligned(
    series: Fit, rows: np.ndarray, fit_components: Callable[[Runs], Fit]
) -> tuple[AlignedPosterior, FloatArray]:
    """With its held-out means and variances (2, n, points). rows: the runs that gave the series."""
    runs, unit = series.runs, series.scaling.scale.max()
    order = np.flatnonzero(rows)[np.lexsort(runs.x[rows].T)]  # so that the order of the runs cannot matter
    x, y, points = runs.x[order], (runs.y[order] - series.scaling.offset.mean()) / unit, series.outputs
    some = slice(None, None, 1 + len(x) // _WARP_ROWS)
    warp = learn_warp(runs.inputs, x[some], y[some])
    z = _on_grid(CubicSpline(np.arange(points), y, axis=1), _positions(warp(x), min(_FINER * points, _LARGEST_GRID)))[0]
    _, singular, axes = np.linalg.svd(z[some] - z.mean(axis=0), full_matrices=False)
    axes = axes[: min(np.count_nonzero(singular > _NEGLIGIBLE * singular[0]), _MOST_COMPONENTS, len(singular) // 2)]
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    scores = np.full((len(runs), len(axes)), np.nan)
    scores[order] = (z - z.mean(axis=0)) @ axes.T
    together = fit_components(replace(runs, y=scores, output_names=default_output_names(len(axes), True)))
    curves = np.vstack([z.mean(axis=0) + together.scaling.offset @ axes, together.scaling.scale[:, None] * axes])
    offset, zeros = (series.scaling.offset - series.scaling.offset.mean()) / unit, np.zeros(points)
    scale = np.where(series.scaling.scale > 0, series.scaling.scale / unit, np.inf)
    found = AlignedPosterior(warp, together.posterior, curves, np.arange(points), offset, scale, zeros, zeros)
    rebuilt = found.mean_of(x, together.scaling.standardise(scores[order]))
    found = replace(found, left=np.mean((series.scaling.standardise(runs.y[order]) - rebuilt) ** 2, axis=0))
    noise = found.variance_of(x[some], np.tile(together.posterior.traits.noise, (len(x[some]), 1))).mean(axis=0)
    means, variances = together.held_out
    return replace(found, noise=noise), np.array([found.mean_of(runs.x, means), found.variance_of(runs.x, variances)])


def learn_warp(inputs: Inputs, x: FloatArray, y: FloatArray) -> TimeWarp:
    """By Gauss-Newton steps, so that the warped series y (n, points) is as linear in the inputs as it can be."""
    embedding = Embedding.of(inputs.marginals, _weightiest(inputs, x, y), eager_logs=True)
    embedded, points = embedding(x).T, y.shape[1]
    warp = TimeWarp(embedding, np.zeros((embedded.shape[1] - 1, _COSINES)), points)
    spline, plane = CubicSpline(np.arange(points), y, axis=1), np.linalg.qr(embedded)[0]
    rows, grid = np.arange(len(x))[:, None], min(2 * points, _WARP_GRID)
    for step in range(_STEPS_TO_THE_MEAN + _STEPS_TO_A_PLANE):
        explained = plane[:, :1] if step < _STEPS_TO_THE_MEAN else plane
        steps = warp.steps(x)
        positions = _positions(running_sum(steps), grid)
        (z, slopes), before = _on_grid(spline, positions), np.minimum(positions.astype(int), points - 2)
        # A cosine moves the warped place of each point, and so which point comes to lie at a place of the grid.
        by_step = steps[:, None] * (warp.cosines - (steps @ warp.cosines.T)[..., None])
        moves = running_sum(by_step)[rows, :, before] + by_step[rows, :, before] * (positions - before)[..., None]
        by_cosine = -(slopes / steps[rows, before])[..., None] * moves
        jacobian = (embedded[:, None, 1:, None] * by_cosine[:, :, None]).reshape(len(x), -1)
        jacobian, residuals = ((each - explained @ (explained.T @ each)) for each in (jacobian, z))
        jacobian = jacobian.reshape(z.size, -1)
        gram = jacobian.T @ jacobian
        gram += (_DAMPING * gram.trace() / len(gram) + 1e-300) * np.eye(len(gram))
        change = np.linalg.solve(gram, jacobian.T @ residuals.ravel()).reshape(warp.weights.shape)
        warp = replace(warp, weights=warp.weights - change)
    return warp


def _weightiest(inputs: Inputs, x: FloatArray, y: FloatArray) -> list[int]:
    """As many as the runs can tell apart, by their correlations with the series."""
    varying = np.array(inputs.varying)
    centred = x[:, varying] - x[:, varying].mean(axis=0)
    effects = np.linalg.norm(y.T @ centred, axis=0) / (np.linalg.norm(centred, axis=0) + 1e-300)
    ranked = varying[np.argsort(-effects, kind="stable")]
    widths = np.cumsum([len(inputs.marginals[j].labels) or 1 for j in ranked])
    return sorted(ranked[widths <= max(min(_MOST_INPUTS, len(x) // 3), widths[0])].tolist())


def _positions(warped: FloatArray, grid: int) -> FloatArray:
    """(n, grid) the positions in each run's series that come to lie on an even grid."""
    return np.array([np.interp(np.linspace(0, 1, grid), each, np.arange(len(each))) for each in warped])


def _on_grid(spline: CubicSpline, positions: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each run's values and slopes, at its own positions."""
    before: IntArray = np.minimum(positions.astype(int), spline.c.shape[1] - 1)
    (a, b, c, d), t = spline.c[:, before, np.arange(len(positions))[:, None]], positions - before
    return ((a * t + b) * t + c) * t + d, (3 * a * t + 2 * b) * t + c
