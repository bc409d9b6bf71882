"""Which columns of a user's table are inputs, which are outputs, and which are neither."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.runs.tables.cells import MOST_LABELS, as_number, is_complex

INPUT, OUTPUT, JOB_RECORD = "input", "output", "ignored (a record of the job)"
# Names are matched in lower case, without spaces and punctuation.
_RUN_NAME = re.compile(
    r"(input)?(run|row|case|sample|trial|sim|simulation|eval|experiment|job|real|reali[sz]ation|member)?"
    r"(id|no|nr|num|number|index|idx|name)?(?<!input)|unnamed0"
)
# What a job script or a solver notes about a run, after its output.
_JOB_RECORD = re.compile(
    r"(total|solver?|job|n|num|max|peak)?"
    r"((run|wall|wallclock|clock|cpu|exec|execution|elapsed|solver?|sim|compute|computation|user|start|end)time"
    r"|wall(clock)?|elapsed|duration|timetaken|timestamp|seconds|secs|cpu(hours)?|mem(ory)?|rss"
    r"|(exit|return|ret|error|err|status)(code|status|flag)|exit|rc|ierr|status|ok|success|converged|fail(ed)?(flag)?"
    r"|iter(s|ations?)?|nfev|retries|attempts?|seed|pid|worker|host)"
    r"(s|secs?|seconds|ms|min|h|kb|mb|gb)?"
)
_EXIT_CODE = re.compile(r"(exit|return|ret)(code|status)|exit")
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
    table: pd.DataFrame,
    outputs: Sequence[str],
    ignore: Sequence[str],
    declared: Inputs | None,
    results: Sequence[str],
    aside: Mapping[str, str],
) -> Roles:
    """outputs, ignore: names or globs. results: columns that can be no input, such as those of a file of outputs.

    aside: columns that only lay the table out, and what each is.
    """
    columns = list(table.columns)
    ignored = {column for pattern in ignore for column in _matching(pattern, columns, "--ignore")}
    inputs = {} if declared is None else match_declared(declared, [name for name in columns if name not in ignored])
    for column in inputs.keys() & outputs:
        raise InputError(f"--output {column!r} is a declared input; name another column")
    roles = dict.fromkeys(ignored, "ignored")
    for pattern in outputs:
        # The narrower of two patterns wins.
        named = _matching(pattern, columns, "--output")
        roles |= dict.fromkeys(set(named) - ignored or named, OUTPUT)
    roles |= dict.fromkeys(inputs, INPUT)
    for column in columns:
        if column not in roles and (reason := aside.get(column) or _bookkeeping(table, column, declared)):
            roles[column] = f"ignored ({reason})"
    free = [column for column in columns if column not in roles]
    if not outputs:
        roles |= dict.fromkeys(_default_outputs(table, free, declared, results), OUTPUT)
    after_output = False
    for column in columns:
        if column in roles:
            after_output |= roles[column] == OUTPUT
        elif (after_output or column in results) and _is_job_record(column):
            roles[column] = JOB_RECORD
        elif declared is not None or column in results:
            roles[column] = "ignored (no declared input)" if column not in results else "ignored"
        elif table[column].isna().all():
            roles[column] = "ignored (empty)"
        else:
            roles[column], inputs[column], after_output = INPUT, column, False
    found = Roles({column: roles[column] for column in columns}, inputs)
    if not found.outputs or not inputs:
        raise InputError(
            f"no column is left as {'an input' if found.outputs else 'the output'}; the table has {_listed(columns)}"
        )
    return found


def crashed_rows(table: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """For each column of exit codes, where it is not 0. Such a job's outputs may be those of an unfinished run."""
    records = [column for column, role in roles.roles.items() if role == JOB_RECORD and table[column].dtype == float]
    return table[[column for column in records if _EXIT_CODE.fullmatch(plain_name(column))]].fillna(0) != 0


def plain_name(column: str) -> str:
    return re.sub(r"[\W_]", "", column.lower())


def names_runs(column: str) -> bool:
    """Whether a column of this name, such as Run or case_id, says which run a row belongs to."""
    return bool(_RUN_NAME.fullmatch(plain_name(column)))


def is_row_number(table: pd.DataFrame, column: str) -> bool:
    """Whole numbers under a name such as Run or under none, or a first column that counts the rows."""
    if table[column].dtype != float:
        return False
    values = table[column].to_numpy()
    if not (np.isfinite(values) & (values == np.round(values))).all():
        return False
    unnamed, first = column in table.attrs["unnamed"], column == table.columns[0]
    distinct = len(np.unique(values)) == len(values)
    if unnamed and len(table.attrs["unnamed"]) < table.shape[1]:
        return first
    if names_runs(column) and (distinct or plain_name(column).startswith(("run", "unnamed"))):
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


def checked_column(table: pd.DataFrame, column: str, role: str, source: str) -> pd.Series:
    """Refuse text where numbers belong. `role` is OUTPUT, or INPUT for an input of no declared distribution."""
    cells = table[column].dropna()
    if cells.empty:
        raise InputError(f"{source}: the output column {column!r} is empty; name another with --output")
    if role == INPUT and len(cells) * 2 < len(table):
        raise InputError(f"{source}: column {column!r} is mostly empty; leave it out with --ignore {column!r}")
    if cells.dtype == float:
        return table[column]
    is_word = np.array([as_number(cell) is None for cell in cells])
    if role == OUTPUT and not is_word.any():
        return table[column].map(as_number).astype(float)
    words = cells[is_word] if is_word.any() else cells
    place = f"{source}, line {words.index[0]}: column {column!r} holds {words.iloc[0]!r}"
    if all(map(is_complex, words)) and (role == OUTPUT or cells.nunique() > MOST_LABELS):
        raise InputError(
            f"{place}, which is a complex number. Export its real and imaginary parts, or its magnitude, as columns."
        )
    place += ", which is no plain number"
    if role == OUTPUT:
        raise InputError(
            f"{place}. Correct the cell, or empty it if that run failed; if this is not the output, use --output."
        )
    stray = 0 < is_word.sum() <= 1 and len(cells) > 2 * MOST_LABELS
    measured = not all(isinstance(cell, str) for cell in cells)
    amounts = cells.nunique() > MOST_LABELS and all(_AMOUNT.fullmatch(str(word)) for word in words)
    if stray or measured or amounts:
        raise InputError(f"{place}. Correct the cell, or leave the column out with --ignore {column!r}.")
    return table[column]


def _bookkeeping(table: pd.DataFrame, column: str, declared: Inputs | None) -> str | None:
    if is_row_number(table, column):
        return "row number"
    if column in table.attrs["spare"]:
        return "a name with no cells below it"
    if column == "[step]":  # NetLogo's count of the steps that a run took
        return "a record of the job"
    cells = table[column].dropna()
    if cells.dtype == float:
        return None
    if names_runs(column) and cells.is_unique:
        return "the runs' labels"
    if any(map(is_complex, cells)) and cells.nunique() > MOST_LABELS:
        return None if column == table.columns[-1] else "complex numbers"
    if not all(isinstance(cell, str) for cell in cells):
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


def _is_job_record(column: str) -> bool:
    return bool(_JOB_RECORD.fullmatch(plain_name(column)))


def _default_outputs(
    table: pd.DataFrame, free: list[str], declared: Inputs | None, results: Sequence[str]
) -> list[str]:
    def is_remark(column: str) -> bool:
        cells = table[column].dropna()
        words = (isinstance(cell, str) and not (_AMOUNT.fullmatch(cell) or is_complex(cell)) for cell in cells)
        return len(cells) > 0 and all(words)

    if results:
        free = [column for column in free if column in results and not is_remark(column)]
    elif declared is not None:
        free = [column for column in free if not is_remark(column)] or free
    # Where nothing else could be the output, the run time is what the user measured.
    measured = [column for column in free if not _is_job_record(column)]
    free = measured if len(measured) > (0 if results or declared is not None else 1) else free
    if results:
        return free
    if len(free) > 1 and table[free[-1]].nunique() == 1:
        raise InputError(f"the last column, {free[-1]!r}, never changes; name the output with --output")
    return free[-1:]


def _matching(pattern: str, columns: list[str], option: str) -> list[str]:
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
    return found


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(map(repr, columns[:30])) + (f" and {len(columns) - 30} more" if len(columns) > 30 else "")
