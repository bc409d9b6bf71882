"""The exact and the sampled route against the decomposition of the same surrogate's values on a full grid."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from scipy.special import comb

import surrogate
from surrogate.features.neurons import neurons
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points
from surrogate.runs.runs import Runs
from surrogate.sensitivity import products, sampled

LAWS = {"a": stats.uniform(-1, 2), "b": stats.norm(3, 0.5), "c": stats.lognorm(0.4)}
MIXED = {"a": stats.uniform(-1, 2), "b": stats.randint(2, 5), "c": surrogate.Categorical(["z", "x", "y"])}
MIXED |= {"fixed": 2.0, "e": stats.bernoulli(0.2)}


def shares(parts):
    return np.hstack([kind.reshape(len(kind), -1) for kind in parts.indices()])


def rule(law, marginal):
    """Gauss nodes and weights that owe nothing to the package's tables, save for a discrete law's values."""
    if marginal.enumerated:
        return marginal.nodes, marginal.weights
    if law.dist.name == "uniform":
        nodes, weights = np.polynomial.legendre.leggauss(20)
        return law.ppf((nodes + 1) / 2), weights / 2
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    return law.ppf(stats.norm.cdf(nodes)), weights / weights.sum()


class OnGrid:
    def __init__(self, expansion, laws, inputs):
        self.nodes, self.weights = zip(*map(rule, laws.values(), inputs.marginals), strict=True)
        grid = np.stack(np.meshgrid(*self.nodes, indexing="ij"), axis=-1)
        values = expansion.predict(grid.reshape(-1, len(inputs)))[:, 0] - expansion.intercept[0]
        self.values, groups = values.reshape(grid.shape[:-1]), list(inputs.groups.values())
        self.mean, self.sets = self.averaged(self.values, ()).item(), {}
        for size in range(1, len(groups) + 1):
            for members in combinations(range(len(groups)), size):
                effect = self.averaged(self.values, [j for g in members for j in groups[g]]) - self.mean
                smaller = sum(value for other, value in self.sets.items() if set(other) < set(members))
                self.sets[members] = self.averaged(effect**2, ()).item() - smaller
        self.variance, each = sum(self.sets.values()), range(len(groups))
        self.first = [self.sets[g,] for g in each]
        self.total = [sum(value for members, value in self.sets.items() if g in members) for g in each]
        self.shapley = [sum(value / len(members) for members, value in self.sets.items() if g in members) for g in each]
        self.second = [[self.sets.get((i, j), 0) for j in each] for i in each]

    def averaged(self, values, kept):
        for j, weights in enumerate(self.weights):
            if j not in kept and values.shape[j] > 1:
                values = np.average(values, axis=j, weights=weights, keepdims=True)
        return values


def fit(estimator, laws, groups=None):
    inputs = as_inputs(laws, groups)
    x = sobol_points(inputs, 0, 0, 128)
    a, b, c = ((x[:, :3] - x[:, :3].mean(axis=0)) / x[:, :3].std(axis=0)).T
    ((_, posterior),) = estimator.fit_runs(Runs.of(inputs, x, a + b * c / 2 + a * b * c / 3 + x[:, -1])).posterior.parts
    return posterior.expansion, inputs


class Sampled:
    """With the arguments of the analytic route."""

    @staticmethod
    def decompose(features, coefficients, inputs):
        return sampled.decompose(lambda x: features.evaluate(x) @ coefficients, inputs, 1e-9)

    @classmethod
    def set_variances(cls, features, coefficients, inputs):
        parts = cls.decompose(features, coefficients, inputs)
        return sampled.set_variances(lambda x: features.evaluate(x) @ coefficients, inputs, parts)

    @staticmethod
    def main_effects(features, coefficients, inputs, grids):
        return sampled.main_effects(lambda x: features.evaluate(x) @ coefficients, inputs, grids)


def compare(route, estimator, laws, tolerance, groups=None):
    expansion, inputs = fit(estimator, laws, groups)
    arguments, grid = (expansion.features, expansion.coefficients, inputs), OnGrid(expansion, laws, inputs)
    parts, sets = route.decompose(*arguments), route.set_variances(*arguments)
    close = {"atol": tolerance * grid.variance, "rtol": 0}
    for name in ("variance", "first", "total", "shapley"):
        np.testing.assert_allclose(getattr(parts, name)[0], getattr(grid, name), err_msg=name, **close)
    np.testing.assert_allclose(np.triu(parts.second[0], 1), grid.second, **close)
    np.testing.assert_array_equal(parts.second[0], parts.second[0].T)
    np.testing.assert_allclose([sets.get(members, 0) for members in grid.sets], list(grid.sets.values()), **close)
    assert parts.mean[0] == pytest.approx(grid.mean, abs=tolerance)
    for j, effect in enumerate(route.main_effects(*arguments, list(grid.nodes))):
        gaps = effect[0] - grid.averaged(grid.values, [j]).ravel()
        assert np.sqrt(grid.weights[j] @ gaps**2) < 5 * tolerance


PRODUCTS = {
    "exp": surrogate.SparseWeightELM(n_features=150),
    "exp with links": surrogate.RVFL(n_features=40, activation="exp", sparsity=0.5),
    "sine with links": surrogate.RVFL(n_features=40, activation="sine", sparsity=0.5),
    "cosine": surrogate.RandomFourierFeatures(n_features=150),
    "pruned sines": surrogate.SparseRandomFeatures(n_features=100, scale=2, inputs_per_feature=3),
    "radial": surrogate.RadialELM(n_features=60),
    "matern": surrogate.KernelRidge(kernel="matern", length_scale=1, ridge=1e-3),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_products_under_uniform_normal_and_lognormal_inputs(name):
    compare(products, PRODUCTS[name], LAWS, 2e-3 if name == "matern" else 2e-4)


@pytest.mark.parametrize("groups", [None, {"pair": ["a", "e"]}])
@pytest.mark.parametrize("name", PRODUCTS)
def test_products_under_discrete_inputs_and_groups(name, groups):
    compare(products, PRODUCTS[name], MIXED, 2e-4 if name == "matern" else 5e-6, groups)


@pytest.mark.parametrize(("laws", "groups"), [(LAWS, None), (MIXED, None), (MIXED, {"pair": ["a", "e"]})])
def test_sampling(laws, groups):
    compare(Sampled, surrogate.RVFL(n_features=60, scale=1, ridge=1e-4), laws, 0.01, groups)


@pytest.mark.parametrize("ridge", [1e-8, 1e-12, 1e-16, 1e-20, 0.0])
def test_a_tiny_ridge_leaves_the_indices_right_or_says_otherwise(ridge):
    laws = dict.fromkeys("abc", stats.uniform())
    inputs = as_inputs(laws)
    x = sobol_points(inputs, 0, 0, 256)
    y = np.sin(6 * x[:, 0]) * x[:, 1] + np.abs(x[:, 2] - 0.3)
    expansion = (
        surrogate.ELM(inputs, n_features=100, scale=0.3, ridge=ridge).fit(x, y).fit_.posterior.parts[0][1].expansion
    )
    parts, grid = (
        products.decompose(expansion.features, expansion.coefficients, inputs),
        OnGrid(expansion, laws, inputs),
    )
    assert np.abs(parts.total[0] - grid.total).max() <= parts.imprecision[0] + 1e-5
    if ridge >= 1e-12:
        assert parts.imprecision[0] < 2e-4 * grid.variance


def test_shapley_effects_of_a_product_of_many_inputs():
    """Most of this variance lies in sets of eight or more inputs, beyond the first rule's nodes."""
    inputs = as_inputs([stats.uniform()] * 24)
    rates = np.append(6.0, np.full(23, 3.0))
    features = neurons(inputs.marginals, "cdf", "exp", rates[:, None], np.zeros(1))
    parts = products.decompose(features, np.ones((1, 1)), inputs)
    odd, usual = rates[:2] / 2 / np.tanh(rates[:2] / 2) - 1  # each factor's variance over its squared mean
    others = np.arange(24)
    effect = odd * np.sum(comb(23, others) * usual**others / (others + 1))
    assert parts.shapley[0, 0] / parts.variance[0] == pytest.approx(effect / ((1 + odd) * (1 + usual) ** 23 - 1))


@pytest.mark.parametrize("route", [products, Sampled])
def test_many_outputs_at_once_give_what_each_gives_alone(route, monkeypatch):
    monkeypatch.setattr(sampled, "_MOST_ROWS", 256)
    expansion, inputs = fit(surrogate.RandomFourierFeatures(n_features=20, length_scale=0.3), LAWS)
    coefficients = np.random.default_rng(0).standard_normal((20, 6))
    together = route.decompose(expansion.features, coefficients, inputs)
    alone = route.decompose(expansion.features, coefficients[:, [4]], inputs)
    np.testing.assert_allclose(shares(together)[4], shares(alone)[0], atol=1e-9)
    np.testing.assert_allclose(together.shapley[4], alone.shapley[0], atol=1e-9)


@pytest.mark.parametrize("count", [6, 120])
def test_the_sampled_route_owns_up_to_its_error(count):
    inputs, rng = as_inputs([stats.uniform()] * count), np.random.default_rng(0)
    weights = 3 * rng.standard_normal((count, 30)) * (rng.random((count, 30)) < 2 / np.arange(2, count + 2)[:, None])
    features = neurons(inputs.marginals, "cdf", "sine", weights, rng.uniform(0, 6, 30))
    arguments = (features, rng.standard_normal((30, 1)), inputs)
    exact, estimate = products.decompose(*arguments), Sampled.decompose(*arguments)
    error, claimed = np.abs(shares(exact) - shares(estimate)).max(), estimate.imprecision[0] / estimate.variance[0]
    assert claimed / 10 < error < claimed < 0.15


def test_any_function_can_be_sampled():
    parts = sampled.decompose(lambda x: x.max(axis=1, keepdims=True), as_inputs([stats.uniform()] * 2), 0.001)
    np.testing.assert_allclose(shares(parts)[0, :4], [0.4, 0.4, 0.6, 0.6], atol=0.002)
