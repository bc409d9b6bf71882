"""Tables that fool other checks. Each alarm has a control that must pass."""

import numpy as np
import pandas as pd
import pytest
from SALib.sample import sobol
from scipy import stats

from surrogate import InputError, analyze_data
from surrogate.assessment.verdict import judge_fit

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
CUBE = dict.fromkeys("abc", stats.uniform())


def rows(count, seed=0, columns="abc"):
    return pd.DataFrame(np.random.default_rng(seed).random((count, len(columns))), columns=list(columns))


def noise(count):
    return np.random.default_rng(99).standard_normal(count)


def smooth(x):
    return np.exp(x.a) + 2 * x.b * x.c


def saltelli(base):
    problem = {"num_vars": 3, "names": list("abc"), "bounds": [[0, 1]] * 3}
    return pd.DataFrame(sobol.sample(problem, base, seed=1), columns=list("abc"))


def grid(levels):
    return pd.MultiIndex.from_product([np.linspace(0, 1, levels)] * 3, names=list("abc")).to_frame(index=False)


def said(result):
    return " ".join(result.warnings)


def test_noise_leaves_the_indices_of_the_mean_and_is_reported():
    x = rows(300)
    result = analyze_data(x, x.a + 2 * x.b + 0.1 * noise(300), CUBE)
    np.testing.assert_allclose(result.total_order, [0.2, 0.8, 0], atol=0.02)
    assert result.error == pytest.approx(0.1 / (5 / 12 + 0.01) ** 0.5, rel=0.2)
    assert result.reliable and "noise" in said(result)
    assert analyze_data(x, x.a + 2 * x.b, CUBE).warnings == []


@pytest.mark.parametrize("model", [lambda x: noise(len(x)), lambda x: np.sin(40 * x.a * x.b + 30 * x.c)])
def test_what_cannot_be_learned_is_unreliable(model):
    result = analyze_data(rows(64), model(rows(64)), CUBE)
    assert not result.reliable and "Add runs" in said(result)


def test_more_inputs_than_runs():
    x = np.random.default_rng(0).random((24, 30))
    assert not analyze_data(x, x.sum(axis=1), [stats.uniform()] * 30).reliable


@pytest.mark.parametrize(("runs", "trusted"), [(16, False), (64, True)])
def test_barely_more_runs_than_inputs_demand_narrower_intervals(runs, trusted):
    error, width, sampled = np.array([[0.05], [0.025], [0]])
    assert (
        any(each.outputs for each in judge_fit(error, width, sampled, 0 * error, np.array([runs]), 10, "")) != trusted
    )


@pytest.mark.parametrize("x", [saltelli(16), pd.concat([rows(32)] * 4, ignore_index=True), grid(6)], ids=len)
def test_near_copies_do_not_flatter_the_error(x):
    rough = np.sin(997 * x.a) + np.sin(1999 * x.b) + np.sin(2999 * x.c)
    assert analyze_data(x, rough, CUBE).error > 0.5
    result = analyze_data(x, x.a + 2 * x.b, CUBE)
    np.testing.assert_allclose(result.total_order, [0.2, 0.8, 0], atol=1e-3)
    assert result.reliable


def test_the_order_of_rows_and_columns_does_not_matter():
    x = rows(48)
    shuffled = x.sample(frac=1, random_state=0)[["c", "a", "b"]]
    first, second = (analyze_data(each, np.abs(smooth(each) - 2), CUBE) for each in (x, shuffled))
    np.testing.assert_allclose(first.total_order_interval, second.total_order_interval, atol=1e-6)


def test_three_levels_of_a_continuous_input():
    x = rows(60).assign(b=np.tile([0, 0.5, 1], 20))
    result = analyze_data(x, smooth(x), CUBE)
    assert not result.reliable and "'b' takes only 3 values" in said(result)


def test_runs_that_cover_half_of_an_input():
    x = rows(100).assign(a=lambda x: x.a / 2)
    result = analyze_data(x, smooth(x), CUBE)
    assert not result.reliable and "distribution of 'a'" in said(result)


@pytest.mark.parametrize("jolt", [1.0, 1000.0])
def test_one_wild_run_is_named_and_kept(jolt):
    x = rows(80)
    result = analyze_data(x, smooth(x) + jolt * (x.index == 17), CUBE)
    assert not result.reliable and "Run 17" in said(result) and result.runs == 80


def test_an_output_that_fits_better_alone_has_no_wild_run():
    x, times = np.random.default_rng(0).random((128, 3)), np.linspace(0.1, 6, 40)
    y = (1 + x[:, [0]]) * np.exp(-x[:, [1]] * times) * np.cos((2 + 2 * x[:, [2]]) * times)
    assert "outlier" not in said(analyze_data(x, y, [stats.uniform()] * 3))


def test_a_row_outside_the_declared_range():
    x = rows(30)
    x.loc[12, "b"] = 1.4
    with pytest.raises(InputError, match="column 'b', row 12"):
        analyze_data(x, smooth(x), CUBE)


def test_empty_cells():
    x, y = rows(40), smooth(rows(40))
    x.loc[5, "a"], y.loc[9] = np.nan, np.nan
    result = analyze_data(x, y, CUBE)
    assert (result.runs, result.failed, result.reliable) == (39, 1, True) and "row 5" in said(result)


def test_a_column_that_others_fix_is_refused_where_nothing_is_declared():
    x = rows(300).assign(b=lambda x: x.a + x.c**2)
    with pytest.raises(InputError, match="'a' and 'b'.*depend.*--output.*--ignore.*declare"):
        analyze_data(x, smooth(x))


@pytest.mark.parametrize("x", [rows(100, 1), rows(100, 2).round(2), saltelli(32), grid(7)], ids=len)
def test_independent_columns_pass(x):
    np.testing.assert_allclose(analyze_data(x, x.a + 2 * x.b).total_order, [0.2, 0.8, 0], atol=0.06)


@pytest.mark.parametrize("tie", [np.positive, lambda a: np.abs(2 * a - 1)])
def test_columns_that_fix_each_other_leave_the_indices_open(tie):
    x = rows(120).assign(b=lambda x: tie(x.a))
    result = analyze_data(x, tie(x.a) - x.b + x.c, CUBE)
    assert not result.reliable and "dependent" in said(result)
    assert (result.total_order_interval[1][:2] > 1 / 3).all()
