"""The mathematics of the default method, each part against a slower, plainer route."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from surrogate import Categorical
from surrogate.features.dictionary import Dictionary
from surrogate.features.structure import Structure
from surrogate.inputs import as_inputs
from surrogate.methods.process.evidence import _Newton, _Point
from surrogate.methods.process.kernel import AnovaCovariance
from surrogate.methods.process.prior import PRIOR, Hyperprior
from surrogate.methods.process.selection import likeliest_features
from surrogate.posterior.covariance import regress
from surrogate.posterior.warp import warped

INPUTS = as_inputs([stats.uniform(1, 1), stats.lognorm(0.4), stats.beta(0.5, 2), Categorical(list("pqr"))])
DICTIONARY = Dictionary(INPUTS.marginals, waves=4)
HYPERPRIOR = Hyperprior(DICTIONARY, np.ones(4, bool))
X = INPUTS.from_unit(np.random.default_rng(0).random((30, 4)))
Y = stats.zscore(X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + X[:, 3])
PARAMETERS = 0.2 * np.random.default_rng(1).standard_normal(HYPERPRIOR.count)
every_structure = pytest.mark.parametrize("structure", [Structure(), Structure(2), Structure(None, ((0, 1, 3),))])


def covariance(structure, parameters=PARAMETERS):
    return AnovaCovariance(HYPERPRIOR, structure, DICTIONARY.evaluate(X), parameters)


@every_structure
def test_the_kernel_is_the_sum_over_the_allowed_sets(structure):
    law, values = HYPERPRIOR.variances(PARAMETERS), DICTIONARY.evaluate(X)
    factors = [(values.T * law.weights * (DICTIONARY.input == j)) @ values for j in range(4)]
    sets = [u for size in (2, 3, 4) for u in combinations(range(4), size)]
    allowed = [u for u in sets if structure.allows(np.isin(range(4), u)[None])[0]]
    joint = sum(np.prod([factors[j] for j in u], axis=0) for u in allowed)
    expected = PRIOR.mean_variance + (values.T * law.main) @ values + law.interaction * joint
    np.testing.assert_allclose(covariance(structure).matrix, expected, atol=1e-5)


@every_structure
def test_the_likeliest_features_add_up_to_the_kernel(structure):
    features, variances, left_out = likeliest_features(
        DICTIONARY, HYPERPRIOR.variances(PARAMETERS), structure, 20_000, 1e-12
    )
    values = features.evaluate(X)
    np.testing.assert_allclose(values * variances @ values.T, covariance(structure).matrix, atol=1e-4)
    assert left_out < 1e-6 and structure.allows(features.multi_indices > 0).all()


@every_structure
def test_the_gradient_of_the_evidence(structure):
    def loss(step):
        parameters = PARAMETERS + step * direction
        return _Point(covariance(structure, parameters), Y, parameters, 0.4 + step).loss

    direction = np.random.default_rng(2).standard_normal(HYPERPRIOR.count)
    newton = _Newton(_Point(covariance(structure), Y, PARAMETERS, 0.4), Y)
    assert newton.gradient @ direction + newton.warping_gradient == pytest.approx(
        (loss(1e-6) - loss(-1e-6)) / 2e-6, 1e-3
    )


@pytest.mark.parametrize(
    "law", [stats.loguniform(1e-3, 1e3), stats.gamma(0.3), stats.t(5), stats.beta(0.2, 0.2), stats.poisson(3)]
)
def test_factors_are_orthonormal_under_scipys_own_quantiles(law):
    (marginal,) = marginals = as_inputs([law]).marginals
    dictionary = Dictionary(marginals, waves=8)
    mix = dictionary.diagonalise(0, 0.05 ** dictionary.step.astype(float))[1][:3]
    scores = np.linspace(-7, 7, 40_001)
    points = np.where(scores < 0, law.ppf(stats.norm.cdf(scores)), law.isf(stats.norm.sf(scores)))
    values = np.vstack([np.ones(len(points)), dictionary.factors(0, mix)(marginal, points)])
    np.testing.assert_allclose(values * stats.norm.pdf(scores) @ values.T * 14 / 40_000, np.eye(4), atol=2e-3)


@pytest.mark.parametrize("count", [12, 80])
def test_the_posterior_is_that_of_the_dense_formula(count):
    features, variances, _ = likeliest_features(DICTIONARY, HYPERPRIOR.variances(PARAMETERS), Structure(), count, 0)
    (mean, posterior), values = regress(features, variances, 1e-3, X, Y[:, None]), features.evaluate(X)
    (noise,), (scale,) = posterior.noise, posterior.scale
    dense = np.linalg.inv(values.T @ values / noise + np.diag(1 / variances))
    np.testing.assert_allclose(mean[:, 0], dense @ values.T @ Y / noise, atol=1e-6)
    np.testing.assert_allclose(
        posterior.variance_at(values)[:, 0], scale * (np.diag(values @ dense @ values.T) + noise), 1e-5
    )
    draws = posterior.deviations(noise, 20_000, np.random.default_rng(0))
    np.testing.assert_allclose(draws.var(axis=1), dense.diagonal(), rtol=0.05)


@pytest.mark.parametrize("warping", [-2, 0.05, 3])
def test_a_transform_has_its_inverse_and_its_jacobian(warping):
    z, jacobian, warp = warped(Y, warping)
    np.testing.assert_allclose(warp.restore(z), Y, atol=1e-10)
    slopes = (warp.restore(z + 1e-6) - warp.restore(z - 1e-6)) / 2e-6
    assert jacobian == pytest.approx(-np.log(slopes).sum(), abs=1e-5)
