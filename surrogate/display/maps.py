"""Heat maps: which pairs of inputs interact, and which inputs matter to which output."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from surrogate.arrays import FloatArray
from surrogate.display import canvas
from surrogate.display.series import evenly
from surrogate.display.summary import Panel

_MOST_INPUTS = 15
_MOST_LABELLED_OUTPUTS = 30
_SMALLEST_PRINTED = 0.0005
_FAINTEST_SCALE = 0.02  # so that rounding noise is not painted as a strong interaction


def interactions_plot(panel: Panel, *, top: int | None = None, on_screen: bool = True) -> Figure:
    """Second-order indices among the `top` inputs that interact most."""
    pairs = np.nan_to_num(panel.second_order)
    kept = np.argsort(-pairs.max(axis=1), kind="stable")[
        : max(top or min(_MOST_INPUTS, len(pairs) - len(panel.minor)), 2)
    ]
    names = list(map(panel.captions.full, panel.indices.index[kept]))
    # Each pair once: the lower triangle, without its empty first row and last column.
    values = np.where(np.tri(len(kept), k=-1, dtype=bool), panel.second_order[np.ix_(kept, kept)], np.nan)[1:, :-1]
    if len(kept) < 2 or not panel.defined:
        figure = canvas.new_figure(5, 1.5, on_screen)
        (axes,) = canvas.grid(figure, 1, 1)
        axes.set_axis_off()
        canvas.say_empty(axes, "one input has no interactions" if panel.defined else "no indices")
    else:
        figure, axes = _heat_map(values, names[1:], names[:-1], "second-order index", on_screen)
        _note_omitted(axes, len(kept), len(pairs), "that interact most")
        if pairs.max() < _SMALLEST_PRINTED:
            canvas.say_empty(axes, f"no pair reaches {_SMALLEST_PRINTED}")
    canvas.set_title(axes, panel.title, panel.reliable, width=36)
    return figure


def outputs_plot(
    totals: pd.DataFrame, meaning: str, *, reliable: bool, top: int | None = None, on_screen: bool = True
) -> Figure:
    """totals: (outputs, inputs)."""
    kept = totals.max().sort_values(ascending=False, kind="stable").index[: top or _MOST_INPUTS]
    figure, axes = _heat_map(totals[kept].to_numpy(), list(totals.index), list(kept), meaning, on_screen)
    _note_omitted(axes, len(kept), totals.shape[1], "that matter most")
    canvas.set_title(axes, "each output", reliable)
    return figure


def _heat_map(
    values: FloatArray, rows: Sequence[str], columns: Sequence[str], meaning: str, on_screen: bool
) -> tuple[Figure, Axes]:
    most = max(_MOST_LABELLED_OUTPUTS, len(columns))
    labelled = evenly(len(rows), most).tolist()
    down = [canvas.wrapped(rows[row], 36, 2) for row in labelled]
    across = [canvas.wrapped(name, 36, 2) for name in columns]
    left, below = canvas.label_inches(down)[0], canvas.label_inches(across)[0]
    upright = below > 0.65
    width = left + max(0.46 * len(columns), 2.2) + 1.2
    height = (below if upright else 0.4) + max((0.34 if len(labelled) == len(rows) else 0.2) * len(labelled), 1.6) + 0.7
    figure = canvas.new_figure(width, height, on_screen)
    (axes,) = canvas.grid(figure, 1, 1)
    scale = max(np.nan_to_num(values).max(), _FAINTEST_SCALE)
    # Zero is a faint blue, to tell it from the white of a cell that has no index.
    colours = ListedColormap(colormaps["Blues"](np.linspace(0.06, 1, 256)))
    image = axes.imshow(values, cmap=colours, vmin=0, vmax=scale, aspect="auto", interpolation="nearest")
    bar = figure.colorbar(image, ax=axes, aspect=25)
    bar.set_label(meaning, fontsize=9)
    bar.ax.tick_params(labelsize=8)
    canvas.name_ticks(axes.yaxis, down, labelled)
    canvas.name_ticks(axes.xaxis, across, rotation=90 if upright else 0)
    axes.tick_params(length=0)
    axes.vlines(np.arange(1, len(columns)) - 0.5, -0.5, len(rows) - 0.5, color="white", lw=1.5)
    if len(labelled) == len(rows):
        axes.hlines(np.arange(1, len(rows)) - 0.5, -0.5, len(columns) - 0.5, color="white", lw=1.5)
        for row, column in np.argwhere(values >= _SMALLEST_PRINTED):
            value = values[row, column]
            colour = "white" if value > 0.55 * scale else canvas.INK
            axes.text(column, row, f"{value:.3f}", ha="center", va="center", fontsize=7.5, color=colour)
    return figure, axes


def _note_omitted(axes: Axes, shown: int, inputs: int, which: str) -> None:
    if shown < inputs:
        axes.set_xlabel(f"the {shown} of {inputs:,} inputs {which}", fontsize=9)
