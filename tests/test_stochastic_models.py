import heapq
import sys

import numpy as np
import pytest
from scipy import stats

import surrogate

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(), "b": stats.uniform(), "seed": surrogate.Seed()}
TOTALS = np.array([3 / 4, 1 / 12, 1 / 3]) / (7 / 6)  # the noise's variance is b², whose mean is 1/3
ADDITIVE = surrogate.AdaptiveFeatures(max_order=1)  # quicker, as it trains no networks


class ProductsAlone(surrogate.AdaptiveFeatures):
    members = ()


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


def mean_wait(arrivals, service, servers, seed):
    """Of the first customers of a queue, which is all but idle with seven servers and may be overrun with four."""
    gaps, lengths = np.random.default_rng(int(seed)).exponential(size=(2, 120))
    free, waited = [0.0] * int(servers), 0.0
    for time, length in zip((gaps.cumsum() / arrivals).tolist(), (lengths * service).tolist(), strict=True):
        start = max(free[0], time)
        heapq.heapreplace(free, start + length)
        waited += start - time
    return waited / len(gaps)


QUEUE = {"arrivals": stats.uniform(0.25, 0.2), "service": stats.uniform(7, 4), "servers": stats.randint(4, 8)}


def queue_points(count):
    unit = stats.qmc.Sobol(3, rng=0).random(count)
    return np.column_stack([each.ppf(column) for each, column in zip(QUEUE.values(), unit.T, strict=True)])


@pytest.fixture(scope="module")
def share_of_the_queues_noise():
    y = np.array([[mean_wait(*point, 2 * k + j) for j in range(2)] for k, point in enumerate(queue_points(4096))])
    return y.var(axis=1, ddof=1).mean() / y.var()


def test_a_study_repeats_where_the_noise_is_large(share_of_the_queues_noise):
    found = surrogate.analyze(mean_wait, {**QUEUE, "seed": surrogate.Seed()}, runs=256, method=ProductsAlone())
    low, high = np.array(found.total_order_interval)[:, -1]
    assert low < share_of_the_queues_noise < high
    assert found.total_order[-1] == pytest.approx(share_of_the_queues_noise, abs=0.15)
    assert found.noise.names[np.argmax(found.noise.total_order)] == "servers"


def test_repeats_where_it_is_quiet_do_not_speak_for_the_rest(share_of_the_queues_noise):
    x = queue_points(256)
    x = np.vstack([x, x[x[:, 2] == 7][:6].repeat(3, axis=0)])
    x = np.column_stack([x, 1 + np.arange(len(x))])
    y = [mean_wait(*row) for row in x]
    found = surrogate.analyze_data(x, y, {**QUEUE, "seed": surrogate.Seed()}, method="elm")
    low, high = np.array(found.total_order_interval)[:, -1]
    assert low < share_of_the_queues_noise < high and not found.reliable
    assert "the same everywhere" not in " ".join(found.noise.warnings)


def test_a_peak_that_the_fit_misses_is_not_taken_for_noise():
    def peaked(a, b, seed):
        return a + 4 * np.exp(-150 * ((a - 0.5) ** 2 + (b - 0.5) ** 2)) + np.random.default_rng(seed).normal(0, 0.05)

    found = surrogate.analyze(peaked, INPUTS, runs=192, method=ADDITIVE)
    assert found.error > 0.5 and found.total_order[-1] < 0.15


@pytest.mark.parametrize("runs", [64, 192])
def test_a_deterministic_model_is_not_told_to_declare_a_seed(runs):
    inputs = {"a": stats.uniform(), "b": stats.uniform()}
    found = surrogate.analyze(lambda a, b: a + np.sin(4000 * a * b) / 3, inputs, runs=runs, method=ADDITIVE)
    assert not found.reliable and "seed" not in " ".join(found.warnings)


def test_a_warning_gives_the_error_that_the_result_does():
    q = np.linspace(0, 1, 5).repeat(10)
    y = np.repeat([7.5, 5.6, 4.9, 4.2, 3.4], 10) + np.random.default_rng(0).normal(0, 0.1, len(q))
    found = surrogate.analyze_data(q[:, None], y, {"q": stats.uniform()})
    assert f"the cross-validated error is {found.error:.0%} of" in " ".join(found.warnings)


def test_a_what_if_that_fixes_the_noise_s_driver_names_no_other():
    def model(a, b, seed):
        return 3 * a + 0.5 * b * np.random.default_rng(seed).standard_normal()

    result = surrogate.analyze(model, {"a": stats.uniform(), "b": stats.uniform(), "seed": surrogate.Seed()}, runs=96)
    assert result.noise.total_order[1] > 0.8
    assert not result.what_if({"b": 0.9}).noise.reliable
