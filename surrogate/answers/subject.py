"""What a result's indices are of: the model's outputs, several of them together, or an event."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from surrogate.answers.decisions import Decisions
from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.decisions.effects import Curve
from surrogate.runs.layout import Block, loose_columns
from surrogate.sensitivity.decomposition import Indices

Interactions = list[tuple[tuple[str, ...], float]]


class Shares(NamedTuple):
    """Of k outputs and g groups. Those of pairs are not used, since for a field they are large."""

    indices: Indices
    shapley: FloatArray  # (k, g)
    below: Indices  # how far each interval reaches from its index
    above: Indices


class Table(NamedTuple):
    """All that a result shows of k outputs at a glance."""

    shares: Shares
    mean: FloatArray  # (k,)
    variance: FloatArray
    error: FloatArray
    reliable_outputs: BoolArray
    reliable: bool
    warnings: list[str]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Subject(ABC):
    decisions: Decisions

    @property
    @abstractmethod
    def output_names(self) -> list[str]: ...

    @cached_property
    @abstractmethod
    def table(self) -> Table: ...

    @abstractmethod
    def pairs(self, columns: IntArray) -> FloatArray:
        """(3, k, g, g) second-order indices, and their margins below and above."""

    @abstractmethod
    def interactions(self, position: int) -> Interactions: ...

    def main_effects(self, position: int) -> dict[str, Curve] | None:
        return None

    @property
    def several(self) -> bool:
        return False

    @property
    def layout(self) -> tuple[Block, ...]:
        return ()

    @property
    def derived(self) -> IntArray:
        """The derived outputs that are shown on their own, however many others there are."""
        return np.zeros(0, int)

    @property
    def loose(self) -> IntArray:
        """The other outputs that are in no long series or field."""
        return np.setdiff1d(loose_columns(self.layout, len(self.output_names)), self.derived)

    @property
    def y(self) -> FloatArray:
        runs = self.decisions.fit.runs
        return runs.y if runs.several else runs.y[:, 0]

    def held_out(self, columns: IntArray) -> FloatArray:
        """(runs, k) like those columns of `y`."""
        fit = self.decisions.fit.only(columns)
        return np.where(fit.runs.present, fit.restore(fit.held_out[0]), np.nan)

    @property
    def is_sampled(self) -> bool:
        """Whether sampling has a part in the indices that matters."""
        estimates = self.decisions.assessment.estimates
        return bool((estimates.parts.sampled > estimates.above.largest() / 10).any())
