"""Maps of an index: over a field for each leading input, and along a long series for all of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from surrogate.arrays import BoolArray, FloatArray
from surrogate.decisions.estimate import Estimate
from surrogate.display import canvas
from surrogate.display.spread import under_band

_MOST_MAPS, _MOST_ROWS = 5, 15
_FAINTEST = 0.02  # an input that reaches this nowhere gets no map
_MOST_ASPECT = 3.0
_PEAK_WEIGHT = 0.25  # of an input's largest index beside its mean one, so that a brief peak can earn it a place


def ranked_inputs(totals: FloatArray) -> np.ndarray:
    """Their positions, the most important first. totals: (points, inputs)."""
    filled = np.nan_to_num(totals)
    return np.argsort(-(filled.mean(axis=0) + _PEAK_WEIGHT * filled.max(axis=0)), kind="stable")


def _leading(totals: FloatArray, top: int | None, most: int) -> np.ndarray:
    totals = totals.reshape(-1, totals.shape[-1])
    return ranked_inputs(totals)[: top or int(np.clip((totals >= _FAINTEST).any(axis=0).sum(), 1, most))]


def field_plot(
    totals: FloatArray,
    variance: FloatArray,
    unreliable: BoolArray,
    points: FloatArray | None,
    *,
    names: Sequence[str],
    title: str,
    meaning: str,
    top: int | None,
    on_screen: bool,
) -> Figure:
    """totals: (*shape, inputs), with two axes or more unless `points` (values, 2) says where its values lie."""
    if further := tuple(range(2, variance.ndim)):
        weighted, variance = np.nansum(totals * variance[..., None], axis=further), np.nansum(variance, axis=further)
        totals, unreliable = (
            weighted / np.where(variance > 0, variance, np.nan)[..., None],
            unreliable.sum(axis=further) > 0,
        )
        title += ", summed over its further axes"
    shown = _leading(totals, top, _MOST_MAPS)
    height, width = variance.shape if points is None else np.ptp(points, axis=0)[::-1]
    aspect = float(np.clip(height / width, 1 / _MOST_ASPECT, _MOST_ASPECT))
    columns = min(len(shown) + 1, 2 if aspect < 0.5 or len(shown) == 3 else 3)
    side, rows = min(7.5 / columns, 3.2 / aspect, 3.6), -(-(len(shown) + 1) // columns)
    figure = canvas.new_figure(side * columns + 1.4, (side * aspect + 0.5) * rows + 0.7, on_screen)
    first, *cells = canvas.grid(figure, len(shown) + 1, columns, sharex=True, sharey=True)
    spread = _draw(first, np.sqrt(variance), points, aspect, cmap="Oranges", vmin=0)
    figure.colorbar(spread, cax=first.inset_axes((1.03, 0, 0.04, 1))).ax.tick_params(labelsize=8)
    canvas.set_title(first, "standard deviation")
    for axes, j in zip(cells, shown, strict=True):
        image = _draw(
            axes, totals[..., j], points, aspect, cmap="viridis", vmin=0, vmax=np.nanmax(totals, initial=_FAINTEST)
        )
        canvas.set_title(axes, names[j], width=26)
        if unreliable.any():
            across, up = np.nonzero(unreliable)[::-1] if points is None else points[unreliable].T
            few = slice(None, None, 1 + len(up) // 1500)
            axes.plot(across[few], up[few], ".", color=canvas.RED, ms=1.5, rasterized=True)
    bar = figure.colorbar(image, ax=[first, *cells], aspect=30, shrink=0.8)
    bar.set_label(meaning + ("; red dots are not reliable" if unreliable.any() else ""), fontsize=9)
    bar.ax.tick_params(labelsize=8)
    if points is None:
        figure.supxlabel("second axis", fontsize=9)
        figure.supylabel("first axis", fontsize=9)
    figure.suptitle(canvas.wrapped(title, 70, 2), x=0.01, ha="left", fontsize=10, **canvas.as_typed())
    return figure


def _draw(axes: Axes, values: FloatArray, points: FloatArray | None, aspect: float, **colours: Any) -> Any:
    axes.set_box_aspect(aspect)
    if points is None:
        return axes.imshow(values, origin="lower", aspect="auto", interpolation="nearest", **colours)
    # Dots rather than triangles, which would bridge the mesh's holes.
    size = float(np.clip(6e4 * aspect / len(points), 1, 200))
    return axes.scatter(points[:, 0], points[:, 1], c=values, s=size, lw=0, rasterized=True, **colours)


def series_map(
    time: np.ndarray,
    totals: FloatArray,
    band: tuple[np.ndarray, Estimate] | None,
    unreliable: BoolArray,
    *,
    names: Sequence[str],
    title: str,
    time_label: str,
    meaning: str,
    top: int | None,
    on_screen: bool,
) -> Figure:
    """totals: (times, inputs). band: some of the times, and three quantiles at each."""
    shown = _leading(totals, top, _MOST_ROWS)
    labels = [canvas.wrapped(names[j], 28, 2) for j in shown]
    margin, lines = canvas.label_inches(labels)
    tall = max((0.14 + 0.14 * lines) * len(shown), 1.2)
    figure = canvas.new_figure(7.4 + margin, 2.3 + tall, on_screen)
    axes = under_band(figure, band, title, (1.3, tall))
    scale = float(np.nanmax(totals, initial=_FAINTEST))
    mesh = axes.pcolormesh(
        time, np.arange(len(shown)), totals[:, shown].T, cmap="viridis", vmin=0, vmax=scale, rasterized=True
    )
    axes.invert_yaxis()
    for row in range(1, len(shown)):
        axes.axhline(row - 0.5, color="white", lw=1.5)
    canvas.name_ticks(axes.yaxis, labels)
    if unreliable.any():
        strip: dict = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        axes.plot(time[unreliable], np.full(unreliable.sum(), 1.03), "|", color=canvas.RED, ms=6, **strip)
    remarks = [f"the {len(shown)} of {len(names):,} inputs that matter most"] * (len(shown) < len(names))
    remarks += ["red marks are not reliable"] * bool(unreliable.any())
    axes.set_xlabel(time_label + (f"  ({'; '.join(remarks)})" if remarks else ""), fontsize=9, **canvas.as_typed())
    bar = figure.colorbar(mesh, ax=axes, aspect=12)
    bar.set_label(meaning, fontsize=9)
    bar.ax.tick_params(labelsize=8)
    return figure
