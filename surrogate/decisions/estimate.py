"""A number with its interval and its verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Numbers, or arrays of one shape. `low` and `high` are the ends of a 95% interval."""

    value: Any
    low: Any
    high: Any
    reliable: Any
    warnings: tuple[str, ...] = ()  # why it is not reliable, and what to do
    is_probability: bool = False

    @classmethod
    def joined(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """Their arrays, one after another."""
        value, low, high, reliable = (np.concatenate(each) for each in zip(*(p.numbers for p in parts), strict=True))
        return cls(value, low, high, reliable, tuple(dict.fromkeys(text for part in parts for text in part.warnings)))

    @property
    def numbers(self) -> tuple[Any, Any, Any, Any]:
        return self.value, self.low, self.high, self.reliable

    @property
    def beta(self) -> Any:
        """A probability's reliability index: the normal score that leaves it in the upper tail."""
        return self._index(self.value)

    @property
    def beta_interval(self) -> tuple[Any, Any]:
        return self._index(self.high), self._index(self.low)

    def _index(self, probability: Any) -> Any:
        if not self.is_probability:
            raise AttributeError("only a probability has a reliability index")
        return -ndtri(probability) if np.ndim(probability) else float(-ndtri(probability))

    def map(self, function: Callable[[np.ndarray], Any]) -> "Estimate":
        """With each array rearranged alike. A single entry becomes a plain number."""
        picked = [np.asarray(function(np.asarray(each))) for each in self.numbers]
        value, low, high, reliable = (each.item() if each.ndim == 0 else each for each in picked)
        return Estimate(value, low, high, reliable, () if np.all(reliable) else self.warnings, self.is_probability)

    def __getitem__(self, index: Any) -> "Estimate":
        return self.map(lambda each: each[index])

    def __float__(self) -> float:
        return float(self.value)

    def to_dict(self) -> dict[str, Any]:
        found = dict(zip(("value", "low", "high", "reliable"), self.numbers, strict=True), warnings=list(self.warnings))
        return found | {"beta": self.beta, "beta_interval": self.beta_interval} if self.is_probability else found

    def texts(self) -> list[str]:
        """The value and its interval's ends, with the digits that the interval makes worth reading."""
        if np.ndim(self.value):
            return [np.array2string(each, precision=4, threshold=12) for each in self.numbers[:3]]
        size = max(abs(self.low), abs(self.high))
        digits = int(np.clip(np.log10(size) - np.log10(self.high - self.low + 1e-300) + 2, 3, 6)) if size > 0 else 3
        return [f"{float(f'{each:.{digits}g}'):.6g}" for each in self.numbers[:3]]

    def __repr__(self) -> str:
        value, low, high = self.texts()
        verdict = "" if np.all(self.reliable) else " ".join([". NOT RELIABLE.", *self.warnings])
        return f"{value}, between {low} and {high} at 95%{verdict}"
