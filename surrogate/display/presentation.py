"""Taking a result apart into the arrays and frames that are shown."""

from dataclasses import replace
from difflib import get_close_matches
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surrogate.answers.values import Values
from surrogate.checks import check_count
from surrogate.display.series import band_plot, evenly, field_map, time_plot
from surrogate.display.summary import INDEX_NAMES, Panel, Summary, featured_outputs
from surrogate.errors import InputError
from surrogate.inputs import Role
from surrogate.runs.layout import loose_columns
from surrogate.runs.places import column_at

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("indices", "interactions", "effects", "distribution", "fit", "time", "field", "outputs")
_MOST_IN_A_CLOUD, _MOST_COMPARED = (
    200,
    1500,
)  # outputs in the plot of the fit, and names that a wrong one is held against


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
    columns = result.series[name].columns if name else np.arange(count) if name is None else result.subject.loose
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
        title=result.captions.headline(name),
        subject=result.captions.headline(name),
        columns=own,
        unit=result.captions.unit(name),
        captions=result.captions,
        lead=result.lead,
        seed=next((name for name in result.inputs.named_with(Role.SEED) if name in result.names), None),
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
    if (column := column_at(output, result.layout)) is not None:
        return column
    short = [*result.series, *(names[k] for k in loose_columns(result.layout, len(names)))]
    known = (
        names
        if len(names) <= 10
        else get_close_matches(str(output), short + names[:_MOST_COMPARED]) or [*short[:8], names[-1]]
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
        return field_map(result, output, top, points, on_screen)
    if points is not None:
        raise InputError(f"points is for the plot 'field', not {kind!r}")
    if kind == "time" or (time is not None and kind == "indices"):
        return time_plot(result, output, top, time, on_screen)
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
        some = [panel.columns[evenly(len(panel.columns), _MOST_IN_A_CLOUD)] for panel in shown]
        clouds = [(as_columns(result.y)[:, columns], result.subject.held_out(columns)) for columns in some]
        return curves.fit_plot(shown, clouds, on_screen=on_screen)
    return _effects_plot(result, shown, top, on_screen)


def _effects_plot(result: Values, shown: list[Panel], top: int | None, on_screen: bool) -> "Figure":
    from surrogate.display.curves import effects_plot

    # Curves are in one output's units, so many outputs are stood for by the one that varies most.
    position = next((panel.position for panel in shown if panel.position is not None), None)
    position = (
        int(shown[0].columns[np.nan_to_num(np.ravel(result.variance)[shown[0].columns]).argmax()])
        if position is None and result.several
        else position or 0
    )
    if (effects := result.subject.main_effects(position)) is None:
        raise InputError("main effects belong to one output; draw them from the full result, with output=")
    panel, inputs = _panel(result, position), result.inputs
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
        return band_plot(result, decided, output, time, on_screen)
    k = output_position(result, output)
    if np.isnan(np.ravel(result.mean)[k]):
        raise InputError(f"{names[k]!r} has no value in any run, so it has no distribution")
    limits = [(limit, decided.probability(limit, [k])[0]) for name, limit in result.limits if name == names[k]]
    levels = decided.quantile(spread.LEVELS, [k])[0]
    return spread.distribution_plot(_panel(result, k), decided.typical(k), levels, limits, on_screen)
