"""Points of a series that are named by their place on its axis."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"start": stats.uniform(1, 1), "steps": stats.uniform(5, 5)}
X = pd.DataFrame(stats.qmc.Sobol(2, rng=0).random(16) * [1, 5] + [1, 5], columns=list(INPUTS))
CHANCE = np.exp(0.3 * 0.65) - 1  # of T(0.65) < 1
BELOW = {"below": 1.0}


def cooling(start, steps):
    hours = pd.Index(np.linspace(0, 2, int(steps)), name="hours")
    return {"T": pd.Series(start * np.exp(-0.3 * hours), hours)}


def on_one_axis(start, steps):
    return cooling(start, 5)


def test_a_limit_keeps_its_place_as_the_study_grows(tmp_path):
    inputs = INPUTS | {"start": stats.norm(2, 0.25)}
    surrogate.analyze(cooling, inputs, runs=8, directory=tmp_path, method="elm", limits={"T(0.65)": BELOW})
    result = surrogate.analyze(cooling, inputs, runs=48, directory=tmp_path, units={"T": "K"})
    assert result.chosen.any() and "The chance of T(0.65) below 1 K is" in str(result)
    np.testing.assert_allclose(result["T(0.65)"].y, result.x[:, 0] * np.exp(-0.3 * 0.65), rtol=1e-4)
    chance = result.probability(**BELOW, output="T(0.65)")
    assert chance.low <= inputs["start"].cdf(np.exp(0.3 * 0.65)) <= chance.high
    study = surrogate.Study(tmp_path)
    study.tell(study.to_frame().assign(**{"T(0.65)": result["T(0.65)"].y}))
    assert "T(0.65)" not in study.to_frame()


@pytest.mark.parametrize("name", ["T[3]", "T[30]"])
def test_a_limit_on_a_moving_point_stops_the_study_and_loses_no_run(tmp_path, name):
    with pytest.raises(surrogate.InputError, match=r"steps of their own.*as in 'T\([\d.]+\)'") as caught:
        surrogate.analyze(cooling, INPUTS, runs=16, directory=tmp_path, limits={name: BELOW})
    assert 2 <= len(caught.value.runs) <= 3
    result = surrogate.analyze(cooling, INPUTS, runs=8, directory=tmp_path, method="elm")
    assert result.reused == len(caught.value.runs) and not result.limits
    assert any(name in note and "left out" in note for note in result.notes)


def test_runs_that_show_a_limit_to_move_can_be_told(tmp_path):
    study = surrogate.Study(tmp_path, INPUTS, limits={"T[3]": BELOW})
    asked = study.ask(4)
    study.tell(asked.assign(T=[cooling(*row)["T"] for row in asked[list(INPUTS)].to_numpy()]))
    with pytest.raises(surrogate.InputError, match="steps of their own"):
        study.ask(4)
    assert (study.status().done, study.status().pending) == (4, 0)


def test_a_position_stays_put_where_runs_only_differ_in_their_end():
    def stopping(start, steps):
        hours = np.append(np.arange(0, steps), steps)
        return {"T": pd.Series(start * np.exp(-0.3 * hours), hours)}

    result = surrogate.analyze(stopping, INPUTS, runs=12, method="elm", limits={"T[7]": BELOW})
    assert "The chance of T[7] (at 7) below 1 is" in str(result)


def test_a_place_on_a_shared_axis_is_its_point_and_one_between_leaves_the_axis_alone():
    limits = {"T(0.5)": BELOW, "T(0.65)": BELOW, "T(0.7)": BELOW}
    result = surrogate.analyze_data(X, [on_one_axis(*row) for row in X.to_numpy()], INPUTS, limits=limits, method="elm")
    assert [name for name, _ in result.limits] == ["T[1]", "T(0.65)", "T(0.7)"] and list(result.series) == ["T"]
    np.testing.assert_array_equal(result["T"].axis, [0, 0.5, 1, 1.5, 2])
    np.testing.assert_allclose(result["T(0.65)"].y, X.start * np.exp(-0.3 * 0.65), rtol=1e-4)
    np.testing.assert_allclose(result["T"]["T(1.5)"].y, X.start * np.exp(-0.45))
    assert "The chance of T[1] (at hours = 0.5) below 1" in str(result)
    assert "T[3] (at hours = 1.5)" in str(result["T[3]"]).splitlines()[0]
    with pytest.raises(surrogate.InputError, match=r"nearest are 'T\(1\)' and 'T\(1.5\)'.*limits"):
        result.quantile(0.5, output="T(1.2)")


def test_a_place_may_be_a_date_by_the_clock_of_the_axis():
    def dated(start, steps):
        series = cooling(start, steps)["T"]
        return {"T": series.set_axis(pd.Timestamp("2024-07-01", tz="Europe/Oslo") + pd.to_timedelta(series.index, "h"))}

    result = surrogate.analyze(dated, INPUTS, runs=8, method="elm", limits={"T(2024-07-01 00:39)": BELOW})
    np.testing.assert_allclose(result["T(2024-07-01 00:39)"].y, result.x[:, 0] * np.exp(-0.3 * 0.65), rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "name", "message", "spent"),
    [
        (cooling, "T(2.5)", "outside the axis of 'T', which goes from 0 to 2", 8),
        (cooling, "T(1 h)", r"write it as in 'T\(0\)'", 1),
        (cooling, "V(1)", "no such output", 1),
        (on_one_axis, "T[5]", "no such output", 8),
        (lambda start, steps: {"T": [start, steps]}, "T(1)", "has no axis", 1),
    ],
)
def test_a_point_that_does_not_exist_is_refused_within_the_first_runs(model, name, message, spent):
    with pytest.raises(surrogate.InputError, match=message) as caught:
        surrogate.analyze(model, INPUTS, runs=32, limits={name: BELOW})
    assert len(caught.value.runs) == spent


def test_the_command_line_takes_a_place_among_a_tables_columns(tmp_path, capsys):
    columns = {f"T_{hours}": X.start * np.exp(-0.3 * hours) for hours in (0, 0.5, 1, 1.5)}
    X.assign(**columns).to_csv(tmp_path / "runs.csv", index=False)
    outputs = [word for name in columns for word in ("--output", name)]
    main(["fit", str(tmp_path / "runs.csv"), *outputs, "--method", "elm", "--below", "T(0.65)=1", "--json"])
    (limit,) = json.loads(capsys.readouterr().out)["limits"]
    assert limit["output"] == "T(0.65)" and limit["value"] == pytest.approx(CHANCE, abs=0.05)
