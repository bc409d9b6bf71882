"""Replicates of earlier runs, which tell a stochastic simulator's noise from detail that the surrogate lacks."""

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.replicates import are_large
from surrogate.fit import Fit
from surrogate.runs.runs import Runs, distinct_rows

_RUNS_AT_A_POINT = 4  # four runs make six pairs, and more would leave too few points
_FIRST_REPLICATES = 12  # enough to know the noise to a factor of two
_MOST_REPLICATED = 0.25  # of all runs, where the noise is all of the error
_MOST_AT_LARGE = 0.75  # of a batch's replicates: the others must show the noise elsewhere
_UNKNOWN_SHARE = 0.5  # of the error, that is taken for noise before replicates have said
_SMALL_NOISE = 0.1  # of the squared error; under it, runs are chosen as for a model without noise
_WORTH_A_RUN = 6.4  # noise-like variance, as a share, times the runs: one replicate then shows whether it is noise
_FEWEST_TO_SUSPECT = 128


def is_noisy(runs: Runs, assessment: Assessment | None) -> bool:
    """Whether noise is so much of the error that adaptive runs would do worse than space-filling ones."""
    return runs.stochastic and _noise_share(assessment) > _SMALL_NOISE


def lacks_a_replicate(runs: Runs, planned: FloatArray) -> bool:
    """Whether a model that is taken for deterministic has had enough runs to look noisy, and no replicate."""
    x = np.vstack([runs.x, planned])
    return len(distinct_rows(x)[0]) == len(x) >= _FEWEST_TO_SUSPECT


def replicates(runs: Runs, planned: FloatArray, assessment: Assessment | None, total: int) -> FloatArray:
    """The points to run again, in order, for a study of `total` runs to have its share of replicates.

    planned: runs whose outputs are not known. assessment: of a fit to the first of the runs.
    """
    first, place = distinct_rows(np.vstack([runs.x, planned]))
    done, counts = len(place) - len(first), np.bincount(place)[place]
    if runs.stochastic:
        wanted = max(_FIRST_REPLICATES, int(_MOST_REPLICATED * _noise_share(assessment) * total))
    else:
        wanted = int(assessment is not None and _looks_noisy(assessment))
    rows = np.flatnonzero(~runs.adaptive & ~runs.lacking)  # the first space-filling runs are the most evenly spread
    rows = rows[np.sort(np.unique(place[rows], return_index=True)[1])]
    lacking, count = np.maximum(_RUNS_AT_A_POINT - counts, 0), max(wanted - done, 0)
    large = _with_large_residuals(assessment.fit, runs, rows) if assessment and runs.stochastic and count else rows[:0]
    foremost, others = np.repeat(large, lacking[large]), rows[~np.isin(rows, large)]
    foremost = foremost[: int(np.ceil(_MOST_AT_LARGE * count))]
    return runs.x[np.append(foremost, np.repeat(others, lacking[others]))[:count]]


def _with_large_residuals(fit: Fit, runs: Runs, rows: IntArray) -> IntArray:
    """Those of the rows whose held-out residual stands out, the largest first.

    A few points may hold most of the error, and only replicates there can tell whether it is noise.
    """
    columns = [runs.output_names.index(name) for name in fit.runs.output_names]
    predicted = fit.held_out[0]
    if len(later := runs.x[len(predicted) :]):
        predicted = np.vstack([predicted, fit.posterior.mean(later)])
    squares = np.nan_to_num(fit.scaling.standardise(runs.y[:, columns]) - predicted)[rows] ** 2
    # The outputs are standardised, so each counts by the share of its variance that it misses.
    sizes = np.sum(squares, axis=1, where=np.transpose([are_large(each) for each in squares.T]))
    return rows[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]


def _noise_share(assessment: Assessment | None) -> float:
    """The most that it may be of the squared error, for any output. A few replicates easily miss a skewed noise."""
    if assessment is None or np.isnan(assessment.checks.most_noise).all():
        return _UNKNOWN_SHARE
    return float(min(np.nanmax(assessment.checks.most_noise / (assessment.checks.error**2 + 1e-300)), 1))


def _looks_noisy(assessment: Assessment) -> bool:
    return bool(np.mean(assessment.checks.noise[1] ** 2, axis=0).max() * assessment.checks.runs > _WORTH_A_RUN)
