"""Which columns of the outputs belong together, as a series or a field."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from surrogate.arrays import FloatArray, IntArray

FEW_OUTPUTS = 6  # up to this many are shown one by one
_NUMBERED = re.compile(r"(.*?)((?:(?<!\w)-)?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?)(\D*)", re.DOTALL)
_LABELLED = re.compile(r"([^\[]+)\[(.+)\]", re.DOTALL)
_ROUGHEST = 0.5  # of the variance along a series; unrelated values give 1.5 or more, and a wave of 6 points 0.25
_DECADES = 50  # the ratio of the last number to the first, from which they are taken for logarithmically spaced
_MOST_COMPARED = 200  # runs
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Block:
    """A vector, a series or a field, whose values are columns in C order."""

    name: str
    start: int
    shape: tuple[int, ...]
    axis: np.ndarray | None = None  # numbers, dates, or the labels of values that form no curve
    axis_name: str = ""
    step: int = 1  # between its columns, where a table has several series side by side
    unrelated: bool = False  # no block at all, but a mark on outputs that only look like a series by their names

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def columns(self) -> IntArray:
        return self.start + self.step * np.arange(self.size)

    @property
    def names(self) -> list[str]:
        return [f"{self.name}[{k}]" for k in range(self.size)]

    @property
    def labelled(self) -> bool:
        return self.axis is not None and self.axis.dtype.kind == "U"

    @property
    def long(self) -> bool:
        """Whether it is shown and judged as a whole."""
        return self.size > FEW_OUTPUTS and not self.labelled


def with_named_series(blocks: Sequence[Block], names: Sequence[str]) -> tuple[Block, ...]:
    """These, and those that the other outputs' names show: a series as T_0.5 and T_1, or labels as in flow[north]."""
    found = {block.name: block for block in blocks if not block.unrelated}
    for family in _families(blocks, names):
        found[family.name] = family
    for group in _labelled(list(found.values()), names):
        name = f"{group.name}[*]" if group.name in found else group.name
        found[name] = replace(group, name=name)
    return tuple(sorted(found.values(), key=lambda block: block.start))


def with_unrelated(blocks: Sequence[Block], names: Sequence[str], y: FloatArray) -> tuple[Block, ...]:
    """These, and a mark on the outputs whose numbers only name them, as those of nodes do."""
    families = (family for family in _families(blocks, names) if not _is_series(family, names, y))
    return (*blocks, *(replace(family, unrelated=True) for family in families))


def _free(blocks: Iterable[Block], count: int) -> IntArray:
    free = np.ones(count, bool)
    for block in blocks:
        free[block.columns] = False
    return np.flatnonzero(free)


def _families(blocks: Sequence[Block], names: Sequence[str]) -> Iterator[Block]:
    """Among the outputs that are in no block, those whose names differ only in a rising number."""
    alike: dict[tuple[str, str], list[tuple[int, float]]] = {}
    for column in _free(blocks, len(names)).tolist():
        if parts := _NUMBERED.fullmatch(names[column]):
            alike.setdefault((parts[1], parts[3]), []).append((column, float(parts[2].replace(",", "."))))
    taken = {block.name for block in blocks if not block.unrelated}
    for (before, after), members in alike.items():
        if after == ")" and before.removesuffix("(") in taken:  # places on a series that is there already
            continue
        columns, numbers = np.transpose(members)
        if len(members) > 1 and (np.diff(numbers) > 0).all() and np.ptp(np.diff(columns)) == 0:
            name = (before.partition("[")[0] if after.endswith("]") else before).rstrip("[(_=@. ") or "y"
            taken.add(name := f"{before}*{after}" if name in taken else name)
            axis = None if np.array_equal(numbers, np.arange(len(numbers))) else numbers
            start, step = int(columns[0]), int(columns[1] - columns[0])
            yield Block(name, start, (len(members),), axis, "the number in the output's name", step)


def _labelled(blocks: Sequence[Block], names: Sequence[str]) -> Iterator[Block]:
    groups: dict[str, dict[int, str]] = {}
    for column in _free(blocks, len(names)).tolist():
        if parts := _LABELLED.fullmatch(names[column]):
            groups.setdefault(parts[1], {})[column] = parts[2]
    for name, labels in groups.items():
        if len(labels) > 1 and max(labels) - min(labels) == len(labels) - 1:
            yield Block(name, min(labels), (len(labels),), np.array(list(labels.values())))


def _is_series(family: Block, names: Sequence[str], y: FloatArray) -> bool:
    """Whether the values vary smoothly along the number in their names, or that number can be no mere name."""
    numbers = np.arange(float(family.size)) if family.axis is None else family.axis
    if (numbers % 1 != 0).any() or [names[k] for k in family.columns] == family.names:
        return True
    values = np.ma.masked_invalid(y[:: 1 + len(y) // _MOST_COMPARED, family.columns])
    if family.size < 3 or not values.count():
        return False
    values = values / (abs(values).max() or 1)
    typical = np.ma.median(values, axis=0)[None]
    places = np.log(numbers) if numbers[0] > 0 and numbers[-1] >= _DECADES * numbers[0] else numbers
    smooth = [_is_smooth(each, places) for each in (typical, values - typical)]
    # Of a few outputs, either may look smooth by chance.
    return all(smooth) if family.size <= FEW_OUTPUTS else any(smooth)


def _is_smooth(values: np.ma.MaskedArray, places: FloatArray) -> bool:
    """Whether a line between its two neighbours predicts each value far better than the mean of its row does."""
    along = (places[1:-1] - places[:-2]) / (places[2:] - places[:-2])
    residuals = values[:, 1:-1] - (1 - along) * values[:, :-2] - along * values[:, 2:]
    rough, spread = (np.ma.filled((each**2).mean(), np.nan) for each in (residuals, values.anom(axis=1)))
    if spread < _ROUNDING**2:  # equal values cannot speak against a series, or for one
        return values.shape[1] <= FEW_OUTPUTS
    return bool(rough < _ROUGHEST * spread)


def loose_columns(blocks: Sequence[Block], count: int) -> IntArray:
    """Those that are in no long series or field."""
    return _free((block for block in blocks if block.long), count)


def single_columns(blocks: Sequence[Block], count: int) -> IntArray:
    """Those that are in no vector, series or field."""
    return _free(blocks, count)


def columns_named(name: str, names: Sequence[str], blocks: Sequence[Block]) -> IntArray:
    """Those of one output, of a series or a field, or of all that match a pattern such as p_*."""
    if name in names:
        return np.array([names.index(name)])
    if block := next((each for each in blocks if each.name == name), None):
        return block.columns
    pattern = name.replace("[", "[[]")  # brackets belong to names
    return np.flatnonzero([fnmatchcase(each, pattern) for each in names] if "*" in name else [])
