"""The user's model, of whichever kind, and the choice of where it runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.simulation.command import Command
from surrogate.simulation.executors import Borrowed, shares_memory
from surrogate.simulation.fingerprint import Fingerprint
from surrogate.simulation.function_fingerprint import fingerprint_function
from surrogate.simulation.isolation import IsolatedJob
from surrogate.simulation.packing import is_unsafe_on_threads, pack
from surrogate.simulation.processes import kill_orphans
from surrogate.simulation.python_job import PythonJob
from surrogate.simulation.source_model import SourceModel
from surrogate.simulation.tasks import Job, Pool
from surrogate.simulation.workers import InProcess, LocalWorkers

Model = Callable[..., Any] | Command | SourceModel
RUN_FOLDERS, ACTIVE_FOLDERS = "run-folders", "in-flight"


def check_model(model: Any, inputs: Inputs, vectorized: bool) -> list[str]:
    """Refuse what can be refused without a run. Returns remarks for the user."""
    if isinstance(model, Command):
        if vectorized:
            raise InputError("an outside program does one run at a time, so it cannot be vectorized")
        unused = model.unused_inputs(inputs.names)
        return [f"The program never sees {', '.join(unused)}: no template or argument takes it."] if unused else []
    if not isinstance(model, SourceModel):
        if not callable(model):
            raise InputError(f"the model must be a function or a Command, got {model!r:.80}")
        _python_job(model, inputs, vectorized).check()
    return []


def fingerprint(model: Model) -> Fingerprint:
    return model.fingerprint() if isinstance(model, Command | SourceModel) else fingerprint_function(model)


def describe(model: Model) -> str:
    if isinstance(model, Command):
        return "; ".join(" ".join(step) for step in model.steps)
    return repr(model) if isinstance(model, SourceModel) else getattr(model, "__qualname__", type(model).__name__)


def open_pool(
    model: Model,
    inputs: Inputs,
    directory: Path,
    *,
    vectorized: bool,
    workers: int,
    executor: Any,
    timeout: float | None,
    user_modules: list[str],
) -> Pool:
    study = str(directory.resolve())
    kill_orphans(study)
    job: Job
    if isinstance(model, Command):
        job = model.job(inputs.names, timeout, directory / ACTIVE_FOLDERS, directory / RUN_FOLDERS)
        timeout = None  # the job keeps its own
        if executor is None:
            job.check()
    else:
        job = _python_job(model, inputs, vectorized)
        if executor is not None and (timeout is not None or not shares_memory(executor) or is_unsafe_on_threads(job)):
            job = IsolatedJob(pack(job, user_modules), timeout, study)
    if executor is not None:
        return Borrowed(executor, job)
    # A study file's model always gets a process of its own: it may crash, print, or change directory.
    from_file = isinstance(model, SourceModel)
    if workers == 1 and timeout is None and not from_file:
        return InProcess(job, study)
    return LocalWorkers(pack(job, user_modules), workers, timeout, study, divert_stdout=from_file)


def _python_job(model: Callable[..., Any] | SourceModel, inputs: Inputs, vectorized: bool) -> PythonJob:
    labelled = any(law.labels for law in inputs.marginals)
    return PythonJob(model, inputs.names, inputs.by_name, vectorized, labelled)
