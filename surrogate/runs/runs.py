"""The runs of a simulator, as they travel from the store or a table to the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.inputs import Inputs, Role
from surrogate.runs.endings import Ending, endings_of
from surrogate.runs.layout import Block, columns_named, with_named_series

FEWEST_RUNS = 4  # for a fit
RUN_COLUMN, DESIGN_COLUMN = "run", "design"
CHOSEN, SOBOL = "chosen", "sobol"  # in that column
_TOLD_APART, _FEWEST_TOLD_APART = 0.9, 25  # of the distinct points; fewer values are levels, which draws share
_JITTER = 1e-3  # of an output's range: replicates that differ by less move no index

OwnSteps = Sequence[tuple[FloatArray, FloatArray] | None]  # each run's steps and values, where it has given them


@dataclass(frozen=True, eq=False)
class Runs:
    inputs: Inputs
    x: FloatArray  # (n, d) encoded inputs
    y: FloatArray  # (n, m), NaN where a value is missing
    output_names: list[str]
    several: bool  # the user has a vector or a dict of outputs, even if of one
    numbers: np.ndarray  # (n,) what the user calls each run
    adaptive: BoolArray  # (n,) chosen in the light of earlier runs, so no sample of the inputs
    planned: bool = False  # the design is ours, so its columns need no test of independence
    failures: dict[int, str] = field(default_factory=dict)  # run number to cause, where that is known
    added: BoolArray | None = None  # (n,) brought by the user, or drawn before the inputs were edited
    seeds: FloatArray | None = None  # (n,) what a stochastic model was given; its column of x holds 0
    blocks: tuple[Block, ...] = ()  # the vectors, series and fields among the outputs
    notes: Sequence[str] = ()  # on how the outputs were lined up
    interpolation_error: FloatArray | None = None  # (m,) its root mean square over the runs, in the outputs' units
    ended: BoolArray | None = None  # (n, m) missing only because the run's series stops short of that point
    known_endings: tuple[Ending, ...] | None = None  # `endings`, where the outputs no longer show them
    own_steps: Mapping[str, OwnSteps] = field(default_factory=dict)  # of the series that were interpolated
    derived: tuple[tuple[Any, IntArray], ...] = ()  # the `Formula` of each derived output, and its columns

    def __post_init__(self) -> None:
        if self.inputs.is_seeded and self.seeds is None:
            object.__setattr__(self, "seeds", self.x[:, self.inputs.having(Role.SEED)].ravel())
            object.__setattr__(self, "x", self.inputs.with_seeds(self.x))

    @property
    def seeded_x(self) -> FloatArray:
        return self.x if self.seeds is None else self.inputs.with_seeds(self.x, self.seeds)

    @classmethod
    def of(cls, inputs: Inputs, x: FloatArray, y: FloatArray, output_names: list[str] | None = None) -> "Runs":
        """Space-filling runs numbered from 0. y: (n,) or (n, m)."""
        columns = np.where(np.isinf(y), np.nan, y) if np.isinf(y).any() else y  # a field may be too large to copy
        columns = columns if y.ndim == 2 else columns[:, None]
        names = output_names or default_output_names(columns.shape[1], y.ndim == 2)
        blocks = (Block("y", 0, y.shape[1:]),) if y.ndim == 2 and not output_names else ()
        return cls(inputs, x, columns, names, y.ndim == 2, np.arange(len(x)), np.zeros(len(x), bool), blocks=blocks)

    @classmethod
    def none(cls, inputs: Inputs, output_names: list[str], several: bool, blocks: tuple[Block, ...]) -> "Runs":
        """No runs of these inputs and outputs, which is what a saved surrogate has."""
        empty = cls.of(inputs, np.empty((0, len(inputs))), np.empty((0, len(output_names))), output_names)
        return replace(empty, several=several, blocks=blocks)

    def __len__(self) -> int:
        return len(self.x)

    def rows(self, kept: BoolArray | IntArray | slice) -> "Runs":
        marks: dict[str, Any] = {"adaptive": self.adaptive[kept], "added": self.foreign[kept]}
        marks["seeds"] = None if self.seeds is None else self.seeds[kept]
        marks["ended"] = None if self.ended is None else self.ended[kept]
        marks["own_steps"] = {
            name: [own[k] for k in np.arange(len(self))[kept]] for name, own in self.own_steps.items()
        }
        return replace(self, x=self.x[kept], y=self.y[kept], numbers=self.numbers[kept], **marks)

    @property
    def foreign(self) -> BoolArray:
        """(n,) the runs that were not planned for these inputs."""
        return np.zeros(len(self), bool) if self.added is None else self.added

    def output(self, k: int) -> "Runs":
        return replace(self.outputs(np.array([k])), several=False)

    def outputs(self, columns: IntArray) -> "Runs":
        """These, each on its own."""
        adjacent = len(columns) > 1 and (np.diff(columns) == 1).all()  # then a field needs no copy
        y = self.y[:, columns[0] : columns[-1] + 1] if adjacent else self.y[:, columns]
        return replace(
            self,
            y=y,
            output_names=[self.output_names[k] for k in columns],
            blocks=(),
            derived=(),
            interpolation_error=None if self.interpolation_error is None else self.interpolation_error[columns],
            ended=None if self.ended is None else self.ended[:, columns],
            known_endings=tuple(each.only(columns) for each in self.endings),
        )

    def with_outputs(
        self, names: list[str], y: FloatArray, error: FloatArray, blocks: tuple[Block, ...] = ()
    ) -> "Runs":
        """With these after the others. error: that of interpolation."""
        known_error = np.zeros(self.y.shape[1]) if self.interpolation_error is None else self.interpolation_error
        return replace(
            self,
            y=np.hstack([self.y, y]),
            output_names=[*self.output_names, *names],
            several=True,
            blocks=(*self.blocks, *blocks),
            interpolation_error=np.append(known_error, error),
            ended=None if self.ended is None else np.pad(self.ended, [(0, 0), (0, len(names))]),
            known_endings=tuple(each.padded(len(names)) for each in self.endings),
        )

    @cached_property
    def families(self) -> tuple[Block, ...]:
        """`layout`, with the numbered outputs that form no series too."""
        return with_named_series([each for each in self.blocks if not each.unrelated], self.output_names)

    def columns_named(self, name: str) -> IntArray:
        """Those of an output, a series or a field. A pattern such as p_* matches only the model's own outputs."""
        found = columns_named(name, self.output_names, self.families)
        is_pattern = name not in self.output_names and name not in [each.name for each in self.families]
        return found[found < self.derived[0][1][0]] if is_pattern and self.derived else found

    @cached_property
    def layout(self) -> tuple[Block, ...]:
        """`blocks`, and the series that the other outputs' names show."""
        return with_named_series(self.blocks, self.output_names)

    @cached_property
    def present(self) -> BoolArray:
        return np.isfinite(self.y)

    @cached_property
    def good(self) -> BoolArray:
        """(n,) the runs that gave any value."""
        return np.count_nonzero(self.present, axis=1) > 0

    @cached_property
    def lacking(self) -> BoolArray:
        """(n,) the runs that lack a value which others have. A series that only ends early lacks none."""
        missing = ~self.present & (np.count_nonzero(self.present, axis=0) > 0)
        if self.ended is not None:
            missing &= ~self.ended
        failed = np.isin(self.numbers, list(self.failures)) & self.good
        return (np.count_nonzero(missing, axis=1) > 0) | failed | (~self.good & self.good.any())

    @cached_property
    def endings(self) -> tuple[Ending, ...]:
        """Where the runs stop, for each end of a series that some do not reach."""
        if self.known_endings is not None or self.ended is None:
            return self.known_endings or ()
        found = (endings_of(block, self.inputs, self.x, self.present, self.ended) for block in self.layout)
        return tuple(ending for each in found for ending in each)

    @cached_property
    def ended_share(self) -> FloatArray:
        """(m,) the share of runs that stop short of each point, among those that are a sample of the inputs."""
        if self.ended is None:
            return np.zeros(self.y.shape[1])
        fair = self.good & ~self.adaptive
        counted = fair if fair.any() else self.good
        return self.ended[counted].sum(axis=0) / max(counted.sum(), 1)

    @cached_property
    def replicates(self) -> tuple[IntArray, IntArray]:
        """The first run at each distinct point, and each run's place among those."""
        return distinct_rows(self.x)

    @cached_property
    def stochastic(self) -> bool:
        """Whether the model is declared to have noise, or a replicate has shown some that matters."""
        if self.inputs.is_seeded or not len(self) or len(self.replicates[0]) == len(self):
            return self.inputs.is_seeded
        first, place = self.replicates
        spread, again = np.fmax.reduce(self.y) - np.fmin.reduce(self.y), first[place] != np.arange(len(self))
        return bool((np.abs(self.y[again] - self.y[first[place[again]]]) > _JITTER * spread).any())

    @property
    def drawn_rows(self) -> IntArray:
        """The runs that are draws of the inputs. A replicate of a noisy run is none: it makes its point no likelier.

        Rows also coincide by chance, unless some column tells nearly all points apart.
        """
        first = np.sort(self.replicates[0])
        if self.stochastic and len(self.inputs.varying) > 1:
            values = max(len(np.unique(column)) for column in self.x[first].T)
            if values >= max(_TOLD_APART * len(first), _FEWEST_TOLD_APART):
                return first
        return np.arange(len(self))

    @property
    def exhaustive(self) -> bool:
        """Whether every possible run has given all its outputs, and some replicates have shown no noise."""
        if len(self) <= self.inputs.combinations or not self.present.all(axis=1).any():
            return False
        whole = self.rows(np.count_nonzero(~self.present, axis=1) == 0)
        first, place = whole.replicates
        return len(whole) > len(first) == self.inputs.combinations and bool((whole.y == whole.y[first[place]]).all())

    def to_frame(self, outputs: bool = True, design: bool = False) -> pd.DataFrame:
        """The column `run`, the inputs and the outputs. Adaptive runs are marked, lest they be taken for a sample."""
        frame = self.inputs.to_frame(self.seeded_x)
        frame.insert(0, _unused(RUN_COLUMN, frame), self.numbers)
        if outputs:
            values = pd.DataFrame(self.y, columns=[_unused(name, frame) for name in self.output_names], copy=False)
            frame = pd.concat([frame, values], axis=1)
        if self.adaptive.any() and (outputs or design):
            frame[_unused(DESIGN_COLUMN, frame)] = np.where(self.adaptive, CHOSEN, SOBOL)
        return frame


def default_output_names(count: int, several: bool) -> list[str]:
    return [f"y[{k}]" for k in range(count)] if several else ["y"]


def is_design(name: object, cells: pd.Series) -> bool:
    """Whether this is the column with which `to_frame` marks adaptive runs."""
    named = str(name).rstrip("_") in (DESIGN_COLUMN, f"{RUN_COLUMN} {DESIGN_COLUMN}")
    return named and cells.notna().any() and set(cells.dropna()) <= {CHOSEN, SOBOL}


def _unused(name: str, frame: pd.DataFrame) -> str:
    return _unused(f"{name}_", frame) if name in frame else name


def distinct_rows(x: FloatArray) -> tuple[IntArray, IntArray]:
    """One position for each distinct row, in sorted order, and each row's place among those."""
    order = np.argsort(x[:, 0])
    if (np.diff(x[order, 0]) == 0).any():
        order = np.lexsort(x.T[::-1])
    new = np.zeros(len(x), bool)
    new[0] = True
    for column in x.T:
        new[1:] |= np.diff(column[order]) != 0
        if new.all():
            break
    place = np.empty(len(x), int)
    place[order] = np.cumsum(new) - 1
    return order[new], place
