"""The next runs: Sobol' points, and in the places between them probes, replicates, and the goals' own runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from surrogate.answers.decisions import Decisions
from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.replicates import FEWEST_REPLICATES
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
from surrogate.inputs.special import seeds
from surrogate.planning.goal import Batch, Goal
from surrogate.planning.probes import probes
from surrogate.planning.replicates import is_noisy, lacks_a_replicate, replicates
from surrogate.runs.runs import Runs

_SMALLEST_FIRST_BATCH = 32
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
    goals: Sequence[Goal]
    decisions: Callable[[Runs, Sequence[str]], Decisions]  # from a fit to these runs, with at least the named outputs
    chooses: bool  # the method gains from runs that its own posterior chooses
    extended: Callable[[Runs], Runs] = lambda runs: runs  # with their derived outputs

    def batch(self, position: int) -> tuple[int, int]:
        """(start, end) of the batch that holds the run at this position, counted from 0. No output moves these."""
        size, first = self.batch_size, self.goals[0].first_runs_for_an_input * len(self.inputs.varying)
        start, end = 0, max(_SMALLEST_FIRST_BATCH, first, size)
        while end <= position:
            # About a quarter more, in whole multiples, so that no worker idles at the end of a batch.
            start, end = end, end + size * max(1, (end + 2 * size) // (4 * size))
        return start, end

    def lay_out(
        self, x: FloatArray, filling: int, passed: int, count: int, choosing: int
    ) -> tuple[FloatArray, BoolArray]:
        """Sobol' points for `count` more places after the runs x, and which of the places are open to a choice.

        filling: how many of those runs count towards the quota of space-filling ones. passed: how many have used up
        a point of the sequence. choosing: only so many of the first places may be open.
        """
        inputs, planned = self.inputs, len(x)
        first = self.batch(0)[1]
        quotas = [self.goals[0].space_filling_quota(planned + k + 1, first) for k in range(choosing)]
        open_ = np.zeros(count, bool)
        points: FloatArray = np.empty((count, len(inputs)))
        for k, quota in enumerate(quotas[:count]):
            open_[k] = filling >= quota
            filling += not open_[k]
        # An open place holds a spare point, until a choice takes it. Where that is rare, the sequence just runs on.
        if self.chooses and np.isinf(inputs.combinations) and planned < _SPARE_POINTS // 2:
            points[open_] = self._unused(x, _SPARE_POINTS + planned - passed, int(open_.sum()))
            points[~open_] = self._unused(x, passed, count - int(open_.sum()))
        else:
            points = self._unused(x, planned, count)
        return self.seeded(points, planned + 1 + np.arange(count)), open_

    def seeded(self, x: FloatArray, numbers: np.ndarray) -> FloatArray:
        return self.inputs.with_seeds(x, seeds(self.seed, numbers))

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
        extended = self.extended(known)
        picks = np.vstack([probes(known, unknown, rng), replicates(extended, unknown, noise, end)])
        wanted, first = len(taken) + count, self.batch(0)[1]
        foreseen, chooses = np.vstack([unknown, filling]), self.chooses and not is_noisy(known, noise)
        for goal in self.goals if affordable else ():
            # What the first goal does not need stays space-filling, until another's quota of those is met too.
            is_behind = goal is not self.goals[0] and np.sum(~known.adaptive) < goal.space_filling_quota(start, first)
            if len(picks) < wanted and not is_behind:
                own, room = taken[len(picks) :], wanted - len(picks)
                batch = Batch(extended, partial(self.decisions, known), foreseen, own, room, rng, chooses)
                picks = np.vstack([picks, goal.propose(batch)])
        return picks[len(taken) : wanted]

    def _noise_so_far(self, known: Runs, unknown: FloatArray, affordable: bool) -> Assessment | None:
        """A stochastic study needs a fit only to learn how much of the error is noise, which its first runs tell."""
        if not known.stochastic:
            may_be_noisy = self.chooses and affordable and lacks_a_replicate(known, unknown)
            return self.decisions(known, ()).assessment if may_be_noisy else None
        if len(known) - len(known.replicates[0]) < FEWEST_REPLICATES:
            return None
        first = known.rows(slice(_ENOUGH_FOR_THE_NOISE))
        telling = (
            len(first) - len(first.replicates[0]) >= FEWEST_REPLICATES and first.good.sum() >= _FEWEST_TO_LEARN_FROM
        )
        return self.decisions(first if telling else known, ()).assessment

    def _unused(self, used: FloatArray, position: int, count: int) -> FloatArray:
        """The sequence's points from there on. Those that have been run are passed over while others remain."""
        if not count:
            return np.empty((0, len(self.inputs)))
        if self.inputs.is_seeded:  # the same point with another seed is a new run
            return sobol_points(self.inputs, self.seed, position, count)
        if np.isfinite(self.inputs.combinations):
            points = sobol_points(self.inputs, self.seed, 0, 4096 + 16 * (len(used) + count))
        else:
            points = sobol_points(self.inputs, self.seed, position, len(used) + count)
        first = np.unique(np.vstack([used, points]), axis=0, return_index=True)[1]
        fresh = points[np.sort(first[first >= len(used)]) - len(used)][:count]
        return np.vstack([fresh, points[len(used) + len(fresh) : len(used) + count]])
