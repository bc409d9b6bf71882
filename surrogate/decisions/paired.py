"""A bound on a set's joint total index from pairs of runs that differ in that set alone.

Half the squared difference within a pair has the set's total as its mean (Jansen's estimator), whatever the surrogate's
error. A few pairs miss an effect that is rare, however. Such an effect must lie in what the surrogate has not explained
of the space-filling runs, so the bound adds the part of that which the pairs may have missed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtri, ndtr

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
from surrogate.runs.pairs import paired_rows
from surrogate.runs.runs import Runs
from surrogate.sensitivity.sampler import PickFreeze

FEWEST_PAIRS = 4
_RISK = 0.05
_REDRAWS = 4  # of a set at each run, to see how much the surrogate depends on it there
_DEPENDENCE_ROWS = 2048
# The mean squared step in an input's CDF is 1/6 for a fresh draw. Far shorter ones, as for a gradient, show too little.
_SHORTEST_STEPS = 0.02


@dataclass(frozen=True, eq=False)
class PairedSet:
    """What p pairs show of one set of inputs, for k outputs."""

    moved: BoolArray  # (d,)
    bases: IntArray  # (p,) positions among the runs
    halves: FloatArray  # (p, k) half the squared differences, as shares of the variance; NaN where a run failed
    mean: FloatArray  # (k,) the estimate of the joint total


@dataclass(frozen=True, eq=False)
class Pairing:
    """The runs of a fit as bases of pairs."""

    fit: Fit
    inputs: Inputs
    variance: FloatArray  # (k,) of its outputs

    @property
    def runs(self) -> Runs:
        return self.fit.runs

    @cached_property
    def bases(self) -> IntArray:
        """The positions of the runs that can be one: the first at each space-filling point, if it gave a value."""
        rows = np.flatnonzero(~self.runs.adaptive & self.runs.good)
        return rows[np.sort(np.unique(self.runs.replicates[1][rows], return_index=True)[1])]

    def halves(self, bases: IntArray, y: FloatArray) -> FloatArray:
        """(p, k) as in `PairedSet`. y: (p, k) the outputs of the partners, in the user's units."""
        return ((y - self.runs.y[bases]) / self.fit.scaling.scale) ** 2 / 2 / self.variance

    @cached_property
    def _squared_residuals(self) -> FloatArray:
        return np.nan_to_num(self.fit.scaling.standardise(self.runs.y) - self.fit.held_out[0])[self.bases] ** 2

    def attributable(self, moved: BoolArray) -> FloatArray:
        """(bases, k) the share of the variance that the set may cause at each: the residual, and its fitted effect."""
        x = self.runs.x[self.bases]
        fresh = sobol_points(self.inputs, self.fit.seed, 0, _REDRAWS * len(x))
        means = [self.fit.mean(self.inputs.swapped(x, each, moved)) for each in np.split(fresh, _REDRAWS)]
        return (self._squared_residuals + np.var(means, axis=0, ddof=1)) / self.variance

    def upper_end(self, pairs: PairedSet, attributable: FloatArray) -> FloatArray:
        """(k,) of the joint total at 95%, for a set that is independent of the other inputs."""
        known, halves = np.isfinite(pairs.halves), np.nan_to_num(pairs.halves)
        counts = known.sum(axis=0)
        # Normal differences have a degree of freedom for each pair, and those with a heavier tail fewer.
        freedom = np.minimum(counts, 3 * halves.sum(axis=0) ** 2 / ((halves**2).sum(axis=0) + 1e-300)).clip(1)
        sampling = pairs.mean * (freedom / chdtri(freedom, 1 - _RISK) - 1)
        paired = (self.bases[:, None] == pairs.bases) @ known
        bound = pairs.mean + np.hypot(sampling, _missed(attributable, paired))
        return np.where(counts >= FEWEST_PAIRS, bound, np.inf)

    def found(self) -> Iterator[PairedSet]:
        """The sets for which there are pairs among the runs."""
        inputs, runs = self.inputs, self.runs
        bases, partners = paired_rows(runs)
        # A discrete input that is drawn again may keep its value, so the continuous ones say which set a pair is of.
        continuous = [each.kind == "continuous" for each in inputs.marginals]
        by_set: dict[bytes, dict[int, int]] = {}
        for base, partner in zip(bases.tolist(), partners.tolist(), strict=True):
            by_set.setdefault((runs.x[base] != runs.x[partner])[continuous].tobytes(), {})[base] = partner
        for latest in by_set.values():
            if len(latest) >= FEWEST_PAIRS:
                yield self._paired_set(np.array(list(latest)), np.array(list(latest.values())))

    def _paired_set(self, bases: IntArray, partners: IntArray) -> PairedSet:
        halves = self.halves(bases, self.runs.y[partners])
        moved, mean = np.zeros(len(self.inputs), bool), mean_of_pairs(halves)
        for j, marginal in enumerate(self.inputs.marginals):
            before, after = self.runs.x[bases, j], self.runs.x[partners, j]
            if marginal.kind == "continuous":
                moved[j] = np.mean((ndtr(marginal.score(after)) - ndtr(marginal.score(before))) ** 2) > _SHORTEST_STEPS
            elif (changed := before != after).any():
                # Pairs that left this input alone must not dilute what the others show.
                moved[j], chance_to_change = True, 1 - np.sum(marginal.weights**2)
                mean = np.maximum(mean, chance_to_change * mean_of_pairs(halves[changed]))
        return PairedSet(moved, bases, halves, mean)


def mean_of_pairs(halves: FloatArray) -> FloatArray:
    """(k,) over the pairs in which both runs gave a value."""
    return np.nansum(halves, axis=0) / np.isfinite(halves).sum(axis=0).clip(1)


def _missed(attributable: FloatArray, paired: BoolArray) -> FloatArray:
    """(k,) how much of the mean of `attributable` (n, k) may be the set's, though no pair shows it.

    The mean is a sum over levels. Of the runs above a level, p pairs leave a share of 1 - 0.05^(1/p) unchecked, and
    without any pair all of them. So a large residual counts in full until it has been paired.
    """
    order = np.argsort(-attributable, axis=0)
    heights = -np.diff(np.take_along_axis(attributable, order, axis=0), axis=0, append=0)
    pairs_above = np.cumsum(np.take_along_axis(paired, order, axis=0), axis=0)
    unpaired_above = np.arange(1, len(order) + 1)[:, None] - pairs_above
    unchecked = np.where(pairs_above > 0, 1 - _RISK ** (1 / pairs_above.clip(1)), 1)
    return np.mean(heights * unpaired_above * unchecked, axis=0)


def dependence_factor(inputs: Inputs, moved: BoolArray) -> float:
    """By how much pairs may understate a set that depends on other inputs, since it is drawn again given those.

    It is the greatest ratio, in any direction, of the set's variance to its variance given the others.
    """
    split = [list(each.members) for each in inputs.copulas if 0 < moved[list(each.members)].sum() < len(each.members)]
    if not split:
        return 1.0
    design = PickFreeze(inputs, _DEPENDENCE_ROWS, 0)
    before, steps = design.a.latent, design.moved(moved).latent - design.a.latent
    ratios = [1.0]
    for members in split:
        own = [j for j in members if moved[j]]
        whole, given = (np.cov(each[:, own].T) + 1e-9 * np.eye(len(own)) for each in (before, steps / np.sqrt(2)))
        ratios.append(float(eigh(whole, given, eigvals_only=True).max()))
    return max(ratios)
