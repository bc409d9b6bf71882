"""An outside program as a model."""

import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from surrogate.errors import InputError, StudyError
from surrogate.simulators.case import Case, PathLike, gather
from surrogate.simulators.code_digests import code_digests
from surrogate.simulators.command_job import CommandJob, remove_folder
from surrogate.simulators.fingerprint import Fingerprint, file_digest, stamp, text_digest
from surrogate.simulators.model import ACTIVE_FOLDERS, RUN_FOLDERS, Kind
from surrogate.simulators.outcome import SINGLE_OUTPUT
from surrogate.simulators.readers import STDERR, STDOUT, as_readers
from surrogate.simulators.templates import inputs_used

if TYPE_CHECKING:
    from surrogate.inputs import Inputs

OUTPUTS_PART = "how outputs are read"
_SCRIPTS = (".py", ".sh", ".jl", ".m", ".r", ".pl", ".rb", ".js", ".jar", ".tcl", ".lua", ".awk")
_WINDOWS_PROGRAMS = (".exe", ".com", ".bat", ".cmd", ".ps1", ".vbs")


class Command:
    """An outside program as a model. Each run gets a folder of its own, and no shell is involved.

    command: the program and its arguments, or a list of such lists for several steps.
        None describes folders that are only ever run elsewhere.
    templates: files copied into the folder with `{{ name }}` filled in, as it is in the command.
    files: files or whole folders, copied as they are.
    outputs: name to `{"pattern": regex, "file": path}`, or for a table to `{"column": name or position, "file":
        path}` with any of `row`, `axis` and `at`. By default, the last line printed, as a number or as JSON.
    keep: also keep the folders of good runs.
    base: where relative paths start; by default the current directory.
    """

    kind: Kind = "program"

    def __init__(
        self,
        command: Sequence[Any] | None,
        *,
        templates: Sequence[PathLike] = (),
        files: Sequence[PathLike] = (),
        outputs: Mapping[str, Any] | None = None,
        keep: bool = False,
        base: PathLike = ".",
    ) -> None:
        self.steps = [] if command is None else _as_steps(command)
        self.templates = [templates] if isinstance(templates, str | os.PathLike) else list(templates)
        self.files = [files] if isinstance(files, str | os.PathLike) else list(files)
        self.readers = as_readers(outputs)
        self.keep = keep
        self.base = Path(base).absolute()
        self.case()

    @property
    def description(self) -> str:
        return "; ".join(" ".join(step) for step in self.steps)

    def __repr__(self) -> str:
        return f"Command({self.steps[0] if len(self.steps) == 1 else self.steps!r})"

    def __call__(self, **values: object) -> Any:
        """One run, to try the command out. If it fails, its folder is kept and named."""
        self.unused_inputs(list(values))
        root = Path(tempfile.mkdtemp(prefix="surrogate-"))
        outcome = self._job(list(values), None, root / "active", root).run([1], [list(values.values())])[0]
        if not outcome.usable:
            raise StudyError(f"{outcome.cause}\n{outcome.detail}")
        if not self.keep:
            remove_folder(root)
        return dict(outcome.values.items()) if outcome.several else outcome.values[SINGLE_OUTPUT]

    def case(self) -> Case:
        results = {reader.file for reader in self.readers.values()}
        return gather(self.base, self.templates, self.files, {STDOUT, STDERR, *results})

    def check(self, inputs: "Inputs", vectorized: bool) -> list[str]:
        if vectorized:
            raise InputError("an outside program does one run at a time, so it cannot be vectorized")
        unused = self.unused_inputs(inputs.names)
        return [f"The program never sees {', '.join(unused)}: no template or argument takes it."] if unused else []

    def unused_inputs(self, names: Sequence[str]) -> list[str]:
        """Check every placeholder, and list the inputs that never reach the program."""
        used = set()
        for place, source in self.case().templates.items():
            used |= inputs_used(source.read_bytes(), names, f"template {place}")
        for argument in chain(*self.steps):
            used |= inputs_used(os.fsencode(argument), names, f"command argument {argument!r}")
        if names and not used:
            raise InputError(
                f"no input reaches the program: write {{{{ {names[0]} }}}} in the command or in a file under templates"
            )
        return [name for name in names if name not in used]

    def contents_digest(self) -> str:
        """Of all that goes into a run's folder."""
        return text_digest(repr(sorted(self._contents(self.case()).items())))

    def _contents(self, case: Case) -> dict[str, str]:
        sources = {place: path for place, path in {**case.files, **case.templates}.items() if path.is_file()}
        return {
            "the command": text_digest(repr(self.steps)),
            "the list of files": text_digest(repr((sorted(sources), sorted(case.templates)))),
            **{place: file_digest(path) for place, path in sources.items()},
        }

    def fingerprint(self) -> Fingerprint:
        case = self.case()
        marks = [(name, reader.decimal) for name, reader in sorted(self.readers.items()) if reader.decimal]
        parts = {**self._contents(case), OUTPUTS_PART: text_digest(repr([*sorted(self.readers.items()), *marks]))}
        in_place, opaque = {}, []
        for written, step in zip(self.steps, self.located_steps(case), strict=True):
            if not step[0].startswith(".") and (program := shutil.which(step[0])):
                in_place[f"the program {written[0]}"] = Path(program)
            for path in map(Path, filter(os.path.isfile, filter(os.path.isabs, step[1:]))):
                # Any other file may as well be a log that the program writes to.
                if path.suffix.lower() in _SCRIPTS or _is_program(path):
                    in_place[str(path)] = path
                else:
                    opaque.append(f"{path} (not listed under files)")
        parts |= {name: file_digest(path) for name, path in in_place.items()}
        code = code_digests([*in_place.values(), *case.files.values(), *case.templates.values()])
        stamps = {path: stamp(path) for path in in_place.values()}
        return Fingerprint("command", parts, opaque, stamps=stamps, code=code)

    def located_steps(self, case: Case) -> list[list[str]]:
        """The steps, with each program as it is reached from a run's folder."""
        steps: list[list[str]] = []
        for program, *arguments in self.steps:
            # Windows also searches the current folder, where it would find the template and not its filled copy.
            if os.path.dirname(program) or not os.path.isabs(shutil.which(program) or ""):
                place = PureWindowsPath(os.path.normpath(program)).as_posix()  # as places are written
                if place in {**case.files, **case.templates}:
                    program = f"./{place}"
                elif (self.base / program).is_file() and (not steps or not program.startswith(("./", ".\\"))):
                    program = str(self.base / program)  # but a later ./program may be built by an earlier step
            steps.append([program, *arguments])
        return steps

    def job(self, inputs: "Inputs", vectorized: bool, timeout: float | None, directory: Path) -> CommandJob:
        return self._job(inputs.names, timeout, directory / ACTIVE_FOLDERS, directory / RUN_FOLDERS)

    def _job(self, names: Sequence[str], timeout: float | None, active: Path, kept: Path) -> CommandJob:
        if not self.steps:
            raise InputError(
                "the model has no command to run; give it one, or hand the runs out with `surrogate sample`"
            )
        case = self.case()
        steps = self.located_steps(case)
        copy = case.snapshot(active / "case")
        return CommandJob(tuple(names), steps, copy, self.readers, self.keep, timeout, self.base, active, kept)


def _is_program(path: Path) -> bool:
    if sys.platform == "win32":  # where every file passes for executable
        return path.suffix.lower() in _WINDOWS_PROGRAMS
    return os.access(path, os.X_OK)


def _as_steps(command: Any) -> list[list[str]]:
    if isinstance(command, str):
        raise InputError(f"command must be a list, as no shell splits it: write {command.split()!r}")
    if not isinstance(command, Sequence) or not command:
        raise InputError(f"command must be a list of a program and its arguments, got {command!r}")
    steps = command if all(isinstance(step, list | tuple) for step in command) else [command]
    for step in steps:
        if not step or not all(isinstance(argument, str | os.PathLike | int | float) for argument in step):
            raise InputError(f"each step of a command is a list of a program and its arguments, got {step!r}")
    return [[str(argument) for argument in step] for step in steps]
