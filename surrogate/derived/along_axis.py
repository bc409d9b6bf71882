"""Operations along a series' axis. Between its points, a series is taken to be straight."""

from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.derived.values import Value, pointwise
from surrogate.errors import InputError
from surrogate.runs.places import axis_numbers, date_number


def _places(series: Value) -> FloatArray:
    """Its axis; or the seconds since its first date; or without an axis 0, 1, 2 and so on."""
    if len(series.shape) != 1 or (series.axis is not None and series.axis.dtype.kind == "U"):
        raise InputError(f"this needs a series, and got {series.described} on no axis")
    if series.axis is None:
        return np.arange(float(series.shape[0]))
    numbers = axis_numbers(series.axis)
    return numbers - numbers[0] * _has_dates(series)


def _has_dates(series: Value) -> bool:
    return series.axis is not None and series.axis.dtype.kind == "M"


def _single(value: Value, what: str) -> FloatArray:
    if value.shape:
        raise InputError(f"the {what} must be a single number, and got {value.described}")
    return value.numbers


def at(series: Value, place: Value) -> Value:
    """NaN outside the axis."""
    places = _places(series)
    if place.is_label and series.axis is not None and _has_dates(series):
        place = Value.constant(date_number(place.array[0]) - axis_numbers(series.axis)[0])
    if (np.diff(places) > 0).any() and (np.diff(places) < 0).any():
        raise InputError("at() needs an axis that does not turn back")
    order, rows = np.argsort(places, kind="stable"), np.arange(len(series.array))
    position = np.interp(_single(place, "place"), places[order], np.arange(len(places)), np.nan, np.nan)
    before, after = (
        series.numbers[rows, order[side(np.nan_to_num(position)).astype(int)]] for side in (np.floor, np.ceil)
    )
    return Value(before + (after - before) * (position % 1))


def integral(series: Value) -> Value:
    """By the trapezoid rule, with every step counted as positive."""
    return Value((series.numbers[:, 1:] + series.numbers[:, :-1]) @ np.abs(np.diff(_places(series))) / 2)


def axis_mean(series: Value) -> Value:
    return Value(integral(series).array / np.abs(np.diff(_places(series))).sum())


def time_above(series: Value, level: Value) -> Value:
    excess = pointwise(np.subtract, series, level)
    starts, ends = excess.numbers[:, :-1], excess.numbers[:, 1:]
    shares = (np.maximum(starts, 0) + np.maximum(ends, 0)) / np.maximum(np.abs(starts) + np.abs(ends), 1e-300)
    return Value(shares @ np.abs(np.diff(_places(excess))))


def first_above(series: Value, level: Value) -> Value:
    """The axis's last place, for a run that never gets there."""
    excess = pointwise(np.subtract, series, level)
    values, places, rows = excess.numbers, _places(excess), np.arange(len(excess.array))
    after = np.argmax(values > 0, axis=1)
    before = np.maximum(after - 1, 0)
    share = -values[rows, before] / np.maximum(values[rows, after] - values[rows, before], 1e-300)
    crossing = np.where(values[rows, after] > 0, places[before] + share * (places[after] - places[before]), places[-1])
    return Value(np.where(np.isnan(values).any(axis=1), np.nan, crossing))


def time_below(series: Value, level: Value) -> Value:
    return time_above(_negated(series), _negated(level))


def first_below(series: Value, level: Value) -> Value:
    return first_above(_negated(series), _negated(level))


def _negated(value: Value) -> Value:
    return replace(value, array=-value.numbers)
