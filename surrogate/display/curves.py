"""Plots in the user's own units: main effects, held-out predictions, and indices along a series."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from surrogate.arrays import BoolArray, FloatArray
from surrogate.decisions.effects import Curve
from surrogate.decisions.estimate import Estimate
from surrogate.display import canvas
from surrogate.display.fields import ranked_inputs
from surrogate.display.spread import under_band
from surrogate.display.summary import Panel
from surrogate.display.wording import percent

_MOST_CURVES = 12
_MOST_POINTS = 3000
_MOST_LABELS = 15


def effects_plot(
    effects: Mapping[str, Curve],
    panel: Panel,
    separate: Sequence[str],
    *,
    top: int | None = None,
    on_screen: bool = True,
) -> Figure:
    """effects: by input, the most important first. separate: the categories."""
    names = list(effects)[: top or min(_MOST_CURVES, max(len(effects) - len(panel.minor), 1))]
    columns = max(1, len(names) if len(names) <= 4 else 3 if len(names) in (5, 6, 9) else 4)
    rows = max(1, -(-len(names) // columns))
    figure = canvas.new_figure(max(2.1 * columns + 0.7, 4), 1.9 * rows + 0.8, on_screen)
    # One scale for all, so that an input that does not matter looks flat.
    cells = canvas.grid(figure, max(len(names), 1), columns, sharey=True)
    for axes, name in zip(cells, names, strict=False):
        values, means, low, high = effects[name]
        axes.axhline(panel.mean, color=canvas.GREY, lw=0.7, ls=":")
        if name in separate:
            axes.plot(means, "o", color=canvas.BLUE, ms=5 if len(values) <= _MOST_LABELS else 2)
            axes.vlines(range(len(values)), low, high, color=canvas.BLUE, lw=1)
            shown = list(range(0, len(values), -(-len(values) // _MOST_LABELS)))
            labels = [canvas.wrapped(values[position], 14, 1) for position in shown]
            canvas.name_ticks(axes.xaxis, labels, shown, rotation=90 if sum(map(len, labels)) > 18 else 0)
            axes.set_xlim(-0.5, len(values) - 0.5)
        else:
            values = np.asarray(values, float)
            axes.plot(values, means, "o-" if len(values) <= _MOST_LABELS else "-", color=canvas.BLUE, ms=4)
            axes.fill_between(values, low, high, color=canvas.BLUE, alpha=0.2, lw=0)
            if canvas.spans_decades(values):
                axes.set_xscale("log")
            else:
                axes.locator_params(axis="x", nbins=3, integer=len(values) > 1 and bool((values % 1 == 0).all()))
                axes.ticklabel_format(axis="x", scilimits=(-3, 5))
                axes.xaxis.get_offset_text().set_fontsize(8)
        axes.set_title(canvas.wrapped(panel.captions.full(name), 24), fontsize=9, **canvas.as_typed())
    if not names:
        canvas.say_empty(cells[0], "no effects")
    elif canvas.spans_decades(means := np.concatenate([effects[name].mean for name in names])):
        cells[0].set(yscale="log", ylim=(means.min() / 1.3, means.max() * 1.3))
    title = f"mean of {canvas.wrapped(panel.caption, 12 * columns + 12, 2)} at each value of one input"
    title += f" ({len(names)} of {len(effects):,})" if len(names) < len(effects) else ""
    title += "" if panel.reliable else " (not reliable)"
    figure.suptitle(title, x=0.01, ha="left", fontsize=10, **canvas.as_typed())
    return figure


def fit_plot(
    panels: Sequence[Panel], clouds: Sequence[tuple[FloatArray, FloatArray]], *, on_screen: bool = True
) -> Figure:
    """clouds: each panel's runs and their predictions (runs, k). Several outputs are shown less their means."""
    columns = min(len(panels), 3)
    side = 4.0 if columns == 1 else 3.1
    figure = canvas.new_figure(side * columns, side * -(-len(panels) // columns), on_screen)
    for axes, panel, (y, held_out) in zip(canvas.grid(figure, len(panels), columns), panels, clouds, strict=True):
        if panel.position is None:
            centre = np.nansum(y, axis=0) / np.maximum(np.isfinite(y).sum(axis=0), 1)
            actual, predicted = (y - centre).ravel(), (held_out - centre).ravel()
        else:
            actual, predicted = y[:, 0], held_out[:, 0]
        known = np.isfinite(actual) & np.isfinite(predicted)
        actual, predicted = _thinned(actual[known], predicted[known])
        if len(actual):
            ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
            axes.plot(ends, ends, color=canvas.GREY, lw=0.8)
            many = len(actual) > 500
            axes.plot(actual, predicted, "o", ms=2 if many else 4, mew=0, alpha=0.6, c=canvas.BLUE, rasterized=many)
            axes.text(0.04, 0.96, f"error {percent(panel.error)}", transform=axes.transAxes, va="top", fontsize=9)
        else:
            canvas.say_empty(axes, "no predictions")
        if canvas.spans_decades(actual) and predicted.min() > 0:
            low, high = min(actual.min(), max(predicted.min(), actual.min() / 10)) / 1.3, ends[1] * 1.3
            axes.set(xscale="log", yscale="log", xlim=(low, high), ylim=(low, high))
        else:
            axes.locator_params(nbins=5)
        axes.set_xlabel("model" if panel.position is not None else "model, less each output's mean", fontsize=9)
        axes.set_ylabel("surrogate that did not see the run", fontsize=9)
        canvas.set_title(axes, panel.caption, panel.reliable, width=26 if columns > 1 else 36)
    return figure


def _thinned(actual: FloatArray, predicted: FloatArray) -> tuple[FloatArray, FloatArray]:
    """A sample of a large cloud that keeps its largest residuals."""
    if len(actual) <= _MOST_POINTS:
        return actual, predicted
    worst = np.argpartition(np.abs(actual - predicted), -30)[-30:]
    kept = np.union1d(worst, np.random.default_rng(0).choice(len(actual), _MOST_POINTS, replace=False))
    return actual[kept], predicted[kept]


def time_plot(
    time: np.ndarray,
    totals: tuple[FloatArray, FloatArray, FloatArray],
    band: Estimate | None,
    reliable: BoolArray,
    *,
    names: Sequence[str],
    title: str,
    time_label: str,
    meaning: str,
    top: int | None = None,
    on_screen: bool = True,
) -> Figure:
    """totals: the index and its interval's ends, each (times, inputs). band: three quantiles at each time."""
    total, low, high = totals
    shown, rest = np.split(ranked_inputs(total), [top or len(canvas.LINE_COLOURS)])
    labels = [canvas.wrapped(names[j], 28, 2) for j in shown]
    margin, lines = canvas.label_inches([*labels, "not reliable here"])
    figure = canvas.new_figure(6.6 + margin, max(4.6, 0.2 * lines * (len(shown) + 2)), on_screen)
    axes = under_band(figure, None if band is None else (time, band), title, (1, 2.8))

    handles: list = []
    for rank, j in enumerate(shown):
        lap, turn = divmod(rank, len(canvas.LINE_COLOURS))
        colour = canvas.LINE_COLOURS[turn]
        axes.fill_between(time, low[:, j], high[:, j], color=colour, alpha=0.18, lw=0)
        style = ("-", "--", ":", "-.")[lap % 4]
        handles += axes.plot(time, total[:, j], c=colour, ls=style, lw=1.5, marker="." if len(time) <= 20 else "")
    if len(rest):
        handles += axes.plot(time, total[:, rest].max(axis=1), color=canvas.GREY, lw=1, ls="--", zorder=1)
        labels.append(f"largest of {len(rest):,} more")
    unreliable = ~reliable & np.isfinite(total).any(axis=1)
    if unreliable.any():
        strip: dict = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        handles += axes.plot(time[unreliable], np.ones(unreliable.sum()), "|", color=canvas.RED, ms=7, mew=1.5, **strip)
        labels.append("not reliable here")
    axes.set_ylim(0, min(1.02, 1.08 * np.nan_to_num(high).max()) or 1)
    axes.set_ylabel(f"{meaning}, with 95% interval", fontsize=9)
    axes.set_xlabel(time_label, fontsize=9, **canvas.as_typed())
    axes.set_xlim(time[0], time[-1])
    # Blank at first, since a legend drops labels that start with an underscore.
    legend = figure.legend(handles, [" "] * len(labels), loc="outside right center", frameon=False, fontsize=9)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **canvas.as_typed())
    return figure
