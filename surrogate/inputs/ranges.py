"""The range of values that a surrogate is fitted for, and distributions wide enough for runs outside it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from surrogate.arrays import BoolArray, FloatArray
from surrogate.inputs.marginal import Marginal, Role, listed
from surrogate.inputs.space import Inputs
from surrogate.inputs.tabulate import tabulate

_FURTHEST_SCORE = 5.5  # of an unbounded input; a chance of one in a million is decided within it
_FURTHEST_RUN = 4.2  # in normal scores: just past the most outlying run that is chosen for the indices
_INNER_SCORE = 1.5
_NEGLIGIBLE = 1e-6  # of an input's probability
_ROUNDING = 1e-3  # of an input's sd
_SAMPLE_MARGIN = 0.2  # of the sd: new rows often lie a little beyond those that stand in for a distribution


class Ranges(NamedTuple):
    """Each (2, d), for the lower and the upper end."""

    ends: FloatArray
    inner: FloatArray  # values from which a trend towards that end is read
    scales: FloatArray  # a distance beyond that end over which the model may change as much as it does within

    @classmethod
    def of(cls, inputs: Inputs, furthest: float = _FURTHEST_SCORE) -> "Ranges":
        return cls(*np.stack([_range(marginal, furthest) for marginal in inputs.marginals], axis=2))

    def outside(self, x: FloatArray) -> BoolArray:
        """(n, d)"""
        return np.logical_or(x < self.ends[0], x > self.ends[1])

    def hold(self, inputs: Inputs) -> bool:
        """Whether they hold all of these inputs' probability that matters."""
        ends = zip(inputs.marginals, *self.ends, strict=True)
        return all(each.weights @ ((each.nodes < low) | (each.nodes > high)) < _NEGLIGIBLE for each, low, high in ends)


def _range(marginal: Marginal, furthest: float) -> FloatArray:
    sides = np.array([-1.0, 1.0])
    if marginal.role is Role.SEED:
        return np.array([sides * np.inf, sides, np.ones(2)])
    ends, unit = marginal.at_score(furthest * sides), marginal.spread or abs(marginal.mean) / 10 or 1.0
    ends = marginal.nodes[[0, -1]] if marginal.enumerated else ends
    inner = marginal.at_score(_INNER_SCORE * sides)
    margin = _SAMPLE_MARGIN if marginal.sample_size and not marginal.enumerated else _ROUNDING
    # Near the end of a skewed input, a step that is small beside its sd may be large beside its value.
    scales = np.minimum(unit, 4 * np.abs(ends - inner))
    return np.array([ends + sides * margin * unit, inner, np.where(scales > 0, scales, unit)])


def covering(inputs: Inputs, x: FloatArray) -> Inputs:
    """The inputs, each widened if need be so that a fit can use the runs x, which came from other distributions."""
    outside = np.count_nonzero(Ranges.of(inputs, _FURTHEST_RUN).outside(x), axis=0)
    marginals = tuple(
        _widened(marginal, column) if beyond or not _takes(marginal, column) else marginal
        for marginal, column, beyond in zip(inputs.marginals, x.T, outside, strict=True)
    )
    return inputs if marginals == inputs.marginals else replace(inputs, marginals=marginals)


def _takes(marginal: Marginal, column: FloatArray) -> bool:
    return not marginal.enumerated or bool(np.isin(column, marginal.nodes[marginal.weights > 0]).all())


def _widened(marginal: Marginal, column: FloatArray) -> Marginal:
    values = np.union1d(marginal.nodes, column)
    if marginal.labels or (marginal.enumerated and 2 * len(np.unique(column)) <= len(column)):
        kind = "categorical" if marginal.labels else "discrete"
        return listed(kind, values, np.ones(len(values)), "as in the runs", labels=marginal.labels)
    # The widest of n normal scores is near 2.5 for the usual numbers of runs.
    bounded = marginal.enumerated or np.isfinite(marginal.high - marginal.low)
    own = np.array([marginal.low, marginal.high]) if bounded else marginal.at_score(np.array([-2.5, 2.5]))
    low, high, middle = min(own[0], column.min()), max(own[1], column.max()), np.median(column)
    skewed = low > 0 and abs(middle - np.sqrt(low * high)) < abs(middle - (low + high) / 2) and high > 2 * low
    if bounded:
        return tabulate("", stats.loguniform(low, high) if skewed else stats.uniform(low, high - low))
    if skewed:
        return tabulate("", stats.lognorm(np.log(high / low) / 5, scale=np.sqrt(low * high)))
    return tabulate("", stats.norm((low + high) / 2, (high - low) / 5))
