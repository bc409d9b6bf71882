"""The default method, from end to end, on models whose indices are known exactly."""

import json

import chaospy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import surrogate
from surrogate import Categorical, UnreliableResultWarning, analyze, analyze_data
from surrogate.cli.main import main

UNIT = stats.uniform()
PAIR = {"a": UNIT, "b": UNIT}


def design(runs, count):
    return stats.qmc.Sobol(count, rng=0).random(runs)


def check(result, total, first=None, within=1e-4):
    assert result.reliable, result.warnings
    for name, truth in (("total_order", total), ("first_order", total if first is None else first)):
        np.testing.assert_allclose(getattr(result, name), truth, atol=within)
        low, high = getattr(result, f"{name}_interval")
        assert (low <= np.add(truth, 1e-12)).all() and (truth <= high + 1e-12).all()


@pytest.mark.parametrize("form", ["dict", "list", "chaospy", "salib"])
def test_ishigami_in_each_form_of_inputs(form):
    def model(row=None, **named):
        a, b, c = named.values() if row is None else row
        return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)

    law = stats.uniform(-np.pi, 2 * np.pi)
    inputs = {
        "dict": dict.fromkeys("abc", law),
        "list": [law] * 3,
        "chaospy": chaospy.Iid(chaospy.Uniform(-np.pi, np.pi), 3),
        "salib": {"num_vars": 3, "names": list("abc"), "bounds": [[-np.pi, np.pi]] * 3},
    }[form]
    a, b, ac = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.08 * np.pi**8 / 225
    result = analyze(model, inputs, runs=128)
    check(result, np.array([a + ac, b, ac]) / (a + b + ac), np.array([a, b, 0]) / (a + b + ac))
    assert (result.mean, result.variance) == pytest.approx((3.5, a + b + ac), rel=1e-4)


@settings(max_examples=8)
@given(st.floats(-1e6, 1e6), st.integers(-150, 150), st.integers(-12, 12), st.randoms(use_true_random=False))
def test_units_offsets_and_the_order_of_rows_do_not_matter(offset, output_decade, input_decade, random):
    x, size = design(32, 2)[random.sample(range(32), 32)], 10.0**input_decade
    y = (offset + x @ [1, 2]) * 10.0**output_decade
    check(analyze_data(size * (x + 3), y, [stats.uniform(3 * size, size)] * 2), [0.2, 0.8])


def test_an_output_that_is_constant_up_to_rounding_has_no_indices():
    with pytest.warns(UnreliableResultWarning, match="constant"):
        result = analyze(lambda a, b: (0.1 + a) - a, PAIR, runs=40)
    assert np.isnan([result.first_order, result.total_order]).all()


def test_one_input_and_an_ignored_one():
    check(analyze(lambda a: 1e-13 * a, {"a": UNIT}, runs=16), [1])
    check(analyze(lambda a, b: np.exp(a), PAIR, runs=32), [1, 0])


def test_a_pure_interaction():
    result = analyze(lambda a, b: a * b, dict.fromkeys("ab", stats.uniform(-1, 2)), runs=32)
    check(result, [1, 1], [0, 0])
    assert result.second_order[0, 1] == pytest.approx(1, abs=1e-4)
    assert result.interactions()[0] == (("a", "b"), pytest.approx(1, abs=1e-4))


@pytest.mark.parametrize(
    ("law", "transform"),
    [
        (stats.loguniform(1e-3, 1e3), np.positive),
        (stats.loguniform(1e-3, 1e3), np.log),
        (stats.beta(0.1, 0.1), np.positive),
        (stats.gamma(0.3), np.positive),
        (stats.t(3), np.positive),
        (stats.truncnorm(-1000, 1000), np.positive),
    ],
)
def test_awkward_distributions(law, transform):
    check(analyze(lambda a, b: transform(a) + transform(b), {"a": law, "b": law}, runs=64), [0.5, 0.5], within=1e-3)


def test_a_product_of_lognormals_with_its_shapley_effects():
    sds = np.array([0.2, 0.4, 0.6])
    a, b, c = ratios = np.expm1(sds**2)
    variance = np.prod(1 + ratios) - 1
    result = analyze(np.prod, [stats.lognorm(sd) for sd in sds], runs=48)
    check(result, (variance + 1) * ratios / (1 + ratios) / variance, ratios / variance)
    shapley = ratios * (1 + (ratios.sum() - ratios) / 2) + a * b * c / 3
    np.testing.assert_allclose(result.shapley, shapley / variance, atol=1e-4)
    assert dict(result.interactions())["x1", "x2", "x3"] == pytest.approx(a * b * c / variance, abs=1e-4)


def test_a_heavy_tail_under_a_transform_is_not_blown_up():
    laws = [stats.t(6), stats.gamma(2), stats.lognorm(0.5)]
    factors = [lambda t: np.sqrt(np.logaddexp(0, 2 + 0.6 * t)), lambda t: 1 + 0.3 * t, lambda t: 1 / (1 + t)]
    x = np.column_stack([law.ppf(column) for law, column in zip(laws, design(128, 3).T, strict=True)])
    result = analyze_data(x, np.prod([f(column) for f, column in zip(factors, x.T, strict=True)], axis=0), laws)
    pairs = zip(laws, factors, strict=True)
    ratios = np.array([law.expect(lambda t, f=f: f(t) ** 2) / law.expect(f) ** 2 - 1 for law, f in pairs])
    assert result.surrogate.fit_.posterior.parts[0][1].warp
    np.testing.assert_allclose(result.first_order, ratios / (np.prod(1 + ratios) - 1), atol=0.003)


def test_a_pair_with_no_main_effects_is_found_among_waves():
    x = design(128, 5)
    y = np.sin(7 * np.pi * x[:, 0]) + np.cos(2 * np.pi * x[:, 1]) * np.cos(2 * np.pi * x[:, 2])
    wave = 0.5 - (2 / (7 * np.pi)) ** 2
    total = np.array([wave, 0.25, 0.25, 0, 0]) / (wave + 0.25)
    check(analyze_data(x, y, [UNIT] * 5), total, total * [1, 0, 0, 0, 0], within=0.003)


@pytest.mark.parametrize("labels", ["xyz", "zxy"])
def test_a_category_in_any_order(labels):
    inputs = {"c": Categorical(list(labels)), "a": UNIT}
    check(analyze(lambda c, a: {"x": 0, "y": 1, "z": 3}[c] + 2 * a, inputs, runs=32), [14 / 17, 3 / 17])


def test_integers_and_fixed_inputs_reach_the_model_as_they_are():
    seen = set()

    def model(n, a, k, g):
        seen.add((type(n), n, type(k), k, g))
        return n + 4 * a

    result = analyze(model, {"n": stats.randint(4, 9), "a": UNIT, "k": 7, "g": stats.uniform(9.81, 0)}, runs=32)
    check(result, [0.6, 0.4, 0, 0])
    assert seen == {(int, n, int, 7, 9.81) for n in range(4, 9)}


def test_discrete_inputs_stop_once_every_combination_has_been_run():
    inputs, rng = {"a": Categorical(["x", "yy", "zzz"]), "b": stats.bernoulli(0.3)}, np.random.default_rng(0)
    result = analyze(lambda a, b: len(a) * b, inputs)
    check(result, np.array([0.2, 0.98]) / 1.04, np.array([0.06, 0.84]) / 1.04, within=1e-3)
    assert result.runs == 32 and "every combination" in " ".join(result.notes)
    with pytest.warns(UnreliableResultWarning):
        assert analyze(lambda a, b: len(a) * b + rng.normal(), inputs, runs=48).runs == 48


def test_a_rare_label_that_only_the_chosen_runs_find():
    result = analyze(
        lambda c, a: 10 * (c == "rare") + a, {"c": Categorical(["usual", "rare"], [0.995, 0.005]), "a": UNIT}
    )
    check(result, np.array([0.4975, 1 / 12]) / (0.4975 + 1 / 12))


def test_groups_take_in_their_own_interactions():
    inputs = dict.fromkeys("abc", stats.norm())
    result = analyze(lambda a, b, c: a + 2 * a * b + 3 * b * c + c, inputs, runs=48, groups={"pair": ["a", "b"]})
    check(result, [14 / 15, 10 / 15], [5 / 15, 1 / 15])
    np.testing.assert_allclose(result.shapley, [9.5 / 15, 5.5 / 15], atol=1e-4)
    assert list(result.to_frame().index) == ["pair", "c"]


def test_a_series_that_starts_from_a_constant():
    x, times = design(64, 2), np.linspace(0, 3, 60)
    weights = np.column_stack([times, np.sin(times) ** 2])
    result = analyze_data(x, x @ weights.T, [UNIT] * 2)
    assert result.reliable and np.isnan(result.total_order[0]).all()
    shares = weights[1:] ** 2 / (weights[1:] ** 2).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(result.total_order[1:], shares, atol=1e-4)
    check(result.aggregated, (weights**2).sum(axis=0) / (weights**2).sum())


def test_a_small_output_beside_a_long_large_series():
    x = design(128, 3)
    series = 1e9 * np.exp(-np.outer(x[:, 0], np.linspace(0.1, 2, 40)))
    result = analyze_data(x, {"series": series, "small": 1e-9 * (x[:, 1] + 2 * x[:, 2])}, [UNIT] * 3)
    np.testing.assert_allclose(result.total_order[[0, -1]], [[1, 0, 0], [0, 0.2, 0.8]], atol=1e-4)


def test_other_inputs_than_those_of_the_fit():
    x = design(32, 2)
    fitted = surrogate.AdaptiveFeatures(PAIR).fit(x, x @ [1, 2])
    result = surrogate.sobol_indices(fitted, {"b": stats.uniform(0, 0.5), "a": UNIT})
    np.testing.assert_allclose(result.total_order, [0.5, 0.5], atol=1e-4)


def test_the_truss_from_a_finite_element_code(outside, capsys):
    assert main(["fit", str(outside("data/truss.csv")), "--inputs", str(outside("data/truss.toml")), "--json"]) == 0
    totals = np.array([3711, 126, 3711, 126, 48, 375, 776, 776, 375, 48]) / 1e4
    np.testing.assert_allclose(json.loads(capsys.readouterr().out)["total_order"], totals, atol=0.002)
