import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from SALib import ProblemSpec
from SALib.analyze import sobol
from SALib.sample import latin
from SALib.sample import sobol as saltelli

import surrogate.salib
from surrogate.errors import InputError

matplotlib.use("agg")

PROBLEM = {"num_vars": 3, "names": ["a", "b", "c"], "bounds": [[-1, 1]] * 3}
X = latin.sample(dict(PROBLEM), 64, seed=1)
# The variances are 1/3 for a, 4/3 for b, and 1 for a with c.
FIRST, TOTAL = np.array([1, 4, 0]) / 8, np.array([4, 4, 3]) / 8


def model(x):
    return x[:, 0] + 2 * x[:, 1] + 3 * x[:, 0] * x[:, 2]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_on_salibs_own_sample_the_result_has_salibs_shape():
    x = saltelli.sample(dict(PROBLEM), 32, seed=1)
    ours, theirs = surrogate.salib.analyze(PROBLEM, x, model(x)), sobol.analyze(dict(PROBLEM), model(x), seed=1)
    assert list(ours) == list(theirs)
    for key in theirs:
        np.testing.assert_array_equal(np.isnan(ours[key]), np.isnan(theirs[key]))
    for one, other in zip(ours.to_df(), theirs.to_df(), strict=True):
        assert (list(one.index), list(one.columns)) == (list(other.index), list(other.columns))
    assert ours["S1"] == pytest.approx(FIRST, abs=0.005)
    assert ours["ST"] == pytest.approx(TOTAL, abs=0.005)
    assert ours["S2"][0, 2] == pytest.approx(3 / 8, abs=0.005)


@pytest.mark.parametrize("outputs", [["y"], ["y", "only c"]])
def test_a_problem_spec(outputs):
    spec = ProblemSpec(PROBLEM | {"outputs": outputs}).set_samples(X)
    spec.evaluate(lambda x: np.column_stack([model(x), x[:, 2]])[:, : len(outputs)])
    spec.analyze(surrogate.salib.analyze, seed=3)
    frames = spec.to_df() if len(outputs) == 1 else spec.to_df()[0]
    assert frames[0]["ST"].to_numpy() == pytest.approx(TOTAL, abs=0.005)
    assert np.size(spec.plot()) == 3 * len(outputs)
    assert len(spec.heatmap(index="ST").images) == 1
    assert "ST_conf" in str(spec)


@pytest.mark.parametrize(("groups", "names"), [(["g", "b", "g"], ["g", "b"]), (["g", "NA", "g"], ["g", "b"])])
def test_groups_get_one_row_each(groups, names):
    indices = surrogate.salib.analyze(PROBLEM | {"groups": groups}, X, model(X))
    assert list(indices.to_df()[1].index) == list(indices.result.to_frame().index) == names
    assert indices["S1"] == pytest.approx([0.5, 0.5], abs=0.005)
    assert len(indices.result.plot().axes[0].get_yticklabels()) == 2


def test_several_columns_give_a_result_for_each():
    indices = surrogate.salib.analyze(PROBLEM | {"outputs": ["y", "z"]}, X, np.column_stack([model(X), X[:, 2]]))
    assert indices["z"]["ST"] == pytest.approx([0, 0, 1], abs=0.005)


def test_salibs_options(capsys):
    y = model(X) + np.random.default_rng(0).normal(0, 0.05, len(X))
    y[5] = np.nan
    usual = surrogate.salib.analyze(PROBLEM, X, y)
    options = {"calc_second_order": False, "conf_level": 0.99, "print_to_console": True, "num_resamples": 5}
    other = surrogate.salib.analyze(PROBLEM, X, y, **options)
    assert usual.result.failed == 1
    assert list(other) == ["S1", "S1_conf", "ST", "ST_conf"]
    assert other["ST_conf"] / usual["ST_conf"] == pytest.approx(2.5758 / 1.96, rel=1e-3)
    assert "S1_conf" in capsys.readouterr().out


def test_a_call_without_the_samples_is_explained():
    with pytest.raises(InputError, match="X before Y"):
        surrogate.salib.analyze(PROBLEM, model(X))


def test_failure_codes_can_be_named():
    x = np.random.default_rng(0).random((32, 2))
    y = np.where(np.arange(32) < 2, -9999, x.sum(axis=1))
    problem = {"names": ["a", "b"], "bounds": [[0, 1]] * 2}
    assert surrogate.salib.analyze(problem, x, y, missing=[-9999]).result.failed == 2
