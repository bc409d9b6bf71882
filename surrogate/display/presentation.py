"""Taking a result apart into the arrays and frames that are shown."""

from difflib import get_close_matches
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surrogate.checks import check_count
from surrogate.display.summary import INDEX_NAMES, Panel, Series, Summary, featured_outputs, find_series
from surrogate.display.values import Values
from surrogate.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("indices", "interactions", "effects", "distribution", "fit", "time", "outputs")
_BAND = (0.05, 0.5, 0.95)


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
    """The output asked for, or each of a few, or many as one beside those that are no part of a series."""
    if output is not None:
        return [_panel(result, output_position(result, output))]
    if is_aggregate(result):
        return [_panel(result, 0, "all outputs, weighted by variance")]
    featured = featured_outputs(result.output_names)
    shown = [_panel(result, position) for position in featured]
    if len(featured) < len(result.output_names) and result.aggregated is not None:
        title = f"all {len(result.output_names):,} outputs, weighted by variance"
        shown.insert(0, _panel(result.aggregated, 0, title))
    return shown


def is_aggregate(result: Values) -> bool:
    return not result.several and np.ndim(result.y) > 1


def as_columns(values: np.ndarray) -> np.ndarray:
    return values if values.ndim > 1 else values[:, None]


def _panel(result: Values, position: int, together: str | None = None) -> Panel:
    def pick(values: Any) -> Any:
        return values[position] if result.several else values

    frame = result.to_frame()
    return Panel(
        title=together or result.captions.label(result.output_names[position]),
        unit="" if together else result.captions.unit(result.output_names[position]),
        captions=result.captions,
        lead=result.lead,
        seed=next((name for name, members in result.inputs.groups.items() if members == (result.inputs.seed,)), None),
        position=None if together else position,
        indices=frame.xs(result.output_names[position]) if result.several else frame,
        second_order=pick(result.second_order),
        error=float(pick(result.error)),
        reliable=bool(result.reliable_outputs[position]),
        mean=np.nan if together else float(pick(result.mean)),
        variance=np.nan if together else float(pick(result.variance)),
    )


def output_position(result: Values, output: str | int) -> int:
    names = result.output_names
    if isinstance(output, Integral) and -len(names) <= int(output) < len(names):
        return int(output) % len(names)
    if isinstance(output, str) and output in names:
        return names.index(output)
    known = names if len(names) <= 10 else get_close_matches(str(output), names) or [names[0], names[-1]]
    raise InputError(f"no output {output!r}; give a name such as {', '.join(map(repr, known))}, or a position")


def plot(
    result: Values,
    kind: str,
    *,
    output: str | int | None = None,
    top: int | None = None,
    time: Any = None,
    on_screen: bool = True,
) -> "Figure":
    from surrogate.display import curves, maps, plots

    if kind not in KINDS:
        raise InputError(f"no plot of kind {kind!r}; choose from {', '.join(KINDS)}")
    check_count("top", top, optional=True)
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
        return curves.fit_plot(shown, as_columns(result.y), as_columns(result.held_out), on_screen=on_screen)
    return _effects_plot(result, shown, top, on_screen)


def _effects_plot(result: Values, shown: list[Panel], top: int | None, on_screen: bool) -> "Figure":
    from surrogate.display.curves import effects_plot

    if result._main_effects is None:
        raise InputError("main effects belong to one output; draw them from the full result, with output=")
    # Curves are in one output's units, so many outputs are stood for by the one that varies most.
    position = next((panel.position for panel in shown if panel.position is not None), None)
    position = int(np.nan_to_num(result.variance).argmax()) if position is None else position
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
        output = result.limits[0][0] if result.limits else next(iter(featured_outputs(names)), None)
    if output is None or time is not None or (output not in names and output in find_series(names)):
        name, axis, rows, label = _series_axis(result, output, time)
        band = decided.quantile(np.array(_BAND), rows.tolist())
        texts = {"title": result.captions.label(name), "caption": result.captions.full(name), "time_label": label}
        return spread.band_plot(axis, band, on_screen=on_screen, **texts)
    k = output_position(result, output)
    limits = [(limit, decided.probability(limit, [k])[0]) for name, limit in result.limits if name == names[k]]
    levels = decided.quantile(spread.LEVELS, [k])[0]
    return spread.distribution_plot(_panel(result, k), decided.typical(k), levels, limits, on_screen)


def _time_plot(result: Values, output: str | int | None, top: int | None, time: Any, on_screen: bool) -> "Figure":
    from surrogate.display.curves import time_plot

    name, axis, rows, label = _series_axis(result, output, time)
    low, high = getattr(result, f"{result.lead}_interval")
    return time_plot(
        axis,
        (getattr(result, result.lead)[rows], low[rows], high[rows]),
        result.decided.quantile(np.array(_BAND), rows.tolist()) if result.decided else None,
        result.reliable_outputs[rows],
        names=list(map(result.captions.full, result.names)),
        title=result.captions.full(name),
        time_label=label,
        meaning=INDEX_NAMES[result.lead],
        top=top,
        on_screen=on_screen,
    )


def _series_axis(result: Values, output: str | int | None, time: Any) -> tuple[str, np.ndarray, np.ndarray, str]:
    """A series' name, its rising axis, its outputs' positions in that order, and the axis' label."""
    title, series = _series(result, output, None if time is None else np.size(time))
    axis = np.array(series.numbers) if time is None else np.asarray(time)
    if axis.shape != (len(series.positions),) or axis.dtype.kind not in "iufMO":
        raise InputError(
            f"time must hold a number or a date for each of the {len(series.positions)} points of {title!r}, "
            f"got shape {axis.shape} of {axis.dtype}"
        )
    counts = series.numbers == list(range(len(axis)))
    label = str(getattr(time, "name", None) or "time") if time is not None else "position" if counts else ""
    rows = np.array(series.positions)[np.argsort(axis, kind="stable")]
    return title, np.sort(axis), rows, label or "the number in the output's name"


def _series(result: Values, name: str | int | None, length: int | None) -> tuple[str, Series]:
    count = len(result.output_names)
    if count < 2:
        raise InputError("a plot over time needs a series, and this result has one output")
    found = find_series(result.output_names)
    if name is not None:
        if name not in found:
            raise InputError(f"no series named {name!r}; the series are {list(found)}")
        return str(name), found[str(name)]
    fitting = [entry for entry in found.items() if length in (None, len(entry[1].positions))]
    if fitting or (found and length != count):
        return max(fitting or found.items(), key=lambda entry: len(entry[1].positions))
    return "outputs", Series(list(range(count)), list(range(count)))
