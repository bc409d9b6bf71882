"""Which columns of a user's table are inputs, which are outputs, and which are neither."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from surrogate.cli.cells import MOST_LABELS, is_number
from surrogate.errors import InputError
from surrogate.inputs import Inputs

INPUT, OUTPUT = "input", "output"
_COUNTER = re.compile(
    r"(run|row|case|sample|trial|sim|simulation|eval|experiment|job)?(id|no|nr|num|number|index|idx)?|unnamed0"
)
_REMARKS = re.compile(r"remarks?|comments?|notes?|status|message|description", re.IGNORECASE)
_AMOUNT = re.compile(r"[^\w]{0,3}\d[\d.,\s]*([eE][+-]?\d+)?[^\d]{0,8}")  # (0.5), 12 mm, $3


@dataclass(frozen=True)
class Roles:
    roles: dict[str, str]  # every column: INPUT, OUTPUT, or why it is left out
    inputs: dict[str, str]  # column to the input's name, which may be declared in another letter case

    @property
    def outputs(self) -> list[str]:
        return [column for column, role in self.roles.items() if role == OUTPUT]


def assign_roles(
    table: pd.DataFrame, outputs: Sequence[str], ignore: Sequence[str], declared: Inputs | None, second: Sequence[str]
) -> Roles:
    """outputs, ignore: names or globs. second: the columns that came from a file of outputs."""
    columns = list(table.columns)
    roles = dict.fromkeys(_matching(ignore, columns, "--ignore"), "ignored")
    inputs = {} if declared is None else match_declared(declared, [name for name in columns if name not in roles])
    roles |= dict.fromkeys(inputs, INPUT)
    for column in inputs.keys() & outputs:
        raise InputError(f"--output {column!r} is a declared input; name another column")
    roles = dict.fromkeys(_matching(outputs, columns, "--output"), OUTPUT) | roles
    for column in columns:
        if column not in roles and (reason := _bookkeeping(table, column, declared)):
            roles[column] = f"ignored ({reason})"
    free = [column for column in columns if column not in roles]
    if not outputs:
        roles |= dict.fromkeys(_default_outputs(table, free, declared, second), OUTPUT)
    for column in free:
        if column in roles:
            continue
        if declared is not None or column in second:
            roles[column] = "ignored (no declared input)" if column not in second else "ignored"
        elif table[column].isna().all():
            roles[column] = "ignored (empty)"
        else:
            roles[column], inputs[column] = INPUT, column
    found = Roles({column: roles[column] for column in columns}, inputs)
    if not found.outputs or not inputs:
        raise InputError(
            f"no column is left as {'an input' if found.outputs else 'the output'}; the table has {_listed(columns)}"
        )
    return found


def is_row_number(table: pd.DataFrame, column: str) -> bool:
    """Whole numbers under a name such as Run or under none, or a first column that counts the rows."""
    if table[column].dtype != float:
        return False
    values = table[column].to_numpy()
    if not (np.isfinite(values) & (values == np.round(values))).all():
        return False
    unnamed, first = column in table.attrs["unnamed"], column == table.columns[0]
    name = re.sub(r"[\W_]", "", column.lower())
    distinct = len(np.unique(values)) == len(values)
    if unnamed and len(table.attrs["unnamed"]) < table.shape[1]:
        return first
    if _COUNTER.fullmatch(name) and (distinct or name in ("run", "unnamed0")):
        return True
    counts = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    return first and table.shape[1] > 2 and (counts or (unnamed and distinct and np.ptp(values) == len(values) - 1))


def match_declared(declared: Inputs, columns: Sequence[str]) -> dict[str, str]:
    """Column to input name. A fixed input needs no column."""
    matched = {}
    for position, name in enumerate(declared.names):
        alike = [column for column in columns if column.casefold() == name.casefold() and column not in declared.names]
        if name in columns or len(alike) == 1:
            matched[name if name in columns else alike[0]] = name
        elif position in declared.varying:
            raise InputError(f"the declared input {name!r} has no column; the table has {_listed(columns)}")
    return matched


def check_cells(table: pd.DataFrame, column: str, role: str, source: str) -> None:
    """Refuse text where numbers belong. `role` is OUTPUT, or INPUT for an input of no declared distribution."""
    cells = table[column].dropna()
    if cells.empty:
        raise InputError(f"{source}: the output column {column!r} is empty; name another with --output")
    if role == INPUT and len(cells) * 2 < len(table):
        raise InputError(f"{source}: column {column!r} is mostly empty; leave it out with --ignore {column!r}")
    if cells.dtype == float:
        return
    is_word = np.array([isinstance(cell, str) and not is_number(cell) for cell in cells])
    words = cells[is_word] if is_word.any() else cells
    place = f"{source}, line {words.index[0]}: column {column!r} holds {words.iloc[0]!r}, which is no plain number"
    if role == OUTPUT:
        raise InputError(
            f"{place}. Correct the cell, or empty it if that run failed; if this is not the output, use --output."
        )
    stray = 0 < is_word.sum() <= 1 and len(cells) > 2 * MOST_LABELS
    measured = not all(isinstance(cell, str) for cell in cells)
    amounts = cells.nunique() > MOST_LABELS and all(_AMOUNT.fullmatch(word) for word in words)
    if stray or measured or amounts:
        raise InputError(f"{place}. Correct the cell, or leave the column out with --ignore {column!r}.")


def _bookkeeping(table: pd.DataFrame, column: str, declared: Inputs | None) -> str | None:
    if is_row_number(table, column):
        return "row number"
    cells = table[column].dropna()
    if cells.dtype == float or not all(isinstance(cell, str) for cell in cells):
        return None
    if column in ("design", "run design") and set(cells) <= {"sobol", "chosen"}:
        if declared is None and "chosen" in set(cells):
            raise InputError(
                "the column 'design' marks runs that were chosen for the indices, so they are no sample of the inputs. "
                "Give the distributions with --inputs STUDY.toml."
            )
        return "how the runs were drawn"
    if all(map(_AMOUNT.fullmatch, cells)):
        return None
    if cells.is_unique and len(cells) == len(table):
        return "another text in every row"
    if _REMARKS.fullmatch(column) or len(cells) * 2 < len(table) or cells.nunique() == 1:
        return "remarks"
    return None


def _default_outputs(table: pd.DataFrame, free: list[str], declared: Inputs | None, second: Sequence[str]) -> list[str]:
    def is_remark(column: str) -> bool:
        cells = table[column].dropna()
        return len(cells) > 0 and all(isinstance(cell, str) and not _AMOUNT.fullmatch(cell) for cell in cells)

    if second:
        return [column for column in free if column in second and not is_remark(column)]
    if declared is not None:
        free = [column for column in free if not is_remark(column)] or free
    return free[-1:]


def _matching(patterns: Sequence[str], columns: list[str], option: str) -> list[str]:
    matched: set[str] = set()
    for pattern in patterns:
        # In y[*] the brackets are those of the names y[0], y[1]; in y[12] they may be a glob's own.
        literal = pattern.replace("[", "[[]")
        found = (
            [column for column in columns if column == pattern]
            or [column for column in columns if fnmatchcase(column, literal)]
            or [column for column in columns if fnmatchcase(column, pattern)]
            or [column for column in columns if fnmatchcase(column.casefold(), literal.casefold())]
        )
        if not found:
            raise InputError(f"{option} {pattern!r} matches no column; the table has {_listed(columns)}")
        matched.update(found)
    return [column for column in columns if column in matched]


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(map(repr, columns[:30])) + (f" and {len(columns) - 30} more" if len(columns) > 30 else "")
