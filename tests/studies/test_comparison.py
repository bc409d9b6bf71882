import numpy as np
import pytest
from SALib.analyze import sobol as salib_analyze
from SALib.sample import sobol as salib_sample
from scipy import stats

from surrogate import InputError, analyze, compare

INPUTS = {"a": stats.uniform(), "b": stats.uniform(0, 2), "c": stats.uniform()}


def model(a, b, c):
    return a + b + a * c


def test_salibs_answer_is_its_own_and_never_trains_the_surrogate():
    comparison = compare(model, INPUTS, salib_runs=1279, runs=24, vectorized=True)
    problem = {"num_vars": 3, "names": list(INPUTS), "bounds": [[0, 1], [0, 2], [0, 1]]}
    x = salib_sample.sample(problem, 128, calc_second_order=False, seed=0)
    expected = salib_analyze.analyze(problem, model(*x.T), calc_second_order=False, seed=1)
    assert comparison.salib_runs == 640
    for key in ("S1", "ST", "ST_conf"):
        np.testing.assert_allclose(comparison.salib[key], expected[key])
    np.testing.assert_array_equal(comparison.result.total_order, analyze(model, INPUTS, runs=24).total_order)
    frame = comparison.to_frame()
    assert frame.total_order.between(frame.salib_total_order_low, frame.salib_total_order_high).all()
    assert "640" in str(comparison)
    assert comparison.plot().axes


def test_salibs_runs_resume_and_extend(tmp_path):
    calls = []

    def interrupted(a, b, c):
        calls.append(a)
        if len(calls) == 30:
            raise KeyboardInterrupt
        return model(a, b, c)

    with pytest.raises(KeyboardInterrupt):
        compare(interrupted, INPUTS, salib_runs=40, runs=16, directory=tmp_path)
    larger = compare(interrupted, INPUTS, salib_runs=80, runs=16, directory=tmp_path)
    assert (len(calls), larger.result.reused, larger.salib_reused) == (16 + 80 + 1 + 2, 16, 13)
    assert larger.result.checks == 2
    assert larger.to_frame().equals(compare(model, INPUTS, salib_runs=80, runs=16).to_frame())


def test_failures_and_constant_outputs_never_become_zeros():
    def flaky(a, b, c):
        return {"y": np.where((a * 1e6).astype(int) % 50 == 0, np.nan, a + b), "flat": 0 * a}

    comparison = compare(flaky, INPUTS, salib_runs=3000, runs=24, vectorized=True)
    np.testing.assert_allclose(comparison.salib["y"]["ST"], [0.2, 0.8, 0], atol=0.03)
    assert comparison.to_frame().loc["flat"].isna().all(axis=None)
    assert f"{comparison.salib_failed} of SALib's runs lack a value" in comparison.result.warnings[-1]


def test_other_groups_get_a_sample_of_their_own(tmp_path):
    for groups, totals in (({"g": ["a", "c"]}, [1 / 3, 2 / 3]), ({"g": ["a", "b"]}, [5 / 6, 1 / 6])):
        options = {"runs": 16, "vectorized": True, "groups": groups, "directory": tmp_path}
        comparison = compare(lambda a, b, c: a + b + c, INPUTS, salib_runs=1024, **options)
        assert (comparison.salib_runs, comparison.salib_reused) == (1024, 0)
        np.testing.assert_allclose(comparison.salib["ST"], totals, atol=0.02)
        np.testing.assert_allclose(comparison.result.total_order, totals, atol=0.02)


def test_too_small_a_budget_is_refused_before_any_run():
    with pytest.raises(InputError, match="salib_runs must be a whole number from 10 up"):
        compare(lambda a, b, c: pytest.fail("a run was spent"), INPUTS, salib_runs=9)


def test_a_failure_code_that_only_salibs_runs_meet_is_not_taken_for_data():
    with pytest.raises(InputError, match="--missing -9999"):
        compare(lambda a, b, c: -9999 if a > 0.99 else a + b, INPUTS, runs=16, salib_runs=640, method="krr")
