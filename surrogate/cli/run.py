"""`surrogate run` and `surrogate compare`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from surrogate import records
from surrogate.cli.output import check_directory, show, show_comparison, write_comparison, write_results
from surrogate.cli.progress import ProgressBar
from surrogate.cli.settings import Settings, command_line, read_settings
from surrogate.cli.terminal import say
from surrogate.comparison import Comparison, compare_on, count_blocks
from surrogate.driver import Driver, open_driver
from surrogate.errors import InputError, StudyError
from surrogate.result import Result
from surrogate.simulation.admission import admit
from surrogate.simulation.case import LEDGER_FILE
from surrogate.simulation.command_job import remove_folder
from surrogate.simulation.ledger import open_ledger

_CONNECT_TIMEOUT = 15  # seconds


def run(args: Namespace) -> None:
    settings = read_settings(args)
    check_directory(settings.directory)
    if settings.runs_here:
        with _driving(settings, args.scheduler) as driver:
            result = driver.analyze()
            _write(result, settings)
    else:
        result = _from_told_runs(settings, args)
    show(result, args.json)
    say(f"The results are in {settings.directory}")


def compare(args: Namespace) -> None:
    settings = read_settings(args)
    if not settings.runs_here:
        raise InputError(f"compare must run the model, but {args.study} has no python or command under [model]")
    blocks = count_blocks(settings.inputs, args.salib_runs)
    check_directory(settings.directory)
    with _driving(settings, args.scheduler) as driver:
        comparison = compare_on(driver, blocks)
        _write(comparison.result, settings, comparison=comparison)
    show_comparison(comparison, args.json)
    say(f"The results are in {settings.directory}")


def _write(
    result: Result, settings: Settings, numbers: list[int] | None = None, comparison: Comparison | None = None
) -> None:
    """Written aside and then moved, so that a kill leaves no torn file. The study's lock must be held."""
    draft = settings.directory / ".results.new"
    remove_folder(draft)
    write_results(
        replace(result, provenance={**result.provenance, "study file": settings.file.path.name}), draft, numbers
    )
    if comparison is not None:
        write_comparison(comparison, draft)
    # The JSON goes first: by it the folder is known as one of results.
    for path in sorted(draft.iterdir(), key=lambda path: path.suffix != ".json"):
        path.replace(settings.directory / path.name)
    draft.rmdir()


@contextmanager
def _driving(settings: Settings, scheduler: str | None) -> Iterator[Driver]:
    assert settings.model is not None
    with ExitStack() as stack:
        options = settings.options
        if scheduler is not None:
            options = replace(options, executor=stack.enter_context(_dask_client(scheduler)))
        reporter = stack.enter_context(ProgressBar())
        yield stack.enter_context(open_driver(settings.model, settings.inputs, options, reporter))


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: run `pip install ".[dask]"` in the project\'s folder') from None
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"--scheduler takes an address such as tcp://127.0.0.1:8786, got {address!r}: {error}"
        ) from None
    except OSError as error:
        raise StudyError(f"no Dask scheduler answers at {address}; start one with `dask scheduler` ({error})") from None
    if not client.nthreads():
        say(f"The scheduler has no workers yet. Runs will wait for one: dask worker {address}")
    return client


def _from_told_runs(settings: Settings, args: Namespace) -> Result:
    if not (settings.directory / LEDGER_FILE).exists():
        raise InputError(
            f"{args.study} has no model to run, and no runs have been told. Add python or command under [model], "
            f"or do the runs elsewhere: {command_line(args, 'sample', '--to', 'runs.csv')}"
        )
    options, model = settings.options, settings.model
    with open_ledger(settings.directory, write=True) as ledger:
        seed = admit(ledger, settings.inputs, options.seed, model.fingerprint() if model else None, options.keep_runs)
        runs, remarks = ledger.runs()[: args.runs], ledger.setting("remarks", [])
        result = records.result_of(runs, settings.inputs, seed=seed, method=options.method, notes=remarks)
        say(f"Reused {result.runs} stored runs from {settings.directory}.")
        result = records.with_stopping(replace(result, reused=result.runs), options.tolerance)
        _write(result, settings, [run.number for run in runs if run.outcome is not None])
    return result
