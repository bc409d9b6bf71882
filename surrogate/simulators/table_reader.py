"""An output that is a column of a table which the program writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

from surrogate.errors import InputError

KEYS = ("column", "axis", "at", "row")


@dataclass(frozen=True)
class TableReader:
    """Its repr is part of a stored study's fingerprint, so a new field stays out of it."""

    file: str
    column: str | int
    axis: str | int | None = None
    at: float | tuple[float, ...] | None = None
    row: str | None = None  # "first", "last", or a label
    decimal: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, file: str, entry: Mapping[str, Any]) -> "TableReader":
        column, axis, at, row = map(entry.get, KEYS)
        if column is None or "pattern" in entry:
            raise InputError('a table is read by its column and no pattern, as in { file = "out.csv", column = "T" }')
        column = _checked_column("column", column)
        axis = None if axis is None else _checked_column("axis", axis)
        if row is not None and not (isinstance(row, str) and row.strip()):
            raise InputError(
                f'row is "first", "last" or a label in quotation marks, such as "wall" or "12"; got {row!r}'
            )
        if row in ("first", "last") and at is not None:
            raise InputError(f"row = {row!r} and at each choose the rows; keep one")
        if at is not None:
            points = list(at) if hasattr(at, "__iter__") else [at]
            numbers = points and all(isinstance(each, Real) and not isinstance(each, bool) for each in points)
            if (
                axis is None
                or not numbers
                or not all(a < b for a, b in zip(points, [*points[1:], float("inf")], strict=True))
            ):
                raise InputError(f"at takes rising numbers, and the name of their column as axis; got {at!r:.80}")
            at = tuple(map(float, points)) if hasattr(at, "__iter__") else float(at)
        return cls(file, column, axis, at, row, entry.get("decimal"))

    def read(self, folder: Path) -> Any:
        """A number, a vector or a series. Raises ValueError with the reason if there is none."""
        import pandas as pd  # a worker that reads no table starts without these

        from surrogate.runs.tables.logs.column import read_column
        from surrogate.runs.tables.logs.layout import Wanted
        from surrogate.simulators.at_points import at_points

        path = folder / self.file
        if not path.is_file():
            raise ValueError(f"{self.file} was not written")
        label = None if self.row in ("first", "last") else self.row
        try:
            values, steps = read_column(path, Wanted(self.column, self.axis, label), self._keep, self.decimal)
        except InputError as error:  # without the run's folder, so that like causes are counted together
            raise ValueError(f"{self.file}: {str(error).removeprefix(f'{path}: ')}") from None
        if steps is None:
            return values if self._keep == "all" else values[0]
        name = self.axis if isinstance(self.axis, str) else None
        if self.at is None:
            return pd.Series(values, steps.rename(name))
        if isinstance(steps, pd.DatetimeIndex):
            raise ValueError(f"{self.file}: the axis {self.axis!r} holds dates, but at holds numbers; leave at out")
        return at_points(steps.to_numpy(float), values, self.at, name or "")

    @property
    def _keep(self) -> Literal["first", "last", "all"]:
        """Of the rows with a label, an axis takes all, and otherwise the last counts."""
        if self.row == "first":
            return "first"
        return "last" if self.row == "last" or (self.row is not None and self.axis is None) else "all"


def _checked_column(key: str, column: Any) -> str | int:
    if isinstance(column, str) and column.strip():
        return column
    if isinstance(column, Integral) and not isinstance(column, bool) and column != 0:
        return int(column)
    raise InputError(f"{key} is a name, or a position that counts from 1 (or from -1 at the end); got {column!r}")
