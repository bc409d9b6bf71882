"""The language of derived outputs, against plain Python on one run at a time."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from surrogate import InputError
from surrogate.derived.expression import parse
from surrogate.derived.values import Value

RNG = np.random.default_rng(0)
TIMES = np.array([0, 0.5, 2, 3, 7.0])
VALUES = {
    "T": Value(RNG.normal(size=(5, 5)), TIMES),  # as many runs as points, so that mixing them up gives no error
    "a": Value(RNG.uniform(1, 2, 5)),
    "field": Value(RNG.normal(size=(5, 2, 3))),
    "flow": Value(RNG.normal(size=(5, 2)), np.array(["north", "south"])),
    "alloy": Value(np.array(["steel", "bronze", "steel", "steel", "bronze"], object)),
    "peak stress": Value(RNG.normal(size=5)),
    "µ": Value(RNG.normal(size=5)),
}


def evaluate(text, **values):
    return parse(text).evaluate(VALUES | values).array


@pytest.mark.parametrize(
    ("text", "of_one_run"),
    [
        ("max(abs(T)) / a", lambda T, a, **_: max(map(abs, T)) / a),
        ("max(T - a) - min(T)", lambda T, a, **_: max(T) - a - min(T)),
        ("rms(T - [1, 2, -3, 4, 5])", lambda T, **_: math.dist(T, [1, 2, -3, 4, 5]) / math.sqrt(5)),
        ("mean(T[1:-1]) + T[-1] * T[0]", lambda T, **_: sum(T[1:4]) / 3 + T[4] * T[0]),
        ("sum(T > 0)", lambda T, **_: sum(each > 0 for each in T)),
        ("max(a, 1.5, T[2])", lambda T, a, **_: max(a, 1.5, T[2])),
        ("norm([a, T[0]])", lambda T, a, **_: math.hypot(a, T[0])),
        (
            "max(field) + field[1, 2] + sum(field[:, 0])",
            lambda field, **_: field.max() + field[1, 2] + field[:, 0].sum(),
        ),
        ("flow['south'] - flow[0]", lambda flow, **_: flow[1] - flow[0]),
        ("200 if alloy == 'steel' else a ** 2", lambda alloy, a, **_: 200 if alloy == "steel" else a * a),
        ("1.2 < a < 1.8 and not T[0] > 0", lambda T, a, **_: 1.2 < a < 1.8 and not T[0] > 0),
        ("`peak stress` * µ", lambda **run: run["peak stress"] * run["µ"]),
        ("std(maximum(T, 0))", lambda T, **_: np.std([max(each, 0) for each in T])),
        ("at(T, 2.25) + at(T, a)", lambda T, a, **_: np.interp([2.25, a], TIMES, T).sum()),
        ("integral(T[1:] ** 2)", lambda T, **_: np.trapezoid(T[1:] ** 2, TIMES[1:])),
    ],
)
def test_a_text_is_about_one_run(text, of_one_run):
    expected = [of_one_run(**{name: each.array[run] for name, each in VALUES.items()}) for run in range(5)]
    np.testing.assert_allclose(evaluate(text), expected)


@given(arrays(float, 5, elements=st.integers(-4, 4).map(float)), st.sampled_from([-5, -1.5, 0.25, 2.5, 5]))
def test_crossings_agree_with_a_fine_grid(series, level):
    fine = np.linspace(0, 7, 70_001)
    above, values = np.interp(fine, TIMES, series) > level, {"T": Value(series[None], TIMES)}
    assert evaluate(f"time_above(T, {level})", **values) == pytest.approx(7 * above.mean(), abs=1e-3)
    assert evaluate(f"time_below(T, {level})", **values) == pytest.approx(7 * (~above).mean(), abs=1e-3)
    assert evaluate(f"first_above(T, {level})", **values) == pytest.approx([*fine[above], 7][0], abs=1e-3)
    assert evaluate(f"first_below(T, {level})", **values) == pytest.approx([*fine[~above], 7][0], abs=1e-3)


def test_dates_count_in_seconds_from_the_first():
    hours = np.datetime64("2024-03-01") + np.arange(3) * np.timedelta64(1, "h")
    values = {"T": Value(np.array([[0.0, 2, 6]]), hours)}
    assert evaluate("at(T, '2024-03-01 01:30')", **values) == 4
    assert evaluate("first_above(T, 1)", **values) == 1800
    assert evaluate("integral(T)", **values) == 5 * 3600


def test_what_is_unknown_stays_so():
    values = {"T": Value(np.array([[1.0, np.nan, 3]]))}
    for text in ("sum(T > 2)", "where(T[1], 1, 2)", "first_above(T, 2)", "time_above(T, 2)", "at(T, 9)"):
        assert np.isnan(evaluate(text, **values)).all(), text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('notes.txt', 'w')", "unknown function 'open'"),
        ("__import__('os')", "unknown function"),
        ("T.__class__", "not allowed"),
        ("np.max(T)", "without a prefix"),
        ("[each for each in T]", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("(b := 1)", "not allowed"),
        ("f'{a}'", "not allowed"),
        ("max(*T)", "not allowed"),
        ("a ^ 2", r"a \*\* b"),
        ("max(T, axis=-1)", "needs no axis="),
        ("Max(T)", r"did you mean max\(\)"),
        ("at(T)", "takes 2 arguments"),
        ("T[0.5]", "whole number"),
        ("T[None]", "whole number"),
        ("yield * 2", "backticks"),
        ("", "cannot read"),
        ("a\0", "cannot read"),
        pytest.param("a + " * 5000 + "a", "over the limit", id="long"),
        pytest.param("a + " * 400 + "a", "over the limit", id="many operations"),
        pytest.param("(" * 3000 + "a" + ")" * 3000, "cannot read", id="parentheses"),
        pytest.param("-" * 9000 + "a", "cannot read|over the limit", id="signs"),
    ],
)
def test_anything_else_is_refused_unread(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("T * field", "cannot be paired"),
        ("field[:, :1] * field[0]", "cannot be paired"),
        ("T[1:] - T[:-1]", "different axes"),
        ("max(T, 0)", r"maximum\(a, b\)"),
        ("T[5]", "outside 5 values"),
        ("flow['east']", "the labels are"),
        ("alloy * 9e9", "a label is no number"),
        ("integral(field)", "needs a series"),
        ("[T, T]", "single numbers"),
    ],
)
def test_values_that_do_not_go_together_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        evaluate(text)


def test_a_tower_of_powers_is_only_infinite():
    with np.errstate(over="ignore"):
        assert evaluate("9 ** 9 ** 9 ** 9") == np.inf
