"""`surrogate status`. It only reads, so it works while the study runs."""

from argparse import Namespace
from dataclasses import asdict

from surrogate.checks import listed
from surrogate.cli.arguments import directory_of
from surrogate.cli.terminal import answer
from surrogate.errors import InputError
from surrogate.simulators.case import STORE_FILE
from surrogate.storage.status import Status, status_of
from surrogate.storage.store import MAIN, open_store

_MOST_CAUSES = 10


def status(args: Namespace) -> None:
    if not args.study.is_file():
        raise InputError(
            f"{args.study} is no study file; name one, such as {args.study / 'study.toml'}"
            if args.study.is_dir()
            else f"cannot read {args.study}: no such file"
        )
    directory, everything = directory_of(args), []
    if (directory / STORE_FILE).exists():
        with open_store(directory, write=False) as store:
            everything = store.runs(None)
    runs = [run for run in everything if run.series == MAIN]
    own = status_of(runs)
    lines, facts = [status_text(own) if runs else f"No runs are stored in {directory} yet."], asdict(own)
    if failed := next((run for run in runs if run.outcome and run.outcome.detail), None):
        assert failed.outcome is not None
        lines += [f"\nRun {failed.number} in full:", failed.outcome.detail]
    if others := [run for run in everything if run.series != MAIN]:
        salib = status_of(others)
        lines.append(f"SALib's runs: {salib.done} done, {salib.failed} failed, {salib.pending} pending")
        facts["salib"] = {"done": salib.done, "failed": salib.failed, "pending": salib.pending}
    answer("\n".join(lines), facts, args.json)


def status_text(status: Status) -> str:
    lines = [f"Runs: {status.done} done, {status.failed} failed, {status.pending} pending"]
    if partial := len(status.failures) - status.failed:
        lines.append(f"Of those done, {partial} lack some of their values.")
    causes = status.causes
    for cause, numbers in list(causes.items())[:_MOST_CAUSES]:
        lines.append(f"  {cause} (run{'s' * (len(numbers) > 1)} {listed(numbers)})")
    if len(causes) > _MOST_CAUSES:
        lines.append(f"  and {len(causes) - _MOST_CAUSES} other causes, which --json lists")
    return "\n".join(lines)
