"""A what-if finds its indices only when they are asked for, and is then like any other result."""

import pickle
import warnings

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate.errors import UnreliableResultWarning

TIMES = np.linspace(1, 2, 14)
INPUTS = surrogate.Joint(dict.fromkeys("abc", stats.norm()), {("a", "b"): 0.5})


@pytest.fixture(scope="module")
def result():
    def model(a, b, c):
        return {"T": a + b + c * TIMES, "F": a + c * np.arange(1, 7).reshape(2, 3)}

    return surrogate.analyze(model, INPUTS, runs=32)


def test_probabilities_quantiles_and_samples_need_no_indices(result, monkeypatch):
    monkeypatch.setattr(
        "surrogate.assessment.assessment.estimate_indices", lambda *_: pytest.fail("the indices were computed")
    )
    changed = result.what_if({"c": stats.norm(0, 0.5)})
    truth = stats.norm.sf(1, 0, np.sqrt(3 + (TIMES / 2) ** 2))
    along = changed.probability(above=1, output="T")
    assert ((along.low <= truth) & (truth <= along.high) & (along.high - along.low < 0.06)).all()
    assert changed["T[0]"].probability(above=1).value == pytest.approx(truth[0], abs=0.005)
    assert changed["F"].quantile(0.5).value == pytest.approx(np.zeros((2, 3)), abs=0.02)
    assert changed.what_if({"c": 0}).sample(500)["T[0]"].var() == pytest.approx(3, rel=0.2)


def test_its_indices_and_answers_do_not_depend_on_the_order_of_asking(result):
    changes = {"c": stats.norm(0, 0.5)}
    first, second = result.what_if(changes), pickle.loads(pickle.dumps(result.what_if(changes)))
    before, field = first.probability(above=1, output="T[3]"), first["F"]
    assert field.total_order.shape == (2, 3, 3) and field.total_order[1, 2, 2] == pytest.approx(0.9, abs=0.02)
    assert second.aggregated.reliable and second.notes == first.notes != []
    np.testing.assert_array_equal(first.total_order, second.total_order)
    assert second.probability(above=1, output="T[3]").numbers == before.numbers


def test_it_warns_at_once_beyond_the_runs_and_of_wide_indices_when_they_are_read(result):
    with pytest.warns(UnreliableResultWarning, match="beyond the runs"):
        result.what_if({"c": 6})
    x = np.random.default_rng(0).random((64, 2))
    with warnings.catch_warnings(action="ignore"):
        rough = surrogate.analyze_data(x, np.sin(40 * x.prod(axis=1)), [stats.uniform()] * 2, method="elm")
    with warnings.catch_warnings(action="error"):
        changed = rough.what_if({"x1": stats.uniform(0.2, 0.6)})
    with pytest.warns(UnreliableResultWarning):
        assert not changed.reliable
