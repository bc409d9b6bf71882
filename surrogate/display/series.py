"""Taking a result's series or field apart for its plots."""

from typing import TYPE_CHECKING, Any

import numpy as np

from surrogate.answers.decisions import Decisions
from surrogate.answers.values import Values
from surrogate.arrays import IntArray
from surrogate.display.summary import INDEX_NAMES
from surrogate.errors import InputError
from surrogate.runs.interpolation import is_logarithmic
from surrogate.runs.layout import Block

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BAND = (0.05, 0.5, 0.95)
_MOST_IN_LINES = 200  # points of a series; a longer one gets a heat map
_WIDE_SWEEP = 100  # the last point over the first
_MOST_DRAWN = 1500  # in a band; a page has no more pixels


def band_plot(result: Values, decided: Decisions, output: str | int | None, time: Any, on_screen: bool) -> "Figure":
    from surrogate.display import spread

    name, axis, rows, label = _series_axis(result, output, time)
    some = evenly(len(rows), _MOST_DRAWN)
    texts = {"title": result.captions.label(name), "caption": result.captions.full(name), "time_label": label}
    band = decided.quantile(np.array(_BAND), rows[some].tolist())
    return _on_its_scale(spread.band_plot(axis[some], band, on_screen=on_screen, **texts), axis)


def evenly(count: int, most: int) -> IntArray:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def time_plot(
    result: Values, output: str | int | None, top: int | None, time: Any, on_screen: bool, as_map: bool = False
) -> "Figure":
    from surrogate.display import curves, fields

    name, axis, rows, label = _series_axis(result, output, time)
    (low, high), totals = getattr(result, f"{result.lead}_interval"), getattr(result, result.lead)
    some = evenly(len(rows), _MOST_DRAWN)
    band = result.decided.quantile(np.array(_BAND), rows[some].tolist()) if result.decided else None
    texts = {**_texts(result, name), "time_label": label, "top": top, "on_screen": on_screen}
    if len(rows) <= _MOST_IN_LINES and not as_map:
        indices = totals[rows], low[rows], high[rows]
        return _on_its_scale(curves.time_plot(axis, indices, band, result.reliable_outputs[rows], **texts), axis)
    drawn = evenly(len(rows), 4 * _MOST_DRAWN)
    unreliable = _doubted(result, rows[drawn])
    figure = fields.series_map(
        axis[drawn], totals[rows[drawn]], (axis[some], band) if band else None, unreliable, **texts
    )
    return _on_its_scale(figure, axis)


def _on_its_scale(figure: "Figure", axis: np.ndarray) -> "Figure":
    """A sweep over decades is drawn on a logarithmic axis, which all of the figure's panels share."""
    if axis.dtype.kind in "iuf" and 0 < _WIDE_SWEEP * axis[0] < axis[-1] and is_logarithmic(axis):
        figure.axes[0].set(xscale="log", xlim=(axis[0], axis[-1]))
    return figure


def _texts(result: Values, name: str) -> dict[str, Any]:
    names = list(map(result.captions.full, result.names))
    return {"names": names, "title": result.captions.full(name), "meaning": INDEX_NAMES[result.lead]}


def _doubted(result: Values, columns: IntArray) -> np.ndarray:
    return ~result.reliable_outputs[columns] & (result.variance[columns] > 0)


def field_map(result: Values, output: str | int | None, top: int | None, points: Any, on_screen: bool) -> "Figure":
    from surrogate.display.fields import field_plot

    fields = [block.name for block in result.layout if len(block.shape) > 1]
    block = _series(result, fields[0] if output is None and fields else output, None)
    if points is None and len(block.shape) == 1:
        return time_plot(result, output, top, None, on_screen, as_map=True)
    if points is not None:
        points = np.asarray(points)
        points = points.T if points.shape == (2, block.size) else points
        if points.shape != (block.size, 2) or points.dtype.kind not in "iuf" or not np.ptp(points, axis=0).all():
            raise InputError(
                f"points must hold two varying coordinates for each of the {block.size} values of {block.name!r}, "
                f"got shape {points.shape} of {points.dtype}"
            )
    own = block.columns.reshape(block.shape if points is None else -1)
    shown = getattr(result, result.lead)[own], result.variance[own], _doubted(result, own)
    return field_plot(*shown, points, top=top, on_screen=on_screen, **_texts(result, block.name))


def _series_axis(result: Values, output: str | int | None, time: Any) -> tuple[str, np.ndarray, np.ndarray, str]:
    """A series' name, its rising axis, its outputs' positions in that order, and the axis' label."""
    block = _series(result, output, None if time is None else np.size(time))
    if block.labelled and time is None:
        raise InputError(
            f"the values of {block.name!r} have labels and no axis, so they form no curve. Name one, as in "
            f"output={result.output_names[block.start]!r}, or give their places as time="
        )
    own = np.arange(block.size) if block.axis is None else block.axis
    axis: np.ndarray = own if time is None else np.asarray(time)
    if axis.shape != (block.size,) or axis.dtype.kind not in "iufmMO":
        raise InputError(
            f"time must hold a number or a date for each of the {block.size} points of {block.name!r}, "
            f"got shape {axis.shape} of {axis.dtype}"
        )
    label = "position" if block.axis is None else result.captions.full(block.axis_name or "time")
    label = label if time is None else str(getattr(time, "name", None) or "time")
    if axis.dtype.kind == "m":
        axis, label = axis / np.timedelta64(1, "s"), f"{label} [s]"
    return block.name, np.sort(axis), block.columns[np.argsort(axis, kind="stable")], label


def _series(result: Values, name: str | int | None, length: int | None) -> Block:
    count, found = len(result.output_names), result.series
    if count < 2:
        raise InputError("this plot needs a series or a field, and this result has one output")
    if name is not None:
        if name not in found:
            raise InputError(f"no series named {name!r}; the series are {list(found)}")
        return found[str(name)]
    curves = [block for block in result.layout if not block.labelled or block.size == length]
    fitting = [block for block in curves if length in (None, block.size)]
    if fitting or (curves and length != count):
        return max(fitting or curves, key=lambda block: (len(block.shape) == 1, block.size))
    return Block("outputs", 0, (count,))
