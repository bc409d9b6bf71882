"""What it would gain to know an input better: the fall in an output's sd if that input's spread is halved."""

from collections.abc import Sequence

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.decisions.distribution import WIDTHS
from surrogate.decisions.estimate import Estimate
from surrogate.decisions.fixing import BLOCKS, affordable_rows
from surrogate.decisions.response import Response
from surrogate.inputs import Inputs
from surrogate.inputs.design import paired_samples, sobol_scores
from surrogate.inputs.latent import latent_of_rows, redrawn
from surrogate.sensitivity.dependent import group_members

_WIDEST_FALL = 0.05  # a half-width, as a share of the sd
# Over the root of the draws: two sds of the logarithm of an sd, as the draws are weighted to half their spread.
_REWEIGHTED = 1.0


def halved_spreads(response: Response, groups: Sequence[Sequence[int]]) -> list[Estimate]:
    """For one output, the share by which its sd falls if the spread of each group's members is halved.

    To measure an input is also to learn of those that depend on it, so they are drawn given its narrower values.
    """
    belief, assessment, inputs = response.belief, response.assessment, response.belief.inputs
    x, column = paired_samples(inputs, affordable_rows(belief), belief.fitted.seed_)[0], belief.columns[0]
    at_x = belief.functions(x)[:, 0]
    faults = tuple(each.sentence for each in assessment.unsound if each.outputs[column])
    found, noise = [], float(np.mean(response.noise_sd(x, at_x[:, :1]) ** 2))
    for members in groups:
        measured = np.isin(np.arange(len(inputs)), members)
        narrower = np.where(measured, (x + [each.mean for each in inputs.marginals]) / 2, x)
        if any(inputs.copula_of(j) for j in members):
            # Both are drawn from the same numbers, so that most of the error of sampling cancels.
            both = (_with_dependents_redrawn(inputs, each, measured, belief.fitted.seed_) for each in (x, narrower))
            before, after = (belief.functions(each)[:, 0] for each in both)
        else:
            before, after = at_x, belief.functions(narrower)[:, 0]
        falls = _fall(before, after, noise)
        blocks = _fall(before[:, 0].reshape(BLOCKS, -1).T, after[:, 0].reshape(BLOCKS, -1).T, noise)
        fall, error = float(np.median(falls[1:])), np.nan_to_num(assessment.error[column])
        doubts = [
            WIDTHS.spread * np.quantile(np.abs(falls[1:] - fall), 0.68),
            falls[0] - fall,
            WIDTHS.chance * error * np.sqrt(abs(fall) / assessment.runs),
            2 * blocks.std(ddof=1) / np.sqrt(BLOCKS),
            _error_of_learned_inputs(response, members, fall),
            _error_of_learned_scatter(response, members, fall),
        ]
        width = float(np.linalg.norm(doubts)) + WIDTHS.narrowest
        wide = (f"The fall is known only to ±{width:.2g}. Add runs.",) * (width > _WIDEST_FALL)
        found.append(Estimate(fall, fall - width, min(fall + width, 1), not (faults or wide), faults + wide))
    return found


def _error_of_learned_inputs(response: Response, members: Sequence[int], fall: float) -> float:
    """Distributions that stand on a sample err as the first-order index S does, in fall = 1 - sqrt(1 - 0.75 S)."""
    inputs, column, assessment = response.belief.inputs, response.belief.columns[0], response.with_indices
    if not inputs.empirical:
        return 0.0
    group = next(g for g, own in enumerate(inputs.groups.values()) if members[0] in own)
    margin = max(assessment.below.first[column, group], assessment.above.first[column, group])
    return float(np.nan_to_num(0.75 * margin / (2 * (1 - fall))))


def _error_of_learned_scatter(response: Response, members: Sequence[int], fall: float) -> float:
    """The inputs that depend on the measured ones may scatter more, or less, near their middle than the draws show."""
    inputs, column = response.belief.inputs, response.belief.columns[0]
    learned = [each for each in inputs.copulas if each.sample_size and set(each.members) & set(members)]
    if not learned:
        return 0.0
    parts, related = response.with_indices.parts, [j for each in learned for j in each.members]
    in_block, measured = (group_members(inputs)[:, list(own)].any(axis=1) for own in (related, members))
    scatter = (parts.shapley[column, in_block].sum() - parts.first[column, measured].sum()) / parts.variance[column]
    return float(_REWEIGHTED * max(scatter, 0) / (1 - fall) / np.sqrt(min(each.effective_draws for each in learned)))


def _with_dependents_redrawn(inputs: Inputs, x: FloatArray, measured: BoolArray, seed: int) -> FloatArray:
    """The rows x, with the inputs that depend on the measured ones drawn given those."""
    related = [j for copula in inputs.copulas if measured[list(copula.members)].any() for j in copula.members]
    following = np.isin(np.arange(len(inputs)), related) & ~measured
    latent = latent_of_rows(inputs, x)
    # The columns of the sequence that `paired_samples` leaves to its second sample are independent of x.
    fresh = sobol_scores(2 * len(inputs), len(x), seed)[:, 1::2]
    return np.where(following, inputs.from_latent(redrawn(inputs, latent, fresh, following)), x)


def _fall(before: FloatArray, after: FloatArray, noise: float) -> FloatArray:
    return 1 - np.sqrt((after.var(axis=0) + noise) / (before.var(axis=0) + noise + 1e-300))
