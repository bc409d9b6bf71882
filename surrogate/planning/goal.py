"""What a study's runs are for. The planner and the study know goals only through this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from surrogate.answers.decisions import Decisions
from surrogate.answers.values import Values
from surrogate.arrays import FloatArray
from surrogate.inputs import Inputs
from surrogate.runs.runs import Runs

# This many Sobol' points miss under 0.3% of the boxes that hold 5% of the probability, in three or four inputs.
_ENOUGH_TO_FIND_A_REGIME = 80

AnyResult = TypeVar("AnyResult", bound=Values)
RunModel = Callable[[FloatArray], FloatArray]  # encoded inputs (n, d) to all outputs (n, m), NaN for a failure


class Batch(NamedTuple):
    """What a goal may go by when it proposes runs."""

    known: Runs  # the earlier runs whose outputs may be used, with the derived ones
    decisions: Callable[[Sequence[str]], Decisions]  # from a fit to those, which has at least the named outputs
    foreseen: FloatArray  # the inputs of other runs that will be done by the end of this batch
    taken: FloatArray  # the goal's own proposals that have been stored already, as when a budget is raised
    room: int  # the most runs to propose, those included
    rng: np.random.Generator
    chooses: bool  # whether the method gains from runs that its own posterior chooses, as it does not with much noise


class Goal(ABC):
    """A study has a list of goals. The first sets the batches, and each gets the places that those before it leave."""

    first_runs_for_an_input: ClassVar[int] = 4
    is_sequential: ClassVar[bool] = False  # a batch waits for all runs before it, though workers may then be idle

    @abstractmethod
    def propose(self, batch: Batch) -> FloatArray:
        """Encoded inputs (n, d), the most useful first. They begin with `batch.taken`."""

    @abstractmethod
    def shortfall(self, decisions: Decisions, tolerance: float) -> str | None:
        """How far it is from done, in words; None if the study may stop."""

    @abstractmethod
    def answer(self, result: AnyResult) -> AnyResult:
        """The result, with what this goal adds to it."""

    def space_filling_quota(self, runs: int, first_batch: int) -> int:
        """How many of the first `runs` must be space-filling: every other one until a regime would show, and half.

        Choosing a run trusts the surrogate, so only these runs can find what the surrogate knows nothing of.
        """
        every_other = min((runs + first_batch) // 2, _ENOUGH_TO_FIND_A_REGIME)
        return min(runs, max(first_batch, every_other, runs // 2))

    def reserved_runs(self, inputs: Inputs, budget: int) -> int:
        """How many of the budget wait for `follow_up`."""
        return 0

    def follow_up(self, decisions: Decisions, room: int, run: RunModel) -> None:  # noqa: B027
        """Spend up to `room` runs a few at a time, after the batches. The same fit must ask for the same runs."""
