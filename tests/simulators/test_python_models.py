import sys

import numpy as np
import pytest
from scipy import stats

from surrogate import Categorical, InputError, StudyError

MIXED = {"x": stats.uniform(), "n": stats.randint(4, 9), "c": Categorical(["S235", 7]), "fixed": 2.5}


def test_the_model_gets_floats_integers_and_labels(do_runs):
    seen = []
    do_runs(lambda **values: seen.append(values) or 1.0, 32, MIXED)
    assert {(type(values["x"]), type(values["n"]), values["fixed"]) for values in seen} == {(float, int, 2.5)}
    assert {values["n"] for values in seen} == {4, 5, 6, 7, 8}
    assert {values["c"] for values in seen} == {"S235", 7}


def test_a_vectorized_model_gets_columns(do_runs):
    calls = []

    def model(x, n, c, fixed):
        calls.append((x.dtype.kind, n.dtype.kind, set(c), fixed.shape))
        return {"sum": x + n, "series": np.column_stack([x, 2 * x])}

    runs = do_runs(model, 16, MIXED, vectorized=True)
    assert calls == [("f", "i", {"S235", 7}, (16,))]
    for run in runs:
        assert run.outcome.values == {"sum": run.x[0] + run.x[1], "series[0]": run.x[0], "series[1]": 2 * run.x[0]}


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_model_may_change_its_argument_and_reuse_its_result(do_runs, vectorized):
    buffer = np.zeros((8, 2) if vectorized else 2)

    def model(x):
        buffer[...] = x
        x *= 0
        return buffer

    for run in do_runs(model, 8, [stats.uniform(1, 1)] * 2, vectorized=vectorized):
        assert min(run.x) >= 1
        assert list(run.outcome.values.values()) == run.x


def test_one_bad_row_fails_alone_in_a_vectorized_call(do_runs):
    def model(a, b):
        if (a > 0.75).any():
            raise ValueError("too far")
        return a

    runs = do_runs(model, 16, vectorized=True)
    assert [run.outcome.cause for run in runs] == ["ValueError: too far" * (run.x[0] > 0.75) for run in runs]


def test_rows_of_nan_are_not_run_twice(do_runs):
    sizes = []
    do_runs(lambda a, b: sizes.append(len(a)) or np.where(a > 0.75, np.nan, a), 16, vectorized=True)
    assert sizes == [16]


def test_a_transposed_result_is_refused(do_runs):
    with pytest.raises(InputError, match=r"one row for each run.*\(2, 8\)"):
        do_runs(lambda a, b: np.array([a, b]), 8, vectorized=True)


def test_a_model_that_calls_exit_fails_that_run_alone(do_runs):
    runs = do_runs(lambda a, b: sys.exit(3) if a > 0.5 else a)
    assert sorted(run.outcome.cause for run in runs) == ["", "", "SystemExit: 3", "SystemExit: 3"]


def test_arguments_that_do_not_fit_are_refused_before_any_run(do_runs, tmp_path):
    with pytest.raises(InputError, match=r"cannot be called as .*\(a=\.\.\., b=\.\.\.\)"):
        do_runs(lambda a, c: a)
    assert not (tmp_path / "study").exists()


def test_a_broken_model_stops_early_and_goes_on_once_mended(do_runs):
    calls = []

    def broken(a, b):
        calls.append((a, b))
        return {}["misspelt"]

    with pytest.raises(StudyError) as raised:
        do_runs(broken, 32)
    assert len(calls) == 8
    for expected in (f"a={calls[0][0]!r}", "KeyError: 'misspelt'", 'return {}["misspelt"]'):
        assert expected in str(raised.value)
    assert all(run.usable for run in do_runs(lambda a, b: a, 32))


def test_a_study_stopped_by_its_surroundings_is_tried_afresh(do_runs, tmp_path):
    licence = tmp_path / "licence"

    def model(a, b):
        return a * float(licence.read_text())

    with pytest.raises(StudyError, match="FileNotFoundError"):
        do_runs(model, 16)
    licence.write_text("1")
    assert all(run.usable for run in do_runs(model, 16))


def test_a_retry_repeats_only_runs_that_lack_a_value_and_never_loses_one(do_runs, tmp_path):
    mood, calls = tmp_path / "mood", []

    def model(a, b):
        calls.append(a)
        if a < 0.5:
            return {"u": a, "v": b}
        return {"partial": {"u": a}, "worse": None, "well": {"u": a, "v": b}}[mood.read_text()]

    mood.write_text("partial")
    first = do_runs(model, 8)
    mood.write_text("worse")
    assert do_runs(model, 8) == first
    assert do_runs(model, 8, retry_failed=True) == first
    mood.write_text("well")
    assert all(len(run.outcome.known) == 2 for run in do_runs(model, 8, retry_failed=True))
    assert len(calls) == 8 + 4 + 4
