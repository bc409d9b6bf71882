"""Linear constraints among the members of a copula, such as fractions that add up to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray

_CANCELLED = 1e-9  # of the terms of a difference, below which it is taken for 0


@dataclass(frozen=True, eq=False)
class Constraints:
    equations: FloatArray  # (m, b + 1) the coefficients of b inputs, and the constant that the terms add up to
    nonnegative: BoolArray  # (b,) the inputs that must not go below 0

    @property
    def involved(self) -> BoolArray:
        """(b,)"""
        return np.count_nonzero(self.equations[:, :-1], axis=0) > 0

    def binding(self, moved: BoolArray) -> BoolArray:
        """(m,) the equations that have a term in any of these inputs (b,)."""
        return np.count_nonzero(self.equations[:, :-1][:, moved], axis=1) > 0

    def among(self, kept: Sequence[int]) -> "Constraints | None":
        """What still holds among these inputs, in this order, once the others are eliminated."""
        equations = self.equations
        for k in np.setdiff1d(np.arange(len(self.nonnegative)), kept):
            if equations[:, k].any():
                pivot = np.abs(equations[:, k]).argmax()
                taken = np.outer(equations[:, k] / equations[pivot, k], equations[pivot])
                equations = np.where(np.abs(equations - taken) > _CANCELLED * np.abs(taken), equations - taken, 0)
                equations = np.delete(equations, pivot, axis=0)
        return Constraints(equations[:, [*kept, -1]], self.nonnegative[list(kept)]) if len(equations) else None

    def same_as(self, other: "Constraints") -> bool:
        """Whether they describe the same plane, however each is written."""
        both = np.vstack([self.equations, other.equations])
        both = both / np.maximum(np.abs(both).max(axis=0), 1e-300)
        return len(self.equations) == len(other.equations) == np.linalg.matrix_rank(both, tol=1e-7)

    def describe(self, names: Sequence[str]) -> list[str]:
        """Each as in 'a + 2 b - c = 1'."""
        return [describe_equation(equation, names) for equation in self.equations]

    def to_json(self) -> dict[str, Any]:
        return {"equations": self.equations.tolist(), "nonnegative": self.nonnegative.tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Constraints":
        return cls(np.array(stored["equations"], float), np.array(stored["nonnegative"], bool))


def describe_equation(equation: FloatArray, names: Sequence[str]) -> str:
    terms = []
    for weight, name in zip(equation[:-1], names, strict=True):
        if weight:
            size = f"{abs(weight):.6g}"
            terms += ["+" if weight > 0 else "-", name if size == "1" else f"{size} {name}"]
    return f"{' '.join(terms).removeprefix('+ ')} = {equation[-1] + 0:.6g}"
