"""Which workers a Dask cluster has, and whether more can come.

Dask waits for ever, and in silence, when no worker is left. It does not notice that a batch job has ended either:
it counts the job as one that waits in the queue, so not even an adaptive cluster replaces it.
"""

import math
import time
import warnings
from dataclasses import dataclass
from typing import Any

from surrogate.errors import StudyError
from surrogate.execution import slurm

RESUME = "The finished runs are stored; start workers, and then the study again"
_QUIET = 4  # seconds without workers that go unremarked, as a crashed one is back by then
_RESTART = 10  # seconds in which a cluster that we can see into replaces a worker, if it means to
_UNSEEN_RESTART = 300  # the same for a bare scheduler, whose workers someone must start again
_SLOW_RESTART = 30  # seconds that a nanny may need to bring a crashed worker back, on a busy machine
_SILENT_JOB = 60  # seconds without its workers after which a job counts as ended, if no queue says otherwise
_ASK_EVERY = 15  # seconds between questions to Slurm, whose controller serves everyone
_MOST_FALSE_STARTS = 3  # rounds of jobs that end without giving a worker, as they do with a wrong environment
_OVER = ("created", "closing", "closed", "failed")  # a job stays "created" if its submission is refused
_NO_START = (
    "the Dask cluster's jobs were refused, or ended before a worker of theirs reached the scheduler. See their logs "
    "and cluster.job_script(). The finished runs are stored; start the study again once the jobs work"
)


@dataclass(frozen=True)
class Seat:
    """A worker, and the place that it holds."""

    address: str
    name: str
    nanny: str | None  # the process that starts it again after a crash, and that ends with its job

    def succeeds(self, other: "Seat") -> bool:
        # Where ports are fixed, only the name tells one job from the next. An unnamed worker goes by its address.
        return self.nanny is not None and self.nanny == other.nanny and other.name in (self.name, other.address)


class Fleet:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._seats: dict[str, Seat] = {}
        self.departures = 0  # of workers, so far
        self._left: dict[str, float] = {}  # when each worker was first missed, by address
        self._had_workers = False
        self._deserted_since: float | None = None
        self._warned = False
        self._served: set[Any] = set()  # the jobs that have given a worker
        self._glimpsed: set[str] = set()  # workers' names, since the jobs were last looked at
        self._absent: dict[Any, float] = {}  # since when each job has been without one
        self._ended: set[Any] = set()
        self._asked = -math.inf
        self._false_starts = 0

    def threads(self) -> int:
        threads = sum(self._client.nthreads().values())
        self._had_workers |= threads > 0
        return threads

    def take_roll(self, anew: bool = False) -> None:
        client = self._client
        if anew or client.nthreads().keys() != self._seats.keys():  # the whole roll is long on a large cluster
            workers = client.sync(client.scheduler.identity)["workers"]
            missing = self._seats.keys() - workers.keys()
            self.departures += len(missing)
            self._left.update(dict.fromkeys(missing, time.monotonic()))
            self._seats = {address: Seat(address, str(one["name"]), one["nanny"]) for address, one in workers.items()}

    def glimpse(self, seat: Seat) -> None:
        """A worker that took a run, and may have come and gone between two roll calls."""
        self._glimpsed.add(seat.name)
        self._had_workers = True

    @property
    def deserted(self) -> bool:
        return not self._seats

    def has(self, seat: Seat) -> bool:
        return seat.address in self._seats

    def crashed(self, seat: Seat) -> bool | None:
        """Whether a worker that has left died alone, and not with its job. None while it is too soon to say."""
        if any(other.succeeds(seat) for other in self._seats.values()):
            events = (event for _, event in self._client.get_events(seat.address) if isinstance(event, dict))
            return not any(event.get("expected") for event in events)  # as at the end of its `--lifetime`
        now = time.monotonic()
        waited = now - self._left.setdefault(seat.address, now)
        return None if seat.nanny and waited < _SLOW_RESTART else False

    def mind(self, waiting: int) -> None:
        """Have an adaptive cluster replace the jobs that have ended, and stop the study if no worker can come."""
        cluster, now = self._client.cluster, time.monotonic()
        patience: float | None = _UNSEEN_RESTART if self._had_workers else None
        if isinstance(getattr(cluster, "worker_spec", None), dict):
            self._find_ended_jobs(cluster)
            adapts = getattr(getattr(cluster, "_adaptive", None), "periodic_callback", None) is not None
            if adapts and self._ended:
                self._replace_ended_jobs(cluster)
            patience = None if adapts or set(cluster.worker_spec) - self._ended else _RESTART
        if self._seats:
            self._had_workers, self._deserted_since, self._warned, self._false_starts = True, None, False, 0
            return
        if self._deserted_since is None:
            self._deserted_since = now
        if patience is not None and now - self._deserted_since > patience:
            raise StudyError(self._why_deserted(patience))
        if now - self._deserted_since >= _QUIET and not self._warned:
            self._warned = True
            limit = "until one comes" if patience is None else f"up to {patience} s for one"
            warnings.warn(f"The Dask cluster has no workers. {waiting} runs wait {limit}.", stacklevel=1)

    def _find_ended_jobs(self, cluster: Any) -> None:
        now, jobs, specs = time.monotonic(), dict(cluster.workers), dict(cluster.worker_spec)

        def jobs_of(names: set[str]) -> set[Any]:
            return {job for job, spec in specs.items() if names & {f"{job}{end}" for end in spec.get("group", [""])}}

        present = jobs_of({seat.name for seat in self._seats.values()})
        self._served |= present | jobs_of(self._glimpsed)
        self._glimpsed.clear()
        self._absent = {job: self._absent.get(job, now) for job in specs.keys() - present}
        self._ended &= self._absent.keys()
        on_slurm = {name for name in self._absent if slurm.is_submitted(jobs.get(name))}
        if on_slurm and now - self._asked >= _ASK_EVERY:
            self._asked = now
            for name, is_queued in slurm.still_queued({name: jobs[name] for name in on_slurm}).items():
                if is_queued:
                    self._ended.discard(name)
                else:
                    self._ended.add(name)
        for name in self._absent.keys() - on_slurm:
            is_silent = now - self._absent[name] > _SILENT_JOB
            if name not in jobs:  # Dask is still submitting it, or has given it up
                has_ended = name in self._served or is_silent
            else:
                has_ended = jobs[name].status.name in _OVER or (name in self._served and is_silent)
            if has_ended:
                self._ended.add(name)
            else:
                self._ended.discard(name)

    def _replace_ended_jobs(self, cluster: Any) -> None:
        self._false_starts += self._ended.isdisjoint(self._served) and self._ended >= set(cluster.worker_spec)
        if self._false_starts >= _MOST_FALSE_STARTS:
            raise StudyError(_NO_START)
        # While others may yet start, failed jobs keep their places: else a broken job would be submitted without end.
        if self._seats or self._ended & self._served or self._ended >= set(cluster.worker_spec):
            before = dict(cluster.workers)
            cluster.sync(cluster.scale_down, list(self._ended))
            # Dask uses the last name again. If it does so before it has closed the old job, it keeps that job.
            kept = {name for name, job in before.items() if cluster.workers.get(name) is job}
            closed = self._ended - kept
            self._served -= closed
            self._absent = {name: since for name, since in self._absent.items() if name not in closed}
            self._ended = set()

    def _why_deserted(self, patience: float) -> str:
        if not self._ended:
            return f"the Dask cluster has no workers, and none came in {patience} s. {RESUME}"
        if not self._had_workers:
            return _NO_START
        return (
            "the Dask cluster's jobs have all ended, as they do at their time limit or when cancelled. The finished "
            "runs are stored; start the study again to do the rest. With cluster.adapt(...) in place of "
            "cluster.scale(...), jobs that end are replaced"
        )
