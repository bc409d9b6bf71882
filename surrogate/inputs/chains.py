"""How many independent draws the rows of a sample are worth, where they repeat or come from a Markov chain."""

import numpy as np
from scipy import fft, stats
from scipy.special import ndtri

from surrogate.arrays import FloatArray, IntArray

_FEWEST_ROWS = 16  # in which an autocorrelation can be told from chance
_BATCHES = 16
_BY_CHANCE = 3.0  # sds of an autocorrelation at lag 1
_BY_CHANCE_ANYWHERE = 5.0  # and of the largest one among many lags
_MOST_WALKERS = 2048
_TREND_DEGREES, _ROWS_FOR_A_DEGREE = (3, 16), 40
_WANDERING = 0.6  # times log(rows), in sds of the ratio of mean squared steps: many rows can afford to be surer
_MOST_STACKED = 16
_BETTER_FIT = 20.0  # a fall in the sum of squares, in variances, that chance does not give
# Of the estimated time, relative and for each effective draw. One sd is added, as short chains look too good.
_ESTIMATE_VARIANCE = 8.0
_ATOMS = 3  # values that many independent draws may share, such as 0 and two bounds
_EQUAL_GAPS, _ROUNDED = 0.05, 0.2  # neighbouring gaps agree this closely in 1 case of 40, unless values are rounded
_FEWEST_DISTINCT = 25  # fewer values are levels, which independent draws share


def effective_sizes(x: FloatArray) -> FloatArray:
    """(d,) for each column of the rows x (n, d), in the order in which they were drawn."""
    groups = _sorted_groups(x)
    return np.array([len(x) / max(_copies(column), _autocorrelation_time(column, groups)) for column in x.T])


def _copies(column: FloatArray) -> float:
    """How often a row's value occurs, on average, where that is not by chance: Kish's design effect."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) < _FEWEST_DISTINCT or _on_a_grid(values):
        return 1.0
    counts = np.minimum(counts, np.sort(counts)[-1 - _ATOMS])
    return float(counts @ counts / counts.sum())


def _on_a_grid(values: FloatArray) -> bool:
    """Whether these distinct, rising values were rounded, or laid out by a design."""
    gaps = np.diff(values)
    return bool(np.mean(np.abs(np.diff(gaps)) < _EQUAL_GAPS * gaps[1:]) > _ROUNDED)


def _sorted_groups(x: FloatArray) -> IntArray:
    """(n,) labels of the stretches of rows that agree in every column by which the rows were sorted."""
    steps, same = np.diff(x, axis=0), np.ones(max(len(x) - 1, 0), bool)
    while same.any():
        rising, falling = (steps[same] > 0).any(axis=0), (steps[same] < 0).any(axis=0)
        if not (keys := rising != falling).any():
            break
        same &= (steps[:, keys] == 0).all(axis=1)
    return np.append(0, np.cumsum(~same))


def _autocorrelation_time(column: FloatArray, groups: IntArray) -> float:
    """The longer of those of the column's level and of its spread."""
    values = np.unique(column)
    if len(column) < _FEWEST_ROWS or (len(values) == len(column) and _on_a_grid(values)):
        return 1.0
    scores = ndtri((stats.rankdata(column) - 0.5) / len(column))
    centred = (each - (np.bincount(groups, each) / np.bincount(groups))[groups] for each in (scores, np.abs(scores)))
    return max(map(_integrated_time, centred))


def _integrated_time(series: FloatArray) -> float:
    """By Geyer's initial monotone sequence, and 1 where the rows show no sign of a chain."""
    rows, variance = len(series), series.var()
    batch_means = series[: rows - rows % _BATCHES].reshape(_BATCHES, -1).mean(axis=1)
    # The rows of a Sobol' or a factorial design follow a pattern too, but one that evens their means out.
    if variance < 1e-12 or batch_means.var(ddof=1) * (rows // _BATCHES) <= variance:
        return 1.0
    correlations = fft.irfft(np.abs(fft.rfft(series, 2 * rows)) ** 2)[:rows] / (rows * variance)
    # An ensemble sampler lists its walkers in turn, so that a row's predecessor lies that many rows back.
    stride = 1 + int(correlations[1 : min(rows // 5, _MOST_WALKERS) + 1].argmax())
    if correlations[stride] - correlations[1] < _BY_CHANCE / np.sqrt(rows):
        stride = 1
    by_chance = (_BY_CHANCE if stride == 1 else _BY_CHANCE_ANYWHERE) / np.sqrt(rows)
    if correlations[stride] < by_chance or _is_trend(series, stride):
        return 1.0
    own = correlations[::stride]
    pairs = own[: len(own) // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = max(float(2 * np.minimum.accumulate(pairs).clip(0).sum() - 1), 1.0)
    return time * (1 + np.sqrt(_ESTIMATE_VARIANCE * (time - 1) / rows))


def _is_trend(series: FloatArray, stride: int) -> bool:
    """Whether the rows are independent about a smooth trend, as when they were sorted by an output."""
    rows = len(series)
    places, degree = ndtri((np.arange(rows) + 0.5) / rows), int(np.clip(rows / _ROWS_FOR_A_DEGREE, *_TREND_DEGREES))
    basis = np.polynomial.chebyshev.chebvander(np.tanh(places / 2) / np.tanh(places[-1] / 2), degree)
    left = series - basis @ np.linalg.lstsq(basis, series)[0]
    # A chain wanders further in several steps than in one, which no trend that is left over does.
    near, *far = (np.mean((left[lag:] - left[:-lag]) ** 2) for lag in stride * np.array([1, 2, 3, 4]))
    if np.mean(far) > near * (1 + _WANDERING * np.log(rows) / np.sqrt(rows)):
        return False
    # Chains of one length that disagree, one after another, are fitted better by steps.
    counts = [count for count in range(2, _MOST_STACKED + 1) if rows % count == 0]
    within = min((series.reshape(count, -1).var(axis=1, ddof=1).mean() for count in counts), default=np.inf)
    return bool(left @ left / (rows - degree - 1) < within * (1 + _BETTER_FIT / rows))
