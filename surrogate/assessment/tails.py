"""How much of the variance rests on what few runs or none have seen, where no held-out run can check it."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.verdict import Finding
from surrogate.fit import Fit
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.design import sobol_unit
from surrogate.posterior.indices import Route, indices
from surrogate.runs.runs import Runs

_TREND_SPAN = 0.7  # in normal scores: the stretch before the last run over which a trend is read
_TAIL_POINTS = 64
_DRAWS_FOR_A_RUN = 16
_MOST_DRAWS = 32_768
_MOST_VALUES = 20_000_000
_MUCH, _CLOSE_FIT = 0.4, 0.03  # of the variance, where ordinary outputs have under 0.2; and a cross-validated error
_FAR_SCORE, _FAR_SHARE = 4.5, 0.15  # a lognormal with a log sd of 1.5 has 7% of its variance out there


def unseen_variances(route: Route, runs: Runs) -> FloatArray:
    """(2, m, groups): how the main effects' variance changes if beyond the runs they level off, or go straight."""
    inputs, x = route.inputs, runs.x[runs.good]
    rules = [_coarse_rule(marginal) for marginal in inputs.marginals]
    anchors = [_anchors(marginal, column) for marginal, column in zip(inputs.marginals, x.T, strict=True)]
    grids = [np.append(nodes, ends) for (nodes, _), ends in zip(rules, anchors, strict=True)]
    curves, unseen = route.main_effects(grids), np.zeros((2, runs.y.shape[1], len(inputs)))
    for j, ((nodes, weights), ends, curve) in enumerate(zip(rules, anchors, curves, strict=True)):
        if inputs.marginals[j].labels:
            continue
        fitted, at_ends = np.split(curve, [len(nodes)], axis=1)
        level, straight = fitted.copy(), fitted.copy()
        for outer, inner, beyond in ((0, 1, nodes < ends[0]), (3, 2, nodes > ends[3])):
            slope = (at_ends[:, [outer]] - at_ends[:, [inner]]) / (ends[outer] - ends[inner] or np.inf)
            level[:, beyond] = at_ends[:, [outer]]
            straight[:, beyond] = at_ends[:, [outer]] + slope * (nodes[beyond] - ends[outer])
        variances = [(each - (each @ weights)[:, None]) ** 2 @ weights for each in (fitted, level, straight)]
        unseen[:, :, j] = np.abs(np.array(variances[1:]) - variances[0])
    return np.stack([unseen[..., members].sum(axis=2) for members in inputs.groups.values()], axis=2)


def _coarse_rule(marginal: Marginal) -> tuple[FloatArray, FloatArray]:
    """The input's nodes and weights, merged into fewer."""
    bins = np.arange(len(marginal.nodes)) // (1 if marginal.labels else 1 + len(marginal.nodes) // _TAIL_POINTS)
    weights = np.bincount(bins, marginal.weights).astype(float)
    return np.bincount(bins, marginal.weights * marginal.nodes) / np.maximum(weights, 1e-300), weights


def _anchors(marginal: Marginal, column: FloatArray) -> FloatArray:
    """The lowest run, a value just inside it, one just inside the highest run, and that."""
    low, high = column.min(), column.max()
    inner = np.clip(marginal.at_score(marginal.score(np.array([low, high])) + [_TREND_SPAN, -_TREND_SPAN]), low, high)
    return np.array([low, low, high, high] if marginal.enumerated else [low, *inner, high])


def rare_shares(fit: Fit, route: Route) -> FloatArray:
    """(2, m): the share of the surrogate's variance in extremes as rare as one run, and in those beyond all runs."""
    inputs, parts, y = route.inputs, route.parts, fit.scaling.standardise(fit.runs.y)
    runs, outputs = y.shape
    draws = min(_DRAWS_FOR_A_RUN * runs, _MOST_DRAWS, _MOST_VALUES // max(outputs, len(inputs)))
    x = inputs.from_unit(sobol_unit(len(inputs), draws, fit.seed))
    # The bulk is easy to sample and the whole variance is known, so the extremes are what is left.
    squares = np.sort((fit.mean(x) - parts.mean) ** 2, axis=0)
    common = squares[: draws - max(draws // runs, 1)].sum(axis=0)
    reached = np.sum(squares, axis=0, where=squares <= np.nan_to_num((y - parts.mean) ** 2).max(axis=0))
    bulk = np.array([common, np.maximum(common, reached)]) / draws
    return np.clip(1 - parts.share(bulk), 0, 1)


def judge_tails(fit: Fit, inputs: Inputs, rare: FloatArray, error: FloatArray, wide: BoolArray) -> list[Finding]:
    """A run or two cannot show which inputs act on a peak, unless the fit is close."""
    peaked, endless = rare > 0.5, np.zeros(len(rare), bool)
    if peaked.any():
        endless[peaked] = _still_growing(fit.method.fit_products(fit.runs.outputs(np.flatnonzero(peaked))), inputs)
    return [
        Finding(
            endless,
            "The variance keeps growing in the inputs' farthest tails, as where a divisor can come near 0, so it may "
            "not exist. Narrow that input, or analyse the output's logarithm.",
        ),
        Finding(
            ((peaked & wide) | ((rare > _MUCH) & (error > _CLOSE_FIT))) & ~endless,
            "Too few runs carry the variance: much of it lies in extremes that are rarer than one run. Add runs, or "
            "analyse the output's logarithm.",
        ),
    ]


def _still_growing(fit: Fit, inputs: Inputs) -> BoolArray:
    """Whether much of the variance lies in the inputs' farthest tails."""
    inputs, marginals = inputs.independent, []
    for marginal in inputs.marginals:
        weights = marginal.weights * (np.abs(marginal.scores) < _FAR_SCORE)
        marginals.append(replace(marginal, weights=weights / weights.sum()))
    inner = replace(inputs, marginals=tuple(marginals), groups={"all": tuple(range(len(inputs)))})
    within, whole = (
        indices(fit.continued, each).parts.variance for each in (inner, replace(inputs, groups=inner.groups))
    )
    return within < (1 - _FAR_SHARE) * whole
