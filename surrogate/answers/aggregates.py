"""The indices of several outputs together, weighted by variance, and the verdict on a series or a field."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrogate.answers.subject import Interactions, Shares, Subject, Table
from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.verdict import LARGEST_ERROR, WIDEST_TRUSTED, concerned, sentences
from surrogate.inputs import Inputs, Role
from surrogate.inputs.limits import MOST_ASSESSED
from surrogate.sensitivity.decomposition import Indices, Sets

# Of the variance, what may lie in unreliable outputs: for any cause, and for one that their margins do not show.
_MOST_UNRELIABLE, _MOST_UNSOUND = 0.25, 0.01


@dataclass(frozen=True, eq=False)
class Aggregate(Subject):
    columns: IntArray

    @property
    def output_names(self) -> list[str]:
        return ["aggregated"]

    @cached_property
    def _weights(self) -> FloatArray:
        scale = self.decisions.fit.scaling.scale[self.columns]
        variance = self.decisions.assessment.estimates.parts.variance[self.columns]
        size = np.where(variance > 0, (scale / (scale.max() or 1)) ** 2 * variance, 0)
        return size / size.sum() if size.any() else np.full(len(size), np.nan)

    @cached_property
    def table(self) -> Table:
        assessment, fit, columns, weights = self.decisions.assessment, self.decisions.fit, self.columns, self._weights
        checks, estimates, (indices, shapley, *margins) = assessment.checks, assessment.estimates, shares_of(assessment)
        # Margins are averaged as if the outputs erred together, which along a series they do.
        mean, below, above = (
            each.map(lambda kind: np.nan_to_num(kind[..., columns]) @ weights[:, None]) for each in (indices, *margins)
        )
        error = np.sqrt(weights[None] @ np.nan_to_num(checks.error[columns]) ** 2)
        reliable = bool(
            weights @ estimates.unreliable[columns] < _MOST_UNRELIABLE
            and weights @ concerned(checks.unsound, fit.outputs)[columns] < _MOST_UNSOUND
            and below.map(np.add, above).largest()[0] <= 2 * WIDEST_TRUSTED
            and error[0] <= LARGEST_ERROR
        )
        findings = [] if reliable else [each for each in estimates.findings if each.outputs[columns].any()]
        with np.errstate(over="ignore"):
            variance = np.full(1, np.nansum((fit.scaling.scale**2 * estimates.parts.variance)[columns]))
        shares = Shares(mean, weights[None] @ np.nan_to_num(shapley[columns]), below, above)
        warnings = sentences(findings, fit.runs.output_names)
        return Table(shares, np.full(1, np.nan), variance, error, np.array([reliable]), reliable, warnings)

    def pairs(self, columns: IntArray) -> FloatArray:
        assessment, (own, weights) = self.decisions.assessment, self._thinned(MOST_ASSESSED)
        found = np.einsum("k,akij->aij", weights, np.nan_to_num(pairs_of(assessment, own)))
        return np.where(assessment.inputs.linked_groups, np.nan, found)[:, None]

    def interactions(self, position: int) -> Interactions:
        return weighted_interactions(self.decisions.assessment, *self._thinned(MOST_ASSESSED // 8))

    def _thinned(self, count: int) -> tuple[IntArray, FloatArray]:
        """The outputs and their weights; for a large field, a systematic sample of so many."""
        columns, weights = self.columns, self._weights
        if len(columns) <= MOST_ASSESSED:
            return columns, weights
        taken = np.searchsorted(np.cumsum(np.nan_to_num(weights)), (np.arange(count) + 0.5) / count)
        places, counts = np.unique(taken.clip(max=len(columns) - 1), return_counts=True)
        return columns[places], counts / count * weights.sum()


def _acting(inputs: Inputs) -> BoolArray:
    """(g,) the groups that can have an effect. The indices of the others are exactly 0."""
    return inputs.membership @ ~inputs.having(Role.FIXED)


def shares_of(assessment: Assessment) -> Shares:
    estimates, parts, acting = assessment.estimates, assessment.estimates.parts, _acting(assessment.inputs)
    first, total, shapley = (np.clip(parts.share(each.T).T, 0, 1) for each in (parts.first, parts.total, parts.shapley))
    none = np.zeros((len(first), 0, 0))
    below, above = (
        Indices(each.first * acting, each.total * acting, none) for each in (estimates.below, estimates.above)
    )
    return Shares(Indices(first, total, none), shapley, below, above)


def pairs_of(assessment: Assessment, columns: IntArray) -> FloatArray:
    found, acting = assessment.estimates.pairs(columns), _acting(assessment.inputs)
    found[1:] *= np.outer(acting, acting)
    return found


def weighted_interactions(assessment: Assessment, columns: IntArray, weights: FloatArray) -> Interactions:
    variances, names = assessment.estimates.parts.variance[columns], list(assessment.inputs.groups)
    route = (assessment if len(columns) == assessment.fit.outputs else assessment.only(columns)).route
    shares: Sets = {}
    for k in np.flatnonzero((variances > 0) & (weights > 0)).tolist():
        for members, variance in route.set_variances(k).items():
            shares[members] = shares.get(members, 0) + weights[k] * variance / variances[k]
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return [(tuple(names[g] for g in members), float(share)) for members, share in ranked]
