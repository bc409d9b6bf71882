"""A program's series at the points that the user asks for, with the error of interpolating to them."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.runs.interpolation import interpolate
from surrogate.simulators.values import DOUBLES, Array, Axis, InterpolatedNumber, Interpolation, Output


def at_points(steps: FloatArray, values: FloatArray, at: float | tuple[float, ...], axis_name: str) -> Output:
    """One number, or a series along `at`. Raises InputError if the steps turn back."""
    points = np.array(at, DOUBLES, ndmin=1)
    found, errors = interpolate(steps, values, points)
    cubics = np.where(np.isnan(found), np.nan, _by_cubics(steps, values, points))
    interpolation = Interpolation(tuple(np.nan_to_num(errors).tolist()), tuple(cubics.tolist()))
    if isinstance(at, tuple):
        return replace(Array.of(found, Axis(points.tobytes(), axis_name)), interpolation=interpolation)
    return InterpolatedNumber(found[0], interpolation)


def _by_cubics(steps: FloatArray, values: FloatArray, points: FloatArray) -> FloatArray:
    from scipy.interpolate import PchipInterpolator

    known = np.isfinite(values)
    steps, last = np.unique(steps[known][::-1], return_index=True)
    if len(steps) < 2:
        return np.full(len(points), np.nan)
    with np.errstate(over="ignore", divide="ignore"):  # where the series is all but flat
        return PchipInterpolator(steps, values[known][::-1][last])(np.clip(points, steps[0], steps[-1]))
