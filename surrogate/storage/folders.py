"""A folder for each run that is done elsewhere."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.runs.runs import RUN_COLUMN
from surrogate.simulators.case import RUN_FILE
from surrogate.simulators.command import Command
from surrogate.simulators.command_job import fill_steps, remove_folder
from surrogate.simulators.job_state import STATUS_FILE, ending, still_written, with_status
from surrogate.simulators.outcome import Outcome
from surrogate.simulators.readers import STDOUT, AnyReader, read_outputs
from surrogate.storage.matching import Told, check_inputs, merge
from surrogate.storage.store import Run, RunStore

FORMAT_VERSION = 2  # 1 had no exit status, and nothing recorded which folder a run was told from


@dataclass(frozen=True)
class Finished:
    folder: Path
    run: Run
    outcome: Outcome
    version: int  # of the folder's format
    by_status: bool  # or else it only looks finished


def write_folders(root: Path, command: Command | None, inputs: Inputs, runs: Sequence[Run]) -> None:
    """Fill in `root`/NUMBER for each run. A folder that is there already may hold results, and is left alone."""
    model = command.contents_digest() if command else ""
    case = command.case() if command else None
    steps = command.located_steps(case) if command and case else []
    wanted = {root / str(run.number): run for run in runs}
    values = {folder: dict(zip(inputs.names, inputs.values(run.x), strict=True)) for folder, run in wanted.items()}
    for folder in filter(Path.exists, wanted):
        card = _read_card(folder) if (folder / RUN_FILE).exists() else {}
        if (card.get("inputs"), card.get("model")) != (values[folder], model):
            raise InputError(f"{folder} holds something other than this run of this model; choose another folder")
    for folder, run in wanted.items():
        if folder.exists():
            continue
        draft = root / f".{run.number}.new"  # so that an interrupt leaves no half-filled folder
        remove_folder(draft)
        draft.mkdir(parents=True)
        if case is not None:
            case.write(draft, values[folder])
        card = {"format": FORMAT_VERSION, RUN_COLUMN: run.number, "model": model, "inputs": values[folder]}
        card["command"] = with_status(draft, fill_steps(steps, values[folder]))
        (draft / RUN_FILE).write_text(json.dumps(card, indent=2) + "\n")
        os.replace(draft, folder)


def read_folders(
    root: Path, readers: dict[str, AnyReader], inputs: Inputs, runs: Sequence[Run], command: Command | None
) -> tuple[list[Finished], list[Path], list[Path]]:
    """The folders under `root` whose jobs have finished, those whose jobs have not, and those with no output yet.

    command: if given, folders that were filled in from other templates or files are refused.
    """
    model = command.contents_digest() if command else None
    cards = {path.parent: _read_card(path.parent) for path in sorted(root.glob(f"[!.]*/{RUN_FILE}"))}
    if not cards:
        raise InputError(f"{root} holds no folder with a {RUN_FILE}; `surrogate sample --folders` writes them")
    for folder, card in cards.items():
        if not 1 <= card[RUN_COLUMN] <= len(runs) or list(card["inputs"]) != list(inputs.names):
            raise InputError(f"{folder} holds a run of another study")
        if model is not None and card.get("model") != model:
            raise InputError(
                f"{folder} was filled in for an earlier version of the model. Hand the runs out again to another "
                "folder, or, if the edit leaves the outputs alone, add --keep-runs"
            )
    told = [runs[card[RUN_COLUMN] - 1] for card in cards.values()]
    check_inputs(pd.DataFrame([card["inputs"] for card in cards.values()], dtype=object), inputs, told)
    files = [reader.file for reader in readers.values()] or [STDOUT]
    unmarked = {folder for folder in cards if not (folder / STATUS_FILE).exists()}
    busy = still_written(sorted(unmarked), {STDOUT, *files})
    finished, running, untouched = [], [], []
    for (folder, card), run in zip(cards.items(), told, strict=True):
        end = Outcome() if folder in unmarked else ending(folder, len(card.get("command", ())))
        if end is None or folder in busy:
            running.append(folder)
        elif end.cause or any((folder / file).exists() for file in files):
            outcome = end if end.cause else read_outputs(readers, folder)
            finished.append(Finished(folder, run, outcome, card["format"], folder not in unmarked))
        else:
            untouched.append(folder)
    return finished, running, untouched


def merge_folders(finished: Sequence[Finished], runs: Sequence[Run], store: RunStore) -> tuple[Told, list[str]]:
    """As `merge`, but a folder may take back the values that it gave before. Also returns those changes, in words."""
    sources = store.setting("told_from", {})
    places = {job.folder: _place(job.folder, store.directory) for job in finished}
    reopened: dict[int, Run] = {}
    changes = []
    for job in finished:
        run, new = job.run, job.outcome.without(store.missing)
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
    news = merge(ended, [reopened.get(run.number, run) for run in runs], store.missing)
    stored = {run.number for run, _ in news}
    sources |= {str(job.run.number): places[job.folder] for job in finished if job.run.number in stored}
    store.set(told_from=sources)
    return news, changes


def _place(folder: Path, study: Path) -> str:
    """Seen from the study, so that the two may be moved together."""
    folder, study = folder.resolve(), study.resolve()
    return os.path.relpath(folder, study) if folder.drive == study.drive else str(folder)


def _has_printed(folder: Path) -> bool:
    """A log that was emptied or removed to save space is no sign of a failure."""
    return (folder / STDOUT).is_file() and (folder / STDOUT).stat().st_size > 0


def _read_card(folder: Path) -> dict:
    path = folder / RUN_FILE
    try:
        card = json.loads(path.read_bytes())
        if card["format"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer surrogate; upgrade it")
        return {**card, RUN_COLUMN: int(card[RUN_COLUMN]), "inputs": dict(card["inputs"])}
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not as `surrogate sample` wrote it; restore it, or remove the folder") from None
