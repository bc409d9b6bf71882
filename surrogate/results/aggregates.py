"""The indices of several outputs together, weighted by variance, and the verdict on a series or a field."""

from functools import partial
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.reading import read_under
from surrogate.assessment.verdict import LARGEST_ERROR, WIDEST_TRUSTED
from surrogate.display.values import Interactions, index_fields
from surrogate.inputs import Inputs
from surrogate.inputs.limits import MOST_ASSESSED
from surrogate.results.decisions import Decisions
from surrogate.sensitivity.decomposition import Indices, Sets
from surrogate.sensitivity.dependent import linked_groups

# Of the variance, what may lie in outputs that are doubted: for any cause, and for one that their margins do not show.
_MOST_DOUBTED, _MOST_UNSOUND = 0.25, 0.01
_MOST_DOUBTED_POINTS = 0.05


def output_fields(decisions: Decisions, shaped: Any) -> dict[str, Any]:
    """The indices of each output and their intervals, by the names of a result's fields."""
    assessment = decisions.assessment
    return index_fields(*_singles(assessment, decisions.inputs), decisions.inputs, shaped) | {
        "_pairs": partial(_pairs, assessment, decisions.inputs),
        "_interactions": partial(_interactions_of_one, decisions),
    }


def aggregate_fields(decisions: Decisions, columns: IntArray) -> dict[str, Any]:
    """The same of these outputs together, with the verdict."""
    assessment, scale = decisions.assessment, decisions.fitted.scaling_.scale[columns]
    variance = assessment.parts.variance[columns]
    size = np.where(variance > 0, (scale / (scale.max() or 1)) ** 2 * variance, 0)
    weights = size / size.sum() if size.any() else np.full(len(size), np.nan)
    indices, shapley, *margins = _singles(assessment, decisions.inputs)
    # Margins are averaged as if the outputs erred together, which along a series they do.
    mean, down, up = (
        each.map(lambda kind: np.nan_to_num(kind[..., columns]) @ weights[:, None]) for each in (indices, *margins)
    )
    error = float(np.sqrt(weights @ np.nan_to_num(assessment.error[columns]) ** 2))
    unsound = np.any([np.zeros(len(assessment.error), bool), *(each.outputs for each in assessment.unsound)], axis=0)
    reliable = bool(
        weights @ assessment.doubted[columns] < _MOST_DOUBTED
        and weights @ unsound[columns] < _MOST_UNSOUND
        and down.map(np.add, up).largest()[0] <= 2 * WIDEST_TRUSTED
        and error <= LARGEST_ERROR
    )
    with np.errstate(over="ignore"):
        whole = float(np.nansum(scale**2 * variance))
    shapley = weights[None] @ np.nan_to_num(shapley[columns])
    return index_fields(mean, shapley, down, up, decisions.inputs, lambda values: values[0]) | {
        "output_names": ["aggregated"],
        "several": False,
        "mean": np.nan,
        "variance": whole,
        "error": error,
        "reliable": reliable,
        "reliable_outputs": np.array([reliable]),
        "_pairs": partial(_mean_pairs, assessment, decisions.inputs, *_thinned(columns, weights, MOST_ASSESSED)),
        "_interactions": partial(_interactions, decisions, *_thinned(columns, weights, MOST_ASSESSED // 8)),
        "_main_effects": None,
    }


def holds_as_a_whole(doubted: BoolArray, aggregate_reliable: bool) -> bool:
    """Whether a series or a field is reliable, though these few points of it are not."""
    return not doubted.any() or (aggregate_reliable and bool(doubted.mean() <= _MOST_DOUBTED_POINTS))


def _thinned(columns: IntArray, weights: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
    """For a large field, a systematic sample by weight."""
    if len(columns) <= MOST_ASSESSED:
        return columns, weights
    taken = np.searchsorted(np.cumsum(np.nan_to_num(weights)), (np.arange(count) + 0.5) / count)
    places, counts = np.unique(taken.clip(max=len(columns) - 1), return_counts=True)
    return columns[places], counts / count * weights.sum()


def _varying(inputs: Inputs) -> BoolArray:
    return np.array([bool(set(members) & {*inputs.varying, inputs.seed}) for members in inputs.groups.values()])


def _singles(assessment: Assessment, inputs: Inputs) -> tuple[Indices, FloatArray, Indices, Indices]:
    """The indices, Shapley effects and margins below and above, without those of pairs."""
    parts, varying = assessment.parts, _varying(inputs)
    first, total, shapley = (np.clip(parts.share(each.T).T, 0, 1) for each in (parts.first, parts.total, parts.shapley))
    none = np.zeros((len(first), 0, 0))
    below, above = (
        Indices(each.first * varying, each.total * varying, none) for each in (assessment.below, assessment.above)
    )
    return Indices(first, total, none), shapley, below, above


def _pairs(assessment: Assessment, inputs: Inputs, columns: IntArray) -> FloatArray:
    found, varying = assessment.pairs(columns), _varying(inputs)
    found[1:] *= np.outer(varying, varying)
    return found


def _mean_pairs(
    assessment: Assessment, inputs: Inputs, columns: IntArray, weights: FloatArray, _: IntArray
) -> FloatArray:
    found = np.einsum("k,akij->aij", weights, np.nan_to_num(_pairs(assessment, inputs, columns)))
    return np.where(linked_groups(inputs), np.nan, found)[:, None]


def _interactions_of_one(decisions: Decisions, position: int) -> Interactions:
    return _interactions(decisions, np.array([position]), np.ones(1), 0)


def _interactions(decisions: Decisions, columns: IntArray, weights: FloatArray, _: int) -> Interactions:
    inputs, variances = decisions.inputs, decisions.assessment.parts.variance[columns]
    posterior, names = read_under(decisions.fitted.only(columns), inputs).posterior_, list(inputs.groups)
    shares: Sets = {}
    for k in np.flatnonzero((variances > 0) & (weights > 0)).tolist():
        for members, variance in posterior.set_variances(inputs, k).items():
            shares[members] = shares.get(members, 0) + weights[k] * variance / variances[k]
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return [(tuple(names[g] for g in members), float(share)) for members, share in ranked]
