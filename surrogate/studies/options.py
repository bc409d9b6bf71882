"""The options of a study, checked before any run is spent."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from surrogate.checks import check_count, check_missing, check_number, check_seed
from surrogate.errors import InputError
from surrogate.results.request import Request
from surrogate.runs.runs import FEWEST_RUNS

MOST_WORKERS = 1024


@dataclass(frozen=True, kw_only=True)
class Options:
    """As `analyze` describes them. For the seed, derived, limits, labels and units, None is the stored study's."""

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
    missing: Any = None
    derived: Any = None
    limits: Any = None
    fixable: float | None = None
    labels: Any = None
    units: Any = None
    in_study_file: tuple[str, ...] | None = None  # which of those last four it gave; None without a file

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing", check_missing(self.missing))
        for name in ("limits", "derived"):
            read = getattr(self.request, name)
            object.__setattr__(self, name, None if getattr(self, name) is None else read)
        check_count("runs", self.runs, FEWEST_RUNS, optional=True)
        check_seed(self.seed, optional=True)
        check_count("batch_size", self.batch_size)
        check_count("workers", self.workers)
        if self.workers > MOST_WORKERS:
            raise InputError(f"{self.workers} workers are over the limit of {MOST_WORKERS}; use a cluster's executor")
        check_number("tolerance", self.tolerance, 0, 1, strictly=True)
        check_number("fixable", self.fixable, 0, 1, strictly=True)
        check_number("timeout", self.timeout, 0, math.inf, strictly=True)
        if self.executor is not None and not callable(getattr(self.executor, "submit", None)):
            raise InputError(f"executor must be a concurrent.futures.Executor or a Dask client, got {self.executor!r}")
        if self.directory is not None and (not isinstance(self.directory, str | os.PathLike) or self.directory == ""):
            raise InputError(f"directory must be a path, got {self.directory!r}")

    @property
    def request(self) -> Request:
        return Request.of(self.limits, self.labels, self.units, self.derived, self.fixable)
