"""A limit on a whole series, a field or a pattern of names, which is passed if any of the values passes it.

That is a limit on their maximum or minimum, which becomes a derived output.
"""

from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.decisions.distribution import Distribution, Event
from surrogate.decisions.limits import Limit, Limits, output_named
from surrogate.decisions.population import resampled
from surrogate.derived.at_runs import with_formula
from surrogate.derived.definitions import Definition
from surrogate.derived.formula import Argument, Formula
from surrogate.fit import Fit
from surrogate.runs.runs import Runs

ANY_LIMIT = "passing any limit"
_POINTS_WITHIN = 256


class System(NamedTuple):
    members: str  # the name or the pattern that the user gave
    limit: Limit

    def _extreme(self, values: str) -> str:
        """An expression that passes `on_extreme` just if any of the values passes the limit."""
        if len(self.limit.sides) == 2:
            return f"min(abs({values} - {sum(self.limit) / 2!r}))"
        return f"max({values})" if "above" in self.limit.sides else f"min({values})"

    @property
    def on_extreme(self) -> tuple[str, Limit]:
        """The name of the derived output, and its limit."""
        above, below = self.limit
        return self._extreme(self.members), Limit(below=(below - above) / 2) if len(
            self.limit.sides
        ) == 2 else self.limit

    def columns(self, runs: Runs) -> IntArray:
        return runs.columns_named(self.members)

    def added_to(self, runs: Runs) -> Runs:
        if (name := self.on_extreme[0]) in runs.output_names:
            return runs
        values = Argument.named(self.members, runs)
        return with_formula(
            runs, Formula(Definition(name, self._extreme(f"`{self.members}`")), (values,), serves_a_limit=True)
        )


def systems_among(limits: Limits, runs: Runs) -> list[System]:
    found = (System(*each) for each in limits if each[0] not in runs.output_names)
    return [each for each in found if each.members and len(each.columns(runs))]


def on_outputs(limits: Limits, runs: Runs) -> Limits:
    """Each under the name of the one output that decides it."""
    systems = systems_among(limits, runs)
    found = (System(*each).on_extreme if each in systems else (output_named(each[0], runs), each[1]) for each in limits)
    return tuple(dict.fromkeys(found))


def shares_of_members(distribution: Distribution, event: Event, members: Fit, limit: Limit) -> FloatArray:
    """(members,) how often each passes the limit, among the cases in which any does."""
    scores, weights, means = event.population.whole
    if not (inside := weights * ((means[0] > 0) != event.opposite[0])).any():
        return np.zeros(members.outputs)
    x = distribution.response.x(scores[resampled(inside, _POINTS_WITHIN)])
    margins = limit.margin(members.restore(members.mean(x)))
    # Where a direct fit has decided the event, no member need pass, and the nearest one stands for it.
    return np.mean((margins > 0) | (margins == np.nanmax(margins, axis=1, keepdims=True)), axis=0)


def largest_margin(limits: Limits, runs: Runs, sides: FloatArray, units: FloatArray) -> Formula:
    """Positive where any of the limits is passed. sides (2, limits): above and below. units: of each one's output."""

    def margin(values: FloatArray) -> FloatArray:
        return np.max(np.minimum(values - sides[0], sides[1] - values) / units, axis=1)

    columns = np.array([runs.output_names.index(name) for name, _ in limits])
    return Formula(Definition(ANY_LIMIT, margin), (Argument("values", columns, (len(columns),)),), serves_a_limit=True)
