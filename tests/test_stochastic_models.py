import sys

import numpy as np
import pytest
from scipy import stats

import surrogate

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(), "b": stats.uniform(), "seed": surrogate.Seed()}
TOTALS = np.array([3 / 4, 1 / 12, 1 / 3]) / (7 / 6)  # the noise's variance is b², whose mean is 1/3
ADDITIVE = surrogate.AdaptiveFeatures(max_order=1)  # quicker, as it trains no networks


def model(a, b, seed):
    return 3 * a + b + b * np.random.default_rng(seed).standard_normal()


@pytest.fixture(scope="module")
def result():
    return surrogate.analyze(model, INPUTS, runs=512)


def test_the_noise_gets_its_share_and_its_driver(result):
    low, high = result.total_order_interval
    assert ((low <= TOTALS) & (high >= TOTALS)).all() and (high - low).max() < 0.2
    assert result.shapley.sum() == pytest.approx(1)
    assert result.noise.total_order[1] > 0.9 and result.noise.mean == pytest.approx(1 / 3, rel=0.25)
    assert len(np.unique(result.x[:, 2])) == 512 > len(np.unique(result.x[:, :2], axis=0))


def test_quantiles_and_probabilities_include_the_noise(result):
    a, b, noise = *np.random.default_rng(0).random((2, 10**6)), np.random.default_rng(1).standard_normal(10**6)
    y, chance = 3 * a + b + b * noise, result.probability(above=4)
    assert chance.low < np.mean(y > 4) < chance.high  # the mean response never passes 4
    assert result.quantile(0.99).low < np.quantile(y, 0.99) < result.quantile(0.99).high


def test_intervals_go_on_shrinking_once_repeats_show_noise_that_was_not_declared():
    rng, widths = np.random.default_rng(0), []
    for points in (100, 1600):
        x = stats.qmc.LatinHypercube(2, rng=0).random(points).repeat(2, axis=0)
        y = 3 * x[:, 0] + x[:, 1] + 0.6 * rng.standard_normal(len(x))
        found = surrogate.analyze_data(x, y, [stats.uniform()] * 2, method=ADDITIVE)
        low, high = found.total_order_interval
        assert low[0] < 0.9 < high[0]
        widths.append(np.max(high - low))
    assert widths[1] < widths[0] / 2.5 and found.reliable


def test_noise_without_repeats_gets_the_advice_that_would_help():
    x = stats.qmc.LatinHypercube(2, rng=0).random(150)
    found = surrogate.analyze_data(x, x[:, 0] + np.random.default_rng(0).normal(0, 0.3, 150), [stats.uniform()] * 2)
    assert "declare its seed" in " ".join(found.warnings)


def test_a_resumed_study_has_the_same_seeds(tmp_path):
    surrogate.analyze(model, INPUTS, runs=24, directory=tmp_path)
    resumed, whole = (surrogate.analyze(model, INPUTS, runs=48, directory=each) for each in (tmp_path, None))
    np.testing.assert_array_equal(resumed.x, whole.x)
    np.testing.assert_array_equal(resumed.total_order, whole.total_order)


def test_a_template_gets_the_seed_as_a_whole_number():
    script = "import random; assert isinstance({{ seed }}, int); print({{ a }} + random.Random({{ seed }}).random())"
    found = surrogate.analyze(surrogate.Command([sys.executable, "-Sc", script]), INPUTS, runs=16)
    assert found.failed == 0 and len(set(found.y.ravel())) == 16


def test_a_stochastic_series_has_the_noise_at_each_point(tmp_path):
    t = np.linspace(0.5, 2, 14)

    def curve(a, b, seed):
        return a * t + np.random.default_rng(seed).normal(0, 0.1, len(t))

    found = surrogate.analyze(curve, INPUTS, runs=96, method=ADDITIVE)
    np.testing.assert_allclose(found.total_order[:, 2], 0.01 / (0.01 + t**2 / 12), atol=0.17)
    found.surrogate.save(tmp_path / "saved.npz")
    np.testing.assert_array_equal(
        surrogate.sobol_indices(surrogate.load(tmp_path / "saved.npz")).shapley, found.shapley
    )
