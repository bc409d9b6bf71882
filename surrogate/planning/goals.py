"""The goals that a study can have: its indices, the chances of passing some limits, and which inputs can be fixed."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from surrogate.answers.decisions import Decisions
from surrogate.arrays import FloatArray
from surrogate.checks import listed
from surrogate.decisions.limits import Limits
from surrogate.decisions.systems import on_outputs, systems_among
from surrogate.inputs import Inputs
from surrogate.planning import pairs
from surrogate.planning.goal import AnyResult, Batch, Goal, RunModel
from surrogate.planning.information import most_informative
from surrogate.planning.near_limits import Target, near_limits
from surrogate.planning.probes import worth_probing

MOST_UNSEEN = 0.05  # tight intervals say nothing of a region that no run has hit
_FIRST_FOR_LIMITS = 96  # about a third go far out, and the rest can learn two failure modes


class IndexGoal(Goal):
    def propose(self, batch: Batch) -> FloatArray:
        if not batch.chooses:
            return batch.taken
        posterior, foreseen = batch.decisions(()).fit.posterior, np.vstack([batch.foreseen, batch.taken])
        more = most_informative(posterior, batch.known, foreseen, batch.room - len(batch.taken), batch.rng)
        return np.vstack([batch.taken, more])

    def shortfall(self, decisions: Decisions, tolerance: float) -> str | None:
        estimates, unseen = decisions.assessment.estimates, decisions.assessment.checks.unseen
        if tolerance <= estimates.half_width < np.inf:
            return f"the widest interval's half-width is {estimates.half_width:.2g}"
        if estimates.unreliable.any():  # its intervals may then be wrong themselves, however tight
            return "the result is not reliable"
        if unseen > MOST_UNSEEN:
            return f"a region that holds {unseen:.1%} of the probability may have been missed"
        return "a failed run has not been probed" if _unprobed(decisions) else None

    def answer(self, result: AnyResult) -> AnyResult:
        """Every result has the indices."""
        if not (unprobed := _unprobed(result.decisions)):
            return result
        warning = (
            f"No run lies near the failed run {listed(unprobed)}, which may mark a region where the model fails or "
            "behaves otherwise. Add runs, and it will be probed."
        )
        return replace(result, study_warnings=(*result.study_warnings, warning))


def _unprobed(decisions: Decisions) -> list[int]:
    """The numbers of a study's failed runs that further runs would probe."""
    runs = replace(decisions.fit.runs, inputs=decisions.fit.inputs)
    return runs.numbers[worth_probing(runs)].tolist() if runs.planned else []


@dataclass(frozen=True)
class LimitGoal(Goal):
    limits: Limits

    first_runs_for_an_input: ClassVar[int] = 2  # central runs say little about the tails
    is_sequential: ClassVar[bool] = True  # its few runs build on each other

    def space_filling_quota(self, runs: int, first_batch: int) -> int:
        """Its own runs come first, as some of them fill the tails and trust no surrogate either."""
        return min(runs, max(first_batch, min(runs // 2, runs - _FIRST_FOR_LIMITS)))

    def propose(self, batch: Batch) -> FloatArray:
        limits = on_outputs(self.limits, batch.known)
        decisions = batch.decisions([name for name, _ in limits])
        runs, targets = replace(decisions.fit.runs, inputs=decisions.inputs), []
        # Without the dependence they are analytic, and tell as well which inputs matter.
        shapley = decisions.assessment.under(decisions.inputs.independent).route.parts.shapley
        for name, limit in limits:
            k = runs.output_names.index(name)
            weights = np.nan_to_num(shapley[k]) @ decisions.inputs.membership
            targets.append(Target(decisions.distribution([k]).response, decisions.event(limit, [k]), weights))
        return near_limits(targets, runs, batch.room)

    def shortfall(self, decisions: Decisions, tolerance: float) -> str | None:
        """The tolerance is a share of each probability."""
        for name, limit in on_outputs(self.limits, runs := decisions.fit.runs):
            chance = decisions.probability(limit, [runs.output_names.index(name)])[0]
            relative = (chance.high - chance.low) / 2 / max(min(chance.value, 1 - chance.value), 1e-300)
            if not chance.reliable or relative >= tolerance:
                known = f"known to ±{relative:.2g} of itself" if chance.reliable else "not reliable"
                return f"the chance of {limit.describe(name)} is {known}"
        return None

    def answer(self, result: AnyResult) -> AnyResult:
        runs = result.decisions.fit.runs
        systems, captions = systems_among(self.limits, runs), result.captions
        units = {each.on_extreme[0]: unit for each in systems if (unit := captions.unit(each.members))}
        captions = replace(captions, units=units | captions.units)
        return replace(result, limits=on_outputs(self.limits, runs), systems=tuple(systems), captions=captions)


@dataclass(frozen=True)
class FixingGoal(Goal):
    """It needs only paired runs, which follow up the batches."""

    share: float  # of the variance, that inputs which are fixed may have had

    def propose(self, batch: Batch) -> FloatArray:
        return batch.taken

    def reserved_runs(self, inputs: Inputs, budget: int) -> int:
        return pairs.reserved_runs(inputs, budget)

    def follow_up(self, decisions: Decisions, room: int, run: RunModel) -> None:
        if (fixing := decisions.fixing) is not None and fixing.pairing is not None:
            columns = decisions.telling_columns
            pairs.PairSearch(fixing, self.share, min(room, pairs.MOST_RUNS), lambda x: run(x)[:, columns]).settle()

    def shortfall(self, decisions: Decisions, tolerance: float) -> str | None:
        return None

    def answer(self, result: AnyResult) -> AnyResult:
        notes, decisions = result.study_notes, result.decisions
        if (
            decisions.fit.runs.planned
            and (fixing := decisions.fixing)
            and (idle := pairs.candidates(fixing, self.share))
        ):
            shown = len(fixing.largest_set(self.share)[0])
            notes += (
                f"{len(idle)} inputs look idle, but the runs show only {shown} to be fixable. Raise runs by "
                f"{pairs.MOST_RUNS} or more; pairs of runs are spent on them if the fit's error and the model's noise "
                "let pairs settle it.",
            )
        return replace(result, fixable_share=self.share, study_notes=notes)
