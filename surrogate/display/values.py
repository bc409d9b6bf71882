"""The numbers of a result, which is all that tables, plots and the report are given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs import Inputs

Interactions = list[tuple[tuple[str, ...], float]]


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
    aggregated: "Values | None" = None
    reused: int = 0
    checks: int = 0  # runs spent on repeating stored ones, on top of `runs`
    failures: dict[int, str] = field(default_factory=dict)  # run number to cause
    notes: list[str] = field(default_factory=list)  # facts that cast no doubt, such as why the study stopped
    provenance: dict[str, str] = field(default_factory=dict)  # what is needed to repeat the study
    # Both take the position of an output, and compute on demand.
    _interactions: Callable[[int], Interactions]
    _main_effects: Callable[[int], dict[str, tuple[np.ndarray, FloatArray]]] | None  # to (values, E[y | value])

    def to_frame(self) -> pd.DataFrame:
        """A row for each input or group, in their given order; for each output and input where there are several."""
        columns: dict[str, FloatArray] = {}
        for name in ("first_order", "total_order"):
            low, high = getattr(self, f"{name}_interval")
            columns |= {name: getattr(self, name), f"{name}_low": low, f"{name}_high": high}
        columns["shapley"] = self.shapley
        index = pd.Index(self.names, name="input")
        if self.several:
            index = pd.MultiIndex.from_product([self.output_names, self.names], names=["output", "input"])
        return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()}, index=index)
