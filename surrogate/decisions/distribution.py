"""Quantiles and probabilities of outputs, with 95% intervals and a verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.checks import Checks
from surrogate.assessment.series import FINER_STEPS
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.limits import Limit
from surrogate.decisions.population import RARE, RAREST, Orient, Population
from surrogate.decisions.response import Response
from surrogate.decisions.sample_error import BY_SAMPLE, SampleError
from surrogate.inputs.design import sobol_scores
from surrogate.runs.endings import MOST_ENDED
from surrogate.sensitivity.perturbation import robust_sd


class Widths(NamedTuple):
    """What turns the parts of an answer's error into 95% intervals. benchmarks/decisions.py checks these."""

    spread: float = 1.5  # sds among the draws
    chance: float = 1.75  # sds of an error that the runs near a level share, and so no draw shows
    interpolation: float = 2.0  # times its root mean square, as the runs at one level may all err alike
    narrowest: float = 2e-5  # of the output's sd: what the tabulated inputs can promise
    narrowest_odds: float = 0.004  # as a factor less 1: the parts of one sample understate its error by about this


WIDTHS = Widths()
WIDEST_QUANTILE = 0.25  # a half-width, in sds of the output, or as a share of the way from its median
WIDEST_ODDS = 1.5  # the factor by which a probability's odds may be off
NEGLIGIBLE_SHARE = 0.25  # of a probability: a failure mode that adds no more would hardly change it
# From here on an event is common. The runs need then only reach as far as it does, and `unseen` tells the rest.
_COMMON_EVENT, _COMMON_QUANTILE = 0.02, 0.0099
_QUANTILE_SHARE = 0.5  # of its tail: a failure mode that holds less moves a quantile by under a quarter of an sd
_SURPRISE = "a run that the others do not explain, so it may show a way there that the fit has not learned. Add runs."
BY_STEPS = f"mostly from interpolating between the runs' own steps, so {FINER_STEPS}"
_SAMPLING = 2.4  # Student's t for the parts of a sample
_PILOT_ROWS = 1024  # enough to tell whether an event is rare
_NO_SPREAD = 1e-9  # where every input is fixed, an interval is judged by the spread of the runs
_PAST_THE_RUNS, _CLOSE_FIT = 0.25, 0.05  # in sds of the runs; and a cross-validated error
_NEAR_A_TIE = 2.0  # posterior sds


def _middle(values: FloatArray) -> FloatArray:
    """Of (k, 1 + draws). The mean lacks some variance and the draws have too much, so their tails err either way."""
    return (values[:, 0] + np.median(values[:, 1:], axis=1)) / 2


def _is_mostly(part: FloatArray, half_width: FloatArray, widest: FloatArray | float) -> BoolArray:
    """Whether one of the parts that add in squares to a half-width is over half of that sum, or too wide by itself."""
    return (part > half_width / np.sqrt(2)) | (part > widest)


class Event(NamedTuple):
    """The rarer of an event and its opposite, as the positive values of an oriented population."""

    population: Population
    orient: Orient
    opposite: BoolArray  # (k,)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Of k outputs. Rare events and quantiles get a sample of their own where there is one output."""

    response: Response

    @cached_property
    def fair(self) -> FloatArray:
        """(runs, k) the standardised outputs of those runs that are a sample of these inputs."""
        fit = self.response.fit
        return fit.scaling.standardise(fit.runs.y[~fit.runs.adaptive & self.response.inputs.same_as(fit.inputs)])

    @cached_property
    def population(self) -> Population:
        return Population.everywhere(self.response)

    @cached_property
    def _negated(self) -> Population:
        return self.population.oriented(np.negative)

    @cached_property
    def sample_error(self) -> SampleError:
        return SampleError(self.response)

    @property
    def _checks(self) -> Checks:
        return self.response.checks

    @property
    def _outputs(self) -> int:
        return self.response.fit.outputs

    @property
    def _interpolated(self) -> FloatArray:
        """(k,) how far interpolation may have moved a level."""
        return WIDTHS.interpolation * self._checks.interpolation_error

    @property
    def _unseen_tail(self) -> float:
        """A surrogate that was saved without it has only its space-filling runs to go by."""
        return next((each for each in (self._checks.unseen_tail, self._checks.unseen) if not np.isnan(each)), 1.0)

    def _holds_a_surprise(self, orient: Orient) -> BoolArray:
        """(k,) whether a run that no other explains has a positive oriented value."""
        return np.count_nonzero(orient(self._checks.surprises) > 0, axis=0) > 0

    def quantile(self, q: float) -> Estimate:
        """Arrays (k,)."""
        sign, tail = (1, np.full(self._outputs, 1 - q)) if q >= 0.5 else (-1, np.full(self._outputs, q))
        population = self.population if sign > 0 else self._negated
        if tail[0] < RARE and self._outputs == 1:
            population = Population.in_tail(self.response, lambda y: sign * y, np.inf, tail[0])
        levels = population.level(tail)
        level = _middle(levels)
        spread = robust_sd(levels[:, 1:] - level[:, None]) * self.response.spread_factor
        error = self._sampling_error(population, level, tail)
        ends = [population.level(np.maximum(tail + side * error, 0), slice(1))[:, 0] for side in (1, -1)]
        near = population.sd_near(level)
        margin = np.sqrt((WIDTHS.spread * spread) ** 2 + (level - levels[:, 0]) ** 2 + self._shift(near, tail) ** 2)
        low, high = (
            level + side * np.hypot(margin, end - levels[:, 0]) for side, end in zip((-1, 1), ends, strict=True)
        )
        own_width, (low, high) = high - low, self.sample_error.widened_level(sign, tail, level, low, high)
        for k, ties in self._ties():  # a smooth surrogate blurs a value that many runs share
            close = [tie for tie in sign * ties if abs(tie - level[k]) < _NEAR_A_TIE * near[k]]
            low[k], high[k] = min([low[k], *close]), max([high[k], *close])
        median = self.population.level(np.full(self._outputs, 0.5), slice(1))[:, 0]
        sd = self.population.whole.means.std(axis=1)
        scale = np.where(sd > _NO_SPREAD, np.maximum(sd, np.abs(sign * level - median) / 2), 1)
        reported = self.response.reported(self.response.bounded(sign * np.array([level, low, high])))
        in_levels = np.ptp(self.response.fit.scaling.standardise(reported[1:]), axis=0)
        width = np.where(self.response.step > 0, np.minimum(high - low, in_levels), high - low)
        half_width = width / 2 / scale
        wide, by_sample = half_width > WIDEST_QUANTILE, self.sample_error.dominates(own_width, high - low)
        by_steps = _is_mostly(self._interpolated, (high - low) / 2, WIDEST_QUANTILE * scale)
        reasons = {
            f"Some quantile is known only to more than ±{WIDEST_QUANTILE} sd. Add runs.": wide & ~by_sample & ~by_steps,
            f"Some quantile is known only to more than ±{WIDEST_QUANTILE} sd, {BY_STEPS}": wide & by_steps,
            f"Some quantile is known only to more than ±{WIDEST_QUANTILE} sd, {BY_SAMPLE}": wide & by_sample,
            "Some quantile lies further out than the runs reach in every direction. A study with a limit near it "
            "sends runs that far.": (tail < _COMMON_QUANTILE) & (self._unseen_tail > _QUANTILE_SHARE * tail),
            "Some quantile lies beyond every run, where a fit that is not close only guesses. Add runs.": (
                (level > np.max(sign * self._checks.extremes, axis=0) + self.response.step + _PAST_THE_RUNS)
                & (self._checks.error > _CLOSE_FIT)
            ),
            f"Beyond some quantile lies {_SURPRISE}": (
                (tail < _COMMON_EVENT) & self._holds_a_surprise(lambda y: sign * y - level)
            ),
            "Some quantile may lie among the runs that end before this point.": tail < self._checks.ended_share,
        }
        return self._judged(reported[0], reported[1:].min(axis=0), reported[1:].max(axis=0), reasons)

    def event(self, limit: Limit) -> Event:
        above, below = self._standardised(limit)

        def orient(y: FloatArray) -> FloatArray:
            return np.minimum(y - above, below - y) * np.where(opposite, -1, 1)

        pilot = self.response.mean(self.response.inputs.latent(sobol_scores(self.response.dimensions, _PILOT_ROWS, 0)))
        share = np.mean((above < pilot) & (pilot < below), axis=0)
        opposite = share > 0.5
        if self._outputs == 1 and self.response.fit.scaling.scale[0] > 0 and min(share[0], 1 - share[0]) < 10 * RARE:
            return Event(Population.in_tail(self.response, orient, 0, RAREST), orient, opposite)
        return Event(self.population.oriented(orient), orient, opposite)

    def probability(self, limit: Limit, event: Event) -> Estimate:
        """Arrays (k,)."""
        population, zero = event.population, np.zeros(self._outputs)
        tails = population.tail(zero)
        tail = _middle(tails)
        ends, sides = self._checks.extremes, self._standardised(limit)
        beyond = np.min(np.maximum(np.maximum(ends[0] - sides, sides - ends[1]), 0), axis=0)
        reached = ((ends[0] <= sides) & (sides <= ends[1])).any(axis=0)
        near = population.sd_near(zero)
        tied = np.zeros(self._outputs, bool)
        for k, ties in self._ties():
            reach = _NEAR_A_TIE * near[k] + self.response.step[k] / 2 + WIDTHS.narrowest
            tied[k] = (np.abs(ties[:, None] - sides[:, k]) <= reach).any()
        shift = self._shift(near, tail) + tied * _NEAR_A_TIE * near

        def odds(probability: FloatArray) -> FloatArray:
            return logit(np.clip(probability, RAREST / 1000, 1 - RAREST))

        spread = robust_sd(odds(tails[:, 1:]) - odds(tail)[:, None]) * self.response.spread_factor
        sampling = self._sampling_error(population, zero, tail) / np.maximum(tail * (1 - tail), RAREST)
        margin = np.sqrt((WIDTHS.spread * spread) ** 2 + (odds(tails[:, 0]) - odds(tail)) ** 2 + sampling**2)
        margin = np.hypot(margin, WIDTHS.narrowest_odds)
        moved = [odds(_middle(population.tail(-side * shift))) - odds(tail) for side in (-1, 1)]
        low, high = (
            expit(odds(tail) + side * np.hypot(margin, each)) for side, each in zip((-1, 1), moved, strict=True)
        )
        # An event that holds no run is no larger than the regions that they may have missed.
        low = np.where(reached, np.minimum(low, tail), 0)
        # Runs that lie within their error of interpolation from the limit may be in it after all.
        holds_no_run = beyond >= self._interpolated
        high = np.where(~reached & holds_no_run, np.fmin(high, tail + self._checks.unseen), high)
        high = np.where(reached, high, np.maximum(high, self._unseen_tail))
        negligible = np.where(tail < _COMMON_EVENT, NEGLIGIBLE_SHARE * tail, tail)
        could_hide = reached & (self._unseen_tail > negligible)
        high = np.where(could_hide, np.minimum(high + self._unseen_tail, 1), high)
        if tied.any():
            at_a_tie = self._counted(limit, event) if len(self.fair) else self._beside_a_tie(event, shift)
            tail, low, high = np.where(tied, at_a_tie, [tail, low, high])
        uncounted = tied & (not len(self.fair))
        could_hide &= ~uncounted
        own_width = odds(high) - odds(low)
        low, high = self.sample_error.widened_tail(event.orient, tail, low, high)
        by_sample = self.sample_error.dominates(own_width, odds(high) - odds(low))
        wide = reached & ((odds(high) - odds(low)) / 2 > np.log(WIDEST_ODDS))
        by_steps = np.zeros(self._outputs, bool)
        if (wide & (self._interpolated > 0)).any():
            least, most = (odds(_middle(population.tail(side * self._interpolated))) for side in (1, -1))
            by_steps = _is_mostly((most - least) / 2, (odds(high) - odds(low)) / 2, np.log(WIDEST_ODDS))
        reasons = {
            "No run lies on the other side of the limit, so this rests on extrapolation. Add runs.": ~reached,
            f"A second way to pass the limit, with a probability of up to {self._unseen_tail:.2g}, could lie beyond "
            "the runs. Add runs: a study sends some far enough out for each of its limits.": could_hide,
            f"The probability is known only to within a factor of over {WIDEST_ODDS}. Add runs.": (
                wide & ~could_hide & ~by_sample & ~by_steps
            ),
            f"The probability is known only to within a factor of over {WIDEST_ODDS}, {BY_STEPS}": wide & by_steps,
            f"The probability is known only to within a factor of over {WIDEST_ODDS}, {BY_SAMPLE}": wide & by_sample,
            "The limit lies at a value that many runs share, and no run is a sample of these inputs to count from. "
            "Move the limit a little, or give the study these inputs.": uncounted,
            f"Past the limit lies {_SURPRISE}": (tail < _COMMON_EVENT) & self._holds_a_surprise(event.orient),
            "More runs end before this point than pass the limit at it.": tail < self._checks.ended_share,
        }
        value, low, high = np.where(event.opposite, [1 - tail, 1 - high, 1 - low], [tail, low, high])
        return self._judged(value, low, high, reasons)

    def _counted(self, limit: Limit, event: Event) -> FloatArray:
        """(3, k) the share of fair runs in the event, with Clopper and Pearson's interval.

        At a value that many runs share, a smooth surrogate cannot tell "at" from "beyond", and the runs can.
        """
        above, below = self._standardised(limit)
        runs, hits = np.isfinite(self.fair).sum(axis=0), ((above < self.fair) & (self.fair < below)).sum(axis=0)
        hits = np.where(event.opposite, runs - hits, hits)
        low, high = stats.beta.ppf(0.025, hits, runs - hits + 1), stats.beta.ppf(0.975, hits + 1, runs - hits)
        return np.array([hits / np.maximum(runs, 1), np.nan_to_num(low), np.nan_to_num(high, nan=1)])

    def _beside_a_tie(self, event: Event, shift: FloatArray) -> FloatArray:
        """(3, k) a rough tail and its interval. Limits are strict, so values that blur the tie do not pass one."""
        steps = np.multiply.outer([1, 0, 3], np.where(event.opposite, -shift, shift))
        tail, *ends = (_middle(event.population.tail(each)) for each in steps)
        return np.array([tail, np.min(ends, axis=0), np.max(ends, axis=0)])

    def _standardised(self, limit: Limit) -> FloatArray:
        """(2, k). A constant output keeps its units, so that it stays on its own side of a limit."""
        sides = self.response.support.between_levels(*limit)
        return (sides - self.response.fit.scaling.offset) / self.response.fit.scaling.unit

    def _ties(self) -> list[tuple[int, FloatArray]]:
        return [(k, np.array(values)) for k, values in self._checks.ties.items()]

    def _shift(self, near: FloatArray, tail: FloatArray) -> FloatArray:
        """How far the surrogate may be off along a whole level, in ways that its draws do not show."""
        checks = self._checks
        runs_near = 1 + (checks.runs - checks.failed) * checks.relevant_share * tail
        squares = near**2 + self.response.undrawn_noise + self.response.fit.posterior.traits.misfit**2
        return np.hypot(WIDTHS.chance * np.sqrt(squares / runs_near), self._interpolated) + WIDTHS.narrowest

    def _sampling_error(self, population: Population, level: FloatArray, tail: FloatArray) -> FloatArray:
        """Of a tail at 95%: from our own sample, and from the runs that stand in for the noise."""
        # The noise's size and shape are those of the runs' residuals, so for its share the runs are a sample too.
        noisy = np.nan_to_num(self._checks.shown_noise) * self.response.shape_variance / self._checks.runs
        return np.hypot(_SAMPLING * population.sampling_error(level), 2 * np.sqrt(tail * (1 - tail) * noisy))

    def _judged(self, value: FloatArray, low: FloatArray, high: FloatArray, reasons: dict[str, BoolArray]) -> Estimate:
        faults = {each.sentence: each.outputs for each in self._checks.unsound}
        reasons = {sentence: among for sentence, among in (faults | reasons).items() if among.any()}
        value, low, high = np.where(self._checks.ended_share > MOST_ENDED, np.nan, [value, low, high])
        return Estimate(
            value, low, high, ~np.any([np.zeros(len(value), bool), *reasons.values()], axis=0), tuple(reasons)
        )
