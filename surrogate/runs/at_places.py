"""A series at a place that the user names, as one more output, which stays where it is however many runs come."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from surrogate.errors import InputError
from surrogate.runs.interpolation import interpolate
from surrogate.runs.layout import Block
from surrogate.runs.places import Place, axis_numbers
from surrogate.runs.runs import OwnSteps, Runs


def with_places(runs: Runs, names: Iterable[str]) -> Runs:
    """With an output for each name such as T(0.65), unless all runs have a point there.

    A name that cannot be served is passed over: the runs are sound, and the check of the limits says what is wrong.
    """
    for name in names:
        place = Place.of(name)
        if place and name not in runs.output_names and (block := place.block_in(runs.layout)):
            own = runs.own_steps.get(block.name)
            with suppress(InputError):
                if own or place.position_on(block) is None:
                    runs = _with_output(runs, name, block, place.number_on(block), own or [None] * len(runs))
    return runs


def _with_output(runs: Runs, name: str, block: Block, number: float, own: OwnSteps) -> Runs:
    assert block.axis is not None
    axis, present = axis_numbers(block.axis), runs.present[:, block.columns]
    known_error = np.zeros(runs.y.shape[1]) if runs.interpolation_error is None else runs.interpolation_error
    # Values that were interpolated to the common axis pass their error on.
    inherited = known_error[block.columns[np.argsort(np.abs(axis - number))[:2]]].max()
    values, errors = np.full((2, len(runs)), np.nan)
    for k in np.flatnonzero(present.any(axis=1)).tolist():
        steps, series = own[k] or (axis, runs.y[k, block.columns])
        found = interpolate(steps, series, np.array([number]))
        values[k], errors[k] = found.values[0], np.hypot(found.errors[0], 0 if own[k] else inherited)
    if not (reached := np.isfinite(values)).any():
        return runs
    ended = np.zeros(runs.y.shape, bool) if runs.ended is None else runs.ended
    stops_short = ~reached & (present | ended[:, block.columns]).all(axis=1)
    error = np.sqrt(np.mean(np.nan_to_num(errors[reached]) ** 2, keepdims=True))
    return replace(
        runs.with_outputs([name], values[:, None], error),
        ended=np.column_stack([ended, stops_short]) if ended.any() or stops_short.any() else None,
        known_endings=tuple(each.with_output(block, number) for each in runs.endings),
    )
