"""A sample is not its distribution: its size, order, edges and shape reach every answer that depends on it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate import Joint, Measured

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
NORMAL, LOGNORMAL = stats.norm(), stats.lognorm(0.5)
LOGNORMAL_999 = 4.81  # the 99.9% quantile of a + b / 10, by brute force
MEASURED = Measured(LOGNORMAL.rvs(30, random_state=0))


def correlated(rows, rho):
    draws = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], rows)
    return pd.DataFrame(draws, columns=["a", "b"])


def metropolis(steps):
    """Of size 0.2, from a standard normal pair with a correlation of 0.6."""
    rng, precision, chain = np.random.default_rng(0), np.linalg.inv([[1, 0.6], [0.6, 1]]), [np.zeros(2)]
    for step, chance in zip(0.2 * rng.standard_normal((steps, 2)), rng.random(steps), strict=True):
        here, there = chain[-1], chain[-1] + step
        chain.append(there if 2 * np.log(chance) < here @ precision @ here - there @ precision @ there else here)
    return pd.DataFrame(chain[1:], columns=["a", "b"])


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def total_holds(result, position, truth):
    low, high = np.array(result.total_order_interval)[:, position]
    return low <= truth <= high


def blames_the_sample(estimate):
    return not estimate.reliable and any("a sample stands in" in sentence for sentence in estimate.warnings)


@pytest.fixture(scope="module")
def sixty_draws():
    inputs = {**Joint.from_sample(correlated(60, 0.7)), "c": NORMAL}
    return surrogate.analyze(lambda a, b, c: a + 2 * b + c, inputs, runs=32)


def test_what_holds_in_every_draw_stays_within_the_interval():
    draws = pd.DataFrame(np.sort(correlated(2000, 0).to_numpy(), axis=1), columns=["b", "a"])
    result = surrogate.analyze(lambda a, b: a - b, Joint.from_sample(draws), runs=32)
    chance, median = result.probability(below=0), result.quantile(0.5)
    assert chance.low == 0 and blames_the_sample(chance)
    assert median.reliable and holds(median, stats.halfnorm(scale=np.sqrt(2)).median())
    assert result.what_if({"a": 0}).probability(below=0).low == 0


def test_a_chain_counts_by_its_effective_draws():
    inputs = {**Joint.from_sample(metropolis(4000)), "c": NORMAL}
    result = surrogate.analyze(lambda a, b, c: a + b + 2 * c, inputs, runs=32)
    assert total_holds(result, 2, 4 / 7.2) and not result.reliable
    assert holds(result.quantile(0.9), stats.norm(0, np.sqrt(7.2)).ppf(0.9))


def test_a_what_if_keeps_the_error_of_the_draws_that_it_conditions_on(sixty_draws):
    given = sixty_draws.what_if({"a": 1})
    median = given.quantile(0.5)
    assert holds(median, 2.4) and median.high - median.low > 0.5
    assert total_holds(given, 2, 1 / (1 + 4 * 0.51))
    assert holds(given.what_if({"c": 1}).quantile(0.5), 3.4)


def test_a_what_if_that_fixes_every_sampled_input_loses_their_error(sixty_draws):
    median = sixty_draws.what_if({"a": 1, "b": 0}).quantile(0.5)
    assert median.reliable and median.value == pytest.approx(1, abs=0.01) and median.high - median.low < 0.02


def test_drivers_and_halved_spreads_hold_the_error_of_the_draws(sixty_draws):
    # The event y > 0 outlasts a fresh c as two normal numbers with the correlation 7.8 / 8.8 share their sign.
    assert total_holds(drivers := sixty_draws.drivers(above=0), 2, 2 * np.arccos(7.8 / 8.8) / np.pi)
    assert np.ptp(np.array(drivers.total_order_interval)[:, 2]) > 0.1
    fall = sixty_draws.halved()["c"]
    assert holds(fall, 1 - np.sqrt(8.05 / 8.8)) and fall.high - fall.low > 0.02


def test_a_table_knows_its_median_and_not_its_far_tail():
    x = LOGNORMAL.rvs((128, 2), random_state=0)
    result = surrogate.analyze_data(x, x @ [1, 0.1])
    median, far = result.quantile(0.5), result.quantile(0.999)
    assert median.reliable and holds(median, 1.115)
    assert blames_the_sample(far) and holds(far, LOGNORMAL_999)


def test_a_wide_table_s_indices_have_the_error_of_its_columns_variances():
    x, slopes = np.random.default_rng(0).standard_normal((400, 12)), np.append(np.sqrt(11), np.ones(11))
    result = surrogate.analyze_data(x, x @ slopes)
    # The first column's share of a half moves by a quarter of the relative errors of its variance and of the rest's.
    error = np.sqrt(2 / 400 * (1 + 1 / 11)) / 4
    assert total_holds(result, 0, 0.5)
    assert np.ptp(np.array(result.total_order_interval)[:, 0]) == pytest.approx(4 * error, rel=0.3)


def test_measurements_count_as_far_as_the_answer_depends_on_them():
    def model(a, b, c):
        return {"led": a + b / 10, "slight": c + a / 100}

    limit = stats.norm(LOGNORMAL.mean() / 100).isf(1e-4)
    inputs = {"a": MEASURED, "b": LOGNORMAL, "c": NORMAL}
    result = surrogate.analyze(model, inputs, runs=64, limits={"slight": {"above": limit}})
    far, chance = result["led"].quantile(0.999), result["slight"].probability(above=limit)
    assert blames_the_sample(far) and holds(far, LOGNORMAL_999)
    assert chance.reliable and [chance.low, chance.high] == pytest.approx([1e-4, 1e-4], rel=0.1)


def test_a_seed_s_share_holds_the_error_of_the_measurements():
    def model(a, seed):
        return a + 0.6 * np.random.default_rng(seed).standard_normal()

    result = surrogate.analyze(model, {"a": MEASURED, "seed": surrogate.Seed()}, runs=128)
    share = LOGNORMAL.var() / (LOGNORMAL.var() + 0.36)
    assert total_holds(result, 0, share) and total_holds(result, 1, 1 - share)
    assert np.ptp(np.array(result.total_order_interval)[:, 1]) > 0.3


def test_the_draws_and_their_worth_are_stored(tmp_path):
    inputs = Joint.from_sample(metropolis(300))
    result = surrogate.analyze(lambda a, b: a + b, inputs, runs=24, directory=tmp_path)
    opened = surrogate.Study(tmp_path).result()
    assert opened.quantile(0.8).numbers == pytest.approx(result.quantile(0.8).numbers)
    result.surrogate.save(tmp_path / "saved.npz")
    loaded = surrogate.sobol_indices(surrogate.load(tmp_path / "saved.npz"))
    assert loaded.quantile(0.8).numbers == pytest.approx(result.quantile(0.8).numbers)


def test_a_fit_does_not_swing_between_a_column_s_outermost_values():
    x = LOGNORMAL.ppf(stats.qmc.LatinHypercube(2, rng=0).random(150))
    second, first = np.argsort(x[:, 0])[-2:]
    x[first, 0] = 1.6 * x[second, 0]

    def model(x):
        return np.abs(x[:, 0] - 1) + np.sin(3 * x[:, 0]) / 4 + x[:, 1]

    gap = np.column_stack([np.linspace(x[second, 0], x[first, 0], 9), np.ones(9)])
    predicted, (least, most) = surrogate.analyze_data(x, model(x)).surrogate.predict(gap), model(gap[[0, -1]])
    assert least - 0.2 < predicted.min() and predicted.max() < most + 0.2


def test_replicates_of_a_noisy_table_are_no_further_draws():
    rng = np.random.default_rng(0)
    points = stats.qmc.LatinHypercube(2, rng=rng).random(100)
    x = np.vstack([points, *[points[points[:, 0] > 0.85]] * 3])
    result = surrogate.analyze_data(x, x @ [1, 0.5] + rng.normal(0, 0.05, len(x)), method="elm")
    assert result.mean == pytest.approx(0.75, abs=0.02)  # that of all rows is 0.88
    assert holds(result.quantile(0.5), 0.75)
