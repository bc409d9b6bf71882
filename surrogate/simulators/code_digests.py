"""What Python code does, apart from its comments, docstrings and layout."""

import ast
import dis
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from types import CodeType

from surrogate.simulators.fingerprint import text_digest

_LONGEST_SHEBANG = 256  # bytes, as Linux reads it
_JUMPS = {*dis.hasjrel, *dis.hasjabs}


def code_digests(paths: Iterable[Path], sources: Iterable[bytes] = ()) -> dict[str, str]:
    """For `Fingerprint.code`: of these texts, and of the Python files among the paths."""
    return {text_digest(source): source_digest(source) for source in (*sources, *_python_among(paths))}


def source_digest(source: bytes) -> str:
    """Of the syntax tree, or of the bytes themselves if they are no Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(body := getattr(node, "body", None), list):
                body[:] = [statement for statement in body if not _is_prose(statement)]
        shebang = source.partition(b"\n")[0].strip() if source.startswith(b"#!") else b""  # it picks the interpreter
        return text_digest(repr((shebang, ast.dump(tree))))
    except (SyntaxError, ValueError, RecursionError):
        return text_digest(source)


def instructions(code: CodeType, constant: Callable[[object], object]) -> object:
    """The bytecode by value and not by position, since a docstring or a line break moves constants and jumps."""
    bytecode = dis.Bytecode(code)
    steps: list[dis.Instruction] = []
    for step in bytecode:
        if step.opname == "STORE_NAME" and step.argval in ("__doc__", "__firstlineno__"):
            steps.pop()  # the value that a class body stores there
        elif step.opname not in ("NOP", "EXTENDED_ARG"):
            steps.append(step)
    offsets = [step.offset for step in steps]

    def argument(step: dis.Instruction) -> object:
        if step.opcode in dis.hasconst:
            return constant(code.co_consts[step.arg or 0])
        return bisect_left(offsets, step.argval) if step.opcode in _JUMPS else step.argrepr or step.arg

    handlers = [
        [bisect_left(offsets, offset) for offset in (entry.start, entry.end, entry.target)]
        for entry in bytecode.exception_entries  # type: ignore[attr-defined]
    ]
    return [(step.opname, argument(step)) for step in steps], [span for span in handlers if span[0] < span[1]]


def _is_prose(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )


def _python_among(paths: Iterable[Path]) -> list[bytes]:
    sources = []
    for path in paths:
        with suppress(OSError), open(path, "rb") as stream:  # a folder, or a program that may not be read
            first = stream.readline(_LONGEST_SHEBANG)
            if path.suffix == ".py" or (first.startswith(b"#!") and b"python" in first):
                sources.append(first + stream.read())
    return sources
