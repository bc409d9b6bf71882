"""Whole numbers stay whole, counts keep their distribution, and an output of one sign keeps it."""

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate.assessment.counts import count_quantile

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
UNIT = {"a": stats.uniform(), "b": stats.uniform()}
SEEDED = {**UNIT, "seed": surrogate.Seed()}
A, B = stats.qmc.Sobol(2, rng=0).random(2**16).T
QUICK = surrogate.AdaptiveFeatures(max_order=1)  # it trains no networks


class ProductsAlone(surrogate.AdaptiveFeatures):
    members = ()


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def of_table(model, runs=128, method="elm"):
    return surrogate.analyze_data(np.c_[A, B][:runs], model(A[:runs], B[:runs]), UNIT, method=method)


def of_counts(draw, runs=192):
    return surrogate.analyze(
        lambda a, b, seed: draw(np.random.default_rng(seed), a, b), SEEDED, runs=runs, method=QUICK
    )


@pytest.fixture(scope="module")
def poisson():
    inputs = {"r": stats.uniform(1, 2), "s": stats.uniform(1, 3), "seed": surrogate.Seed()}
    return surrogate.analyze(
        lambda r, s, seed: np.random.default_rng(seed).poisson(r * s), inputs, runs=256, method=ProductsAlone()
    )


@pytest.fixture(scope="module")
def floored():
    return of_table(lambda a, b: np.floor(20 * a * b + 5 * b))


def test_a_poisson_count_is_zero_as_often_as_it_should_be_and_never_less(poisson):
    none = poisson.probability(below=0.5)
    assert holds(none, np.exp(-(1 + 2 * A) * (1 + 3 * B)).mean()) and none.value == pytest.approx(0.0338, rel=0.35)
    assert poisson.probability(below=1).value == none.value
    assert poisson.probability(below=-0.01).value == poisson.probability(below=0).value == 0
    sample = poisson.sample(2000)["y"]
    assert (sample == sample.round()).all() and sample.min() == 0


def test_a_count_under_other_inputs(poisson):
    changed = poisson.what_if({"r": 1.5})
    assert holds(changed.probability(above=4), stats.poisson.sf(4, 1.5 * (1 + 3 * B)).mean())
    assert all(float(each).is_integer() for each in changed.quantile(0.9).numbers[:3])


def test_a_prediction_is_the_mean_of_a_count(poisson):
    predicted = poisson.surrogate.predict(np.array([[1.5, 3, 1], [2.5, 1, 1]]))
    assert predicted == pytest.approx([4.5, 2.5], abs=1) and (predicted % 1 > 0).all()


def test_a_saved_surrogate_still_counts(poisson, tmp_path):
    poisson.surrogate.save(tmp_path / "saved.npz")
    loaded = surrogate.sobol_indices(surrogate.load(tmp_path / "saved.npz"))
    assert loaded.probability(below=0.5).numbers == poisson.probability(below=0.5).numbers


@pytest.mark.parametrize(
    ("draw", "none", "most"),
    [
        (lambda rng, a, b: rng.binomial(6, 0.1 + 0.8 * a), (0.9 - 0.8 * A) ** 6, 6),
        (lambda rng, a, b: rng.geometric(1 / (2 + 4 * a)) - 1, 1 / (2 + 4 * A), np.inf),
        (lambda rng, a, b: rng.poisson(4 + 4 * a) * (rng.random() > 0.25), 0.25 + 0.75 * np.exp(-4 - 4 * A), np.inf),
        (lambda rng, a, b: rng.random() < 0.6 * a, 1 - 0.6 * A, 1),
    ],
    ids=["binomial", "overdispersed", "zero-inflated", "yes or no"],
)
def test_other_counts(draw, none, most):
    result = of_counts(draw)
    chance, sample = result.probability(below=1), result.sample(2000)["y"]
    assert holds(chance, none.mean()) and chance.value == pytest.approx(none.mean(), abs=0.1)
    assert (sample == sample.round()).all() and sample.min() == 0 and sample.max() <= most


def test_a_table_of_counts_without_repeats():
    result = of_table(lambda a, b: np.random.default_rng(0).poisson(0.5 + 4 * a), runs=256)
    assert holds(result.probability(below=1), np.exp(-0.5 - 4 * A).mean()) and result.sample(500)["y"].min() == 0


def test_a_limit_at_a_whole_number_is_strict(floored):
    y = np.floor(20 * A * B + 5 * B)
    for limit, truth in [({"above": 15}, y > 15), ({"above": 14.9999}, y > 14), ({"above": 3, "below": 5}, y == 4)]:
        chance = floored.probability(**limit)
        assert (
            holds(chance, truth.mean()) and chance.reliable and chance.value == pytest.approx(truth.mean(), abs=0.005)
        )
    assert floored.probability(above=3, below=4).value == 0
    assert floored.quantile([0.02, 0.5, 0.75]).value.tolist() == np.quantile(y, [0.02, 0.5, 0.75]).tolist()


def test_the_drivers_of_a_whole_number_are_those_of_its_event(floored):
    def passes(a, b):
        return 20 * a * b + 5 * b >= 16

    shuffled = np.random.default_rng(0).permutation(len(A))
    changed = [passes(A, B) != passes(A[shuffled], B), passes(A, B) != passes(A, B[shuffled])]
    drivers = floored.drivers(above=15)
    assert drivers.mean == pytest.approx(0.0928, abs=0.005)
    assert drivers.total_order == pytest.approx(np.mean(changed, axis=1) / 2 / passes(A, B).var(), abs=0.03)


def test_multiples_of_a_step():
    result = of_table(lambda a, b: np.round(a + b, 1))
    assert holds(result.probability(above=0.3), 1 - 0.35**2 / 2)
    assert set(result.sample(500)["y"]) <= {tenths / 10 for tenths in range(21)}


def test_a_grid_gives_a_smooth_model_no_steps():
    x = np.stack(np.meshgrid(*[np.linspace(0, 1, 11)] * 2), axis=2).reshape(-1, 2)
    result = surrogate.analyze_data(x, x.sum(axis=1), UNIT, method=QUICK)
    assert result.probability(above=1).value == pytest.approx(0.5, abs=0.005)


def test_levels_that_are_far_apart_are_counted():
    result = of_table(lambda a, b: np.select([a < 0.4, a < 0.7], [10.0, 11.0], 25.0))
    assert holds(result.probability(above=11), 0.3)


def test_noise_never_takes_a_waiting_time_below_zero():
    result = of_counts(lambda rng, a, b: rng.exponential(0.2 + 3 * a), runs=128)
    assert result.sample(4000)["y"].min() >= 0 and result.quantile(0.01).low >= 0
    assert holds(result.probability(above=3), np.exp(-3 / (0.2 + 3 * A)).mean())


def test_an_output_that_only_happens_to_be_positive_may_cross_zero():
    result = of_table(lambda a, b: a + b - 0.04, runs=32, method=QUICK)
    assert result.y.min() > 0 and result.probability(below=0).value == pytest.approx(0.04**2 / 2, rel=0.1)


@pytest.mark.parametrize(
    ("family", "excess", "ceiling"),
    [
        (stats.poisson(0.3), 1, np.inf),
        (stats.poisson(200), 1, np.inf),
        (stats.nbinom(2, 0.2), 5, np.inf),
        (stats.binom(10, 0.85), 1, 10),
        (stats.bernoulli(0.2), 1, 1),
    ],
)
def test_counts_against_scipy(family, excess, ceiling):
    chances = np.array([1e-4, 0.013, 0.31, 0.57, 0.93, 1 - 1e-6])
    found = count_quantile(stats.norm.ppf(chances), family.mean(), excess, ceiling)
    np.testing.assert_array_equal(np.round(found), family.ppf(chances))
