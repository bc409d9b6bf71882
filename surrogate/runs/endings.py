"""Series that stop short, as a discharge does at its cut-off. That is no failure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.inputs import Inputs
from surrogate.runs.interpolation import evened
from surrogate.runs.layout import Block
from surrogate.runs.places import axis_numbers

FEW_ENDED = 0.05  # of the runs: no more than a design of the usual size may miss anyway
MOST_ENDED = 0.5  # of the runs: past this, not even a median exists


@dataclass(frozen=True, eq=False)
class RunEnds:
    """Where runs stop at one end of a series, on a scale that rises towards that end."""

    inputs: Inputs
    x: FloatArray  # (n, d)
    low: FloatArray  # (n,) the last point that each reaches
    high: FloatArray  # (n,) the first that it does not; infinite if it reaches all


@dataclass(frozen=True, eq=False)
class Ending:
    """One end of a series that some runs do not reach. It outlasts a choice of outputs, which the series does not."""

    series: str
    backwards: bool  # runs start late, and do not end early
    ends: RunEnds
    places: FloatArray  # (m,) of the outputs on the scale of `ends`; NaN for those of other series

    def only(self, columns: IntArray) -> "Ending":
        return replace(self, places=self.places[columns])

    def padded(self, count: int) -> "Ending":
        """With so many more outputs, which are no part of the series."""
        return replace(self, places=np.append(self.places, np.full(count, np.nan)))

    def with_output(self, block: Block, number: float) -> "Ending":
        """With one more, which lies at this number on that block's axis."""
        place = _along(block, self.backwards, np.array([number])) if block.name == self.series else np.nan
        return replace(self, places=np.append(self.places, place))


def endings_of(block: Block, inputs: Inputs, x: FloatArray, present: BoolArray, ended: BoolArray) -> Iterator[Ending]:
    """present, ended: (n, m) as `Runs` has them."""
    if block.axis is None or block.labelled:
        return
    for backwards in (False, True):
        columns = block.columns[::-1] if backwards else block.columns
        if (stops := ended[:, columns[-1]]).any():
            places = np.full(ended.shape[1], np.nan)
            places[block.columns] = _along(block, backwards)
            told = stops | present[:, columns[-1]]
            last = block.size - 1 - present[np.ix_(told, columns[::-1])].argmax(axis=1)
            low, high = places[columns][last], np.append(places[columns], np.inf)[last + 1]
            yield Ending(block.name, backwards, RunEnds(inputs, x[told], low, high), places)


def _along(block: Block, backwards: bool, numbers: FloatArray | None = None) -> FloatArray:
    """These numbers, or else the block's own points, on a scale that rises from each of its points to the next."""
    assert block.axis is not None
    axis, sign = axis_numbers(block.axis), -1 if backwards else 1
    steps = np.diff(axis)
    if (steps > 0).all() or (steps < 0).all():
        return sign * np.sign(steps[0]) * evened(np.sort(axis), axis if numbers is None else numbers)
    positions, order = np.arange(float(block.size)), np.argsort(axis)
    return sign * (positions if numbers is None else np.interp(numbers, axis[order], positions[order]))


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
