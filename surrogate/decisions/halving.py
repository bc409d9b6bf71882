"""What it would gain to know an input better: the fall in an output's sd if that input's spread is halved."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assessment import Assessment
from surrogate.decisions.distribution import WIDTHS
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.fixing import BLOCKS, affordable_design
from surrogate.decisions.response import Response
from surrogate.inputs import Inputs
from surrogate.inputs.latent import latent_of_rows, redrawn
from surrogate.sensitivity.perturbation import robust_sd

_LEADING, _LEAST_SHARE = 5, 0.02  # the most inputs that are halved, and the least index of one
_WIDEST_FALL = 0.05  # a half-width, as a share of the sd
# Over the root of the draws: two sds of the logarithm of an sd, as the draws are weighted to half their spread.
_REWEIGHTED = 1.0


def halved_spreads(assessment: Assessment) -> dict[str, Estimate]:
    """For one output, by the names of the leading inputs or groups that have a spread to halve."""
    # An input that others all but fix has a total near 0, yet measuring it gains its first-order share.
    inputs, indices = assessment.inputs, assessment.estimates.parts.indices()
    shares = np.nan_to_num(np.maximum(indices.first[0], indices.total[0]))
    members = inputs.membership & [each.kind == "continuous" for each in inputs.marginals]
    leading = [g for g in np.argsort(-shares).tolist() if members[g].any() and shares[g] >= _LEAST_SHARE][:_LEADING]
    falls = _falls(assessment, members[leading]) if leading else ()
    return {list(inputs.groups)[g]: fall for g, fall in zip(leading, falls, strict=True)}


def _falls(assessment: Assessment, groups: BoolArray) -> Iterator[Estimate]:
    """The share by which the sd falls if the spread of each group's members is halved.

    To measure an input is also to learn of those that depend on it, so they are drawn given its narrower values.
    """
    fit, inputs, checks = assessment.fit, assessment.inputs, assessment.checks
    design = affordable_design(fit, inputs)
    x, at_x = design.a.x, fit.functions(design.a.x)[:, 0]
    faults = tuple(each.sentence for each in checks.unsound)
    noise = float(np.mean(Response.of(assessment).noise_sd(x, at_x[:, :1]) ** 2))
    for measured in groups:
        narrower = np.where(measured, (x + [each.mean for each in inputs.marginals]) / 2, x)
        if any(measured[list(copula.members)].any() for copula in inputs.copulas):
            # Both are drawn from the same numbers, so that most of the error of sampling cancels.
            both = (_with_dependents_redrawn(inputs, each, measured, design.scores_b) for each in (x, narrower))
            before, after = (fit.functions(each)[:, 0] for each in both)
        else:
            before, after = at_x, fit.functions(narrower)[:, 0]
        falls = _fall(before, after, noise)
        blocks = _fall(before[:, 0].reshape(BLOCKS, -1).T, after[:, 0].reshape(BLOCKS, -1).T, noise)
        fall, error = float(np.median(falls[1:])), np.nan_to_num(checks.error[0])
        errors: list[Any] = [
            WIDTHS.spread * robust_sd(falls[1:] - fall),
            falls[0] - fall,
            WIDTHS.chance * error * np.sqrt(abs(fall) / checks.runs),
            2 * blocks.std(ddof=1) / np.sqrt(BLOCKS),
            _error_of_learned_inputs(assessment, measured, fall),
            _error_of_learned_scatter(assessment, measured, fall),
        ]
        width = float(np.linalg.norm(errors)) + WIDTHS.narrowest
        wide = (f"The fall is known only to ±{width:.2g}. Add runs.",) * (width > _WIDEST_FALL)
        yield Estimate(fall, fall - width, min(fall + width, 1), not (faults or wide), faults + wide)


def _error_of_learned_inputs(assessment: Assessment, measured: BoolArray, fall: float) -> float:
    """Distributions that stand on a sample err as the first-order index S does, in fall = 1 - sqrt(1 - 0.75 S)."""
    if not assessment.inputs.empirical:
        return 0.0
    group, estimates = np.argmax(assessment.inputs.membership @ measured), assessment.estimates
    margin = max(estimates.below.first[0, group], estimates.above.first[0, group])
    return float(np.nan_to_num(0.75 * margin / (2 * (1 - fall))))


def _error_of_learned_scatter(assessment: Assessment, measured: BoolArray, fall: float) -> float:
    """The inputs that depend on the measured ones may scatter more, or less, near their middle than the draws show."""
    inputs, parts = assessment.inputs, assessment.estimates.parts
    learned = [each for each in inputs.copulas if each.sample_size and measured[list(each.members)].any()]
    if not learned:
        return 0.0
    in_block = inputs.membership @ inputs.mask(j for each in learned for j in each.members)
    scatter = (parts.shapley[0, in_block].sum() - parts.first[0, inputs.membership @ measured].sum()) / parts.variance[
        0
    ]
    return float(_REWEIGHTED * max(scatter, 0) / (1 - fall) / np.sqrt(min(each.effective_draws for each in learned)))


def _with_dependents_redrawn(inputs: Inputs, x: FloatArray, measured: BoolArray, fresh: FloatArray) -> FloatArray:
    """The rows x, with the inputs that depend on the measured ones drawn given those."""
    related = [j for copula in inputs.copulas if measured[list(copula.members)].any() for j in copula.members]
    following = inputs.mask(related) & ~measured
    return np.where(following, inputs.from_latent(redrawn(inputs, latent_of_rows(inputs, x), fresh, following)), x)


def _fall(before: FloatArray, after: FloatArray, noise: float) -> FloatArray:
    return 1 - np.sqrt((after.var(axis=0) + noise) / (before.var(axis=0) + noise + 1e-300))
