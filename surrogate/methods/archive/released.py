"""Bring what releases 0.1.0 and 0.2.0 saved, in format versions 1 and 2, into today's form."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from surrogate.assessment.checks import Checks
from surrogate.assessment.estimates import IndexEstimates
from surrogate.assessment.verdict import Finding
from surrogate.methods.archive import packing
from surrogate.posterior.continued import Continued
from surrogate.posterior.indices import indices
from surrogate.posterior.point_estimate import PointEstimate
from surrogate.posterior.stacked import StackedPosterior
from surrogate.runs.runs import default_output_names
from surrogate.sensitivity.decomposition import Indices
from surrogate.sensitivity.expansion import Expansion

_CLASSES_OF_VERSION_1 = {"tilted-features": "multiplied-features", "expansion": "version-1 expansion"}
_FIELDS_OF_VERSION_1 = {"ladders": "bases", "slots": "multi_indices"}
CLASSES: dict[str, Callable[..., Any]] = {
    **packing.CLASSES,
    "version-1 expansion": dict,
    "assessment": dict,
    "repeated-posterior": lambda one, count: one,
    "warped-posterior": lambda reach, **kept: packing.CLASSES["warped-posterior"](**kept),
}


def renamed(objects: list[dict[str, Any]], version: int) -> list[dict[str, Any]]:
    classes, names = (_CLASSES_OF_VERSION_1, _FIELDS_OF_VERSION_1) if version == 1 else ({}, {})
    return [
        {
            "class": classes.get(each["class"], each["class"]),
            "fields": {names.get(name, name): value for name, value in each["fields"].items()},
        }
        for each in objects
    ]


def migrated(state: dict[str, Any], header: dict[str, Any]) -> dict[str, Any]:
    state = _as_version_2(state, header) if header["version"] == 1 else state
    outputs, assessment = state["posterior_"].outputs, state["assessment_"] or {}
    return {
        **{name: state[f"{name}_"] for name in ("inputs", "seed", "several", "scaling", "posterior")},
        "basis": state.get("basis_", state["inputs_"]),
        "noise": state.get("noise_"),
        "settings": state["chosen_settings_"],
        "sd_factors": state.get("sd_factors_"),
        "output_names": assessment.get("output_names") or default_output_names(outputs, state["several_"]),
        "blocks": assessment.get("blocks", ()),
        "checks": _checks(assessment) if assessment else None,
        "estimates": _estimates(assessment) if assessment else None,
        "feature_names": list(state.get("feature_names_in_", ())),
        "held_out": [],
    }


def _fields_of(kind: type, stored: dict[str, Any]) -> dict[str, Any]:
    return {each.name: stored[each.name] for each in fields(kind) if stored.get(each.name) is not None}


def _checks(assessment: dict[str, Any]) -> Checks:
    known = _fields_of(Checks, assessment)
    return replace(Checks.unknown(len(known["error"])), **known, is_complete="extremes" in known)


def _estimates(assessment: dict[str, Any]) -> IndexEstimates:
    found = IndexEstimates(**_fields_of(IndexEstimates, assessment))
    return replace(found, represented=_estimates(assessment["represented"])) if found.represented else found


def _as_version_2(state: dict[str, Any], header: dict[str, Any]) -> dict[str, Any]:
    """Version 1 holds no posterior, and no indices."""
    expansions, assessment, inputs = state.pop("expansions_"), state["assessment_"], state["inputs_"]
    parts = [
        (each["columns"], PointEstimate(Expansion(each["features"], each["coefficients"], each["intercept"])))
        for each in expansions
    ]
    state["posterior_"] = posterior = StackedPosterior(parts, len(state["scaling_"].scale))
    state["chosen_settings_"] = [each["settings"] for each in expansions]
    if header["has_header"]:
        state["feature_names_in_"] = inputs.names
    if assessment is not None:
        groups = len(inputs.groups)
        first, total, pairs = np.split(assessment["widths"], [groups, 2 * groups], axis=1)
        pairs = pairs.reshape(-1, groups, groups)
        assessment["below"] = assessment["above"] = Indices(first, total, (pairs + pairs.transpose(0, 2, 1)) / 2)
        assessment["findings"] = [Finding(*each) for each in assessment["findings"]]
        assessment["parts"] = indices(Continued.of(posterior, inputs), inputs).parts
    return state
