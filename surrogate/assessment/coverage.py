"""Whether the runs have seen enough of each input. Cross-validation cannot tell."""

import numpy as np
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.assessment.folds import FEW_LEVELS
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.space import decode_column

_NAMED = 5
_MOST_UNSEEN = 0.15
_MOST_UNSEEN_VALUES = 0.002


def blind_spots(inputs: Inputs, x: FloatArray) -> list[str]:
    """A sentence for each input whose effect the rows x cannot show."""
    found = [_blind_spot(inputs.names[j], inputs.marginals[j], x[:, j]) for j in inputs.varying]
    sentences = [sentence for sentence in found if sentence]
    more = [f"The same goes for {len(sentences) - _NAMED} more inputs."] if len(sentences) > _NAMED else []
    return sentences[:_NAMED] + more


def _blind_spot(name: str, law: Marginal, column: FloatArray) -> str | None:
    seen, counts = np.unique(column, return_counts=True)
    if law.enumerated and not law.sample_size and (law.labels or len(law.nodes) <= 2 * FEW_LEVELS):
        unseen = ~np.isin(law.nodes, seen)
        if law.weights[unseen].sum() > _MOST_UNSEEN_VALUES and (law.labels or len(seen) <= FEW_LEVELS):
            values = decode_column(law, law.nodes[unseen]).tolist()[:_NAMED]
            return (
                f"No good run has {name!r} at {', '.join(map(repr, values))}, so its effect is a guess. Add runs there."
            )
        return None
    # Undeclared whole numbers are taken at their word, as a count or a switch.
    if len(seen) <= FEW_LEVELS and not (law.sample_size and (seen % 1 == 0).all()):
        return (
            f"{name!r} takes only {len(seen)} values in the runs, too few levels to show what happens between them. "
            "Add runs at other values, or declare it as categorical or integer if it has no others."
        )
    if law.sample_size:
        return None
    edges = np.concatenate([[0], ndtr(law.score(seen)), [1]])
    if not law.enumerated and counts.max() > 0.4 * len(column) and seen[counts.argmax()] not in (law.low, law.high):
        return (
            f"{name!r} has one value in {counts.max()} of {len(column)} runs. Changing one input at a time cannot "
            "show interactions. Add runs that vary all inputs together."
        )
    gaps = np.diff(edges) - (law.weights.max() if law.enumerated else 0)
    outside, widest = gaps[0] + gaps[-1], gaps[1:-1].max()
    if max(outside, widest / 2) > max(_MOST_UNSEEN, 10 / len(column)):
        return (
            f"The runs leave out {max(outside, widest):.0%} of the distribution of {name!r} (they span {seen[0]:.4g} "
            f"to {seen[-1]:.4g}), where the surrogate extrapolates. Add runs there, or check the declared distribution."
        )
    return None
