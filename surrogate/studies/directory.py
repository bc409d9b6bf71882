"""Where a study's runs are kept, and how they are handed back when it is cut short."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from surrogate.inputs import Inputs
from surrogate.simulators.command_job import remove_folder
from surrogate.simulators.fingerprint import Fingerprint
from surrogate.simulators.model import RUN_FOLDERS
from surrogate.studies.options import Options
from surrogate.studies.reporter import Reporter
from surrogate.studies.study import Study


@contextmanager
def open_to_run(inputs: Inputs, options: Options, model: Fingerprint, reporter: Reporter) -> Iterator[Study]:
    """In the user's directory, or a temporary one that is removed unless it holds something that they may want."""
    temporary = options.directory is None
    path = Path(options.directory or tempfile.mkdtemp(prefix="surrogate-")).expanduser().absolute()
    wanted = not temporary
    try:
        with Study.open(path, inputs, options, model) as study:
            try:
                yield study
            except BaseException as error:
                with suppress(Exception):  # the first error is the one to report
                    wanted |= _hand_back(error, study, temporary)
                raise
        if temporary and any((path / RUN_FOLDERS).glob("*")):
            reporter.say(f"The folders of runs that failed or were to be kept are in {path / RUN_FOLDERS}.")
    finally:
        if not wanted and not any((path / RUN_FOLDERS).glob("*")):
            remove_folder(path)


def _hand_back(error: Any, study: Study, temporary: bool) -> bool:
    """Hang the finished runs on the exception. Returns whether any of them is good."""
    runs = study.as_runs([run for run in study.store.runs() if run.outcome is not None])
    error.directory, error.runs = study.directory, runs.to_frame()
    error.x, error.y = runs.inputs.decode(runs.seeded_x), runs.y if runs.several else runs.y[:, 0]
    if temporary and runs.good.any():
        error.add_note(
            f"The {len(runs)} finished runs are not lost. This exception holds them as .runs, .x and .y, and "
            f"directory={str(study.directory)!r} picks up from them."
        )
    return bool(runs.good.any())
