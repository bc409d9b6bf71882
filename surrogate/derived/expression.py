"""Expressions such as max(abs(stress)) / 250.

Python's parser reads the text, but nothing of it is ever executed: each node that is allowed becomes one operation on
arrays, and any other is refused.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache, partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from surrogate.derived.functions import FUNCTIONS
from surrogate.derived.values import Value, pointwise, truth
from surrogate.errors import InputError

Operation = Callable[[Mapping[str, Value]], Value]  # from the values of the names

MOST_CHARACTERS = 10_000  # enough for a list of a thousand measurements
_MOST_OPERATIONS, _DEEPEST = 500, 100  # each operation is repeated for about a million draws
_QUOTED = re.compile(r"`([^`]+)`")
_ARITHMETIC: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.FloorDiv: np.floor_divide,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: truth(np.logical_not),
    ast.And: truth(np.logical_and),
    ast.Or: truth(np.logical_or),
}
_COMPARISONS: dict[type, Any] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Expression(NamedTuple):
    names: tuple[str, ...]  # that it reads
    evaluate: Operation


@lru_cache(maxsize=256)
def parse(text: str) -> Expression:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{len(text):,} characters are over the limit of {MOST_CHARACTERS:,}; write a function")
    reader = _Reader(text)
    try:
        tree = ast.parse(reader.source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"cannot read {text[:200]!r} ({getattr(error, 'msg', 'it is nested too deeply')}). Put a name that has "
            "spaces or signs, or is a word of Python, in backticks, as in `peak stress` or `yield`"
        ) from None
    evaluate = reader.operation(tree)
    return Expression(tuple(reader.names), evaluate)


class _Reader:
    def __init__(self, text: str) -> None:
        self._prefix = "_" * (1 + max(map(len, re.findall("_+", text)), default=0))  # so that no name begins with it
        self._quoted: dict[str, str] = {}
        self.source = _QUOTED.sub(self._unquote, text).replace("\n", " ").replace("\r", " ").strip()
        self.names: dict[str, None] = {}
        self._operations = 0

    def _unquote(self, match: re.Match[str]) -> str:
        self._quoted[stand_in := f"{self._prefix}{len(self._quoted)}"] = match[1]
        return stand_in

    def _written(self, node: ast.AST) -> str:
        """As the user wrote it, since the parser would change µ into another letter."""
        return ast.get_source_segment(self.source, node) or ""

    def operation(self, node: ast.expr, depth: int = 0) -> Operation:
        self._operations += 1
        if self._operations > _MOST_OPERATIONS or depth > _DEEPEST:
            raise InputError(
                f"it is over the limit of {_MOST_OPERATIONS} operations, or of {_DEEPEST} within each other; split it "
                "into several derived outputs, or write a function"
            )

        def applied(function: Callable[..., Value], *nodes: ast.expr) -> Operation:
            parts = [self.operation(each, depth + 1) for each in nodes]
            return lambda values: function(*(part(values) for part in parts))

        match node:
            case ast.Constant(value=str(label)):
                return lambda _: Value.constant(label)
            case _ if (number := _number(node)) is not None:
                return lambda _: Value.constant(number)
            case ast.Name():
                name = self._quoted.get(self._written(node), self._written(node))
                self.names[name] = None
                return operator.itemgetter(name)
            case ast.BinOp(op=ast.BitXor()):
                raise InputError("write a power as a ** b, not a ^ b")
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return applied(partial(pointwise, _ARITHMETIC[type(op)]), left, right)
            case ast.UnaryOp(op, operand) if type(op) in _ARITHMETIC:
                return applied(partial(pointwise, _ARITHMETIC[type(op)]), operand)
            case ast.BoolOp(op, operands):
                return applied(lambda *values: reduce(partial(pointwise, _ARITHMETIC[type(op)]), values), *operands)
            case ast.Compare(left, ops, others) if all(type(op) in _COMPARISONS for op in ops):
                return applied(partial(_compared, [_COMPARISONS[type(op)] for op in ops]), left, *others)
            case ast.IfExp(test, body, orelse):
                return applied(FUNCTIONS["where"].call, test, body, orelse)
            case ast.List(items) if items and None not in (numbers := list(map(_number, items))):
                return lambda _: Value(np.array([numbers], float))
            case ast.List(items) if items:
                return applied(_stacked, *items)
            case ast.Subscript(value, index):
                return applied(partial(_indexed, _index(index)), value)
            case ast.Call(ast.Name(name), arguments, keywords):
                return applied(_function(name, len(arguments), bool(keywords)), *arguments)
        raise InputError(
            f"{self._written(node)[:100]!r} is not allowed. An expression has numbers, names, arithmetic, comparisons, "
            "indexing, and functions without a prefix, as in max(abs(stress))"
        )


def _number(node: ast.expr | None) -> float | None:
    """Never an integer, whose powers could fill the memory."""
    sign = -1 if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) else 1
    match getattr(node, "operand", None) if sign < 0 else node:
        case ast.Constant(value=int(value) | float(value)) if abs(value) < 1e308:
            return sign * float(value)
    return None


def _function(name: str, count: int, has_keywords: bool) -> Callable[..., Value]:
    if name not in FUNCTIONS:
        close = get_close_matches(name.lower(), FUNCTIONS, 1)
        advice = f"did you mean {close[0]}()?" if close else f"there are {', '.join(FUNCTIONS)}."
        raise InputError(f"unknown function {name!r}; {advice} For a series at a place, write at(series, place)")
    if has_keywords:
        raise InputError(f"{name}() takes no keywords. A text is about one run, so it needs no axis=")
    if not count or FUNCTIONS[name].arguments not in (count, None):
        raise InputError(f"{name}() takes {FUNCTIONS[name].arguments or 'one or more'} arguments, and got {count}")
    return FUNCTIONS[name].call


def _compared(comparisons: list[Any], *values: Value) -> Value:
    found = []
    for comparison, pair in zip(comparisons, pairwise(values), strict=True):
        are_labels = comparison in (operator.eq, operator.ne) and all(each.is_label for each in pair)
        for category, other in (pair, pair[::-1]) if are_labels else ():
            if category.labels and not other.labels and other.array[0] not in category.labels:
                raise InputError(f"there is no label {other.array[0]!r}; the labels are {list(category.labels)}")
        found.append(pointwise(truth(comparison), *pair, takes_labels=are_labels))
    return reduce(partial(pointwise, np.multiply), found)


def _stacked(*values: Value) -> Value:
    if any(each.shape for each in values):
        raise InputError("a list holds single numbers")
    return Value(np.column_stack(np.broadcast_arrays(*(each.numbers for each in values))))


def _index(node: ast.expr) -> tuple[int | slice | str, ...]:
    def whole(part: ast.expr | None) -> Any:
        if part is not None and ((number := _number(part)) is None or number % 1):
            raise InputError("an index is a whole number, a range such as 10:20, or a label; for a place, use at()")
        return None if part is None else int(number)  # type: ignore[arg-type]

    def position(part: ast.expr) -> int | slice | str:
        if isinstance(part, ast.Slice):
            return slice(whole(part.lower), whole(part.upper), whole(part.step))
        return part.value if isinstance(part, ast.Constant) and isinstance(part.value, str) else whole(part)

    return tuple(map(position, node.elts if isinstance(node, ast.Tuple) else [node]))


def _indexed(index: tuple[Any, ...], value: Value) -> Value:
    labels = value.axis.tolist() if value.axis is not None and value.axis.dtype.kind == "U" else []
    for label in (each for each in index if isinstance(each, str) and each not in labels):
        raise InputError(f"no value has the label {label!r}; the labels are {labels}")
    index = tuple(labels.index(each) if isinstance(each, str) else each for each in index)
    try:
        array = value.array[:, *index]
    except (IndexError, ValueError):
        array = value.array[:0]
    if not array.size:
        raise InputError(f"an index lies outside {value.described}; the first is at 0, and the last at -1")
    if array.ndim == 1 or value.axis is None:
        return Value(array)
    return replace(value, array=array, axis=value.axis[index])
