"""A posterior's indices under inputs for which its own route does not hold: changed ones, or dependent ones."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.belief import Belief, Calibrated
from surrogate.features.base import ProductFeatures
from surrogate.inputs import Inputs
from surrogate.posterior.components import ComponentPosterior
from surrogate.posterior.gaussian import PointEstimate
from surrogate.posterior.protocol import Traits
from surrogate.sensitivity import dependent, perturbation
from surrogate.sensitivity.blocks import decompose_whole, whole_groups
from surrogate.sensitivity.decomposition import Decomposition, Indices, Sets
from surrogate.sensitivity.expansion import Expansion
from surrogate.sensitivity.projection import Function

_ROW_COST = 4000  # in activations, as the sampled route counts them
_OUT_OF_RANGE = 1e-6  # of an input's probability
_FINEST, _OF_THE_ERROR = 0.001, 0.03  # sampling need not be finer than this, and this share of the fit's own error
_OF_THE_SAMPLE = 0.15  # nor than this share of the error that a sample of the inputs leaves


def read_under(fitted: Calibrated, inputs: Inputs) -> Calibrated:
    """The fit as the intervals see it under these inputs: its posterior gives their indices, and its runs have them."""
    if inputs.marginals == fitted.basis_.marginals and not inputs.copulas:
        return fitted
    view = copy(fitted)
    vars(view)["posterior_"] = Reading(Belief(fitted, inputs, np.arange(fitted.posterior_.outputs), calibrated=False))
    if hasattr(fitted, "runs_"):
        view.runs_ = replace(fitted.runs_, inputs=inputs)
    return view


@dataclass(frozen=True, eq=False)
class Reading:
    """That part of a posterior's protocol which concerns indices. Each method's `inputs` are the belief's."""

    belief: Belief

    def mean(self, x: FloatArray) -> FloatArray:
        return self.belief.mean(x)

    @property
    def traits(self) -> Traits:
        return self.belief.fitted.posterior_.traits

    @cached_property
    def _in_range(self) -> bool:
        ends = zip(self.belief.inputs.marginals, *self.belief.fitted.ranges_.ends, strict=True)
        return all(
            each.weights @ ((each.nodes < low) | (each.nodes > high)) < _OUT_OF_RANGE for each, low, high in ends
        )

    def decompose(self, inputs: Inputs) -> Decomposition:
        outputs = len(self.belief.columns)
        if inputs.copulas:
            return self._with_analytic(self._sampled(inputs))
        if self._in_range:
            return self.belief.fitted.posterior_.decompose(inputs)
        features = Function(inputs.marginals, self.mean, _ROW_COST, outputs)
        return Expansion(features, np.eye(outputs), np.zeros(outputs)).decompose(inputs)

    def _sampled(self, inputs: Inputs) -> Decomposition:
        """A series can afford fewer points than a single output, so each gets its own."""
        posterior, noise = self.belief.fitted.posterior_, self.traits.noise
        rows = min((each.sample_size for each in inputs.copulas if each.sample_size), default=np.inf)
        whole, reduced = Decomposition.zeros(len(noise), len(inputs.groups)), np.zeros(len(noise), bool)
        for columns, part in posterior.parts:
            reduced[columns] = isinstance(part, ComponentPosterior)
        for own, typical in ((np.flatnonzero(~reduced), np.min), (np.flatnonzero(reduced), np.mean)):
            if len(own):
                precision = _FINEST + _OF_THE_ERROR * np.sqrt(typical(noise[own])) + _OF_THE_SAMPLE / np.sqrt(rows)
                found = dependent.decompose(replace(self.belief, columns=own).mean, inputs, len(own), precision)
                for name, values in vars(found).items():
                    getattr(whole, name)[own] = values
        return whole

    def _with_analytic(self, parts: Decomposition) -> Decomposition:
        """Where the features are products, the groups that depend on no other get their analytic indices."""
        inputs = self.belief.inputs
        own = np.flatnonzero(whole := whole_groups(inputs))
        for columns, part in self.belief.fitted.posterior_.parts if len(own) and self._in_range else ():
            if isinstance(part, PointEstimate) and isinstance(features := part.expansion.features, ProductFeatures):
                exact, count = decompose_whole(features, part.expansion.coefficients, inputs), len(own)
                for k, column in enumerate(columns):
                    scale = parts.variance[column] / (exact.variance[k] or np.inf)
                    parts.first[column, own], parts.total[column, own] = (
                        scale * exact.first[k, :count],
                        scale * exact.total[k, :count],
                    )
                    parts.second[column, own[:, None], own] = scale * exact.second[k, :count, :count]
                    # How an input shares an interaction with a block depends on how many of its members take part.
                    shapley = parts.shapley[column]
                    shapley[own] = (
                        scale * exact.shapley[k]
                        if whole.all()
                        else shapley[own].clip(*np.sort([parts.first[column, own], parts.total[column, own]], axis=0))
                    )
                    shapley[~whole] *= (parts.variance[column] - shapley[own].sum()) / (shapley[~whole].sum() or 1)
                parts.sampled[columns] = not whole.all()
        return parts

    def set_variances(self, inputs: Inputs, output: int) -> Sets:
        """With dependence, sets have no shares that add up, so only single groups and independent pairs are given."""
        if self._in_range and not inputs.copulas:
            return self.belief.fitted.posterior_.set_variances(inputs, output)
        parts = dependent.decompose(replace(self.belief, columns=np.array([output])).mean, inputs, 1, 10 * _FINEST)
        singles: Sets = {(g,): float(first) for g, first in enumerate(parts.first[0]) if first > 0}
        pairs: Sets = {
            (i, j): float(parts.second[0, i, j]) for i, j in np.argwhere(np.triu(parts.second[0] > 0)).tolist()
        }
        return singles | pairs

    def main_effects(self, inputs: Inputs, grids: list[FloatArray]) -> Iterator[FloatArray]:
        return self.belief.main_effects(grids)

    def index_spread(self, inputs: Inputs, seed: int) -> Indices:
        if inputs.copulas:
            return dependent.index_spread(self.belief.functions, inputs, seed)
        width = _ROW_COST + self.belief.count * len(self.belief.columns)
        return perturbation.index_spread(self.belief.functions, inputs, width, seed)
