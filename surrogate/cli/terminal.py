"""Plain lines for the terminal."""

import json
import re
import sys
from typing import Any

# A program's log may hold escape sequences, which a terminal would obey.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    print(_printable(text, sys.stderr.encoding), file=sys.stderr, flush=True)


def answer(text: str, facts: dict[str, Any], as_json: bool) -> None:
    """A command's answer, on standard output."""
    print(json.dumps(facts, allow_nan=False) if as_json else _printable(text, sys.stdout.encoding), flush=True)


def _printable(text: str, encoding: str | None) -> str:
    text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text.replace("\r\n", "\n"))
    return text.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")
