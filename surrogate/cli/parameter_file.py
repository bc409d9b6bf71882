"""SALib's parameter file: a line `name low high [group [distribution]]` for each input."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from surrogate.cli.study_file import read_study
from surrogate.errors import InputError, located
from surrogate.inputs import Inputs, as_inputs
from surrogate.runs.tables.cells import COMMA, POINT, is_number, number, proven_mark
from surrogate.runs.tables.rows import SPACES, Row, split_lines
from surrogate.runs.text_file import read_text

_OF_TWO_NUMBERS = ("unif", "logunif", "norm", "lognorm", "weibull")
_DISTRIBUTIONS = (*_OF_TWO_NUMBERS, "triang", "truncnorm")
_SPELLED_OUT = ("uniform", "loguniform", "triangular", "normal", "lognormal", "gaussian")
_NO_GROUPS = ("unit", "units", "nominal", "default", "value", "dist", "distribution", "description", "comment")
_FORM = "a line is: name, low, high, and optionally a group and a distribution"


def read_inputs(path: str | Path) -> tuple[Inputs, dict[str, Any]]:
    """The inputs of a study file or of a parameter file, and its options."""
    path = Path(path)
    if path.suffix.lower() == ".toml" or re.search(r"^\s*\[inputs[].]", read_text(path), re.MULTILINE):
        study = read_study(path)
        return study.inputs, study.options
    return read_parameters(path), {}


def read_parameters(path: str | Path) -> Inputs:
    lines = ["" if line.lstrip().startswith(("#", "```")) else line for line in read_text(Path(path)).split("\n")]
    with located(after=f" ({path})"):
        rows = _rows([re.sub(r"\s#\s.*", "", line) for line in lines])
        mark = _decimal_mark(rows)
        names, bounds, groups, dists = zip(*(_parameter(row, mark) for row in rows), strict=True)
        return as_inputs({"names": list(names), "bounds": list(bounds), "groups": list(groups), "dists": list(dists)})


def _rows(lines: list[str]) -> list[Row]:
    """The lines from the first parameter on, split at the separator that makes the most of them parameters."""
    readings = [
        [row._replace(line=line) for line, text in enumerate(lines, 1) for row in split_lines([text], separator)]
        for separator in ("\t", ";", ",", SPACES)
    ]
    best = max(readings, key=lambda rows: sum(map(_has_bounds, rows)))
    rows = [row for row in best if any(row.cells)]
    if not any(map(_has_bounds, rows)):
        found = f"line {rows[0].line} is {lines[rows[0].line - 1][:80]!r}" if rows else "the file is empty"
        raise InputError(f"no parameters found: {found}; {_FORM}")
    # A title or a header has no numbers where the bounds belong. A parameter with one bad bound has.
    while not any(map(is_number, rows[0].cells[1:3])) and not _has_bounds(rows[0]):
        _refuse_other_columns(rows.pop(0))
    return rows


def _refuse_other_columns(header: Row) -> None:
    names = [cell.lower() for cell in _cells(header._replace(separator=""))]
    if len(names) == 4 and names[3] in _NO_GROUPS:
        raise InputError(f"line {header.line}: the column {header.cells[3]!r} would be read as the group; {_FORM}")
    if len(names) in (3, 4) and (names[1] in ("mean", "mu", "nominal") or names[2] in ("sd", "std", "sigma")):
        raise InputError(
            f"line {header.line} calls the columns {', '.join(header.cells)}, but they would be read as a uniform "
            "input's low and high; for a normal one write: name, mean, sd, NA, norm"
        )


def _has_bounds(row: Row) -> bool:
    cells = _cells(row)
    return len(cells) >= 3 and all(map(is_number, cells[1:3]))


def _cells(row: Row) -> list[str]:
    """Without empty cells at the end, and with a name that was split at its spaces put together again."""
    cells = list(row.cells)
    while cells and not cells[-1]:
        cells.pop()
    while row.spaced and len(cells) > 3 and not is_number(cells[1]):
        cells[:2] = [" ".join(cells[:2])]
    return cells


def _decimal_mark(rows: list[Row]) -> str:
    bounds = [(row.line, cell) for row in rows for cell in _cells(row)[1:3] if is_number(cell)]
    if mark := proven_mark(np.array([cell for _, cell in bounds], str)):
        return mark
    for line, cell in bounds:
        if COMMA in cell or (POINT in cell and rows[0].separator == ";"):
            raise InputError(
                f"line {line}: the mark in {cell!r} may be for decimals or thousands; write a plain number"
            )
    return POINT


def _parameter(row: Row, mark: str) -> tuple[str, list[float], Any, str]:
    name, *rest = _cells(row)
    bounds = []
    while rest and (value := number(rest[0], mark)) is not None:
        bounds.append(value)
        rest.pop(0)
    where = f"line {row.line}, input {name!r}"
    if len(bounds) < 2 or len(rest) > 2:
        raise InputError(f"{where}: cannot read {' '.join(row.cells[1:])!r}; {_FORM}")
    if len(bounds) == 3 and len(rest) < 2:
        third = _cells(row)[3]
        if row.spaced and not rest:
            raise InputError(
                f"{where}: three numbers, where low and high belong; if one is part of the name or names a group, "
                "separate the columns with commas"
            )
        if third.isdigit() and all(dist.lower() in _OF_TWO_NUMBERS for dist in rest):  # a group named by a number
            rest, bounds = [third, *rest], bounds[:2]
    group, dist = [*rest, "", ""][:2]
    if group.lower() in _DISTRIBUTIONS + _SPELLED_OUT and not dist:
        raise InputError(
            f"{where}: {group!r} stands in the group column; for a distribution, put NA before it as the group"
        )
    return name, bounds, None if group.upper() in ("", "NA") else group, dist.lower() or "unif"
