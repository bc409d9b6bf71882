"""The default method's networks, and its output transform."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from surrogate import AdaptiveFeatures, Categorical, InputError, analyze, analyze_data
from surrogate.cli.main import main
from surrogate.features.networks import ACTIVATIONS, Embedding
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points
from surrogate.methods.default.training import Trainer

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = as_inputs({"a": stats.lognorm(0.3), "b": stats.uniform(1, 1), "c": stats.norm(), "d": stats.uniform()})
X = sobol_points(INPUTS, 0, 0, 96)


class ProductsAlone(AdaptiveFeatures):
    members = ()


def threshold_on_a_ratio(x):
    a, b, c, d = x.T
    return np.tanh(8 * (a / b + 0.2 * c - 0.7)) + d


def jansen(function, inputs=INPUTS):
    unit = stats.qmc.Sobol(2 * len(inputs), rng=1).random(2**15)
    a, b = inputs.from_unit(unit[:, ::2]), inputs.from_unit(unit[:, 1::2])
    at_a, at_b = function(a), function(b)
    mixed = np.array([function(np.where(np.isin(range(len(inputs)), g), b, a)) for g in inputs.groups.values()])
    variance = 2 * np.var([at_a, at_b])
    return np.array(
        [1 - np.mean((mixed - at_b) ** 2, axis=1) / variance, np.mean((mixed - at_a) ** 2, axis=1) / variance]
    )


def indices(result):
    return np.array([result.first_order, result.total_order])


def networks_of(result):
    return [
        each
        for each in getattr(result.surrogate.fit_.posterior.parts[0][1], "components", ())
        if hasattr(each, "networks")
    ]


@pytest.fixture(scope="module")
def result():
    return analyze_data(X, threshold_on_a_ratio(X), INPUTS)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_jacobian_is_that_of_finite_differences(activation):
    rng, embedding = np.random.default_rng(0), Embedding.of(INPUTS.marginals, range(4), True)
    network = Trainer(embedding, (4, 3, 2), (activation,) * 3, None, rng).network
    direction = rng.standard_normal(len(network.weights))
    ahead, behind = (replace(network, weights=network.weights + h * direction)(embedding(X)) for h in (1e-6, -1e-6))
    np.testing.assert_allclose(direction @ network.linearised(embedding(X))[1], (ahead - behind) / 2e-6, atol=1e-6)


def test_the_gradients_in_warped_inputs_are_those_of_finite_differences():
    rng, embedding = np.random.default_rng(0), Embedding.of(INPUTS.marginals, range(4), True)
    network = Trainer(embedding, (4, 3), ("ramp", "step"), None, rng).network
    network = replace(network, weights=rng.standard_normal(len(network.weights)) / 2)
    direction = np.append(0, rng.standard_normal(4))
    ahead, behind = (network(embedding(X) + h * direction[:, None]) for h in (1e-6, -1e-6))
    np.testing.assert_allclose(direction[1:] @ network.gradients(embedding(X)), (ahead - behind) / 2e-6, atol=1e-6)


def test_noise_is_smoothed_over_and_a_deterministic_model_is_met(result):
    y, noise = threshold_on_a_ratio(X), 0.15 * np.random.default_rng(0).standard_normal(len(X))
    noisy = AdaptiveFeatures(INPUTS).fit(X, y + noise)
    assert np.std(noisy.predict(X) - y) < 0.7 * noise.std()
    assert np.std(result.surrogate.predict(X) - y) < 0.3 * np.std(result.held_out - y)


def test_networks_fit_a_composition_far_better_than_products(result):
    fresh = sobol_points(INPUTS, 1, 0, 1024)
    products = ProductsAlone(INPUTS).fit(X, threshold_on_a_ratio(X))
    ours, theirs = (np.std(each.predict(fresh) - threshold_on_a_ratio(fresh)) for each in (result.surrogate, products))
    assert networks_of(result) and ours < theirs / 2


def test_the_indices_are_those_of_the_predictions_and_their_intervals_hold_the_truth(result):
    np.testing.assert_allclose(indices(result), jansen(result.surrogate.predict), atol=0.003)
    low, high = np.stack([result.first_order_interval, result.total_order_interval], axis=1)
    assert ((low <= (truth := jansen(threshold_on_a_ratio))) & (truth <= high)).all()
    assert result.shapley.sum() == pytest.approx(1) and result.interactions()[0][1] == pytest.approx(
        result.first_order.max()
    )


def test_the_route_is_analytic_only_where_sampling_hardly_moved_an_index(result):
    joined = result.surrogate.fit_.posterior.parts[0][1]
    analytic = joined.projection.expansion.decompose(INPUTS).plus(joined.lost.decompose(INPUTS), 0.5).indices()
    moved = np.abs(np.vstack(analytic[:2]) - indices(result)).max()
    assert (result.route == "analytic") == (moved <= result.surrogate.assessment_.estimates.above.largest()[0] / 10)


def test_an_exact_fit_trains_no_network():
    assert not networks_of(analyze_data(X, X[:, 0] * X[:, 1] + X[:, 2], INPUTS))


def test_imposed_structure_holds_in_the_networks_too():
    method = AdaptiveFeatures(interactions=[("a", "b", "c")])
    result = analyze_data(X, threshold_on_a_ratio(X), INPUTS, method=method)
    assert networks_of(result) and (result.second_order[3, :3] == 0).all()
    steps = np.subtract(*(result.surrogate.predict(np.column_stack([X[:, :3], np.full(96, d)])) for d in (0.9, 0.2)))
    assert np.ptp(steps) < 1e-9


def test_categories_groups_and_failed_runs():
    inputs = as_inputs({"a": stats.uniform(), "b": stats.uniform(), "c": Categorical(list("pqr"))}, {"ab": ["a", "b"]})

    def model(x):
        return np.tanh(8 * (x[:, 0] + x[:, 1] - 0.7 - 0.3 * x[:, 2]))

    x = sobol_points(inputs, 0, 0, 96)
    result = analyze_data(inputs.to_frame(x), np.where(np.arange(96) % 17, model(x), np.nan), inputs)
    assert networks_of(result) and result.failed == 6
    np.testing.assert_allclose(indices(result), jansen(model, inputs), atol=0.01)


def test_an_output_that_is_positive_over_decades_is_never_predicted_negative():
    def model(x):
        return 1e-3 + np.logaddexp(0, 12 * (x[:, 0] / x[:, 1] + 0.2 * x[:, 2] - 0.9)) * x[:, 3]

    fitted, fresh = AdaptiveFeatures(INPUTS).fit(X[:48], model(X[:48])), sobol_points(INPUTS, 1, 0, 4096)
    assert fitted.fit_.scaling.restore(fitted.fit_.posterior.mean(fresh)).min() < 0 < fitted.predict(fresh).min()


@pytest.mark.parametrize("transform", ["log", "none"])
def test_an_imposed_transform_leaves_the_indices_those_of_the_output(transform):
    def model(x):
        return x[:, 0] ** 2 / x[:, 1] * np.exp(0.3 * x[:, 2])

    result = analyze_data(X[:64], model(X[:64]), INPUTS, method=AdaptiveFeatures(transform=transform))
    np.testing.assert_allclose(indices(result), jansen(model), atol=0.01)
    assert (result.error < 1e-4) == (transform == "log")


def test_a_transform_that_cannot_work_is_refused():
    with pytest.raises(InputError, match="transform must be one of"):
        analyze(lambda **_: pytest.fail("no run may be spent"), INPUTS, method=AdaptiveFeatures(transform="sqrt"))
    with pytest.raises(InputError, match="needs positive outputs, and 'y' is -"):
        analyze_data(X, X[:, 2], INPUTS, method=AdaptiveFeatures(transform="log"))


def test_a_study_file_takes_the_transform(tmp_path, capfd):
    (tmp_path / "model.py").write_text("def f(a, b):\n    return a**3 / b**2\n")
    inputs = "".join(f'{name} = {{ distribution = "uniform", low = 1, high = 3 }}\n' for name in "ab")
    study = f'runs = 32\ntransform = "log"\n[model]\npython = "model.py:f"\n[inputs]\n{inputs}'
    (tmp_path / "study.toml").write_text(study)
    assert main(["run", str(tmp_path / "study.toml"), "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["error"] < 1e-4
    assert len(pd.read_csv(tmp_path / "study.results/runs.csv")) == 32 and list(tmp_path.glob("study.results/.fit-*"))
