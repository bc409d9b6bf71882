"""Whether the runs cover the inputs that are asked about. Cross-validation cannot tell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.constants import GUARDS
from surrogate.assessment.empty_regions import Region, beyond_the_ends, in_holes, off_the_ridge
from surrogate.assessment.ended_share import ended_share_under
from surrogate.assessment.failures import failing_region, failing_window
from surrogate.assessment.folds import FEW_LEVELS, related_rows
from surrogate.assessment.half_spaces import HalfSpaces, is_remote
from surrogate.assessment.series import judge_ended
from surrogate.assessment.verdict import Finding
from surrogate.inputs import Inputs, Marginal, Role
from surrogate.inputs.design import sobol_points
from surrogate.inputs.space import decode_column
from surrogate.runs.endings import FEW_ENDED
from surrogate.runs.runs import Runs, distinct_rows
from surrogate.runs.training import same_gaps

_NAMED = 5
_PATTERNS_SEARCHED = 20
_MISSED = 0.05  # the chance that a region as large as `unseen` holds no run
_MOST_UNSEEN_VALUES = 0.002
_CLEAR_OF_FAILURES = 0.002  # of the probability: a failing region that holds less moves no index
_ENOUGH_FOR_A_SAMPLE = 32  # space-filling runs, beside any others
_BATCH = 16
_OUTSIDE_THE_BULK = 0.05  # of a distribution, on either side
_LEAST_WITHIN = 0.4  # of the runs: a smooth fit learns of one value of an input from all that are near it
_LEAST_RELEVANT = 8  # runs, however many inputs are changed


@dataclass(frozen=True, eq=False)
class Coverage:
    runs: Runs  # whose own inputs are those that the fit was made for
    declared: Inputs  # of which the space-filling runs are a sample
    asked: Inputs

    @cached_property
    def is_sample(self) -> bool:
        """Whether enough of the runs were drawn from the declared inputs, or pass for that."""
        runs = self.runs
        fair, foreign = ~runs.adaptive, runs.foreign
        return int(fair.sum()) >= min(_ENOUGH_FOR_A_SAMPLE, int((fair | foreign).sum()))

    @cached_property
    def _changed(self) -> list[int]:
        """The inputs whose asked distribution, or dependence, is not that of the runs."""
        if not self.is_sample:
            return np.flatnonzero(~self.asked.having(Role.SEED)).tolist()
        pairs = enumerate(zip(self.declared.marginals, self.asked.marginals, strict=True))
        copulas = set(self.declared.copulas) ^ set(self.asked.copulas)
        return sorted({j for j, (old, new) in pairs if old is not new}.union(*(each.members for each in copulas)))

    @cached_property
    def ended_share(self) -> FloatArray:
        """(m,) the share of the asked inputs' cases in which a series stops short of each point."""
        runs = self.runs
        return ended_share_under(runs, self.asked) if self._changed and runs.endings else runs.ended_share

    @cached_property
    def relevant_share(self) -> float:
        """What the runs are worth for the bulk of the asked inputs, as a share of their number.

        Runs for the indices count in full, and are never the majority. Runs for a limit lie in the tails and do not
        count; the few others then leave so much detail unresolved that their errors are as random as noise. Under a
        narrower distribution, only the runs within it count.
        """
        runs = self.runs
        chosen = runs.adaptive & ~runs.foreign
        if runs.stochastic:  # its chosen runs are replicates, or else for a limit
            share = 1 - float(np.mean(chosen & (np.bincount(runs.replicates[1])[runs.replicates[1]] == 1)))
        else:
            share = min(int(np.sum(~chosen)) / max(int(np.sum(chosen)), 1), 1)
            share /= (1 + GUARDS.random * (1 - share)) ** 2
        for j in self._changed if self.is_sample else ():
            low, high = self.asked.marginals[j].quantile(np.array([_OUTSIDE_THE_BULK, 1 - _OUTSIDE_THE_BULK]))
            within = np.mean((low <= runs.x[:, j]) & (runs.x[:, j] <= high)) / (1 - 2 * _OUTSIDE_THE_BULK)
            share *= float(np.clip(within, _LEAST_WITHIN, 1))
        return max(share, _LEAST_RELEVANT / len(runs))

    def findings(self, varies: BoolArray) -> list[Finding]:
        runs = self.runs
        cut_short = varies & (self.ended_share > FEW_ENDED)
        judged = varies & ~cut_short
        worked = runs.present if runs.ended is None else runs.present | runs.ended  # to end early is no failure
        patterns = [np.flatnonzero(judged)[members].tolist() for members in same_gaps(worked[:, judged])]
        concerned: dict[str, list[int]] = {}
        found: list[str] = []
        for rank, members in enumerate(sorted(patterns, key=lambda members: worked[:, members[0]].sum())):
            # Among very many patterns of gaps, some are searched and speak for the next.
            if rank % (1 + len(patterns) // _PATTERNS_SEARCHED) == 0:
                found = self._sentences(worked[:, members[0]])
            for sentence in found:
                concerned.setdefault(sentence, []).extend(members)
        outputs = np.arange(len(varies))
        gaps = [Finding(np.isin(outputs, members), sentence) for sentence, members in concerned.items()]
        return [*gaps, judge_ended(cut_short)] if cut_short.any() else gaps

    def advice(self, share: float) -> str:
        """To add this share of the runs again."""
        count = max(len(self.runs), len(self.declared.varying))
        if self.asked.same_as(self.declared):
            return f"Add runs: try {count + int(np.ceil(share * count))} in all."
        needed = _BATCH * int(np.ceil(max(share * count, 2 * len(self.asked.varying)) / _BATCH))
        return f"About {needed} more runs are needed: give the study these inputs, and raise its runs by that many."

    @cached_property
    def unseen(self) -> float:
        """The probability of the largest region that may hold no run: by chance, at 95%, or as the runs show."""
        runs = self.runs
        spread_out = runs.good & (~runs.adaptive if self.is_sample else ~runs.adaptive | runs.foreign)
        by_chance = _missed_by_chance(self.declared if self.is_sample else runs.inputs, runs.x[spread_out])
        return max([by_chance, *(region.probability for region in self._empty_among_good)])

    @cached_property
    def unseen_tail(self) -> float:
        """The same of a half-space, such as a failure mode. Runs far out make it much smaller than `unseen`."""
        return HalfSpaces.of(self.asked).unseen(self.runs.x[self.runs.good & ~self.runs.lacking])

    def _sentences(self, good: BoolArray) -> list[str]:
        """Why the runs that gave some output do not cover the inputs."""
        x, counted = self.runs.x, good | self._failures_that_matter(~good)
        if region := failing_region(self.runs.inputs, x[counted], ~good[counted]):
            return [region]
        distinct = x[good][distinct_rows(x[good])[0]]
        found = {j: self._too_few_levels(j, distinct[:, j]) for j in self._checked}
        empty = self._empty_among_good if (good == self.runs.good).all() else self._empty_regions(distinct)
        sentences = [sentence for sentence in found.values() if sentence] or list(map(self._worded, empty))
        more = [f"The same goes for {len(sentences) - _NAMED} more inputs."] if len(sentences) > _NAMED else []
        return sentences[:_NAMED] + more

    @property
    def _checked(self) -> list[int]:
        return sorted({*self.asked.varying, *self._changed})

    def _failures_that_matter(self, failed: BoolArray) -> BoolArray:
        """Those that lie where the asked inputs go."""
        runs = self.runs
        if not failed.any():
            return failed
        failed = failed & ~(runs.adaptive & is_remote(self.declared, runs.x) & is_remote(self.asked, runs.x))
        window = failing_window(runs.inputs, runs.x, failed) if self._changed else None
        if window and window.holds(sobol_points(self.asked, 0, 0, 4096)).mean() < _CLEAR_OF_FAILURES:
            return failed & ~window.holds(runs.x)
        return failed

    @cached_property
    def _empty_among_good(self) -> list[Region]:
        x = self.runs.x[self.runs.good]
        return self._empty_regions(x[distinct_rows(x)[0]]) if len(x) else []

    def _empty_regions(self, x: FloatArray) -> list[Region]:
        """Those that hold more of the probability than the distinct rows x would leave out by chance."""
        fitted, asked = self.runs.inputs, self.asked
        groups = related_rows(x, fitted)
        independent = len(x) if groups is None else int(groups.max()) + 1
        found: list[Region | None] = []
        for j in self._checked:
            name, marginal, changed = asked.names[j], asked.marginals[j], j in self._changed
            if not marginal.labels and (changed or not marginal.sample_size):
                drawn = self.declared.marginals[j] if self.is_sample else None
                found.append(beyond_the_ends(name, marginal, drawn, x[:, j], independent))
                found.append(in_holes(name, marginal, fitted.marginals[j], x[:, j], independent))
        # Our own design has the declared dependence, and a table's rows have that which was learned from them.
        trusted = self.declared.undeclared or (self.runs.planned and not self.runs.foreign.any())
        linked = [each.members for each in self.declared.copulas if set(each.members) & set(self._changed)]
        suspects = sorted(set(self._changed).union(*linked)) if trusted else self._checked
        if groups is not None and not any(found):
            found.append(off_the_ridge(asked, suspects, x, independent))
        return [region for region in found if region]

    def _worded(self, region: Region) -> str:
        if self._changed:  # as many more runs as would make them as dense there as they are elsewhere
            advice = self.advice(min(2 * region.probability, 1))
        else:
            advice = "Add runs there, or check the declared distribution."
        return (
            f"The runs leave out {region.probability:.0%} of the distribution of {region.where}, where the surrogate "
            f"only guesses. {advice}"
        )

    def _too_few_levels(self, j: int, column: FloatArray) -> str | None:
        name, marginal = self.asked.names[j], self.asked.marginals[j]
        seen, counts = np.unique(column, return_counts=True)
        if _is_listed(marginal) and (marginal.labels or self.declared.marginals[j].enumerated):
            unseen = ~np.isin(marginal.nodes, seen) & (marginal.weights > 0)
            if marginal.weights[unseen].sum() <= _MOST_UNSEEN_VALUES or (
                not marginal.labels and len(seen) > FEW_LEVELS
            ):
                return None
            values = ", ".join(map(repr, decode_column(marginal, marginal.nodes[unseen]).tolist()[:_NAMED]))
            return f"No good run has {name!r} at {values}, so its effect is a guess. Add runs there."
        # Undeclared whole numbers are taken at their word, as a count or a switch.
        if len(seen) <= FEW_LEVELS and not (marginal.sample_size and (seen % 1 == 0).all()):
            return (
                f"{name!r} takes only {len(seen)} values in the runs, too few levels to show what happens between "
                "them. Add runs at other values, or declare it as categorical or integer if it has no others."
            )
        declared = self.declared.marginals[j]
        if (
            not (declared.enumerated or declared.sample_size)
            and counts.max() > 0.4 * len(column)
            and seen[counts.argmax()] not in (declared.low, declared.high)
        ):
            return (
                f"{name!r} has one value in {counts.max()} of {len(column)} runs. Changing one input at a time cannot "
                "show interactions. Add runs that vary all inputs together."
            )
        return None


def _is_listed(marginal: Marginal) -> bool:
    """Whether it is declared to have only a few values, each of which a run should have."""
    few = bool(marginal.labels) or len(marginal.nodes) <= 2 * FEW_LEVELS
    return marginal.enumerated and not marginal.sample_size and few


def _missed_by_chance(inputs: Inputs, x: FloatArray) -> float:
    """The probability of the largest region that the space-filling runs x may have missed, at 95%."""
    if not len(x) or not inputs.varying:
        return float(not len(x))
    if (labels := related_rows(x, inputs)) is None:  # a grid misses everything between two levels
        marginals = [
            (marginal, column)
            for marginal, column in zip(inputs.marginals, x.T, strict=True)
            if not marginal.enumerated
        ]
        return max(
            (np.diff([0, *ndtr(marginal.score(np.unique(column))), 1]).max() for marginal, column in marginals),
            default=0.0,
        )
    unseen = 1 - _MISSED ** (1 / (labels.max() + 1))
    if np.isfinite(inputs.combinations):
        rows = np.unique(x, axis=0).T
        chances = [
            marginal.weights[np.searchsorted(marginal.nodes, each)]
            for marginal, each in zip(inputs.marginals, rows, strict=True)
        ]
        unseen = min(1 - _MISSED ** (1 / len(x)), round(1 - np.prod(chances, axis=0).sum(), 12))
    return float(max(unseen, 0))
