"""What an analysis returns."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from surrogate.answers.captions import Captions
from surrogate.answers.decisions import Decisions, read_quantiles
from surrogate.answers.events import Passing
from surrogate.answers.outputs import Outputs
from surrogate.answers.subject import Subject, Table
from surrogate.answers.values import Values
from surrogate.assessment.verdict import sentences
from surrogate.checks import check_count, listed
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.limits import Limit
from surrogate.derived.at_runs import with_derived
from surrogate.derived.definitions import check_names, read_derived
from surrogate.display.facts import decision_facts
from surrogate.display.presentation import output_position, plot, summarize
from surrogate.display.summary import featured_outputs
from surrogate.display.tables import result_text
from surrogate.errors import InputError, UnreliableResultWarning
from surrogate.inputs.changes import changed_inputs
from surrogate.inputs.limits import MAX_APART
from surrogate.methods.estimator import Estimator, estimator_of
from surrogate.results.deriving import NEEDS_RUNS, completed
from surrogate.results.for_salib import as_salib
from surrogate.results.many_limits import likeliest, passing_any
from surrogate.results.what_if import what_if_notes
from surrogate.runs.layout import Block

if TYPE_CHECKING:
    from matplotlib.figure import Figure

JSON_FORMAT = 1
_CURVE_COLUMNS = ("value", "mean", "low", "high")
_MOST_AT_ONCE = 12  # outputs whose main effects come unasked
_OF_EACH_OUTPUT = (
    *("output_names", "first_order", "total_order", "shapley", "second_order"),
    *("first_order_interval", "total_order_interval", "second_order_interval", "shapley_interval"),
    *("mean", "variance", "error", "reliable_outputs"),
)
_JSON_KEYS = (
    *("names", "reliable", "warnings", "notes", "runs", "failed", "reused", "checks", "failures"),
    *("unseen", "route", "method", "seed", "provenance", "labels", "units"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Values):
    """Sobol indices, and how far to trust them. docs/results.md lists the attributes."""

    warns: bool = False  # that the indices are not reliable, when they are first read

    __iter__ = None  # or Python would take it for a sequence of its outputs

    @classmethod
    def of(cls, decisions: Decisions, captions: Captions, **facts: Any) -> "Result":
        """facts: further fields."""
        runs = decisions.fit.runs
        return cls(Outputs(decisions), captions=captions.along(runs.layout, runs.output_names), **facts)

    @cached_property
    def table(self) -> Table:
        if self.warns and not self.subject.table.reliable:
            warn_unreliable([*self.subject.table.warnings, *self.study_warnings])
        return self.subject.table

    def _about(self, subject: Subject, **changes: Any) -> Self:
        return super()._about(subject, **{"warns": False} | changes)

    @cached_property
    def surrogate(self) -> Estimator:
        """The fitted model, with `predict` and `save`."""
        return estimator_of(self.decisions.assessment.own)

    def __getitem__(self, output: str | int) -> "Result":
        """The result for one output, series or field."""
        assessment = self._deciding.assessment
        if output in self.series and output not in self.output_names:
            block = self.series[str(output)]
            part, shape = assessment.only(block.columns, block), block.shape * (len(block.shape) > 1)
        else:
            part, shape = assessment.only(np.array([output_position(self, output)])), ()
        limits = tuple(each for each in self.limits if each[0] in part.fit.runs.output_names)
        warns = self.warns and "table" not in vars(self)
        return replace(
            self, subject=Outputs(Decisions(part)), limits=limits, systems=(), field_shape=shape, warns=warns
        )

    @property
    def axis(self) -> np.ndarray | None:
        """The points of a series that is this result's only output: its times or dates, or else 0, 1, 2 and so on."""
        if [block.shape for block in self.layout] != [(len(self.output_names),)]:
            return None
        return np.arange(len(self.output_names)) if self.layout[0].axis is None else self.layout[0].axis

    def quantile(self, q: Any, output: str | int | None = None) -> Estimate:
        """The output's value that is not exceeded with probability q, which may be an array. Along a series, a band."""
        levels, (columns, single) = read_quantiles(q), self._columns(output)
        found = self._deciding.quantile(levels, columns)
        return self._of_output(found, output, single)

    def probability(
        self, *, above: float | None = None, below: float | None = None, output: str | int | None = None
    ) -> Estimate:
        """Of the output lying above a limit, below one, or between both. Along a series, at each point.

        With no level, that any of the result's limits is passed, or any of those on `output`.
        """
        if above is None and below is None and self.limits:
            return self._passing_any(output).chance
        limit, (columns, single) = Limit.of(above, below), self._columns(output)
        found = self._deciding.probability(limit, columns)
        if single:
            found = replace(found, warnings=found.warnings + self._advice(found.warnings, limit, columns[0]))
        return self._of_output(found, output, single)

    def _advice(self, reasons: Sequence[str], limit: Limit, column: int) -> tuple[str, ...]:
        """Where more runs would help an answer about a limit, they help most if they are chosen for it."""
        if (self.output_names[column], limit) in self.limits or not any("Add runs" in each for each in reasons):
            return ()
        return ("Give this limit under limits, so that the study chooses runs for it.",)

    def _of_output(self, found: Estimate, output: str | int | None, single: bool) -> Estimate:
        shape = self.series[str(output)].shape if output in self.series else self.shape
        return found[0] if single else found.map(lambda each: each.reshape(*shape, *each.shape[1:]))

    def drivers(
        self, *, above: float | None = None, below: float | None = None, output: str | int | None = None
    ) -> "Result":
        """The result for that event: which inputs decide whether it happens. With no level, as for `probability`."""
        if above is None and below is None and self.limits:
            return announce(self._about(self._passing_any(output)))
        limit, column = Limit.of(above, below), self._column(output)
        self._deciding.distribution([column])  # which refuses a result that has none
        found = self.event(limit, column)
        return announce(replace(found, study_warnings=self._advice(found.warnings, limit, column)))

    @property
    def any_limit(self) -> Self | None:
        several = len(self.limits) > 1 and self.decided and len(self.decisions.fit.runs)
        return self._about(self._passing_any(None)) if several else None

    def _passing_any(self, output: str | int | None) -> Passing:
        if output is None:
            return passing_any(self, self.limits)
        own = [each.on_extreme for each in self.systems if each.members == output]
        if not (limits := own or [each for each in self.limits if each[0] == self.output_names[self._column(output)]]):
            raise InputError(f"there is no limit on {output!r}; give above or below")
        return passing_any(self, limits)

    def likeliest(self, output: str | None = None, top: int = 5) -> dict[str, Estimate]:
        """For a limit on many values, the chances of those that are likeliest to pass it, the largest first.

        output: the name or the pattern that it is on; by default all such limits. With several, each key has its level.
        """
        check_count("top", top)
        return likeliest(self, output, top)

    def derive(self, derived: Mapping[str, str | Callable[..., Any]]) -> "Result":
        """The result with these outputs added, from no new run. derived: as in `analyze`."""
        definitions = read_derived(derived)
        if not len(self._deciding.fit.runs):
            raise InputError(f"a derived output {NEEDS_RUNS}")
        check_names(definitions, self.inputs, self.output_names)
        decisions = completed(self.decisions, lambda runs: with_derived(runs, definitions))
        captions = self.captions.along(decisions.fit.runs.layout, decisions.fit.runs.output_names)
        return replace(self, subject=Outputs(decisions), captions=captions, field_shape=(), warns=True)

    def what_if(self, changes: Mapping[str, Any]) -> "Result":
        """The result with these inputs under other distributions, or fixed at a value, from the same runs.

        A `Joint` of some or all of the inputs also replaces the dependence among those. A fixed value moves the
        inputs that depend on it, and a new distribution does not. A chain of what-ifs is one with all their changes.
        """
        assessment = self._deciding.assessment.under(changed_inputs(self.inputs, changes))
        # That the runs do not cover these inputs is known at once, and the rest when the indices are read.
        varies, fit = assessment.fit.scaling.scale > 0, assessment.fit
        gaps = assessment.coverage.findings(varies) if len(fit.runs) else assessment.checks.gaps
        if fatal := [each for each in (*assessment.own.checks.faults, *gaps) if each.fatal]:
            warn_unreliable(sentences(fatal, self.output_names))
        notes = what_if_notes(fit.inputs, assessment.inputs)
        return replace(
            self, subject=Outputs(Decisions(assessment)), study_warnings=(), study_notes=notes, warns=not fatal
        )

    def fixable(self, share: float | None = None) -> list[str]:
        """The largest set of inputs whose joint total index is at most this share for every output, at 95%.

        share: by default the study's `fixable`, or else 0.01.
        """
        return self._deciding.fixable(self.fixable_share if share is None else share)[0]

    def halved(self, output: str | int | None = None) -> dict[str, Estimate]:
        """For each leading input, the share by which the output's sd would fall if its spread were halved."""
        return self._deciding.halved(self._column(output))

    def main_effects(self, output: str | int | None = None) -> pd.DataFrame:
        """The `mean` of the output at each `value` of each `input`, with its band from `low` to `high`.

        With several outputs it holds them all, under the column `output`, unless one is named.
        """
        if output is None and 1 < len(self.output_names) <= _MOST_AT_ONCE:
            frames = {name: self.main_effects(name) for name in self.output_names}
            return pd.concat(frames, names=["output"]).reset_index(0).reset_index(drop=True)
        if (curves := self.subject.main_effects(self._column(output))) is None:
            raise InputError("main effects belong to one output; ask the full result")
        frames = {name: pd.DataFrame(dict(zip(_CURVE_COLUMNS, curves[name], strict=True))) for name in curves}
        return pd.concat(frames, names=["input"]).reset_index(0).reset_index(drop=True)

    def sample(self, n: int, seed: int = 0) -> pd.DataFrame:
        """Inputs drawn from their distribution, with predicted outputs. Unlike `x` and `y`, it is a fair sample."""
        return self._deciding.sample(n, seed)

    @property
    def _deciding(self) -> Decisions:
        if not isinstance(self.subject, Outputs):
            raise InputError("this is the result of an event or of outputs together; ask the full result")
        return self.decisions

    def _columns(self, output: str | int | None) -> tuple[list[int], bool]:
        """The positions of one output or of a series, and whether it is the first."""
        names = self.output_names
        if output is None and len(names) > 1:
            if len(bases := {name.partition("[")[0] for name in names}) > 1:
                raise InputError(f"there are several outputs; name one with output=, from {listed(sorted(bases), 10)}")
            return list(range(len(names))), False
        if isinstance(output, str) and output not in names and output in self.series:
            return self.series[output].columns.tolist(), False
        return [output_position(self, 0 if output is None else output)], True

    def _column(self, output: str | int | None) -> int:
        columns, single = self._columns(output)
        if not single:
            raise InputError(
                f"this is for one point of a series; name it, as in output={self.output_names[columns[-1]]!r}"
            )
        return columns[0]

    def interactions(self, output: str | int | None = None) -> Any:
        """(names, share of the variance) for sets of inputs of any size, largest first.

        With several outputs it gives a dict of such lists, unless `output` names one.
        """
        if output is not None or not self.several:
            return self.subject.interactions(0 if output is None else output_position(self, output))
        return {name: self.subject.interactions(position) for position, name in enumerate(self.output_names)}

    def to_dict(self) -> dict[str, Any]:
        """The attributes as strict JSON types, with None for NaN, and without the runs or the surrogate.

        Past 20,000 outputs, the arrays over all outputs are None, and `aggregates` and `outputs` stand in for them.
        """
        if self.field_shape:
            return self.flat.to_dict()
        large = len(self.output_names) > MAX_APART
        left_out = _OF_EACH_OUTPUT if large else ()
        series = {
            block.name: {"start": block.start, "step": block.step, "shape": block.shape, "axis": _axis(block)}
            for block in self.layout
        }
        single = {self.output_names[k]: self[k].to_dict() for k in featured_outputs(self)} if large else None
        return {
            "format_version": JSON_FORMAT,
            **{key: None if key in left_out else plain(getattr(self, key)) for key in (*_OF_EACH_OUTPUT, *_JSON_KEYS)},
            **plain(decision_facts(self, of_each=not large)),
            "aggregated": self.aggregated and self.aggregated.to_dict(),
            "series": plain(series),
            "aggregates": {name: each.to_dict() for name, each in self.aggregates.items()},
            "outputs": single,
            "dependence": self.inputs.dependence,
            "noise": None if large else self.noise and self.noise.to_dict(),
        }

    def to_salib(self) -> Any:
        """SALib's result, with the keys S1, ST, S2 and their _conf; with several outputs, a dict of them."""
        return as_salib(self.flat)

    def plot(
        self,
        kind: str = "indices",
        *,
        output: str | int | None = None,
        top: int | None = None,
        time: Sequence[Any] | np.ndarray | pd.Series | None = None,
        points: Any = None,
    ) -> "Figure":
        """Draw the "indices", "interactions", main "effects", "distribution", "fit", "time", "field" or all "outputs".

        output: one output by name or position; for "time" and "field", the name of a series or a field.
        top: how many inputs to show. time: the axis of a series, one value for each of its points.
        points: (values, 2), where the values of a field on a mesh lie.
        """
        return plot(self.flat, kind, output=output, top=top, time=time, points=points)

    def report(self, path: str | Path, *, time: Sequence[Any] | np.ndarray | pd.Series | None = None) -> Path:
        """Write one self-contained HTML file, and return its path. time: as for `plot`."""
        from surrogate.display.reporting import report_page

        page = report_page(self.flat, time)
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
        return path

    def __repr__(self) -> str:
        return result_text(summarize(self.flat))

    def _repr_html_(self) -> str:
        from surrogate.display.pages import notebook_html

        return notebook_html(summarize(self.flat))


def announce(result: Result) -> Result:
    if not result.reliable:
        warn_unreliable(result.warnings)
    return result


def warn_unreliable(reasons: Sequence[str]) -> None:
    """Issue the Python warning that goes with an unreliable result, at the user's own line."""
    package, level, frame = str(Path(__file__).parents[1]), 1, inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(" ".join(["The indices are not reliable.", *reasons]), UnreliableResultWarning, level)


def _axis(block: Block) -> np.ndarray | None:
    return block.axis if block.axis is None or block.axis.dtype.kind in "iuf" else block.axis.astype(str)


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, np.ndarray | np.generic | float):
        array: Any = np.asarray(value)
        return (np.where(np.isfinite(array), array, np.array(None)) if array.dtype.kind == "f" else array).tolist()
    return value
