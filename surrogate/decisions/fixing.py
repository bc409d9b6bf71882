"""Which inputs can be fixed together: by the surrogate, and by any paired runs."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assessment import Assessment
from surrogate.decisions.paired import PairedSet, Pairing, dependence_factor
from surrogate.fit import Fit
from surrogate.inputs import Inputs, Role
from surrogate.sensitivity.sampler import PickFreeze, balanced_rows

_ROWS, _FEWEST_ROWS, _MOST_VALUES = 2048, 128, 4_000_000
BLOCKS = 8
_ONE_SIDED = 1.9  # Student's t for that many blocks, at 95%


def affordable_design(fit: Fit, inputs: Inputs) -> PickFreeze:
    """At which the fit's draws can be read."""
    affordable = _MOST_VALUES / max(fit.outputs * fit.draws, len(inputs))
    return PickFreeze(inputs, balanced_rows(affordable, _FEWEST_ROWS, _ROWS), fit.seed)


class Fixing:
    """Sets of the least weighty groups, judged by their joint total index for every output of the assessment."""

    def __init__(self, assessment: Assessment) -> None:
        fit, inputs, parts = assessment.fit, assessment.inputs, assessment.estimates.parts
        self._assessment, self._fit, self.inputs, self._variance = assessment, fit, inputs, parts.variance
        # Pairs speak only for the distributions that they were drawn from.
        has_bases = inputs.same_as(fit.inputs) and bool(np.any(fit.runs.good & ~fit.runs.adaptive))
        self.pairing = Pairing(fit, inputs, parts.variance) if has_bases else None
        self._totals = np.nan_to_num(parts.indices().total)
        if inputs.copulas:  # an input that others all but fix has a total near 0, yet holding it still changes much
            self._totals = np.column_stack([self._swapped(members) for members in inputs.membership])
        self._order = sorted(np.flatnonzero(inputs.varying_groups).tolist(), key=lambda g: self._totals[:, g].max())
        self._bounds: dict[int, float] = {}
        self._paired_bounds: dict[PairedSet, float] = {}

    def _swapped(self, moved: BoolArray) -> FloatArray:
        """(k,) the total of these inputs, were they drawn without regard to the others."""
        a, b, at_a = self._base
        return (
            np.mean((self._fit.mean(self.inputs.swapped(a, b, moved)) - at_a[..., 0]) ** 2, axis=0) / 2 / self._variance
        )

    def members(self, groups: Sequence[int]) -> BoolArray:
        """(d,) the inputs of these groups."""
        return np.any(self.inputs.membership[list(groups)], axis=0)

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
                held = ~pairs.moved & self.inputs.having(Role.UNCERTAIN)
                found.append(([g for g in sorted(self._order) if not held[self.inputs.membership[g]].any()], bound))
        return max(found, key=_preference)

    def seemingly_idle(self, share: float) -> list[int]:
        """The most groups whose joint total is at most this on the surrogate itself, the least weighty first."""

        def total(count: int) -> float:
            return float(self._swapped(self.members(self._order[:count])).max())

        return self._order[: bisect_right(range(1, self._each_within(share) + 1), share, key=total)]

    @property
    def uncontrolled_noise(self) -> FloatArray:
        """(k,) the share of the variance that replicates show to be noise, unless a seed can hold that still."""
        return np.nan_to_num(self._assessment.checks.shown_noise) * (not self.inputs.is_seeded)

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
        design = affordable_design(self._fit, self.inputs)
        return design.a.x, design.b.x, self._fit.functions(design.a.x)

    def _bound(self, count: int) -> float:
        if count not in self._bounds:
            moved = self.members(self._order[:count])
            # An effect that pairs have shown counts, though the surrogate may know nothing of it.
            shown = [pairs.mean.max() for pairs in self._paired_sets if moved[pairs.moved].all()]
            self._bounds[count] = float(max([self._upper_end(moved).max(), *shown]))
        return self._bounds[count]

    def _upper_end(self, moved: BoolArray) -> FloatArray:
        """(k,) by Jansen's estimator. What the fit leaves unexplained may all belong to the set."""
        a, b, at_a = self._base
        halves = (self._fit.functions(self.inputs.swapped(a, b, moved)) - at_a) ** 2 / 2 / self._variance[:, None]
        totals, blocks = halves.mean(axis=0), halves[..., 0].reshape(BLOCKS, -1, self._fit.outputs).mean(axis=1)
        sampling = _ONE_SIDED * blocks.std(axis=0, ddof=1) / np.sqrt(BLOCKS)
        # The margin of the least weighty input is what no draw shows: unexplained variance, tails and rounding.
        unseen = self._assessment.estimates.above.total[:, self._order].min(axis=1)
        return totals[:, 0] + np.hypot(np.quantile(totals[:, 1:], 0.9, axis=1) - totals[:, 0], unseen) + sampling


def _preference(found: tuple[list[int], float]) -> tuple[int, float]:
    """A larger set is better, and then a lower bound."""
    return len(found[0]), -found[1]
