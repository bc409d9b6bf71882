"""What-ifs, drivers, what can be fixed, and predictions, against closed forms and quadrature."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import surrogate

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(0, 1), "b": stats.norm(1, 0.5), "kind": surrogate.Categorical(["thin", "thick"])}


def model(a, b, kind):
    return 3 * a**2 + b + 0.5 * (kind == "thick")


@pytest.fixture(scope="module")
def result():
    return surrogate.analyze(model, INPUTS, runs=64)


def shares(a, b, kind=0.0625):
    parts = np.array([9 * (a.moment(4) - a.moment(2) ** 2), b, kind])
    return parts / parts.sum()


@pytest.mark.parametrize(
    ("changes", "truth"),
    [
        ({"a": stats.uniform(0.4, 0.2)}, shares(stats.uniform(0.4, 0.2), 0.25)),
        ({"b": stats.norm(1.3, 0.05)}, shares(INPUTS["a"], 0.0025)),
        ({"b": 2, "kind": "thin"}, shares(INPUTS["a"], 0, 0)),
        ({"kind": surrogate.Categorical(["thick", "thin"], [0.1, 0.9])}, shares(INPUTS["a"], 0.25, 0.0225)),
    ],
)
def test_a_what_if_within_the_runs_is_right_and_reliable(result, changes, truth):
    changed = result.what_if(changes)
    low, high = changed.total_order_interval
    assert changed.reliable and changed.total_order == pytest.approx(truth, abs=1e-3)
    assert (low <= truth + 1e-9).all() and (truth <= high + 1e-9).all() and (high - low).max() < 0.02
    assert result.inputs.marginals[0].description == "uniform(loc=0, scale=1)"


def test_the_decisions_of_a_what_if_are_under_its_inputs(result):
    fixed = result.what_if({"a": 1}).what_if({"kind": "thick"})
    assert fixed.quantile(0.9).value == pytest.approx(3.5 + INPUTS["b"].ppf(0.9), abs=0.005)
    assert set(fixed.sample(5).kind) == {"thick"} and fixed.mean == pytest.approx(4.5, abs=1e-3)
    assert fixed.what_if({"b": 1}).quantile(0.5).value == pytest.approx(4.5, abs=1e-3)


@pytest.mark.parametrize("changes", [{"a": stats.uniform(0, 1.3)}, {"a": 2}, {"b": stats.norm(3, 0.5)}])
def test_a_what_if_beyond_the_runs_says_how_many_more_are_needed(result, changes):
    changed = result.what_if(changes)
    assert not changed.reliable and not changed.quantile(0.5).reliable and changed.fixable() == []
    assert re.search(r"beyond the runs.*About \d+ more runs", changed.warnings[0])


def test_a_what_if_can_steer_clear_of_failures():
    laws = {"a": stats.uniform(), "b": stats.uniform()}
    failing = surrogate.analyze(lambda a, b: a + b if a < 0.8 else np.nan, laws, runs=80)
    assert not failing.reliable and not failing.what_if({"b": stats.uniform(0, 0.5)}).reliable
    assert failing.what_if({"a": stats.uniform(0, 0.5)}).total_order == pytest.approx([0.2, 0.8], abs=1e-3)
    assert failing.what_if({"a": stats.uniform(0, 0.5)}).reliable


def test_halving_a_spread(result):
    halved = result.halved()
    narrower = 9 * (stats.uniform(0.25, 0.5).moment(4) - stats.uniform(0.25, 0.5).moment(2) ** 2)
    truths = {"a": 1 - np.sqrt((narrower + 0.3125) / 1.1125), "b": 1 - np.sqrt((1.1125 - 0.1875) / 1.1125)}
    assert list(halved) == ["a", "b"]
    for name, truth in truths.items():
        assert halved[name].low <= truth <= halved[name].high < halved[name].low + 0.02 and halved[name].reliable


def test_main_effects_are_curves_within_their_bands(result):
    frame = result.main_effects()
    a = frame[frame.input == "a"]
    truth = 3 * a.value.astype(float) ** 2 + 1.25
    assert list(frame) == ["input", "value", "mean", "low", "high"] and ((a.low <= truth) & (truth <= a.high)).all()
    assert frame[frame.input == "kind"].set_index("value")["mean"].to_dict() == pytest.approx({"thin": 2, "thick": 2.5})


@pytest.mark.parametrize("score", [-1, 1.5, 3.5])
def test_the_drivers_of_an_event_agree_with_quadrature(score):
    sds, limit = np.array([0.8, 0.6]), float(score)
    laws = {"a": stats.norm(0, 0.8), "b": stats.norm(0, 0.6), "idle": stats.norm()}
    result = surrogate.analyze(lambda a, b, idle: a + b, laws, runs=48, limits={"y": {"above": limit}})
    p, drivers = stats.norm.sf(score), result.drivers(above=limit)

    def closed(own, other):
        square = integrate.quad(lambda z: stats.norm.pdf(z) * stats.norm.sf((limit - own * z) / other) ** 2, -9, 9)[0]
        return (square - p**2) / (p * (1 - p))

    first = np.array([closed(*sds), closed(*sds[::-1]), 0])
    total = np.array([1 - first[1], 1 - first[0], 0])
    assert drivers.first_order == pytest.approx(first, abs=0.02) and drivers.total_order == pytest.approx(
        total, abs=0.02
    )
    assert drivers.shapley == pytest.approx((first + total) / 2, abs=0.02) and drivers.reliable
    assert drivers.mean == pytest.approx(p, rel=0.03) and drivers.output_names == [f"y above {score}"]


def test_what_can_be_fixed_is_judged_by_the_joint_total_for_every_output():
    """Two small inputs act only together, so the sum of their totals is twice what fixing both changes."""
    laws = [stats.uniform(-1, 2)] * 2 + [surrogate.Categorical([-1, 1])] * 2 + [stats.uniform()]

    def two(x):
        return {"u": x[:, 0] + 0.05 * np.prod(x[:, 2:4].astype(float), axis=1), "v": 1e-6 * x[:, 1]}

    result = surrogate.analyze(two, laws, runs=48, vectorized=True)
    assert result.total_order[0, 2:4].sum() == pytest.approx(0.015, abs=0.001)
    assert result.fixable(0.01) == ["x3", "x4", "x5"] and result.fixable(0.005) == ["x5"]


def test_error_bars_hold_new_runs_and_are_saved(tmp_path):
    def rough(x):
        return np.abs(x[:, 0] - 0.4) + np.sin(5 * x[:, 1] * x[:, 2])

    x, fresh = np.split(np.random.default_rng(0).random((2080, 3)), [80])
    fitted = surrogate.AdaptiveFeatures([stats.uniform()] * 3).fit(x, rough(x))
    fitted.save(tmp_path / "s.npz")
    mean, sd = surrogate.load(tmp_path / "s.npz").predict(fresh, return_std=True)
    assert 0.88 < np.mean(np.abs(mean - rough(fresh)) < 1.96 * sd) < 0.995
    assert sd == pytest.approx(fitted.predict(fresh, return_std=True)[1])


@pytest.mark.parametrize("method", ["auto", "elm", "krr"])
def test_outside_the_range_it_warns_follows_the_trend_and_grows_unsure(method):
    x = np.random.default_rng(0).random((64, 2))
    fitted = surrogate.analyze_data(x, np.exp(x[:, 0]) + x[:, 1], [stats.uniform()] * 2, method=method).surrogate
    rows = pd.DataFrame({"x1": [1.0, 1.1, 1.5, 3, 50], "x2": 0.5})
    with pytest.warns(surrogate.ExtrapolationWarning, match="4 of 5 rows .* in 'x1'"):
        mean, sd = fitted.predict(rows, return_std=True)
    assert (np.diff(mean) > 0).all() and (np.diff(sd) > 0).all() and mean[-1] < 200
    assert (np.abs(mean - np.exp(rows.x1) - 0.5) < 2 * sd)[1:4].all()


@pytest.mark.parametrize("rho", [0.98, 0.5, -0.7])
def test_measuring_a_dependent_input_also_narrows_those_that_follow_it(rho):
    """In a linear normal model, halving an input's spread removes three quarters of its first-order share."""
    weights, correlation = np.array([2, 1, 0, 0.8]), np.eye(4)
    correlation[0, 1] = correlation[1, 0] = rho
    correlation[2, 3] = correlation[3, 2] = 0.9
    inputs = surrogate.Joint(dict.fromkeys("abcd", stats.norm()), {("a", "b"): rho, ("c", "d"): 0.9})
    halved = surrogate.analyze(lambda a, b, c, d: 2 * a + b + 0.8 * d, inputs, runs=32).halved()
    first = (correlation @ weights) ** 2 / (weights @ correlation @ weights)
    assert set(halved) == set("abcd")
    for name, truth in zip("abcd", 1 - np.sqrt(1 - 0.75 * first), strict=True):
        assert halved[name].low <= truth <= halved[name].high and halved[name].reliable


def test_the_gain_from_measuring_is_as_unsure_as_the_sample_that_it_stands_on():
    x = np.random.default_rng(0).standard_normal((200, 2))
    fall = surrogate.analyze_data(x, x[:, 0] + x[:, 1], method="krr").halved()["x1"]
    assert fall.low <= 1 - np.sqrt(1 - 0.75 / 2) <= fall.high and fall.high - fall.low > 0.02
