"""Models on which a surrogate can be sure and wrong. Each result must be right, or say that it is not."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from surrogate import Categorical, InputError, Study, analyze, analyze_data, load, sobol_indices
from surrogate.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
NORMALS, CUBE = dict.fromkeys("abc", stats.norm()), dict.fromkeys("abc", stats.uniform())
PEAKED = {**CUBE, "a": stats.uniform(1, 1)}


def said(result):
    return " ".join(result.warnings + result.notes)


def holds(interval, truth):
    return bool(np.all((interval[0] <= truth) & (truth <= interval[1])))


def rows(count, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((count, 3)), columns=list("abc"))


@pytest.mark.parametrize("inputs", [3, 4])
@pytest.mark.parametrize("model", [np.sum, lambda x: np.abs(x.sum()) + (x[0] > 0.3)], ids=["smooth", "rough"])
def test_few_boxes_of_five_percent_are_missed(model, inputs):
    rng = np.random.default_rng(0)
    sides = 0.05 ** rng.dirichlet(np.full(inputs, 3), 20_000)[:, None]
    corners = rng.random(sides.shape) * (1 - sides)
    result = analyze(model, [stats.norm()] * inputs)
    unit = stats.norm.cdf(result.x)
    assert 1 - ((corners < unit) & (unit < corners + sides)).all(axis=2).any(axis=1).mean() < 0.005
    assert result.chosen.sum() == (0 if model is np.sum else 48)  # an exact fit has no use for chosen runs
    assert result.unseen == pytest.approx(1 - 0.05 ** (1 / np.sum(~result.chosen)))


@pytest.mark.parametrize("tolerance", [None, 0.01])
def test_a_regime_in_the_middle_is_found(tolerance):
    def model(a, b, c):
        return a + b / 2 + c / 10 + 10 * (-0.3 < a < 0.75 and -0.7 < b < 0.35 and -0.5 < c < 0.5)

    result = analyze(model, NORMALS, runs=80, seed=2, tolerance=tolerance)
    assert result.total_order_interval[1][2] > 0.2 and not result.reliable


def test_a_tolerance_waits_until_little_is_unseen():
    result = analyze(lambda a, b, c: a + b / 2 + c / 10, NORMALS, tolerance=0.01)
    assert result.runs == 64 and result.unseen <= 0.05 and "was met" in said(result)
    short = analyze(lambda a, b, c: a + b / 2 + c / 10, NORMALS, tolerance=0.01, runs=48)
    assert "6.1% of the probability may have been missed" in said(short)
    assert "up to 6.1% of the probability" in repr(short) and short.to_dict()["unseen"] == short.unseen


def test_what_is_unseen_in_other_designs():
    grid = pd.MultiIndex.from_product([np.linspace(0, 1, 6)] * 3, names=list("abc")).to_frame(index=False)
    assert analyze_data(grid, grid.a + grid.b, CUBE).unseen == pytest.approx(0.2, abs=1e-3)
    copies = pd.concat([rows(30)] * 4)
    assert analyze_data(copies, copies.a + copies.b, CUBE).unseen == pytest.approx(1 - 0.05 ** (1 / 30))
    assert analyze(lambda n, c: n + (c == "q"), {"n": stats.randint(0, 4), "c": Categorical(list("pq"))}).unseen == 0


@pytest.mark.parametrize("method", ["auto", "elm"])
@pytest.mark.parametrize("fails", [lambda a, b, c: c > 1.8, lambda a, b, c: a + b - c > 3], ids=["side", "corner"])
def test_a_lone_failure_is_probed(fails, method):
    def model(a, b, c):
        if fails(a, b, c):
            raise ArithmeticError("diverged")
        return a + b

    seed = next(seed for seed in range(9) if analyze(model, NORMALS, runs=32, seed=seed).failed == 1)
    assert "No run lies near the failed run" in said(analyze(model, NORMALS, runs=32, seed=seed, method=method))
    result = analyze(model, NORMALS, runs=48, seed=seed, method=method)
    assert not result.reliable and "Failed runs gather" in said(result)


def test_a_random_failure_is_cleared_by_its_probes():
    calls = iter(range(100))
    result = analyze(lambda a, b, c: np.nan if next(calls) == 7 else a + b, NORMALS, runs=48)
    assert result.reliable and result.warnings == [] and result.chosen.sum() == 2


@pytest.mark.parametrize("seed", range(3))
def test_a_peak_that_few_runs_see(seed):
    result = analyze(lambda a, b, c: a / (1.002 - b * c), PEAKED, seed=seed)
    squares = np.log(1.002 / 0.002) / 1.002  # E (1.002 - bc)^-2
    mean = np.sum(1.002 ** -np.arange(1.0, 9000) / np.arange(1, 9000) ** 2)
    truth = squares / 12 / (7 / 3 * squares - (1.5 * mean) ** 2)
    low, high = result.total_order_interval
    assert low[0] <= truth <= high[0]
    assert "outlier" not in said(result)


@pytest.mark.parametrize("power", [1, 0.5])
def test_an_output_without_a_variance_is_never_reliable(power):
    result = analyze(lambda a, b, c: a / b**power, PEAKED, runs=64)
    assert not result.reliable and "may not exist" in said(result)
    assert analyze(lambda a, b, c: a / (b + 0.2) ** power, PEAKED, runs=64).reliable


@pytest.mark.parametrize("method", ["sw-elm", "elm", "rbf-elm", "rvfl", "rff", "srfe", "krr", "network"])
def test_features_that_level_off_in_a_long_tail(method):
    inputs = {"a": stats.lognorm(1), "b": stats.norm(0, 2), "c": stats.uniform()}
    variances = np.array([law.var() for law in inputs.values()])
    result = analyze(lambda a, b, c: a + b + c, inputs, method=method)
    assert holds(result.first_order_interval, variances / variances.sum())


def test_unexplained_variance_may_belong_to_any_input():
    def model(a, b, seed):
        return a + b + 0.0766 * np.random.default_rng(seed).standard_normal()

    result = analyze(model, {"a": stats.uniform(), "b": stats.uniform(), "seed": stats.randint(0, 10**6)})
    share = 0.0766**2 / (0.0766**2 + 1 / 6)
    assert holds(result.total_order_interval, [(1 - share) / 2, (1 - share) / 2, share])


def test_repeats_tell_noise_from_detail():
    x = pd.concat([rows(40)] * 4, ignore_index=True)
    noise = 0.05 * np.random.default_rng(1).standard_normal(len(x))
    result = analyze_data(x, x.a + x.b + noise, CUBE)
    assert result.total_order_interval[1][2] < result.error**2
    rough = analyze_data(x, np.sin(300 * x.a) + noise, CUBE)
    assert rough.error > 0.8 and float(said(rough).split("About ")[1].split("%")[0]) == pytest.approx(0.5, rel=0.3)


@pytest.mark.parametrize("holes", [[(0.4, 0.65)], [(0.1, 0.22), (0.6, 0.72)]])
def test_holes_inside_an_input(holes):
    x = rows(200)
    assert analyze_data(x, x.a + x.b, CUBE).reliable
    x = x[~np.any([x.a.between(*hole) for hole in holes], axis=0)]
    result = analyze_data(x, x.a + x.b, CUBE)
    assert not result.reliable and "none lies between" in said(result)


def test_a_surrogate_keeps_the_verdict_of_its_study(tmp_path):
    def model(a, b, c):
        return np.exp(a / 2) * np.abs(b) + c

    result = analyze(model, NORMALS, runs=96)
    again = sobol_indices(result.surrogate)
    for name in ("reliable", "warnings", "unseen", "chosen", "held_out", "total_order_interval"):
        np.testing.assert_equal(getattr(again, name), getattr(result, name))
    groups = {"ab": ["a", "b"]}
    regrouped = sobol_indices(result.surrogate, result.inputs.grouped(groups))
    direct = analyze(model, NORMALS, runs=96, groups=groups)
    assert result.chosen.any() and (regrouped.reliable, regrouped.warnings) == (direct.reliable, direct.warnings)
    np.testing.assert_allclose(regrouped.total_order_interval, direct.total_order_interval, atol=1e-9)
    result.surrogate.save(tmp_path / "saved.npz")
    np.testing.assert_allclose(
        sobol_indices(load(tmp_path / "saved.npz")).total_order_interval, result.total_order_interval
    )


@pytest.mark.parametrize("code", [-1, -99, -9999, 99999, -999.25, 1e30, -1e100, float(np.float32(9.96921e36))])
@pytest.mark.parametrize("unit", [1, 300])
def test_a_failure_code_is_never_fitted_unasked(code, unit):
    x = rows(60)
    y = np.where(x.index % 10 == 0, code, unit * (3 * x.a + x.b))
    with pytest.raises(InputError, match="in 6 of 60 runs.*--missing"):
        analyze_data(x, y, CUBE)
    result = analyze_data(x, y, CUBE, missing=[code])
    np.testing.assert_allclose(result.total_order, [0.9, 0.1, 0], atol=1e-3)
    assert result.failed == 6


def test_a_code_among_the_values_and_a_code_that_is_data():
    x = rows(60)
    y = np.where(x.c > 0.8, -1, 6 * x.a + x.b - 3)
    with pytest.raises(InputError, match="exactly -1 in"):
        analyze_data(x, y, CUBE)
    assert analyze_data(x, y, CUBE, missing=[]).failed == 0
    with pytest.raises(InputError, match="missing must be a list of numbers"):
        analyze_data(x, y, CUBE, missing="-1")


@pytest.mark.parametrize(
    "output",
    [lambda a: a > 0.5, lambda a: np.sign(a - 0.5), lambda a: (a - 0.5).clip(0), lambda a: (4 * a - 2).clip(-1)]
    + [lambda a: np.floor(9 * a) - 1, lambda a: (4 * a - 2).round(1)],
)
def test_outputs_that_only_look_coded_are_fitted(output):
    assert analyze_data(rows(60), output(rows(60).a).astype(float), CUBE).failed == 0


def test_variance_in_extremes_that_no_run_has_reached():
    x = rows(150).apply(stats.norm.ppf)
    result = analyze_data(x, np.exp(0.4 * x.a * x.b) + 0.3 * x.c, NORMALS)
    share = 0.09 / (0.09 + (1 - 0.8**2) ** -0.5 - 1 / (1 - 0.4**2))
    low, high = result.first_order_interval
    assert result.error < 0.002 and low[2] <= share <= high[2]


def test_detail_too_fine_for_the_runs_may_be_a_main_effect():
    result = analyze(lambda a, b, c: a + 0.2 * (37 * b % 1) + c, CUBE)
    assert holds(result.first_order_interval, np.array([1, 0.04, 1]) / 2.04)


def test_a_study_stops_at_a_failure_code_and_goes_on_once_it_is_named(tmp_path):
    calls = []

    def model(a, b, c):
        calls.append(a)
        return -9999 if int(1e6 * a) % 7 == 0 else 3 * a + b

    with pytest.raises(InputError, match="exactly -9999 in.*--missing") as refusal:
        analyze(model, CUBE, runs=64, directory=tmp_path)
    assert len(refusal.value.runs) == 32
    result = analyze(model, CUBE, runs=64, directory=tmp_path, missing=[-9999], keep_runs=True)
    np.testing.assert_allclose(result.total_order, [0.9, 0.1, 0], atol=1e-3)
    assert result.failed and all("failure code -9999" in cause for cause in result.failures.values())
    assert Study(tmp_path).status().failed == result.failed and Study(tmp_path, missing=[]).status().failed == 0
    assert len(calls) == 64


@pytest.mark.parametrize(
    ("files", "declared", "code"),
    [(["failure_code.csv"], "abc.txt", "-1"), (["sweep_in.csv", "sweep_out.csv"], "ab.txt", "-1e+100")],
)
def test_failure_codes_on_the_command_line(outside, capsys, files, declared, code):
    command = ["fit", *(str(outside(f"data/tables/{name}")) for name in files), "--json"]
    command += ["--inputs", str(outside(f"data/tables/{declared}")), *["--output", "head"] * (len(files) - 1)]
    command += ["--ignore", "failed_flag"] * (len(files) - 1)  # which would mark those runs by itself
    assert main(command) == 2 and f"--missing {code}" in capsys.readouterr().err
    assert main([*command, "--missing", code]) == 0
    np.testing.assert_allclose(json.loads(capsys.readouterr().out)["total_order"][:2], [0.9, 0.1], atol=0.005)


def test_repeats_at_a_few_levels_show_little_noise(outside, capsys):
    assert main(["fit", str(outside("data/tables/replicated_levels.csv"))]) == 0
    assert float(capsys.readouterr().err.split("About ")[1].split("%")[0]) == pytest.approx(0.23, abs=0.05)


def resonance(a, b, c):
    return c / np.sqrt((1 - a * a) ** 2 + (2 * a * b) ** 2)


@pytest.mark.parametrize("seed", [0, 3])
def test_a_resonance_that_few_runs_have_hit_is_not_trusted(seed):
    """Quadrature gives the damping a total of 0.056, and of 0.93 on the peak. The fits are far from both."""
    inputs = {"a": stats.norm(0.7, 0.1), "b": stats.uniform(0.02, 0.06), "c": stats.uniform(1, 0.5)}
    result = analyze(resonance, inputs, runs=64, seed=seed)
    assert not result.reliable and "Too few runs carry the variance" in " ".join(result.warnings)
    assert result.error > 0.03
    on_the_peak = result.what_if({"a": 1.0})
    assert not on_the_peak.reliable and not on_the_peak.quantile(0.95).reliable
    median = result.what_if({"a": 0.6, "b": 0.05}).quantile(0.5)
    assert median.value == pytest.approx(resonance(0.6, 0.05, 1.25), rel=0.02)


def test_a_what_if_that_fixes_all_that_matters_says_so():
    x = np.random.default_rng(0).random((40, 3))
    result = analyze_data(x, 3 * x[:, 0] + x[:, 1], dict.fromkeys("abc", stats.uniform()))
    fixed = result.what_if({"a": 0.5, "b": 0.5})
    assert fixed.warnings == ["The output is all but constant under these inputs, so its indices mean nothing."]
    assert fixed.quantile(0.5).value == pytest.approx(2, abs=1e-4)
