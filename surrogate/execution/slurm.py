"""Asking Slurm about the jobs that dask-jobqueue has submitted."""

import os
import re
import subprocess
from collections.abc import Mapping
from typing import Any

import psutil

_SLOW_ANSWER = 15  # seconds after which a question is given up
_SBATCH = re.compile(r"(\S*/)?sbatch(\s|$)")
_DIRECTIVE = re.compile(r"^#SBATCH(\s[^#\n]*)", re.MULTILINE)
_CLUSTERS_OPTION = re.compile(r"""\s(?:-M\s*|--clusters?[=\s]\s*)["']?([^\s"']+)""")


def is_submitted(job: Any) -> bool:
    return bool(_SBATCH.match(getattr(job, "submit_command", None) or "")) and job.job_id is not None


def still_queued(jobs: Mapping[Any, Any]) -> dict[Any, bool]:
    """By name, whether each job waits or runs. Those whose cluster does not answer are left out."""
    clusters = {name: _clusters(job) for name, job in jobs.items()}
    queues = {each: _queue(each) for each in set(clusters.values())}
    return {name: job.job_id in queue for name, job in jobs.items() if (queue := queues[clusters[name]]) is not None}


def _clusters(job: Any) -> str | None:
    """Where the job was sent, or None for the default. For sbatch, a flag beats a variable, and that a directive."""
    script = job.job_script() if hasattr(job, "job_script") else ""
    choices = [
        *_CLUSTERS_OPTION.findall("".join(_DIRECTIVE.findall(script))),
        os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS"),
        *_CLUSTERS_OPTION.findall(job.submit_command),
    ]
    return next(filter(None, reversed(choices)), None)


def _queue(clusters: str | None) -> set[str] | None:
    """The ids of this user's jobs that wait or run, or None if Slurm does not answer."""
    unfiltered = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    command = ["squeue", "--all", "--noheader", "--format=%F", f"--user={psutil.Process().uids().real}"]
    if clusters is not None:
        command += ["-M", clusters]
    try:
        answer = subprocess.run(
            command, env=unfiltered, capture_output=True, text=True, timeout=_SLOW_ANSWER, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return set(answer.stdout.split())
