"""What an analysis returns."""

import inspect
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surrogate.display.presentation import output_position, plot, summarize
from surrogate.display.tables import result_text
from surrogate.display.values import Values
from surrogate.errors import UnreliableResultWarning
from surrogate.results.for_salib import as_salib

if TYPE_CHECKING:
    from matplotlib.figure import Figure

JSON_FORMAT = 1
_JSON_KEYS = (
    *("names", "output_names", "first_order", "total_order", "shapley", "second_order"),
    *("first_order_interval", "total_order_interval", "second_order_interval", "mean", "variance", "error"),
    *("reliable", "reliable_outputs", "warnings", "notes", "runs", "failed", "reused", "checks", "failures"),
    *("unseen", "route", "method", "seed", "provenance"),
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Values):
    """Sobol indices, and how far to trust them. docs/results.md lists the attributes."""

    aggregated: "Result | None" = None

    def interactions(self, output: str | int | None = None) -> Any:
        """(names, share of the variance) for sets of inputs of any size, largest first.

        With several outputs it gives a dict of such lists, unless `output` names one.
        """
        if output is not None or not self.several:
            return self._interactions(0 if output is None else output_position(self, output))
        return {name: self._interactions(position) for position, name in enumerate(self.output_names)}

    def to_dict(self) -> dict[str, Any]:
        """The attributes as strict JSON types, with None for NaN, and without the runs or the surrogate."""
        aggregated = None if self.aggregated is None else self.aggregated.to_dict()
        attributes = {key: _plain(getattr(self, key)) for key in _JSON_KEYS}
        return {"format_version": JSON_FORMAT, **attributes, "aggregated": aggregated}

    def to_salib(self) -> Any:
        """SALib's result, with the keys S1, ST, S2 and their _conf; with several outputs, a dict of them."""
        return as_salib(self)

    def plot(
        self,
        kind: str = "indices",
        *,
        output: str | int | None = None,
        top: int | None = None,
        time: Sequence[Any] | np.ndarray | pd.Series | None = None,
    ) -> "Figure":
        """Draw the "indices", "interactions", main "effects", "fit", indices over "time", or all "outputs".

        output: one output by name or position; for "time", the name of a series.
        top: how many inputs to show. time: the axis of a series, one value for each of its points.
        """
        return plot(self, kind, output=output, top=top, time=time)

    def report(self, path: str | Path, *, time: Sequence[Any] | np.ndarray | pd.Series | None = None) -> Path:
        """Write one self-contained HTML file, and return its path. time: as for `plot`."""
        from surrogate.display.reporting import report_page

        page = report_page(self, time)
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
        return path

    def __repr__(self) -> str:
        return result_text(summarize(self))

    def _repr_html_(self) -> str:
        from surrogate.display.pages import notebook_html

        return notebook_html(summarize(self))


def announce(result: Result) -> Result:
    """Issue the Python warning that goes with an unreliable result, at the user's own line."""
    if not result.reliable:
        package, level, frame = str(Path(__file__).parents[1]), 1, inspect.currentframe()
        while frame and frame.f_code.co_filename.startswith(package):
            level, frame = level + 1, frame.f_back
        warnings.warn(" ".join(["The indices are not reliable.", *result.warnings]), UnreliableResultWarning, level)
    return result


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, np.ndarray | np.generic | float):
        array: Any = np.asarray(value)
        return (np.where(np.isfinite(array), array, np.array(None)) if array.dtype.kind == "f" else array).tolist()
    return value
