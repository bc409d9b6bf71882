"""What a user asks of a result beside its indices: derived outputs, limits, inputs to fix, labels and units."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from surrogate.answers.captions import Captions
from surrogate.answers.decisions import Decisions
from surrogate.checks import listed
from surrogate.decisions.limits import ONLY_OUTPUT, Limits, read_limits
from surrogate.decisions.systems import systems_among
from surrogate.derived.at_runs import with_derived
from surrogate.derived.definitions import Definitions, check_names, merged, read_derived
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.planning.goal import Goal
from surrogate.planning.goals import FixingGoal, IndexGoal, LimitGoal
from surrogate.results.result import Result
from surrogate.runs.at_places import with_places
from surrogate.runs.layout import columns_named, with_named_series
from surrogate.runs.places import Place
from surrogate.runs.runs import Runs


@dataclass(frozen=True)
class Request:
    limits: Limits = ()
    captions: Captions = field(default_factory=Captions)
    fixable: float | None = None  # the share of the variance that inputs which are fixed may have had
    derived: Definitions = ()

    @classmethod
    def of(cls, limits: Any, labels: Any, units: Any, derived: Any = None, fixable: float | None = None) -> "Request":
        return cls(read_limits(limits), Captions.of(labels, units), fixable, read_derived(derived))

    def extended(self, runs: Runs) -> Runs:
        """With the derived outputs, and with the one that decides each limit on many values."""
        runs = with_places(with_derived(runs, self.derived), self.limited)
        for system in systems_among(self.limits, runs) if runs.good.any() else ():
            runs = system.added_to(runs)
        return runs

    @property
    def limited(self) -> list[str]:
        """The names that the limits are on."""
        return list(dict.fromkeys(name for name, _ in self.limits))

    @property
    def goals(self) -> list[Goal]:
        """In the order in which they get runs."""
        limits = [LimitGoal(self.limits)] if self.limits else []
        return [*limits, IndexGoal(), *([] if self.fixable is None else [FixingGoal(float(self.fixable))])]

    def result(self, decisions: Decisions, **facts: Any) -> Result:
        """With every goal's answer. facts: the fields of a Result that only the study or the table knows."""
        result = Result.of(decisions, self.captions, **facts)
        for goal in self.goals:
            result = goal.answer(result)
        return result

    def within(self, inputs: Inputs, outputs: Sequence[str], more: "Request") -> "Request":
        """What concerns a table with some of a study's outputs, and further limits and derived outputs."""
        derived: Definitions = ()
        for definition in self.derived:
            with suppress(InputError):
                check_names((*derived, definition), inputs, outputs)
                derived += (definition,)
        derived = merged(derived, more.derived)
        outputs = [*outputs, *(each.name for each in derived)]
        names = {*inputs.names, *inputs.groups, *outputs, *(name.partition("[")[0] for name in outputs)}
        limits = (*(each for each in self.limits if _is_among(each[0], outputs)), *more.limits)
        names.update(name for name, _ in limits)
        texts = self.captions.labels, self.captions.units
        labels, units = ({name: each[name] for name in each.keys() & names} for each in texts)
        return Request(limits, Captions(labels, units), self.fixable, derived)

    def check(self, inputs: Inputs, outputs: Sequence[str] | None, whole_series: bool = True) -> None:
        """outputs: their names, or None until a run has shown them. whole_series: else a name may yet get points."""
        check_names(self.derived, inputs, outputs, whole_series)
        derived = [each.name for each in self.derived]
        outputs = None if outputs is None else [*outputs, *derived]
        series = {name.partition("[")[0] for name in outputs or ()}
        for name, _ in self.limits:
            if outputs is None and name in inputs.names:
                raise InputError(f"the limit on {name!r}: that is an input; a limit is on an output")
            if name == ONLY_OUTPUT and len(outputs or ()) > 1:
                raise InputError(f"a limit must name its output, one of {listed(map(repr, outputs or ()), 10)}")
            whole = place.series if (place := Place.of(name)) else name.partition("[")[0]
            may_get_points = whole in derived or (not whole_series and whole in series)
            if not (outputs is None or name == ONLY_OUTPUT or may_get_points or _is_among(name, outputs)):
                names = listed(map(repr, outputs), 10)
                raise InputError(f"the limit on {name!r}: there is no such output; the outputs are {names}")
        for name in self.captions.names if outputs is not None else ():
            known = {*inputs.names, *inputs.groups, *(outputs or ()), *self.limited}
            if name.partition("[")[0] not in series and name not in known:
                raise InputError(
                    f"a label or unit is given for {name!r}, which is no input or output; there are "
                    f"{listed(map(repr, [*inputs.names, *dict.fromkeys(sorted(series))]), 20)}"
                )


def _is_among(name: str, outputs: Sequence[str]) -> bool:
    """Whether it names one of these outputs, a series of them, a place on that such as T(0.65), or a pattern."""
    if name in outputs:
        return True
    series, place = with_named_series((), outputs), Place.of(name)
    return bool(len(columns_named(name, outputs, series)) or (place and place.block_in(series)))
