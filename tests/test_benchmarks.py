"""The benchmark's figures are only as good as its references and its peers."""

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest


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


@pytest.mark.parametrize("peer", ["kriging", "chaospy_regression"])
def test_a_peer_solves_an_easy_case(benchmark_module, peer):
    functions = benchmark_module("functions")
    case = functions.Case(lambda x: x[:, 0] + 3 * x[:, 0] * x[:, 1], functions.cube(2, -1, 1))
    x = case.design(64, 0)
    found = getattr(benchmark_module("peers"), peer)(case, x, case.model(x))
    np.testing.assert_allclose(found, [[0.25, 0], [1, 0.75]], atol=1e-3)
