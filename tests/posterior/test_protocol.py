"""What every posterior promises, each part against another."""

import pickle
from functools import cache

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points
from surrogate.methods.registry import METHODS
from surrogate.posterior.joined import JoinedPosterior
from surrogate.posterior.warped import WarpedPosterior
from surrogate.sensitivity import energies, perturbation

INPUTS = as_inputs([stats.uniform(0, 1), stats.norm(0.5, 0.3), stats.uniform(0, 1)])
X, FRESH = sobol_points(INPUTS, 0, 0, 48), sobol_points(INPUTS, 1, 0, 64)
MODELS = {
    "plain": lambda x: np.abs(x[:, 0] - 0.4) + x[:, 1] * x[:, 2],
    "warped": lambda x: np.exp(3 * np.abs(x[:, 0] - 0.4) + 2 * x[:, 1] + x[:, 2] ** 3),
    "joined": lambda x: np.tanh(6 * (x[:, 0] + x[:, 1] - x[:, 2] - 0.5)),
}
QUICK = {"srfe": {"scale": 2, "inputs_per_feature": 2}, "network": {"ridge": 1e-3}}
KINDS = [("auto", model) for model in MODELS] + [(name, "plain") for name in METHODS if name != "auto"]
every_kind = pytest.mark.parametrize(("method", "model"), KINDS)


@cache
def fitted(method, model):
    return METHODS[method](INPUTS, **QUICK.get(method, {})).fit(X, MODELS[model](X))


def test_the_models_reach_every_kind_of_posterior():
    assert isinstance(fitted("auto", "warped").fit_.posterior.parts[0][1], WarpedPosterior)
    assert isinstance(fitted("auto", "joined").fit_.posterior.parts[0][1], JoinedPosterior)


@every_kind
def test_draws_are_whole_functions_with_the_posteriors_mean_and_variance(method, model):
    posterior = fitted(method, model).fit_.posterior
    draws = posterior.draw(2000, np.random.default_rng(0))
    values, variance = draws(FRESH)[:, 0], posterior.variance(FRESH)[:, 0]
    np.testing.assert_allclose(draws(FRESH[:5])[:, 0], values[:5], atol=1e-7)
    assert np.median(np.abs(values.mean(axis=1) - posterior.mean(FRESH)[:, 0]) / np.sqrt(variance)) < 0.2
    noise = posterior.traits.noise[0] if model != "warped" else 0
    assert 0.5 < np.median((values.var(axis=1) + noise) / variance) < 1.3


@every_kind
def test_error_bars_are_saved_and_are_of_the_size_of_the_errors(method, model, tmp_path):
    fitted(method, model).save(tmp_path / "saved")
    mean, sd = surrogate.load(tmp_path / "saved").predict(FRESH, return_std=True)
    np.testing.assert_array_equal((mean, sd), fitted(method, model).predict(FRESH, return_std=True))
    assert 0.1 < np.median(np.abs(mean - MODELS[model](FRESH)) / sd) < 3


def test_a_joined_result_can_be_pickled():
    result = surrogate.analyze_data(X, MODELS["joined"](X), INPUTS)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).surrogate.predict(X), result.surrogate.predict(X))


def test_sampled_slopes_and_spreads_agree_with_those_of_orthonormal_features():
    posterior = fitted("auto", "plain").fit_.posterior.parts[0][1]
    posterior = getattr(posterior, "components", [posterior])[0]
    features, coefficients = posterior.expansion.features.subset(np.arange(12)), posterior.expansion.coefficients[:12]
    exact = energies.index_slopes(features, coefficients, INPUTS)
    sampled = perturbation.index_slopes(
        lambda x: (features.evaluate(x) @ coefficients, features.evaluate(x)), INPUTS, 1, 0
    )
    np.testing.assert_allclose(sampled, exact, atol=0.1 * np.abs(exact).max())
    draws = posterior.draw(200, np.random.default_rng(0))
    spread = perturbation.index_spread(lambda x: np.dstack([posterior.mean(x), draws(x)]), INPUTS, 1, 0)
    np.testing.assert_allclose(spread.total, posterior.index_spread(INPUTS, 0).total, rtol=0.4)
