"""A fit's indices, with their intervals and their verdict."""

from dataclasses import dataclass, field, replace

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.error_budget import ErrorBudget
from surrogate.assessment.verdict import Finding, concerned, concerning
from surrogate.posterior.representatives import Representatives
from surrogate.sensitivity.decomposition import Decomposition, Indices


@dataclass(frozen=True, eq=False)
class IndexEstimates:
    """Of m outputs, on the standardised scale."""

    parts: Decomposition
    below: Indices  # how far each interval reaches from its index
    above: Indices
    findings: list[Finding]
    # Of a large field, whose second-order indices are found from these two when they are asked for.
    representatives: Representatives | None = None
    represented: "IndexEstimates | None" = None
    budget: ErrorBudget | None = field(default=None, metadata={"saved": False})  # what the margins were made from

    def only(self, columns: IntArray) -> "IndexEstimates":
        return replace(
            self,
            parts=self.parts.only(columns),
            below=self.below.map(lambda margin: margin[..., columns]),
            above=self.above.map(lambda margin: margin[..., columns]),
            findings=concerning(self.findings, columns),
            representatives=self.representatives and self.representatives.only(columns),
            budget=None,
        )

    def pairs(self, columns: IntArray) -> FloatArray:
        """(3, k, g, g) the second-order indices of these outputs, and their margins below and above."""
        partial, known, at = self.parts.second[columns], self, columns
        if self.representatives and self.represented:
            few, known = self.representatives.only(columns), self.represented
            partial, at = few.spread(known.parts.second), few.nearest[0]
        variance = np.where(self.parts.variance > 0, self.parts.variance, np.nan)[columns, None, None]
        return np.array([np.clip(partial / variance, 0, 1), known.below.second[at], known.above.second[at]])

    @property
    def unreliable(self) -> BoolArray:
        """(m,)"""
        return concerned([each for each in self.findings if each.fatal], len(self.parts.variance))

    @property
    def half_width(self) -> float:
        """Of the widest first-order or total interval; infinite if none is defined."""
        widths = self.parts.indices().map(
            lambda s, down, up: np.fmin(s, down) + np.minimum(1 - s, up), self.below, self.above
        )
        return float(np.nanmax(widths.largest()) / 2) if (self.parts.variance > 0).any() else np.inf
