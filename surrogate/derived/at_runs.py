"""The values of derived outputs in the runs, as further columns."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.derived.definitions import Definition, about
from surrogate.derived.formula import Formula
from surrogate.derived.values import Value
from surrogate.errors import InputError
from surrogate.features.base import row_blocks
from surrogate.inputs.limits import MOST_ASSESSED
from surrogate.runs.interpolation import rising
from surrogate.runs.layout import Block
from surrogate.runs.runs import Runs

_CHECKED_RUNS, _ENOUGH_FOR_A_VALUE = 5, 16


def with_derived(runs: Runs, definitions: Iterable[Definition]) -> Runs:
    """Those that the runs have already are passed over."""
    for definition in definitions if runs.good.any() else ():
        if definition not in [formula.definition for formula, _ in runs.derived]:
            runs = with_formula(runs, Formula.of(definition, runs))
    return runs


def with_formula(runs: Runs, formula: Formula) -> Runs:
    known = np.flatnonzero(_has_sources(runs, formula))
    some = known[:_CHECKED_RUNS] if len(known) else np.zeros(1, int)
    x, y = runs.x[some], runs.y[np.ix_(some, formula.sources)]
    if callable(formula.definition.rule):
        formula.check_run_by_run(x, y)
    first = formula.evaluate(formula.values(x, y), len(x))
    formula = replace(formula, shape=first.shape)
    if formula.size > MOST_ASSESSED:
        with about(formula.name):
            raise InputError(f"its {formula.size:,} values are over the limit of {MOST_ASSESSED:,}; reduce it further")
    values, errors = np.full((2, len(runs), formula.size), np.nan)
    for rows in (known[each] for each in row_blocks(len(known), len(formula.sources))):
        values[rows], errors[rows] = _on_the_common_axis(runs, formula, rows)
    for run in known.tolist() if not formula.shape else ():
        with suppress(InputError):  # as where a function counts on the common axis
            if own := _own_values(runs, formula, run):
                values[run], errors[run] = formula.evaluate(own, 1).array.item(), 0
    if len(known) >= _ENOUGH_FOR_A_VALUE and np.isnan(values).all():
        with about(formula.name):
            raise InputError(f"it has no value in any of {len(known)} runs, as outside an axis or a logarithm's domain")
    start, (names, blocks) = len(runs.output_names), _named(formula.name, first, len(runs.output_names))
    error = np.sqrt(np.sum(np.nan_to_num(errors) ** 2, axis=0) / max(len(known), 1))
    added = runs.with_outputs(names, values, error, blocks)
    return replace(added, derived=(*runs.derived, (formula, start + np.arange(formula.size))))


def _has_sources(runs: Runs, formula: Formula) -> BoolArray:
    """(n,). The largest of some of the stresses is no largest stress, but a series may end early."""
    given = runs.present[:, formula.sources]
    accounted = given if runs.ended is None else given | runs.ended[:, formula.sources]
    return runs.good & accounted.all(axis=1)


def _on_the_common_axis(runs: Runs, formula: Formula, rows: np.ndarray) -> tuple[FloatArray, FloatArray]:
    """The values, and how far the error of interpolating the sources may have moved them."""
    x, y = runs.x[rows], runs.y[np.ix_(rows, formula.sources)]
    values = formula(x, y)
    values[np.isnan(y).any(axis=1) & (not formula.shape)] = np.nan
    if runs.interpolation_error is None or not (error := runs.interpolation_error[formula.sources]).any():
        return values, np.zeros_like(values)
    return values, (formula(x, y + error) - formula(x, y - error)) / 2


def _own_values(runs: Runs, formula: Formula, run: int) -> dict[str, Value]:
    """The arguments as one run gave them, unless that is as on the common axis, where a sharp peak may be lost."""
    if not runs.own_steps and (runs.ended is None or not runs.ended[run].any()):
        return {}
    values, own = formula.values(runs.x[[run]], runs.y[None, run, formula.sources]), {}
    for argument in formula.of_outputs:
        common = values[argument.name]
        if argument.has_own_steps and (given := runs.own_steps[argument.name][run]):
            steps, series = rising(*(each[np.isfinite(given[1])] for each in given))
            own[argument.name] = replace(common, array=series[None], axis=_like(common.axis, steps))
        elif common.axis is not None and (known := np.isfinite(common.array[0])).any() and not known.all():
            reached = slice(np.flatnonzero(known)[-1] + 1)
            own[argument.name] = replace(common, array=common.array[:, reached], axis=common.axis[reached])
    return values | own if own else {}


def _like(axis: np.ndarray | None, steps: FloatArray) -> np.ndarray:
    """Steps are numbers, and for dates the seconds since 1970."""
    return np.round(1e6 * steps).astype("datetime64[us]") if axis is not None and axis.dtype.kind == "M" else steps


def _named(name: str, value: Value, start: int) -> tuple[list[str], tuple[Block, ...]]:
    if not value.shape:
        return [name], ()
    block = Block(name, start, value.shape, value.axis)
    if value.axis is not None and block.labelled:
        return [f"{name}[{label}]" for label in value.axis], ()
    return block.names, (block,)
