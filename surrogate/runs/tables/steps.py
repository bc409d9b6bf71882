"""Tables with a row for each step of each run, as NetLogo and Mesa write them."""

import re
from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

import pandas as pd

from surrogate.errors import InputError
from surrogate.runs.tables.columns import names_runs, plain_name

_STEP_NAME = re.compile(r"(time)?steps?|ticks?|t|time(s|ms|h|d|min)?|hour|day|date|month|year|freq(uency)?(hz)?")
_LEAST_FILLED = 0.25  # of runs times steps. Runs that end early leave gaps, and runs with steps of their own far more
_MOST_SLIPS = 0.25  # of the runs. A column that changes within no more of them is an input with a faulty cell


class Steps(NamedTuple):
    run: str
    step: str
    changing: list[str]  # the other columns that change within a run
    series: list[str]  # those of them that do so in many runs


def find_steps(table: pd.DataFrame, inputs: Collection[str]) -> Steps | None:
    """A run number that repeats, with a column that counts the steps of each run. Neither is a declared input."""
    free = [column for column in table.columns if column not in inputs]
    for run in filter(names_runs, free):
        if table[run].is_unique or table[run].hasnans or table[run].nunique() == 1:
            continue
        runs = table.groupby(run)
        moves = runs.nunique() > 1
        changing, differ = list(moves.columns[moves.any()]), runs.first()
        # Batches that were each numbered from 1 also repeat their numbers, but with other inputs.
        seldom = moves.columns[moves[runs.size() > 1].mean() <= _MOST_SLIPS]
        steady = [column for column in seldom if differ[column][~moves[column]].nunique() > 1]
        if not steady or set(changing) & set(inputs) - set(seldom):
            continue
        named = [column for column in changing if _STEP_NAME.fullmatch(plain_name(column))]
        # A column of another name counts the steps if it has the same values in every run, or else if it rises.
        distinct = [column for column in changing if not table.duplicated([run, column]).any()]
        shared = [column for column in distinct if table[column].nunique() == runs.size().max()]
        rising = (column for column in distinct if runs[column].is_monotonic_increasing.all())
        if len(changing) > 1 and (step := next(chain(named, shared, rising), None)):
            changing.remove(step)
            return Steps(run, step, changing, [column for column in changing if column not in steady] or changing)
    return None


def check_steady(table: pd.DataFrame, steps: Steps, inputs: Collection[str]) -> None:
    for column in (column for column in steps.changing if column in inputs):
        cells = table[column].dropna()
        usual = cells.groupby(table[steps.run]).transform(lambda run: run.mode().iloc[0])
        line = (cells != usual).idxmax()
        raise InputError(
            f"line {line}: {column!r} is {cells[line]}, but {usual[line]} in other rows of the same {steps.run!r}. "
            "An input stays the same within a run, so correct the cell; if this is an output, name it with --output"
        )


def as_series(table: pd.DataFrame, steps: Steps, outputs: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first row of each run, and its outputs with a column for each step, named as in y[10]."""
    runs = table.drop_duplicates(steps.run)
    table = table.dropna(subset=steps.step).drop_duplicates([steps.run, steps.step, *outputs])
    if (twice := table.duplicated([steps.run, steps.step])).any():
        raise InputError(
            f"line {twice.idxmax()} gives a second output for the same {steps.run!r} and {steps.step!r}; "
            "keep one row for each step of a run"
        )
    count = table[steps.step].nunique()
    if len(table) < _LEAST_FILLED * len(runs) * count:
        raise InputError(
            f"the {len(runs)} runs have {count} different values of {steps.step!r}, and share few of them; "
            "export every run at the same steps, or keep one row for each run"
        )
    columns = {}
    for output in outputs:
        if output not in steps.changing:
            columns[output] = runs[output].to_numpy()
            continue
        wide = table.pivot(index=steps.run, columns=steps.step, values=output).reindex(runs[steps.run])
        for step, values in wide.items():
            columns[f"{output}[{format(step, '.15g' if isinstance(step, float) else '')}]"] = values.to_numpy()
    return runs, pd.DataFrame(columns, index=runs.index)
