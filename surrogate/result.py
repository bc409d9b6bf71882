"""What an analysis returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs import Inputs

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Interactions = list[tuple[tuple[str, ...], float]]

JSON_FORMAT = 1
_JSON_KEYS = (
    *("names", "output_names", "first_order", "total_order", "shapley", "second_order"),
    *("first_order_interval", "total_order_interval", "second_order_interval", "mean", "variance", "error"),
    *("reliable", "reliable_outputs", "warnings", "notes", "runs", "failed", "reused", "checks", "failures"),
    *("unseen", "route", "method", "seed", "provenance"),
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """Sobol indices of d inputs or groups, and how far to trust them.

    Where `several` is set (a vector or dict of m outputs), each per-output value has a leading axis of length m.
    """

    names: list[str]
    output_names: list[str]
    several: bool
    first_order: FloatArray
    total_order: FloatArray
    shapley: FloatArray
    second_order: FloatArray
    first_order_interval: tuple[FloatArray, FloatArray]
    total_order_interval: tuple[FloatArray, FloatArray]
    second_order_interval: tuple[FloatArray, FloatArray]
    mean: Any
    variance: Any
    error: Any
    reliable: bool
    reliable_outputs: BoolArray  # (m,), the verdict on each output; (1,) for a single one
    warnings: list[str]
    runs: int
    failed: int
    x: np.ndarray  # (runs, inputs) in the user's units; of objects where there are labels
    y: FloatArray  # NaN where a run failed
    held_out: FloatArray  # like y: each run as predicted by a fit that did not see it
    chosen: BoolArray  # (runs,) picked for the indices, so no sample of the inputs
    unseen: float  # the probability of the largest region that the space-filling runs may have missed, at 95%
    route: str
    method: str
    seed: int
    inputs: Inputs
    surrogate: Any
    aggregated: "Result | None" = None
    reused: int = 0
    checks: int = 0  # runs spent on repeating stored ones, on top of `runs`
    failures: dict[int, str] = field(default_factory=dict)  # run number to cause
    notes: list[str] = field(default_factory=list)  # facts that cast no doubt, such as why the study stopped
    provenance: dict[str, str] = field(default_factory=dict)  # what is needed to repeat the study
    # Both take the position of an output, and compute on demand.
    _interactions: Callable[[int], Interactions]
    _main_effects: Callable[[int], dict[str, tuple[np.ndarray, FloatArray]]]  # input to (values, E[y | value])

    def interactions(self, output: str | int | None = None) -> Any:
        """(names, share of the variance) for sets of inputs of any size, largest first.

        With several outputs it gives a dict of such lists, unless `output` names one.
        """
        from surrogate.presentation import output_position

        if output is not None or not self.several:
            return self._interactions(0 if output is None else output_position(self, output))
        return {name: self._interactions(position) for position, name in enumerate(self.output_names)}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each input or group, in their given order; for each output and input where there are several."""
        import pandas as pd

        columns: dict[str, FloatArray] = {}
        for name in ("first_order", "total_order"):
            low, high = getattr(self, f"{name}_interval")
            columns |= {name: getattr(self, name), f"{name}_low": low, f"{name}_high": high}
        columns["shapley"] = self.shapley
        index = pd.Index(self.names, name="input")
        if self.several:
            index = pd.MultiIndex.from_product([self.output_names, self.names], names=["output", "input"])
        return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()}, index=index)

    def to_dict(self) -> dict[str, Any]:
        """The attributes as strict JSON types, with None for NaN, and without the runs or the surrogate."""
        aggregated = None if self.aggregated is None else self.aggregated.to_dict()
        attributes = {key: _plain(getattr(self, key)) for key in _JSON_KEYS}
        return {"format_version": JSON_FORMAT, **attributes, "aggregated": aggregated}

    def to_salib(self) -> Any:
        """SALib's result, with the keys S1, ST, S2 and their _conf; with several outputs, a dict of them."""
        from surrogate.salib import as_salib

        return as_salib(self)

    def plot(
        self,
        kind: str = "indices",
        *,
        output: str | int | None = None,
        top: int | None = None,
        time: "Sequence[Any] | np.ndarray | pd.Series | None" = None,
    ) -> "Figure":
        """Draw the "indices", "interactions", main "effects", "fit", indices over "time", or all "outputs".

        output: one output by name or position; for "time", the name of a series.
        top: how many inputs to show. time: the axis of a series, one value for each of its points.
        """
        from surrogate.presentation import plot

        return plot(self, kind, output=output, top=top, time=time)

    def report(self, path: str | Path, *, time: "Sequence[Any] | np.ndarray | pd.Series | None" = None) -> Path:
        """Write one self-contained HTML file, and return its path. time: as for `plot`."""
        from surrogate.reporting import report_page

        page = report_page(self, time)
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
        return path

    def __repr__(self) -> str:
        from surrogate.display.tables import result_text
        from surrogate.presentation import summarize

        return result_text(summarize(self))

    def _repr_html_(self) -> str:
        from surrogate.display.pages import notebook_html
        from surrogate.presentation import summarize

        return notebook_html(summarize(self))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, np.ndarray | np.generic | float):
        array: Any = np.asarray(value)
        return (np.where(np.isfinite(array), array, np.array(None)) if array.dtype.kind == "f" else array).tolist()
    return value
