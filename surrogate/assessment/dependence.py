"""Whether the columns of a table depend on each other, which Sobol indices do not allow for."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from surrogate.arrays import FloatArray
from surrogate.assessment.folds import families
from surrogate.fitting.scaling import distinct_rows
from surrogate.inputs import Inputs

_FALSE_ALARMS = 1e-4
_WEAKEST = 0.1  # a correlation, or Cramér's V, below which a large table's dependence does not matter
_MOST_ROWS = 10_000
_MOST_LABELS = 12
_DEGREE = 6
_MOST_CURVED = 100  # columns


class Dependence(NamedTuple):
    names: list[str]
    inflation: float  # how many times less the rows tell about one of them than independent rows would


def find_dependence(inputs: Inputs, x: FloatArray) -> Dependence | None:
    varying = [j for j in inputs.varying if np.ptp(x[:, j]) > 0]
    if len(varying) < 2:
        return None
    # Near copies count once, or a Saltelli sample's chance correlations would look real.
    labels, rows = families(x, inputs), distinct_rows(x)[0]
    if all(inputs.marginals[j].enumerated for j in varying):
        rows = np.lexsort(x.T) if np.bincount(distinct_rows(x)[1]).min() == 1 else rows
    elif labels is not None:
        rows = rows[np.unique(labels[rows], return_index=True)[1]]
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
    varying = [j for j in varying if np.ptp(x[rows, j]) > 0]
    if len(rows) < 8 or len(varying) < 2:
        return None
    sample, ordered = x[rows][:, varying], np.array([not inputs.marginals[j].labels for j in varying])
    ranks = (stats.rankdata(sample, axis=0) - 0.5) / len(rows)
    linear, inflation = _correlated(ranks, ordered)
    involved = linear | _unevenly_paired(sample, ranks, ordered)
    if not involved.any():
        return None
    inflation = max(inflation, _curved_inflation(sample[:, involved], ranks[:, involved], ordered[involved]), 2.0)
    return Dependence([inputs.names[j] for j in np.array(varying)[involved]], inflation)


def _curved_inflation(sample: FloatArray, ranks: FloatArray, ordered: np.ndarray) -> float:
    """How nearly some function of one column is a sum of functions of the others, as a² is b where b = a²."""
    degree = min(_DEGREE, len(ranks) // (8 * len(ordered)))
    if degree < 1 or len(ordered) > _MOST_CURVED:
        return 1.0
    blocks = [
        np.polynomial.legendre.legvander(2 * rank - 1, degree) if is_ordered else values[:, None] == np.unique(values)
        for values, rank, is_ordered in zip(sample.T, ranks.T, ordered, strict=True)
    ]
    bases = np.hstack([linalg.orth(block - block.mean(axis=0), 1e-9) for block in blocks])
    return 1 / max(2 * linalg.eigvalsh(bases.T @ bases)[0], 1e-6)


def _correlated(ranks: FloatArray, ordered: np.ndarray) -> tuple[np.ndarray, float]:
    """Columns that go with another, or with a weighted sum of the others."""
    n, d = ranks.shape
    involved, inflation = np.zeros(d, bool), 1.0
    if ordered.sum() < 2:
        return involved, inflation
    correlation = np.atleast_2d(np.corrcoef(ranks[:, ordered].T))
    pairs = np.abs(correlation - np.eye(len(correlation)))
    by_chance = np.sqrt(stats.beta.isf(_FALSE_ALARMS / d**2, 0.5, n / 2 - 1))
    found = (pairs > max(by_chance, _WEAKEST)).any(axis=1)
    inflation = 1 / max(1 - pairs.max() ** 2, 1e-6)
    if n > 2 * d + 10:
        precision = np.linalg.inv(correlation + 1e-6 * np.eye(len(correlation)))
        explained = 1 - 1 / precision.diagonal()
        by_chance = stats.beta.isf(_FALSE_ALARMS / d, (d - 1) / 2, (n - d) / 2)
        found |= explained > max(by_chance, d / n + _WEAKEST**2, 0.5 if d >= 8 else 0)
        inflation = precision.diagonal().max()
    involved[ordered] = found
    return involved, float(inflation)


def _unevenly_paired(sample: FloatArray, ranks: FloatArray, ordered: np.ndarray) -> np.ndarray:
    """Columns whose table of quantiles against another's is far from even."""
    n, d = ranks.shape
    bins = 3 if n < 80 or d > 500 else 4 if n < 400 else 6
    indicators = []
    for j in range(d):
        cells = np.floor(ranks[:, j] * bins) if ordered[j] else sample[:, j]
        values, counts = np.unique(cells, return_counts=True)
        # Rare cells would break the chi-square law, so they join the commonest.
        common = [
            value
            for count, value in sorted(zip(counts, values, strict=True))[-_MOST_LABELS:]
            if count >= max(np.sqrt(2 * n), 4)
        ]
        block = (cells[:, None] == np.array(common[:-1])).astype(np.float32)
        indicators.append(np.linalg.qr(block - block.mean(axis=0))[0])
    sizes = np.array([block.shape[1] for block in indicators])
    owner, stacked = np.repeat(np.eye(d, dtype=np.float32), sizes, axis=0), np.hstack(indicators)
    strength = owner.T @ (stacked.T @ stacked) ** 2 @ owner
    np.fill_diagonal(strength, 0)
    freedom = np.maximum(np.outer(sizes, sizes), 1)
    distinct, which = np.unique(freedom, return_inverse=True)
    uneven = n * strength > stats.chi2.isf(_FALSE_ALARMS / d**2, distinct)[which].reshape(d, d)
    uneven &= strength > _WEAKEST**2 * np.minimum.outer(sizes, sizes)
    # A Sobol' design is more even than chance in most pairs, and a harmless checkerboard in a few.
    designed = (np.median(n * strength / freedom, axis=1) < 0.7) & (d >= 6) & _stratified(sample, ordered)
    return (uneven & ~np.outer(designed, designed)).any(axis=1)


def _stratified(sample: FloatArray, ordered: np.ndarray) -> np.ndarray:
    """Whether the gaps between a column's values vary less than those of a random sample do."""
    gaps = np.diff(np.sort(sample, axis=0), axis=0)
    sums = gaps[1:] + gaps[:-1]
    contrast = np.abs(gaps[1:] - gaps[:-1]) / np.where(sums > 0, sums, np.inf)
    return ordered & (contrast.mean(axis=0) < 0.5)
