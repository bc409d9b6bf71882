"""The inputs as the very draws have them, against which an answer from a learned copula is checked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import stats
from scipy.special import ndtr, ndtri

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.inputs.copula import Copula
from surrogate.inputs.learned import NEAR_POWER
from surrogate.inputs.marginal import listed
from surrogate.inputs.space import Inputs
from surrogate.inputs.variants import variants_of

_FURTHEST_SCORE = 9.0
_FEWEST_NEAR = 100  # draws near a known value
_FEWEST_ON_A_SIDE = 40  # of those; the hull of fewer cuts off tails that are real
_FEWEST_IN_A_STEP, _NARROWEST_STEP = 10, 0.25  # in draws and in scores; less is a continuous value that was rounded


@lru_cache(maxsize=2)
def as_drawn(inputs: Inputs) -> Inputs | None:
    """None where no copula has kept its draws. These inputs can only be drawn all at once."""
    return variants_of(inputs, lambda own: [_with_empirical_copulas(own)])[0] if _has_draws(inputs) else None


def _has_draws(inputs: Inputs) -> bool:
    if inputs.origin is None:
        return any(copula.draws is not None for copula in inputs.copulas)
    return _has_draws(inputs.origin.before) or _has_draws(replace(inputs.origin.changed, origin=None))


def _with_empirical_copulas(inputs: Inputs) -> Inputs:
    marginals, copulas = list(inputs.marginals), []
    for copula in inputs.copulas:
        if copula.draws is None:
            copulas.append(copula)
            continue
        copulas.append(replace(EmpiricalCopula.of(copula.members, copula.draws), constraints=copula.constraints))
        for j, column in zip(copula.members, copula.draws.T, strict=True):
            own = marginals[j]
            # Values between the draws' own would break what holds in every draw, such as a > b.
            if own.sample_size == copula.sample_size and not own.enumerated:
                kind = "integer" if own.kind == "integer" else "discrete"
                values, counts = np.unique(column, return_counts=True)
                marginals[j] = listed(kind, values, counts.astype(float), own.description)
    return replace(inputs, marginals=tuple(marginals), copulas=tuple(copulas))


@dataclass(frozen=True, eq=False)
class EmpiricalCopula(Copula):
    """The checkerboard copula of some rows, whose latent numbers are its `means`. Each row is a cell of ranks."""

    @classmethod
    def of(cls, members: tuple[int, ...], draws: FloatArray) -> "EmpiricalCopula":
        shuffles = np.random.default_rng(0).random(draws.shape)  # equal values are put in a random order
        ranks = np.argsort(np.lexsort((shuffles, draws), axis=0), axis=0)
        return cls._at(members, ndtri((ranks + 0.5) / len(draws)))

    @classmethod
    def _at(cls, members: tuple[int, ...], rows: FloatArray) -> "EmpiricalCopula":
        return cls(members, np.full(len(rows), 1 / len(rows)), rows, np.empty((0, len(members), len(members))))

    @cached_property
    def _tables(self) -> list[tuple[FloatArray, FloatArray]]:
        """Beyond the outermost rows, the latent numbers go on as normal ones."""
        scores = ndtri((np.arange(len(self.means)) + 0.5) / len(self.means))
        beyond = (_FURTHEST_SCORE - scores[-1]) * self.means.std(axis=0)
        rows = np.sort(self.means, axis=0)
        rows = np.vstack([rows[0] - beyond, rows, rows[-1] + beyond])
        return [(column, np.array([-_FURTHEST_SCORE, *scores, _FURTHEST_SCORE])) for column in rows.T]

    def redrawn(self, latent: FloatArray, fresh: FloatArray, moved: BoolArray) -> FloatArray:
        assert moved.all()
        rows, within = _descend(self.means, ndtr(fresh))
        ranks = stats.rankdata(self.means, "ordinal", axis=0)[rows] - 1
        scores = ndtri(np.clip((ranks + within) / len(self.means), 1e-15, 1 - 1e-15))
        return np.column_stack([self.latent(k, column) for k, column in enumerate(scores.T)])

    def given(self, ends: Mapping[int, FloatArray]) -> "EmpiricalCopula":
        """Levels come first, since they only select rows."""
        found = self
        for j in sorted(ends, key=lambda j: -np.ptp(ends[j])):
            k, (low, high) = found.members.index(j), ends[j]
            inside = found.means[(low <= found.means[:, k]) & (found.means[:, k] <= high)]
            is_level = len(inside) >= _FEWEST_IN_A_STEP and high - low >= _NARROWEST_STEP
            rows = inside if is_level else found._rows_at(k, _middle(low, high))
            found = self._at(found.members[:k] + found.members[k + 1 :], np.delete(rows, k, axis=1))
        return found

    def _rows_at(self, k: int, latent: float) -> FloatArray:
        """The rows nearest to the known value, moved there along their regression lines but not out of their hull."""
        count = max(_FEWEST_NEAR, int(len(self.means) ** NEAR_POWER))
        near = self.means[np.argsort(np.abs(self.means[:, k] - latent))[:count]]
        slopes = np.polyfit(near[:, k], near, 1)[0]
        return np.clip(near + np.outer(latent - near[:, k], slopes), *_hull_at(near, k, latent))


def _middle(low: float, high: float) -> float:
    """The median of a normal score between these ends, of which one may lie far out."""
    return float(np.clip(ndtri((ndtr(low) + ndtr(high)) / 2), low, high))


def _hull_at(rows: FloatArray, k: int, value: float) -> FloatArray:
    """(2, b) each column's range within the rows' convex hull, where the k-th has this value. Outside, it has none."""
    left, right = rows[rows[:, k] <= value, None], rows[rows[:, k] > value]
    if min(len(left), len(right)) < _FEWEST_ON_A_SIDE:
        return np.array([[-np.inf], [np.inf]])
    crossings = left + (right - left) * ((value - left[..., k]) / (right[:, k] - left[..., k]))[..., None]
    return np.array([crossings.min(axis=(0, 1)), crossings.max(axis=(0, 1))])


def _descend(rows: FloatArray, unit: FloatArray) -> tuple[IntArray, FloatArray]:
    """For each point of the unit cube a row, each as likely as another, and the point's place within the row's cell.

    The rows are halved by each column in turn, as in a k-d tree, so that a point gets a row that lies about where a
    smooth copula would put it. The two answers then differ little by chance.
    """
    count, unit = len(rows), unit.copy()
    order, row_starts, row_sizes = np.arange(count), np.zeros(count, int), np.full(count, count)
    starts, sizes = np.zeros(len(unit), int), np.full(len(unit), count)
    for k in np.arange(count.bit_length()) % rows.shape[1]:
        order = order[np.lexsort((rows[order, k], row_starts))]
        row_starts, row_sizes = _halved(row_starts, row_sizes, np.arange(count) - row_starts >= row_sizes // 2)
        lower_share = sizes // 2 / sizes
        upper = unit[:, k] >= lower_share
        unit[:, k] = (unit[:, k] - upper * lower_share) / np.where(upper, 1 - lower_share, lower_share)
        starts, sizes = _halved(starts, sizes, upper)
    return order[starts], unit


def _halved(starts: IntArray, sizes: IntArray, upper: BoolArray) -> tuple[IntArray, IntArray]:
    return starts + upper * (sizes // 2), np.where(upper, sizes - sizes // 2, sizes // 2)
