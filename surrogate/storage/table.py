"""The outcomes of many runs, lined up as one array."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

from surrogate.checks import listed
from surrogate.simulators.outcome import SINGLE_OUTPUT, Outcome
from surrogate.simulators.values import Array, Output, Values, interpolation_of, known_count, output_of
from surrogate.storage.labels import Matching

if TYPE_CHECKING:
    from surrogate.arrays import BoolArray, FloatArray
    from surrogate.runs.interpolation import Interpolated
    from surrogate.runs.layout import Block
    from surrogate.storage.axes import CommonAxis

Shape = tuple[int, ...] | str | None  # of an array; ON_AN_AXIS for a series of any length; None for a number
ON_AN_AXIS = "on an axis"


@dataclass(frozen=True)
class OutputTable:
    shapes: dict[str, Shape]  # of each output
    several: bool
    rows: list[dict[str, Output]]  # for each run, those outputs in which it has any value
    causes: dict[int, str]  # by position, for each ended run that lacks a value
    matching: Matching

    @property
    def outputs(self) -> list[str]:
        return list(self.shapes)

    @cached_property
    def axes(self) -> dict[str, "CommonAxis"]:
        """Of each series, the one that all runs are brought to."""
        from surrogate.storage.axes import CommonAxis  # `surrogate status` does without NumPy

        series = (name for name, shape in self.shapes.items() if shape == ON_AN_AXIS)
        return {name: CommonAxis.of(self._arrays(name)) for name in series}

    def _arrays(self, name: str) -> list[Array]:
        return [value for row in self.rows if isinstance(value := row.get(name), Array)]

    @cached_property
    def blocks(self) -> tuple["Block", ...]:
        from surrogate.runs.layout import Block

        blocks, start = [], 0
        for name, shape in self.shapes.items():
            if isinstance(shape, str):
                common = self.axes[name]
                blocks.append(Block(name, start, (len(common.axis.numbers),), *common.shown()))
            elif shape is not None:
                blocks.append(Block(name, start, shape))
            start += 1 if shape is None else blocks[-1].size
        return tuple(blocks)

    @cached_property
    def names(self) -> list[str]:
        """Of the columns of `y`."""
        blocks = {block.name: block for block in self.blocks}
        return [entry for name in self.shapes for entry in (blocks[name].names if name in blocks else [name])]

    @property
    def y(self) -> "FloatArray":
        """(runs, values); NaN where a value is missing or a run has not ended."""
        return self._lined_up[0]

    @property
    def interpolation_error(self) -> "FloatArray":
        """(values,) its root mean square over the runs."""
        return self._lined_up[1]

    @cached_property
    def _lined_up(self) -> tuple["FloatArray", "FloatArray"]:
        import numpy as np

        sizes = {block.name: block.size for block in self.blocks}
        y = np.empty((len(self.rows), sum(sizes.get(name, 1) for name in self.shapes)))
        norms, counts = np.zeros((2, y.shape[1]))
        for k, row in enumerate(self.rows):
            y[k], errors = self._row(row)
            counts += np.isfinite(y[k])
            if errors.any():
                norms = np.hypot(norms, np.nan_to_num(errors))
        return y, norms / np.sqrt(counts.clip(1))

    def aligned(self, outputs: dict[str, Output]) -> "FloatArray":
        """Any run's outputs as a row of `y`."""
        return self._row(self.matching.applied(outputs)).values

    def _row(self, outputs: dict[str, Output]) -> "Interpolated":
        import numpy as np

        from surrogate.runs.interpolation import Interpolated

        sizes, parts = {block.name: block.size for block in self.blocks}, []
        for name, shape in self.shapes.items():
            value = outputs.get(name)
            if value is None or not _fits(value, shape, sizes.get(name)):
                parts.append(Interpolated.exact(np.full(sizes.get(name, 1), np.nan)))
                continue
            if isinstance(value, Array) and value.axis and name in self.axes:
                part = self.axes[name].values_of(value)
            else:
                part = Interpolated.exact(value.numbers if isinstance(value, Array) else np.array([value]))
            if (read := interpolation_of(value)) and len(read.errors) == len(part.errors):
                part = Interpolated(part.values, np.hypot(part.errors, read.errors))
            parts.append(part)
        return Interpolated(*map(np.concatenate, zip(*parts, strict=True)))

    def _ended(self) -> "BoolArray | None":
        from surrogate.runs.endings import past_ends

        ended = past_ends(self.y, self.blocks)
        for block, k in product(self.blocks, self.causes):
            # Values that a failure code has replaced are gaps, even at the end.
            if ended is not None and _gaps(self.rows[k].get(block.name, math.nan)):
                ended[k, block.columns] = False
        return ended

    def facts(self) -> dict[str, Any]:
        """What `Runs` holds about the outputs beside their values, by the names of its fields."""
        from surrogate.runs.endings import with_ending_notes
        from surrogate.runs.layout import with_unrelated

        ended = self._ended()
        notes = [*self.matching.notes(), *with_ending_notes(self.axis_notes(), self.blocks, ended)]
        blocks = with_unrelated(self.blocks, self.names, self.y)
        return {"blocks": blocks, "notes": notes, "ended": ended, "interpolation_error": self.interpolation_error}

    def axis_notes(self) -> dict[str, str]:
        """What was done to each series."""
        return {name: common.note(name) for name, common in self.axes.items()}

    def turns(self) -> list[str]:
        """For each series that cannot be interpolated since its axis turns back, where it does and the way out."""
        return [common.turn_text(name) for name, common in self.axes.items() if common.turn is not None]


def tabulate(outcomes: Sequence[Outcome | None]) -> OutputTable:
    """Line up the outcomes, given in order of run number with None for a pending run.

    The commonest shape of each output counts. An array of another shape cannot be aligned with the rest, so it is
    missing from that run. Deciding here, and not as runs end, keeps the table independent of their order.
    """
    usable = {k: outcome for k, outcome in enumerate(outcomes) if outcome is not None and outcome.usable}
    given = _under_one_name(usable)
    matching = Matching.of(list(given.values()))
    values = {k: matching.applied(outputs) for k, outputs in given.items()}
    several = bool(usable) and 2 * sum(outcome.several for outcome in usable.values()) >= len(usable)
    votes: dict[str, Counter[Shape]] = defaultdict(Counter)
    # Runs of the usual kind vote first, and decide which outputs there are.
    for k in sorted(usable, key=lambda k: not several and usable[k].several):
        # A bare number among dicts is a model's way to flag an error, not one more output.
        # A dict among bare numbers was told in parts, one column after another, if it holds their output.
        numbers = {name for name, value in values[k].items() if not isinstance(value, Array)}
        fits = SINGLE_OUTPUT not in numbers if several else votes.keys() & numbers
        if usable[k].several == several or fits:
            for name, value in values[k].items():
                votes[name][shape_of(value)] += known_count(value) > 0
    shapes = {name: _commonest(counts) for name, counts in votes.items()} or {SINGLE_OUTPUT: None}
    # The entries of a vector that was told in part are no outputs of their own.
    shapes = {name: shape for name, shape in shapes.items() if output_of(name) == name or output_of(name) not in shapes}
    flags = _numbers_for_parts(values, shapes)
    shapes = {name: shapes[name] for name in _labels_together(shapes) if name not in flags}
    lengths = _usual_lengths(values, shapes)

    rows: list[dict[str, Output]] = [{} for _ in outcomes]
    causes = {k: outcome.cause for k, outcome in enumerate(outcomes) if outcome is not None and outcome.cause}
    for k, outputs in values.items():
        for name, value in outputs.items():
            if name in flags and not known_count(value):
                continue
            if name not in shapes:
                causes[k] = "gave another kind of output than most runs"
            elif known_count(value) and not _fits(value, shapes[name], lengths.get(name)):
                causes[k] = f"gave {_count(shape_of(value))} for {name}, where most runs give {_count(shapes[name])}"
            elif known_count(value):
                rows[k][name] = value
    fullest: dict[str, int] = {}
    for name, value in (item for row in rows for item in row.items()):
        fullest[name] = min(fullest.get(name, _gaps(value)), _gaps(value))
    for k in usable.keys() - causes.keys():
        if lacking := [name for name, gaps in fullest.items() if name not in rows[k] or _gaps(rows[k][name]) > gaps]:
            causes[k] = f"no value for {listed(_lacking(name, rows[k].get(name)) for name in lacking)}"
    several = several or list(shapes.values()) != [None]
    return OutputTable(shapes, several, rows, dict(sorted(causes.items())), matching)


def _numbers_for_parts(values: dict[int, dict[str, Output]], shapes: dict[str, Shape]) -> set[str]:
    """Where most runs give flow[north] or wing.mass, a bare number for flow or wing flags an error."""
    wholes = {name[: mark.start()]: name for name in shapes for mark in re.finditer(r"[\[.]", name)}
    return {
        name
        for name, part in wholes.items()
        if shapes.get(name, ()) is None and not any(name in outputs and part in outputs for outputs in values.values())
    }


def _labels_together(names: Iterable[str]) -> list[str]:
    """In their order, but with a label that only a later run has beside the others of its output."""
    groups: dict[str, list[str]] = {}
    for name in names:
        is_labelled = name.endswith("]") and output_of(name) == name
        groups.setdefault(name.partition("[")[0] + "[" if is_labelled else name, []).append(name)
    return [name for group in groups.values() for name in group]


def shape_of(value: Output) -> Shape:
    return (ON_AN_AXIS if value.axis else value.shape) if isinstance(value, Array) else None


def _commonest(votes: Counter[Shape]) -> Shape:
    """A field or a series that was told, or stored by release 0.1.0, is only a vector. The model's own form wins."""
    usual = votes.most_common(1)[0][0]
    if isinstance(usual, tuple) and len(usual) == 1:
        richer = (
            each
            for each in votes
            if each == ON_AN_AXIS or (isinstance(each, tuple) and each != usual and math.prod(each) == usual[0])
        )
        return next(richer, usual)
    return usual


def _usual_lengths(values: dict[int, dict[str, Output]], shapes: dict[str, Shape]) -> dict[str, int]:
    """Of the arrays, and of those series that have the same axis in every run."""
    lengths = {name: math.prod(shape) for name, shape in shapes.items() if isinstance(shape, tuple)}
    for name in (name for name, shape in shapes.items() if shape == ON_AN_AXIS):
        arrays = [each for outputs in values.values() if isinstance(each := outputs.get(name), Array) and each.axis]
        if len({each.axis for each in arrays}) == 1:
            lengths[name] = arrays[0].size
    return lengths


def _fits(value: Output, shape: Shape, length: int | None) -> bool:
    if not isinstance(value, Array) or shape is None:
        return shape_of(value) == shape
    return shape_of(value) == shape or (len(value.shape) == 1 or shape == (length,)) and value.size == length


def _gaps(value: Output) -> int:
    return value.gaps - value.ended if isinstance(value, Array) else 0


def _lacking(name: str, value: Output | None) -> str:
    return f"{_gaps(value):,} of the {value.size:,} entries of {name}" if isinstance(value, Array) else name


def _count(shape: Shape) -> str:
    if isinstance(shape, tuple):
        return f"{' by '.join(map(str, shape))} values"
    return "1 value" if shape is None else "a series with its own axis"


def _under_one_name(usable: dict[int, Outcome]) -> dict[int, dict[str, Output]]:
    """A model's bare number and the only column of a table that was told are the same output."""
    outputs = {k: outcome.values.outputs for k, outcome in usable.items()}
    names = {name for each in outputs.values() for name in each}
    if len(names) == 2 and SINGLE_OUTPUT in names and not any(outcome.several for outcome in usable.values()):
        (told,) = names - {SINGLE_OUTPUT}
        return {k: Values(dict.fromkeys([told], *each.values())).outputs for k, each in outputs.items()}
    return outputs
