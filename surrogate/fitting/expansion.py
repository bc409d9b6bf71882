"""What a fit takes and what it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.base import Features
from surrogate.inputs import Inputs


@dataclass(frozen=True, eq=False)
class Training:
    """Distinct rows of codes x (n, d), and outputs y (n, k) with mean 0 and variance 1, NaN where missing."""

    inputs: Inputs
    x: FloatArray
    y: FloatArray
    columns: IntArray  # (k,) which of the user's outputs these are
    zero: FloatArray  # (k,) where the user's zero lies on y's scale

    def rows(self, kept: BoolArray | IntArray) -> "Training":
        return replace(self, x=self.x[kept], y=self.y[kept])

    def outputs(self, kept: BoolArray | IntArray) -> "Training":
        return replace(self, y=self.y[:, kept], columns=self.columns[kept], zero=self.zero[kept])

    def complete_parts(self) -> Iterator["Training"]:
        """Split the outputs into sets that lack the same rows, and leave those rows out."""
        present = np.isfinite(self.y)
        for members in same_gaps(present):
            rows = present[:, members[0]]
            if rows.any():
                part = self.outputs(np.array(members))
                yield part if rows.all() else part.rows(rows)


@dataclass(frozen=True, eq=False)
class Expansion:
    """Some of the standardised outputs as intercept + features @ coefficients."""

    features: Features
    coefficients: FloatArray  # (features, k)
    intercept: FloatArray  # (k,)
    columns: IntArray  # (k,)
    settings: dict[str, Any] = field(default_factory=dict)  # what validation chose, as plain values

    def predict(self, x: FloatArray) -> FloatArray:
        predicted = np.empty((len(x), len(self.columns)))
        for rows, values in self.features.blocks(x):
            predicted[rows] = values @ self.coefficients + self.intercept
        return predicted

    def output(self, column: int) -> "Expansion":
        at = self.columns == column
        return replace(
            self, coefficients=self.coefficients[:, at], intercept=self.intercept[at], columns=self.columns[at]
        )


def same_gaps(present: BoolArray) -> list[list[int]]:
    """The columns of present (n, k), in sets that lack the same rows."""
    patterns: dict[bytes, list[int]] = {}
    for k, column in enumerate(present.T):
        patterns.setdefault(column.tobytes(), []).append(k)
    return list(patterns.values())


def predict_all(expansions: list[Expansion], x: FloatArray, outputs: int) -> FloatArray:
    """(n, outputs) standardised predictions; zero for an output that no expansion holds."""
    predicted = np.zeros((len(x), outputs))
    for expansion in expansions:
        predicted[:, expansion.columns] = expansion.predict(x)
    return predicted
