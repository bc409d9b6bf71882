"""Taking a result apart into the arrays and frames that are shown."""

from dataclasses import replace
from difflib import get_close_matches
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surrogate.arrays import IntArray
from surrogate.checks import check_count
from surrogate.display.summary import INDEX_NAMES, Panel, Summary, featured_outputs
from surrogate.display.values import Values
from surrogate.errors import InputError
from surrogate.runs.layout import Block, loose_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("indices", "interactions", "effects", "distribution", "fit", "time", "field", "outputs")
_BAND = (0.05, 0.5, 0.95)
_MOST_IN_LINES = 200  # points of a series; a longer one gets a heat map
_MOST_DRAWN, _MOST_IN_A_CLOUD = 1500, 200  # points of a series, in a band and in the plot of the fit


def summarize(result: Values) -> Summary:
    def by_output(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(np.atleast_2d(values), index=result.output_names, columns=result.names)

    return Summary(
        result,
        panels(result),
        by_output(getattr(result, result.lead)),
        by_output(getattr(result, f"{result.lead}_interval")[1]),
    )


def panels(result: Values, output: str | int | None = None) -> list[Panel]:
    """The output or series asked for; or each long series as a whole, and the other outputs, as one if many."""
    if output is not None and (output in result.output_names or output not in result.aggregates):
        return [_panel(result, output_position(result, output))]
    if is_aggregate(result):
        return [_together(result, result, None)]
    together = [_together(result, each, name) for name, each in result.aggregates.items() if output in (None, name)]
    return together + [_panel(result, position) for position in featured_outputs(result) if output is None]


def _together(result: Values, aggregate: Values, name: str | None) -> Panel:
    """name: of a series; empty for the outputs that are in none; None for all."""
    count = as_columns(result.y).shape[1]
    columns = result.series[name].columns if name else loose_columns(result.layout, count)
    title, subject = f"all {count:,} outputs, weighted by variance", "the outputs together"
    if name and (name != "y" or len(columns) < count):
        label = result.captions.label(name)
        title, subject = f"{label}, its {len(columns):,} points weighted by variance", f"{label} as a whole"
    elif len(columns) < count and not name:
        title, subject = f"the other {len(columns):,} outputs, weighted by variance", "the other outputs together"
    panel = _panel(aggregate, 0)
    return replace(
        panel, title=title, subject=subject, columns=columns, position=None, unit="", mean=np.nan, variance=np.nan
    )


def is_aggregate(result: Values) -> bool:
    return not result.several and np.ndim(result.y) > 1


def as_columns(values: np.ndarray) -> np.ndarray:
    return values if values.ndim > 1 else values[:, None]


def _panel(result: Values, position: int) -> Panel:
    name, own = result.output_names[position], np.array([position])
    frame = result.frame_of(own)
    return Panel(
        title=result.captions.label(name),
        subject=result.captions.label(name),
        columns=own,
        unit=result.captions.unit(name),
        captions=result.captions,
        lead=result.lead,
        seed=next((name for name, members in result.inputs.groups.items() if members == (result.inputs.seed,)), None),
        position=position,
        indices=frame.droplevel(0) if result.several else frame,
        second_order=result.pairs(own)[0, 0],
        error=float(np.ravel(result.error)[position]),
        reliable=bool(result.reliable_outputs[position]),
        mean=float(np.ravel(result.mean)[position]),
        variance=float(np.ravel(result.variance)[position]),
    )


def output_position(result: Values, output: str | int) -> int:
    names = result.output_names
    if isinstance(output, Integral) and -len(names) <= int(output) < len(names):
        return int(output) % len(names)
    if isinstance(output, str) and output in names:
        return names.index(output)
    short = [*result.series, *(names[k] for k in loose_columns(result.layout, len(names)))]
    known = (
        names
        if len(names) <= 10
        else get_close_matches(str(output), short + names[:_MOST_DRAWN]) or [*short[:8], names[-1]]
    )
    raise InputError(f"no output {output!r}; give a name such as {', '.join(map(repr, known))}, or a position")


def plot(
    result: Values,
    kind: str,
    *,
    output: str | int | None = None,
    top: int | None = None,
    time: Any = None,
    points: Any = None,
    on_screen: bool = True,
) -> "Figure":
    from surrogate.display import curves, maps, plots

    if kind not in KINDS:
        raise InputError(f"no plot of kind {kind!r}; choose from {', '.join(KINDS)}")
    check_count("top", top, optional=True)
    if kind == "field":
        return _field_plot(result, output, top, points, on_screen)
    if points is not None:
        raise InputError(f"points is for the plot 'field', not {kind!r}")
    if kind == "time" or (time is not None and kind == "indices"):
        return _time_plot(result, output, top, time, on_screen)
    if kind == "distribution":
        return _distribution_plot(result, output, time, on_screen)
    if time is not None:
        raise InputError(f"time is for the plots 'time' and 'distribution', not {kind!r}")
    if kind == "outputs":
        totals = summarize(result).totals.rename(index=result.captions.full, columns=result.captions.full)
        return maps.outputs_plot(
            totals, INDEX_NAMES[result.lead], reliable=result.reliable, top=top, on_screen=on_screen
        )
    shown = panels(result, output)
    if kind == "indices":
        return plots.indices_plot(shown, top=top, on_screen=on_screen)
    if kind == "interactions":
        return maps.interactions_plot(shown[0], top=top, on_screen=on_screen)
    if kind == "fit":
        some = [panel.columns[_evenly(len(panel.columns), _MOST_IN_A_CLOUD)] for panel in shown]
        clouds = [(as_columns(result.y)[:, columns], result._held_out(columns)) for columns in some]
        return curves.fit_plot(shown, clouds, on_screen=on_screen)
    return _effects_plot(result, shown, top, on_screen)


def _evenly(count: int, most: int) -> IntArray:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def _effects_plot(result: Values, shown: list[Panel], top: int | None, on_screen: bool) -> "Figure":
    from surrogate.display.curves import effects_plot

    if result._main_effects is None:
        raise InputError("main effects belong to one output; draw them from the full result, with output=")
    # Curves are in one output's units, so many outputs are stood for by the one that varies most.
    position = next((panel.position for panel in shown if panel.position is not None), None)
    position = (
        int(shown[0].columns[np.nan_to_num(np.ravel(result.variance)[shown[0].columns]).argmax()])
        if position is None
        else position
    )
    effects, panel, inputs = result._main_effects(position), _panel(result, position), result.inputs
    totals = panel.indices[panel.lead].fillna(0)
    weights = {name: totals[group] for group, members in inputs.group_members.items() for name in members}
    varying = [inputs.names[j] for j in inputs.varying if inputs.names[j] in effects]
    ranked = sorted(varying, key=lambda name: (-weights[name], -np.ptp(np.nan_to_num(effects[name].mean))))
    separate = [name for name, marginal in inputs.items() if marginal.labels]
    return effects_plot({name: effects[name] for name in ranked}, panel, separate, top=top, on_screen=on_screen)


def _distribution_plot(result: Values, output: str | int | None, time: Any, on_screen: bool) -> "Figure":
    from surrogate.display import spread

    if (decided := result.decided) is None:
        raise InputError("a distribution belongs to an output of a checked fit; draw it from the full result")
    names = result.output_names
    if output is None and time is None:
        output = result.limits[0][0] if result.limits else next(iter(featured_outputs(result)), None)
    if output is None or time is not None or (output not in names and output in result.series):
        name, axis, rows, label = _series_axis(result, output, time)
        axis, band = (
            axis[some := _evenly(len(rows), _MOST_DRAWN)],
            decided.quantile(np.array(_BAND), rows[some].tolist()),
        )
        texts = {"title": result.captions.label(name), "caption": result.captions.full(name), "time_label": label}
        return spread.band_plot(axis, band, on_screen=on_screen, **texts)
    k = output_position(result, output)
    limits = [(limit, decided.probability(limit, [k])[0]) for name, limit in result.limits if name == names[k]]
    levels = decided.quantile(spread.LEVELS, [k])[0]
    return spread.distribution_plot(_panel(result, k), decided.typical(k), levels, limits, on_screen)


def _time_plot(
    result: Values, output: str | int | None, top: int | None, time: Any, on_screen: bool, as_map: bool = False
) -> "Figure":
    from surrogate.display import curves, fields

    name, axis, rows, label = _series_axis(result, output, time)
    (low, high), totals = getattr(result, f"{result.lead}_interval"), getattr(result, result.lead)
    some = _evenly(len(rows), _MOST_DRAWN)
    band = result.decided.quantile(np.array(_BAND), rows[some].tolist()) if result.decided else None
    texts = {**_texts(result, name), "time_label": label, "top": top, "on_screen": on_screen}
    if len(rows) <= _MOST_IN_LINES and not as_map:
        return curves.time_plot(
            axis, (totals[rows], low[rows], high[rows]), band, result.reliable_outputs[rows], **texts
        )
    drawn = _evenly(len(rows), 4 * _MOST_DRAWN)
    doubted = _doubted(result, rows[drawn])
    return fields.series_map(axis[drawn], totals[rows[drawn]], (axis[some], band) if band else None, doubted, **texts)


def _texts(result: Values, name: str) -> dict[str, Any]:
    names = list(map(result.captions.full, result.names))
    return {"names": names, "title": result.captions.full(name), "meaning": INDEX_NAMES[result.lead]}


def _doubted(result: Values, columns: IntArray) -> np.ndarray:
    return ~result.reliable_outputs[columns] & (result.variance[columns] > 0)


def _field_plot(result: Values, output: str | int | None, top: int | None, points: Any, on_screen: bool) -> "Figure":
    from surrogate.display.fields import field_plot

    fields = [block.name for block in result.layout if len(block.shape) > 1]
    block = _series(result, fields[0] if output is None and fields else output, None)
    if points is None and len(block.shape) == 1:
        return _time_plot(result, output, top, None, on_screen, as_map=True)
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
    fitting = [block for block in result.layout if length in (None, block.size)]
    if fitting or (found and length != count):
        return max(fitting or result.layout, key=lambda block: (len(block.shape) == 1, block.size))
    return Block("outputs", 0, (count,))
