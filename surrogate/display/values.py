"""The numbers of a result, which is all that tables, plots and the report are given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.limits import Limit, Limits
from surrogate.display.captions import Captions
from surrogate.inputs import Inputs
from surrogate.runs.layout import Block
from surrogate.sensitivity.decomposition import Indices

Interactions = list[tuple[tuple[str, ...], float]]


class Curve(NamedTuple):
    """An output's mean at some values of one input, with a 95% band."""

    values: np.ndarray
    mean: FloatArray
    low: FloatArray
    high: FloatArray


class Decided(Protocol):
    """The numbers for decisions, found on demand. Outputs go by their positions."""

    @property
    def available(self) -> bool: ...

    def quantile(self, q: FloatArray, columns: Sequence[int]) -> Estimate: ...

    def probability(self, limit: Limit, columns: Sequence[int]) -> Estimate: ...

    def fixable(self, share: float) -> tuple[list[str], float]: ...

    def halved(self, column: int) -> dict[str, Estimate]: ...

    def typical(self, column: int) -> FloatArray: ...


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Values:
    """Sobol indices of d inputs or groups, and how far to trust them.

    Where `several` is set (a vector or dict of m outputs), each per-output value has a leading axis of length m.
    """

    names: list[str]
    output_names: list[str]
    several: bool
    first_order: FloatArray
    total_order: FloatArray
    shapley: FloatArray
    first_order_interval: tuple[FloatArray, FloatArray]
    total_order_interval: tuple[FloatArray, FloatArray]
    shapley_interval: tuple[FloatArray, FloatArray]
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
    chosen: BoolArray  # (runs,) picked for the indices, so no sample of the inputs
    unseen: float  # the probability of the largest region that the space-filling runs may have missed, at 95%
    route: str
    method: str
    seed: int
    inputs: Inputs
    surrogate: Any
    aggregated: "Values | None" = field(default_factory=lambda: None)
    layout: tuple[Block, ...] = ()  # the vectors, series and fields among the outputs
    aggregates: "dict[str, Values]" = field(default_factory=dict)  # of each long one; and of many others, under ""
    reused: int = 0
    checks: int = 0  # runs spent on repeating stored ones, on top of `runs`
    failures: dict[int, str] = field(default_factory=dict)  # run number to cause
    notes: list[str] = field(default_factory=list)  # facts that cast no doubt, such as why the study stopped
    provenance: dict[str, str] = field(default_factory=dict)  # what is needed to repeat the study
    limits: Limits = ()
    captions: Captions = field(default_factory=Captions)
    shown_quantiles: tuple[float, ...] = (0.05, 0.5, 0.95)
    fixable_share: float = 0.01
    # These take positions of outputs, and compute on demand, since for a field they are large.
    _pairs: Callable[[IntArray], FloatArray]  # (3, k, d, d): second-order indices, and their margins below and above
    _held_out: Callable[[IntArray], FloatArray]  # (runs, k)
    # Both take the position of an output, and compute on demand.
    _interactions: Callable[[int], Interactions]
    _main_effects: Callable[[int], dict[str, Curve]] | None
    _decisions: Decided | None = None  # an aggregate and an event have none

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the outputs, as the leading axes of the indices have it."""
        return self.first_order.shape[:-1]

    @property
    def series(self) -> dict[str, Block]:
        return {block.name: block for block in self.layout}

    def pairs(self, columns: IntArray) -> FloatArray:
        """(3, k, d, d) second-order indices and their intervals' ends, NaN on the diagonal."""
        index, down, up = self._pairs(columns)
        index = np.where(np.eye(index.shape[1], dtype=bool), np.nan, index)
        return np.array([index, np.clip(index - down, 0, 1), np.clip(index + up, 0, 1)])

    @cached_property
    def _all_pairs(self) -> FloatArray:
        return self.pairs(np.arange(len(self.output_names))).reshape(3, *self.first_order.shape, len(self.names))

    @property
    def second_order(self) -> FloatArray:
        return self._all_pairs[0]

    @property
    def second_order_interval(self) -> tuple[FloatArray, FloatArray]:
        return self._all_pairs[1], self._all_pairs[2]

    @cached_property
    def held_out(self) -> FloatArray:
        """Like y: each run as predicted by a fit that did not see it."""
        return self._held_out(np.arange(math.prod(self.y.shape[1:]))).reshape(self.y.shape)

    @property
    def lead(self) -> str:
        """The index that ranks the inputs. With dependence, an input that matters may have a total near 0."""
        return "shapley" if self.inputs.copulas else "total_order"

    @property
    def noise(self) -> "Values | None":
        return None

    @property
    def labels(self) -> dict[str, str]:
        return self.captions.labels

    @property
    def units(self) -> dict[str, str]:
        return self.captions.units

    @property
    def decided(self) -> Decided | None:
        return self._decisions if self._decisions and self._decisions.available else None

    def event(self, limit: Limit, position: int) -> "Values":
        """The indices of one output passing a limit."""
        raise NotImplementedError

    def to_frame(self) -> pd.DataFrame:
        """A row for each input or group, in their given order; for each output and input where there are several."""
        return self.frame_of(slice(None))

    def frame_of(self, outputs: slice | IntArray) -> pd.DataFrame:
        columns: dict[str, FloatArray] = {}
        for name in ("first_order", "total_order"):
            low, high = getattr(self, f"{name}_interval")
            columns |= {name: getattr(self, name), f"{name}_low": low, f"{name}_high": high}
        columns["shapley"] = self.shapley
        if self.inputs.copulas:
            columns["shapley_low"], columns["shapley_high"] = self.shapley_interval
        index = pd.Index(self.names, name="input")
        if self.several:
            index = pd.MultiIndex.from_product(
                [np.array(self.output_names, object)[outputs], self.names], names=["output", "input"]
            )
        cells = {name: values.reshape(-1, len(self.names))[outputs].ravel() for name, values in columns.items()}
        frame = pd.DataFrame(cells, index=index)
        for column, given, text in (
            ("label", self.labels, self.captions.label),
            ("unit", self.units, self.captions.unit),
        ):
            if given.keys() & self.names:
                frame[column] = index.get_level_values("input").map(text)
        return frame


def index_fields(
    indices: Indices, shapley: FloatArray, below: Indices, above: Indices, inputs: Inputs, shaped: Callable[[Any], Any]
) -> dict[str, Any]:
    """The indices of single inputs and their intervals, by the names of a result's fields."""
    # A Shapley effect is a mean of increments between the other two indices, and errs no more than the worse of them.
    seed = [inputs.seed in members for members in inputs.groups.values()]
    down, up = (np.where(seed, each.total, np.maximum(each.first, each.total)) for each in (below, above))
    ends = shaped(np.clip(shapley - down, 0, 1)), shaped(np.clip(shapley + up, 0, 1))
    fields = {"shapley": shaped(shapley), "shapley_interval": ends}
    for name, index, down, up in zip(("first", "total"), indices, below, above, strict=False):
        fields[f"{name}_order"] = shaped(index)
        fields[f"{name}_order_interval"] = shaped(np.clip(index - down, 0, 1)), shaped(np.clip(index + up, 0, 1))
    return fields
