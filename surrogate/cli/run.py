"""`surrogate run`, `surrogate compare` and `surrogate report`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from surrogate import records
from surrogate.cli.output import check_directory, show, show_comparison, write_comparison, write_results
from surrogate.cli.progress import ProgressBar
from surrogate.cli.settings import Settings, command_line, read_settings, regrouped
from surrogate.cli.terminal import say
from surrogate.comparison import Comparison, compare_on, count_blocks
from surrogate.driver import Driver, open_driver
from surrogate.errors import InputError, StudyError
from surrogate.inputs import Inputs
from surrogate.result import Result
from surrogate.simulation.admission import admit, stored_inputs
from surrogate.simulation.case import LEDGER_FILE
from surrogate.simulation.code_digests import fingerprint_files
from surrogate.simulation.input_order import group_names
from surrogate.simulation.ledger import Ledger, open_ledger
from surrogate.simulation.table import listed

_CONNECT_TIMEOUT = 15  # seconds


def run(args: Namespace) -> None:
    settings = read_settings(args)
    check_directory(settings.directory)
    if settings.runs_here:
        with _driving(settings, args.scheduler) as driver:
            result = driver.analyze()
            where = _write(result, settings, driver.ledger)
    else:
        result, where = _from_told_runs(settings, args)
    show(result, args.json)
    say(where)


def compare(args: Namespace) -> None:
    settings = read_settings(args)
    if not settings.runs_here:
        raise InputError(f"compare must run the model, but {args.study} has no python or command under [model]")
    blocks = count_blocks(settings.inputs, args.salib_runs)
    check_directory(settings.directory)
    with _driving(settings, args.scheduler) as driver:
        comparison = compare_on(driver, blocks)
        where = _write(comparison.result, settings, driver.ledger, comparison=comparison)
    show_comparison(comparison, args.json)
    say(where)


def report(args: Namespace) -> None:
    """It reads the runs without the lock, so it works while the study runs."""
    settings = read_settings(args, with_model=False)
    check_directory(settings.directory)
    inputs, notes = settings.inputs, ["These are the stored runs; the model was neither started nor checked."]
    with open_ledger(settings.directory, write=False) as ledger:
        stored = stored_inputs(ledger)
        if changes := stored.differences(inputs):
            notes.append(f"The result is for the stored inputs. In {args.study}, {listed(changes)}.")
            inputs = stored.grouped(group_names(inputs)) if stored.names == inputs.names else regrouped(stored, args)
        result, numbers = _stored_result(ledger, inputs, settings, args.runs)
    result = replace(result, notes=[*result.notes, *notes])
    try:
        with open_ledger(settings.directory, write=True) as ledger:
            where = _write(result, settings, ledger, numbers)
    except StudyError as error:
        where = f"No result files were written: {error}"
    show(result, args.json)
    say(where)


def _stored_result(ledger: Ledger, inputs: Inputs, settings: Settings, most: int | None) -> tuple[Result, list[int]]:
    """The result of the first stored runs, and the numbers of those that have ended."""
    runs, seed, remarks = ledger.runs()[:most], ledger.setting("seed"), ledger.setting("remarks", [])
    result = records.result_of(runs, inputs, seed=seed, method=settings.options.method, notes=remarks)
    return replace(result, reused=result.runs), [run.number for run in runs if run.outcome is not None]


def _write(
    result: Result,
    settings: Settings,
    ledger: Ledger,
    numbers: list[int] | None = None,
    comparison: Comparison | None = None,
) -> str:
    """The ledger must be open for writing. Returns a line on where the results are."""
    if ledger.read_only:
        return f"No result files were written, as the study in {settings.directory} is read-only."
    named = replace(result, provenance={**result.provenance, "study file": settings.file.path.name})
    write_results(named, settings.directory, numbers)
    if comparison is not None:
        write_comparison(comparison, settings.directory)
    return f"The results are in {settings.directory}"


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


def _from_told_runs(settings: Settings, args: Namespace) -> tuple[Result, str]:
    if not (settings.directory / LEDGER_FILE).exists():
        raise InputError(
            f"{args.study} has no model to run, and no runs have been told. Add python or command under [model], "
            f"or do the runs elsewhere: {command_line(args, 'sample', '--to', 'runs.csv')}"
        )
    options, model = settings.options, settings.model
    with open_ledger(settings.directory, write=True) as ledger:
        admit(ledger, settings.inputs, options.seed, fingerprint_files(model) if model else None, options.keep_runs)
        result, numbers = _stored_result(ledger, settings.inputs, settings, args.runs)
        say(f"Reused {result.runs} stored runs from {settings.directory}.")
        result = records.with_stopping(result, options.tolerance)
        return result, _write(result, settings, ledger, numbers)
