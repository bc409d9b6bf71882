"""`surrogate sample` and `surrogate tell`: runs that are done elsewhere."""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from surrogate.checks import listed
from surrogate.cli.arguments import command_line
from surrogate.cli.settings import Settings, read_settings
from surrogate.cli.status import status_facts, status_text
from surrogate.cli.terminal import answer, say
from surrogate.errors import InputError, located
from surrogate.inputs import Inputs
from surrogate.runs.runs import DESIGN_COLUMN, FEWEST_RUNS, RUN_COLUMN
from surrogate.runs.tables import read_table, write_table
from surrogate.simulators.case import STORE_FILE
from surrogate.simulators.command import Command
from surrogate.simulators.job_state import STATUS_FILE
from surrogate.simulators.outcome import Outcome
from surrogate.simulators.readers import STDOUT, as_readers
from surrogate.storage.folders import Finished, read_folders, write_folders
from surrogate.storage.matching import merge, read_told
from surrogate.storage.status import status_of
from surrogate.storage.store import Run, RunStore


def sample(args: Namespace) -> None:
    """Plan runs up to --runs in all, and write out those that have not ended. Repeating it writes the same runs."""
    if args.to is None and args.folders is None:
        raise InputError("say where the runs go: --to FILE.csv, --folders DIR, or both")
    settings = read_settings(args)
    options = settings.options
    command = settings.model if isinstance(settings.model, Command) else None
    for remark in command.check(settings.inputs, False) if command else []:
        say(remark)
    with settings.open() as study:
        study.check_names()
        store, inputs, total, stored = study.store, study.inputs, study.budget, study.store.runs()
        if args.to is not None:
            _check_target(args.to, inputs, stored)
        if total > len(stored):
            study.plan(total - len(stored))
        runs = store.runs()[:total]
        again = status_of(runs).failures if options.retry_failed else {}
        runs = [run for run in runs if run.outcome is None or run.number in again]
        if not runs:
            raise InputError(f"the first {total} runs have all ended. --runs counts them too, so raise it to get more")
        store.hand_out(runs)
        if args.folders is not None:
            write_folders(args.folders, command, inputs, runs)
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
    with settings.open() as study:
        store = study.store
        with store.transaction():
            runs = store.runs()
            if args.table:
                ended = _from_table(args.table, study.inputs, runs)
                news = merge(ended, runs)
            else:
                finished = _from_folders(args.folders, settings, study.inputs, runs)
                ended = [(job.run, job.outcome) for job in finished]
                news = _merge_folders(finished, runs, store)
            store.record(news)
        runs = store.runs()
    if first := next(((run, outcome) for run, outcome in news if outcome.usable), None):
        values = [f"{name} = {value:.10g}" for name, value in first[1].values.items()]
        say(f"Run {first[0].number} gave {listed(values, 8)}.")
    status = status_of(runs)
    lines = [f"Stored {len(news)} runs; {len(ended) - len(news)} were known already.", status_text(status)]
    if status.done >= FEWEST_RUNS:
        lines.append(f"For the indices: {command_line(args, 'report')}")
    answer("\n".join(lines), {"stored": len(news), **status_facts(status)}, args.json)


def _from_table(path: Path, inputs: Inputs, runs: Sequence[Run]) -> list[tuple[Run, Outcome]]:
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


def _merge_folders(finished: Sequence[Finished], runs: Sequence[Run], store: RunStore) -> list[tuple[Run, Outcome]]:
    """As `merge`, but a folder may take back the values that it gave before."""
    sources = store.setting("told_from", {})
    places = {job.folder: _place(job.folder, store.directory) for job in finished}
    reopened: dict[int, Run] = {}
    changes = []
    for job in finished:
        run, new = job.run, job.outcome
        source = sources.get(str(run.number), places[job.folder] if job.version == 1 else None)
        if run.outcome is None or source != places[job.folder] or not (new.usable or _has_printed(job.folder)):
            continue
        old, now = run.outcome.known, new.known
        changed = [name for name in old if name in now and now[name] != old[name]] if new.usable else list(old)
        if changed:
            reopened[run.number] = replace(run, outcome=None)
            shown = f"{now[changed[0]]:.10g}" if new.usable else f"a failure ({new.cause})"
            changes.append(f"run {run.number}, {changed[0]} from {old[changed[0]]:.10g} to {shown}")
    ended = [(reopened.get(job.run.number, job.run), job.outcome) for job in finished]
    news = merge(ended, [reopened.get(run.number, run) for run in runs])
    stored = {run.number for run, _ in news}
    store.set(
        told_from=sources | {str(job.run.number): places[job.folder] for job in finished if job.run.number in stored}
    )
    if changes:
        say(f"{len(changes)} runs have changed in their folders, and replace what was stored: {listed(changes)}.")
    return news


def _place(folder: Path, study: Path) -> str:
    """Seen from the study, so that the two may be moved together."""
    folder, study = folder.resolve(), study.resolve()
    return os.path.relpath(folder, study) if folder.drive == study.drive else str(folder)


def _has_printed(folder: Path) -> bool:
    """A log that was emptied or removed to save space is no sign of a failure."""
    return (folder / STDOUT).is_file() and (folder / STDOUT).stat().st_size > 0


def _check_target(path: Path, inputs: Inputs, runs: Sequence[Run]) -> None:
    """A table may be written over only if it holds nothing that the study lacks."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        frame = read_table(path)
        if RUN_COLUMN in frame and set(frame) <= {RUN_COLUMN, DESIGN_COLUMN, *inputs.names}:
            return
        ended, remarks = read_told(frame, inputs, runs)
        if not remarks and not merge(ended, runs):
            return
    except InputError:
        pass
    raise InputError(f"{path} holds something that the study does not; `surrogate tell` it first, or name another file")
