import os
import tempfile

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate import InputError, StudyError, UnreliableResultWarning, analyze

INPUTS = {"a": stats.uniform(), "b": stats.uniform()}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def line(a, b):
    return a + 2 * b


def counting(model):
    def counted(**values):
        counted.calls += 1
        return model(**values)

    counted.calls = 0
    return counted


def test_the_same_seed_gives_the_same_result_and_leaves_no_trace(scratch):
    state = np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002
    first, second, other = (analyze(line, INPUTS, runs=36, seed=seed) for seed in (0, 0, 1))
    np.testing.assert_allclose(first.total_order, [0.2, 0.8], atol=1e-3)
    np.testing.assert_array_equal(first.total_order_interval, second.total_order_interval)
    np.testing.assert_array_equal(first.x, second.x)
    assert not np.isin(other.x, first.x).any()
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002
    assert os.listdir(scratch) == []


def test_more_runs_add_only_the_difference(tmp_path):
    model, options = counting(lambda a, b: np.exp(a * b)), {"directory": tmp_path / "study", "batch_size": 60}
    first = analyze(model, INPUTS, runs=100, **options)
    second = analyze(model, INPUTS, runs=150, **options)
    assert (model.calls, first.reused, second.reused, second.runs) == (150 + second.checks, 0, 100, 150)
    np.testing.assert_array_equal(second.x, analyze(model, INPUTS, runs=150, batch_size=60).x)
    again = analyze(model, INPUTS, runs=100, **options)
    np.testing.assert_array_equal(again.total_order, first.total_order)
    assert model.calls == 300 + second.checks + again.checks == 302
    assert "first 100 of 150" in " ".join(again.notes)


def test_scattered_failures_are_counted_and_explained():
    def flaky(a, b):
        luck = int(a * 1e9) % 20
        return np.nan if luck == 0 else 1 / 0 if luck == 1 else a + 2 * b

    result = analyze(flaky, INPUTS, runs=64)
    assert result.reliable
    assert result.failed == len(result.failures) == sum(int(a * 1e9) % 20 < 2 for a in result.x[:, 0]) > 2
    np.testing.assert_allclose(result.total_order, [0.2, 0.8], atol=1e-3)
    assert "ZeroDivisionError" in str(result)


def test_a_region_that_fails_is_named():
    with pytest.warns(UnreliableResultWarning):
        result = analyze(lambda a, b: np.nan if a > 0.8 else a + b, INPUTS, runs=64)
    assert not result.reliable
    assert any("fail" in warning and "a" in warning.replace("'", " ").split() for warning in result.warnings)


def test_when_every_run_fails_it_stops_with_the_models_traceback(scratch):
    model = counting(lambda a, b: 1 / 0)
    with pytest.raises(StudyError, match=r"(?s)with a=0\.\d+, b=0\.\d+.*Traceback.*ZeroDivisionError"):
        analyze(model, INPUTS)
    assert model.calls == 8
    assert os.listdir(scratch) == []


def test_an_interrupt_hands_back_the_finished_runs_without_a_directory():
    calls = []

    def model(a, b):
        calls.append(a)
        if len(calls) == 11:
            raise KeyboardInterrupt
        return a + 2 * b

    with pytest.raises(KeyboardInterrupt) as raised:
        analyze(model, INPUTS, runs=16)
    error = raised.value
    assert error.runs.a.tolist() == error.x[:, 0].tolist() == calls[:10]
    np.testing.assert_array_equal(error.y, line(*error.x.T))
    assert str(error.directory) in error.__notes__[0]
    assert analyze(model, INPUTS, runs=16, directory=error.directory).reused == 10
    assert len(calls) == 16 + 2  # the interrupted run, and the check


def test_a_failed_fit_loses_no_run(monkeypatch):
    model = counting(line)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError) as raised:
        patch.setattr("surrogate.AdaptiveFeatures.fit_runs", lambda *given, **options: 1 / 0)
        analyze(model, INPUTS, runs=16)
    assert analyze(model, INPUTS, runs=16, directory=raised.value.directory).reused == model.calls - 1 == 16


def test_tolerance_stops_early_and_says_so(tmp_path):
    model = counting(line)
    for _ in range(2):
        result = analyze(model, INPUTS, runs=500, tolerance=0.01, directory=tmp_path / "study")
        assert result.runs == model.calls - result.checks == 64  # the first batch to end with 59 space-filling runs
        assert "tolerance of 0.01 was met" in str(result)


@pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")
def test_tolerance_spends_the_budget_if_it_must_and_chooses_the_same_runs():
    def kinked(a, b):
        return abs(a - b)

    result = analyze(kinked, INPUTS, runs=40, tolerance=1e-7)
    assert "All 40 runs were spent" in result.warnings[-1]
    np.testing.assert_array_equal(result.x, analyze(kinked, INPUTS, runs=40).x)


def test_dict_outputs_categories_and_groups():
    def model(c, a, b):
        return {"level": {"x": 0, "y": 1, "z": 3}[c] + 2 * a, "series": [a, b]}

    inputs = {"c": surrogate.Categorical(["x", "y", "z"]), **INPUTS}
    result = analyze(model, inputs, runs=32, groups={"both": ["a", "b"]})
    assert (result.names, result.output_names) == (["c", "both"], ["level", "series[0]", "series[1]"])
    np.testing.assert_allclose(result.total_order, [[14 / 17, 3 / 17], [0, 1], [0, 1]], atol=5e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"runs": 0},
        {"runs": 64.5},
        {"runs": 10**9},
        {"seed": -1},
        {"workers": 0},
        {"batch_size": 0},
        {"tolerance": 0},
        {"tolerance": float("nan")},
        {"timeout": -1},
        {"method": "magic"},
        {"executor": 4},
        {"directory": 4},
        {"groups": {"g": ["c"]}},
    ],
    ids=str,
)
def test_bad_options_cost_no_run(options):
    model = counting(line)
    with pytest.raises(InputError, match=next(iter(options)).removesuffix("s")):
        analyze(model, INPUTS, **options)
    assert model.calls == 0
