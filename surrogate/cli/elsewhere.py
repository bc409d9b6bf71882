"""`surrogate sample`, `surrogate tell` and `surrogate add`: runs that are done elsewhere."""

import glob
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from surrogate.checks import listed
from surrogate.cli.arguments import command_line
from surrogate.cli.fit import read_columns
from surrogate.cli.settings import Settings, read_settings
from surrogate.cli.status import status_text
from surrogate.cli.terminal import answer, say
from surrogate.errors import InputError, located
from surrogate.inputs import Inputs
from surrogate.runs.runs import DESIGN_COLUMN, FEWEST_RUNS, RUN_COLUMN
from surrogate.runs.tables import read_table, write_table
from surrogate.simulators.case import STORE_FILE
from surrogate.simulators.command import Command
from surrogate.simulators.job_state import STATUS_FILE
from surrogate.simulators.outcome import SINGLE_OUTPUT
from surrogate.simulators.readers import STDOUT, as_readers
from surrogate.storage.adding import read_added
from surrogate.storage.folders import Finished, merge_folders, read_folders, write_folders
from surrogate.storage.matching import Told, merge, read_told
from surrogate.storage.store import Run, RunStore, open_store
from surrogate.studies.study import Study


def sample(args: Namespace) -> None:
    """Plan runs up to --runs in all, and write out those that have not ended. Repeating it writes the same runs."""
    if args.to is None and args.folders is None:
        raise InputError("say where the runs go: --to FILE.csv, --folders DIR, or both")
    settings = read_settings(args)
    command = settings.model if isinstance(settings.model, Command) else None
    for remark in command.check(settings.inputs, False) if command else []:
        say(remark)
    with settings.open() as study:
        if args.to is not None:
            _check_target(args.to, study.inputs, study.store)
        runs = study.hand_out_all()
        if args.folders is not None:
            write_folders(args.folders, command, study.inputs, runs)
        if args.to is not None:
            args.to.parent.mkdir(parents=True, exist_ok=True)
            write_table(study.as_runs(runs).to_frame(outputs=False, design=True), args.to)
    if repeated := sum(run.handed_out and run.outcome is None for run in runs):
        say(f"{repeated} of these runs were handed out before, and have not been told yet.")
    places = " and ".join(str(place) for place in (args.to, args.folders) if place is not None)
    back = command_line(args, "tell", *([args.to] if args.to else ["--folders", args.folders]))
    how = "Add a column for each output" if args.to else "Run each, with its standard output sent to stdout.txt"
    text = f"Wrote {len(runs)} runs to {places}. {how}, then: {back}"
    answer(text, {"runs": len(runs), "numbers": [run.number for run in runs]}, args.json)


def tell(args: Namespace) -> None:
    if (args.table is None) == (args.folders is None):
        raise InputError("say where the outputs are: either a table, or --folders DIR")
    settings = read_settings(args)
    if not (settings.directory / STORE_FILE).exists():
        raise InputError(f"there is no study in {settings.directory} yet")
    with settings.open() as study, study.store.transaction():
        store, runs = study.store, study.store.runs()
        if args.table:
            ended = _from_table(args.table, study.inputs, runs)
            count, news, changes = len(ended), merge(ended, runs, store.missing), list[str]()
        else:
            finished = _from_folders(args.folders, settings, study.inputs, runs)
            count, (news, changes) = len(finished), merge_folders(finished, runs, store)
        store.record(news)
        status = study.status()
    if changes:
        say(f"{len(changes)} runs have changed in their folders, and replace what was stored: {listed(changes)}.")
    if first := next(((run, outcome) for run, outcome in news if outcome.usable), None):
        say(f"Run {first[0].number} gave {first[1].shown()}.")
    lines = [f"Stored {len(news)} runs; {count - len(news)} were known already.", status_text(status)]
    if status.done >= FEWEST_RUNS:
        lines.append(f"For the indices: {command_line(args, 'report')}")
    answer("\n".join(lines), {"stored": len(news), **asdict(status)}, args.json)


def add(args: Namespace) -> None:
    """The table is read as `surrogate fit` reads it, and checked before the study is opened."""
    settings = read_settings(args)
    known: list[str] = []
    if (settings.directory / STORE_FILE).exists():
        with open_store(settings.directory, write=False) as store:
            known = Study.output_names(store) or []
    named = [name for name in known if name != SINGLE_OUTPUT] or list(settings.file.outputs or ())
    if not args.output and len(named) > 1:
        args.output = list(map(glob.escape, named))
    x, y, _ = read_columns(args, settings.inputs, settings.options.missing)
    frame = pd.concat([x, y], axis=1)
    with located(after=f" ({args.data})"):
        read_added(frame, settings.inputs, [])
        with settings.open() as study:
            count, status = study.add(frame), study.status()
    lines = [f"Added {count} runs; {len(frame) - count} were known already.", status_text(status)]
    lines.append(f"For the indices: {command_line(args, 'report')}; to go on from these: {command_line(args, 'run')}")
    answer("\n".join(lines), {"added": count, **asdict(status)}, args.json)


def _from_table(path: Path, inputs: Inputs, runs: Sequence[Run]) -> Told:
    frame = read_table(path, text=inputs.worded)
    for note in frame.attrs.get("notes", ()):
        say(note)
    with located(f"{path}: "):
        ended, remarks = read_told(frame, inputs, runs)
    if remarks:
        say(f"Left out, as they hold no numbers: the columns {listed(remarks)}.")
    return ended


def _from_folders(root: Path, settings: Settings, inputs: Inputs, runs: Sequence[Run]) -> list[Finished]:
    command = settings.model if isinstance(settings.model, Command) and not settings.options.keep_runs else None
    readers = as_readers(settings.file.outputs)
    finished, running, untouched = read_folders(root, readers, inputs, runs, command)
    if untouched:
        files = sorted({reader.file for reader in readers.values()}) or [STDOUT]
        say(f"{len(untouched)} folders hold no {' or '.join(files)} yet, so their runs stay as they were.")
    if running:
        say(
            f"{len(running)} jobs have not finished, so their runs stay as they were: "
            f"{listed([folder.name for folder in running])}. Tell again later, and start again any that was killed."
        )
    if unsure := sum(not job.by_status and job.run.outcome is None for job in finished):
        say(f"{unsure} folders hold no {STATUS_FILE}, and are taken as they stand. If a job goes on, tell again.")
    return finished


def _check_target(path: Path, inputs: Inputs, store: RunStore) -> None:
    """A table may be written over only if it holds nothing that the study lacks."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        frame = read_table(path)
        if RUN_COLUMN in frame and set(frame) <= {RUN_COLUMN, DESIGN_COLUMN, *inputs.names}:
            return
        ended, remarks = read_told(frame, inputs, runs := store.runs())
        if not remarks and not merge(ended, runs, store.missing):
            return
    except InputError:
        pass
    raise InputError(f"{path} holds something that the study does not; `surrogate tell` it first, or name another file")
