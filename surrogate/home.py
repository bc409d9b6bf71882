"""Where a study's runs are kept, and how they are handed back when it is cut short."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from surrogate import records
from surrogate.simulation.admission import stored_inputs
from surrogate.simulation.command_job import remove_folder
from surrogate.simulation.ledger import Ledger, open_ledger
from surrogate.simulation.model import RUN_FOLDERS
from surrogate.simulation.reporter import Reporter
from surrogate.simulation.table import tabulate


@contextmanager
def open_home(directory: Any, reporter: Reporter) -> Iterator[Ledger]:
    """The user's directory, or a temporary one that is removed unless it holds something that they may want."""
    temporary = directory is None
    path = Path(tempfile.mkdtemp(prefix="surrogate-") if temporary else directory).expanduser().absolute()
    wanted = not temporary
    try:
        with open_ledger(path, write=True, create=True, durable=not temporary) as ledger:
            try:
                yield ledger
            except BaseException as error:
                with suppress(Exception):  # the first error is the one to report
                    wanted |= _hand_back(error, ledger, temporary)
                raise
        if temporary and any((path / RUN_FOLDERS).glob("*")):
            reporter.say(f"The folders of runs that failed or were to be kept are in {path / RUN_FOLDERS}.")
    finally:
        if not wanted and not any((path / RUN_FOLDERS).glob("*")):
            remove_folder(path)


def _hand_back(error: Any, ledger: Ledger, temporary: bool) -> bool:
    """Hang the finished runs on the exception. Returns whether any of them is good."""
    inputs = stored_inputs(ledger)
    ended = [run for run in ledger.runs() if run.outcome is not None]
    table = tabulate([run.outcome for run in ended])
    error.directory, error.runs = ledger.directory, records.runs_frame(ended, inputs)
    error.x, error.y = inputs.decode(records.codes(ended, inputs)), table.y if table.several else table.y[:, 0]
    good = bool(np.isfinite(table.y).any())
    if temporary and good:
        error.add_note(
            f"The {len(ended)} finished runs are not lost. This exception holds them as .runs, .x and .y, and "
            f"directory={str(ledger.directory)!r} picks up from them."
        )
    return good
