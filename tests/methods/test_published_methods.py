import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

import surrogate
from surrogate import ELM, RVFL, InputError, KernelRidge, RandomFourierFeatures, SparseRandomFeatures, SparseWeightELM
from surrogate.assessment.assessment import assess
from surrogate.assessment.folds import folds
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points
from surrogate.methods.published import random_basis
from surrogate.methods.registry import METHODS, as_estimator

PUBLISHED = [name for name in METHODS if name != "auto"]
CUBE = as_inputs(dict.fromkeys("abcd", stats.uniform()))
X = sobol_points(CUBE, 0, 0, 128)
Y = X[:, 0] * X[:, 1] + X[:, 1] * X[:, 2] * X[:, 3] + X[:, 3]


def route(estimator):
    return assess(estimator.fit_).route


def decomposed(estimator):
    return route(estimator).parts


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_borehole_with_512_runs(name):
    ranges = [(63070, 115600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12045)]
    laws = [stats.norm(0.1, 0.0161812), stats.lognorm(1.0056, scale=np.exp(7.71))]
    inputs = as_inputs(laws + [stats.uniform(low, high - low) for low, high in ranges])

    def flow(x):
        rw, r, tu, hu, tl, hl, length, kw = x
        return 2 * np.pi * tu * (hu - hl) / (np.log(r / rw) * (1 + tu / tl) + 2 * length * tu / (rw**2 * kw))

    laws += [stats.uniform(low, high - low) for low, high in ranges]
    truth = stats.sobol_indices(func=flow, n=2**13, dists=laws, rng=0)
    x = sobol_points(inputs, 0, 0, 512)
    shares = np.ravel(decomposed(METHODS[name](inputs).fit(x, flow(x.T))).indices()[:2])
    np.testing.assert_allclose(shares, [*truth.first_order, *truth.total_order], atol=0.02)


@pytest.mark.parametrize("method", [SparseWeightELM, ELM, SparseRandomFeatures, RVFL])
def test_excluded_interactions_have_exactly_zero_variance(method):
    second = decomposed(method(CUBE, interactions=[("a", "b")]).fit(X, Y)).second[0]
    assert np.argwhere(np.triu(second, 1)).tolist() == [[0, 1]]
    assert not np.triu(decomposed(method(CUBE, max_order=1).fit(X, Y)).second[0], 1).any()
    for max_order in (2, 3):
        assert max(map(len, route(method(CUBE, max_order=max_order).fit(X, Y)).set_variances(0))) == max_order


@pytest.mark.parametrize("activation", ["exp", "sine", "cosine", "tanh", "sigmoid", "ReLU", np.arctan])
@pytest.mark.parametrize("method", [ELM, surrogate.TrainedNetwork])
def test_every_activation_fits(method, activation):
    fresh = sobol_points(CUBE, 1, 0, 64)
    estimator = method(CUBE, activation=activation, ridge=1e-4).fit(X, X[:, 0] * X[:, 1])
    assert estimator.score(fresh, fresh[:, 0] * fresh[:, 1]) > 0.97


@pytest.mark.parametrize("law", [stats.uniform(2, 1), stats.Uniform(a=2, b=3)])
def test_a_given_weight_law_is_taken_as_it_is(law):
    weights = as_estimator(ELM(CUBE, weight_law=law), CUBE, 0).fit(X, Y).features_.weights
    assert stats.kstest(weights.ravel(), stats.uniform(2, 1).cdf).pvalue > 1e-3


def test_a_chance_for_each_input_by_name():
    sparsity = {"d": 1, "a": 0, "b": 0.5, "c": 0.9}
    weights = SparseWeightELM(CUBE, n_features=2000, scale=1, sparsity=sparsity).fit(X, Y).features_.weights
    np.testing.assert_allclose((weights == 0).mean(axis=1), [0, 0.5, 0.9, 1], atol=0.03)


def test_validation_finds_that_an_additive_model_wants_sparse_weights():
    x = np.random.default_rng(0).random((150, 10))
    assert SparseWeightELM().fit(x, np.sin(3 * x).sum(axis=1)).settings_["sparsity"] >= 0.9


@pytest.mark.parametrize("options", [{"weight_law": stats.cauchy(0, 50)}, {"scale": 1e6}, {}])
def test_exponential_neurons_never_overflow(options):
    inputs = as_inputs([stats.lognorm(3), stats.uniform()])
    x = sobol_points(inputs, 0, 0, 64)
    with np.errstate(over="raise", invalid="raise"):
        estimator = ELM(inputs, **options).fit(x, np.log(x[:, 0]) + x[:, 1])
        assert np.isfinite(estimator.predict([[1e300, -1e300]])).all()
        assert np.isfinite(decomposed(estimator).indices().total).all()


@pytest.mark.parametrize("name", ["sw-elm", "rff", "krr", "rbf-elm"])
def test_the_order_of_labels_does_not_matter(name):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.random(60), "c": rng.choice(list("xyz"), 60)})
    y = x.a * x.c.map({"x": 0, "y": 1, "z": 3}) + 0.1 * rng.standard_normal(60)
    one, other = (
        METHODS[name]({"a": stats.uniform(), "c": surrogate.Categorical(list(labels))}).fit(x, y).predict(x)
        for labels in ("xyz", "zxy")
    )
    np.testing.assert_allclose(one, other, atol=0.03 if name == "rbf-elm" else 1e-5)  # its centres are drawn by code


@pytest.mark.parametrize("rows", [128, 512])  # fewer and more than the features
def test_basis_pursuit_meets_its_residual_bound_and_prunes(rows):
    x = sobol_points(CUBE, 0, 0, rows)
    y = np.sin(4 * x[:, 0]) * x[:, 1] + x[:, 2]
    options = {"n_features": 300, "scale": 3, "inputs_per_feature": 2, "residual": 0.05}
    estimator = SparseRandomFeatures(CUBE, **options).fit(x, y)
    assert np.std(estimator.predict(x) - y) / y.std() == pytest.approx(0.05, rel=1e-6)
    assert 8 < estimator.features_.count < 60
    pruned = SparseRandomFeatures(CUBE, n_kept=8, **options).fit(x, y)
    assert pruned.features_.count == 8 and pruned.score(x, y) > 0.95


@pytest.mark.parametrize("name", ["sw-elm", "srfe", "krr", "network"])
def test_a_series_of_outputs(name):
    times = np.linspace(0, 1, 40)
    y = np.outer(X[:, 0], np.cos(times)) + np.outer(X[:, 1] ** 2, times)
    assert np.abs(METHODS[name](CUBE).fit(X, y).predict(X) - y).max() < 0.02


@pytest.mark.parametrize("method", [ELM, KernelRidge])
def test_rows_beyond_memory_give_the_same_fit(method, monkeypatch):
    estimator = method(CUBE, n_features=40, ridge=1e-4, **{"scale" if method is ELM else "length_scale": 1})
    held = estimator.fit(X, Y).predict(X)
    monkeypatch.setattr(random_basis, "DENSE_CELLS", 0)
    monkeypatch.setattr("surrogate.features.base._BLOCK_CELLS", 1000)
    np.testing.assert_allclose(estimator.fit(X, Y).predict(X), held, atol=1e-6)
    assert estimator.features_.count == 40 and estimator.score(X, Y) > 0.99


def test_a_fold_of_the_network_knows_nothing_of_the_held_out_rows():
    """With a fold's outputs swapped among themselves, the scaling stays, and so must those rows' predictions."""
    network, held = surrogate.TrainedNetwork(CUBE, ridge=1e-3, steps=30), np.zeros(len(X), bool)
    order = np.argsort(X[:, 0])
    held[order] = next(folds(X[order], CUBE, 0))[1]
    spoilt = Y.copy()
    spoilt[held] = Y[held][::-1]
    clean, other = (network.fit(X, y).fit_.held_out[0, :, 0] for y in (Y, spoilt))
    np.testing.assert_allclose(clean[held], other[held], atol=1e-6)
    assert np.abs(clean - other)[~held].max() > 0.1


def test_features_serve_in_a_pipeline():
    assert make_pipeline(RandomFourierFeatures(), Ridge(1e-6)).fit(X, Y).score(X, Y) > 0.999
    inside = np.where(np.hypot(X[:, 0] - 0.5, X[:, 1] - 0.5) < 0.35, "in", "out")
    classifier = make_pipeline(RandomFourierFeatures(length_scale=0.3), LogisticRegression(C=100))
    assert classifier.fit(X[:, :2], inside).score(X[:, :2], inside) > 0.95
    frame = RandomFourierFeatures(n_features=7).set_output(transform="pandas").fit_transform(CUBE.to_frame(X))
    assert frame.shape == (128, 7)


def test_features_drawn_without_outputs_do_not_predict():
    with pytest.raises(NotFittedError, match="without outputs"):
        RandomFourierFeatures().fit(X).predict(X)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ELM(n_features=0), "n_features must be a whole number"),
        (ELM(n_features=10**6), "from 1 to 20,000"),
        (ELM(ridge=-1), "ridge must be"),
        (ELM(ridge=np.nan), "ridge must be"),
        (ELM(scale="wide"), "scale must be"),
        (ELM(activation="swish"), "one of exp"),
        (ELM(activation=np.log), "'log' must turn"),
        (ELM(activation=float), "must turn an array"),
        (ELM(weight_law="normal"), "SciPy distribution"),
        (ELM(weight_law=stats.norm(0, -1)), "SciPy distribution"),
        (ELM(input_map="log"), "input_map must be"),
        (SparseWeightELM(sparsity=1), "leaves no input"),
        (SparseWeightELM(sparsity=90), "from 0 to 1"),
        (SparseWeightELM(sparsity=[0.5, 0.5]), "each of the 4 inputs"),
        (SparseWeightELM(sparsity={"e": 0.5}), "no input is named 'e'"),
        (SparseWeightELM(interactions=[("a", "e")]), "no input is named 'e'"),
        (SparseRandomFeatures(residual=2), "residual must be"),
        (SparseRandomFeatures(inputs_per_feature=1.5), "inputs_per_feature must be"),
        (KernelRidge(kernel="cubic"), "one of gaussian"),
        (RandomFourierFeatures(length_scale=0), "length_scale must be"),
        (surrogate.TrainedNetwork(steps=0), "steps must be"),
    ],
)
def test_a_bad_option_is_refused_before_any_run(estimator, message):
    with pytest.raises(InputError, match=message):
        as_estimator(estimator, CUBE, 0)
