"""The choice of where a model runs."""

from pathlib import Path
from typing import Any

from surrogate.execution.cluster import DaskPool
from surrogate.execution.executors import Borrowed, shares_memory
from surrogate.execution.isolation import IsolatedJob
from surrogate.execution.packing import pack
from surrogate.execution.tasks import Pool
from surrogate.execution.threads import is_unsafe_on_threads
from surrogate.execution.workers import InProcess, LocalWorkers
from surrogate.simulators.model import Job, Kind


def open_pool(
    job: Job, kind: Kind, directory: Path, workers: int, executor: Any, timeout: float | None, user_modules: list[str]
) -> Pool:
    study, timeout = str(directory.resolve()), None if kind == "program" else timeout
    if executor is not None:
        if kind != "program" and (timeout is not None or not shares_memory(executor) or is_unsafe_on_threads(job)):
            job = IsolatedJob(pack(job, user_modules), timeout, study)
        return DaskPool(executor, job) if hasattr(executor, "get_executor") else Borrowed(executor, job)
    if kind == "program":
        job.check()
    if workers == 1 and timeout is None and kind != "file":
        return InProcess(job, study)
    return LocalWorkers(pack(job, user_modules), workers, timeout, study, divert_stdout=kind == "file")
