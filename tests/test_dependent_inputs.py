"""Dependent inputs against quadrature and closed forms."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import surrogate
from surrogate import InputError, Joint
from surrogate.cli.main import main
from surrogate.inputs import as_inputs
from surrogate.inputs.copula import Copula
from surrogate.inputs.design import sobol_points
from surrogate.sensitivity import sampled

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
NORMALS = {"a": stats.norm(), "b": stats.norm(), "c": stats.norm(0, 2)}
SUM = Joint(NORMALS, {("b", "c"): 0.5})
SUM_INDICES = [[0.125, 0.5, 0.7813], [0.125, 0.0938, 0.375], [0.125, 0.2969, 0.5781]]


def three(result):
    return np.array([result.first_order, result.total_order, result.shapley])


def held(result, truth, slack=1e-4):
    low, high = np.stack([result.first_order_interval, result.total_order_interval, result.shapley_interval], axis=1)
    return bool(((low - slack <= truth) & (truth <= high + slack)).all())


def shares(model, inputs):
    inputs = as_inputs(inputs)
    parts = sampled.decompose(lambda x: model(x)[:, None], inputs, 0.001)
    return np.array([parts.first[0], parts.total[0], parts.shapley[0]]) / parts.variance


@pytest.fixture(scope="module")
def summed():
    return surrogate.analyze(lambda a, b, c: a + b + c, SUM, runs=48)


def test_a_sum_has_its_closed_form(summed):
    assert three(summed) == pytest.approx(np.array(SUM_INDICES), abs=0.001) and held(summed, SUM_INDICES)
    assert summed.reliable and summed.variance == pytest.approx(8, rel=1e-3)
    assert np.isnan(summed.second_order[1, 2]) and summed.second_order[0, 1] == pytest.approx(0, abs=1e-3)
    assert np.corrcoef(summed.x[~summed.chosen].T)[1, 2] == pytest.approx(0.5, abs=0.15)
    assert str(summed).splitlines()[2].split()[:2] == ["input", "Shapley"] and "b with c at 0.5" in str(summed)


def test_products_of_two_blocks():
    laws = [stats.norm(0, 4), stats.norm(0, 2), stats.norm(250, 200), stats.norm(400, 300)]
    joint = Joint(laws, {(0, 1): 0.3, ("x3", "x4"): -0.3})
    result = surrogate.analyze(lambda x: x[:, 0] * x[:, 2] + x[:, 1] * x[:, 3], joint, runs=64, vectorized=True)
    truth = [[0.5069, 0.3989, 0, 0], [0.492, 0.3, 0.192, 0.108], [0.5003, 0.3491, 0.0969, 0.0537]]
    assert three(result) == pytest.approx(np.array(truth), abs=0.003) and held(result, truth, 5e-4)


def test_the_sampler_on_ishigami():
    joint = Joint([stats.uniform(-np.pi, 2 * np.pi)] * 3, {(0, 2): 0.9})
    found = shares(lambda x: np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2, joint)
    truth = [[0.3074, 0.5774, 0.3199], [0.1027, 0.5774, 0.1152], [0.205, 0.5774, 0.2176]]
    assert found == pytest.approx(np.array(truth), abs=0.002)


def test_many_inputs_go_by_random_orders():
    """The squares of normals have the squared correlation, and by symmetry a block's members share alike."""
    joint = Joint([stats.norm()] * 9, {(i, j): 0.6 for i in range(6) for j in range(i)})
    block = 2 * (6 + 30 * 0.36)
    found = shares(lambda x: (x[:, :7] ** 2).sum(axis=1), joint)
    assert found[2] == pytest.approx(np.array([block / 6] * 6 + [2, 0, 0]) / (block + 2), abs=0.015)
    assert found[0, :6] == pytest.approx(2 * (1 + 5 * 0.36) ** 2 / (block + 2), abs=0.02) and not found[:, 7:].any()


def test_of_a_discrete_input_only_the_value_is_known():
    found = shares(lambda x: x[:, 1], Joint([stats.randint(0, 2), stats.norm()], {(0, 1): 0.8}))
    assert found[0, 0] == pytest.approx(0.64 * 2 / np.pi, abs=0.01) and found[1, 1] == pytest.approx(
        1 - found[0, 0], abs=0.01
    )


def test_whole_blocks_are_analytic():
    result = surrogate.analyze(lambda a, b, c: a * b * c + a, SUM, runs=48, groups={"pair": ["b", "c"]})
    assert result.route == "analytic"  # bc has the mean 1 and the variance 5
    assert three(result) == pytest.approx(np.array([[4, 0], [9, 5], [6.5, 2.5]]) / 9, abs=2e-4)


def test_decisions_respect_the_dependence(summed):
    assert summed.quantile(0.99).value == pytest.approx(stats.norm.ppf(0.99) * np.sqrt(8), abs=0.03)
    assert summed.probability(above=10).value == pytest.approx(stats.norm.sf(10 / np.sqrt(8)), rel=0.05)
    assert summed.sample(4000)[["b", "c"]].corr().iloc[0, 1] == pytest.approx(0.5, abs=0.04)
    known = summed.what_if({"b": 1})  # c then has the mean 1 and the variance 3
    assert (known.mean, known.variance) == pytest.approx((2, 4), abs=0.01) and known.reliable
    assert summed.what_if({"c": stats.norm(0, 1)}).variance == pytest.approx(4, rel=0.01)
    b = summed.main_effects().query("input == 'b'")
    assert b["mean"].to_numpy() == pytest.approx(2 * b.value.to_numpy(), abs=0.03)


def test_an_ignored_input_has_a_share_and_can_be_fixed_and_a_twin_cannot(tmp_path):
    inputs = Joint(dict.fromkeys("abcd", stats.norm()), {("a", "b"): 0.998, ("c", "d"): 0.8})
    result = surrogate.analyze(lambda a, b, c, d: a + b + 2 * c, inputs, runs=48)
    assert result.shapley[3] == pytest.approx(0.16, abs=0.005) and result.total_order[0] < 0.001
    assert result.fixable() == ["d"] and "that the model ignores" in result.report(tmp_path / "r.html").read_text()


def test_a_study_resumes_and_a_surrogate_keeps_its_joint(tmp_path, summed):
    def model(a, b, c):
        return a + b + c

    surrogate.analyze(model, SUM, runs=32, directory=tmp_path)
    reordered = Joint({name: NORMALS[name] for name in "cab"}, {("c", "b"): 0.5})
    resumed = surrogate.analyze(model, reordered, runs=48, directory=tmp_path)
    assert resumed.reused == 32 and not resumed.notes
    assert three(resumed)[:, [1, 2, 0]] == pytest.approx(three(summed), abs=0.001)
    summed.surrogate.save(tmp_path / "s.npz")
    assert three(surrogate.sobol_indices(surrogate.load(tmp_path / "s.npz"))) == pytest.approx(three(summed))
    edited = surrogate.analyze(model, NORMALS, runs=48, directory=tmp_path)
    assert edited.reused == 48 and edited.total_order == pytest.approx([1 / 6, 1 / 6, 2 / 3], abs=0.001)


def forms():
    covariance = np.array([[1.0, 0, 0], [0, 1, 1], [0, 1, 4]])
    matrix = pd.DataFrame([[1, 0.5], [0.5, 1]], ["c", "b"], ["c", "b"])
    yield lambda: Joint(NORMALS, matrix)
    yield lambda: Joint(NORMALS, rank_correlation=6 / np.pi * np.arcsin(matrix / 2))
    yield lambda: Joint(list(NORMALS.values()), [[1, 0, 0], [0, 1, 0.5], [0, 0.5, 1]])
    yield lambda: {"a": stats.norm()} | Joint({"b": stats.norm(), "c": stats.norm(0, 2)}, matrix)
    yield lambda: {"a": stats.norm(), ("b", "c"): stats.multivariate_normal([0, 0], covariance[1:, 1:])}
    yield lambda: stats.multivariate_normal([0, 0, 0], covariance)
    yield lambda: pytest.importorskip("chaospy").MvNormal([0, 0, 0], covariance)
    yield lambda: (cp := pytest.importorskip("chaospy")).Nataf(
        cp.J(cp.Normal(), cp.Normal(), cp.Normal(0, 2)), np.array([[1, 0, 0], [0, 1, 0.5], [0, 0.5, 1]])
    )
    yield lambda: (ot := pytest.importorskip("openturns")).Normal([0, 0, 0], ot.CovarianceMatrix(covariance))


@pytest.mark.parametrize("form", list(forms()))
def test_every_form_declares_the_same_distribution(form):
    assert sobol_points(as_inputs(form()), 0, 0, 64) == pytest.approx(sobol_points(SUM.inputs, 0, 0, 64), abs=1e-5)


def test_a_copula_that_is_not_gaussian_keeps_its_tail():
    ot = pytest.importorskip("openturns")
    x = sobol_points(as_inputs(ot.JointDistribution([ot.Uniform(0, 1)] * 2, ot.ClaytonCopula(3))), 0, 0, 8192)
    assert (x < 0.1).all(axis=1).mean() == pytest.approx((2 * 0.1**-3 - 1) ** (-1 / 3), abs=0.004)
    assert (x > 0.9).all(axis=1).mean() == pytest.approx(-0.8 + (2 * 0.9**-3 - 1) ** (-1 / 3), abs=0.004)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.lists(st.booleans(), min_size=3, max_size=3))
def test_drawing_some_again_keeps_a_mixture_as_it_is(seed, moved):
    rng = np.random.default_rng(seed)
    roots = rng.normal(0, 0.5, (3, 3, 3))
    copula = Copula((0, 1, 2), rng.dirichlet([3] * 3), rng.normal(size=(3, 3)), roots @ roots.mT + 0.02 * np.eye(3))
    fresh, again = rng.standard_normal((2, 20_000, 3))
    latent = copula.redrawn(copula.redrawn(fresh, fresh, np.ones(3, bool)), again, np.array(moved))
    squares = copula.covariances + copula.means[:, :, None] * copula.means[:, None]
    assert latent.T @ latent / len(latent) == pytest.approx(np.tensordot(copula.weights, squares, 1), abs=0.15)
    assert stats.kstest(copula.scores(1, latent[:, 1]), "norm").statistic < 0.02


def funnel(rows):
    """b's spread grows with a, so they are dependent without being correlated."""
    rng = np.random.default_rng(0)
    a = rng.uniform(0.2, 1, rows)
    return pd.DataFrame({"a": a, "b": a * rng.uniform(-1, 1, rows), "c": rng.normal(size=rows)})


def test_a_tables_dependence_is_learned():
    x = funnel(600)
    result = surrogate.analyze_data(x, x.b**2 + 0.1 * x.c)
    squares, fourths = stats.uniform(0.2, 0.8).moment(2), stats.uniform(0.2, 0.8).moment(4)
    of_a, of_b = (fourths - squares**2) / 9, fourths / 5 - squares**2 / 9
    truth = np.array([[of_a, of_b, 0.01], [0, of_b - of_a, 0.01], [of_a / 2, of_b - of_a / 2, 0.01]]) / (of_b + 0.01)
    assert three(result) == pytest.approx(truth, abs=0.05) and held(result, truth)
    assert "'a' and 'b' depend on each other" in " ".join(result.warnings)


def test_declared_independent_inputs_say_which_population_they_describe():
    x = sobol_points(Joint([stats.norm()] * 2, {(0, 1): -0.7}).inputs, 0, 0, 128)
    warning = " ".join(surrogate.analyze_data(x, x.sum(axis=1), [stats.norm()] * 2).warnings)
    assert (
        "describes the declared inputs, under which 'y' has an sd of 1.414; in the table's rows it has 0.77" in warning
    )
    assert not surrogate.analyze_data(x, x.sum(axis=1), Joint([stats.norm()] * 2, {(0, 1): -0.7})).warnings


def test_the_fatigue_table(outside, capsys):
    assert main(["fit", str(outside("data/stress.csv")), "--output", "delta_sig", "--json"]) == 0
    low, high = np.array(json.loads(capsys.readouterr().out)["first_order_interval"])
    assert (low <= [0.036, 0.497, 0.109, 0.278]).all() and (high >= [0.036, 0.497, 0.109, 0.278]).all()


def test_a_study_file_with_correlations_draws_and_measurements(tmp_path, capsys):
    rng = np.random.default_rng(0)
    draws = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, -0.5], [-0.5, 1]], 2000), columns=["p", "q"])
    draws.to_csv(tmp_path / "draws.csv", sep=";", decimal=",")
    pd.DataFrame({"site": "x", "Bolts": rng.integers(0, 4, 1000)}).to_csv(tmp_path / "measured.csv", index=False)
    (tmp_path / "model.py").write_text("def f(p, q, a, b, bolts):\n    return p + q + a + b + [0, 1, 2, 3][bolts]\n")
    (tmp_path / "study.toml").write_text("""
runs = 48
model = { python = "model.py:f" }
joint = { file = "draws.csv" }
[inputs]
p = { label = "Permeability" }
a = { distribution = "normal", mean = 0, sd = 1 }
b = { distribution = "normal", mean = 0, sd = 1 }
bolts = { distribution = "measured", file = "measured.csv" }
[[correlation]]
inputs = ["a", "b"]
value = 0.5
""")
    for reused in (0, 48):
        assert main(["run", str(tmp_path / "study.toml"), "--json"]) == 0
        found = json.loads(capsys.readouterr().out)
        assert found["shapley"] == pytest.approx(np.array([0.5, 0.5, 1.5, 1.5, 1.25]) / 5.25, abs=0.02)
        assert (found["reused"], found["failed"], found["notes"]) == (reused, 0, [])


def test_few_measurements_give_runs_between_them_and_wide_intervals():
    values = np.random.default_rng(0).normal(10, 1, 12)
    result = surrogate.analyze(lambda a, b: a + b, {"a": surrogate.Measured(values), "b": stats.norm()}, runs=32)
    assert (
        len(np.unique(result.x[:, 0])) > 24
        and values.min() <= result.x[:, 0].min() <= result.x[:, 0].max() <= values.max()
    )
    assert not result.reliable and held(result, 0.5)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"correlation": {("a", "b"): 0.9, ("b", "c"): 0.9, ("c", "d"): 0.1}}, "among 'a', 'b', 'c' cannot all hold"),
        ({"correlation": {("a", "z"): 0.5}}, "'z', which is no input"),
        ({"correlation": {("a", "b"): 0.5, ("b", "a"): 0.5}}, "'b' and 'a' is given twice"),
        ({"correlation": {("a", "b"): 0.5}, "rank_correlation": {("a", "b"): 0.5}}, "given twice"),
        *(({"correlation": {("a", "b"): value}}, "between -1 and 1") for value in (1, -1.2, np.nan, "0.5")),
        ({"correlation": {("a", "kind"): 0.5}}, "'kind' is a category"),
        ({"correlation": {("a", "a"): 0.5}}, "two different inputs"),
        ({"correlation": {"a": 0.5}}, "for a pair of inputs"),
        ({"correlation": pd.DataFrame([[1, 0.5], [0.4, 1]], ["a", "b"], ["a", "b"])}, "not symmetric"),
        ({"correlation": pd.DataFrame([[4, 0.5], [0.5, 1]], ["a", "b"], ["a", "b"])}, "diagonal for 'a'"),
        ({"correlation": np.eye(2)}, "no input"),
    ],
)
def test_bad_correlations_are_named(arguments, named):
    with pytest.raises(InputError, match=named):
        Joint(dict.fromkeys("abcd", stats.norm()) | {"kind": surrogate.Categorical(["u", "v"])}, **arguments)
