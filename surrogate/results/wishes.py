"""What the user wants a result to show, beside its indices."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

from surrogate.checks import listed
from surrogate.decisions.limits import Limits, read_limits
from surrogate.display.captions import Captions
from surrogate.errors import InputError
from surrogate.inputs import Inputs

ONLY_OUTPUT = ""  # stands for its name in a limit from the command line


@dataclass(frozen=True)
class Wishes:
    limits: Limits = ()
    captions: Captions = field(default_factory=Captions)
    fixable: float | None = None  # the share of the variance that inputs which are fixed may have had

    @classmethod
    def of(cls, limits: Any, labels: Any, units: Any, fixable: float | None = None) -> "Wishes":
        return cls(read_limits(limits), Captions.of(labels, units), fixable)

    def fields(self, inputs: Inputs, outputs: Sequence[str]) -> dict[str, Any]:
        """Of a Result."""
        share = {} if self.fixable is None else {"fixable_share": float(self.fixable)}
        return {"limits": self.named_limits(inputs, outputs), "captions": self.captions, **share}

    def named_limits(self, inputs: Inputs, outputs: Sequence[str]) -> Limits:
        self.check(inputs, outputs)
        return tuple(dict.fromkeys((name or outputs[0], limit) for name, limit in self.limits))

    def within(self, inputs: Inputs, outputs: Sequence[str], more: Limits) -> "Wishes":
        """Those of a study file that concern a table with some of its outputs, and further limits."""
        names = {*inputs.names, *inputs.groups, *outputs, *(name.partition("[")[0] for name in outputs)}
        labels, units = ({name: each[name] for name in each.keys() & names} for each in astuple(self.captions))
        limits = (*(each for each in self.limits if each[0] in outputs), *more)
        return Wishes(limits, Captions(labels, units), self.fixable)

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
            ):
                continue
            advice = (
                "it is a series; name one of its points, or return its maximum as an output of its own"
                if name in series
                else f"there is no such output; the outputs are {listed(map(repr, outputs), 10)}"
            )
            raise InputError(f"the limit on {name!r}: {advice}")
        for name in self.captions.names if outputs is not None else ():
            if name.partition("[")[0] not in series and name not in {*inputs.names, *inputs.groups, *(outputs or ())}:
                raise InputError(
                    f"a label or unit is given for {name!r}, which is no input or output; there are "
                    f"{listed(map(repr, [*inputs.names, *dict.fromkeys(sorted(series))]), 20)}"
                )
