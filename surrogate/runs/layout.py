"""Which columns of the outputs belong together, as a series or a field."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surrogate.arrays import IntArray

FEW_OUTPUTS = 6  # up to this many are shown one by one
_NUMBERED = re.compile(r"(.*?)((?:(?<!\w)-)?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?)(\D*)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Block:
    """A vector, a series or a field, whose values are columns in C order."""

    name: str
    start: int
    shape: tuple[int, ...]
    axis: np.ndarray | None = None  # numbers or dates
    axis_name: str = ""
    step: int = 1  # between its columns, where a table has several series side by side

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
    def long(self) -> bool:
        return self.size > FEW_OUTPUTS


def with_named_series(blocks: Sequence[Block], names: Sequence[str]) -> tuple[Block, ...]:
    """These, and the series among the other outputs: names that differ only in a rising number, as T_0.5 and T_1 do."""
    free = np.ones(len(names), bool)
    for block in blocks:
        free[block.columns] = False
    alike: dict[tuple[str, str], list[tuple[int, float]]] = {}
    for column in np.flatnonzero(free).tolist():
        if parts := _NUMBERED.fullmatch(names[column]):
            alike.setdefault((parts[1], parts[3]), []).append((column, float(parts[2].replace(",", "."))))
    found = {block.name: block for block in blocks}
    for (before, after), members in alike.items():
        columns, numbers = np.transpose(members)
        if len(members) > 1 and (np.diff(numbers) > 0).all() and np.ptp(np.diff(columns)) == 0:
            name = before.rstrip("[(_=@ ") or "y"
            name = f"{before}*{after}" if name in found else name
            axis = None if np.array_equal(numbers, np.arange(len(numbers))) else numbers
            found[name] = Block(
                name,
                int(columns[0]),
                (len(members),),
                axis,
                "the number in the output's name",
                step=int(columns[1] - columns[0]),
            )
    return tuple(sorted(found.values(), key=lambda block: block.start))


def loose_columns(blocks: Sequence[Block], count: int) -> IntArray:
    """Those that are in no long series or field."""
    loose = np.ones(count, bool)
    for block in blocks:
        loose[block.columns] = not block.long
    return np.flatnonzero(loose)
