"""A Python function of the user's session as a model."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surrogate.errors import InputError
from surrogate.simulators.command import Command
from surrogate.simulators.fingerprint import Fingerprint
from surrogate.simulators.function_fingerprint import fingerprint_function
from surrogate.simulators.model import Kind, Model
from surrogate.simulators.python_job import PythonJob
from surrogate.simulators.source_model import SourceModel

if TYPE_CHECKING:
    from surrogate.inputs import Inputs


class FunctionModel:
    kind: Kind = "function"

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise InputError(f"the model must be a function or a Command, got {function!r:.80}")
        self.function, self.description = function, getattr(function, "__qualname__", type(function).__name__)

    def load(self) -> Callable[..., Any]:
        return self.function

    def check(self, inputs: "Inputs", vectorized: bool) -> list[str]:
        PythonJob.of(self.load, inputs, vectorized).check()
        return []

    def fingerprint(self) -> Fingerprint:
        return fingerprint_function(self.function)

    def job(self, inputs: "Inputs", vectorized: bool, timeout: float | None, directory: Path) -> PythonJob:
        return PythonJob.of(self.load, inputs, vectorized)


def as_model(model: Any) -> Model:
    return model if isinstance(model, Command | SourceModel) else FunctionModel(model)
