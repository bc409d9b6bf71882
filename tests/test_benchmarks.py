"""The benchmark's figures are only as good as its references and its peers."""

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from surrogate.derived.expression import parse
from surrogate.derived.values import Value


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module


def test_sampled_references_match_a_closed_form(benchmark_module):
    reference, case = benchmark_module("reference"), benchmark_module("functions").CASES["sulfur"]
    np.testing.assert_allclose(reference.pick_and_freeze(case, 2**16, 0), reference.reference("sulfur"), atol=0.01)


def test_the_standard_functions_have_their_known_indices(benchmark_module, outside):
    known = json.loads(outside("yardstick/truth.json").read_text())
    for name, case in benchmark_module("functions").STANDARD.items():
        found = benchmark_module("reference").pick_and_freeze(case, 2**13, 0)
        np.testing.assert_allclose(found[1], known[name]["total_order"], atol=0.02 if name == "sulfur" else 0.005)


@pytest.mark.parametrize("peer", ["kriging", "robust_kriging", "chaospy_regression"])
def test_a_peer_solves_an_easy_case(benchmark_module, peer):
    if peer == "robust_kriging":
        pytest.importorskip("pylibkriging")
    functions = benchmark_module("functions")
    case = functions.Case(lambda x: x[:, 0] + 3 * x[:, 0] * x[:, 1], functions.cube(2, -1, 1))
    x = case.design(64, 0)
    found = getattr(benchmark_module("peers"), peer)(case, x, case.model(x))
    np.testing.assert_allclose(found, [[0.25, 0], [1, 0.75]], atol=1e-3)


@pytest.mark.parametrize("peer", ["kriging", "sparse_chaos"])
def test_a_peer_weighs_an_integer_input_by_its_levels(benchmark_module, peer):
    if peer == "sparse_chaos":
        pytest.importorskip("openturns")
    case = benchmark_module("functions").Case(lambda x: x[:, 0] + x[:, 1], [stats.randint(0, 17), stats.uniform(0, 12)])
    x = case.design(32, 0)
    found = getattr(benchmark_module("peers"), peer)(case, x, case.model(x))
    np.testing.assert_allclose(found, [[2 / 3, 1 / 3]] * 2, atol=3e-4)


@pytest.mark.parametrize("package", [None, "spotpy", "cantera"])
def test_every_simulator_is_finite_and_treats_each_row_alone(benchmark_module, package):
    if package:
        pytest.importorskip(package)
    simulators = benchmark_module("simulators")
    for name, case in simulators.SIMULATORS.items():
        if simulators.THIRD_PARTY.get(name) == package:
            x = case.design(8 if package else 256, 0)
            given, y = x.copy(), case.model(x)
            assert y.shape == (len(x),) and np.isfinite(y).all() and y.std() > 0, name
            np.testing.assert_array_equal(x, given, err_msg=name)
            np.testing.assert_allclose(case.model(x[3:4]), y[3:4], rtol=1e-8, err_msg=name)


def test_the_stored_indices_are_those_of_the_simulators(benchmark_module):
    simulators, reference = benchmark_module("simulators"), benchmark_module("reference")
    for name, case in simulators.SIMULATORS.items():
        assert reference.reference(name).shape == (2, len(case.inputs)), name
        assert reference.reference_error(name) <= 1e-3, name
        if name not in simulators.THIRD_PARTY:
            found = reference.pick_and_freeze(case, 2**12, 0)
            np.testing.assert_allclose(found, reference.reference(name), atol=0.05, err_msg=name)


def test_each_reduced_simulator_s_text_is_its_numpy_reduction(benchmark_module):
    for name, simulator in benchmark_module("simulators.reduced").REDUCED.items():
        y = simulator.raw.model(simulator.raw.design(64, 0))
        found = parse(simulator.text).evaluate({"y": Value(y)}).array
        np.testing.assert_allclose(found, simulator.reduce(y), atol=1e-10, err_msg=name)


def test_the_importance_sampler_finds_two_failure_modes(benchmark_module):
    found, error = benchmark_module("systems").tail_by_importance(
        lambda x: x.max(axis=1) - 3, [stats.norm()] * 2, 20_000
    )
    assert found == pytest.approx(1 - stats.norm.cdf(3) ** 2, abs=3 * error) and error < 0.03 * found


def test_the_vectorised_hymod_is_spotpys(benchmark_module):
    pytest.importorskip("spotpy")
    water = benchmark_module("simulators.water")
    x = water.hymod.design(16, 0)
    np.testing.assert_allclose(water.vectorised_hymod.model(x), water.hymod.model(x), rtol=1e-9)


@pytest.mark.parametrize("controlled", [False, True])
def test_the_simulators_estimator_finds_a_closed_form_within_its_error(benchmark_module, controlled):
    functions, estimator = benchmark_module("functions"), benchmark_module("simulators.write_indices")
    case = functions.Case(lambda x: x[:, 0] + 3 * x[:, 0] * x[:, 1], functions.cube(2, -1, 1))
    found, errors, _ = estimator.pick_and_freeze(case, 0, (lambda x: x[:, 0]) if controlled else None)
    truth = np.array([[0.25, 0], [1, 0.75]]) - controlled * np.array([1, 0])
    assert (np.abs(found - truth) <= 4 * errors + 1e-9).all()


def test_the_brute_force_finds_closed_forms_under_dependence(benchmark_module):
    class Sum:
        scored = {"y": 0}

        def mean(self, x):
            return x @ [1, 2]

        def run(self, x, rng):
            return self.mean(x) + rng.standard_normal(len(x))

    normals, correlation = {"a": stats.norm(), "b": stats.norm()}, np.array([[1, 0.5], [0.5, 1]])
    truth = benchmark_module("crossing.inputs").TrueInputs(normals, np.zeros(2), correlation)
    reference = benchmark_module("crossing.brute_force").BruteForce(truth, Sum(), np.random.default_rng(0))
    indices = reference.indices("y", with_noise=True)
    # Of a variance of 8, a explains 4 alone and 3/4 once b is known.
    known = {("first_order", "a"): 4, ("total_order", "a"): 0.75, ("shapley", "a"): 2.375, ("total_order", "seed"): 1}
    for key, variance in known.items():
        assert indices[key] == pytest.approx(variance / 8, abs=0.005), key
    # Given a = 1, the output is normal with mean 2 and variance 4.
    given = reference.under(truth.fixed("a", 1))
    assert given.quantile("y", 0.9) == pytest.approx(stats.norm(2, 2).ppf(0.9), abs=0.03)
    assert given.probability("y", below=0) == pytest.approx(stats.norm.cdf(-1), abs=0.003)


def test_reliable_intervals_hold_where_features_cross(benchmark_module, monkeypatch):
    """Each kind of input and of output once, on smaller studies than the benchmark's. What-ifs are the slow part."""
    crossed, outputs = benchmark_module("crossed"), benchmark_module("crossing.outputs")
    monkeypatch.setattr(benchmark_module("crossing.inputs"), "DRAWS", 1000)
    monkeypatch.setattr(outputs.Series, "times", np.array([0.4, 2.4]))
    monkeypatch.setattr(outputs.Series, "scored", {"y[0]": 0, "y[1]": 1})
    for kind, runs in ((outputs.Scalar, 48), (outputs.Series, 48), (outputs.Stochastic, 96), (outputs.Derived, 48)):
        monkeypatch.setattr(kind, "runs", runs)
    monkeypatch.setattr(outputs.Counts, "rows", 400)
    quick = ["indices", "quantile", "probability"]
    trials = {
        crossed.Trial("independent", "series", 0): crossed.QUESTIONS,
        crossed.Trial("correlated", "stochastic", 0): quick,
        crossed.Trial("draws", "scalar", 0): quick,
        crossed.Trial("table", "counts", 0): quick,
        crossed.Trial("independent", "derived", 0): quick,
    }
    assert {trial.inputs for trial in trials} == set(crossed.INPUTS)
    assert {trial.output for trial in trials} == set(crossed.OUTPUTS)
    found = [trial.answers(questions) for trial, questions in trials.items()]
    by_trial = [[answer for own in answers.values() for answer in own] for answers in found]
    by_question = [[answer for answers in found for answer in answers.get(name, ())] for name in crossed.QUESTIONS]
    whole = crossed.Tally.of([answer for answers in by_trial for answer in answers])
    assert whole.passes and whole.reliable >= whole.asked / 2, whole
    for tally in map(crossed.Tally.of, by_trial + by_question):
        # The intervals of one fit miss together, so 90% can only be asked of all fits at once.
        assert tally.reliable >= 3 and tally.held >= 2 / 3 * tally.reliable, tally
