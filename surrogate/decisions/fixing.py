"""Which inputs can be fixed together: by the surrogate, and by any paired runs."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.belief import Belief
from surrogate.decisions.paired import PairedSet, Pairing, dependence_factor
from surrogate.inputs.design import paired_samples

_ROWS, _FEWEST_ROWS, _MOST_VALUES = 2048, 128, 4_000_000
BLOCKS = 8
_ONE_SIDED = 1.9  # Student's t for that many blocks, at 95%


def affordable_rows(belief: Belief) -> int:
    affordable = _MOST_VALUES / max(len(belief.columns) * belief.count, len(belief.inputs))
    return int(np.clip(2 ** int(np.log2(affordable)), _FEWEST_ROWS, _ROWS))


class Fixing:
    """Sets of the least weighty groups, judged by their joint total index for every output of the belief."""

    def __init__(self, belief: Belief, assessment: Assessment) -> None:
        self._belief, self._assessment, inputs = belief, assessment, belief.inputs
        self.inputs, self._groups = inputs, list(inputs.groups.values())
        # Pairs speak only for the distributions that they were drawn from.
        has_bases = hasattr(belief.fitted, "runs_") and inputs.same_as(belief.fitted.inputs_)
        has_bases = has_bases and bool(np.any(belief.fitted.runs_.good & ~belief.fitted.runs_.adaptive))
        self.pairing = Pairing(belief, assessment.parts.variance[belief.columns]) if has_bases else None
        self._totals = np.nan_to_num(assessment.parts.indices().total[belief.columns])
        free = [g for g, members in enumerate(self._groups) if set(members) & set(inputs.varying)]
        if inputs.copulas:  # an input that others all but fix has a total near 0, yet holding it still changes much
            self._totals = np.column_stack([self._swapped(members) for members in self._groups])
        self._order = sorted(free, key=lambda g: self._totals[:, g].max())
        self._bounds: dict[int, float] = {}
        self._paired_bounds: dict[PairedSet, float] = {}

    def _swapped(self, members: Sequence[int]) -> FloatArray:
        """(k,) the total of these inputs, were they drawn without regard to the others."""
        a, b, at_a = self._base
        x = self._belief.inputs.swapped(a, b, np.isin(np.arange(a.shape[1]), members))
        steps = self._belief.mean(x) - at_a[..., 0]
        return np.mean(steps**2, axis=0) / 2 / self._assessment.parts.variance[self._belief.columns]

    def members(self, groups: Sequence[int]) -> BoolArray:
        """(d,) the inputs of these groups."""
        return np.isin(np.arange(len(self.inputs)), [j for g in groups for j in self._groups[g]])

    def largest_set(self, share: float) -> tuple[list[int], float]:
        """The groups' positions, and the upper end of their joint total."""
        # A set's total is at least that of each member, and grows with the set.
        count = bisect_right(range(1, self._each_within(share) + 1), share, key=self._bound)
        by_surrogate = sorted(self._order[:count]), self._bound(count) if count else 0.0
        return max(by_surrogate, self.largest_by_pairs(share), key=_preference)

    def largest_by_pairs(self, share: float) -> tuple[list[int], float]:
        """The same, among the sets for which there are paired runs."""
        found: list[tuple[list[int], float]] = [([], 0.0)]
        for pairs in self._paired_sets:
            if pairs.mean.max() <= share and (bound := self._paired_bound(pairs)) <= share:
                held = ~pairs.moved & np.isin(range(len(self.inputs)), self.inputs.varying)
                found.append(([g for g in sorted(self._order) if not held[list(self._groups[g])].any()], bound))
        return max(found, key=_preference)

    def seemingly_idle(self, share: float) -> list[int]:
        """The most groups whose joint total is at most this on the surrogate itself, the least weighty first."""

        def total(count: int) -> float:
            return float(self._swapped(np.flatnonzero(self.members(self._order[:count])).tolist()).max())

        return self._order[: bisect_right(range(1, self._each_within(share) + 1), share, key=total)]

    @property
    def uncontrolled_noise(self) -> FloatArray:
        """(k,) the share of the variance that replicates show to be noise, unless a seed can hold that still."""
        shown = self._assessment.shown_noise
        if shown is None or self.inputs.seed is not None:
            return np.zeros(len(self._belief.columns))
        return np.nan_to_num(shown[self._belief.columns])

    def _each_within(self, share: float) -> int:
        return sum(self._totals[:, g].max() <= share for g in self._order)

    @cached_property
    def _paired_sets(self) -> list[PairedSet]:
        return list(self.pairing.found()) if self.pairing else []

    def _paired_bound(self, pairs: PairedSet) -> float:
        assert self.pairing is not None
        if pairs not in self._paired_bounds:
            upper_end = self.pairing.upper_end(pairs, self.pairing.attributable(pairs.moved))
            self._paired_bounds[pairs] = dependence_factor(self.inputs, pairs.moved) * float(upper_end.max())
        return self._paired_bounds[pairs]

    @cached_property
    def _base(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        a, b = paired_samples(self.inputs, affordable_rows(self._belief), self._belief.fitted.seed_)
        return a, b, self._belief.functions(a)

    def _bound(self, count: int) -> float:
        if count not in self._bounds:
            moved = self.members(self._order[:count])
            # An effect that pairs have shown counts, though the surrogate may know nothing of it.
            shown = [pairs.mean.max() for pairs in self._paired_sets if moved[pairs.moved].all()]
            self._bounds[count] = float(max([self._upper_end(moved).max(), *shown]))
        return self._bounds[count]

    def _upper_end(self, moved: BoolArray) -> FloatArray:
        """(k,) by Jansen's estimator. What the fit leaves unexplained may all belong to the set."""
        (a, b, at_a), columns = self._base, self._belief.columns
        halves = (self._belief.functions(self._belief.inputs.swapped(a, b, moved)) - at_a) ** 2 / 2
        halves /= self._assessment.parts.variance[columns, None]
        totals, blocks = halves.mean(axis=0), halves[..., 0].reshape(BLOCKS, -1, len(columns)).mean(axis=1)
        sampling = _ONE_SIDED * blocks.std(axis=0, ddof=1) / np.sqrt(BLOCKS)
        # The margin of the least weighty input is what no draw shows: unexplained variance, tails and rounding.
        unseen = self._assessment.above.total[columns][:, self._order].min(axis=1)
        return totals[:, 0] + np.hypot(np.quantile(totals[:, 1:], 0.9, axis=1) - totals[:, 0], unseen) + sampling


def _preference(found: tuple[list[int], float]) -> tuple[int, float]:
    """A larger set is better, and then a lower bound."""
    return len(found[0]), -found[1]
