"""Put a fitted method's indices and their assessment together as a Result."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.assess import Assessment
from surrogate.assessment.verdict import LARGEST_ERROR, WIDEST_TRUSTED, sentences
from surrogate.display.values import Interactions
from surrogate.inputs import Inputs
from surrogate.inputs.space import decode_column
from surrogate.methods.estimator import Estimator
from surrogate.results.result import Result
from surrogate.runs.runs import Runs
from surrogate.sensitivity.decomposition import Indices, Sets

_CURVE_POINTS = 81
_NEGLIGIBLE_WEIGHT = 0.01  # of the variance; doubted outputs that hold less do not spoil the aggregate


def assemble(
    fitted: Estimator, inputs: Inputs, assessment: Assessment, warnings: Sequence[str] = (), **facts: Any
) -> Result:
    """facts: the fields of a Result that only the study or the table knows, such as `notes`."""
    parts, scaling, doubted, names = assessment.parts, fitted.scaling_, assessment.doubted, assessment.output_names
    runs = getattr(fitted, "runs_", None) or Runs.of(inputs, np.empty((0, len(inputs))), np.empty((0, len(names))))
    held_out = np.full(runs.y.shape, np.nan) if assessment.held_out is None else assessment.held_out
    varies = np.array([bool(set(members) & set(inputs.varying)) for members in inputs.groups.values()])[None]
    open_ = Indices(varies, varies, varies[..., None] & varies[:, None])
    below, above = (margins.map(np.multiply, open_) for margins in (assessment.below, assessment.above))
    indices, shapley, defined = parts.indices(), np.clip(parts.share(parts.shapley.T).T, 0, 1), parts.variance > 0
    with np.errstate(over="ignore"):  # outputs near 1e200 have indices, though no float holds their variance
        variance = scaling.scale**2 * parts.variance + 0 * scaling.offset

    def shaped(values: np.ndarray) -> Any:
        return values if fitted.several_ else values[0] if values.ndim > 1 else float(values[0])

    doubts, scales = [*sentences(assessment.findings, names), *warnings], np.nan_to_num(parts.share(1.0 * defined))
    shared: dict[str, Any] = {
        "names": list(inputs.groups),
        "runs": assessment.runs,
        "failed": assessment.failed,
        "failures": runs.failures,
        "unseen": assessment.unseen,
        "x": inputs.decode(runs.x),
        "y": shaped(runs.y.T).T,
        "held_out": shaped(held_out.T).T,
        "chosen": runs.adaptive,
        "route": "qmc" if (parts.sampled > assessment.above.largest() / 10).any() else "analytic",
        "method": fitted.name,
        "seed": fitted.seed_,
        "inputs": inputs,
        "surrogate": fitted,
        **facts,
    }
    aggregated = None
    if fitted.several_:
        size = np.where(defined, (scaling.scale / (scaling.scale.max() or 1)) ** 2 * parts.variance, 0)
        weights = size / size.sum() if size.any() else np.full(len(size), np.nan)
        # Margins are averaged as if the outputs erred together, which along a series they do.
        mean, down, up = (
            each.map(lambda kind: np.nan_to_num(kind) @ weights[:, None]) for each in (indices, below, above)
        )
        error = float(np.sqrt(weights @ np.nan_to_num(assessment.error) ** 2))
        narrow = down.map(np.add, up).largest()[0] <= 2 * WIDEST_TRUSTED
        reliable = bool(weights @ doubted < _NEGLIGIBLE_WEIGHT and narrow and error <= LARGEST_ERROR)
        aggregated = Result(
            **shared,
            **_index_fields(mean, down, up, lambda values: values[0]),
            output_names=["aggregated"],
            several=False,
            shapley=weights @ np.nan_to_num(shapley),
            mean=np.nan,
            variance=float(np.nansum(variance)),
            error=error,
            reliable=reliable,
            reliable_outputs=np.array([reliable]),
            warnings=[] if reliable else doubts,
            _interactions=partial(_interactions, fitted, inputs, np.nan_to_num(weights * scales)[None]),
            _main_effects=None,
        )
    return Result(
        **shared,
        **_index_fields(indices, below, above, shaped),
        output_names=names,
        several=fitted.several_,
        shapley=shaped(shapley),
        mean=shaped(scaling.restore(parts.mean)),
        variance=shaped(variance),
        error=shaped(assessment.error),
        reliable=not doubted.any(),
        reliable_outputs=defined & ~doubted,
        warnings=doubts,
        aggregated=aggregated,
        _interactions=partial(_interactions, fitted, inputs, scales),
        _main_effects=partial(_main_effects, fitted, inputs),
    )


def _index_fields(indices: Indices, below: Indices, above: Indices, shaped: Any) -> dict[str, Any]:
    indices = indices._replace(second=np.where(np.eye(indices.first.shape[1], dtype=bool), np.nan, indices.second))
    fields = {}
    for name, index, down, up in zip(Indices._fields, indices, below, above, strict=True):
        fields[f"{name}_order"] = shaped(index)
        fields[f"{name}_order_interval"] = shaped(np.clip(index - down, 0, 1)), shaped(np.clip(index + up, 0, 1))
    return fields


def _interactions(fitted: Estimator, inputs: Inputs, scales: FloatArray, position: int) -> Interactions:
    """scales: (m,), what turns each output's partial variances into shares; or (1, m), to add up all outputs."""
    names, weights = (
        list(inputs.groups),
        scales[0] if scales.ndim > 1 else scales * (np.arange(len(scales)) == position),
    )
    shares: Sets = {}
    for output in np.flatnonzero(weights).tolist():
        for members, variance in fitted.posterior_.set_variances(inputs, output).items():
            shares[members] = shares.get(members, 0) + weights[output] * variance
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return [(tuple(names[g] for g in members), float(share)) for members, share in ranked]


def _main_effects(fitted: Estimator, inputs: Inputs, output: int) -> dict[str, tuple[np.ndarray, FloatArray]]:
    """For each input, some of its values and the output's mean at each, in the user's units."""
    unit = np.linspace(0.002, 0.998, _CURVE_POINTS)
    grids = [each.nodes if each.labels else np.unique(each.quantile(unit)) for each in inputs.marginals]
    curves, scaling = fitted.posterior_.main_effects(inputs, grids), fitted.scaling_
    return {
        name: (decode_column(marginal, grid), scaling.restore(curve.T)[:, output])
        for name, marginal, grid, curve in zip(inputs.names, inputs.marginals, grids, curves, strict=True)
    }
