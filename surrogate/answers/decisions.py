"""The decisions of one result. Outputs go by their positions, and whatever is costly is found once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.assessment import Assessment
from surrogate.checks import check_count, check_number, check_seed
from surrogate.decisions.distribution import Distribution, Event
from surrogate.decisions.drivers import Drivers, find_drivers
from surrogate.decisions.effects import Curve, main_effects
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.fixing import Fixing
from surrogate.decisions.halving import halved_spreads
from surrogate.decisions.limits import Limit
from surrogate.decisions.response import Response, require_complete
from surrogate.decisions.systems import System, shares_of_members
from surrogate.errors import InputError
from surrogate.inputs import Role
from surrogate.inputs.limits import check_size
from surrogate.runs.endings import FEW_ENDED
from surrogate.runs.runs import Runs

_RAREST_QUANTILE = 1e-9
_MOST_APART = 12  # outputs that each get a sample of their own
_MOST_TOGETHER = 500


class Decisions:
    def __init__(self, assessment: Assessment) -> None:
        self.assessment, self.fit, self.inputs = assessment, assessment.fit, assessment.inputs
        self._answers: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Decisions, (self.assessment,)

    def _of(self, columns: Sequence[int] | IntArray) -> Assessment:
        is_all = len(columns) == self.fit.outputs
        return self.assessment if is_all else self.assessment.only(np.array(columns))

    def once(self, key: tuple[Any, ...], find: Callable[[], Any]) -> Any:
        if key not in self._answers:
            found = find()
            self._answers[key] = found
        return self._answers[key]

    def distribution(self, columns: Sequence[int]) -> Distribution:
        key = ("distribution", *columns)
        if len(columns) > 1 and key not in self._answers:  # a sample of many outputs is too large to keep several
            large = [each for each in self._answers if each[0] in ("distribution", "event") and len(each) > 3]
            self._answers = {each: value for each, value in self._answers.items() if each not in large}
        return self.once(key, lambda: Distribution(Response.of(self._of(columns))))

    def event(self, limit: Limit, columns: Sequence[int]) -> Event:
        return self.once(("event", limit, *columns), lambda: self.distribution(columns).event(limit))

    def _sets(self, columns: Sequence[int]) -> list[Sequence[int]]:
        step = 1 if len(columns) <= _MOST_APART else _MOST_TOGETHER
        return [columns[start : start + step] for start in range(0, len(columns), step)]

    def quantile(self, q: FloatArray, columns: Sequence[int]) -> Estimate:
        """Arrays (columns, *q.shape)."""

        def at(each: float, own: Sequence[int]) -> Estimate:
            return self.once(("quantile", each, *own), lambda: self.distribution(own).quantile(each))

        by_set = [[at(each, own) for each in q.ravel().tolist()] for own in self._sets(columns)]
        found = list(map(Estimate.joined, zip(*by_set, strict=True)))
        return Estimate.joined(found).map(lambda each: each.reshape(q.size, -1).T.reshape(-1, *q.shape))

    def probability(self, limit: Limit, columns: Sequence[int]) -> Estimate:
        """Arrays (columns,)."""
        sets = self._sets(columns)
        found = Estimate.joined([self.distribution(own).probability(limit, self.event(limit, own)) for own in sets])
        return replace(found, is_probability=True)

    def likeliest(self, system: System, top: int) -> dict[int, Estimate]:
        """By column. The points within the system's event say which values are worth a sample of their own."""
        name, limit = system.on_extreme
        column, members = self.fit.runs.output_names.index(name), system.columns(self.fit.runs)
        shares = shares_of_members(
            self.distribution([column]), self.event(limit, [column]), self.fit.only(members), system.limit
        )
        shares *= self.assessment.checks.ended_share[members] <= FEW_ENDED  # the fit only guesses past the end
        leading = members[np.argsort(-shares, kind="stable")[: min(top, np.count_nonzero(shares))]].tolist()
        found = {k: self.probability(system.limit, [k])[0] for k in leading}
        return dict(sorted(found.items(), key=lambda item: -item[1].value))

    def drivers(self, limit: Limit, column: int) -> Drivers | None:
        def find() -> Drivers | None:
            distribution = self.distribution([column])
            return find_drivers(distribution.response, self.event(limit, [column]), distribution.sample_error)

        return self.once(("drivers", limit, column), find)

    @cached_property
    def telling_columns(self) -> IntArray:
        """The outputs that vary; of a large field, one near each representative."""
        estimates = self.assessment.estimates
        columns, few = np.flatnonzero(estimates.parts.variance > 0), estimates.representatives
        return columns[few.only(columns).typical()] if few and len(columns) > len(few.chosen) else columns

    @cached_property
    def fixing(self) -> Fixing | None:
        """None where no bound can be believed: with very few runs, a wrong fit may pass every check of its own."""
        checks, unreliable = self.assessment.checks, self.assessment.estimates.unreliable
        few = unreliable.any() and checks.runs - checks.failed <= 2 * len(self.inputs.varying) + 8
        if not len(self.telling_columns) or few or checks.unsound:
            return None
        return Fixing(self._of(self.telling_columns))

    def fixable(self, share: float) -> tuple[list[str], float]:
        """The names, and the most that they change any output, as a share of its variance."""
        check_number("share", share, 0, 1, strictly=True)
        require_complete(self.assessment.checks)
        found, bound = self.fixing.largest_set(share) if self.fixing else ([], 0.0)
        return [list(self.inputs.groups)[g] for g in found], bound

    def halved(self, column: int) -> dict[str, Estimate]:
        return self.once(("halved", column), lambda: halved_spreads(self._of([column])))

    def typical(self, column: int) -> FloatArray:
        """An evenly spread sample of one output, for its histogram."""
        distribution = self.distribution([column])
        return distribution.response.reported(distribution.population.whole.means.T)[:, 0]

    def main_effects(self, column: int) -> dict[str, Curve]:
        return self.once(("effects", column), lambda: main_effects(self._of([column])))

    def sample(self, n: int, seed: int) -> pd.DataFrame:
        check_count("n", n)
        check_seed(seed)
        inputs = self.inputs
        check_size(n, len(inputs), self.fit.outputs)
        response = Response.of(self.assessment)
        scores = inputs.latent(np.random.default_rng(seed).standard_normal((n, response.dimensions)))
        runs = Runs.of(inputs, response.x(scores), response.reported(response.mean(scores)), self.fit.runs.output_names)
        return runs.to_frame().iloc[:, 1:].drop(columns=inputs.named_with(Role.SEED))


def read_quantiles(q: Any) -> FloatArray:
    values = np.asarray(q, dtype=object)
    for each in values.ravel().tolist() if values.size else [q]:
        if isinstance(each, bool) or not isinstance(each, Real) or not 0 < float(each) < 1:
            raise InputError(f"the quantile q must be a number between 0 and 1, such as 0.99 for 99%, got {each!r}")
        if not _RAREST_QUANTILE <= float(each) <= 1 - _RAREST_QUANTILE:
            raise InputError(f"the quantile q = {each!r} is rarer than the limit of {_RAREST_QUANTILE:g}")
    return values.astype(float)
