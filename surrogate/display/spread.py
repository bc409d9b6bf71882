"""Plots of an output's distribution: of one, with its limits, or along a series."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from surrogate.arrays import FloatArray
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.limits import Limit
from surrogate.display import canvas
from surrogate.display.summary import Panel

LEVELS = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995])
_MARKED = (0.05, 0.5, 0.95)
_BINS = 50


def distribution_plot(
    panel: Panel, sample: FloatArray, quantiles: Estimate, limits: Sequence[tuple[Limit, Estimate]], on_screen: bool
) -> Figure:
    """quantiles: at LEVELS. limits: each with its probability."""
    figure = canvas.new_figure(7, 5.2, on_screen)
    above, axes = canvas.grid(figure, 2, 1, sharex=True, height_ratios=(1, 1.5))
    edges = [value for limit, _ in limits for value in limit.sides.values()]
    ends = np.quantile(sample, [0.001, 0.999])
    logarithmic = canvas.spans_decades(sample) and min(edges, default=1) > 0
    spaced: Any = np.geomspace if logarithmic else np.linspace
    above.hist(sample, spaced(*ends, _BINS) if np.ptp(ends) else 1, color=canvas.PALE)
    above.set_yticks([])
    above.set_ylabel("how often", fontsize=9)
    canvas.set_title(
        above, f"distribution of {panel.title}", bool(np.all(quantiles.reliable[np.isin(LEVELS, _MARKED)]))
    )
    for q, value in zip(_MARKED, quantiles.value[np.isin(LEVELS, _MARKED)], strict=True):
        above.axvline(value, color=canvas.INK, lw=0.8, ls="-" if q == 0.5 else ":")
        height = 0.98 - 0.13 * _MARKED.index(q)  # they may lie close together
        above.text(value, height, f" {q:.0%}: {value:.4g}", transform=above.get_xaxis_transform(), va="top", fontsize=8)

    axes.fill_betweenx(1 - LEVELS, quantiles.low, quantiles.high, color=canvas.BLUE, alpha=0.2, lw=0)
    axes.plot(quantiles.value, 1 - LEVELS, color=canvas.BLUE)
    chances = [1 - LEVELS[0], 1 - LEVELS[-1]]
    for limit, chance in limits:
        chances += _mark_limit(above, axes, limit, chance)
    _chance_axis(axes, min(chances), max(chances))
    axes.set_xlabel(panel.caption, fontsize=9, **canvas.as_typed())
    shown = np.array([*ends, *edges])
    if logarithmic:
        axes.set(xscale="log", xlim=(shown.min() / 1.2, shown.max() * 1.2))
    elif margin := 0.06 * np.ptp(shown):
        axes.set_xlim(shown.min() - margin, shown.max() + margin)
    return figure


def _mark_limit(above: Axes, axes: Axes, limit: Limit, chance: Estimate) -> list[float]:
    """Returns the chances of exceeding that the axis must reach."""
    for value in limit.sides.values():
        for each in (above, axes):
            each.axvline(value, color=canvas.RED, lw=1)
    if len(limit.sides) > 1 or not 0 < chance.low <= chance.high < 1:
        return []
    ((side, value),) = limit.sides.items()
    exceeding = np.array(chance.numbers[:3]) if side == "above" else 1 - np.array(chance.numbers[:3])
    axes.plot([value] * 2, exceeding[1:], "_-", color=canvas.RED, lw=2.5, ms=8)
    text = f"{chance.value:.3g} {side} {value:.4g}" + ("" if chance.reliable else ", not reliable")
    offset, anchor = (-8, "right") if exceeding[0] < 0.5 else (8, "left")
    place: dict = {"textcoords": "offset points", "ha": anchor, "va": "center"}
    axes.annotate(text, (value, exceeding[0]), (offset, 0), color=canvas.RED, fontsize=9, **place)
    return exceeding.tolist()


def _chance_axis(axes: Axes, least: float, most: float) -> None:
    """Logarithmic towards both 0 and 1, so that either tail can be read."""
    axes.set(yscale="logit", ylim=(least / 1.5, 1 - (1 - most) / 1.5))
    small = 10.0 ** -np.arange(1, 13)
    axes.set_yticks([tick for tick in (*small, 0.5, *(1 - small)) if least / 1.5 < tick < 1 - (1 - most) / 1.5])
    axes.yaxis.set_major_formatter(FuncFormatter(lambda p, _: f"{p:.12g}" if p < 0.9999 else f"1 - {1 - p:.0e}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="#e6e6e6")
    axes.set_ylabel("chance of a larger value, with 95% band", fontsize=9)


def draw_band(axes: Axes, time: np.ndarray, quantiles: Estimate) -> None:
    """quantiles: (points, 3), the lower, the median and the upper. Each has its 95% interval around it."""
    axes.fill_between(time, quantiles.value[:, 0], quantiles.value[:, 2], color=canvas.PALE, lw=0)
    for k, colour in enumerate((canvas.BLUE, canvas.INK, canvas.BLUE)):
        axes.fill_between(time, quantiles.low[:, k], quantiles.high[:, k], color=colour, alpha=0.25, lw=0)
    axes.plot(time, quantiles.value[:, 1], color=canvas.INK, lw=1)
    if canvas.spans_decades(quantiles.value):
        axes.set(yscale="log", ylim=(np.nanmin(quantiles.value) / 1.5, np.nanmax(quantiles.value) * 1.5))
    axes.margins(x=0)


def band_plot(
    time: np.ndarray, quantiles: Estimate, *, title: str, caption: str, time_label: str, on_screen: bool
) -> Figure:
    figure = canvas.new_figure(7.5, 3.6, on_screen)
    (axes,) = canvas.grid(figure, 1, 1)
    draw_band(axes, time, quantiles)
    canvas.set_title(axes, f"{title}: median, and 5% to 95%", bool(np.mean(quantiles.reliable) > 0.95))
    axes.set_ylabel(canvas.wrapped(caption), fontsize=9, **canvas.as_typed())
    axes.set_xlabel(time_label, fontsize=9, **canvas.as_typed())
    return figure
