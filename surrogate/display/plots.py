"""Bar charts of the indices with their intervals, alone and beside SALib's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from surrogate.display import canvas
from surrogate.display.summary import Panel
from surrogate.display.tables import COMPARED, by_output

MOST_BARS = 25
Bars = Sequence[tuple[str, str, str]]  # column, legend entry, colour


def indices_plot(panels: Sequence[Panel], *, top: int | None = None, on_screen: bool = True) -> Figure:
    """Total and first-order indices of the `top` inputs, for each panel."""
    top = top or min(MOST_BARS, max(len(panel.indices) - len(panel.minor) for panel in panels))
    frames = [panel.ranked.rename(index=panel.captions.full) for panel in panels]
    figure, cells = _bar_figure([ranked.head(top) for ranked in frames], min(len(panels), 2), on_screen)
    for axes, panel, ranked in zip(cells, panels, frames, strict=True):
        bars = [("total_order", "total", canvas.BLUE), ("first_order", "first order", canvas.PALE)]
        bars = [("shapley", "Shapley", canvas.ORANGE), *bars] if panel.lead == "shapley" else bars
        _draw_bars(axes, ranked, top, bars)
        canvas.set_title(axes, panel.caption, panel.reliable)
    _add_legend(figure, cells[0])
    return figure


def comparison_plot(frame: pd.DataFrame, notable: Sequence[str] = (), *, on_screen: bool = True) -> Figure:
    """Our indices beside SALib's. frame: as `Comparison.to_frame()` gives it. notable: outputs to show first."""
    parts = by_output(frame, notable)
    top = MOST_BARS if len(parts) <= 2 else 8
    charts = [(title, ranked, index, label) for title, ranked in parts for index, label in COMPARED.items()]
    figure, cells = _bar_figure([ranked.head(top) for _, ranked, _, _ in charts], 2, on_screen)
    for axes, (title, ranked, index, label) in zip(cells, charts, strict=True):
        _draw_bars(axes, ranked, top, [(index, "surrogate", canvas.BLUE), (f"salib_{index}", "SALib", canvas.ORANGE)])
        canvas.set_title(axes, f"{title}: {label}" if title else label)
    for total, first in zip(cells[::2], cells[1::2], strict=True):
        ends = [*total.get_xlim(), *first.get_xlim()]
        total.set_xlim(min(ends), max(ends))
        first.set_xlim(min(ends), max(ends))
    _add_legend(figure, cells[0])
    return figure


def _bar_figure(frames: list[pd.DataFrame], columns: int, on_screen: bool) -> tuple[Figure, list[Axes]]:
    margin, lines = canvas.label_inches([canvas.wrapped(name) for frame in frames for name in frame.index])
    height = max(map(len, frames)) * max(0.4 if "shapley_low" in frames[0] else 0.27, 0.16 * lines + 0.06) + 1.0
    width = margin + (5.5 if columns == 1 else 3.8)
    figure = canvas.new_figure(width * columns, height * -(-len(frames) // columns) + 0.4, on_screen)
    return figure, canvas.grid(figure, len(frames), columns)


def _draw_bars(axes: Axes, ranked: pd.DataFrame, top: int, bars: Bars) -> None:
    shown = ranked.head(top)
    rows = np.arange(len(shown))
    for offset, (column, label, colour) in zip(
        (np.arange(len(bars)) - (len(bars) - 1) / 2) * 0.8 / len(bars), bars, strict=True
    ):
        axes.barh(rows + offset, shown[column], height=0.76 / len(bars), color=colour, label=label)
        low, high = (shown[f"{column}_{end}"].to_numpy() for end in ("low", "high"))
        arms = np.abs(high - low) / 2
        axes.errorbar(low + arms, rows + offset, xerr=arms, fmt="none", ecolor=canvas.INK, lw=0.9, capsize=2)
    canvas.name_ticks(axes.yaxis, [canvas.wrapped(name) for name in shown.index])
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.grid(axis="x", color="#e6e6e6")
    # SALib's estimates and intervals can be negative.
    ends = np.nan_to_num(shown[[f"{column}{end}" for column, _, _ in bars for end in ("", "_low", "_high")]])
    axes.set_xlim(min(ends.min(), 0) * 1.05, ends.max() * 1.04 or 1)
    label = "share of the variance, with 95% interval"
    rest = ranked[bars[0][0]].iloc[top:].dropna()
    if len(rest):
        label += f"\nnot shown: {len(rest):,} more, the largest at {rest.max():.2g}"
    axes.set_xlabel(label, fontsize=9)
    if not ends.any():
        canvas.say_empty(axes, "no indices" if shown[bars[0][0]].isna().all() else "all zero")


def _add_legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False, fontsize=9)
