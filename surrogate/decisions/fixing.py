"""Which inputs can be fixed together, and what halving an input's spread would do."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assess import Assessment
from surrogate.assessment.belief import Belief
from surrogate.decisions.distribution import WIDTHS
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.population import Response
from surrogate.inputs.design import paired_samples

_ROWS, _FEWEST_ROWS, _MOST_VALUES = 2048, 128, 4_000_000
_BLOCKS = 8
_ONE_SIDED = 1.9  # Student's t for that many blocks, at 95%
_WIDEST_FALL = 0.05  # a half-width, as a share of the sd


def _samples(belief: Belief) -> tuple[FloatArray, FloatArray]:
    affordable = _MOST_VALUES / max(len(belief.columns) * belief.count, len(belief.inputs))
    rows = int(np.clip(2 ** int(np.log2(affordable)), _FEWEST_ROWS, _ROWS))
    return paired_samples(belief.inputs, rows, belief.fitted.seed_)


class Fixing:
    """Sets of the least weighty groups, judged by their joint total index for every output of the belief."""

    def __init__(self, belief: Belief, assessment: Assessment) -> None:
        self._belief, self._assessment, inputs = belief, assessment, belief.inputs
        self._groups = list(inputs.groups.values())
        self._totals = np.nan_to_num(assessment.parts.indices().total[belief.columns])
        free = [g for g, members in enumerate(self._groups) if set(members) & set(inputs.varying)]
        if inputs.copulas:  # an input that others all but fix has a total near 0, yet holding it still changes much
            self._totals = np.column_stack([self._swapped(members) for members in self._groups])
        self._order = sorted(free, key=lambda g: self._totals[:, g].max())
        self._bounds: dict[int, float] = {}

    def _swapped(self, members: Sequence[int]) -> FloatArray:
        """(k,) the total of these inputs, were they drawn without regard to the others."""
        a, b, at_a = self._base
        steps = self._belief.mean(np.where(np.isin(np.arange(a.shape[1]), members), b, a)) - at_a[..., 0]
        return np.mean(steps**2, axis=0) / 2 / self._assessment.parts.variance[self._belief.columns]

    def largest_set(self, share: float) -> tuple[list[int], float]:
        """The groups' positions, and the upper end of their joint total."""
        # A set's total is at least that of each member, and grows with the set.
        fitting, too_many = 0, 1 + sum(self._totals[:, g].max() <= share for g in self._order)
        while too_many - fitting > 1:
            middle = (fitting + too_many) // 2
            fitting, too_many = (middle, too_many) if self._bound(middle) <= share else (fitting, middle)
        return sorted(self._order[:fitting]), self._bound(fitting) if fitting else 0.0

    @cached_property
    def _base(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        a, b = _samples(self._belief)
        return a, b, self._belief.functions(a)

    def _bound(self, count: int) -> float:
        if count not in self._bounds:
            members = [j for g in self._order[:count] for j in self._groups[g]]
            self._bounds[count] = float(self._upper_end(np.isin(np.arange(len(self._belief.inputs)), members)).max())
        return self._bounds[count]

    def _upper_end(self, moved: BoolArray) -> FloatArray:
        """(k,) by Jansen's estimator. What the fit leaves unexplained may all belong to the set."""
        (a, b, at_a), columns = self._base, self._belief.columns
        halves = (self._belief.functions(np.where(moved, b, a)) - at_a) ** 2 / 2
        halves /= self._assessment.parts.variance[columns, None]
        totals, blocks = halves.mean(axis=0), halves[..., 0].reshape(_BLOCKS, -1, len(columns)).mean(axis=1)
        sampling = _ONE_SIDED * blocks.std(axis=0, ddof=1) / np.sqrt(_BLOCKS)
        # The margin of the least weighty input is what no draw shows: unexplained variance, tails and rounding.
        unseen = self._assessment.above.total[columns][:, self._order].min(axis=1)
        return totals[:, 0] + np.hypot(np.quantile(totals[:, 1:], 0.9, axis=1) - totals[:, 0], unseen) + sampling


def halved_spreads(response: Response, groups: Sequence[Sequence[int]]) -> list[Estimate]:
    """For one output, the share by which its sd falls if the spread of each group's members is halved."""
    belief, assessment = response.belief, response.assessment
    x, column = _samples(belief)[0], belief.columns[0]
    centres, before = [each.mean for each in belief.inputs.marginals], belief.functions(x)[:, 0]
    faults = tuple(each.sentence for each in assessment.unsound if each.outputs[column])
    found, noise = [], float(np.mean(response.noise_sd(x, before[:, :1]) ** 2))
    for members in groups:
        after = belief.functions(np.where(np.isin(np.arange(x.shape[1]), members), (x + centres) / 2, x))[:, 0]
        falls = _fall(before, after, noise)
        blocks = _fall(before[:, 0].reshape(_BLOCKS, -1).T, after[:, 0].reshape(_BLOCKS, -1).T, noise)
        fall, error = float(np.median(falls[1:])), np.nan_to_num(assessment.error[column])
        doubts = [
            WIDTHS.spread * np.quantile(np.abs(falls[1:] - fall), 0.68),
            falls[0] - fall,
            WIDTHS.chance * error * np.sqrt(abs(fall) / assessment.runs),
            2 * blocks.std(ddof=1) / np.sqrt(_BLOCKS),
        ]
        width = float(np.linalg.norm(doubts)) + WIDTHS.narrowest
        wide = (f"The fall is known only to ±{width:.2g}. Add runs.",) * (width > _WIDEST_FALL)
        found.append(Estimate(fall, fall - width, min(fall + width, 1), not (faults or wide), faults + wide))
    return found


def _fall(before: FloatArray, after: FloatArray, noise: float) -> FloatArray:
    return 1 - np.sqrt((after.var(axis=0) + noise) / (before.var(axis=0) + noise + 1e-300))
