"""Repeats that a model cannot answer from a cache of its own.

A repeat that returns far sooner than the stored runs did may only have looked up the old answer. It is then done again
with its inputs nudged, which no cache has seen and which moves a smooth model's outputs by no more than rounding.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.simulators.outcome import Outcome
from surrogate.storage.store import Run
from surrogate.studies.simulator import Simulator


class Nudge(NamedTuple):
    size: float  # of an input's interquartile range, or of its value if that is smaller
    rounding: float  # of an output's spread: a smaller difference is no edit


EXACT = Nudge(0, 1e-5)  # such a difference moves no index in the digits that are shown
NUDGES = (Nudge(1e-9, EXACT.rounding), Nudge(1e-3, 1e-2))  # the second is for a cache that rounds its keys
# Pairs of a factor and a gap in seconds. A repeat is far sooner if it beats the stored runs by both of any pair.
# The times of brief runs scatter more, so a smaller gap needs a larger factor.
_FAR_SOONER = ((3, 0.1), (5, 0.04), (20, 0.005))
_USUAL_DURATION = 0.75  # a high quantile, as some stored runs may have come from the cache themselves


class Repeater:
    """Does some of the stored runs again, and notes how soon they return."""

    def __init__(self, simulator: Simulator, stored: Sequence[Run], nudge: Nudge) -> None:
        self._simulator, self._nudge = simulator, nudge
        durations = [run.outcome.seconds for run in stored if run.outcome and run.outcome.seconds is not None]
        self._usual = float(np.quantile(durations, _USUAL_DURATION)) if durations else 0.0
        self._early: list[bool] = []
        self._rng = np.random.default_rng()  # unseeded, since the cache keeps the nudged runs of earlier checks too
        self._signs = self._rng.choice([-1.0, 1.0], len(simulator.inputs))

    @property
    def may_be_cached(self) -> bool:
        return bool(self._early) and all(self._early)

    def __call__(self, run: Run, count: int) -> list[Outcome]:
        outcomes = self._simulator.repeat([self._nudged(run) if self._nudge.size else run for _ in range(count)])
        before = max((run.outcome and run.outcome.seconds) or 0, self._usual)
        self._early += [_is_far_sooner(outcome.seconds, before) for outcome in outcomes if outcome.usable]
        return outcomes

    def _nudged(self, run: Run) -> Run:
        """To either side in turn. A sensitive model's repeats then scatter around the stored value, as noise does."""
        self._signs = -self._signs
        x = np.array(run.x)
        steps = self._signs * self._rng.uniform(0.5, 1, len(x)) * self._largest_steps(x)
        return replace(run, x=(x + steps).tolist())

    def _largest_steps(self, x: FloatArray) -> FloatArray:
        """None for an input that takes only some values, or that lies at the edge of its range."""
        steps = np.zeros(len(x))
        for j, marginal in enumerate(self._simulator.inputs.marginals):
            if marginal.kind == "continuous":
                step = self._nudge.size * min(np.ptp(marginal.quantile(np.array([0.25, 0.75]))), abs(x[j]))
                steps[j] = step if min(abs(x[j] - marginal.low), abs(x[j] - marginal.high)) > step else 0
        return steps


def can_be_nudged(simulator: Simulator) -> bool:
    return any(marginal.kind == "continuous" for marginal in simulator.inputs.marginals)


def _is_far_sooner(seconds: float | None, before: float) -> bool:
    return seconds is not None and any(before > max(times * seconds, seconds + gap) for times, gap in _FAR_SOONER)
