"""Columns that hold an output's gradient, which an adjoint solver writes beside it. They are no inputs."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray
from surrogate.runs.tables.columns import plain_name

GRADIENT, OTHER_OUTPUT = "ignored (a gradient)", "ignored (another output, with its gradient)"
_GRADIENT_WORD = re.compile(r"grad|sens|deriv|jac|adj|partial|∂|∇|^d[_(]?[a-z]+\)?[_/]?d[_(]?[a-z]*\)?$")
_DERIVATIVE_SIGN = re.compile(r"^\W*[d∂].+[d∂]|grad|sens", re.IGNORECASE)
_FEWEST_ROWS = 12
_MOST_ROWS = 2000
_LEAST_AGREEMENT = 0.7  # a correlation; unrelated columns give about 0, and the gradient of a quadratic gives 1
_STANDARD_ERRORS = 5  # by which that correlation must exceed 0, in a table with few rows
_MOST_RESULTS = 100  # columns of which a family may be the gradient
_MOST_FAMILIES = 20  # that are compared in pairs


def gradient_roles(table: pd.DataFrame, free: Sequence[str], outputs: Sequence[str]) -> dict[str, str]:
    """Those of the `free` columns that are gradients, or outputs of which a gradient is there, with their role."""
    numeric = [column for column in free if table[column].dtype == float]
    found = {column: of for column, of in named_derivatives([*numeric, *outputs]).items() if column not in outputs}
    if not set(found.values()) & set(outputs):  # dT_dx may be an input, beside the inputs T and x
        found = {}
    place = {column: position for position, column in enumerate(table.columns)}
    first_output = min(place[column] for column in outputs)
    families = _families([column for column in numeric if column not in found])
    grouped = {column for family in families for column in family}
    results = [column for column in (*outputs, *numeric) if column not in grouped and table[column].dtype == float]
    results = results[:_MOST_RESULTS]
    for inputs, slopes in combinations(families[:_MOST_FAMILIES], 2):
        by_name = bool(_GRADIENT_WORD.search(_stem(slopes[0]).lower()))
        # Before the output, only the name can tell a gradient from factors, as of lengths times loads.
        if len(inputs) != len(slopes) or inputs[0] in found or not (by_name or place[slopes[0]] > first_output):
            continue
        agreement = _agreement(*(table[columns].to_numpy()[:_MOST_ROWS] for columns in (inputs, slopes, results)))
        if agreement.size and agreement.max() >= _LEAST_AGREEMENT:
            found |= dict.fromkeys(slopes, results[int(agreement.argmax())])
        elif by_name and place[slopes[0]] > first_output:
            found |= dict.fromkeys(slopes, outputs[0])
    others = [column for column in found.values() if column not in outputs]
    return dict.fromkeys(others, OTHER_OUTPUT) | dict.fromkeys(found, GRADIENT)


def named_derivatives(columns: Sequence[str]) -> dict[str, str]:
    """Each column named as dLift_dx1, d(Lift)/d(x1) or grad_Lift_x1 is, to the column that it is the slope of."""
    known = {plain_name(column): column for column in columns}
    found = {}
    for column in filter(_DERIVATIVE_SIGN.search, columns):
        name = plain_name(column.replace("∂", "d"))
        for middle in range(1, len(name)):
            top, bottom = name[:middle], name[middle:]
            tops = [top.removeprefix(word) for word in ("grad", "sens") if top.startswith(word)]
            tops += [top.removesuffix(word) for word in ("grad", "sens") if top.endswith(word)]
            if top.startswith("d") and bottom.startswith("d"):
                tops, bottom = [top[1:]], bottom[1:]
            for of in (known[each] for each in tops if each in known and bottom in known and each != bottom):
                found[column] = of
    return found


def _stem(column: str) -> str:
    return re.sub(r"\d+(?=\D*$)", "", column)


def _families(columns: list[str]) -> list[list[str]]:
    """The sets of columns whose names differ only by a number, in the table's order."""
    families: dict[str, list[str]] = {}
    for column in columns:
        families.setdefault(_stem(column), []).append(column)
    return [family for family in families.values() if len(family) > 1]


def _agreement(x: FloatArray, slopes: FloatArray, y: FloatArray) -> FloatArray:
    """For each column of y, how well its change from row to row follows from the slopes by the trapezoid rule."""
    rows = np.isfinite(x).all(axis=1) & np.isfinite(slopes).all(axis=1)
    x, slopes, y = x[rows], slopes[rows], y[rows]
    predicted = (np.diff(x, axis=0) * (slopes[1:] + slopes[:-1]) / 2).sum(axis=1)
    if len(predicted) < _FEWEST_ROWS:
        return np.empty(0)
    with np.errstate(all="ignore"):  # a constant column agrees with nothing
        agreement = np.nan_to_num(pd.DataFrame(np.diff(y, axis=0)).corrwith(pd.Series(predicted)).to_numpy())
    is_clear = agreement >= np.tanh(_STANDARD_ERRORS / np.sqrt(len(predicted)))
    return np.where(is_clear, agreement, 0)
