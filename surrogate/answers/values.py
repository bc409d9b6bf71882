"""The numbers of a result, which is all that tables, plots and the report are given."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from surrogate.answers.captions import Captions
from surrogate.answers.decisions import Decisions
from surrogate.answers.events import Passing
from surrogate.answers.noise import of_noise
from surrogate.answers.outputs import Outputs
from surrogate.answers.subject import Subject, Table
from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.decisions.limits import Limit, Limits
from surrogate.decisions.systems import System
from surrogate.inputs import Inputs, Role
from surrogate.runs.layout import Block

Interval = tuple[FloatArray, FloatArray]


@dataclass(frozen=True, eq=False, repr=False)
class Values:
    """Sobol indices of d inputs or groups, and how far to trust them. The fields are what only a study knows.

    Where `several` is set (a vector or dict of m outputs), each per-output value has a leading axis of length m.
    """

    subject: Subject
    study_warnings: tuple[str, ...] = ()
    study_notes: tuple[str, ...] = ()
    reused: int = 0
    checks: int = 0  # runs spent on repeating stored ones, on top of `runs`
    provenance: dict[str, str] = field(default_factory=dict)  # what is needed to repeat the study
    limits: Limits = ()
    systems: tuple[System, ...] = ()  # those of them that the user gave on many values at once
    captions: Captions = field(default_factory=Captions)
    shown_quantiles: tuple[float, ...] = (0.05, 0.5, 0.95)
    fixable_share: float = 0.01
    field_shape: tuple[int, ...] = ()  # in place of that one axis, in the result for a field

    @property
    def decisions(self) -> Decisions:
        return self.subject.decisions

    @property
    def table(self) -> Table:
        return self.subject.table

    @property
    def inputs(self) -> Inputs:
        return self.decisions.inputs

    @property
    def names(self) -> list[str]:
        return list(self.inputs.groups)

    @property
    def output_names(self) -> list[str]:
        return self.subject.output_names

    @property
    def several(self) -> bool:
        return self.subject.several

    @property
    def layout(self) -> tuple[Block, ...]:
        """The vectors, series and fields among the outputs."""
        return self.subject.layout

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the outputs, as the leading axes of the indices have it."""
        return self.field_shape or (len(self.output_names),) * self.several

    def _shaped(self, values: np.ndarray) -> Any:
        shaped = values.reshape((*self.shape, *values.shape[1:]))
        return shaped if shaped.ndim else shaped.item()

    def _interval(self, index: FloatArray, below: FloatArray, above: FloatArray) -> Interval:
        return self._shaped(np.clip(index - below, 0, 1)), self._shaped(np.clip(index + above, 0, 1))

    @property
    def first_order(self) -> FloatArray:
        return self._shaped(self.table.shares.indices.first)

    @property
    def total_order(self) -> FloatArray:
        return self._shaped(self.table.shares.indices.total)

    @property
    def shapley(self) -> FloatArray:
        return self._shaped(self.table.shares.shapley)

    @cached_property
    def first_order_interval(self) -> Interval:
        indices, _, below, above = self.table.shares
        return self._interval(indices.first, below.first, above.first)

    @cached_property
    def total_order_interval(self) -> Interval:
        indices, _, below, above = self.table.shares
        return self._interval(indices.total, below.total, above.total)

    @cached_property
    def shapley_interval(self) -> Interval:
        """A Shapley effect is a mean of increments between the other two indices, and errs no more than the worse."""
        (_, shapley, *margins), seed = self.table.shares, self.inputs.groups_having(Role.SEED)
        below, above = (np.where(seed, each.total, np.maximum(each.first, each.total)) for each in margins)
        return self._interval(shapley, below, above)

    @property
    def mean(self) -> Any:
        return self._shaped(self.table.mean)

    @property
    def variance(self) -> Any:
        return self._shaped(self.table.variance)

    @property
    def error(self) -> Any:
        return self._shaped(self.table.error)

    @property
    def reliable(self) -> bool:
        return self.table.reliable

    @property
    def reliable_outputs(self) -> BoolArray:
        """The verdict on each output; (1,) for a single one."""
        return self.table.reliable_outputs.reshape(self.shape or 1)

    @property
    def warnings(self) -> list[str]:
        return [*self.table.warnings, *self.study_warnings]

    @property
    def notes(self) -> list[str]:
        """Facts that do not bear on the verdict, such as why the study stopped."""
        return [*self.study_notes, *self.decisions.fit.mapped.values(), *self.table.notes]

    @property
    def route(self) -> str:
        return "qmc" if self.subject.is_sampled else "analytic"

    @property
    def unseen(self) -> float:
        """The probability of the largest region that the space-filling runs may have missed, at 95%."""
        return self.decisions.assessment.checks.unseen

    @property
    def method(self) -> str:
        return self.decisions.fit.method.name

    @property
    def seed(self) -> int:
        return self.decisions.fit.seed

    @property
    def runs(self) -> int:
        return self.decisions.assessment.own.checks.runs

    @property
    def failed(self) -> int:
        return self.decisions.assessment.own.checks.failed

    @property
    def failures(self) -> dict[int, str]:
        """Run number to cause."""
        return self.decisions.fit.runs.failures

    @cached_property
    def x(self) -> np.ndarray:
        """(runs, inputs) in the user's units; of objects where there are labels."""
        return self.inputs.decode(self.decisions.fit.runs.seeded_x)

    @property
    def y(self) -> FloatArray:
        """NaN where a run failed."""
        y = self.subject.y
        return y.reshape(len(y), *self.field_shape) if self.field_shape else y

    @property
    def chosen(self) -> BoolArray:
        """(runs,) picked in the light of earlier runs, so no sample of the inputs."""
        return self.decisions.fit.runs.adaptive

    @cached_property
    def flat(self) -> Self:
        """With a field's values in a row."""
        return replace(self, field_shape=()) if self.field_shape else self

    def _about(self, subject: Subject, **changes: Any) -> Self:
        return replace(
            replace(self, subject=subject, study_warnings=(), limits=(), systems=(), field_shape=()), **changes
        )

    @cached_property
    def aggregates(self) -> dict[str, Self]:
        own = self.subject.aggregates if isinstance(self.subject, Outputs) else {}
        return {name: self._about(each) for name, each in own.items()}

    @cached_property
    def aggregated(self) -> Self | None:
        return self._about(self.subject.aggregated) if isinstance(self.subject, Outputs) and self.several else None

    def passing(self, limit: Limit, position: int) -> Passing:
        name = self.output_names[position]
        described = limit.describe(self.captions.headline(name), self.captions.unit(name))
        for members, own in (each for each in self.systems if each.on_extreme == (name, limit)):
            described = own.describe(f"any value of {self.captions.label(members)}", self.captions.unit(members))
        return Passing(self.decisions, limit, position, described)

    def event(self, limit: Limit, position: int) -> Self:
        """The indices of one output passing a limit."""
        return self._about(self.passing(limit, position))

    @property
    def any_limit(self) -> Self | None:
        """The indices of passing any of several limits. That needs a further fit, which only a `Result` can make."""
        return None

    @cached_property
    def noise(self) -> Self | None:
        """The result for the variance of a stochastic model's noise: which inputs drive it. None without noise."""
        if not isinstance(self.subject, Outputs) or (noise := of_noise(self.decisions.assessment)) is None:
            return None
        names = dict.fromkeys(name.partition("[")[0] for name in self.output_names)
        labels = {name: f"the noise's variance in {self.captions.label(name)}" for name in names}
        units = {name: f"({unit})²" for name in names if (unit := self.captions.unit(name))}
        captions = replace(self.captions, labels=self.labels | labels, units=self.units | units)
        return self._about(Outputs(Decisions(noise)), captions=captions, study_notes=())

    @property
    def series(self) -> dict[str, Block]:
        return {block.name: block for block in self.layout}

    def pairs(self, columns: IntArray) -> FloatArray:
        """(3, k, d, d) second-order indices and their intervals' ends, NaN on the diagonal."""
        index, down, up = self.subject.pairs(columns)
        index = np.where(np.eye(index.shape[1], dtype=bool), np.nan, index)
        return np.array([index, np.clip(index - down, 0, 1), np.clip(index + up, 0, 1)])

    @cached_property
    def _all_pairs(self) -> FloatArray:
        return self.pairs(np.arange(len(self.output_names))).reshape(3, *self.shape, *[len(self.names)] * 2)

    @property
    def second_order(self) -> FloatArray:
        return self._all_pairs[0]

    @property
    def second_order_interval(self) -> tuple[FloatArray, FloatArray]:
        return self._all_pairs[1], self._all_pairs[2]

    @cached_property
    def held_out(self) -> FloatArray:
        """Like y: each run as predicted by a fit that did not see it."""
        return self.subject.held_out(np.arange(math.prod(self.y.shape[1:]))).reshape(self.y.shape)

    @property
    def lead(self) -> str:
        """The index that ranks the inputs. With dependence, an input that matters may have a total near 0."""
        return "shapley" if self.inputs.copulas else "total_order"

    @property
    def labels(self) -> dict[str, str]:
        return self.captions.labels

    @property
    def units(self) -> dict[str, str]:
        return self.captions.units

    @property
    def decided(self) -> Decisions | None:
        """None for an aggregate, an event, and a surrogate that was saved without its checks."""
        available = isinstance(self.subject, Outputs) and self.decisions.assessment.own.checks.is_complete
        return self.decisions if available else None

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
