"""What early endings and long steps do to a series' answers."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"charge": stats.norm(3, 0.15), "current": stats.uniform(0.8, 0.4)}
UNIT = stats.qmc.Sobol(2, rng=0).random(64)
X = pd.DataFrame({name: each.ppf(UNIT[:, j]) for j, (name, each) in enumerate(INPUTS.items())})
HOURS = np.linspace(0.2, 3.4, 9)


def discharges(ends, backwards=False):
    """The voltage falls with the current, and is missing after each run's end."""
    volts = 4 + X[["charge"]].to_numpy() / 10 - 0.4 * X[["current"]].to_numpy() * HOURS
    frame = pd.DataFrame(np.where(np.asarray(ends)[:, None] >= HOURS, volts, np.nan), columns=HOURS)
    frame = frame.set_axis(-HOURS, axis=1).iloc[:, ::-1] if backwards else frame
    limits = {} if backwards else {"V(2.8)": {"below": 3.2}}
    return surrogate.analyze_data(X, {"V": frame}, INPUTS, limits=limits)


@pytest.fixture(scope="module")
def discharge():
    return discharges(X.charge / X.current)


@pytest.mark.parametrize("point", ["V(2.6)", "V(2.8)"])
def test_a_what_if_under_which_most_cases_have_ended_has_no_answer(discharge, point):
    assert INPUTS["charge"].cdf(2.6 * 1.19) > 0.7
    assert np.isfinite(discharge.quantile(0.5, output=point).value)
    changed = discharge.what_if({"current": 1.19})
    for answer in (changed.quantile(0.5, output=point), changed.probability(above=3.05, output=point)):
        assert np.isnan(answer.value) and not answer.reliable
    assert not changed[point].reliable and changed["V(1.4)"].reliable


def test_a_what_if_that_avoids_the_early_endings_is_reliable(discharge):
    assert INPUTS["charge"].cdf(2.6 * 0.9) < 1e-5 and not discharge["V(2.6)"].reliable
    changed = discharge.what_if({"current": 0.9})
    median = changed.quantile(0.5, output="V(2.6)")
    assert median.reliable and median.value == pytest.approx(4.3 - 0.4 * 0.9 * 2.6, abs=1e-3)
    assert changed["V(2.6)"].reliable


def test_late_starts_in_the_middle_of_a_range_are_judged_under_a_what_if():
    result = discharges(2 + 100 * (X.current - 1) ** 2, backwards=True)
    assert np.isnan(result.what_if({"current": 1.0}).quantile(0.5, output="V(-2.6)").value)
    assert result.what_if({"current": 0.85}).quantile(0.5, output="V(-2.6)").reliable


def test_an_answer_that_interpolation_makes_wide_asks_for_finer_steps():
    def coarse(charge, current):
        hours = np.array([0, *(np.arange(1, 4) + 2 * (current - 1)), 4])
        return {"V": pd.Series(charge + np.sin(1.5 * hours), hours)}

    result = surrogate.analyze(coarse, INPUTS, runs=32, limits={"V(1.5)": {"above": 9}})
    median = result.quantile(0.5, output="V(1.5)")
    for answer in (median, result.probability(above=median.value, output="V(1.5)")):
        assert not answer.reliable and "t_eval" in " ".join(answer.warnings)
        assert "Add runs" not in " ".join(answer.warnings)
