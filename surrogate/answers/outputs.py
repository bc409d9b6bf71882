"""The indices of each of the model's outputs, and the verdict on them all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrogate.answers.aggregates import Aggregate, pairs_of, shares_of, weighted_interactions
from surrogate.answers.subject import Interactions, Subject, Table
from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.series import cut_short_points
from surrogate.assessment.verdict import sentences
from surrogate.checks import listed
from surrogate.decisions.effects import Curve
from surrogate.runs.layout import FEW_OUTPUTS, Block, loose_columns

_MOST_UNRELIABLE_POINTS = 0.05  # of a series or a field that is reliable as a whole


@dataclass(frozen=True, eq=False)
class Outputs(Subject):
    @property
    def output_names(self) -> list[str]:
        return self.decisions.fit.runs.output_names

    @property
    def several(self) -> bool:
        return self.decisions.fit.runs.several

    @property
    def layout(self) -> tuple[Block, ...]:
        return self.decisions.fit.runs.layout

    @cached_property
    def derived(self) -> IntArray:
        fit = self.decisions.fit
        names = {*fit.mapped, *(formula.name for formula, _ in fit.runs.derived)}
        own = [k for k in loose_columns(self.layout, fit.outputs).tolist() if self.output_names[k] in names]
        return np.array(own if len(own) <= FEW_OUTPUTS else [], int)

    @cached_property
    def _cut_short(self) -> BoolArray:
        """A series is judged over the points that nearly all runs reach. The others stay marked."""
        assessment = self.decisions.assessment
        return cut_short_points(self.layout, assessment.checks.ended_share, assessment.estimates.unreliable)

    @cached_property
    def aggregates(self) -> dict[str, Aggregate]:
        """Of each long series or field; and of the other outputs, under "", if they are many."""
        sets = {block.name: block.columns[~self._cut_short[block.columns]] for block in self.layout if block.long}
        if len(loose := self.loose) > FEW_OUTPUTS:
            sets[""] = loose
        return {name: Aggregate(self.decisions, columns) for name, columns in sets.items()}

    @cached_property
    def aggregated(self) -> Aggregate:
        columns = np.flatnonzero(~self._cut_short)
        known = (each for each in self.aggregates.values() if len(each.columns) == len(columns))
        return next(known, None) or Aggregate(self.decisions, columns)

    @cached_property
    def table(self) -> Table:
        assessment, names, scaling = self.decisions.assessment, self.output_names, self.decisions.fit.scaling
        parts, unreliable = assessment.estimates.parts, assessment.estimates.unreliable
        excused, notes = self._cut_short.copy(), []
        for name, whole in self.aggregates.items():
            few = whole.columns[unreliable[whole.columns]]
            if name and 0 < len(few) <= _MOST_UNRELIABLE_POINTS * len(whole.columns) and whole.table.reliable:
                excused[few] = True
                notes.append(
                    f"{name!r} is reliable as a whole, but not at {len(few):,} of its {len(whole.columns):,} points: "
                    f"{listed((names[k] for k in few), 3)}. reliable_outputs marks them."
                )
        findings = [each._replace(outputs=each.outputs & ~excused) for each in assessment.estimates.findings]
        with np.errstate(over="ignore"):  # outputs near 1e200 have indices, though no float holds their variance
            variance = scaling.scale**2 * parts.variance + 0 * scaling.offset
        return Table(
            shares_of(assessment),
            scaling.restore(parts.mean),
            variance,
            assessment.checks.error,
            reliable_outputs=(parts.variance > 0) & ~unreliable,
            reliable=not (unreliable & ~excused).any(),
            warnings=sentences([each for each in findings if each.outputs.any()], names),
            notes=tuple(notes),
        )

    def pairs(self, columns: IntArray) -> FloatArray:
        return pairs_of(self.decisions.assessment, columns)

    def interactions(self, position: int) -> Interactions:
        return weighted_interactions(self.decisions.assessment, np.array([position]), np.ones(1))

    def main_effects(self, position: int) -> dict[str, Curve]:
        return self.decisions.main_effects(position)
