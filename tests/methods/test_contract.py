"""What every method promises. A newly registered one is covered at once."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

import surrogate
from surrogate.methods.registry import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
every_method = pytest.mark.parametrize("name", METHODS)

LAWS = {"a": stats.uniform(-1, 2), "b": stats.norm(3, 0.5), "c": stats.lognorm(0.3)}
STEPS = {"x": 0.0, "y": 1.0, "z": 3.0}


def model(x):
    a, b, c = x.T
    return a + b + 2 * a * c + np.sin(2 * c)


def sample(rows, seed):
    unit = stats.qmc.Sobol(6, rng=seed).random(rows)
    x = np.column_stack([law.ppf(column) for law, column in zip([*LAWS.values()] * 2, unit.T, strict=True)])
    return x[:, :3], x[:, 3:]


def fit(name, seed=0):
    x = sample(128, 0)[0]
    return METHODS[name](inputs=LAWS, random_state=seed).fit(x, model(x))


fitted = cache(fit)


@every_method
def test_predicts_fresh_rows(name):
    x = sample(256, 1)[0]
    assert np.median(np.abs(fitted(name).predict(x) - model(x))) < 0.02 * model(x).std()


@every_method
def test_the_seed_decides_the_result_and_the_global_generator_is_untouched(name):
    x, state = sample(16, 1)[0], np.random.get_state()  # noqa: NPY002
    np.testing.assert_array_equal(fit(name).predict(x), fitted(name).predict(x))
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002
    if name not in ("auto", "krr"):  # these may draw nothing that matters
        assert not np.array_equal(fit(name, seed=1).predict(x), fitted(name).predict(x))


@every_method
def test_indices_agree_with_sampling_of_the_predictions(name):
    estimator, (a, b) = fitted(name), sample(4096, 2)
    at_a, at_b = estimator.predict(a), estimator.predict(b)
    mixed = np.array([estimator.predict(np.where(np.arange(3) == j, b, a)) for j in range(3)])
    variance = np.var([at_a, at_b])
    result = surrogate.sobol_indices(estimator)
    np.testing.assert_allclose(result.total_order, np.mean((mixed - at_a) ** 2, axis=1) / 2 / variance, atol=0.005)
    np.testing.assert_allclose(result.first_order, 1 - np.mean((mixed - at_b) ** 2, axis=1) / 2 / variance, atol=0.005)
    assert result.route == ("qmc" if name in ("rvfl", "network") else "analytic")
    low, high = result.total_order_interval
    assert (low <= result.total_order).all() and (result.total_order <= high).all() and 0 < result.error < 0.5


@every_method
def test_a_loaded_surrogate_predicts_and_reports_the_same(name, tmp_path):
    estimator, x = fitted(name), sample(64, 1)[0]
    result = surrogate.sobol_indices(estimator)
    estimator.save(tmp_path / "model")
    loaded = surrogate.load(tmp_path / "model")
    assert type(loaded) is type(estimator)
    np.testing.assert_array_equal(loaded.predict(x), estimator.predict(x))
    again = surrogate.sobol_indices(loaded)
    np.testing.assert_allclose(again.total_order, result.total_order, atol=1e-4)
    assert (again.error, again.reliable) == (result.error, result.reliable)


@every_method
def test_fixed_integer_and_categorical_inputs_with_two_outputs(name):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"c": rng.choice([*STEPS], 96), "k": 7.0, "n": rng.integers(1, 5, 96), "a": rng.random(96)})
    y = np.column_stack([x.c.map(STEPS) + 2 * x.a, 1e-9 * (x.n + x.a)])
    inputs = {"c": surrogate.Categorical(["z", "x", "y"]), "k": 7.0, "n": stats.randint(1, 5), "a": stats.uniform()}
    result = surrogate.analyze_data(x, y, inputs, method=name)
    np.testing.assert_allclose(result.total_order, [[14 / 17, 0, 0, 3 / 17], [0, 0, 15 / 16, 1 / 16]], atol=0.01)
    assert (result.total_order[:, 1] == 0).all()


@every_method
def test_four_rows_are_enough_for_a_verdict(name):
    x = sample(4, 0)[0]
    assert not surrogate.analyze_data(x, model(x), LAWS, method=name).reliable


@every_method
def test_scikit_learn_conventions(name):
    # With the settings given, the sixty checks need not each search for them.
    quick = {"srfe": {"scale": 1, "inputs_per_feature": 1, "n_features": 100}, "network": {"ridge": 0.1, "steps": 20}}
    quick["auto"] = {"max_order": 1}  # and need not train networks on their random data
    check_estimator(METHODS[name](**quick.get(name, {})), on_skip=None)
