"""Which columns of a user's table are inputs, which are outputs, and which are neither."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import pandas as pd

from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.runs.tables.cells import FAILURE_WORD
from surrogate.runs.tables.columns import bookkeeping, holds_only_words, is_exit_code, is_job_record, plain_name
from surrogate.runs.tables.gradients import gradient_roles, named_derivatives
from surrogate.runs.tables.names import find_columns

INPUT, OUTPUT, JOB_RECORD = "input", "output", "ignored (a record of the job)"
_BAD_EXIT = rf"{FAILURE_WORD}|true|.*[1-9].*"  # as in 137, or Slurm's 1:0
_BAD_ENDINGS = {"converged": r"0|0\.0|false|f|no", "status": FAILURE_WORD}
_ANY_TIME = re.compile(r"time(s|secs?|seconds|ms|min|h)?")  # the job's, or one that the model computes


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
        if column not in roles and (reason := aside.get(column) or bookkeeping(table, column)):
            roles[column] = f"ignored ({reason})"
    free = [column for column in columns if column not in roles]
    if not outputs:
        roles |= dict.fromkeys(_default_outputs(table, free, declared, results), OUTPUT)
    if declared is None and not results:
        roles |= _gradients(table, free, [column for column in columns if roles.get(column) == OUTPUT], bool(outputs))
    after_output = False
    for column in columns:
        if column in roles:
            after_output |= roles[column] == OUTPUT
        elif _says_how_jobs_ended(column) or ((after_output or column in results) and is_job_record(column)):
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
            f"no column is left as {'an input' if found.outputs else 'the output'}; {_what_there_is(columns)}"
        )
    return found


def crashed_rows(table: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """For each record of how the jobs ended, where one ended badly. Its outputs may be those of an unfinished run."""
    crashed = {}
    for column, role in roles.roles.items():
        bad = _BAD_EXIT if is_exit_code(column) else _BAD_ENDINGS.get(plain_name(column))
        if bad and role in (JOB_RECORD, "ignored (remarks)"):
            crashed[column] = table[column].map(str).str.fullmatch(bad, case=False).astype(bool)
    return pd.DataFrame(crashed)


def match_declared(declared: Inputs, columns: Sequence[str]) -> dict[str, str]:
    """Column to input name. A fixed input needs no column."""
    found, matched = find_columns(declared.names, columns), {}
    for position, name in enumerate(declared.names):
        if name in found:
            matched[found[name]] = name
        elif position in declared.varying:
            raise InputError(f"the declared input {name!r} has no column; {_what_there_is(columns)}")
    return matched


def _gradients(table: pd.DataFrame, free: list[str], outputs: list[str], named: bool) -> dict[str, str]:
    """The roles of the columns of gradients. named: whether the user chose the outputs."""
    if not named and outputs and (of := named_derivatives(free).get(outputs[0])):
        raise InputError(f"the last column, {outputs[0]!r}, is a gradient; name the output, as in --output {of!r}")
    return gradient_roles(table, [column for column in free if column not in outputs], outputs) if outputs else {}


def _says_how_jobs_ended(column: str) -> bool:
    """Wherever it stands: PEST++ puts failed_flag before the outputs. A bare 'exit' may be a nozzle's."""
    return is_exit_code(column) and plain_name(column) != "exit"


def _default_outputs(
    table: pd.DataFrame, free: list[str], declared: Inputs | None, results: Sequence[str]
) -> list[str]:
    if results:
        free = [column for column in free if column in results and not holds_only_words(table[column])]
    elif declared is not None:
        free = [column for column in free if not holds_only_words(table[column])] or free
    if not results and len(free) > (2 if declared is None else 1) and _ANY_TIME.fullmatch(plain_name(free[-1])):
        raise InputError(f"the last column, {free[-1]!r}, may be the output or the run time; name one with --output")
    # Where nothing else could be the output, the run time is what the user measured.
    measured = [column for column in free if not is_job_record(column)]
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
        or list(find_columns([pattern], columns).values())
        or [column for column in columns if fnmatchcase(column.casefold(), literal.casefold())]
    )
    if not found:
        raise InputError(f"{option} {pattern!r} matches no column; {_what_there_is(columns)}")
    return found


def _what_there_is(columns: Sequence[str]) -> str:
    return f"the table has {listed(map(repr, columns), 30)}"
