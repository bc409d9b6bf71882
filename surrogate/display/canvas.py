"""What all plots share: figures that show once or not at all, colours, and names that stay text."""

import io
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from surrogate.display.wording import printable

BLUE, PALE, ORANGE, INK, GREY = "#2b6ca3", "#a9cbe6", "#e08a2e", "#222222", "#8a8a8a"
RED = "#b3261e"
# Okabe and Ito's colours, which most colour-blind readers can tell apart, and a brown.
LINE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c613c")
_WIDE_SCRIPTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


class _NotebookFigure(Figure):
    """As a cell's value it shows itself and leaves pyplot, which would show it again when the cell ends."""

    def _ipython_display_(self) -> None:
        from IPython.display import display
        from matplotlib import pyplot

        image = io.BytesIO()
        self.savefig(image, format="png")
        pyplot.close(self)
        display({"image/png": image.getvalue(), "text/plain": repr(self)}, raw=True)


def new_figure(width: float, height: float, on_screen: bool) -> Figure:
    """on_screen: known to pyplot, so that `show()` and notebooks find it. Figures for files never touch a backend."""
    if not on_screen:
        return Figure(figsize=(width, height), layout="constrained")
    from matplotlib import pyplot

    kind = _NotebookFigure if "inline" in pyplot.get_backend() else Figure
    return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=kind)


def grid(figure: Figure, count: int, columns: int, **options: Any) -> list[Axes]:
    cells = list(figure.subplots(-(-count // columns), columns, squeeze=False, **options).flat)
    for axes in cells[count:]:
        axes.remove()
    for axes in cells[:count]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
        axes.set_axisbelow(True)
    return cells[:count]


@cache
def as_typed() -> dict[str, Any]:
    """Text properties under which $x_1$ is no formula, and Chinese has a font if one is installed."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    families = ["sans-serif", *(name for name in _WIDE_SCRIPTS if name in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def wrapped(name: object, width: int = 36, lines: int = 3) -> str:
    """A long name on several lines. Past those, its middle goes: names tend to differ at either end."""
    text = printable(name)
    if len(text) <= width:
        return text
    parts = textwrap.wrap(text, width)
    if len(parts) > lines:
        room = width * lines - 1
        text = text if len(text) <= room else f"{text[: room // 2]}\u2026{text[-(room // 2) :]}"
        parts = [text[start : start + width] for start in range(0, len(text), width)]
    return "\n".join(parts)


def name_ticks(axis: Axis, labels: Sequence[str], positions: Sequence[int] | None = None, **options: Any) -> None:
    axis.set_ticks(range(len(labels)) if positions is None else positions, labels, **as_typed(), **options)


def label_inches(labels: Sequence[str]) -> tuple[float, int]:
    """The width that the widest label needs, and the most lines in one."""
    widest = max(len(line) for label in labels for line in label.split("\n"))
    return 0.075 * widest + 0.3, max(label.count("\n") + 1 for label in labels)


def set_title(axes: Axes, text: str, reliable: bool = True, width: int = 50) -> None:
    """width: the characters that fit in a line."""
    title, remark = wrapped(text, width, 2), "" if reliable else "(not reliable)"
    if remark:
        title += ("\n" if len(title.rpartition("\n")[2]) + len(remark) >= width else " ") + remark
    axes.set_title(title, loc="left", fontsize=10, color=INK if reliable else RED, **as_typed())


def say_empty(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=GREY)


def spans_decades(values: np.ndarray) -> bool:
    """Whether a logarithmic axis suits these: all positive, far apart, and mostly near the low end."""
    values = values[np.isfinite(values)]
    if not values.size or values.min() <= 0:
        return False
    low, middle, high = np.quantile(values, [0.001, 0.5, 0.999])
    return bool(high > 30 * low and middle < high / 4)
