"""Series that stop short, as a discharge does at its cut-off. That is no failure."""

from collections.abc import Mapping, Sequence

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.runs.layout import Block

FEW_ENDED = 0.05  # of the runs: no more than a design of the usual size may miss anyway
MOST_ENDED = 0.5  # of the runs: past this, not even a median exists


def past_ends(y: FloatArray, blocks: Sequence[Block]) -> BoolArray | None:
    """(n, m) the points of a series with an axis that lie before a run's first value or after its last, if any do."""
    ended = None
    for block in blocks:
        if block.axis is None or block.labelled or (known := np.isfinite(y[:, block.columns])).all():
            continue
        begun = np.logical_or.accumulate(known, axis=1)
        going_on = np.logical_or.accumulate(known[:, ::-1], axis=1)[:, ::-1]
        ended = np.zeros(y.shape, bool) if ended is None else ended
        ended[:, block.columns] = begun != going_on
    return ended


def with_ending_notes(notes: Mapping[str, str], blocks: Sequence[Block], ended: BoolArray | None) -> list[str]:
    """At most one note for each series: that in `notes` under its name, and what there is to say of its ends."""
    joined = (f"{notes.get(block.name, '')} {_ending_note(block, ended)}".strip() for block in blocks)
    return list(filter(None, joined))


def _ending_note(block: Block, ended: BoolArray | None) -> str:
    """Empty if every run spans the whole series."""
    if ended is None or not (own := ended[:, block.columns]).any():
        return ""
    early = ~own[:, 0] & own.any(axis=1)
    stop_short = "end before {!r} does" if early.sum() == own.any(axis=1).sum() else "span only a part of {!r}"
    return (
        f"{own.any(axis=1).sum()} of {len(own)} runs {stop_short.format(block.name)}, which is no failure. Points that "
        "are in doubt for that reason are marked in reliable_outputs, and left out of its aggregate and its verdict. "
        "Its quantiles and probabilities stop where most runs have ended."
    )
