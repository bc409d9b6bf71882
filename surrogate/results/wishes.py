"""What the user wants a result to show, beside its indices."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from surrogate.checks import listed
from surrogate.decisions.limits import Limits, read_limits
from surrogate.display.captions import Captions
from surrogate.errors import InputError
from surrogate.inputs import Inputs


@dataclass(frozen=True)
class Wishes:
    limits: Limits = ()
    captions: Captions = field(default_factory=Captions)

    @classmethod
    def of(cls, limits: Any, labels: Any, units: Any) -> "Wishes":
        return cls(read_limits(limits), Captions.of(labels, units))

    @property
    def fields(self) -> dict[str, Any]:
        """Of a Result."""
        return {"limits": self.limits, "captions": self.captions}

    def check(self, inputs: Inputs, outputs: Sequence[str] | None, whole_series: bool = True) -> None:
        """outputs: their names, or None until a run has shown them. whole_series: else a name may yet get points."""
        series = {name.partition("[")[0] for name in outputs or ()}
        for name, _ in self.limits:
            if outputs is None and name in inputs.names:
                raise InputError(f"the limit on {name!r}: that is an input; a limit is on an output")
            if outputs is None or name in outputs or (not whole_series and name.partition("[")[0] in series):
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
