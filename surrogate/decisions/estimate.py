"""A number with its interval and its verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Numbers, or arrays of one shape. `low` and `high` are the ends of a 95% interval."""

    value: Any
    low: Any
    high: Any
    reliable: Any
    warnings: tuple[str, ...] = ()  # why it is not reliable, and what to do

    @classmethod
    def joined(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """Their arrays, one after another."""
        value, low, high, reliable = (np.concatenate(each) for each in zip(*(p.numbers for p in parts), strict=True))
        return cls(value, low, high, reliable, tuple(dict.fromkeys(text for part in parts for text in part.warnings)))

    @property
    def numbers(self) -> tuple[Any, Any, Any, Any]:
        return self.value, self.low, self.high, self.reliable

    def map(self, function: Callable[[np.ndarray], Any]) -> "Estimate":
        """With each array rearranged alike. A single entry becomes a plain number."""
        picked = [np.asarray(function(np.asarray(each))) for each in self.numbers]
        value, low, high, reliable = (each.item() if each.ndim == 0 else each for each in picked)
        return Estimate(value, low, high, reliable, () if np.all(reliable) else self.warnings)

    def __getitem__(self, index: Any) -> "Estimate":
        return self.map(lambda each: each[index])

    def __float__(self) -> float:
        return float(self.value)

    def to_dict(self) -> dict[str, Any]:
        return dict(zip(("value", "low", "high", "reliable"), self.numbers, strict=True), warnings=list(self.warnings))

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=12):
            value, low, high = (str(each) if np.ndim(each) else f"{each:.4g}" for each in self.numbers[:3])
        verdict = "" if np.all(self.reliable) else " ".join([". NOT RELIABLE.", *self.warnings])
        return f"{value}, between {low} and {high} at 95%{verdict}"
