"""What the checks on a fit have found under some inputs; and with that, its indices, their intervals and verdict."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.intervals import Doubts
from surrogate.assessment.noise_law import NoiseLaw
from surrogate.assessment.representatives import Representatives
from surrogate.assessment.verdict import Finding
from surrogate.runs.layout import Block
from surrogate.sensitivity.decomposition import Decomposition, Indices


@dataclass(frozen=True, eq=False, kw_only=True)
class Checks:
    """Of m outputs, on the standardised scale: all that quantiles and probabilities need, which is no index.

    What an earlier release did not save is None or NaN.
    """

    error: FloatArray  # (m,)
    runs: int
    failed: int
    output_names: list[str]
    central_share: float = 1.0  # as the function of that name gives it
    blocks: tuple[Block, ...] = ()
    faults: list[Finding] = field(default_factory=list)  # the findings that put any number in doubt, under any inputs
    gaps: list[Finding] = field(default_factory=list)  # those that do so under these inputs
    unseen: float = np.nan  # these two as `Coverage` gives them
    unseen_tail: float = np.nan
    noise: FloatArray | None = None  # as `noise_profile` gives it
    noise_quantiles: FloatArray | None = None  # in place of `noise_laws`, in a surrogate saved by 0.2.0
    noise_laws: tuple[NoiseLaw | None, ...] = ()  # as the function of that name gives them
    stepped: BoolArray | None = None  # (m,) the outputs that keep to the levels of their `Support`
    shown_noise: FloatArray | None = None  # (m,) the share of the variance that repeats show to be noise, or NaN
    most_noise: FloatArray | None = None  # (m,) the upper end of that
    extremes: FloatArray | None = None  # (2, m) the least and the greatest run
    surprises: FloatArray | None = None  # (2, m) as `surprising_extremes` gives them
    ties: dict[int, list[float]] = field(default_factory=dict)  # the values that many runs share, by output
    interpolation_error: FloatArray | None = None  # (m,) as `Runs` has it
    ended_share: FloatArray | None = None  # (m,) as `Coverage` gives it

    @property
    def checked(self) -> dict[str, Any]:
        """The fields of the checks alone."""
        return {each.name: getattr(self, each.name) for each in fields(Checks)}

    def only(self, columns: IntArray) -> Self:
        arrays: dict[str, Any] = {
            name: each[..., columns] for name, each in self.checked.items() if isinstance(each, np.ndarray)
        }
        return replace(
            self,
            **arrays,
            faults=_concerning(self.faults, columns),
            gaps=_concerning(self.gaps, columns),
            output_names=[self.output_names[k] for k in columns.tolist()],
            ties={place: self.ties[k] for place, k in enumerate(columns.tolist()) if k in self.ties},
            noise_laws=tuple(self.noise_laws[k] for k in columns.tolist()) if self.noise_laws else (),
            blocks=(),
        )

    @property
    def unsound(self) -> list[Finding]:
        return [each for each in (*self.faults, *self.gaps) if each.fatal]


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment(Checks):
    parts: Decomposition
    below: Indices  # how far each interval reaches from its index
    above: Indices
    findings: list[Finding]  # all that concern the indices
    # Of a large field, whose second-order indices are found from these two when they are asked for.
    representatives: Representatives | None = None
    represented: "Assessment | None" = None
    doubts: Doubts | None = field(default=None, metadata={"saved": False})  # what the margins were made from

    def only(self, columns: IntArray) -> Self:
        return replace(
            super().only(columns),
            parts=self.parts.only(columns),
            below=self.below.map(lambda margin: margin[..., columns]),
            above=self.above.map(lambda margin: margin[..., columns]),
            findings=_concerning(self.findings, columns),
            representatives=self.representatives and self.representatives.only(columns),
            doubts=None,
        )

    def pairs(self, columns: IntArray) -> FloatArray:
        """(3, k, g, g) the second-order indices of these outputs, and their margins below and above."""
        partial, known, at = self.parts.second[columns], self, columns
        if self.representatives and self.represented:
            few, known = self.representatives.only(columns), self.represented
            partial, at = few.spread(known.parts.second), few.nearest()[0]
        variance = np.where(self.parts.variance > 0, self.parts.variance, np.nan)[columns, None, None]
        return np.array([np.clip(partial / variance, 0, 1), known.below.second[at], known.above.second[at]])

    @property
    def doubted(self) -> BoolArray:
        """(m,) the outputs on which some finding is fatal."""
        return np.any([np.zeros(len(self.error), bool), *(f.outputs for f in self.findings if f.fatal)], axis=0)

    @property
    def half_width(self) -> float:
        """Of the widest first-order or total interval; infinite if none is defined."""
        widths = self.parts.indices().map(
            lambda s, down, up: np.fmin(s, down) + np.minimum(1 - s, up), self.below, self.above
        )
        return float(np.nanmax(widths.largest()) / 2) if (self.parts.variance > 0).any() else np.inf


def _concerning(findings: list[Finding], columns: IntArray) -> list[Finding]:
    return [each._replace(outputs=each.outputs[columns]) for each in findings if each.outputs[columns].any()]
