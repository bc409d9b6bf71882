import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import Ridge

from surrogate.methods.published.network import projected_loss
from surrogate.methods.published.ridge_path import accumulate, kernel_regression, ridge_regression, streamed_regression
from surrogate.methods.published.search import Grid, best_settings


def problem(rows, features):
    rng = np.random.default_rng(0)
    values = 5 + rng.standard_normal((rows, features))
    return values, values[:, :2] + [0.01, 3] * rng.standard_normal((rows, 2))


@pytest.mark.parametrize("shape", [(30, 8), (12, 40)])
def test_ridge_and_its_loss_match_refitting_without_each_row(shape):
    values, y = problem(*shape)
    solution, reference = ridge_regression(values, y, 0.3), Ridge(0.3).fit(values, y)
    np.testing.assert_allclose(solution.coefficients, reference.coef_.T, atol=1e-10)
    np.testing.assert_allclose(solution.intercept, reference.intercept_, atol=1e-9)
    others = ~np.eye(len(y), dtype=bool)
    held_out = np.vstack([Ridge(0.3).fit(values[rows], y[rows]).predict(values[~rows]) for rows in others])
    np.testing.assert_allclose(solution.loss, np.mean((held_out - y) ** 2, axis=0))


def test_the_kernel_and_streamed_forms_give_the_same_fit():
    values, y = problem(400, 8)
    dense, dual = ridge_regression(values, y, 0.3), kernel_regression(values @ values.T, y, 0.3)
    np.testing.assert_allclose(values.T @ dual.coefficients, dense.coefficients, atol=1e-8)
    np.testing.assert_allclose(dual.intercept, dense.intercept, atol=1e-7)
    blocks = [(slice(start, start + 64), values[start : start + 64]) for start in range(0, 400, 64)]
    streamed = streamed_regression(accumulate(blocks, y), 0.3)
    np.testing.assert_allclose(streamed.coefficients, dense.coefficients, atol=1e-10)
    np.testing.assert_allclose(streamed.intercept, dense.intercept, atol=1e-9)
    np.testing.assert_allclose(streamed.loss, dense.loss, rtol=0.02)


def test_a_noisy_output_gets_a_larger_ridge_than_a_clean_one():
    clean, noisy = ridge_regression(*problem(40, 20), None).ridge
    assert noisy > 100 * clean


def test_a_ridge_below_the_rounding_of_the_gram_matrix_is_honoured():
    t = np.linspace(0, 1, 50)[:, None]
    values, y = t ** np.arange(1, 15), np.sin(6 * t)
    solution = ridge_regression(values, y, 0.0)
    assert np.abs(values @ solution.coefficients + solution.intercept - y).max() < 1e-8


@pytest.mark.parametrize("activation", ["exp", "sine", "cosine", "tanh", "sigmoid", "relu", np.arctan])
def test_the_networks_gradient(activation):
    rng = np.random.default_rng(0)
    layer, z, y = rng.standard_normal((3, 4)), rng.random((20, 3)) - 0.5, rng.standard_normal((20, 2))
    arguments = (z, y - y.mean(axis=0), activation, 0.1)
    numeric = approx_fprime(layer.ravel(), lambda flat: projected_loss(flat.reshape(3, 4), *arguments)[0])
    np.testing.assert_allclose(projected_loss(layer, *arguments)[1].ravel(), numeric, atol=1e-4)


def test_the_search_steps_over_a_bump():
    losses = [9, 5, 6, 4, 3, 8]
    grids = {"a": Grid(range(6), 1), "b": Grid([1, 2, 3], 2)}
    assert best_settings(grids, lambda settings: losses[settings["a"]] * settings["b"]) == {"a": 4, "b": 1}
