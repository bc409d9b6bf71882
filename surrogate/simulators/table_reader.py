"""An output that is a column of a table which the program writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from surrogate.checks import listed
from surrogate.errors import InputError

KEYS = ("column", "axis", "at", "row")
_ROWS = {"first": 0, "last": -1}


@dataclass(frozen=True)
class TableReader:
    file: str
    column: str
    axis: str | None = None
    at: float | tuple[float, ...] | None = None
    row: str | None = None

    @classmethod
    def of(cls, file: str, entry: Mapping[str, Any]) -> "TableReader":
        column, axis, at, row = map(entry.get, KEYS)
        if not isinstance(column, str) or not isinstance(axis, str | None) or "pattern" in entry:
            raise InputError(
                'a table is read by its column\'s name and no pattern, as in { file = "out.csv", column = "T" }'
            )
        if row is not None and (not isinstance(row, str) or row not in _ROWS or at is not None):
            raise InputError(f'row is "first" or "last", and goes without at; got {row!r}')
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
        return cls(file, column, axis, at, row)

    def read(self, folder: Path) -> Any:
        """A number, a vector or a pandas Series. Raises ValueError with the reason if there is none."""
        import numpy as np  # a worker that reads no table starts without these
        import pandas as pd

        from surrogate.runs.interpolation import interpolated
        from surrogate.runs.tables import read_table

        if not (folder / self.file).is_file():
            raise ValueError(f"{self.file} was not written")
        try:
            table = read_table(folder / self.file)
        except InputError as error:  # without the run's folder, so that like causes are counted together
            raise ValueError(str(error).replace(str(folder / self.file), self.file)) from None
        values = self._numbers(table, self.column)
        if self.row is not None:
            return values.iloc[_ROWS[self.row]]
        if self.axis is None:
            return values.to_numpy()
        steps = self._numbers(table, self.axis, dates=self.at is None)
        series = pd.Series(values.to_numpy(), pd.Index(steps, name=self.axis))[steps.notna().to_numpy()]
        if self.at is None:
            return series
        found = interpolated(series.index.to_numpy(), series.to_numpy(), np.atleast_1d(self.at))
        return pd.Series(found, pd.Index(self.at, name=self.axis)) if isinstance(self.at, tuple) else found[0]

    def _numbers(self, table: Any, name: str, dates: bool = False) -> Any:
        import pandas as pd

        alike = [column for column in table.columns if column.casefold() == name.casefold()]
        if name not in table and len(alike) != 1:
            raise ValueError(f"{self.file} has no column {name!r}; it has {listed(table.columns, 12)}")
        cells = table[name if name in table else alike[0]]
        if cells.dtype == float:
            return cells
        found = (
            pd.to_datetime(cells, format="ISO8601", errors="coerce") if dates else pd.to_numeric(cells, errors="coerce")
        )
        if (wrong := found.isna() & cells.notna()).any():
            raise ValueError(
                f"{self.file}, line {wrong.idxmax()}: {cells[wrong].iloc[0]!r} in column {name!r} is no number"
            )
        return found
