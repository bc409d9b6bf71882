"""Put a fitted estimator's indices and their assessment together as a Result."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assess import Assessment
from surrogate.assessment.verdict import LARGEST_ERROR, WIDEST_TRUSTED, sentences
from surrogate.fitting.estimator import Estimator
from surrogate.inputs import Inputs
from surrogate.result import Interactions, Result
from surrogate.sensitivity.decomposition import Decomposition, Sets
from surrogate.sensitivity.outputs import main_effects, set_variances
from surrogate.sensitivity.routes import route_name


def assemble(
    fitted: Estimator,
    inputs: Inputs,
    parts: Decomposition,
    assessment: Assessment,
    output_names: list[str],
    held_out: FloatArray,
    chosen: BoolArray,
) -> Result:
    scaling, groups = fitted.scaling_, len(inputs.groups)
    defined = parts.variance > 0
    variance = np.where(defined, parts.variance, np.nan)
    shares = np.clip(np.hstack([parts.shares(), parts.shapley / variance[:, None]]), 0, 1)
    fixed = [not set(members) & set(inputs.varying) for members in inputs.groups.values()]
    widths = assessment.widths * ~np.concatenate([fixed, fixed, np.logical_or.outer(fixed, fixed).ravel()])
    # What the surrogate leaves unexplained would dilute every share, and may belong to any input.
    unexplained, estimates = np.minimum(assessment.unexplained + 0 * variance, 1)[:, None], shares[:, :-groups]
    singles = np.append(np.logical_not(fixed * 2), np.zeros(groups**2))
    margins = np.hypot(widths, np.nan_to_num([unexplained * estimates, unexplained * (1 - estimates) * singles]))
    damned = np.any([np.zeros_like(defined), *(each.outputs for each in assessment.findings if each.damning)], axis=0)
    x, y = getattr(fitted, "x_", np.empty((0, len(inputs)))), getattr(fitted, "y_", np.empty((0, len(defined))))

    with np.errstate(over="ignore"):  # outputs near 1e200 have indices, though no float holds their variance
        own_variance = scaling.scale**2 * parts.variance + 0 * scaling.offset

    def shaped(values: np.ndarray) -> Any:
        return values if fitted.several_ else values[0] if values.ndim > 1 else float(values[0])

    result = Result(
        names=list(inputs.groups),
        output_names=output_names,
        several=fitted.several_,
        **_indices(shaped(shares), shaped(margins[0]), shaped(margins[1]), groups),
        mean=shaped(scaling.restore(parts.mean)),
        variance=shaped(own_variance),
        error=shaped(assessment.error),
        reliable=not damned.any(),
        reliable_outputs=defined & ~damned,
        warnings=sentences(assessment.findings, output_names),
        runs=assessment.runs,
        failed=assessment.failed,
        x=inputs.decode(x),
        y=y if fitted.several_ else y[:, 0],
        unseen=assessment.unseen,
        held_out=held_out if fitted.several_ else held_out[:, 0],
        chosen=chosen,
        route="qmc" if any(route_name(each.features) == "qmc" for each in fitted.expansions_) else "analytic",
        method=fitted.name,
        seed=fitted.seed_,
        inputs=inputs,
        surrogate=fitted,
        _interactions=partial(_interactions, fitted, inputs, 1 / variance),
        _main_effects=partial(main_effects, fitted, inputs),
    )
    if not fitted.several_:
        return result
    size = np.where(defined, (scaling.scale / (scaling.scale.max() or 1)) ** 2 * parts.variance, 0)
    weights = size / size.sum() if size.any() else np.full(len(size), np.nan)
    return replace(result, aggregated=_aggregated(result, weights, shares, margins, damned, 1 / variance))


def _indices(shares: FloatArray, below: FloatArray, above: FloatArray, groups: int) -> dict[str, Any]:
    """Result's index fields, from (..., 2g + g²) margins, and shares that end in the Shapley effects."""

    def split(flat: FloatArray) -> list[FloatArray]:
        first, total, pairs = np.split(flat, [groups, 2 * groups], axis=-1)
        pairs = pairs.reshape(*flat.shape[:-1], groups, groups)
        return [first, total, np.where(np.eye(groups, dtype=bool), np.nan, (pairs + np.swapaxes(pairs, -1, -2)) / 2)]

    fields: dict[str, Any] = {"shapley": shares[..., -groups:]}
    for name, index, down, up in zip(
        ("first", "total", "second"), split(shares[..., :-groups]), split(below), split(above), strict=True
    ):
        fields[f"{name}_order"] = index
        fields[f"{name}_order_interval"] = (np.clip(index - down, 0, 1), np.clip(index + up, 0, 1))
    return fields


def _aggregated(
    result: Result, weights: FloatArray, shares: FloatArray, widths: FloatArray, damned: BoolArray, scales: FloatArray
) -> Result:
    """Half-widths are averaged as if the outputs erred together, which along a series they do."""
    groups, width = len(result.names), weights @ widths
    error = float(np.sqrt(weights @ np.nan_to_num(result.error) ** 2))
    reliable = bool(
        weights @ damned < 0.01
        and width[:, : 2 * groups].mean(axis=0).max() <= WIDEST_TRUSTED
        and error <= LARGEST_ERROR
    )
    return replace(
        result,
        output_names=["aggregated"],
        several=False,
        **_indices(weights @ np.nan_to_num(shares), width[0], width[1], groups),
        mean=np.nan,
        variance=float(np.nansum(result.variance)),
        error=error,
        reliable=reliable,
        reliable_outputs=np.array([reliable]),
        warnings=[] if reliable else result.warnings,
        _interactions=partial(_weighted_interactions, result.surrogate, result.inputs, np.nan_to_num(weights * scales)),
        _main_effects=_no_main_effects,
    )


def _interactions(fitted: Estimator, inputs: Inputs, scales: FloatArray, output: int) -> Interactions:
    return _weighted_interactions(fitted, inputs, np.nan_to_num(scales) * (np.arange(len(scales)) == output), output)


def _weighted_interactions(fitted: Estimator, inputs: Inputs, weights: FloatArray, _: int) -> Interactions:
    names = list(inputs.groups)
    shares: Sets = {}
    for output in np.flatnonzero(weights):
        for members, variance in set_variances(fitted, inputs, int(output)).items():
            shares[members] = shares.get(members, 0) + weights[output] * variance
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return [(tuple(names[g] for g in members), float(share)) for members, share in ranked]


def _no_main_effects(_: int) -> dict[str, tuple[np.ndarray, FloatArray]]:
    return {}
