"""The decisions of one result, by the user's names and in their units. Whatever is costly is found once."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.assess import NO_RUNS, assess, held_out_predictions, unchecked
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.checking import Checking
from surrogate.assessment.coverage import Coverage
from surrogate.assessment.reading import read_under
from surrogate.assessment.verdict import Finding
from surrogate.checks import check_count, check_number, check_seed
from surrogate.decisions.distribution import Distribution, Event
from surrogate.decisions.effects import effect_bands
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.fixing import Fixing
from surrogate.decisions.halving import halved_spreads
from surrogate.decisions.limits import Limit, Limits
from surrogate.decisions.response import Response
from surrogate.display.values import Curve
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.inputs.limits import check_size
from surrogate.inputs.space import decode_column
from surrogate.methods.estimator import Estimator
from surrogate.runs.layout import Block
from surrogate.runs.runs import Runs

_CURVE_POINTS = 81
_HALVED, _LEAST_HALVED = 5, 0.02  # the most leading inputs, and the least index of one
_RAREST_QUANTILE = 1e-9
_MOST_APART = 12  # outputs that each get a sample of their own
_MOST_TOGETHER = 500


class Decisions:
    """A fit, with the inputs that it is read under. Its indices under those are found when they are first needed."""

    def __init__(
        self, fitted: Estimator, inputs: Inputs, known: Assessment, find: Callable[[], Assessment] | None = None
    ) -> None:
        """known: the fit's assessment under these inputs; or under others, if `find` gives that under these."""
        # Much is found only when it is asked for, by when the user may have fitted their estimator again.
        self.original, self.fitted, self.inputs, self.known, self._find = fitted, copy(fitted), inputs, known, find
        self._answers: dict[Any, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_answers": {}}

    @cached_property
    def assessment(self) -> Assessment:
        return self.known if self._find is None else replace(self._find(), blocks=self.known.blocks)

    @property
    def is_assessed(self) -> bool:
        return self._find is None or "assessment" in vars(self)

    def under(self, inputs: Inputs) -> "Decisions":
        """The same fit under other distributions. Without its runs, nothing can be said of the indices' errors."""
        fitted, known = self.fitted, self.known
        if inputs.same_as(self.inputs):
            return self
        if hasattr(fitted, "runs_"):
            other = Decisions(fitted, inputs, known, partial(assess, fitted, inputs, known))
        else:
            other = Decisions(fitted, inputs, replace(unchecked(fitted, known, inputs, NO_RUNS), blocks=known.blocks))
        other.original = self.original
        return other

    def only(self, columns: IntArray, blocks: tuple[Block, ...] = ()) -> "Decisions":
        """Of these outputs."""
        known, find = replace(self.known.only(columns), blocks=blocks), self._find and partial(self._of, columns)
        own = Decisions(self.fitted.only(columns), self.inputs, known, find)
        own.original = own.fitted  # a part's surrogate predicts that part
        return own

    def _of(self, columns: IntArray) -> Assessment:
        return self.assessment.only(columns)

    def gaps(self) -> list[Finding]:
        """Where the runs do not cover these inputs, which is known at once."""
        coverage = Coverage(self.fitted.runs_, self.fitted.inputs_, self.inputs)
        return coverage.findings(self.fitted.scaling_.scale > 0)

    def held_out(self, columns: IntArray) -> FloatArray:
        """(runs, k) in the user's units."""
        return (
            held_out_predictions(self.fitted.only(columns))
            if hasattr(self.fitted, "runs_")
            else np.empty((0, len(columns)))
        )

    @property
    def available(self) -> bool:
        return self.known.extremes is not None

    def response(self, columns: Sequence[int] | IntArray) -> Response:
        return Response.of(self.fitted, self.inputs, self.assessment, np.array(columns))

    def _quick_response(self, columns: Sequence[int] | IntArray) -> Response:
        """One that waits for no indices. Its outputs are numbered from 0 where those would have had to be found."""
        if self._find is None:
            return self.response(columns)
        fitted, known = self.fitted.only(np.array(columns)), self.known.only(np.array(columns))
        return Response.of(fitted, self.inputs, Checking(fitted, self.inputs, known).checks, np.arange(len(columns)))

    def once(self, key: tuple[Any, ...], find: Any) -> Any:
        if key not in self._answers:
            found = find()
            self._answers[key] = found
        return self._answers[key]

    def distribution(self, columns: Sequence[int]) -> Distribution:
        def find() -> Distribution:
            runs = getattr(self.fitted, "runs_", None)
            fair: FloatArray = np.empty((0, len(columns)))
            if runs is not None and self.inputs.same_as(self.fitted.inputs_):
                fair = self.fitted.scaling_.columns(np.array(columns)).standardise(
                    runs.y[np.ix_(~runs.adaptive, columns)]
                )
            return Distribution(self._quick_response(columns), fair)

        key = ("distribution", *columns)
        if len(columns) > 1 and key not in self._answers:  # a sample of many outputs is too large to keep several
            large = [each for each in self._answers if each[0] in ("distribution", "event") and len(each) > 3]
            self._answers = {each: value for each, value in self._answers.items() if each not in large}
        return self.once(key, find)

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
        return Estimate.joined([self.distribution(own).probability(limit, self.event(limit, own)) for own in sets])

    def fixing(self) -> Fixing | None:
        """None where no bound can be believed: with very few runs, a wrong fit may pass every check of its own."""
        return self.once(("fixing",), self._fixing)

    def _fixing(self) -> Fixing | None:
        assessment, columns = self.assessment, np.flatnonzero(self.assessment.parts.variance > 0)
        if (standing := assessment.representatives) and len(columns) > len(standing.chosen):
            columns = columns[standing.only(columns).typical()]
        belief = self.response(columns).belief if len(columns) else None
        few = assessment.doubted.any() and assessment.runs - assessment.failed <= 2 * len(self.inputs.varying) + 8
        return None if belief is None or assessment.unsound or few else Fixing(belief, assessment)

    def fixable(self, share: float) -> tuple[list[str], float]:
        """The names, and the most that they change any output, as a share of its variance."""
        check_number("share", share, 0, 1, strictly=True)
        fixing = self.fixing()
        found, bound = fixing.largest_set(share) if fixing else ([], 0.0)
        return [list(self.inputs.groups)[g] for g in found], bound

    def halved(self, column: int) -> dict[str, Estimate]:
        """By the names of the leading inputs that have a spread to halve."""

        def find() -> dict[str, Estimate]:
            # An input that others all but fix has a total near 0, yet measuring it gains its first-order share.
            indices = self.assessment.parts.indices()
            shares = np.nan_to_num(np.maximum(indices.first[column], indices.total[column]))
            groups: dict[str, list[int]] = {}
            for share, (name, members) in sorted(zip(shares, self.inputs.groups.items(), strict=True), reverse=True):
                continuous = [j for j in members if self.inputs.marginals[j].kind == "continuous"]
                if continuous and share >= _LEAST_HALVED and len(groups) < _HALVED:
                    groups[name] = continuous
            falls = halved_spreads(self.response([column]), list(groups.values())) if groups else []
            return dict(zip(groups, falls, strict=True))

        return self.once(("halved", column), find)

    def typical(self, column: int) -> FloatArray:
        """An evenly spread sample of one output, for its histogram."""
        distribution = self.distribution([column])
        return distribution.response.reported(distribution.population.whole.means.T)[:, 0]

    def main_effects(self, column: int) -> dict[str, Curve]:
        def find() -> dict[str, Curve]:
            fitted, inputs, grids = self.fitted, self.inputs, effect_grids(self.inputs)
            belief = self.response([column]).belief if self.available else None
            posterior = read_under(fitted.only(np.array([column])), inputs).posterior_
            curves = [curve[0] for curve in posterior.main_effects(inputs, grids)]
            scaling, found = fitted.scaling_.columns(np.array([column])), {}
            for j, (grid, curve) in enumerate(zip(grids, curves, strict=True)):
                band = np.nan if belief is None else effect_bands(belief, self.assessment, j, grid)
                values = decode_column(inputs.marginals[j], grid)
                ends = scaling.restore(np.array([curve, curve - band, curve + band]))
                found[inputs.names[j]] = Curve(values, *ends)
            return found

        return self.once(("effects", column), find)

    def shortfall(self, limits: Limits, tolerance: float) -> str | None:
        """Why some limit's probability is not yet known to the tolerance, as a share of itself."""
        for name, limit in limits:
            chance = self.probability(limit, [self.assessment.output_names.index(name)])[0]
            relative = (chance.high - chance.low) / 2 / max(min(chance.value, 1 - chance.value), 1e-300)
            if not chance.reliable or relative >= tolerance:
                known = f"known to ±{relative:.2g} of itself" if chance.reliable else "not reliable"
                return f"the chance of {limit.describe(name)} is {known}"
        return None

    def sample(self, n: int, seed: int) -> pd.DataFrame:
        check_count("n", n)
        check_seed(seed)
        names, inputs = self.known.output_names, self.inputs
        check_size(n, len(inputs), len(names))
        response = self._quick_response(np.arange(len(names)))
        scores = inputs.latent(np.random.default_rng(seed).standard_normal((n, response.dimensions)))
        y = response.reported(response.mean(scores))
        runs = replace(Runs.of(inputs, response.x(scores), y), output_names=names)
        frame = runs.to_frame().iloc[:, 1:]
        return frame if inputs.seed is None else frame.drop(columns=inputs.names[inputs.seed])


def effect_grids(inputs: Inputs) -> list[FloatArray]:
    unit = np.linspace(0.002, 0.998, _CURVE_POINTS)
    return [each.nodes if each.labels else np.unique(each.quantile(unit)) for each in inputs.marginals]


def read_quantiles(q: Any) -> FloatArray:
    values = np.asarray(q, dtype=object)
    for each in values.ravel().tolist() if values.size else [q]:
        if isinstance(each, bool) or not isinstance(each, Real) or not 0 < float(each) < 1:
            raise InputError(f"the quantile q must be a number between 0 and 1, such as 0.99 for 99%, got {each!r}")
        if not _RAREST_QUANTILE <= float(each) <= 1 - _RAREST_QUANTILE:
            raise InputError(f"the quantile q = {each!r} is rarer than the limit of {_RAREST_QUANTILE:g}")
    return values.astype(float)
