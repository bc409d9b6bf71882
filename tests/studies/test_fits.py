"""The same runs are never fitted twice, and other runs or settings always are."""

import json

import numpy as np
import pytest
from scipy import stats

from surrogate import ELM, AdaptiveFeatures, Study, analyze
from surrogate.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")
STUDY = """
runs = 16
[model]
command = ["awk", "BEGIN { print {{ a }} + {{ b }} * {{ c }} }"]
[inputs]
a = { distribution = "uniform", low = 0, high = 1 }
b = { distribution = "uniform", low = 0, high = 1 }
c = { distribution = "uniform", low = 0, high = 1 }
"""
INPUTS = {name: stats.uniform() for name in "abc"}


def model(a, b, c):
    return a + b * c


@pytest.fixture
def fits(monkeypatch):
    """The number of runs in each fit so far. The folds of cross-validation do not count."""
    sizes = []
    for method in (AdaptiveFeatures, ELM):

        def counted(self, runs, fit=method.fit_runs):
            sizes.append(len(runs))
            return fit(self, runs)

        monkeypatch.setattr(method, "fit_runs", counted)
    return sizes


@pytest.fixture
def finished(tmp_path, fits):
    result = analyze(model, INPUTS, runs=16, directory=tmp_path)
    assert fits == [16]
    fits.clear()
    return result


def assert_same(one, other):
    assert one.to_frame().equals(other.to_frame())
    assert (one.error, one.warnings, one.interactions()) == (other.error, other.warnings, other.interactions())
    np.testing.assert_array_equal(one.held_out, other.held_out)


def test_with_a_tolerance_each_batch_is_fitted_once(fits):
    result = analyze(lambda a, b, c: abs(a - 0.3) + b * c, INPUTS, runs=64, tolerance=1e-6)
    assert result.chosen.any()
    assert fits == [32, 48, 64]


def test_showing_a_finished_study_fits_nothing(tmp_path, finished, fits):
    assert_same(analyze(model, INPUTS, runs=16, directory=tmp_path), finished)
    assert_same(Study(tmp_path).result(), finished)
    assert fits == []


def test_nor_does_the_command_line(tmp_path, fits, capfd):
    (tmp_path / "study.toml").write_text(STUDY)
    totals = []
    for command in ("run", "run", "report"):
        assert main([command, str(tmp_path / "study.toml"), "--json"]) == 0
        totals.append(json.loads(capfd.readouterr().out)["total_order_interval"])
    assert fits == [16]
    assert totals[0] == totals[1] == totals[2]


@pytest.mark.parametrize("change", ["run", "method", "group", "missing"])
def test_a_change_is_fitted_anew(tmp_path, finished, fits, change):
    study = Study(tmp_path, missing=[finished.y[3]] if change == "missing" else None)
    if change == "run":
        more = study.ask(1)
        study.tell(more.assign(y=model(more.a, more.b, more.c)))
    result = study.result(**{"method": {"method": "elm"}, "group": {"groups": {"g": ["b", "c"]}}}.get(change, {}))
    assert len(fits) == 1
    facts = {"run": result.runs == 17, "method": result.method == "elm", "group": "g" in result.names}
    assert facts.get(change, result.failed == 1)


def test_a_changed_value_is_fitted_anew(tmp_path, fits):
    study = Study(tmp_path, INPUTS)
    runs = study.ask(16)
    runs["y"] = model(runs.a, runs.b, runs.c)
    study.tell(runs.assign(y=runs.y.mask(runs.run == 5)))
    assert study.result().failed == 1
    study.tell(runs)
    assert (study.result().failed, len(fits)) == (0, 2)


HARMS = {
    "missing": lambda content: None,
    "empty": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "garbled": lambda content: content[:-40] + bytes(8) + content[-32:],
    "garbled inside": lambda content: content[: len(content) // 2] + b"\xff" * 8 + content[len(content) // 2 + 8 :],
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_harm_to_the_kept_fit_costs_only_time(tmp_path, finished, fits, harm):
    kept = {path: path.read_bytes() for path in tmp_path.glob(".fit-*")}
    assert kept
    for path, content in kept.items():
        path.unlink()
        if (harmed := harm(content)) is not None:
            path.write_bytes(harmed)
        assert_same(Study(tmp_path).result(), finished)
        path.write_bytes(content)


def test_a_damaged_fit_is_replaced(tmp_path, finished, fits):
    for path in tmp_path.glob(".fit-*"):
        path.write_bytes(b"")
    for _ in range(2):
        Study(tmp_path).result()
    assert fits == [16]
