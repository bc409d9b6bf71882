"""Series whose axes differ from run to run: their own steps, decades, turns, time zones and early ends."""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats
from scipy.integrate import solve_ivp
from scipy.interpolate import PchipInterpolator

import surrogate

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(), "b": stats.uniform()}
X = stats.qmc.Sobol(2, rng=0).random(32)
SAMPLE = stats.qmc.Sobol(2, rng=1).random(2**16)
GRID = np.meshgrid(*[(np.arange(200) + 0.5) / 200] * 2, indexing="ij")


def given(model, runs=16, method="elm"):
    return surrogate.analyze_data(X[:runs], [model(a, b) for a, b in X[:runs]], INPUTS, method=method)


def wave(a, b, t):
    return (1 + 0.05 * a) * np.cos((1 + 0.02 * b) * t)


def check_against_brute_force(result):
    """Returns the true total indices of `wave`, once their intervals and those of its decisions have held."""
    y = wave(*GRID, result.axis[:, None, None])
    totals = np.column_stack([y.var(axis=1).mean(axis=1), y.var(axis=2).mean(axis=1)]) / y.var(axis=(1, 2))[:, None]
    low, high = result.total_order_interval
    assert ((low <= totals + 1e-4) & (totals - 1e-4 <= high)).mean() >= 0.95
    band, truth = result.quantile(0.9), np.quantile(wave(*SAMPLE.T, result.axis[:, None]), 0.9, axis=1)
    assert ((band.low <= truth) & (truth <= band.high)).mean() >= 0.9
    return totals, y


def test_a_solvers_long_steps_are_interpolated_to_its_accuracy():
    def oscillator(a, b):
        square = (1 + 0.02 * b) ** 2
        steps = solve_ivp(
            lambda t, u: [u[1], -square * u[0]], (0, 20), [1 + 0.05 * a, 0], "DOP853", rtol=1e-6, atol=1e-9
        )
        assert len(steps.t) < 30
        return pd.Series(steps.y[0], steps.t)

    result = given(oscillator, 32, None)
    totals, _ = check_against_brute_force(result)
    np.testing.assert_allclose(result.total_order, totals, atol=0.01)
    assert result.reliable


def test_an_error_of_interpolation_that_every_run_shares_is_in_the_intervals():
    def coarse(a, b):
        t = np.linspace(0, 20, 12) if b < 0.96 else np.linspace(0, 20, 23)
        return pd.Series(wave(a, b, t), t)

    result = given(coarse, 32, None)
    totals, y = check_against_brute_force(result)
    assert not result.reliable and any("steps are too far apart" in warning for warning in result.warnings)
    assert not any("known only to" in warning for warning in result.warnings)
    assert result.reliable_outputs[::2].all() and not result.reliable_outputs[1::2].any()
    limit = np.quantile(y[7], 0.8)
    chance = result.probability(above=limit, output=7)
    assert chance.low <= 0.2 <= chance.high and not chance.reliable


def program(tmp_path, rows, **entries):
    """It writes the pairs of `t` and `y` that this expression lists."""
    (tmp_path / "solver.py").write_text(
        "from math import *\na, b = {{ a }}, {{ b }}\n"
        f"open('out.csv', 'w').write('t,y\\n' + ''.join('%r,%r\\n' % row for row in {rows}))"
    )
    outputs = {name: {"file": "out.csv", "column": "y", "axis": "t", "at": at} for name, at in entries.items()}
    return surrogate.Command([sys.executable, "-S", "solver.py"], templates=[tmp_path / "solver.py"], outputs=outputs)


COARSE = "[(t, (1 + 0.05 * a) * cos((1 + 0.02 * b) * t)) for t in range(0, 21, 2)]"


def test_values_read_between_a_programs_steps_carry_their_error(tmp_path):
    model = program(tmp_path, COARSE, between=9, both=[8, 9])
    surrogate.analyze(model, INPUTS, runs=16, directory=tmp_path / "study")
    result = surrogate.Study(tmp_path / "study").result()
    assert result.reliable_outputs.tolist() == [False, True, False]
    median = result.quantile(0.5, "between")
    assert median.low <= np.median(wave(*SAMPLE.T, 9)) <= median.high


def test_values_that_were_stored_by_cubics_are_no_edit(tmp_path):
    steps, study = np.arange(0, 21, 2), surrogate.Study(tmp_path / "study", INPUTS)
    runs = study.ask(8)
    cubics = PchipInterpolator(steps / 2, wave(runs["a"].to_numpy(), runs["b"].to_numpy(), steps[:, None] / 2))
    study.tell(runs.assign(y=cubics(3.4)))
    model = program(tmp_path, COARSE.replace("0, 21, 2", "11"), y=3.4)
    assert abs(model(a=runs["a"][0], b=runs["b"][0])["y"] - cubics(3.4)[0]) > 0.01
    result = surrogate.analyze(model, INPUTS, runs=8, directory=tmp_path / "study", method="elm")
    assert result.reused == 8 and result.checks > 0


def test_a_point_on_an_axis_that_turns_back_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    model = program(tmp_path, "[(abs(k - 5) / 5, a * k + b) for k in range(11)]", cp=0.3)
    with pytest.raises(surrogate.StudyError, match="turns back at 0, .* arc length"):
        model(a=1, b=1)


def test_an_event_is_not_smeared_over_the_step_before_it():
    def dosed(a, b):
        before, after = np.linspace(0, 1, 6 + int(4 * a)), np.linspace(1, 2, 6 + int(4 * b))
        return pd.Series(np.append(a * before**2, 5 + b * after), np.append(before, after))

    result = given(dosed)
    t, (a, b) = result.axis, result.x.T[:, :, None]
    np.testing.assert_allclose(result.y, np.where(t < 1, a * t**2, 5 + b * t), atol=1e-4)


def test_a_logarithmic_axis_keeps_its_first_decades():
    def gain(a, b, f):
        return (1 + a) / np.hypot(1, f / (0.1 + b))

    def sweep(a, b):
        f = np.logspace(-2, 9, 60 + int(20 * a))
        return pd.Series(gain(a, b, f), f)

    result = given(sweep)
    assert result.axis[0] == 0.01 and len(result.axis) == 60 + int(20 * X[:16, 0].max())
    np.testing.assert_allclose(result.y, gain(*result.x.T[:, :, None], result.axis), rtol=1e-3)
    assert result.plot("time").axes[1].get_xscale() == "log"


def airfoil(a, b, moved):
    angle = np.linspace(0, 2 * np.pi, 21)
    return {"cp": pd.Series(a * np.sin(angle) + b, (1 + np.cos(angle)) / 2 * (1 + moved * a))}


def test_an_axis_that_turns_back_is_refused_unless_all_runs_share_it(tmp_path):
    with pytest.raises(surrogate.StudyError, match="'cp' turns back at 0 .* arc length"):
        surrogate.analyze(lambda a, b: airfoil(a, b, 0.001), INPUTS, runs=64, directory=tmp_path)
    study = surrogate.Study(tmp_path, method="elm")
    assert study.status().done == 8 and any("by position" in note for note in study.result().notes)
    with pytest.raises(surrogate.InputError, match="turns back at 0 "):
        given(lambda a, b: airfoil(a, b, 0.001))
    np.testing.assert_array_equal(given(lambda a, b: airfoil(a, b, 0)).y, [airfoil(*x, 0)["cp"] for x in X[:16]])


@pytest.mark.parametrize(
    "rearranged",
    [lambda t: t[::-1], lambda t: np.random.default_rng(len(t)).permutation(t), lambda t: np.r_[t[:9], t[5:]]],
    ids=["falling", "unordered", "restarted"],
)
def test_an_axis_with_one_value_at_each_point_may_come_in_any_order(rearranged):
    def model(a, b):
        t = rearranged(np.linspace(0, 1, 15 + int(5 * a)))
        return pd.Series(a + b * t**2, t)

    result = given(model)
    np.testing.assert_allclose(result.y, result.x[:, :1] + result.x[:, 1:] * result.axis**2, atol=1e-9)


def night(a, b, zone="Europe/Berlin"):
    """Six hours in which the clocks go back."""
    times = pd.date_range("2024-10-26 22:00", "2024-10-27 04:00", freq="30min" if a < 0.5 else "60min", tz="UTC")
    return pd.Series(a + b * np.linspace(0, 6, len(times)), times.tz_convert(zone))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "dateutil/Europe/Berlin"])
def test_the_hour_that_repeats_keeps_its_points(zone):
    result = given(lambda a, b: night(a, b, zone))
    np.testing.assert_array_equal(result.axis, pd.date_range("2024-10-27", periods=13, freq="30min"))
    np.testing.assert_allclose(result.y, result.x[:, :1] + result.x[:, 1:] * np.linspace(0, 6, 13))


def test_a_study_stored_by_the_wall_clock_goes_on(tmp_path):
    upgraded = tmp_path / "upgraded"

    def model(a, b):
        return night(a, b) if upgraded.exists() else night(a, b).tz_localize(None)

    options = {"directory": tmp_path / "study", "method": "elm"}
    surrogate.analyze(model, INPUTS, runs=8, **options)
    upgraded.touch()
    result = surrogate.analyze(model, INPUTS, runs=12, **options)
    assert result.reused == 8
    np.testing.assert_allclose(result.y, result.x[:, :1] + result.x[:, 1:] * np.linspace(0, 6, 13))


@pytest.mark.parametrize("kind", [pa.timestamp("s"), pa.date32()])
def test_an_arrow_index_gives_dates(kind):
    days = pd.date_range("2024-03-01", periods=3)
    result = given(
        lambda a, b: pd.Series([a, b, a * b], days.astype(pd.ArrowDtype(pa.timestamp("s"))).astype(pd.ArrowDtype(kind)))
    )
    np.testing.assert_array_equal(result.axis, days)


@pytest.mark.parametrize("padded", [False, True])
def test_a_discharge_that_ends_at_its_cut_off_has_not_failed(padded):
    def discharge(a, b):
        end = 1 + a + 0.2 * b
        t = np.linspace(0, 2.2, 23) if padded else np.linspace(0, end, 20)
        return {"V": pd.Series(np.where(t <= end, 4 - (1 + 0.1 * b * (1 - t / end)) * (t / end) ** 2, np.nan), t)}

    result = surrogate.analyze(discharge, INPUTS, runs=32)
    assert result.reliable and not result.failures and len(result.notes) == 1
    assert not any("fail" in warning.lower() or "Add runs" in warning for warning in result.warnings)
    t, band = result.axis, result.quantile([0.05, 0.5, 0.95])
    assert result.reliable_outputs[(t > 0) & (t < 1)].all() and not result.reliable_outputs[t > 1.3].any()
    assert np.isfinite(band.value[t < 1.5]).all() and np.isnan(band.value[t > 1.7]).all()  # half end by 1.6
    assert np.nanmin(band.low) >= 3 - 1e-9 and not band.reliable[t > 1.3].any()
    assert not result[-1].reliable and np.isnan(result.probability(below=3.1, output=-1).value)
