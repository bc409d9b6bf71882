"""What-ifs that change the dependence, against the variance of a sum."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate import InputError, Joint

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
NORMALS = dict.fromkeys("abc", stats.norm())
PAIR = Joint(dict.fromkeys("ba", stats.norm()), {("a", "b"): -0.3})


@pytest.fixture(scope="module")
def result():
    """Its variance is 14 + 4 ρ(a, b) + 6 ρ(a, c) + 12 ρ(b, c)."""
    return surrogate.analyze(lambda a, b, c: a + 2 * b + 3 * c, Joint(NORMALS, {("b", "c"): 0.5}), runs=32)


@pytest.mark.parametrize(
    ("changes", "variance"),
    [
        (Joint(NORMALS, {("a", "c"): 0.5}), 17),
        (Joint(NORMALS), 14),
        (stats.multivariate_normal(np.zeros(3), [[1, 0.25, 0], [0.25, 1, 0], [0, 0, 1]]), 15),
        (PAIR, 18.8),
        ({("b", "c"): stats.multivariate_normal([0, 0], [[1, 0.1], [0.1, 0.25]])}, 1 + 4 + 2.25 + 1.2),
        ({**PAIR, "c": 0}, 1 + 4 * 0.75 - 1.2),
    ],
)
def test_a_joint_replaces_the_dependence_among_its_inputs(result, changes, variance):
    changed = result.what_if(changes)
    assert changed.variance == pytest.approx(variance, rel=0.005) and "what would be if" in changed.notes[0]


def test_draws_of_some_inputs_leave_the_others_tied_to_them(result):
    """b is a's size plus noise, which takes a mixture. c keeps its correlation with b's normal score."""
    rng = np.random.default_rng(0)
    a = rng.normal(size=200)
    draws = pd.DataFrame({"a": a, "b": np.abs(a) - 1 + 0.2 * rng.normal(size=200)})
    sample = result.what_if(Joint.from_sample(draws)).sample(4000)
    assert sample.b.corr(sample.a.abs()) == pytest.approx(draws.b.corr(draws.a.abs()), abs=0.04)
    assert sample.b.corr(sample.c, method="spearman") == pytest.approx(6 / np.pi * np.arcsin(0.25), abs=0.04)
    assert sample.c.std() == pytest.approx(1, abs=0.04)


def test_a_category_keeps_its_dependence_whatever_the_order_of_its_labels():
    inputs = {"kind": surrogate.Categorical(["wet", "dry"]), "t": stats.norm()}
    fitted = surrogate.analyze(lambda kind, t: t + (kind == "wet"), inputs, runs=32, method="elm")
    t = np.random.default_rng(0).normal(size=60)
    sample = fitted.what_if(Joint.from_sample({"t": t, "kind": np.where(t > 0, "wet", "dry")})).sample(1000)
    assert ((sample.kind == "wet") == (sample.t > 0)).mean() > 0.85


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (Joint(dict.fromkeys("ab", stats.norm()), {("a", "b"): 0.95}), "outside the new Joint keep their correlations"),
        (Joint([stats.norm()] * 2), "2 variables without names, for 3 inputs"),
        (Joint(dict.fromkeys("az", stats.norm())), "no input is named 'z'"),
        ({("a", "b"): PAIR, "a": 1}, "changes 'a' twice"),
    ],
)
def test_a_joint_that_does_not_fit_is_refused(result, changes, said):
    with pytest.raises(InputError, match=said):
        result.what_if(changes)
