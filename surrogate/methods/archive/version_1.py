"""Rewrite the header of a surrogate saved in format version 1 as today's. That version holds no posterior."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate.assessment.assessment import Assessment
from surrogate.assessment.verdict import Finding
from surrogate.posterior.gaussian import PointEstimate
from surrogate.posterior.stacked import StackedPosterior
from surrogate.sensitivity.decomposition import Indices
from surrogate.sensitivity.expansion import Expansion

_CLASSES = {"tilted-features": "multiplied-features", "expansion": "version-1 expansion"}
_FIELDS = {"ladders": "bases", "slots": "multi_indices"}
EXTRA_CLASSES = {"version-1 expansion": dict}


def renamed(objects: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {
            "class": _CLASSES.get(each["class"], each["class"]),
            "fields": {_FIELDS.get(name, name): value for name, value in each["fields"].items()},
        }
        for each in objects
    ]


def state_of(header: dict[str, Any], unpack: Callable[[Any], Any]) -> dict[str, Any]:
    state = {name: unpack(packed) for name, packed in header["state"].items()}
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
        first, total, pairs = np.split(assessment.pop("widths"), [groups, 2 * groups], axis=1)
        pairs = pairs.reshape(-1, groups, groups)
        widths = Indices(first, total, (pairs + pairs.transpose(0, 2, 1)) / 2)
        assessment["findings"] = [Finding(*each) for each in assessment["findings"]]
        state["assessment_"] = Assessment(parts=posterior.decompose(inputs), below=widths, above=widths, **assessment)
    return state
