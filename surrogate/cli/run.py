"""`surrogate run`, `surrogate compare` and `surrogate report`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from surrogate.checks import listed
from surrogate.cli.arguments import command_line
from surrogate.cli.output import check_directory, show, show_comparison, write_comparison, write_results, write_what_if
from surrogate.cli.progress import ProgressBar
from surrogate.cli.questions import Questions
from surrogate.cli.settings import Settings, read_settings, regrouped
from surrogate.cli.terminal import say
from surrogate.errors import InputError, StudyError
from surrogate.results.result import Result
from surrogate.simulators.case import STORE_FILE
from surrogate.storage.compatibility import in_stored_order, stored_inputs
from surrogate.storage.store import RunStore, open_store
from surrogate.studies.comparison import Comparison, compare_on, count_blocks
from surrogate.studies.loop import Loop, open_loop
from surrogate.studies.study import Study

_CONNECT_TIMEOUT = 15  # seconds


def run(args: Namespace) -> None:
    settings = read_settings(args)
    check_directory(settings.directory)
    questions = Questions.of(args, settings.inputs)
    if settings.runs_here:
        with _looping(settings, args.scheduler) as loop:
            loop.finish()
            result = questions.put_to(loop.result(**_source(settings)))
            where = _write(result, loop.store)
    else:
        result, where = _from_told_runs(settings, questions, args)
    show(result, args.json)
    say(where)


def compare(args: Namespace) -> None:
    settings = read_settings(args)
    if not settings.runs_here:
        raise InputError(f"compare must run the model, but {args.study} has no python or command under [model]")
    blocks = count_blocks(settings.inputs, args.salib_runs)
    check_directory(settings.directory)
    questions = Questions.of(args, settings.inputs)
    with _looping(settings, args.scheduler) as loop:
        comparison = compare_on(loop, blocks, **_source(settings))
        comparison = replace(comparison, result=questions.put_to(comparison.result))
        where = _write(comparison.result, loop.store, comparison)
    show_comparison(comparison, args.json)
    say(where)


def report(args: Namespace) -> None:
    """It reads the runs without the lock, so it works while the study runs."""
    settings = read_settings(args, with_model=False)
    check_directory(settings.directory)
    inputs, notes = settings.inputs, ["These are the stored runs; the model was neither started nor checked."]
    with open_store(settings.directory, write=False) as store:
        stored = stored_inputs(store)
        if changes := stored.differences(in_stored_order(store, inputs)):
            notes.append(f"The result is for the stored inputs. In {args.study}, {listed(changes)}.")
            same_names = set(stored.names) == set(inputs.names)
            inputs = stored.grouped(inputs.group_members) if same_names else regrouped(stored, args)
    questions = Questions.of(args, inputs)
    with Study.open(settings.directory, inputs, replace(settings.options, tolerance=None), write=False) as study:
        result = questions.put_to(_stored_result(study, settings, args.runs, notes))
    try:
        with open_store(settings.directory, write=True) as store:
            what_if = questions.changes and not store.read_only
            where = write_what_if(result, store.directory) if what_if else _write(result, store)
    except StudyError as error:
        where = f"No result files were written: {error}"
    show(result, args.json)
    say(where)


def _source(settings: Settings) -> dict[str, Any]:
    return {"study file": settings.file.path.name}


def _stored_result(study: Study, settings: Settings, most: int | None, notes: Sequence[str] = ()) -> Result:
    return study.build_result(most, notes=notes, reused=len(study.ended_runs(most)), provenance=_source(settings))


def _write(result: Result, store: RunStore, comparison: Comparison | None = None) -> str:
    """The store must be open for writing. Returns a line on where the results are."""
    if store.read_only:
        return f"No result files were written, as the study in {store.directory} is read-only."
    write_results(result, store.directory)
    if comparison is not None:
        write_comparison(comparison, store.directory)
    return f"The results are in {store.directory}"


@contextmanager
def _looping(settings: Settings, scheduler: str | None) -> Iterator[Loop]:
    assert settings.model is not None
    with ExitStack() as stack:
        options = settings.options
        if scheduler is not None:
            options = replace(options, executor=stack.enter_context(_dask_client(scheduler)))
        reporter = stack.enter_context(ProgressBar())
        yield stack.enter_context(open_loop(settings.model, settings.inputs, options, reporter))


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


def _from_told_runs(settings: Settings, questions: Questions, args: Namespace) -> tuple[Result, str]:
    if not (settings.directory / STORE_FILE).exists():
        raise InputError(
            f"{args.study} has no model to run, and no runs have been told. Add python or command under [model], "
            f"or do the runs elsewhere: {command_line(args, 'sample', '--to', 'runs.csv')}"
        )
    with settings.open() as study:
        result = questions.put_to(_stored_result(study, settings, args.runs))
        say(f"Reused {result.runs} stored runs from {settings.directory}.")
        return result, _write(result, study.store)
