"""The kriging of an ensemble's residuals, against the textbook formulas."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RationalQuadratic

from surrogate.features.networks import Embedding
from surrogate.features.stationary import correlations
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points
from surrogate.methods.default.training import Trainer, _whitening
from surrogate.posterior.kriging import Kriging

INPUTS = as_inputs([stats.uniform(), stats.norm(), stats.lognorm(0.4)])
EMBEDDING = Embedding.of(INPUTS.marginals, range(3), True)
X, FRESH = sobol_points(INPUTS, 0, 0, 40), sobol_points(INPUTS, 1, 0, 32)
RESIDUALS = np.column_stack([np.sin(3 * X[:, 0] * X[:, 1]), X[:, 2]])
NETWORKS = [Trainer(EMBEDDING, (5, 3), ("ramp", "step"), None, np.random.default_rng(k)).network for k in range(2)]


def kriged(sets=None):
    return Kriging.of(NETWORKS, sets, X, 0.01).fitted(X, RESIDUALS)


def test_it_predicts_as_scikit_learn_does_along_the_same_directions():
    kriging = kriged()
    at_runs, at_fresh = (EMBEDDING(x)[1:].T @ kriging.directions[0] for x in (X, FRESH))
    process = GaussianProcessRegressor(RationalQuadratic(np.sqrt(0.5), 1), alpha=0.01, optimizer=None)
    expected = process.fit(at_runs, RESIDUALS).predict(at_fresh)
    np.testing.assert_allclose(kriging(EMBEDDING(FRESH)).T, expected, atol=1e-9)
    np.testing.assert_allclose(kriging.averaged(EMBEDDING(FRESH))[0], expected.mean(axis=1), atol=1e-9)


def test_an_input_that_no_network_reads_is_no_distance():
    linear = replace(NETWORKS[0], links=np.array([1, 2]) + sum(each.size for each in NETWORKS[0].layers[:-1]))
    kriging = Kriging.of([replace(linear, weights=np.ones(2))], None, X, 0.01).fitted(X, RESIDUALS[:, :1])
    moved = np.column_stack([FRESH[:, :2], FRESH[::-1, 2]])
    np.testing.assert_allclose(kriging(EMBEDDING(moved)), kriging(EMBEDDING(FRESH)), atol=1e-6)


@pytest.mark.parametrize(("sets", "additive"), [([(0, 1), (2,)], True), (None, False)])
def test_only_inputs_of_one_set_interact(sets, additive):
    low, high = (kriged(sets)(EMBEDDING(np.column_stack([FRESH[:, :2], np.full(32, c)]))) for c in (0.7, 1.5))
    assert (np.ptp(high - low, axis=1).max() < 1e-9) == additive


@pytest.mark.parametrize("sets", [None, [(0, 1), (2,)]])
def test_random_features_have_the_kernel_as_their_inner_product(sets):
    kriging = kriged(sets)
    features, at_runs = kriging.random_features(40_000, np.random.default_rng(0))
    kernel = np.mean([correlations(each, each) for each in kriging.centres], axis=0)
    np.testing.assert_allclose(features(X) @ at_runs.T, kernel, atol=0.03)


def test_whitening_leaves_correlated_residuals_white_and_white_ones_their_variance():
    rng = np.random.default_rng(0)
    points = np.sort(rng.standard_normal((500, 1)), axis=0)
    smooth = np.linalg.cholesky(correlations(points, points) + 0.08 * np.eye(500)) @ rng.standard_normal((500, 40))
    whiten = _whitening(points)

    def between_neighbours(values):
        return np.mean(values[:, 1:] * values[:, :-1]) / np.mean(values**2)

    assert abs(between_neighbours(whiten(smooth.T))) < 0.03 and between_neighbours(smooth.T) > 0.8
    assert whiten(rng.standard_normal((40, 500))).var() == pytest.approx(1, abs=0.03)
