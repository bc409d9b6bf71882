"""What quantiles and probabilities owe to the samples that stand in for inputs' distributions.

The same normal scores are pushed through each of the inputs that those samples leave as likely, and the surrogate's
mean is read there. So a sample counts only as far as the answer depends on it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.decisions.population import RAREST, Orient, Population, Sample
from surrogate.decisions.rare import rare_sample
from surrogate.decisions.response import Response
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_scores
from surrogate.inputs.drawn import as_drawn
from surrogate.inputs.plausible import RESAMPLES, longest_tailed, plausible_inputs
from surrogate.sensitivity.sampler import balanced_rows

BY_SAMPLE = (
    "mostly because a sample stands in for the inputs' distribution, so more runs will not help. Declare the inputs, "
    "or give more independent draws or rows."
)
_SDS_OF_A_LEVEL = 2.05  # Student's t for the resamples
SDS = 2.35  # more for an event: those that pass as reliable are the ones whose luck happens to look small
_ROWS, _FEWEST_ROWS, _MOST_VALUES = 4096, 512, 8_000_000
_FEWEST_IN_A_TAIL = 20  # rows; a rarer event gets a sample of its own
_MOSTLY = 0.7  # of an interval's width, as that of one part among two equal ones


@dataclass(frozen=True, eq=False)
class SampleError:
    """Of k outputs. Its populations hold the inputs' own values, then the plausible ones', and then the draws'."""

    response: Response

    @cached_property
    def _variants(self) -> list[Response]:
        inputs = self.response.inputs
        plausible, drawn = plausible_inputs(inputs), as_drawn(inputs)
        return [self._under(each) for each in (inputs, *plausible, *([drawn] if drawn else []))] if plausible else []

    def __bool__(self) -> bool:
        return self.response.inputs.empirical

    @property
    def resampled(self) -> list[Response]:
        """Under the inputs themselves, and then under each plausible one."""
        return self._variants[: 1 + RESAMPLES]

    def _under(self, inputs: Inputs) -> Response:
        return replace(self.response, inputs=inputs)

    @cached_property
    def _rows(self) -> int:
        width = max(self.response.fit.outputs * len(self._variants), self.response.dimensions)
        slow = any(len(copula.weights) > 1 for copula in self.response.inputs.copulas)  # a mixture, to draw from
        return balanced_rows(_MOST_VALUES / width, _FEWEST_ROWS, _ROWS // 2 if slow else _ROWS)

    def _population(self, fresh: FloatArray, weights: FloatArray) -> Population:
        values = np.stack([_read(each, fresh).T for each in self._variants], axis=1)
        return Population(fresh, weights, values, Sample(fresh, weights, values[:, 0]))

    @cached_property
    def _everywhere(self) -> Population:
        fresh = sobol_scores(self.response.dimensions, self._rows, self.response.fit.seed)
        return self._population(fresh, np.full(self._rows, 1 / self._rows))

    def around(self, orient: Orient, tail: FloatArray, goal: float = 0, rarest: float = RAREST) -> Population:
        """Oriented, and dense enough for that tail. Its scores are independent normal numbers, not latent ones."""
        if len(tail) > 1 or tail[0] * self._rows >= _FEWEST_IN_A_TAIL:
            return self._everywhere.oriented(orient)
        # Beyond a sample's edge there may be a way into the event that the sample itself does not have.
        longest = self._under(longest_tailed(plausible_inputs(self.response.inputs)))
        margins = [lambda fresh, own=own: orient(_read(own, fresh))[:, 0] for own in (self.response, longest)]
        rng = np.random.default_rng(self.response.fit.seed)
        found = rare_sample(margins, goal, self.response.dimensions, self._rows, rarest, rng)
        return self._population(*found).oriented(orient)

    def widened_level(
        self, sign: int, tail: FloatArray, level: FloatArray, low: FloatArray, high: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The interval (k,) of the level above which `sign` times the output has the probability `tail`."""
        if not self:
            return low, high
        levels = self.around(lambda y: sign * y, tail, np.inf, tail[0]).level(tail)
        below, above = _margins(levels, _SDS_OF_A_LEVEL)
        return level - np.hypot(level - low, below), level + np.hypot(high - level, above)

    def widened_tail(
        self, orient: Orient, tail: FloatArray, low: FloatArray, high: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The interval (k,) of the probability of positive oriented values."""
        if not self:
            return low, high
        tails = self.around(orient, tail).tail(np.zeros(len(tail)))
        below, above = _margins(_angle(tails), SDS)
        middle = _angle(tail)
        ends = middle - np.hypot(middle - _angle(low), below), middle + np.hypot(_angle(high) - middle, above)
        low, high = np.sin(np.clip(ends, 0, np.pi / 2)) ** 2
        return low, high

    def dominates(self, own_width: FloatArray, width: FloatArray) -> BoolArray:
        """(k,) whether the samples make up most of an interval that would otherwise have `own_width`."""
        return bool(self) & (own_width < _MOSTLY * width)


def _read(response: Response, fresh: FloatArray) -> FloatArray:
    return response.mean(response.inputs.latent(fresh))


def _angle(probability: FloatArray) -> FloatArray:
    """The scale on which a share of some draws has the same error everywhere, down to a share of 0."""
    return np.arcsin(np.sqrt(np.clip(probability, 0, 1)))


def _margins(answers: FloatArray, sds: float) -> FloatArray:
    """(2, k) how far a 95% interval reaches below and above. answers: (k, variants), in a population's order.

    Each side has its own spread, since a tail may be far longer than a sample's and hardly shorter. Where the draws
    themselves give another answer, the interval reaches as far from that one.
    """
    moves = np.multiply.outer([-1, 1], answers[:, 1:] - answers[:, :1])
    plausible, drawn = moves[..., :RESAMPLES], moves[..., RESAMPLES:]
    middle = np.median(plausible, axis=2, keepdims=True)
    spread = np.sqrt(2 * np.mean(np.maximum(plausible - middle, 0) ** 2, axis=2))
    return np.maximum(middle[..., 0], 0) + sds * spread + drawn.max(axis=2, initial=0)
