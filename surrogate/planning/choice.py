"""The next runs: Sobol' points, and in the places between them probes, repeats, and runs for limits and indices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.repeats import FEWEST_REPEATS
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
from surrogate.inputs.special import seeds
from surrogate.planning.batches import batch_bounds, space_filling_quota
from surrogate.planning.information import most_informative
from surrogate.planning.probes import probes
from surrogate.planning.repeats import is_noisy, is_open_to_doubt, repeats
from surrogate.posterior.protocol import Fitted, Posterior
from surrogate.runs.runs import Runs

_FEWEST_TO_LEARN_FROM = 16
# Past these sizes, choosing costs more than it saves.
_MOST_ADAPTIVE_RUNS = 1500
_MOST_INPUTS = 150
_ENOUGH_FOR_THE_NOISE = 192
_SPARE_POINTS = 2**16  # where in the sequence they begin; from a power of two on, it is as even as from its start


@dataclass(frozen=True)
class Planner:
    """Nothing here depends on when runs end, only on which ones a choice is given."""

    inputs: Inputs
    seed: int
    batch_size: int
    fit: Callable[[Runs], Posterior] | None = None  # None for a method that does not choose runs
    assess: Callable[[Runs], Assessment] | None = None
    for_limits: Callable[[Runs, int], FloatArray] | None = None  # picks up to so many runs near the user's limits
    fitted: Callable[[Runs], Fitted] | None = None  # the fit that `assess` judges

    def batch(self, position: int) -> tuple[int, int]:
        """(start, end) of the batch that holds the run at this position."""
        return batch_bounds(position, self.inputs, self.batch_size, bool(self.for_limits))

    def lay_out(
        self, x: FloatArray, filling: int, passed: int, count: int, choosing: int
    ) -> tuple[FloatArray, BoolArray]:
        """Sobol' points for `count` more places after the runs x, and which of the places are open to a choice.

        filling: how many of those runs count towards the quota of space-filling ones. passed: how many have used up
        a point of the sequence. choosing: only so many of the first places may be open.
        """
        inputs, planned = self.inputs, len(x)
        first = self.batch(0)[1]
        quotas = [space_filling_quota(planned + k + 1, first, bool(self.for_limits)) for k in range(choosing)]
        open_ = np.zeros(count, bool)
        points: FloatArray = np.empty((count, len(inputs)))
        for k, quota in enumerate(quotas[:count]):
            open_[k] = filling >= quota
            filling += not open_[k]
        # An open place holds a spare point, until a choice takes it. Where that is rare, the sequence just runs on.
        if self.fit and np.isinf(inputs.combinations) and planned < _SPARE_POINTS // 2:
            points[open_] = self._unused(x, _SPARE_POINTS + planned - passed, int(open_.sum()))
            points[~open_] = self._unused(x, passed, count - int(open_.sum()))
        else:
            points = self._unused(x, planned, count)
        return self.seeded(points, planned + 1 + np.arange(count)), open_

    def seeded(self, x: FloatArray, numbers: np.ndarray) -> FloatArray:
        if self.inputs.seed is None:
            return x
        return np.where(np.arange(x.shape[1]) == self.inputs.seed, seeds(self.seed, numbers)[:, None], x)

    def choose(
        self, known: Runs, unknown: FloatArray, taken: FloatArray, filling: FloatArray, count: int
    ) -> FloatArray:
        """Up to `count` runs for the open places of a batch.

        known, unknown: the runs before it whose outputs may be used, and the inputs of the others.
        taken, filling: the batch's own runs that have been chosen already, and its space-filling ones.
        """
        start = len(known) + len(unknown)
        rng, end = np.random.default_rng([self.seed, start]), self.batch(start)[1]
        learnable = known.good.sum() >= _FEWEST_TO_LEARN_FROM
        affordable = learnable and start <= _MOST_ADAPTIVE_RUNS and len(self.inputs.varying) <= _MOST_INPUTS
        noise = self._noise_so_far(known, unknown, affordable) if learnable else None
        fitted = self.fitted(known.rows(slice(noise.runs))) if self.fitted and noise and known.stochastic else None
        foremost = np.vstack([probes(known, unknown, rng), repeats(known, unknown, noise, end, fitted)])
        if self.for_limits and affordable:
            foremost = np.vstack([foremost, self.for_limits(known, len(taken) + count - len(foremost))])
        picks = foremost[len(taken) :][:count]
        # What the limits do not need stays space-filling, until there are as many of those as without limits.
        behind = self.for_limits and np.sum(~known.adaptive) < space_filling_quota(start, self.batch(0)[1])
        if self.fit and affordable and len(picks) < count and not behind and not is_noisy(known, noise):
            foreseen = np.vstack([unknown, filling, taken[len(foremost) :]])
            picks = np.vstack([picks, most_informative(self.fit(known), known, foreseen, count - len(picks), rng)])
        return picks

    def _noise_so_far(self, known: Runs, unknown: FloatArray, affordable: bool) -> Assessment | None:
        """A stochastic study needs a fit only to learn how much of the error is noise, which its first runs tell."""
        if self.assess is None:
            return None
        if not known.stochastic:
            return self.assess(known) if self.fit and affordable and is_open_to_doubt(known, unknown) else None
        first = known.rows(slice(_ENOUGH_FOR_THE_NOISE))
        telling = len(first) - len(first.repeats[0]) >= FEWEST_REPEATS and first.good.sum() >= _FEWEST_TO_LEARN_FROM
        return (
            self.assess(first if telling else known) if len(known) - len(known.repeats[0]) >= FEWEST_REPEATS else None
        )

    def _unused(self, used: FloatArray, position: int, count: int) -> FloatArray:
        """The sequence's points from there on. Those that have been run are passed over while others remain."""
        if not count:
            return np.empty((0, len(self.inputs)))
        if self.inputs.seed is not None:  # the same point with another seed is a new run
            return sobol_points(self.inputs, self.seed, position, count)
        if np.isfinite(self.inputs.combinations):
            points = sobol_points(self.inputs, self.seed, 0, 4096 + 16 * (len(used) + count))
        else:
            points = sobol_points(self.inputs, self.seed, position, len(used) + count)
        first = np.unique(np.vstack([used, points]), axis=0, return_index=True)[1]
        fresh = points[np.sort(first[first >= len(used)]) - len(used)][:count]
        return np.vstack([fresh, points[len(used) + len(fresh) : len(used) + count]])
