"""Bring series with their own steps to one axis."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.runs.interpolation import SLACK, interpolated
from surrogate.simulators.values import DOUBLES, Array, Axis

_FEWEST_REACHING = 0.25  # of the runs: further out, too few are left for a fit


def common_axis(series: Sequence[Array]) -> Axis:
    """Their own if they share one. Otherwise that of a run that goes far enough, since a solver steps where it must."""
    axes = [each.axis for each in series if each.axis]
    if len(set(axes)) == 1:
        return axes[0]
    steps = [np.unique(axis.numbers) for axis in axes]
    start = np.quantile([each[0] for each in steps], _FEWEST_REACHING, method="higher")
    end = np.quantile([each[-1] for each in steps], 1 - _FEWEST_REACHING, method="lower")
    inside = [each[(start <= each) & (each <= end)] for each in steps]
    # Of those that span most of it, the finest.
    spans = np.round([np.ptp(each) / (end - start or 1) if len(each) else 0 for each in inside], 1)
    best = max(range(len(axes)), key=lambda k: (spans[k], len(inside[k]), -k))
    numbers = np.union1d(inside[best], [start, end])
    distinct = np.append(np.diff(numbers) > SLACK * (end - start), True)
    return replace(axes[best], data=numbers[distinct].astype(DOUBLES).tobytes())


def on_axis(series: Array, axis: Axis) -> FloatArray:
    assert series.axis is not None
    return (
        series.numbers
        if series.axis.data == axis.data
        else interpolated(series.axis.numbers, series.numbers, axis.numbers)
    )


def axis_values(axis: Axis) -> np.ndarray:
    return np.round(axis.numbers * 1e6).astype("datetime64[us]") if axis.dates else axis.numbers.astype(float)


def remark(name: str, series: Sequence[Array], axis: Axis) -> str:
    """What was done to this output, in one note; empty if nothing."""
    own, points = [each for each in series if each.axis], axis.numbers
    end = points.max() - SLACK * np.ptp(points)
    early = sum(each.axis.numbers[: each.size - each.ended].max() < end for each in own if each.axis)
    moved = any(each.axis != axis for each in own)
    ends = [f"{each:.6g}" if not axis.dates else str(each) for each in axis_values(axis)[[0, -1]]]
    done = (
        f"The runs give {name!r} at their own steps. It was interpolated to {len(points):,} from {' to '.join(ends)}."
    )
    short = f"{early} of {len(own)} runs end before {name!r} does, and past its end a run's values are missing."
    return " ".join([done] * moved + [short] * bool(early))
