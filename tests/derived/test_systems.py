"""The chance that any of many values, or of several limits, is passed. The right ones are products of normal tails."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate import InputError

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")

INPUTS = dict.fromkeys("abc", stats.norm())
X = pd.DataFrame(stats.norm.ppf(stats.qmc.Sobol(3, rng=0).random(128)), columns=list("abc"))


def any_of(*scores):
    return 1 - np.prod(stats.norm.cdf(scores))


def is_close(estimate, truth):
    return estimate.reliable and estimate.low <= truth <= estimate.high and abs(estimate.value / truth - 1) < 0.05


@pytest.fixture(scope="module")
def frame():
    def model(a, b, c):
        return {"stress": [200 + 15 * a, 215 + 10 * b, 100 + 10 * c], "sag": 5 + c}

    limits = {"stress": {"above": 250}, "sag": {"above": 8.2}}
    return surrogate.analyze(model, INPUTS, runs=64, limits=limits, units={"stress": "MPa"})


def test_a_limit_on_a_vector_is_passed_if_any_value_passes(frame):
    chance = frame.probability(output="stress")
    assert is_close(chance, any_of(10 / 3, 3.5))
    assert chance.beta == pytest.approx(stats.norm.isf(any_of(10 / 3, 3.5)), abs=0.02)
    assert chance.beta_interval[0] < chance.beta < chance.beta_interval[1]
    assert not hasattr(frame.quantile(0.5, "sag"), "beta")


def test_the_likeliest_members(frame):
    found = frame.likeliest()
    assert list(found) == ["stress[0]", "stress[1]"]
    np.testing.assert_allclose([each.value for each in found.values()], stats.norm.sf([10 / 3, 3.5]), rtol=0.05)


def test_the_chance_that_any_limit_is_passed(frame):
    tails = stats.norm.sf([10 / 3, 3.5, 3.2])
    assert is_close(frame.probability(), any_of(10 / 3, 3.5, 3.2))
    np.testing.assert_allclose(frame.drivers().shapley, tails / tails.sum(), atol=0.05)
    assert is_close(frame.what_if({"a": 0.0}).probability(), any_of(3.5, 3.2))


def test_the_text_and_the_json_have_them_all(frame):
    text, facts = str(frame), frame.to_dict()
    for part in (
        "any value of stress above 250 MPa",
        "Likeliest to pass: stress[0]",
        "passing any limit",
        "index is 3.2",
    ):
        assert part in text
    assert [(each["output"], each["above"]) for each in facts["limits"]] == [("stress", 250), ("sag", 8.2)]
    assert list(facts["limits"][0]["likeliest"]) == ["stress[0]", "stress[1]"]
    assert facts["any_limit"]["value"] == frame.probability().value and facts["any_limit"]["beta"] > 2.9


@pytest.mark.parametrize(
    ("limits", "truth"),
    [
        ({"p_*": {"below": -1}}, any_of(1, 1.5)),
        ({"p_*": {"above": 1, "below": 2}}, 1 - np.prod(1 - np.diff(stats.norm.cdf([[1, 2], [0.5, 1.5]])))),
        ({"p_north": [{"below": -1}, {"above": 1}]}, 2 * stats.norm.sf(1)),
    ],
)
def test_patterns_sides_and_two_limits_on_one_output(limits, truth):
    y = {"p_north": X.a, "q": X.c, "p_south": X.b + 0.5}
    assert is_close(surrogate.analyze_data(X, y, INPUTS, limits=limits).probability(), truth)


def test_a_pattern_that_matches_nothing_is_refused():
    with pytest.raises(InputError, match="no such output"):
        surrogate.analyze_data(X, {"p_north": X.a}, INPUTS, limits={"P_*": {"below": 0}})


def test_a_saved_surrogate_has_only_the_limits_on_many_values_that_it_was_fitted_with(frame, tmp_path):
    frame.surrogate.save(tmp_path / "frame.npz")
    loaded = surrogate.load(tmp_path / "frame.npz")
    assert is_close(
        surrogate.sobol_indices(loaded, limits={"stress": {"above": 250}}).probability(), any_of(10 / 3, 3.5)
    )
    with pytest.raises(InputError, match="needs the runs"):
        surrogate.sobol_indices(loaded, limits={"stress": {"below": 80}})
