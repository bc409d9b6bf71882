"""Put a fitted method's indices and their assessment together as a Result."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.reading import read_under
from surrogate.assessment.verdict import LARGEST_ERROR, WIDEST_TRUSTED, sentences
from surrogate.display.captions import Captions
from surrogate.display.values import Interactions, index_fields
from surrogate.inputs import Inputs
from surrogate.methods.estimator import Estimator
from surrogate.results.decisions import Decisions
from surrogate.results.noise import of_noise
from surrogate.results.result import Result
from surrogate.runs.runs import Runs
from surrogate.sensitivity.decomposition import Indices, Sets

_NEGLIGIBLE_WEIGHT = 0.01  # of the variance; doubted outputs that hold less do not spoil the aggregate


def assemble(decisions: Decisions, warnings: Sequence[str] = (), **facts: Any) -> Result:
    """facts: the fields of a Result that only the study or the table knows, such as `notes`."""
    fitted, inputs, assessment = decisions.fitted, decisions.inputs, decisions.assessment
    parts, scaling, doubted, names = assessment.parts, fitted.scaling_, assessment.doubted, assessment.output_names
    runs = getattr(fitted, "runs_", None) or Runs.of(inputs, np.empty((0, len(inputs))), np.empty((0, len(names))))
    held_out = np.full(runs.y.shape, np.nan) if assessment.held_out is None else assessment.held_out
    varies = np.array([bool(set(members) & {*inputs.varying, inputs.seed}) for members in inputs.groups.values()])[None]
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
        "x": inputs.decode(runs.seeded_x),
        "y": shaped(runs.y.T).T,
        "held_out": shaped(held_out.T).T,
        "chosen": runs.adaptive,
        "route": "qmc" if (parts.sampled > assessment.above.largest() / 10).any() else "analytic",
        "method": fitted.name,
        "seed": fitted.seed_,
        "inputs": inputs,
        "surrogate": decisions.original,
        **facts,
    }
    aggregated, limits = None, shared.pop("limits", ())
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
            **index_fields(mean, weights[None] @ np.nan_to_num(shapley), down, up, inputs, lambda values: values[0]),
            output_names=["aggregated"],
            several=False,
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
        **index_fields(indices, shapley, below, above, inputs, shaped),
        output_names=names,
        several=fitted.several_,
        mean=shaped(scaling.restore(parts.mean)),
        variance=shaped(variance),
        error=shaped(assessment.error),
        reliable=not doubted.any(),
        reliable_outputs=defined & ~doubted,
        warnings=doubts,
        aggregated=aggregated,
        limits=limits,
        _interactions=partial(_interactions, fitted, inputs, scales),
        _main_effects=decisions.main_effects,
        _decisions=decisions,
        _noise=partial(_noise, decisions),
        _what_if=partial(_what_if, decisions),
    )


def _noise(decisions: Decisions, result: Result) -> Result | None:
    if (noise := of_noise(decisions)) is None:
        return None
    names = dict.fromkeys(name.partition("[")[0] for name in result.output_names)
    labels = {name: f"the noise's variance in {result.captions.label(name)}" for name in names}
    units = {name: f"({unit})²" for name in names if (unit := result.captions.unit(name))}
    return assemble(
        noise, captions=Captions(result.labels | labels, result.units | units), provenance=result.provenance
    )


def _what_if(decisions: Decisions, result: Result, inputs: Inputs) -> Result:
    kept = ("reused", "checks", "provenance", "limits", "captions", "shown_quantiles", "fixable_share")
    changes = [
        f"{name} were {new.description}"
        for (name, new), old in zip(inputs.items(), decisions.fitted.inputs_.marginals, strict=True)
        if new is not old
    ]
    notes = [f"This is what would be if {', and '.join(changes)}. No run was added."] if changes else []
    return assemble(decisions.under(inputs), notes=notes, **{name: getattr(result, name) for name in kept})


def _interactions(fitted: Estimator, inputs: Inputs, scales: FloatArray, position: int) -> Interactions:
    """scales: (m,), what turns each output's partial variances into shares; or (1, m), to add up all outputs."""
    names, weights = (
        list(inputs.groups),
        scales[0] if scales.ndim > 1 else scales * (np.arange(len(scales)) == position),
    )
    shares: Sets = {}
    for output in np.flatnonzero(weights).tolist():
        for members, variance in read_under(fitted, inputs).posterior_.set_variances(inputs, output).items():
            shares[members] = shares.get(members, 0) + weights[output] * variance
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return [(tuple(names[g] for g in members), float(share)) for members, share in ranked]
