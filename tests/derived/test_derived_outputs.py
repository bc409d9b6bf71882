"""Derived outputs through the public calls, against closed forms and sampling of the model itself."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate import InputError
from surrogate.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")

INPUTS = dict.fromkeys("abc", stats.uniform())
X = pd.DataFrame(stats.qmc.Sobol(3, rng=0).random(32), columns=list("abc"))
# For the largest of three uniform numbers: Var = 3/80, E[max | a] = (2 + a³) / 3, and E Var[max | b, c] = 1/60.
FIRST, TOTAL = (1 / 7 - 1 / 16) / 9 / (3 / 80), (1 / 60) / (3 / 80)


def members(a, b, c):
    return {"stress": np.stack([a, -b, c], axis=-1)}


def largest(stress):
    return np.abs(stress).max(axis=-1)


def holds(estimate, truth):
    return estimate.reliable and estimate.low <= truth <= estimate.high


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("derived")
    options = {"runs": 48, "directory": directory, "limits": {"worst": {"above": 0.9}}, "units": {"worst": "MPa"}}
    return directory, surrogate.analyze(members, INPUTS, derived={"worst": "max(abs(stress))"}, **options)


@pytest.fixture(scope="module")
def table():
    return surrogate.analyze_data(X, members(**X), INPUTS)


def test_a_maximum_of_smooth_outputs_has_everything_that_an_output_has(study):
    worst = study[1]["worst"]
    assert worst.reliable
    np.testing.assert_allclose([worst.first_order, worst.total_order], [[FIRST] * 3, [TOTAL] * 3], atol=0.001)
    low, high = worst.total_order_interval
    assert (low < TOTAL).all() and (high > TOTAL).all() and (high - low < 0.01).all()
    assert holds(worst.quantile(0.5), 0.5 ** (1 / 3))
    assert holds(study[1].probability(), 1 - 0.9**3)
    np.testing.assert_allclose(study[1].drivers().shapley, 1 / 3, atol=0.03)
    assert holds(worst.what_if({"a": 0.2}).probability(above=0.7), 1 - 0.7**2)
    points = pd.DataFrame(np.random.default_rng(1).random((50, 3)), columns=list("abc"))
    np.testing.assert_allclose(study[1].surrogate.predict(points)[:, -1], points.max(axis=1), atol=1e-3)
    assert "worst [MPa]" in str(study[1]) and "computed from the fit of 'stress'" in str(study[1])


def test_a_study_remembers_its_texts_and_an_edit_of_them_costs_no_run(study):
    directory, first = study
    assert surrogate.Study(directory).result().output_names == first.output_names
    edited = surrogate.analyze(members, INPUTS, directory=directory, runs=48, derived={"sum": lambda a, b: a + b})
    assert (edited.reused, edited.output_names[-1]) == (48, "sum")
    assert any("stored limit is left out" in note for note in edited.notes)
    np.testing.assert_allclose(edited["sum"].total_order, [0.5, 0.5, 0], atol=1e-3)


def test_a_text_is_saved_and_survives_pickling(study, tmp_path):
    result = study[1]
    result.surrogate.save(tmp_path / "worst.npz")
    loaded = surrogate.load(tmp_path / "worst.npz")
    np.testing.assert_array_equal(loaded.predict(X), result.surrogate.predict(X))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).total_order, result.total_order)
    again = surrogate.sobol_indices(loaded)
    assert holds(again.quantile(0.5, "worst"), 0.5 ** (1 / 3))
    with pytest.raises(InputError, match="needs the runs"):
        again.derive({"twice": "2 * worst"})


def test_a_function_is_given_again_to_load(table, tmp_path):
    result = table.derive({"worst": lambda stress, a, factor=2: factor * largest(stress) + a})
    np.testing.assert_allclose(result.surrogate.predict(X)[:, -1], 2 * X.max(axis=1) + X.a, atol=1e-3)
    result.surrogate.save(path := tmp_path / "worst.npz")
    loaded = surrogate.load(path, derived={"worst": lambda stress, a: 2 * largest(stress) + a})
    np.testing.assert_allclose(loaded.predict(X), result.surrogate.predict(X))
    with pytest.raises(InputError, match="pass that again, as derived="):
        surrogate.load(path)
    with pytest.raises(InputError, match="has other values"):
        surrogate.load(path, derived={"worst": lambda stress, a: largest(stress) + a})


def test_a_derived_vector_and_a_chain(table):
    result = table.derive({"size": "abs(stress)", "least": "min(size)", "margin": lambda least: 1 - least})
    assert result.output_names[3:] == ["size[0]", "size[1]", "size[2]", "least", "margin"]
    np.testing.assert_allclose(result.y[:, -1], 1 - X.min(axis=1))
    assert "\nmargin: mean 0.75" in str(result)
    np.testing.assert_allclose(result.surrogate.predict(X / 2)[:, -1], 1 - X.min(axis=1) / 2, atol=1e-3)


@pytest.mark.parametrize(
    "for_one_run",
    [
        lambda stress: np.max(stress),
        lambda stress: max(stress),
        lambda stress: stress[0],
        lambda stress: stress.max(axis=0),
        lambda stress: stress / np.max(stress),
        lambda stress: stress[:, 0] - stress.mean(),
        lambda a: 1.0 if a > 0.5 else 0.0,
    ],
)
def test_a_function_for_one_run_is_refused_before_many_are_spent(for_one_run):
    with pytest.raises(InputError, match="axis=-1") as refusal:
        surrogate.analyze(members, INPUTS, derived={"worst": for_one_run})
    assert 1 <= len(refusal.value.x) <= 3


@pytest.mark.parametrize(
    ("derived", "message"),
    [
        ({"worst": "max(abs(stress)"}, "cannot read"),
        ({"a": "max(stress)"}, "has that name already"),
        ({"p": "q + 1", "q": "a"}, "not defined before it"),
        ({"p": "2 * seed"}, "is the seed"),
        ({"p": 3}, "must be a text"),
        ({"p": lambda *values: 0}, "parameters must name"),
        (["max(stress)"], "must be a dict"),
    ],
)
def test_a_bad_definition_costs_no_run(derived, message):
    def never(**inputs):
        pytest.fail("a run was spent")

    with pytest.raises(InputError, match=message):
        surrogate.analyze(never, INPUTS | {"seed": surrogate.Seed()}, derived=derived)


def test_an_unknown_name_costs_one_run():
    with pytest.raises(InputError, match="did you mean 'stress'") as refusal:
        surrogate.analyze(members, INPUTS, derived={"worst": "max(Stress)"})
    assert len(refusal.value.x) == 1


def test_a_run_that_lacks_a_member_has_no_maximum():
    y = members(**X)["stress"]
    y[3, 1], y[7, 0] = np.nan, -9999
    result = surrogate.analyze_data(X, {"s": y}, INPUTS, missing=[-9999], derived={"top": "max(s)"}, method="elm")
    assert np.flatnonzero(np.isnan(result.y[:, -1])).tolist() == [3, 7]


@pytest.mark.parametrize(
    ("reduce", "what"),
    [
        (lambda y: np.abs(y).max(axis=1), "the largest size of"),
        (lambda y: y.max(axis=1), "the maximum of"),
        (lambda y: np.ptp(y, axis=1).round(5), "the range of"),
    ],
)
@pytest.mark.parametrize("apart", [False, True])
def test_a_model_that_returns_its_own_reduction_gains_and_is_told(reduce, what, apart):
    y = members(**X)["stress"]
    outputs = dict(zip(["left", "middle", "right"], y.T, strict=True)) if apart else {"stress": y}
    fitted = surrogate.AdaptiveFeatures(max_order=1)  # which could never fit it directly
    result = surrogate.analyze_data(X, outputs | {"summary": reduce(y)}, INPUTS, method=fitted)
    assert any(f"'summary' is {what}" in note for note in result.notes)
    expected = reduce(members(**(X / 2))["stress"])
    np.testing.assert_allclose(result.surrogate.predict(X / 2)[:, -1], expected, atol=1e-3)


def test_an_output_that_only_happens_to_be_the_largest_is_no_maximum():
    result = surrogate.analyze_data(X, {"T": np.column_stack([X.a, X.b + 1.01]), "end": X.b + 1.01}, INPUTS)
    assert not result.notes


def test_the_direct_fit_wins_where_the_sources_are_rough():
    rough = np.sin(300 * X.b * X.c)
    result = surrogate.analyze_data(X[:20], {"p": (X.a + rough)[:20], "q": (rough**3)[:20]}, INPUTS)
    found = result.derive({"z": "p - sign(q) * abs(q) ** (1 / 3)"})["z"]
    assert found.reliable
    np.testing.assert_allclose(found.total_order, [1, 0, 0], atol=1e-3)


def test_dependent_inputs():
    joint = surrogate.Joint({"a": stats.norm(), "b": stats.norm()}, {("a", "b"): 0.6})
    result = surrogate.analyze(lambda a, b: [a, b], joint, runs=32, derived={"top": "max(y)"})["top"]
    assert result.mean == pytest.approx(np.sqrt(0.4 / np.pi), abs=0.005)
    assert holds(result.probability(below=0), 0.25 + np.arcsin(0.6) / (2 * np.pi))


def test_with_noise_the_mean_of_a_maximum_is_not_the_maximum_of_the_means():
    def noisy(a, seed):
        return a + 0.5 * np.random.default_rng(seed).standard_normal(2)

    inputs = {"a": stats.uniform(0, 2), "seed": surrogate.Seed()}
    result = surrogate.analyze(noisy, inputs, runs=192, derived={"top": "max(y)"})["top"]
    noise = 0.25 * (1 - 1 / np.pi)
    assert result.mean == pytest.approx(1 + 0.5 / np.sqrt(np.pi), abs=0.07)
    low, high = result.total_order_interval
    assert low[1] < noise / (noise + 1 / 3) < high[1] < low[1] + 0.25


def test_a_series_with_its_own_steps_is_reduced_as_each_run_gave_it():
    def spike(a, b, c):
        times = np.array([0, 1 + a, 1.1 + a, 1.2 + a, 4 + c])
        return pd.Series([0, 0, 1 + b, 0, 0], times)

    derived = {"peak": "max(T)", "area": "integral(T)", "level": "mean(T)", "same": lambda T: T.max(axis=-1)}
    runs = [{"T": spike(**row)} for row in X[:12].to_dict("records")]
    y = surrogate.analyze_data(X[:12], runs, INPUTS, derived=derived, method="rvfl").y[:, -4:]
    np.testing.assert_allclose(y.T, np.array([1 + X.b, (1 + X.b) / 10, (1 + X.b) / 10 / (4 + X.c), 1 + X.b])[:, :12])


def test_the_maximum_of_a_large_field():
    east, north = np.meshgrid(np.linspace(0, 1, 80), np.linspace(0, 1, 70))

    def plate(a, b):
        return {"T": a * (1 - east) * north + b * east * north}

    result = surrogate.analyze(plate, dict.fromkeys("ab", stats.uniform()), runs=16, derived={"hot": "max(T)"})["hot"]
    # For two uniform numbers: Var = 1/18, and E[max | a] = (1 + a²) / 2.
    np.testing.assert_allclose(result.first_order, (1 / 5 - 1 / 9) / 4 * 18, atol=0.002)


def test_a_study_file_and_the_flag(tmp_path, capsys, blank_pictures):
    (tmp_path / "model.py").write_text("def f(a, b):\n    return {'p': a, 'q': b}\n")
    (tmp_path / "study.toml").write_text("""
runs = 16
model = { python = "model.py:f" }
[inputs]
a = { distribution = "uniform", low = 0, high = 1 }
b = { distribution = "uniform", low = 0, high = 1 }
[derived]
gap = { value = "p - 2 * q", label = "the <gap>", unit = "mm" }
""")
    assert main(["run", str(tmp_path / "study.toml"), "--derive", "both=gap + 3 * q", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["output_names"] == ["p", "q", "gap", "both"] and result["units"] == {"gap": "mm"}
    np.testing.assert_allclose(result["total_order"][2:], [[0.2, 0.8], [0.5, 0.5]], atol=1e-3)
    assert list(pd.read_csv(tmp_path / "study.results/runs.csv")) == ["run", "a", "b", "p", "q"]
    assert "the &lt;gap&gt;" in (tmp_path / "study.results/report.html").read_text()
    X.assign(p=X.a, q=X.b).to_csv(tmp_path / "runs.csv", index=False)
    flags = ["--output", "p", "--output", "q", "--derive", "gap=p-q", "--json"]
    assert (
        main(["fit", str(tmp_path / "runs.csv"), "--inputs", str(tmp_path / "study.toml"), "--ignore", "c", *flags])
        == 0
    )
    np.testing.assert_allclose(json.loads(capsys.readouterr().out)["total_order"][2], [0.5, 0.5], atol=1e-3)


@pytest.fixture(scope="module")
def plane():
    return surrogate.analyze_data(X, {"p": X.a + 2 * X.b, "q": X.a}, INPUTS)


def test_a_formula_that_is_constant_in_the_runs_is_not_trusted_to_stay_so(plane):
    result = plane.derive({"excess": f"maximum(p - {plane.y[:, 0].max() + 0.01}, 0)"})
    corner = result.what_if({"a": stats.uniform(0.9, 0.1), "b": stats.uniform(0.9, 0.1)})
    assert not result["excess"].reliable and not corner.quantile(0.5, "excess").reliable


def test_where_a_formula_has_no_value_none_is_made_up(plane):
    result = plane.derive({"z": "sqrt(q - 0.01)"})
    predicted = result.surrogate.predict([[0.003, 0.5, 0.5], [0.26, 0.5, 0.5]])[:, -1]
    np.testing.assert_allclose(predicted, [np.nan, 0.5], atol=1e-4)
    assert "has no value for" in " ".join(result.quantile(0.5, "z").warnings)
    median = result.what_if({"a": stats.uniform(0.1, 0.9)}).quantile(0.5, "z")
    assert median.reliable and median.value == pytest.approx(0.54**0.5, abs=1e-4)
    with pytest.raises(InputError, match="no value in any of 32 runs"):
        plane.derive({"z": "log(-p)"})


def test_a_steep_formula_gets_intervals_that_hold(plane):
    result, edge = plane.derive({"z": "1 / (q + 0.0003) + 200 * b"})["z"], 0.0003
    steep = 1 / edge - 1 / (1 + edge) - np.log(1 + 1 / edge) ** 2
    low, high = np.array(result.total_order_interval)[:, 1]
    assert low < 200**2 / 12 / (200**2 / 12 + steep) < high < low + 0.5


def test_a_recognised_maximum_takes_in_no_bystander():
    p, q = X.a + 2 * X.b, 2 * X.a + X.b
    result = surrogate.analyze_data(X, {"p": p, "q": q, "s": 200 * (X.a - X.a.max()), "w": np.maximum(p, q)}, INPUTS)
    assert result.notes == ["'w' is the maximum of 'p', 'q' in every run, so it is treated as a derived output."]
    assert result.surrogate.predict([[1, 0.5, 0.5]])[0, -1] == pytest.approx(2.5, abs=1e-3)


def test_own_steps_are_read_in_the_order_of_the_axis():
    runs = [{"T": pd.Series(a * (t := np.linspace(4, 0, 5 + k)), t)} for k, a in enumerate(1 + X.a[:8])]
    y = surrogate.analyze_data(X[:8], runs, INPUTS, derived={"t": "first_above(T, 3) + T[0]"}, method="rvfl").y
    np.testing.assert_allclose(y[:, -1], 3 / (1 + X.a[:8]))


def test_a_limit_on_a_remembered_text(tmp_path):
    study = surrogate.Study(tmp_path, INPUTS, derived={"w": "p + b"})
    study.tell((table := study.ask(24)).assign(p=table.a))
    assert holds(surrogate.Study(tmp_path, limits={"w": {"above": 1.5}}).result().probability(), 0.125)


def test_a_mistyped_label_is_refused():
    inputs = {"a": stats.uniform(), "alloy": surrogate.Categorical(["steel", "bronze"])}
    with pytest.raises(InputError, match="no label 'Steel'"):
        surrogate.analyze(lambda a, alloy: a, inputs, derived={"z": "y * (alloy == 'Steel')"})


def test_a_limit_between_the_points_of_a_derived_series():
    y = {"T": pd.DataFrame(np.outer(X.a, [0.0, 1, 2]), columns=[0.25, 0.75, 1.25])}
    result = surrogate.analyze_data(X, y, INPUTS, derived={"twice": "2 * T"}, limits={"twice(0.5)": {"above": 0.7}})
    assert holds(result.probability(), 0.3)
