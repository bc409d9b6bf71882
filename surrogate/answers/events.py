"""The indices of an event: which inputs decide whether an output passes a limit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrogate.answers.subject import Interactions, Shares, Subject, Table
from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.verdict import WIDEST_TRUSTED
from surrogate.decisions.distribution import BY_STEPS
from surrogate.decisions.drivers import chance_given
from surrogate.decisions.effects import Curve, effect_grids
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.limits import Limit
from surrogate.inputs.design import sobol_points
from surrogate.inputs.space import decode_column
from surrogate.sensitivity.decomposition import Indices

_WIDEST = 2 * WIDEST_TRUSTED  # an event's indices are larger than an output's, and serve to rank
_NEVER = "The surrogate never passes this limit, or always does, so the event has no drivers."


@dataclass(frozen=True, eq=False)
class Passing(Subject):
    limit: Limit
    column: int
    name: str

    @property
    def output_names(self) -> list[str]:
        return [self.name]

    @property
    def is_sampled(self) -> bool:
        return True

    @cached_property
    def chance(self) -> Estimate:
        return self.decisions.probability(self.limit, [self.column])[0]

    @cached_property
    def table(self) -> Table:
        decisions, found, chance = self.decisions, self.decisions.drivers(self.limit, self.column), self.chance
        if found is None:
            undefined = Indices.zeros(1, len(decisions.inputs.groups)).map(lambda zeros: zeros + np.nan)
            shares, reasons = Shares(undefined, undefined.first, undefined, undefined), [_NEVER]
        else:
            shares = Shares(found.indices, found.shapley[None] / (found.shapley.sum() or 1), found.widths, found.widths)
            widest = float(found.widths.largest()[0])
            advice = f", {BY_STEPS}" if any(each.endswith(BY_STEPS) for each in chance.warnings) else ". Add runs."
            reasons = [f"Some index of the event is known only to ±{widest:.2g}{advice}"] * (widest > _WIDEST)
        warnings, mean = [*chance.warnings, *reasons], np.array([chance.value])
        error = decisions.distribution([self.column]).response.checks.error
        return Table(shares, mean, mean * (1 - mean), error, np.array([not warnings]), not warnings, warnings)

    def _happens(self, values: FloatArray) -> FloatArray:
        return np.where(np.isnan(values), np.nan, self.limit.margin(values) > 0)

    @property
    def y(self) -> FloatArray:
        return self._happens(self.decisions.fit.runs.y[:, self.column])

    def held_out(self, columns: IntArray) -> FloatArray:
        return self._happens(super().held_out(np.array([self.column])))

    def pairs(self, columns: IntArray) -> FloatArray:
        indices, _, below, above = self.table.shares
        return np.array([indices.second, below.second, above.second])

    def interactions(self, position: int) -> Interactions:
        names, (first, _, second) = list(self.decisions.inputs.groups), self.table.shares.indices
        found: Interactions = [((name,), float(share)) for name, share in zip(names, first[0], strict=True)]
        found += [((names[i], names[j]), float(second[0, i, j])) for i, j in np.argwhere(np.triu(second[0] > 0))]
        return sorted((each for each in found if each[1] > 0), key=lambda each: -each[1])

    def main_effects(self, position: int) -> dict[str, Curve] | None:
        """The chance of the event at each value of each input."""
        if (drivers := self.decisions.drivers(self.limit, self.column)) is None:
            return None
        inputs, chance = self.decisions.inputs, self.table.mean[0]
        opposite = self.decisions.event(self.limit, [self.column]).opposite[0]
        everywhere, curves = sobol_points(inputs, 0, 0, 4096), {}
        for j, ((name, marginal), grid) in enumerate(zip(inputs.items(), effect_grids(inputs), strict=True)):
            # Labels have no order, so they are put far apart.
            within, on_grid, overall = [
                100 * each if marginal.labels else marginal.score(each)
                for each in (drivers.x[:, j], grid, everywhere[:, j])
            ]
            curve, error = chance_given(within, on_grid, overall, 1 - chance if opposite else chance)
            curve = 1 - curve if opposite else curve
            curves[name] = Curve(decode_column(marginal, grid), curve, *np.clip([curve - error, curve + error], 0, 1))
        return curves
