"""Outputs that the model itself derives: a number that is the maximum, minimum, range or mean of its other values."""

from collections.abc import Iterator

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.derived.definitions import Definition
from surrogate.derived.formula import Argument, Formula
from surrogate.features.base import row_blocks
from surrogate.runs.layout import single_columns
from surrogate.runs.runs import Runs

# As expressions of `values`. The extremes depend on a few of those only.
EXTREMES = {
    "max(values)": "the maximum of",
    "min(values)": "the minimum of",
    "max(abs(values))": "the largest size of",
    "min(abs(values))": "the smallest size of",
    "max(values) - min(values)": "the range of",
    "max(abs(values)) - min(abs(values))": "the range of the sizes of",
}
REDUCTIONS = EXTREMES | {"mean(values)": "the mean of", "mean(abs(values))": "the mean size of"}
_PICKS = ("max", np.argmax), ("min", np.argmin)
_MOST_APART = 12  # values of a vector; more are taken for a curve
_FEWEST_RUNS, _FIRST_RUNS = 8, 8  # those rule out nearly all at no cost
_MOST_TRIED = 200  # single outputs, from either end of their list
_ROUNDING = 0.002  # of the output's sd, which is about what four printed digits lose


def reduction(name: str, text: str, columns: IntArray) -> Formula:
    return Formula(Definition(name, text), (Argument("values", columns, (len(columns),)),))


def recognised(runs: Runs) -> list[tuple[Formula, int]]:
    """Each with its column. None reads another."""
    taken = [k for _, columns in runs.derived for k in columns]
    singles = np.setdiff1d(single_columns(runs.layout, len(runs.output_names)), taken)
    found: list[tuple[Formula, int]] = []
    # Models mostly give a summary after its parts.
    for column in dict.fromkeys([*singles[::-1][:_MOST_TRIED].tolist(), *singles[:_MOST_TRIED].tolist()]):
        if any(column in formula.sources for formula, _ in found):
            continue
        others = np.setdiff1d(singles, [column, *(k for _, k in found)])
        candidates = (formula_among(runs, column, group, list(REDUCTIONS)) for group in _groups(runs, column, others))
        if formula := next(filter(None, candidates), None):
            found.append((_without_bystanders(runs, column, formula), column))
    return found


def _without_bystanders(runs: Runs, column: int, formula: Formula) -> Formula:
    """A value that is the extreme in no run may be no part of it at all. In a series, neighbours vouch for it."""
    text, group = str(formula.definition.rule), formula.sources
    if any(block.size > _MOST_APART and block.start in group for block in runs.layout):
        return formula
    y = runs.y[np.ix_(np.flatnonzero(runs.present[:, column]), group)]
    extremes = [np.unique(pick(np.abs(y) if "abs" in text else y, axis=1)) for name, pick in _PICKS if name in text]
    needed = group[np.unique(np.concatenate(extremes))] if extremes else group
    return reduction(formula.name, text, needed)


def _groups(runs: Runs, column: int, others: IntArray) -> Iterator[IntArray]:
    """Each series, field or set of numbered outputs; all other single outputs; and those that ever equal this one."""
    for block in (*runs.layout, *(each for each in runs.blocks if each.unrelated)):
        if column not in block.columns:
            yield block.columns
    yield others
    yield others[(np.abs(runs.y[:, others]) == np.abs(runs.y[:, [column]])).any(axis=0)]


def formula_among(runs: Runs, column: int, group: IntArray, texts: list[str]) -> Formula | None:
    """The first of these reductions of the group that the column equals in every run."""
    rows = np.flatnonzero(runs.present[:, column])
    if len(group) < 2 or len(rows) < _FEWEST_RUNS:
        return None
    target, slack = runs.y[:, column], _ROUNDING * runs.y[rows, column].std()
    first = rows[:_FIRST_RUNS]
    at_first = runs.y[np.ix_(first, group)]

    def agrees(formula: Formula, own: IntArray, y: FloatArray) -> bool:
        return bool((np.abs(formula(runs.x[own], y)[:, 0] - target[own]) < slack).all())

    for formula in (reduction(runs.output_names[column], text, group) for text in texts):
        blocks = (rows[each] for each in row_blocks(len(rows), len(group)))
        if agrees(formula, first, at_first) and all(agrees(formula, own, runs.y[np.ix_(own, group)]) for own in blocks):
            return None if _is_a_copy(runs, rows, column, group) else formula
    return None


def _is_a_copy(runs: Runs, rows: IntArray, column: int, group: IntArray) -> bool:
    """Whether it is always the same one of the values. It may then be just that one, whichever is the largest."""
    alike = group[np.abs(runs.y[rows[0], group]) == abs(runs.y[rows[0], column])]
    return bool((np.abs(runs.y[np.ix_(rows, alike)]) == np.abs(runs.y[rows, column, None])).all(axis=0).any())
