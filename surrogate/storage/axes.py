"""Bring series with their own steps to one axis."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timezone

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray
from surrogate.runs.interpolation import SLACK, TURNS_WAY_OUT, Interpolated, evened, interpolate, turning_point
from surrogate.simulators.values import DOUBLES, Array, Axis

_FEWEST_REACHING = 0.25  # of the runs: further out, too few are left for a fit


@dataclass(frozen=True)
class CommonAxis:
    """The axis that all runs of one series are brought to."""

    axis: Axis
    shared: bool = False  # every run has this very axis
    interpolated: bool = False
    by_position: bool = False  # most runs' axes turn back, so their values are taken in the order given
    turn: float | None = None  # where the first such axis does
    counts_rows: bool = False  # the runs' axes are 0, 1, 2 and so on, without a name

    @classmethod
    def of(cls, series: Sequence[Array]) -> "CommonAxis":
        """Their own if they share one. Otherwise that of a run that goes far, since a solver steps where it must."""
        own = [(each.axis, each) for each in series if each.axis]
        axes = [axis for axis, _ in own]
        if len({axis.data for axis in axes}) == 1:
            return cls(axes[0], shared=True)
        if all(_is_reordered(axis, axes[0]) for axis in axes):  # numbers that label the values
            return cls(_with_numbers(axes[0], np.sort(axes[0].numbers)))
        places = [turning_point(axis.numbers, each.numbers) for axis, each in own]
        turns = [float(axis.numbers[k]) for axis, k in zip(axes, places, strict=True) if k is not None]
        if 2 * len(turns) > len(axes):
            ((usual, _),) = Counter(len(axis.data) for axis in axes).most_common(1)
            return cls(next(axis for axis in axes if len(axis.data) == usual), by_position=True, turn=turns[0])
        counts_rows = not any(axis.name or (axis.numbers != np.arange(each.size)).any() for axis, each in own)
        return cls(_finest(axes), interpolated=True, turn=turns[0] if turns else None, counts_rows=counts_rows)

    def values_of(self, series: Array) -> Interpolated:
        assert series.axis is not None
        steps, values, points = series.axis.numbers, series.numbers, self.axis.numbers
        if series.axis.data == self.axis.data or (self.by_position and len(steps) == len(points)):
            return Interpolated.exact(values)
        if _is_reordered(series.axis, self.axis):
            return Interpolated.exact(values[np.argsort(steps)][np.argsort(np.argsort(points))])
        if self.by_position or turning_point(steps, values) is not None:
            return Interpolated.exact(np.full(len(points), np.nan))
        return interpolate(steps, values, points)

    def shown(self) -> tuple[np.ndarray, str]:
        """Its numbers or dates, and its name. All dates keep the first one's UTC offset, so no hour repeats."""
        axis = self.axis
        if not axis.zone:
            return self._as_given(axis.numbers), axis.name
        offset = timezone(pd.Timestamp(axis.numbers[0], unit="s", tz=axis.zone).utcoffset())
        name = axis.name if not np.ptp(_offsets(axis.numbers, axis.zone)) else f"{axis.name or 'time'} ({offset})"
        return self._as_given(axis.numbers), name

    def _as_given(self, numbers: FloatArray) -> np.ndarray:
        if self.axis.zone:
            numbers = numbers + _offsets(self.axis.numbers[:1], self.axis.zone)
        return _dates(numbers) if self.axis.dates else numbers.astype(float)

    def _text(self, number: float) -> str:
        return str(pd.Timestamp(self._as_given(np.array([number]))[0])) if self.axis.dates else f"{number:.6g}"

    def turn_text(self, name: str) -> str:
        assert self.turn is not None
        return (
            f"the axis of {name!r} turns back at {self._text(self.turn)} and is not the same in every run, so the runs "
            f"cannot be interpolated to common points. {TURNS_WAY_OUT}"
        )

    def note(self, name: str) -> str:
        """What was done to this output; empty if nothing."""
        points, sentences = self.axis.numbers, []
        if self.counts_rows:
            sentences.append(
                f"The length of {name!r} varies, and it is lined up by row number. If the runs take steps of their "
                "own, give it as a pandas Series whose index is the time."
            )
        elif self.interpolated:
            sentences.append(
                f"The runs give {name!r} at their own steps. It was interpolated to {len(points):,} from "
                f"{self._text(points[0])} to {self._text(points[-1])}."
            )
        if self.turn is not None:
            done = "Its values were matched by position" if self.by_position else "Such runs were left out"
            sentences.append(f"{done}, as {self.turn_text(name)}.")
        return " ".join(sentences)


def in_zone(axis: Axis, zone: str) -> Axis:
    """Dates by the wall clock as dates of this zone, or, for no zone, the reverse. Any other axis stays as it is."""
    if not axis.dates or bool(axis.zone) == bool(zone):
        return axis
    numbers = axis.numbers
    if axis.zone:
        return replace(_with_numbers(axis, numbers + _offsets(numbers, axis.zone)), zone="")
    first_pass = np.append(True, numbers[1:] > np.maximum.accumulate(numbers)[:-1])  # through an hour that repeats
    clock = pd.DatetimeIndex(_dates(numbers))
    utc = clock.tz_localize(zone, ambiguous=first_pass, nonexistent="shift_forward").tz_convert(None)
    return replace(_with_numbers(axis, numbers - (clock - utc).total_seconds().to_numpy()), zone=zone)


def _dates(seconds: FloatArray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("datetime64[us]")


def _offsets(seconds: FloatArray, zone: str) -> FloatArray:
    """By how many seconds that zone's clock is ahead of UTC at these times."""
    utc = pd.DatetimeIndex(_dates(seconds))
    return (utc.tz_localize("UTC").tz_convert(zone).tz_localize(None) - utc).total_seconds().to_numpy()


def _with_numbers(axis: Axis, numbers: FloatArray) -> Axis:
    return replace(axis, data=numbers.astype(DOUBLES).tobytes())


def _is_reordered(one: Axis, other: Axis) -> bool:
    """Whether they hold the same distinct numbers."""
    return len(one.data) == len(other.data) and np.array_equal(np.unique(one.numbers), np.sort(other.numbers))


def _finest(axes: Sequence[Axis]) -> Axis:
    """Over the span that enough runs reach, the steps of the finest run among those that cover most of it."""
    steps = [np.unique(axis.numbers) for axis in axes]
    start = np.quantile([each[0] for each in steps], _FEWEST_REACHING, method="higher")
    end = np.quantile([each[-1] for each in steps], 1 - _FEWEST_REACHING, method="lower")
    inside = [each[(start <= each) & (each <= end)] for each in steps]
    longest = np.union1d(max(inside, key=len), [start, end])
    whole = np.ptp(evened(longest, longest)) or 1
    spans = np.round([np.ptp(evened(longest, each[[0, -1]])) / whole if len(each) else 0 for each in inside], 1)
    best = max(range(len(axes)), key=lambda k: (spans[k], len(inside[k]), -k))
    numbers = np.union1d(inside[best], [start, end])
    distinct = np.diff(numbers) > SLACK * np.minimum(end - start, np.abs(numbers[1:]))
    return _with_numbers(axes[best], numbers[np.append(distinct, True)])
