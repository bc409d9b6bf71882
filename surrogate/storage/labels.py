"""Match the outputs of runs that hold the same values in other forms: in another order, or without their labels.

Release 0.2.0 stored labelled values by position, and dates by the wall clock. Stored runs are never rewritten, so
their forms and today's are matched here. NumPy is imported only where forms differ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from surrogate.checks import listed
from surrogate.simulators.values import Array, Axis, Output, known_count

Outputs = dict[str, Output]


@dataclass
class Matching:
    """How to bring any run's outputs into the form that a study's runs share. Each dict is by output."""

    unlabelled: dict[str, tuple[int, ...]] = field(default_factory=dict)  # the shape of an array without labels
    orders: dict[str, set[tuple[str, ...]]] = field(default_factory=dict)  # in which other runs list its labels
    zones: dict[str, str] = field(default_factory=dict)  # of a series along dates
    frames: dict[str, tuple[Axis, Axis] | None] = field(default_factory=dict)  # None where the runs' rows differ

    @classmethod
    def of(cls, runs: Sequence[Outputs]) -> "Matching":
        matching = cls()
        frames: dict[str, list[tuple[Axis, Axis]]] = {}
        for name, value in (item for outputs in runs for item in outputs.items()):
            if not isinstance(value, Array) or not known_count(value):
                continue
            if value.frame:
                frames.setdefault(name, []).append(value.frame)
            elif value.axis is None:
                matching.unlabelled.setdefault(name, value.shape)
            elif value.axis.dates:
                matching.zones[name] = matching.zones.get(name) or value.axis.zone
        for name, own in frames.items():
            matching.frames[name] = own[0] if all(_same_labels(each, own[0]) for each in set(own)) else None
        for name, shape in matching.unlabelled.items():
            if orders := {order for outputs in runs if (order := _labelled_parts(outputs, name, shape))}:
                matching.orders[name] = orders
        return matching

    def applied(self, outputs: Outputs) -> Outputs:
        outputs = dict(outputs)
        for name, frame in self.frames.items():
            if isinstance(value := outputs.get(name), Array) and value.frame and value.frame != frame:
                if frame is None:
                    del outputs[name]
                    outputs |= _column_series(name, value, *value.frame)
                elif _same_labels(value.frame, frame):
                    outputs[name] = _reordered(value, value.frame, frame)
        for name, shape in self.unlabelled.items():
            if parts := _labelled_parts(outputs, name, shape):
                outputs[name] = _by_position(outputs, name, parts, shape)
                # In one order a position says as much as a label, and the study keeps the names that it had.
                for part in parts if len(self.orders.get(name, ())) < 2 else ():
                    del outputs[part]
        for name, zone in self.zones.items():
            if isinstance(value := outputs.get(name), Array) and value.axis and bool(value.axis.zone) != bool(zone):
                from surrogate.storage.axes import in_zone

                outputs[name] = replace(value, axis=in_zone(value.axis, zone))
        return outputs

    def notes(self) -> list[str]:
        notes = []
        for name, (order, *others) in self.orders.items():
            meaning = (
                "Their order varies, so a position stands for no one label, and the labelled outputs rest on the other "
                "runs alone. To run those without labels again, give retry_failed=True (--retry-failed)."
                if others
                else f"The other runs all list them as {listed(order)}."
            )
            notes.append(f"Some runs hold {name!r} without its labels, so {name}[0] is its first value. {meaning}")
        return notes


def _labelled_parts(outputs: Outputs, name: str, shape: tuple[int, ...]) -> tuple[str, ...]:
    """In their order, the outputs that a run gives in place of an array of this name and shape."""
    if name in outputs:
        return ()
    parts = tuple(part for part in outputs if part.startswith((f"{name}[", f"{name}.")))
    size = sum(value.size if isinstance(value := outputs[part], Array) else 1 for part in parts)
    return parts if size == math.prod(shape) else ()


def _by_position(outputs: Outputs, name: str, parts: Sequence[str], shape: tuple[int, ...]) -> Array:
    import numpy as np

    values = np.hstack([value.numbers if isinstance(value := outputs[part], Array) else value for part in parts])
    by_column = parts[0].startswith(f"{name}.")
    return Array.of(values.reshape(shape, order="F" if by_column else "C"))


def _same_labels(one: tuple[Axis, Axis], other: tuple[Axis, Axis]) -> bool:
    pairs = zip(one, other, strict=True)
    return all(mine.data == theirs.data or sorted(mine.numbers) == sorted(theirs.numbers) for mine, theirs in pairs)


def _reordered(value: Array, given: tuple[Axis, Axis], wanted: tuple[Axis, Axis]) -> Array:
    import numpy as np

    rows, columns = (
        np.argsort(mine.numbers, kind="stable")[np.argsort(np.argsort(theirs.numbers, kind="stable"))]
        for mine, theirs in zip(given, wanted, strict=True)
    )
    return replace(Array.of(value.numbers.reshape(value.shape)[np.ix_(rows, columns)]), frame=wanted)


def _column_series(name: str, value: Array, rows: Axis, columns: Axis) -> Outputs:
    """A table whose rows or columns differ between runs is no field, but several series along its rows."""
    table = value.numbers.reshape(value.shape)
    return {f"{name}.{label:.15g}": Array.of(table[:, j], rows) for j, label in enumerate(columns.numbers)}
