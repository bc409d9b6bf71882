"""Whether the runs have seen enough of each input. Cross-validation cannot tell."""

import numpy as np
from scipy.special import ndtr

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.failures import failing_region
from surrogate.assessment.folds import FEW_LEVELS, related_rows
from surrogate.assessment.series import judge_ended
from surrogate.assessment.verdict import Finding
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.space import decode_column
from surrogate.runs.endings import FEW_ENDED
from surrogate.runs.runs import Runs, distinct_rows
from surrogate.runs.training import same_gaps

_NAMED = 5
_PATTERNS_SEARCHED = 20
_MOST_UNSEEN = 0.15
_WIDEST_STEP = 0.22  # six even levels lie 0.2 apart
_FALSE_ALARMS = 0.01
_MISSED = 0.05
_MOST_UNSEEN_VALUES = 0.002


def judge_coverage(runs: Runs, varies: BoolArray) -> list[Finding]:
    cut_short = varies & (runs.ended_share > FEW_ENDED)
    judged = varies & ~cut_short
    worked = runs.present if runs.ended is None else runs.present | runs.ended  # to end early is no failure
    patterns = [np.flatnonzero(judged)[members].tolist() for members in same_gaps(worked[:, judged])]
    concerned: dict[str, list[int]] = {}
    found: list[str] = []
    for rank, members in enumerate(sorted(patterns, key=lambda members: worked[:, members[0]].sum())):
        good = worked[:, members[0]]
        # Among very many patterns of gaps, some are searched and speak for the next.
        if rank % (1 + len(patterns) // _PATTERNS_SEARCHED) == 0:
            region = failing_region(runs.inputs, runs.x, ~good)
            found = [region] if region else _blind_spots(runs.inputs, runs.x if good.all() else runs.x[good])
        for sentence in found:
            concerned.setdefault(sentence, []).extend(members)
    gaps = [Finding(np.isin(np.arange(len(varies)), members), sentence) for sentence, members in concerned.items()]
    return [*gaps, judge_ended(cut_short)] if cut_short.any() else gaps


def _blind_spots(inputs: Inputs, x: FloatArray) -> list[str]:
    """A sentence for each input whose effect the rows x cannot show."""
    x = x[distinct_rows(x)[0]]
    independent = len(x) if (groups := related_rows(x, inputs)) is None else groups.max() + 1
    found = [_blind_spot(inputs.names[j], inputs.marginals[j], x[:, j], independent) for j in inputs.varying]
    sentences = [sentence for sentence in found if sentence]
    more = [f"The same goes for {len(sentences) - _NAMED} more inputs."] if len(sentences) > _NAMED else []
    return sentences[:_NAMED] + more


def _blind_spot(name: str, marginal: Marginal, column: FloatArray, independent: int) -> str | None:
    seen, counts = np.unique(column, return_counts=True)
    if marginal.enumerated and not marginal.sample_size and (marginal.labels or len(marginal.nodes) <= 2 * FEW_LEVELS):
        unseen = ~np.isin(marginal.nodes, seen)
        if marginal.weights[unseen].sum() > _MOST_UNSEEN_VALUES and (marginal.labels or len(seen) <= FEW_LEVELS):
            values = decode_column(marginal, marginal.nodes[unseen]).tolist()[:_NAMED]
            return (
                f"No good run has {name!r} at {', '.join(map(repr, values))}, so its effect is a guess. Add runs there."
            )
        return None
    # Undeclared whole numbers are taken at their word, as a count or a switch.
    if len(seen) <= FEW_LEVELS and not (marginal.sample_size and (seen % 1 == 0).all()):
        return (
            f"{name!r} takes only {len(seen)} values in the runs, too few levels to show what happens between them. "
            "Add runs at other values, or declare it as categorical or integer if it has no others."
        )
    if marginal.sample_size:
        return None
    edges = np.concatenate([[0], ndtr(marginal.score(seen)), [1]])
    if (
        not marginal.enumerated
        and counts.max() > 0.4 * len(column)
        and seen[counts.argmax()] not in (marginal.low, marginal.high)
    ):
        return (
            f"{name!r} has one value in {counts.max()} of {len(column)} runs. Changing one input at a time cannot "
            "show interactions. Add runs that vary all inputs together."
        )
    gaps = np.diff(edges) - (marginal.weights.max() if marginal.enumerated else 0)
    # The two ends count as one hole. A hole that random runs could well leave is no sign of a faulty design.
    holes = np.append(gaps[0] + gaps[-1], gaps[1:-1])
    by_chance = -np.expm1(-np.log(independent / _FALSE_ALARMS) / independent)
    levels_apart = 2 * np.median(holes[1:])  # an even grid is judged by cross-validation
    left_out = holes[holes > max(by_chance, min(levels_apart, _WIDEST_STEP))].sum()
    if left_out > max(_MOST_UNSEEN, by_chance):
        k = int(holes.argmax())
        where = (
            f"none lies between {seen[k - 1]:.4g} and {seen[k]:.4g}"
            if k
            else f"they span {seen[0]:.4g} to {seen[-1]:.4g}"
        )
        return (
            f"The runs leave out {left_out:.0%} of the distribution of {name!r} ({where}), where the surrogate only "
            "guesses. Add runs there, or check the declared distribution."
        )
    return None


def unseen_probability(inputs: Inputs, x: FloatArray) -> float:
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
