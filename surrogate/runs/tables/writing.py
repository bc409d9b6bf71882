"""Writing a table so that it comes back the same, also from a spreadsheet."""

import csv
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TextIO

import pandas as pd

from surrogate.runs.tables.cells import protect


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns, not the index, at full precision: a workbook for .xlsx, tabs for .tsv, and otherwise CSV."""
    path = Path(path)
    if path.suffix.lower() == ".xlsx":
        _write_workbook(_rows(frame), path)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(frame, file, "\t" if path.suffix.lower() == ".tsv" else ",")


def write_csv(frame: pd.DataFrame, file: TextIO, delimiter: str = ",") -> None:
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerows([_written(value) for value in row] for row in _rows(frame))


def _rows(frame: pd.DataFrame) -> Iterable[Iterable[object]]:
    return chain([[str(name) for name in frame.columns]], frame.itertuples(index=False, name=None))


def _written(value: object) -> str:
    if isinstance(value, str):
        return protect(value)
    return "" if pd.isna(value) else str(value)


def _write_workbook(rows: Iterable[Iterable[object]], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("runs")

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        typed = WriteOnlyCell(sheet, value)
        typed.data_type = "s"  # never a formula
        return typed

    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(path)
