"""Answers under fractions that add up to 1, against the closed forms of Dirichlet's distribution."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate import InputError, Joint

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
FRACTIONS = ["a", "b", "c"]
VARIANCE = 1 / 24 + 1 / 4  # of c - a, and of e


def blend(a, b, c, e):
    """It is 101 + c - a + e where the fractions add up to 1, and a hundred times as steep across that plane."""
    return 100 * a + 101 * b + 102 * c + e


def add_up(frame):
    return np.allclose(frame[FRACTIONS].sum(axis=1), 1, rtol=0, atol=1e-10) and (frame[FRACTIONS] >= 0).all(axis=None)


@pytest.fixture(scope="module")
def result():
    draws = pd.DataFrame(np.random.default_rng(0).dirichlet([5, 5, 5], 2000), columns=FRACTIONS)
    return surrogate.analyze(blend, {**Joint.from_sample(draws), "e": stats.norm(0, 0.5)}, runs=48)


def test_the_indices_of_a_mixture(result):
    # Given b, the variance of c - a is all still there. Given a, a quarter of it is.
    shares = np.array([[3 / 4, 0, 3 / 4], [0, 0, 0], [11 / 24, 1 / 12, 11 / 24]]) / 24
    truth = np.column_stack([shares, [1 / 4] * 3]) / VARIANCE
    assert [result.first_order, result.total_order, result.shapley] == pytest.approx(truth, abs=0.008)
    assert result.reliable and add_up(pd.DataFrame(result.x, columns=result.names))
    assert "with a + b + c = 1" in str(result)


def test_the_quantiles_and_samples_of_a_mixture(result, tmp_path):
    rng = np.random.default_rng(1)
    outputs = blend(*rng.dirichlet([5, 5, 5], 400_000).T, rng.normal(0, 0.5, 400_000))
    assert result.quantile(0.99).value == pytest.approx(np.quantile(outputs, 0.99), abs=0.02)
    result.surrogate.save(tmp_path / "s.npz")
    assert add_up(result.sample(500)) and add_up(surrogate.sobol_indices(surrogate.load(tmp_path / "s.npz")).sample(50))


@pytest.mark.parametrize("a", [0.5, 0])
def test_the_other_fractions_share_what_a_fixed_one_leaves(result, a):
    known = result.what_if({"a": a})
    sample = known.sample(2000)
    assert add_up(sample) and (sample.a == a).all()
    assert known.mean == pytest.approx(101 + (1 - a) / 2 - a, abs=0.03)
    assert known.variance - 1 / 4 == pytest.approx((1 - a) ** 2 / 44, rel=0.15)  # c is (1 - a) Beta(5, 5)
    if a:  # the sum of a normal and a symmetric beta variable has its mean as its median
        assert known.quantile(0.5).low < 100.75 < known.quantile(0.5).high


def test_the_last_fraction_follows_from_the_others(result):
    known = result.what_if({"a": 0.4, "b": 0.3}).what_if({"a": 0.2})
    assert (known.mean, known.variance) == pytest.approx((101.3, 0.25), abs=1e-3) and add_up(known.sample(10))


def test_a_fraction_gets_a_new_distribution(result):
    changed = result.what_if({"a": stats.uniform(0.2, 0.2)})
    sample = changed.sample(2000)
    assert add_up(sample) and stats.kstest(sample.a, stats.uniform(0.2, 0.2).cdf).statistic < 0.04
    assert changed.mean == pytest.approx(101.05, abs=0.01)
    assert changed.variance - 1 / 4 == pytest.approx(1.5**2 * 0.04 / 12 + (0.7**2 + 0.04 / 12) / 44, rel=0.08)


def test_new_draws_of_the_mixture(result):
    draws = pd.DataFrame(np.random.default_rng(0).dirichlet([6, 8, 10], 100), columns=FRACTIONS)
    changed = result.what_if(Joint.from_sample(draws[["c", "a", "b"]]))
    assert changed.mean == pytest.approx(101 + (draws.c - draws.a).mean(), abs=0.005) and add_up(changed.sample(100))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"a": 1.2}, "a \\+ b \\+ c = 1 cannot hold after this change of 'a'"),
        ({"a": stats.norm(0.1, 0.1)}, "cannot hold for 16% of the new values"),
        ({"a": 0.2, "b": 0.3, "c": 0.4}, "break a \\+ b \\+ c = 1"),
        ({"e": 1e300}, "'e' was fitted as .* fixed at 1e\\+300 is too far"),
        ({"e": stats.norm(0, 1e200)}, "'e' was fitted as .* is too far"),
    ],
)
def test_impossible_changes_are_refused(result, changes, said):
    with pytest.raises(InputError, match=said):
        result.what_if(changes)


def test_a_table_of_mixtures_keeps_its_sum():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.dirichlet([5, 5, 5], 80), columns=FRACTIONS).assign(e=rng.normal(0, 0.5, 80))
    found = surrogate.analyze_data(x, blend(**x), method="elm")
    assert found.total_order[3] == pytest.approx(x.e.var() / (x.e.var() + (x.c - x.a).var()), abs=0.02)
    assert add_up(found.sample(100))
    with pytest.raises(InputError, match="cannot be told apart"):
        surrogate.analyze_data(x.assign(mass=x.a + x.e), x.e)


def test_halving_a_fraction_s_spread_allows_for_the_scatter_of_the_others():
    """With b at its mean, most of the variance is left, and the draws tell its size only roughly."""
    fractions, slopes = np.random.default_rng(1).dirichlet([5, 5, 5], 400_000), np.array([1, 2, 4])
    b = (fractions[:, 1] + 1 / 3) / 2
    narrower = fractions * ((1 - b) / (1 - fractions[:, 1]))[:, None]
    narrower[:, 1] = b
    draws = pd.DataFrame(np.random.default_rng(0).dirichlet([5, 5, 5], 2000), columns=FRACTIONS)
    fall = surrogate.analyze(lambda a, b, c: a + 2 * b + 4 * c, Joint.from_sample(draws), runs=16).halved()["b"]
    assert fall.reliable and fall.low <= 1 - np.std(narrower @ slopes) / np.std(fractions @ slopes) <= fall.high
