import json
import pickle
import sqlite3
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate.cli.main import main
from surrogate.cli.output import write_results

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(1, 1), "b": stats.uniform(0.2, 0.6), "c": stats.uniform()}
X = stats.qmc.Sobol(3, rng=0).random(64) * [1, 0.6, 1] + [1, 0.2, 0]


def decay_totals(t):
    """Of a · exp(−b t), a product of independent factors."""
    first, second = ((np.exp(-0.2 * k * t) - np.exp(-0.8 * k * t)) / (0.6 * k * t) for k in (1, 2))
    of_a, of_b = 1 / 27 + 0 * t, second / first**2 - 1
    return np.column_stack([of_a * (1 + of_b), of_b * (1 + of_a), 0 * t]) / (of_a + of_b + of_a * of_b)[:, None]


def plane(rows, columns):
    """A field u·a + v·c + u·v·a·c, its runs, and its total indices and the pair's share."""
    u, v = np.meshgrid(np.linspace(0.1, 1, columns), np.linspace(0.1, 2, rows))
    a, c = X[:, 0, None, None] - 1.5, X[:, 2, None, None] - 0.5
    parts = np.array([u**2 / 12, v**2 / 12, (3 * u * v) ** 2 / 144])
    of_a, of_c, of_both = parts / parts.sum(axis=0)
    return 5 + u + u * a + v * c + 3 * u * v * a * c, np.dstack([of_a + of_both, 0 * u, of_c + of_both]), of_both


@pytest.fixture(scope="module")
def field():
    y, totals, pair = plane(50, 60)
    return surrogate.analyze_data(X, {"T": y, "peak": X[:, 1]}, INPUTS), y, totals, pair


def test_every_point_of_a_series_has_its_closed_form():
    t = np.linspace(0.1, 6, 80)
    result = surrogate.analyze_data(X, X[:, :1] * np.exp(-X[:, 1:2] * t), INPUTS)
    np.testing.assert_allclose(result.total_order, decay_totals(t), atol=5e-4)
    low, high = result.total_order_interval
    assert result.reliable and ((low <= decay_totals(t)) & (decay_totals(t) <= high)).mean() > 0.95


@pytest.mark.parametrize("runs", [5, 32])
def test_a_series_of_one_shape_has_the_indices_of_its_size(runs):
    size = np.exp(2 * X[:runs, 0] + 3 * X[:runs, 1] + X[:runs, 2])
    whole, alone = (surrogate.analyze_data(X[:runs], y, INPUTS) for y in (np.outer(size, np.arange(20)), size))
    np.testing.assert_allclose(
        whole.total_order[1:], np.tile(alone.total_order, (19, 1)), atol=0.1 if runs < 8 else 1e-3
    )
    assert np.isnan(whole.total_order[0]).all() and whole.reliable == alone.reliable


def test_a_rough_series_ends_as_well_as_its_last_point_alone():
    def model(x):
        return np.maximum(x[:, :1] * np.exp(-x[:, 1:2] * np.linspace(2.5, 3, 14)), x[:, 2:] * 0.7)

    whole, alone = (surrogate.analyze_data(X[:48], y, INPUTS) for y in (model(X[:48]), model(X[:48])[:, -1]))
    np.testing.assert_allclose(whole.total_order[-1], alone.total_order, atol=2e-3)
    fresh = np.random.default_rng(0).random((2000, 3)) * [1, 0.6, 1] + [1, 0.2, 0]
    mean, sd = whole.surrogate.predict(fresh, return_std=True)
    assert np.mean(np.abs(mean - model(fresh)) <= 1.96 * sd) > 0.85


def test_a_field_keeps_its_shape_and_every_point_its_indices(field):
    result, y, totals, pair = field
    own = result["T"]
    assert own.shape == own.mean.shape == own.reliable_outputs.shape == (50, 60) and own.y.shape == y.shape
    np.testing.assert_allclose(own.total_order, totals, atol=2e-4)
    np.testing.assert_allclose(own.second_order[..., 0, 2], pair, atol=2e-4)
    np.testing.assert_allclose(own.mean, y.mean(axis=0), atol=0.02)
    np.testing.assert_allclose(own.held_out, y, atol=1e-3)
    np.testing.assert_allclose(own.aggregated.total_order, np.average(totals, (0, 1), own.variance), atol=2e-4)
    np.testing.assert_allclose(result["T[61]"].total_order, totals[1, 1], atol=2e-4)
    assert result["peak"].total_order[1] > 0.999 and result.reliable and own.axis is None


def test_a_field_is_saved_pickled_and_changed(field, tmp_path):
    result, y, totals, _ = field
    result.surrogate.save(tmp_path / "field.npz")
    loaded = surrogate.load(tmp_path / "field.npz")
    np.testing.assert_allclose(loaded.predict(X[:2])[:, :-1], y[:2].reshape(2, -1), atol=1e-4)
    for again in (surrogate.sobol_indices(loaded), pickle.loads(pickle.dumps(result))):
        np.testing.assert_allclose(again["T"].total_order, totals, atol=2e-4)
    np.testing.assert_allclose(result["T"].what_if({"a": 1.5}).total_order[..., 2], 1, atol=1e-3)
    assert result["T"].fixable() == ["b"] and result.fixable() == []


def test_a_field_is_drawn_on_its_grid_or_at_its_points(field, tmp_path):
    result = field[0]
    assert [axes.get_title("left") for axes in result.plot("field").axes[:3]] == ["standard deviation", "c", "a"]
    assert result.plot("field", output="T", points=np.random.default_rng(0).random((2, 3000))).axes[1].collections
    with pytest.raises(surrogate.InputError, match="each of the 3000 values of 'T'"):
        result.plot("field", points=np.zeros((5, 2)))
    with pytest.raises(surrogate.InputError, match="no output 'U'.*'T'"):
        result["U"]


def test_a_large_field_goes_into_an_array_file(tmp_path):
    y, totals, _ = plane(101, 200)
    write_results(surrogate.analyze_data(X, {"T": y, "peak": X[:, 1]}, INPUTS), tmp_path)
    told = json.loads((tmp_path / "indices.json").read_text())
    assert told["total_order"] is None and told["series"]["T"]["shape"] == [101, 200]
    assert told["outputs"]["peak"]["total_order"][1] > 0.999 and told["aggregates"]["T"]["reliable"]
    np.testing.assert_allclose(np.load(tmp_path / "fields.npz")["total_order"][:-1], totals.reshape(-1, 3), atol=2e-4)
    assert list(pd.read_csv(tmp_path / "runs.csv")) == ["run", *INPUTS, "peak"]
    assert "Over the field" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("wild", "reliable"), [(3, True), (60, False)])
def test_a_few_doubtful_points_do_not_spoil_a_series_or_the_scalars(wild, reliable):
    y = X[:, :1] + X[:, 2:] * np.linspace(0, 2, 300)
    y[:, 100 : 100 + wild] = np.random.default_rng(0).standard_normal((64, wild)) / 3
    result = surrogate.analyze_data(X, {"flow": y, "cost": 1e6 * X[:, 1]}, INPUTS)
    assert result.reliable == result["flow"].reliable == reliable and result["cost"].reliable
    assert not result.reliable_outputs[100 : 100 + wild].any() and result.reliable_outputs[170:].all()
    assert any("not at 3 of its 300 points" in note for note in result.notes) == reliable
    assert result["flow"].aggregated.total_order[1] < 0.05  # the cost is not pooled with it
    assert result.plot("time").axes[1].collections


def test_runs_with_their_own_steps_share_one_axis():
    def model(a, b, c):
        t = np.linspace(0.1, 4 if c < 0.9 else 3, 40 + int(30 * c))
        return {"T": pd.Series(a * np.exp(-b * t), pd.Index(t, name="hours"))}

    result = surrogate.analyze(model, INPUTS, runs=40)
    own = result["T"]
    assert result.failed == 0 and not result.failures and (own.axis[0], own.axis[-1]) == (0.1, 4)
    np.testing.assert_allclose(own.total_order, decay_totals(own.axis), atol=0.01)
    assert sum("end before 'T' does" in note for note in result.notes) == 1
    assert np.isnan(own.y[result.x[:, 2] >= 0.9][:, own.axis > 3.001]).all()
    assert own.plot("time").axes[1].get_xlabel() == "hours"


def test_lengths_that_cannot_be_reconciled_stop_the_study_early():
    calls = []

    def model(a, b, c):
        calls.append(a)
        return np.full(20 + int(50 * c), a)

    with pytest.raises(surrogate.StudyError, match="Series"):
        surrogate.analyze(model, INPUTS, runs=64)
    assert len(calls) <= 8


SOLVER = """import math
rows = [(t / 10, {{ a }} * math.exp(-{{ b }} * t / 10)) for t in range(1, 32 + int(9 * {{ c }}))]
open("out.csv", "w").write("Solver 2.1\\n\\nt;T\\n" + "".join(f"{t};{y}\\n".replace(".", ",") for t, y in rows))
"""


def test_a_column_of_a_programs_table_is_a_series(tmp_path, capfd):
    (tmp_path / "solver.py").write_text(SOLVER)
    (tmp_path / "study.toml").write_text(
        f"""runs = 32
        [model]
        command = [{json.dumps(sys.executable)}, "-S", "solver.py"]
        templates = ["solver.py"]
        [outputs]
        T = {{ file = "out.csv", column = "T", axis = "t", at = [0.55, 1, 2.5] }}
        first = {{ file = "out.csv", column = "T", row = "first" }}
        [inputs]
        a = {{ distribution = "uniform", low = 1, high = 2 }}
        b = {{ distribution = "uniform", low = 0.2, high = 0.8 }}
        c = {{ distribution = "uniform", low = 0, high = 1 }}"""
    )
    assert main(["run", str(tmp_path / "study.toml"), "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result["series"]["T"]["axis"] == [0.55, 1, 2.5]
    np.testing.assert_allclose(result["total_order"], decay_totals(np.array([0.55, 1, 2.5, 0.1])), atol=1e-3)


@pytest.mark.parametrize("entry", [{"at": [1, 2]}, {"axis": "t", "at": [2, 1]}, {"row": 2}, {"pattern": "(.)"}])
def test_a_table_entry_that_cannot_work_is_refused_at_once(entry):
    with pytest.raises(surrogate.InputError, match="'T'"):
        surrogate.Command(["true"], outputs={"T": {"file": "out.csv", "column": "T", **entry}})


def test_arrays_are_stored_as_bytes_and_a_finished_series_is_not_fitted_again(tmp_path, monkeypatch):
    def model(a, b, c):
        return {"T": a * np.exp(-b * np.linspace(0.1, 3, 500)), "total": a + c}

    first = surrogate.analyze(model, INPUTS, runs=32, directory=tmp_path)
    with sqlite3.connect(tmp_path / "runs.sqlite") as store:
        assert store.execute("SELECT max(length(outputs)) FROM runs").fetchone()[0] < 200
        assert store.execute("SELECT sum(length(data)) FROM arrays").fetchone()[0] == 32 * 500 * 8
    monkeypatch.delattr(surrogate.AdaptiveFeatures, "_fit")
    again = surrogate.Study(tmp_path).result()
    np.testing.assert_array_equal(again.total_order, first.total_order)
    np.testing.assert_array_equal(again.held_out, first.held_out)
