"""What one column of a user's table holds, judged by its name and its cells."""

import re

import numpy as np
import pandas as pd

from surrogate.errors import InputError
from surrogate.runs.runs import is_design
from surrogate.runs.tables.cells import MOST_LABELS, as_number, is_complex

# Names are matched in lower case, without spaces and punctuation.
_RUN_NAME = re.compile(
    r"(input)?(run|row|case|sample|trial|sim|simulation|eval|experiment|job|real|reali[sz]ation|member)?"
    r"(id|no|nr|num|number|index|idx|name)?(?<!input)|unnamed0|indexlevel\d"
)
# What a job script or a solver notes about a run, after its output.
_JOB_RECORD = re.compile(
    r"(total|solver?|job|n|num|max|peak)?"
    r"((run|wall|wallclock|clock|cpu|exec|execution|elapsed|solver?|sim|compute|computation|user|start|end)time"
    r"|(time|t)(wall|cpu|run|elapsed)|time|wall(clock)?|elapsed|duration|timetaken|timestamp|seconds|secs|cpu(hours)?|mem(ory)?|rss"
    r"|(exit|return|ret|error|err|status)(code|status|flag)|exit|rc|ierr|status|ok|success|converged|fail(ed)?(flag)?"
    r"|iter(s|ations?)?|nfev|retries|attempts?|seed|pid|worker|host)"
    r"(s|secs?|seconds|ms|min|h|kb|mb|gb)?"
)
_EXIT_CODE = re.compile(r"(exit|return|ret)(code|status)|exit|failedflag")
_REMARKS = re.compile(r"remarks?|comments?|notes?|status|message|description", re.IGNORECASE)
_AMOUNT = re.compile(r"[^\w]{0,3}\d[\d.,\s]*([eE][+-]?\d+)?[^\d]{0,8}")  # (0.5), 12 mm, $3
_TUPLE = re.compile(r"[(\[{].*(,\s|,.*,|\d\s+[-\d]).*[)\]}]|[\[{].*,.*[\]}]")  # but (0,5) may be an amount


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
    if names_runs(column) and (distinct or plain_name(column).startswith(("run", "unnamed", "indexlevel"))):
        return True
    counts = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    return first and table.shape[1] > 2 and (counts or (unnamed and distinct and np.ptp(values) == len(values) - 1))


def checked_column(table: pd.DataFrame, column: str, is_output: bool, source: str) -> pd.Series:
    """Refuse text where numbers belong. The column is an output, or an input of no declared distribution."""
    cells = table[column].dropna()
    if cells.empty:
        raise InputError(f"{source}: the output column {column!r} is empty; name another with --output")
    if not is_output and len(cells) * 2 < len(table):
        raise InputError(f"{source}: column {column!r} is mostly empty; leave it out with --ignore {column!r}")
    if cells.dtype == float or (not is_output and _are_tuple_labels(cells)):
        return table[column]
    is_word = np.array([as_number(cell) is None for cell in cells])
    if is_output and not is_word.any():
        return table[column].map(as_number).astype(float)
    words = cells[is_word] if is_word.any() else cells
    place = f"{source}, line {words.index[0]}: column {column!r} holds {words.iloc[0]!r}"
    if all(map(is_complex, words)) and (is_output or cells.nunique() > MOST_LABELS):
        raise InputError(
            f"{place}, which is a complex number. Export its real and imaginary parts, or its magnitude, as columns."
        )
    place += ", which is no plain number"
    if is_output:
        raise InputError(
            f"{place}. Correct the cell, or empty it if that run failed; if this is not the output, use --output."
        )
    stray = 0 < is_word.sum() <= 1 and len(cells) > 2 * MOST_LABELS
    measured = not all(isinstance(cell, str) for cell in cells)
    amounts = cells.nunique() > MOST_LABELS and all(_AMOUNT.fullmatch(str(word)) for word in words)
    if stray or measured or amounts:
        raise InputError(f"{place}. Correct the cell, or leave the column out with --ignore {column!r}.")
    return table[column]


def bookkeeping(table: pd.DataFrame, column: str) -> str | None:
    """Why the column is neither an input nor an output, if it is neither."""
    if is_row_number(table, column):
        return "row number"
    if column in table.attrs["spare"]:
        return "a name with no cells below it"
    if column == "[step]":  # NetLogo's count of the steps that a run took
        return "a record of the job"
    cells = table[column].dropna()
    if cells.dtype == float or _are_tuple_labels(cells):
        return None
    if names_runs(column) and cells.is_unique:
        return "the runs' labels"
    if any(map(is_complex, cells)) and cells.nunique() > MOST_LABELS:
        return None if column == table.columns[-1] else "complex numbers"
    if not all(isinstance(cell, str) for cell in cells):
        return None
    if is_design(column, cells):
        return "how the runs were drawn"
    if all(map(_AMOUNT.fullmatch, cells)):
        return None
    if cells.is_unique and len(cells) == len(table):
        return "another text in every row"
    if _REMARKS.fullmatch(column) or len(cells) * 2 < len(table) or cells.nunique() == 1:
        return "remarks"
    return None


def _are_tuple_labels(cells: pd.Series) -> bool:
    """Whether cells such as (0, 1, 1) repeat as labels do. Complex numbers and measured vectors would all differ."""
    distinct = cells.unique()
    return 1 < len(distinct) <= len(cells) // 2 and all(_TUPLE.fullmatch(str(cell)) for cell in distinct)


def is_job_record(column: str) -> bool:
    return bool(_JOB_RECORD.fullmatch(plain_name(column)))


def is_exit_code(column: str) -> bool:
    return bool(_EXIT_CODE.fullmatch(plain_name(column)))


def holds_only_words(column: pd.Series) -> bool:
    cells = column.dropna()
    words = (isinstance(cell, str) and not (_AMOUNT.fullmatch(cell) or is_complex(cell)) for cell in cells)
    return len(cells) > 0 and all(words)
