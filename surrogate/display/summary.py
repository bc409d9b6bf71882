"""What the tables, plots and report are made from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray
from surrogate.display.captions import Captions, with_unit
from surrogate.display.values import Values

INDEX_NAMES = {"total_order": "total index", "shapley": "Shapley effect"}
FEW_OUTPUTS = 6  # up to this many are shown one by one
NEAR_ZERO, _FEWEST_FOLDED = 0.001, 3
_NUMBERED = re.compile(r"(.*?)((?:(?<!\w)-)?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?)(\D*)", re.DOTALL)


@dataclass(frozen=True)
class Panel:
    """The indices of one output, or of all of them weighted by variance."""

    title: str
    position: int | None  # of the output; None for all together
    indices: pd.DataFrame  # a row for each input; first_order and total_order, each with _low and _high, and shapley
    second_order: FloatArray  # (d, d)
    error: float
    reliable: bool
    mean: float
    variance: float
    unit: str = ""
    lead: str = "total_order"
    seed: str | None = None  # the name of its row
    captions: Captions = field(default_factory=Captions)

    @property
    def caption(self) -> str:
        return with_unit(self.title, self.unit)

    @property
    def minor(self) -> list[str]:
        """The inputs whose indices are near zero, if they are enough to be folded into one line."""
        totals = self.ranked[["total_order", self.lead]].max(axis=1)
        names = list(totals.index[totals < NEAR_ZERO])
        return names if _FEWEST_FOLDED <= len(names) < len(totals) else []

    @property
    def ranked(self) -> pd.DataFrame:
        return self.indices.sort_values(self.lead, ascending=False, kind="stable")

    @property
    def defined(self) -> bool:
        return bool(self.indices["total_order"].notna().any())


@dataclass(frozen=True)
class Summary:
    """A result, with the frames that are made from it for reading."""

    result: Values
    panels: list[Panel]
    totals: pd.DataFrame  # (outputs, inputs) of the leading index
    totals_high: pd.DataFrame  # the upper ends of their intervals


@dataclass(frozen=True)
class Series:
    """Outputs whose names differ only in a rising number, such as y[0], y[1] or T_0.5, T_1.0."""

    positions: list[int]
    numbers: list[float]


def find_series(output_names: Sequence[str]) -> dict[str, Series]:
    alike: dict[tuple[str, str], Series] = {}
    for position, name in enumerate(output_names):
        if parts := _NUMBERED.fullmatch(name):
            series = alike.setdefault((parts[1], parts[3]), Series([], []))
            series.positions.append(position)
            series.numbers.append(float(parts[2].replace(",", ".")))
    found: dict[str, Series] = {}
    for (before, after), series in alike.items():
        if len(series.numbers) > 1 and (np.diff(series.numbers) > 0).all():
            name = before.rstrip("[(_=@ ") or "y"
            found[f"{before}*{after}" if name in found else name] = series
    return found


def long_series(output_names: Sequence[str]) -> dict[str, Series]:
    """The series that are too long to show output by output."""
    return {name: series for name, series in find_series(output_names).items() if len(series.positions) > FEW_OUTPUTS}


def featured_outputs(output_names: Sequence[str]) -> list[int]:
    """The outputs that get a table of their own: those outside any long series, if they are few."""
    in_series = {position for series in long_series(output_names).values() for position in series.positions}
    alone = [position for position in range(len(output_names)) if position not in in_series]
    return alone if len(alone) <= FEW_OUTPUTS else []
