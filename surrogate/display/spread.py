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
_SIDES = {"above": "larger", "below": "smaller"}
_BARS_HEIGHT = 0.68  # of their axes; the quantiles' labels have the rest
_ROOM_FOR_A_LABEL = 0.84  # further across the axes, one to the right of its line would leave them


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

    # A limit's chance is marked on the curve of its own side, so that the mark can be read off the axis.
    sides = [side for side in _SIDES if any(list(limit.sides) == [side] for limit, _ in limits)] or ["above"]
    for side, style in zip(sides, ("-", "--"), strict=False):
        curve = 1 - LEVELS if side == "above" else LEVELS
        axes.fill_betweenx(curve, quantiles.low, quantiles.high, color=canvas.BLUE, alpha=0.2, lw=0)
        axes.plot(quantiles.value, curve, color=canvas.BLUE, ls=style, label=f"{_SIDES[side]} value")
    if len(sides) > 1:
        axes.legend(loc="upper center", frameon=False, fontsize=8)
    axes.set_ylabel(f"chance of a {' or '.join(_SIDES[side] for side in sides)} value,\nwith 95% band", fontsize=9)
    axes.set_xlabel(panel.caption, fontsize=9, **canvas.as_typed())
    shown = np.array([*ends, *edges])
    if logarithmic:
        axes.set(xscale="log", xlim=(shown.min() / 1.2, shown.max() * 1.2))
    elif margin := 0.06 * np.ptp(shown):
        axes.set_xlim(shown.min() - margin, shown.max() + margin)
    chances = [LEVELS[0], LEVELS[-1]]
    for limit, chance in limits:
        chances += _mark_limit(above, axes, limit, chance)
    _chance_axis(axes, min(chances), max(chances))
    _mark_quantiles(above, quantiles.value[np.isin(LEVELS, _MARKED)])
    return figure


def _mark_quantiles(axes: Axes, values: FloatArray) -> None:
    """Each label has a row of its own above the bars, since the values may lie close together."""
    axes.set_ylim(0, axes.get_ylim()[1] / _BARS_HEIGHT)
    rows = _BARS_HEIGHT + (1 - _BARS_HEIGHT) * np.arange(len(values), 0, -1) / len(values)
    # Labels point away from the nearer edge, and each passes over the tops of the other lines.
    leftwards = _across(axes, values[-1]) > _ROOM_FOR_A_LABEL
    for q, value, height in zip(_MARKED, values, rows[::-1] if leftwards else rows, strict=True):
        axes.axvline(value, ymax=height, color=canvas.INK, lw=0.8, ls="-" if q == 0.5 else ":")
        on_left = leftwards and _across(axes, value) > 1 - _ROOM_FOR_A_LABEL
        offset, anchor = (-3, "right") if on_left else (3, "left")
        place: dict = {"xycoords": axes.get_xaxis_transform(), "textcoords": "offset points", "ha": anchor, "va": "top"}
        axes.annotate(f"{q:.0%}: {value:.4g}", (value, height), (offset, 0), fontsize=8, **place)


def _across(axes: Axes, value: float) -> float:
    """Where a value lies on the horizontal axis, from 0 to 1."""
    return float((axes.transData + axes.transAxes.inverted()).transform((value, 0.5))[0])


def _mark_limit(above: Axes, axes: Axes, limit: Limit, chance: Estimate) -> list[float]:
    """Returns the chances that the axis must reach."""
    for value in limit.sides.values():
        above.axvline(value, ymax=_BARS_HEIGHT, color=canvas.RED, lw=1)
        axes.axvline(value, color=canvas.RED, lw=1)
    value = min(limit.sides.values())
    text = f"{chance.value:.3g} " + " and ".join(f"{side} {edge:.4g}" for side, edge in limit.sides.items())
    text += "" if chance.reliable else ", not reliable"
    offset, anchor = (-8, "right") if _across(axes, value) > 0.5 else (8, "left")
    style: dict = {"textcoords": "offset points", "ha": anchor, "color": canvas.RED, "fontsize": 9}
    if len(limit.sides) > 1 or not 0 < chance.low <= chance.high < 1:  # such a chance is on no curve
        axes.annotate(text, (value, 0.02), (offset, 0), xycoords=axes.get_xaxis_transform(), va="bottom", **style)
        return []
    axes.plot([value] * 2, [chance.low, chance.high], "_-", color=canvas.RED, lw=2.5, ms=8)
    axes.annotate(text, (value, chance.value), (offset, 0), va="top" if chance.value < 0.5 else "bottom", **style)
    return [chance.value, chance.low, chance.high]


def _chance_axis(axes: Axes, least: float, most: float) -> None:
    """Logarithmic towards both 0 and 1, so that either tail can be read."""
    axes.set(yscale="logit", ylim=(least / 2.5, 1 - (1 - most) / 1.5))
    small = 10.0 ** -np.arange(1, 13)
    axes.set_yticks([tick for tick in (*small, 0.5, *(1 - small)) if least / 2.5 < tick < 1 - (1 - most) / 1.5])
    axes.yaxis.set_major_formatter(FuncFormatter(lambda p, _: f"{p:.12g}" if p < 0.9999 else f"1 - {1 - p:.0e}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="#e6e6e6")


def _draw_band(axes: Axes, time: np.ndarray, quantiles: Estimate) -> None:
    """quantiles: (points, 3), the lower, the median and the upper. Each has its 95% interval around it."""
    axes.fill_between(time, quantiles.value[:, 0], quantiles.value[:, 2], color=canvas.PALE, lw=0)
    for k, colour in enumerate((canvas.BLUE, canvas.INK, canvas.BLUE)):
        axes.fill_between(time, quantiles.low[:, k], quantiles.high[:, k], color=colour, alpha=0.25, lw=0)
    axes.plot(time, quantiles.value[:, 1], color=canvas.INK, lw=1)
    if canvas.spans_decades(quantiles.value):
        axes.set(yscale="log", ylim=(np.nanmin(quantiles.value) / 1.5, np.nanmax(quantiles.value) * 1.5))
    axes.margins(x=0)


def under_band(figure: Figure, band: tuple[np.ndarray, Estimate] | None, title: str, heights: Sequence[float]) -> Axes:
    """The axes for a series' indices, below a panel with its band. band: times, and three quantiles at each."""
    above, axes = canvas.grid(figure, 2, 1, sharex=True, height_ratios=heights)
    if band is not None:
        _draw_band(above, *band)
    above.set_ylabel("median, and\n5% to 95%", fontsize=9)
    canvas.set_title(above, title)
    return axes


def band_plot(
    time: np.ndarray, quantiles: Estimate, *, title: str, caption: str, time_label: str, on_screen: bool
) -> Figure:
    figure = canvas.new_figure(7.5, 3.6, on_screen)
    (axes,) = canvas.grid(figure, 1, 1)
    _draw_band(axes, time, quantiles)
    canvas.set_title(axes, f"{title}: median, and 5% to 95%", bool(np.mean(quantiles.reliable) > 0.95))
    axes.set_ylabel(canvas.wrapped(caption), fontsize=9, **canvas.as_typed())
    axes.set_xlabel(time_label, fontsize=9, **canvas.as_typed())
    return figure
