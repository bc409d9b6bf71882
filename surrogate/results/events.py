"""The result for an event: which inputs decide whether an output passes a limit."""

from functools import partial
from typing import Any

import numpy as np

from surrogate.assessment.verdict import WIDEST_TRUSTED
from surrogate.decisions.distribution import BY_STEPS
from surrogate.decisions.drivers import Drivers, chance_given, find_drivers
from surrogate.decisions.limits import Limit
from surrogate.display.presentation import as_columns
from surrogate.display.values import Curve, Interactions, Values, index_fields
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
from surrogate.inputs.space import decode_column
from surrogate.results.decisions import Decisions, effect_grids
from surrogate.sensitivity.decomposition import Indices

_WIDEST = 2 * WIDEST_TRUSTED  # an event's indices are larger than an output's, and serve to rank
_NEVER = "The surrogate never passes this limit, or always does, so the event has no drivers."


def event_fields(result: Values, decisions: Decisions, limit: Limit, column: int) -> dict[str, Any]:
    """The fields in which the event's result differs from that of the outputs."""
    name, groups = result.output_names[column], len(result.names)
    chance, event = decisions.probability(limit, [column])[0], decisions.event(limit, [column])
    distribution = decisions.distribution([column])
    found = find_drivers(distribution.response, event, distribution.sample_error)
    undefined = Indices.zeros(1, groups).map(lambda zeros: zeros + np.nan)
    indices, widths = (found.indices, found.widths) if found else (undefined, undefined)
    shapley = found.shapley[None] / (found.shapley.sum() or 1) if found else undefined.first
    widest = float(widths.largest()[0])
    advice = f", {BY_STEPS}" if any(each.endswith(BY_STEPS) for each in chance.warnings) else ". Add runs."
    wide = f"Some index of the event is known only to ±{widest:.2g}{advice}"
    warnings = [*chance.warnings, *([_NEVER] if found is None else [wide] * (widest > _WIDEST))]
    y, held_out = as_columns(result.y)[:, column], result._held_out(np.array([column]))[:, 0]
    y, held_out = (np.where(np.isnan(each), np.nan, limit.margin(each) > 0) for each in (y, held_out))
    return {
        **index_fields(indices, shapley, widths, widths, result.inputs, lambda values: values[0]),
        "output_names": [limit.describe(result.captions.headline(name), result.captions.unit(name))],
        "several": False,
        "mean": chance.value,
        "variance": chance.value * (1 - chance.value),
        "error": float(np.ravel(result.error)[column]),
        "reliable": not warnings,
        "reliable_outputs": np.array([not warnings]),
        "warnings": warnings,
        "y": y,
        "_held_out": partial(np.take, held_out[:, None], axis=1),
        "_pairs": partial(np.take, np.array([indices.second, widths.second, widths.second]), axis=1),
        "layout": (),
        "aggregates": {},
        "route": "qmc",
        "aggregated": None,
        "limits": (),
        "_decisions": None,
        "_interactions": partial(_interactions, result.names, indices),
        "_main_effects": found and partial(_chances, result.inputs, found, chance.value, bool(event.opposite[0])),
    }


def _interactions(names: list[str], indices: Indices, position: int) -> Interactions:
    sets = [((name,), float(share)) for name, share in zip(names, indices.first[0], strict=True)]
    pairs = np.argwhere(np.triu(indices.second[0] > 0)).tolist()
    found: Interactions = [*sets, *(((names[i], names[j]), float(indices.second[0, i, j])) for i, j in pairs)]
    return sorted((each for each in found if each[1] > 0), key=lambda each: -each[1])


def _chances(inputs: Inputs, drivers: Drivers, chance: float, opposite: bool, position: int) -> dict[str, Curve]:
    """The chance of the event at each value of each input."""
    everywhere, curves = sobol_points(inputs, 0, 0, 4096), {}
    for j, ((name, marginal), grid) in enumerate(zip(inputs.items(), effect_grids(inputs), strict=True)):
        # Labels have no order, so they are put far apart.
        within, on_grid, overall = [
            100 * each if marginal.labels else marginal.score(each)
            for each in (drivers.x[:, j], grid, everywhere[:, j])
        ]
        curve, error = chance_given(within, on_grid, overall, 1 - chance if opposite else chance)
        curve = 1 - curve if opposite else curve
        curves[name] = Curve(decode_column(marginal, grid), curve, (curve - error).clip(0), (curve + error).clip(max=1))
    return curves
