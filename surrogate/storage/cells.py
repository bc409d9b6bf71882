"""Whether a cell is a stored value, after a spreadsheet has rounded or retyped it."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from surrogate.inputs import Marginal
from surrogate.inputs.marginal import SEED
from surrogate.runs.tables.cells import as_number, is_no_value


def same_inputs(cells: list[Any], stored: list[Any], marginal: Marginal) -> np.ndarray:
    if marginal.labels:
        return np.array([_same_label(cell, label, marginal.labels) for cell, label in zip(cells, stored, strict=True)])
    given, planned = np.array([as_number(cell) for cell in cells], float), np.array(stored, float)
    gap = np.abs(given - planned)
    if marginal.kind == SEED or (marginal.kind == "integer" and np.abs(planned).max() < 1e6):
        return gap == 0
    # A spreadsheet rounds a whole column alike, to so many decimals or to so many digits. That tells a rounded
    # 0.5 from one that was typed among full numbers.
    digits = [_digits(value) for value in given]
    finest, most = min(last for last, _ in digits), max(count for _, count in digits)
    own = np.array([10.0**last for last, _ in digits])
    alike = np.array([10.0 ** max(finest, last + count - most) for last, count in digits])
    alike[given == 0] = 10.0**finest
    # Heavy tails make the standard deviation a poor yardstick, so take the bulk's width.
    low, median, high = marginal.quantile(np.array([0.2, 0.5, 0.8]))
    width = marginal.spread if marginal.enumerated else (high - low) / 2
    scale = np.maximum(width or abs(planned[0]), np.abs(planned - median) / 4)
    rounded = (gap <= 0.501 * own) & ((gap <= 0.501 * alike) | (gap <= 1e-3 * scale))
    single_precision = gap <= 1.2e-7 * np.abs(planned)
    return (gap <= 1e-5 * scale) | (rounded | single_precision) & (gap <= 0.2 * scale)


def _same_label(cell: Any, label: Any, labels: tuple[Any, ...]) -> bool:
    if str(cell) in map(str, labels):
        return str(cell) == str(label)
    if pd.isna(cell):  # pandas reads the labels None and NA so
        return label is None or is_no_value(str(label).strip())
    number, wanted = as_number(cell), as_number(label)
    if number is not None and wanted is not None and not math.isnan(number):
        return math.isclose(number, wanted, rel_tol=1e-9)
    return str(cell).strip().casefold() == str(label).strip().casefold()


def same_output(one: float, other: float, spread: float) -> bool:
    """Whether one is the other, rounded."""
    gap, size = abs(one - other), max(abs(one), abs(other))
    unit = 10.0 ** max(_digits(one)[0], _digits(other)[0])
    return gap <= 1e-12 * size or gap <= min(0.501 * unit, max(0.02 * spread, 0.005 * size))


def _digits(value: float) -> tuple[int, int]:
    """The power of ten of a number's last digit, and how many digits it has."""
    if not math.isfinite(value):
        return 0, 0
    _, digits, exponent = Decimal(f"{value:.15g}").normalize().as_tuple()
    return int(exponent), len(digits)
