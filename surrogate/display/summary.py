"""What the tables, plots and report are made from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from surrogate.answers.captions import Captions, with_unit
from surrogate.answers.values import Values
from surrogate.arrays import FloatArray, IntArray
from surrogate.runs.layout import FEW_OUTPUTS

INDEX_NAMES = {"total_order": "total index", "shapley": "Shapley effect"}
NEAR_ZERO, _FEWEST_FOLDED = 0.001, 3


@dataclass(frozen=True)
class Panel:
    """The indices of one output, or of several weighted by variance."""

    title: str
    position: int | None  # of the output; None for several together
    indices: pd.DataFrame  # a row for each input; first_order and total_order, each with _low and _high, and shapley
    second_order: FloatArray  # (d, d)
    error: float
    reliable: bool
    mean: float
    variance: float
    subject: str  # in a sentence
    columns: IntArray  # of the outputs that it stands for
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


def featured_outputs(result: Values) -> list[int]:
    """The outputs that get a table of their own: derived ones, and those outside any long series if they are few."""
    alone = result.subject.loose
    return [*result.subject.derived.tolist(), *(alone.tolist() if len(alone) <= FEW_OUTPUTS else [])]


def notable_outputs(result: Values, columns: IntArray, most: int) -> IntArray:
    """Of these outputs, those to show where only a few can be: all with a limit, and then up to `most` of the worst.

    The worst are those that are not reliable, and otherwise those that the surrogate fits least well.
    """
    limited = np.isin(columns, [result.output_names.index(name) for name, _ in result.limits])
    errors = np.ravel(result.error)[columns]
    ranked = np.lexsort((-errors, result.reliable_outputs[columns]))
    worst = ranked[np.isfinite(errors[ranked]) & ~limited[ranked]][:most]  # a constant output has no error
    return np.concatenate([columns[limited], columns[worst]])


def notable_names(result: Values) -> list[str]:
    """Of all outputs, for a comparison: the worst take a third of the few places that it has."""
    positions = notable_outputs(result, np.arange(len(result.output_names)), FEW_OUTPUTS // 3)
    return [result.output_names[k] for k in positions.tolist()]
