"""Gathering what a result's HTML report holds."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from surrogate.answers.subject import Interactions
from surrogate.answers.values import Values
from surrogate.display.facts import chances
from surrogate.display.maps import interactions_plot
from surrogate.display.pages import render
from surrogate.display.plots import indices_plot
from surrogate.display.presentation import as_columns, is_aggregate, plot, summarize
from surrogate.display.summary import Panel
from surrogate.errors import InputError
from surrogate.inputs.limits import MOST_ASSESSED
from surrogate.runs.layout import FEW_OUTPUTS

_VISIBLE_SHARE = 0.001
_MOST_SETS = 8
_MOST_FAILED_ROWS = 50


def report_page(result: Values, time: Any = None) -> str:
    summary = summarize(result)
    defined = [panel for panel in summary.panels if panel.defined]
    single = [panel for panel in defined if panel.position is not None]
    interacting = [panel for panel in defined if np.nan_to_num(panel.second_order).max() >= _VISIBLE_SHARE]

    def draw(kind: str, outputs: list[Any], **options: Any) -> list[Any]:
        return [plot(result, kind, output=output, on_screen=False, **options) for output in outputs]

    figures = {
        "indices": [indices_plot([panel], on_screen=False) for panel in defined],
        "time": [figure for name, axis in _series(result, time) for figure in draw("time", [name], time=axis)],
        "interactions": [interactions_plot(panel, on_screen=False) for panel in interacting],
        "field": draw(
            "field", [block.name for block in result.layout if block.long and len(block.shape) > 1][:FEW_OUTPUTS]
        ),
    }
    if result.decided:
        limited = [result.output_names.index(name) for name, _ in result.limits]
        limited = [k for k in limited if np.isfinite(np.ravel(result.mean)[k])]
        figures["distribution"] = draw(
            "distribution", list(dict.fromkeys([*limited, *(each.position for each in single)]))
        )
        events = [chance.drivers for chance in chances(result) if np.isfinite(chance.drivers.total_order).any()]
        figures["drivers"] = [plot(event, "indices", on_screen=False) for event in events]
    noise = result.noise if len(result.output_names) <= MOST_ASSESSED else None
    if noise is not None and np.isfinite(noise.total_order).any():
        figures["noise"] = [plot(noise, "indices", on_screen=False)]
    if defined and not is_aggregate(result):
        figures["effects"] = draw("effects", [panel.position for panel in single] or [None])
    if defined and len(result.y):
        figures["fit"] = draw("fit", [None])
    if "" in result.aggregates:
        figures["outputs"] = draw("outputs", [None])
    interactions = {panel.title: _joint_sets(result, panel) for panel in single}
    details = {"inputs": _input_rows(result), "settings": _settings(result), "failed_inputs": _failed_inputs(result)}
    return render("report.html", summary, figures=figures, interactions=interactions, **details)


def _series(result: Values, time: Any) -> list[tuple[str, Any]]:
    """The series to draw, each with the user's axis if that has its length."""
    long = [block.name for block in result.layout if block.long and len(block.shape) == 1]
    if time is None:
        return [(name, None) for name in long[:FEW_OUTPUTS]]
    timed = [block.name for block in result.layout if block.size == len(time)]
    if not timed:
        raise InputError(f"time has {len(time)} values, and no series among the outputs has that length")
    others = [(name, None) for name in long if name not in timed]
    return [*((name, time) for name in timed), *others][:FEW_OUTPUTS]


def _joint_sets(result: Values, panel: Panel) -> Interactions:
    sets = result.subject.interactions(panel.position or 0)
    return [(names, share) for names, share in sets if len(names) > 1 and share >= _VISIBLE_SHARE][:_MOST_SETS]


def _input_rows(result: Values) -> list[tuple[str, ...]]:
    """The header first. A column that is empty throughout is left out."""
    inputs = result.inputs
    groups = {j: group for group, members in inputs.groups.items() for j in members if group != inputs.names[j]}
    columns = {
        "input": inputs.names,
        "label": [result.labels.get(name, "") for name in inputs.names],
        "unit": [result.units.get(name, "") for name in inputs.names],
        "distribution": [marginal.description for marginal in inputs.marginals],
        "group": [groups.get(j, "") for j in range(len(inputs))],
    }
    return list(zip(*((header, *cells) for header, cells in columns.items() if any(cells)), strict=True))


def _settings(result: Values) -> dict[str, str]:
    adaptive = int(np.sum(result.chosen))
    libraries = ", ".join(f"{name} {version(name)}" for name in ("surrogate-gsa", "numpy", "scipy", "scikit-learn"))
    return result.provenance | {
        "runs": f"{result.runs:,}" + (f", of which {adaptive:,} were chosen for the indices" if adaptive else ""),
        "seed": str(result.seed),
        "method": f"{result.method} ({'analytic indices' if result.route == 'analytic' else 'quasi-Monte Carlo'})",
        "versions": f"{libraries}, Python {platform.python_version()}",
    }


def _failed_inputs(result: Values) -> dict[int, str]:
    rows = np.flatnonzero(~np.isfinite(as_columns(result.y)).any(axis=1))

    def described(row: int) -> str:
        values = [f"{value:.6g}" if isinstance(value, float) else value for value in result.x[row].tolist()]
        return ", ".join(f"{name} = {value}" for name, value in zip(result.inputs.names, values, strict=True))

    return {int(row) + 1: described(row) for row in rows[:_MOST_FAILED_ROWS]}
