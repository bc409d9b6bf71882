"""What a study asks of a model, of whichever kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from surrogate.simulators.fingerprint import Fingerprint
from surrogate.simulators.outcome import Outcome

if TYPE_CHECKING:  # workers import this module, and should start at once
    from surrogate.inputs import Inputs

RUN_FOLDERS, ACTIVE_FOLDERS = "run-folders", "in-flight"  # in a study's directory
# A function lives in the user's session, and may change it. A file gets a process of its own, since it may crash,
# print or change directory. A program is a process already, and keeps its own timeout.
Kind = Literal["function", "file", "program"]


class Job(Protocol):
    """A model, ready to run."""

    def check(self) -> None:
        """Load what is needed, and raise if no run could succeed."""

    def run(self, numbers: Sequence[int], rows: Sequence[Sequence[object]]) -> list[Outcome]:
        """One outcome for each row, or a single failure of them all. It raises only to stop the study."""


class Model(Protocol):
    kind: Kind

    @property
    def description(self) -> str: ...

    def check(self, inputs: "Inputs", vectorized: bool) -> list[str]:
        """Refuse what can be refused without a run. Returns remarks for the user."""

    def fingerprint(self) -> Fingerprint: ...

    def job(self, inputs: "Inputs", vectorized: bool, timeout: float | None, directory: Path) -> Job: ...
