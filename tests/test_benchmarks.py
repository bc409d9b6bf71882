"""The benchmark's figures are only as good as its references and its peers."""

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy import stats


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
