"""A study file and the flags, joined into a model, its inputs and the options."""

from argparse import Namespace
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from surrogate.cli.arguments import directory_of
from surrogate.cli.questions import flagged_derived, flagged_limits, flagged_share
from surrogate.cli.study_file import StudyFile, read_study
from surrogate.derived.definitions import merged
from surrogate.errors import InputError, located
from surrogate.inputs import Inputs
from surrogate.methods.adaptive import AdaptiveFeatures
from surrogate.simulators.command import Command
from surrogate.simulators.source_model import SourceModel
from surrogate.studies.options import Options
from surrogate.studies.remembered import REMEMBERED
from surrogate.studies.study import Study

_FLAGS = ("runs", "seed", "method", "tolerance", "batch_size", "workers", "timeout", "missing")
_SWITCHES = ("vectorized", "keep_runs", "retry_failed")


@dataclass(frozen=True)
class Settings:
    file: StudyFile
    inputs: Inputs
    model: Command | SourceModel | None
    options: Options
    directory: Path

    @property
    def runs_here(self) -> bool:
        return self.model is not None and (not isinstance(self.model, Command) or bool(self.model.steps))

    def open(self) -> AbstractContextManager[Study]:
        """For runs that are done elsewhere."""
        return Study.open(self.directory, self.inputs, self.options, self.model.fingerprint() if self.model else None)


def read_settings(args: Namespace, with_model: bool = True) -> Settings:
    """A flag wins over the file. Without the model, none of its files is opened."""
    file = read_study(args.study)
    directory = directory_of(args)
    options = {**file.options, **{key: value for key, value in (file.model or {}).items() if key in _FLAGS + _SWITCHES}}
    options |= {name: value for name in _FLAGS if (value := getattr(args, name, None)) is not None}
    options |= {name: True for name in _SWITCHES if getattr(args, name, False)}
    options["fixable"] = flagged_share(args) or options.get("fixable")
    options["in_study_file"] = tuple(name for name in REMEMBERED if name in file.options)
    if flagged := flagged_limits(args):
        options["limits"] = (*options.get("limits", ()), *flagged)
    if derived := flagged_derived(args):
        options["derived"] = merged(options.get("derived", ()), derived)
    if (transform := options.pop("transform", "auto")) != "auto":
        if str(options.get("method", "auto")).strip().lower() != "auto":
            raise InputError(f"transform is for the method auto, not {options['method']} ({file.path}); leave one out")
        options["method"] = AdaptiveFeatures(transform=transform, random_state=None)
    inputs, model = regrouped(file.inputs, args), _model(file) if with_model else None
    return Settings(file, inputs, model, Options(**options, directory=directory), directory)


def _model(file: StudyFile) -> Command | SourceModel | None:
    if (table := file.model) is None:
        return None
    with located(after=f" ({file.path})"):
        if "python" in table:
            return SourceModel(table["python"], file.path.parent, table.get("files", ()))
        given = {key: table[key] for key in ("templates", "files", "keep") if key in table}
        return Command(table.get("command"), outputs=file.outputs, base=file.path.parent, **given)


def regrouped(inputs: Inputs, args: Namespace) -> Inputs:
    if not (flags := getattr(args, "group", None)):
        return inputs
    groups: dict[str, list[str]] = {}
    for flag in flags:
        name, equals, members = flag.partition("=")
        if not name.strip() or not equals:
            raise InputError(f"--group takes a name and its inputs, as in --group material=E1,E2, got {flag!r}")
        groups.setdefault(name.strip(), []).extend(member.strip() for member in members.split(","))
    moved = {member for members in groups.values() for member in members}
    for name, before in inputs.group_members.items():
        if rest := [member for member in before if member not in moved]:
            groups.setdefault(name, []).extend(rest)
    return inputs.grouped(groups)
