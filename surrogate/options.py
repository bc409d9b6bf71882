"""The options of a study, checked before any run is spent."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from surrogate.assessment.assess import FEWEST_RUNS
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.inputs.limits import check_seed
from surrogate.simulation.executors import check_executor

MOST_WORKERS = 1024


@dataclass(frozen=True, kw_only=True)
class Options:
    """As `analyze` describes them. A seed of None is the stored study's, or 0."""

    runs: int | None = None
    seed: int | None = None
    vectorized: bool = False
    method: Any = None
    groups: Mapping[str, Iterable[str]] | None = None
    tolerance: float | None = None
    batch_size: int = 16
    workers: int = 1
    executor: Any = None
    timeout: float | None = None
    directory: str | os.PathLike[str] | None = None
    keep_runs: bool = False
    retry_failed: bool = False

    def __post_init__(self) -> None:
        if self.runs is not None:
            check_count("runs", self.runs, FEWEST_RUNS)
        if self.seed is not None:
            check_seed(self.seed)
        check_count("batch_size", self.batch_size)
        check_count("workers", self.workers)
        if self.workers > MOST_WORKERS:
            raise InputError(f"{self.workers} workers are over the limit of {MOST_WORKERS}; use a cluster's executor")
        if self.tolerance is not None and not _is_between(self.tolerance, 0, 1):
            raise InputError(f"tolerance must be a number between 0 and 1, such as 0.01, got {self.tolerance!r}")
        if self.timeout is not None and not _is_between(self.timeout, 0, math.inf):
            raise InputError(f"timeout must be a positive number of seconds, got {self.timeout!r}")
        if self.executor is not None:
            check_executor(self.executor)
        if self.directory is not None and (not isinstance(self.directory, str | os.PathLike) or self.directory == ""):
            raise InputError(f"directory must be a path, got {self.directory!r}")


def default_runs(inputs: Inputs) -> int:
    return max(128, 10 * len(inputs))


def check_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least} up, got {value!r}")


def _is_between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and low < float(value) < high
