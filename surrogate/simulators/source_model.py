"""A function in a file, as a study file names it: "model.py:simulate"."""

import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surrogate.errors import InputError
from surrogate.simulators.case import PathLike, gather
from surrogate.simulators.code_digests import code_digests
from surrogate.simulators.fingerprint import Fingerprint, file_digest, stamp, text_digest
from surrogate.simulators.model import Kind
from surrogate.simulators.python_job import PythonJob
from surrogate.simulators.user_modules import ModuleFile, imported_names, serve_modules, user_modules

if TYPE_CHECKING:
    from surrogate.inputs import Inputs

_MODULE_NAME = "__model__"
_loading = threading.Lock()


class SourceModel:
    """Holds the text of the file, and of the user's modules that it imports, as they were when it was made.

    Workers run that text. So an edit during a study, a stale bytecode cache, or a cluster worker that imported an
    earlier version cannot mix two models under one fingerprint.
    """

    kind: Kind = "file"

    def __init__(self, reference: str, base: Path, files: Sequence[PathLike] = ()) -> None:
        file, _, self.function = reference.rpartition(":")
        if not file or not all(map(str.isidentifier, self.function.split("."))):
            raise InputError(f'python must name a file and a function, as in "model.py:simulate", got {reference!r}')
        self.description, path = reference, (base / file).absolute()
        if not path.is_file():
            raise InputError(f"the model's file {path} does not exist; paths are relative to the study file")
        self.main = ModuleFile(path, path.read_bytes())
        try:
            imports = list(imported_names(self.main.content))
        except SyntaxError as error:
            raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
        self.helpers = user_modules(imports, [str(path.parent)])
        data = {place: file for place, file in gather(base, (), files, ()).files.items() if file.is_file()}
        self._fingerprint = Fingerprint(
            "Python file",
            {
                "the choice of function": text_digest(f"{path.name}:{self.function}"),
                "the list of files": text_digest(repr(sorted(data))),
                path.name: text_digest(self.main.content),
                **{f"the module {name}": text_digest(module.content) for name, module in self.helpers.items()},
                **{place: file_digest(file) for place, file in data.items()},
            },
            stamps={file: stamp(file) for file in data.values()},
            code=code_digests(data.values(), [module.content for module in (self.main, *self.helpers.values())]),
        )

    def check(self, inputs: "Inputs", vectorized: bool) -> list[str]:
        return []  # the file is run only in a worker, whose job checks it

    def job(self, inputs: "Inputs", vectorized: bool, timeout: float | None, directory: Path) -> PythonJob:
        return PythonJob.of(self.load, inputs, vectorized)

    def fingerprint(self) -> Fingerprint:
        return self._fingerprint

    def load(self) -> Callable[..., Any]:
        """Run the file, once in each process, and return the function."""
        identity = (self.main.path, self._fingerprint.digest)
        with _loading:
            if getattr(sys.modules.get(_MODULE_NAME), "__identity__", None) != identity:
                self._import()
                sys.modules[_MODULE_NAME].__dict__["__identity__"] = identity
            function: Any = sys.modules[_MODULE_NAME]
        for attribute in self.function.split("."):
            function = getattr(function, attribute, None)
        if not callable(function):
            raise InputError(f"{self.main.path} defines no function {self.function!r}")
        return function

    def _import(self) -> None:
        sources = {name: module for name, module in self.helpers.items() if module.is_source}
        serve_modules({**sources, _MODULE_NAME: self.main})
        sys.path.insert(0, str(self.main.path.parent))
        try:
            import_module(_MODULE_NAME)
        except (Exception, SystemExit) as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__)[2:] if frame.filename[0] != "<"]
            story = "".join(traceback.format_list(frames) + traceback.format_exception_only(error)).rstrip()
            raise InputError(f"{self.main.path} cannot be imported:\n{story}") from None
