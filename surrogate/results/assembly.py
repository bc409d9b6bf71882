"""Put a fitted method's indices and their assessment together as a Result."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from surrogate.arrays import IntArray
from surrogate.assessment.series import cut_short_points
from surrogate.assessment.verdict import sentences
from surrogate.checks import listed
from surrogate.display.captions import Captions
from surrogate.inputs import Inputs
from surrogate.inputs.changes import unmoved_partners
from surrogate.results.aggregates import aggregate_fields, holds_as_a_whole, output_fields
from surrogate.results.decisions import Decisions
from surrogate.results.noise import of_noise
from surrogate.results.result import Result, announce, warn_unreliable
from surrogate.runs.layout import FEW_OUTPUTS, Block, loose_columns, with_named_series
from surrogate.runs.runs import Runs

_INDICES, _OF_EACH_OUTPUT = ("first_order", "total_order", "shapley"), ("mean", "variance", "error", "reliable_outputs")
_KEPT = ("reused", "checks", "provenance", "limits", "captions", "shown_quantiles", "fixable_share")


def assemble(decisions: Decisions, warnings: Sequence[str] = (), **facts: Any) -> Result:
    """facts: the fields of a Result that only the study or the table knows, such as `notes`."""
    fitted, inputs, assessment = decisions.fitted, decisions.inputs, decisions.assessment
    parts, scaling, doubted, names = assessment.parts, fitted.scaling_, assessment.doubted, assessment.output_names
    runs = getattr(fitted, "runs_", None) or Runs.of(inputs, np.empty((0, len(inputs))), np.empty((0, len(names))))
    with np.errstate(over="ignore"):  # outputs near 1e200 have indices, though no float holds their variance
        variance = scaling.scale**2 * parts.variance + 0 * scaling.offset

    def shaped(values: np.ndarray) -> Any:
        return values if fitted.several_ else values[0] if values.ndim > 1 else float(values[0])

    shared: dict[str, Any] = {
        "names": list(inputs.groups),
        "runs": assessment.runs,
        "failed": assessment.failed,
        "failures": runs.failures,
        "unseen": assessment.unseen,
        "x": inputs.decode(runs.seeded_x),
        "y": shaped(runs.y.T).T,
        "_held_out": decisions.held_out,
        "chosen": runs.adaptive,
        "route": "qmc" if (parts.sampled > assessment.above.largest() / 10).any() else "analytic",
        "method": fitted.name,
        "seed": fitted.seed_,
        "inputs": inputs,
        "surrogate": decisions.original,
        **facts,
    }
    limits, notes = shared.pop("limits", ()), shared.pop("notes", [])
    layout = with_named_series(assessment.blocks, names)
    shared["captions"] = shared.get("captions", Captions()).along(layout, names)

    def aggregate(columns: IntArray) -> Result:
        own = aggregate_fields(decisions, columns)
        findings = [] if own["reliable"] else [each for each in assessment.findings if each.outputs[columns].any()]
        return Result(
            **shared, **own, notes=notes, warnings=[*sentences(findings, names), *warnings] if findings else []
        )

    # A series is judged over the points that nearly all runs reach. The others stay marked, and a note says so.
    cut_short = cut_short_points(layout, assessment.ended_share, doubted)
    sets = {block.name: block.columns[~cut_short[block.columns]] for block in layout if block.long}
    sets |= {"": loose} if len(loose := loose_columns(layout, len(names))) > FEW_OUTPUTS else {}
    aggregates = {name: aggregate(columns) for name, columns in sets.items()}
    whole = [aggregates[name] for name, columns in sets.items() if len(columns) == np.sum(~cut_short)]
    excused, remarks = cut_short.copy(), []
    for name, columns in sets.items():
        if name and doubted[columns].any() and holds_as_a_whole(doubted[columns], aggregates[name].reliable):
            excused[columns], few = doubted[columns], columns[doubted[columns]]
            remarks.append(
                f"{name!r} is reliable as a whole, but not at {len(few):,} of its {len(columns):,} points: "
                f"{listed((names[k] for k in few), 3)}. reliable_outputs marks them."
            )
    findings = [each._replace(outputs=each.outputs & ~excused) for each in assessment.findings]
    return Result(
        **shared,
        notes=[*notes, *remarks],
        **output_fields(decisions, shaped),
        output_names=names,
        several=fitted.several_,
        layout=layout,
        mean=shaped(scaling.restore(parts.mean)),
        variance=shaped(variance),
        error=shaped(assessment.error),
        reliable=not (doubted & ~excused).any(),
        reliable_outputs=(parts.variance > 0) & ~doubted,
        warnings=[*sentences([each for each in findings if each.outputs.any()], names), *warnings],
        aggregated=(whole[0] if whole else aggregate(np.flatnonzero(~cut_short))) if fitted.several_ else None,
        aggregates={**aggregates},
        limits=limits,
        **_questions(decisions, warnings, notes),
    )


def _part(decisions: Decisions, warnings: Sequence[str], notes: list[str], result: Result, part: int | Block) -> Result:
    """The result for one output, or for one series or field."""
    if isinstance(part, int):
        own, shape = decisions.only(np.array([part])), None
    else:
        own, shape = decisions.only(part.columns, (replace(part, start=0, step=1),)), part.shape
    own.fitted.several_ = shape is not None
    limits = tuple(each for each in result.limits if each[0] in own.known.output_names)
    return _from(result, own, shape or (), warnings, notes, limits=limits)


def _from(
    result: Result,
    decisions: Decisions,
    shape: tuple[int, ...],
    warnings: Sequence[str],
    notes: list[str],
    **changes: Any,
) -> Result:
    """A part or a what-if of a result. Until its indices are asked for, it has only what other questions need."""
    facts = {name: getattr(result, name) for name in _KEPT} | changes
    whole = partial(_assembled, decisions, shape, warnings, notes, facts)
    if decisions.is_assessed:
        return whole()
    names = decisions.known.output_names
    return Result.deferred(
        whole,
        **facts,
        **_questions(decisions, warnings, notes),
        names=list(decisions.inputs.groups),
        inputs=decisions.inputs,
        output_names=names,
        several=decisions.fitted.several_,
        layout=with_named_series(decisions.known.blocks, names),
        _shape=shape,
    )


def _assembled(
    decisions: Decisions, shape: tuple[int, ...], warnings: Sequence[str], notes: list[str], facts: dict[str, Any]
) -> Result:
    flat = assemble(decisions, warnings, notes=notes, **facts)
    return _in_shape(flat, shape) if len(shape) > 1 else flat


def _questions(decisions: Decisions, warnings: Sequence[str], notes: list[str]) -> dict[str, Any]:
    """The fields through which a result answers further questions."""
    return {
        "_main_effects": decisions.main_effects,
        "_decisions": decisions,
        "_noise": partial(_noise, decisions),
        "_what_if": partial(_what_if, decisions),
        "_part": partial(_part, decisions, warnings, notes),
    }


def _in_shape(flat: Result, shape: tuple[int, ...]) -> Result:
    def shaped(values: np.ndarray) -> np.ndarray:
        return values.reshape(*shape, *values.shape[1:])

    changes: dict[str, Any] = {name: shaped(getattr(flat, name)) for name in (*_INDICES, *_OF_EACH_OUTPUT)}
    changes |= {f"{name}_interval": tuple(map(shaped, getattr(flat, f"{name}_interval"))) for name in _INDICES}
    return replace(flat, **changes, y=flat.y.reshape(len(flat.y), *shape), _flat=flat)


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
    changes = [
        f"{name} were {new.description}"
        for (name, new), old in zip(inputs.items(), decisions.fitted.inputs_.marginals, strict=True)
        if new is not old
    ]
    if not changes and not inputs.same_as(decisions.fitted.inputs_):
        changes = [f"the dependence were {'; '.join(inputs.dependence) or 'none'}"]
    notes = [f"This is what would be if {', and '.join(changes)}. No run was added."] if changes else []
    notes += [_unmoved_note(name, partners) for name, partners in unmoved_partners(inputs).items()]
    changed = decisions.under(inputs)
    if changed is decisions:  # the distributions are the same, but a further what-if must know what was asked for
        changed = copy(decisions)
        changed.inputs = inputs
    found = _from(result, changed, result.shape, (), notes)
    if changed.is_assessed:
        return announce(found)
    # Indices that are too wide are announced once they have been found.
    if gaps := [each for each in (*changed.known.faults, *changed.gaps()) if each.fatal]:
        warn_unreliable(sentences(gaps, found.output_names))
        vars(found)["_announced"] = True
    return found


def _unmoved_note(name: str, partners: list[str]) -> str:
    kept = "it keeps its distribution and its" if len(partners) == 1 else "they keep their distributions and their"
    return (
        f"The new distribution of {name} does not move {listed(partners)}: {kept} correlation with {name}. "
        f"Fixing {name} at a value would move {listed(partners)}."
    )
