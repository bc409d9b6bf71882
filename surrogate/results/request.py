"""What a user asks of a result beside its indices: limits, inputs to fix, labels and units."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from surrogate.answers.captions import Captions
from surrogate.answers.decisions import Decisions
from surrogate.checks import listed
from surrogate.decisions.limits import ONLY_OUTPUT, Limits, read_limits
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.planning.goal import Goal
from surrogate.planning.goals import FixingGoal, IndexGoal, LimitGoal
from surrogate.results.result import Result
from surrogate.runs.layout import with_named_series
from surrogate.runs.places import Place


@dataclass(frozen=True)
class Request:
    limits: Limits = ()
    captions: Captions = field(default_factory=Captions)
    fixable: float | None = None  # the share of the variance that inputs which are fixed may have had

    @classmethod
    def of(cls, limits: Any, labels: Any, units: Any, fixable: float | None = None) -> "Request":
        return cls(read_limits(limits), Captions.of(labels, units), fixable)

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
        self.check(decisions.inputs, decisions.fit.runs.output_names)
        result = Result.of(decisions, self.captions, **facts)
        for goal in self.goals:
            result = goal.answer(result)
        return result

    def within(self, inputs: Inputs, outputs: Sequence[str], more: Limits) -> "Request":
        """Those of a study file that concern a table with some of its outputs, and further limits."""
        names = {*inputs.names, *inputs.groups, *outputs, *(name.partition("[")[0] for name in outputs)}
        limits = (*(each for each in self.limits if each[0] in outputs or _is_place(each[0], outputs)), *more)
        names.update(name for name, _ in limits)
        texts = self.captions.labels, self.captions.units
        labels, units = ({name: each[name] for name in each.keys() & names} for each in texts)
        return Request(limits, Captions(labels, units), self.fixable)

    def check(self, inputs: Inputs, outputs: Sequence[str] | None, whole_series: bool = True) -> None:
        """outputs: their names, or None until a run has shown them. whole_series: else a name may yet get points."""
        series = {name.partition("[")[0] for name in outputs or ()}
        for name, _ in self.limits:
            if outputs is None and name in inputs.names:
                raise InputError(f"the limit on {name!r}: that is an input; a limit is on an output")
            if name == ONLY_OUTPUT and len(outputs or ()) > 1:
                raise InputError(f"a limit must name its output, one of {listed(map(repr, outputs or ()), 10)}")
            if (
                outputs is None
                or name in (*outputs, ONLY_OUTPUT)
                or (not whole_series and name.partition("[")[0] in series)
                or _is_place(name, outputs, may_get_points=not whole_series)
            ):
                continue
            advice = (
                "it is a series; name one of its points, or return its maximum as an output of its own"
                if name in series
                else f"there is no such output; the outputs are {listed(map(repr, outputs), 10)}"
            )
            raise InputError(f"the limit on {name!r}: {advice}")
        for name in self.captions.names if outputs is not None else ():
            known = {*inputs.names, *inputs.groups, *(outputs or ()), *self.limited}
            if name.partition("[")[0] not in series and name not in known:
                raise InputError(
                    f"a label or unit is given for {name!r}, which is no input or output; there are "
                    f"{listed(map(repr, [*inputs.names, *dict.fromkeys(sorted(series))]), 20)}"
                )


def _is_place(name: str, outputs: Sequence[str], may_get_points: bool = False) -> bool:
    """Whether it has the form T(0.65), where T is a series among these outputs."""
    if (place := Place.of(name)) is None:
        return False
    return (may_get_points and place.series in outputs) or bool(place.block_in(with_named_series((), outputs)))
