"""The progress of a study, on standard error."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from surrogate.cli.terminal import say
from surrogate.display.wording import printable
from surrogate.studies.reporter import Reporter

_LOG_EVERY = 30  # seconds between lines, where there is no terminal to draw a bar on


class ProgressBar(Reporter):
    echoes_every_model = shows_leading = True

    def __init__(self) -> None:
        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        self._bar = Progress(
            TextColumn("{task.description:<16}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[failed]}", markup=False),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            TextColumn("left{task.fields[leading]}", markup=False),
            console=console,
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=24 * 3600,  # a run may take hours
            disable=not console.is_interactive,
        )
        self._task = self._bar.add_task("starting", total=None, failed="", leading="")
        self._total: int | None = None
        self._logged = time.monotonic()
        self._last_line = self._leading = ""

    def say(self, remark: str) -> None:
        say(remark)

    def leading(self, names: list[str]) -> None:
        self._leading = f"; leading: {printable(', '.join(names))}" if names else ""

    def progress(self, label: str, ended: int, total: int, failed: int) -> None:
        failures = f"({failed} failed)" if failed else ""
        if total != self._total:  # so that reused runs do not count towards the speed
            self._bar.reset(self._task, total=total, completed=ended, failed=failures, leading=self._leading)
            self._total = total
        self._bar.update(self._task, description=label, completed=ended, failed=failures, leading=self._leading)
        line = f"{ended}/{total} {label} {failures}".strip()
        due = ended == total or time.monotonic() > self._logged + _LOG_EVERY
        if self._bar.disable and due and label in ("runs", "SALib runs") and line != self._last_line:
            left = self._bar.tasks[0].time_remaining
            say(line + (f", about {timedelta(seconds=round(left))} left" if left else "") + self._leading)
            self._logged, self._last_line = time.monotonic(), line

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
