"""Outputs keep their labels and their kind, from a model or from a table."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import surrogate

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(), "b": stats.uniform()}
X = pd.DataFrame(stats.qmc.Sobol(2, rng=0).random(16), columns=["a", "b"])


def analyzed(model, runs=16, **options):
    return surrogate.analyze(model, INPUTS, runs=runs, method="elm", **options)


def flow(a, b):
    return pd.Series({"north": a, "south": b}).sort_values()


def check_columns(result, **expected):
    """Each named output holds this function of the runs' inputs."""
    for name, function in expected.items():
        np.testing.assert_allclose(result.y[:, result.output_names.index(name)], function(*result.x.T), atol=1e-6)


def first(a, b):
    return a


def second(a, b):
    return b


def test_a_series_is_matched_by_label():
    result = surrogate.analyze(lambda a, b: {"flow": flow(a, b)}, INPUTS, runs=16)
    np.testing.assert_allclose(result["flow[north]"].total_order, [1, 0], atol=1e-3)
    np.testing.assert_allclose(result["flow[south]"].total_order, [0, 1], atol=1e-3)
    assert result.reliable and sorted(result["flow"].axis) == ["north", "south"]
    with pytest.raises(surrogate.InputError, match="labels and no axis"):
        result.plot("time", output="flow")


def pipes(a, b):
    return {"pipe": ["north", "south"], "q": [a, b]}


@pytest.mark.parametrize(
    ("part", "of_a", "of_b"),
    [
        (lambda a, b: {"inner": flow(a, b)}, "f.inner[north]", "f.inner[south]"),
        (lambda a, b: dict(flow(a, b)), "f.north", "f.south"),
        (lambda a, b: flow(a, b).to_frame("q"), "f.q[north]", "f.q[south]"),
        (lambda a, b: flow(a, b).to_frame().T, "f.north[0]", "f.south[0]"),
        (lambda a, b: flow(a, b).to_frame(0.5), "f[north][0]", "f[south][0]"),
        (lambda a, b: pd.Series({("x", 1): a, ("x", 2): b}).sort_values(), "f[x, 1]", "f[x, 2]"),
        (lambda a, b: pd.Series({15: a, 101: b}).sort_values(), "f[0]", "f[1]"),
        (lambda a, b: pd.DataFrame(pipes(a, b)).sort_values("q"), "f.q[north]", "f.q[south]"),
        (lambda a, b: pl.DataFrame(pipes(a, b)).sort("q"), "f.q[north]", "f.q[south]"),
        (lambda a, b: pa.table(pipes(a, b)).sort_by("q"), "f.q[north]", "f.q[south]"),
    ],
)
def test_labels_count_in_every_container(part, of_a, of_b):
    result = surrogate.analyze_data(X, [{"f": part(a, b)} for a, b in X.to_numpy()], INPUTS, method="elm")
    check_columns(result, **{of_a: first, of_b: second})


def test_a_frame_of_numbered_rows_is_matched_by_their_numbers(tmp_path):
    def model(a, b):
        table = pd.DataFrame([[a, 2 + a], [b, 2 + b], [0.5, 2.5]], index=[7, 3, 5], columns=[0.1, 0.2])
        return {"p": table.sort_values(0.1)}

    analyzed(model, directory=tmp_path)
    result = analyzed(model, directory=tmp_path)
    assert result.reused == 16 and result["p"].shape == (3, 2)
    rows = {tuple(result["p"].y[:, k, 0]) for k in range(3)}
    assert rows == {tuple(result.x[:, 0]), tuple(result.x[:, 1]), (0.5,) * 16}


def test_a_frame_along_a_runs_own_steps_is_a_series_for_each_column():
    def model(a, b):
        t = np.linspace(0, 1, 9) ** (1 + a)
        return {"state": pd.DataFrame(np.column_stack([a + t, b * t]), index=t)}

    own = analyzed(model)["state.1"]
    np.testing.assert_allclose(own.y, own.x[:, 1:] * own.axis, atol=1e-9)


def test_a_missing_series_or_label_adds_no_output():
    def model(a, b):
        return {"flow": None if a > 0.9 else flow(a, b).drop("south" if b > 0.9 else []), "sum": a + b}

    result = analyzed(model)
    assert sorted(result.output_names) == ["flow[north]", "flow[south]", "sum"] and result.failed == 0
    assert len(result.failures) == (result.x > 0.9).any(axis=1).sum()


def curve(a, b):
    t = np.linspace(0, 1, 5 + int(5 * a))
    return pd.Series(a + b * t, t)


def with_outputs(frame):
    return frame.assign(**{f.__name__: [f(row.a, row.b) for row in frame.itertuples()] for f in (flow, curve)})


def test_cells_that_hold_series_are_told_and_added(tmp_path):
    study = surrogate.Study(tmp_path, INPUTS, method="elm")
    told = with_outputs(study.ask(8))
    study.tell(told.drop(columns="flow"))
    study.tell(told)
    assert study.add(with_outputs(X[8:] / 2)) == 8 and study.add(with_outputs(X[8:] / 2)) == 0
    result = study.result()
    check_columns(result, **{"flow[north]": first, "flow[south]": second})
    np.testing.assert_allclose(result["curve"].y, result.x[:, :1] + result.x[:, 1:] * result["curve"].axis)


@pytest.mark.parametrize(
    "y",
    [
        with_outputs(X)[["flow"]][::-1],
        {"flow": with_outputs(X)["flow"][::-1]},
        {"flow": X.set_axis(["north", "south"], axis=1)},
        {"flow": [flow(a, b) for a, b in X.to_numpy()], "wing": {"mass": X["a"]}},
    ],
)
def test_given_outputs_keep_their_labels(y):
    check_columns(surrogate.analyze_data(X, y, INPUTS, method="elm"), **{"flow[north]": first, "flow[south]": second})


@pytest.mark.parametrize(
    ("outputs", "series"),
    [
        (lambda a, b: {"p_15": a, "p_35": b, "p_101": a * b}, []),
        (lambda a, b: {"p_15": 50 + a, "p_35": 20 + a, "p_101": 40 + a}, []),
        (lambda a, b: {"u1": a, "u2": b}, []),
        (lambda a, b: {f"p_{k}": k % 3 + np.sin(k * k) * a + np.cos(k**3) * b for k in range(20)}, []),
        (lambda a, b: {f"p_{k}": (1 + a) * np.exp(-k * (1 + b) / 200) for k in (15, 35, 101)}, ["p"]),
        (lambda a, b: {f"p_{k}": a + b * np.log(k) for k in (1, 10, 100, 1000)}, ["p"]),
        (lambda a, b: {f"p_{k}": (1 + a) * np.sin(0.7 * k + b) for k in range(20)}, ["p"]),
    ],
)
def test_numbered_outputs_are_a_series_only_if_smooth(outputs, series, tmp_path):
    result = surrogate.analyze_data(X, outputs(X["a"], X["b"]), INPUTS, method="elm")
    result.surrogate.save(tmp_path / "saved.npz")
    assert list(result.series) == list(surrogate.sobol_indices(surrogate.load(tmp_path / "saved.npz")).series) == series


def test_a_models_nodes_are_outputs_of_their_own():
    result = analyzed(lambda a, b: {"p_15": a, "p_35": b, "p_101": a * b})
    assert not result.series and result.axis is None and result.output_names == ["p_15", "p_35", "p_101"]


def test_numbers_in_text_count_and_a_missing_one_costs_that_output_alone():
    def model(a, b):
        return {
            "text": f"{a:.9e}",
            "fortran": f"{b:.9E}".replace("E", "D"),
            "gap": pd.NA if a > 0.8 else b,
            "ok": "yes",
        }

    result = analyzed(model)
    assert result.output_names == ["text", "fortran", "gap"] and result.failed == 0
    check_columns(result, text=first, fortran=second, gap=lambda a, b: np.where(a > 0.8, np.nan, b))


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table, pa.record_batch])
def test_a_returned_table_is_read_as_that_of_pandas(library):
    ours, pandas = (
        analyzed(lambda a, b, table=table: table({"u": [a, 2 * a], "v": [b, a]}), runs=8)
        for table in (library, pd.DataFrame)
    )
    assert ours.output_names == pandas.output_names == ["u[0]", "u[1]", "v[0]", "v[1]"]
    np.testing.assert_array_equal(ours.y, pandas.y)


def test_durations_are_in_seconds():
    def model(a, b):
        ticks = np.timedelta64(round(a * 1e9), "ns")
        return {"numpy": ticks, "python": datetime.timedelta(seconds=b), "many": np.array([ticks, "NaT"], "m8[us]")}

    check_columns(analyzed(model), numpy=first, python=second, **{"many[0]": first})
    check_columns(
        surrogate.analyze_data(X, {"wait": pd.to_timedelta(X["a"], unit="s")}, INPUTS, method="elm"), wait=first
    )


def test_a_part_has_a_surrogate_of_that_part(tmp_path):
    result = analyzed(lambda a, b: {"first": a, "second": 5 + b, "T": [a, a + b]})
    result["second"].surrogate.save(tmp_path / "second.npz")
    for part in (result["second"], result.what_if({"a": 0.5})["second"], result["second"].what_if({"a": 0.5})):
        np.testing.assert_allclose(part.surrogate.predict(X), 5 + X["b"], atol=0.02)
    np.testing.assert_allclose(surrogate.load(tmp_path / "second.npz").predict(X), 5 + X["b"], atol=0.02)
    np.testing.assert_allclose(result["T"].surrogate.predict(X), X.cumsum(axis=1), atol=0.02)
    assert result.surrogate.predict(X).shape == (16, 4)


class Release:
    """Stands for the reading of outputs: release 0.2.0 stored a labelled part as its bare values."""

    def __init__(self, directory, part):
        self.mark, self.part = directory / "upgraded", part

    def __call__(self, a, b):
        return {"flow": self.part(a, b) if self.mark.exists() else self.part(a, b).to_numpy()}


@pytest.mark.parametrize(
    "part",
    [lambda a, b: pd.Series({"south": b, "north": a}), lambda a, b: pd.DataFrame({"u": [a, b], "v": [3, a * b]})],
)
def test_a_study_stored_by_position_goes_on_under_its_names(tmp_path, part):
    model = Release(tmp_path, part)
    before = analyzed(model, directory=tmp_path / "study")
    model.mark.touch()
    after = analyzed(model, runs=24, directory=tmp_path / "study")
    assert (after.reused, after.failures, after.output_names) == (16, {}, before.output_names)
    np.testing.assert_array_equal(after.y, [part(a, b).to_numpy().ravel() for a, b in after.x])
    assert any("without its labels" in note for note in after.notes)


def test_a_number_in_text_that_stored_runs_lack_is_no_edit(tmp_path):
    upgraded = tmp_path / "upgraded"

    def model(a, b):
        return {"u": a, "text": str(b) if upgraded.exists() else "dropped"}

    analyzed(model, runs=8, directory=tmp_path / "study")
    upgraded.touch()
    after = analyzed(model, directory=tmp_path / "study")
    assert after.reused == 8
    check_columns(after, text=lambda a, b: np.append([np.nan] * 8, b[8:]))


def test_positions_are_never_taken_for_labels_whose_order_varies(tmp_path):
    model = Release(tmp_path, flow)
    analyzed(model, directory=tmp_path / "study")
    model.mark.touch()
    after = analyzed(model, runs=32, directory=tmp_path / "study")
    assert (after.reused, after.failed) == (16, 0) and any("retry_failed" in note for note in after.notes)
    check_columns(after, **{"flow[0]": np.minimum, "flow[north]": lambda a, b: np.append([np.nan] * 16, a[16:])})
    again = analyzed(model, runs=32, directory=tmp_path / "study", retry_failed=True)
    assert sorted(again.output_names) == ["flow[north]", "flow[south]"] and not again.failures
    check_columns(again, **{"flow[north]": first})
