"""`surrogate fit`: the indices from a table of runs that the user already has."""

import argparse

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray
from surrogate.checks import check_missing, listed
from surrogate.cli import output
from surrogate.cli.parameter_file import read_inputs
from surrogate.cli.questions import Questions, flagged_derived, flagged_limits
from surrogate.cli.terminal import say
from surrogate.errors import located
from surrogate.inputs import Inputs
from surrogate.results.estimation import table_result
from surrogate.results.request import Request
from surrogate.runs.failure_codes import refuse_usual_codes
from surrogate.runs.given import read_runs
from surrogate.runs.runs import is_design
from surrogate.runs.tables.columns import checked_column
from surrogate.runs.tables.data_files import read_data
from surrogate.runs.tables.gradients import GRADIENT
from surrogate.runs.tables.names import best_match
from surrogate.runs.tables.roles import OUTPUT, Roles, assign_roles, crashed_rows
from surrogate.runs.tables.steps import as_series, check_steady, find_steps


def run(args: argparse.Namespace) -> None:
    sources = [path for path in (args.data, args.outputs, args.inputs) if path]
    if args.directory:
        output.check_directory(args.directory, sources)
    declared, settings = read_inputs(args.inputs) if args.inputs else (None, {})
    missing = check_missing(settings.get("missing")) if args.missing is None else args.missing
    x, y, roles = read_columns(args, declared, missing)
    options = [f"{option} {name!r}" for option in ("--output", "--ignore") for name in getattr(args, option[2:])]
    provenance = {"files": ", ".join(path.name for path in sources), "output columns": listed(roles.outputs, 10)}
    provenance |= {"options": " ".join(options)} if options else {}
    with located(after=f" ({args.data})"):
        runs, dropped = read_runs(x, y, declared, None)
        questions = Questions.of(args, runs.inputs)
        request = Request.of(*map(settings.get, ("limits", "labels", "units", "derived", "fixable")))
        request = request.within(
            runs.inputs, runs.output_names, Request(flagged_limits(args), derived=flagged_derived(args))
        )
        result = table_result(runs, args.method, args.seed, missing, dropped, request, provenance=provenance)
    result = questions.put_to(result)
    output.show(result, args.json)
    if args.directory and questions.changes:
        say(output.write_what_if(result, args.directory))
    elif args.directory:
        output.write_results(result, args.directory)
        say(f"The results are in {args.directory}")


def read_columns(
    args: argparse.Namespace, declared: Inputs | None, missing: list[float] | None
) -> tuple[pd.DataFrame, pd.DataFrame, Roles]:
    """The inputs and the outputs, with a row for each run. Says how the columns were understood."""
    table, second, aside = read_data(args.data, args.outputs, declared)
    for note in table.attrs["notes"]:
        say(note)
    names = declared.names if declared else ()
    matches = filter(None, (best_match(name, table.columns) for name in names))
    steps = find_steps(table, [column for match in matches for column in match.columns])
    if steps:
        aside |= {steps.run: "run number", steps.step: "the steps of a series"}
    results = second or ((steps.changing if declared else steps.series) if steps else [])
    roles = assign_roles(table, args.output, args.ignore, declared, results, aside)
    say("\n".join(_role_lines(roles, table, declared)))
    if GRADIENT in roles.roles.values():
        say("Gradients follow from the inputs, so they are left out. If they are inputs, declare them with --inputs.")
    if declared is None and (later := _later_inputs(roles)):
        say(
            f"Taken for inputs, although they stand after the output {roles.outputs[0]!r}: {listed(later)}. "
            "If they are results of the runs, stop and name them with --ignore or --output."
        )
    for column in [*roles.outputs, *(roles.inputs if declared is None else ())]:
        source = f"{args.outputs} (by the lines of {args.data})" if column in second else str(args.data)
        table[column] = checked_column(table, column, roles.roles[column] == OUTPUT, source)
    crashes = crashed_rows(table, roles)
    if missing is None and crashes.any(axis=None):
        _refuse_unflagged_codes(table[roles.outputs], crashes.any(axis=1).to_numpy())
    for column, crashed in crashes.items():
        if crashed.any():
            say(f"{crashed.sum()} rows count as failed, by their {column!r}. To keep them: --ignore {column!r}")
            table.loc[crashed.to_numpy(), roles.outputs] = float("nan")
    if steps:
        check_steady(table, steps, roles.inputs)
    table, y = as_series(table, steps, roles.outputs) if steps else (table, table[roles.outputs])
    design = [column for column in table.columns if column not in roles.inputs and is_design(column, table[column])]
    return table[[*roles.inputs, *design]].rename(columns=roles.inputs), y.squeeze(axis=1), roles


def _refuse_unflagged_codes(y: pd.DataFrame, flagged: BoolArray) -> None:
    """A failure code that the flagged rows hold needs no --missing, unless other rows hold it too."""
    values = y.to_numpy(float, copy=True)
    for column in values.T:
        column[flagged & ~np.isin(column, column[~flagged])] = np.nan
    refuse_usual_codes(values, list(y.columns), None)


def _later_inputs(roles: Roles) -> list[str]:
    """The inputs to the right of an output, where others are to its left. Tables usually hold more results there."""
    columns = list(roles.roles)
    first_output = columns.index(roles.outputs[0])
    later = [column for column in columns[first_output:] if column in roles.inputs]
    return later if len(later) < len(roles.inputs) else []


def _role_lines(roles: Roles, table: pd.DataFrame, declared: Inputs | None) -> list[str]:
    columns: dict[str, list[str]] = {}
    for column, role in roles.roles.items():
        is_category = declared is None and column in roles.inputs and table[column].dtype != float
        columns.setdefault(f"{role} (category)" if is_category else role, []).append(column)
    return [f"{role}: {', '.join(names)}" for role, names in columns.items()]
