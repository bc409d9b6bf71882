"""The `surrogate` command. Exit status: 0 for a result, 2 for bad input, 1 for anything else."""

import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from surrogate.cli.arguments import build_parser
from surrogate.cli.terminal import say
from surrogate.errors import InputError, StudyError, UnreliableResultWarning


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = build_parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    module, _, function = args.handler.partition(":")
    try:
        with _plain_warnings(), _orderly_termination():
            getattr(import_module(f"surrogate.cli.{module}"), function)(args)
    except InputError as error:
        say(f"error: {error}")
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = None
        return 1
    except (StudyError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt as interrupt:
        kept = getattr(interrupt, "runs", None)
        resume = "" if kept is None else f" {len(kept)} finished runs are stored; the same command picks up from there."
        say(f"Interrupted.{resume}")
        return 1
    return 0


@contextmanager
def _plain_warnings() -> Iterator[None]:
    def show(message: Warning | str, *where: Any, **more: Any) -> None:
        say(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnreliableResultWarning)  # the result shows its own
        warnings.showwarning = show
        yield


@contextmanager
def _orderly_termination() -> Iterator[None]:
    """Take a batch system's SIGTERM as Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
