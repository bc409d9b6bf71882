"""The verdict looks where the question does: under the inputs that are asked about, and as far out as the event."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
NORMALS = dict.fromkeys("abc", stats.norm())


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def said(result):
    return " ".join(result.warnings)


def kinked_off_the_ridge(a, b, c):
    return a + b + c + 3 * np.maximum(a - b - 1.5, 0)


def correlated(value):
    return surrogate.Joint(NORMALS, {("a", "b"): value})


@pytest.fixture(scope="module")
def ridge_study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ridge")
    return directory, surrogate.analyze(kinked_off_the_ridge, correlated(0.95), runs=64, directory=directory)


@pytest.fixture(scope="module")
def summed():
    return surrogate.analyze(lambda a, b, c: a + b + c, NORMALS, runs=64)


def test_a_second_failure_mode_is_found():
    inputs = {"load": stats.norm(100, 10), "fy": stats.norm(150, 10), "gap": stats.norm()}
    result = surrogate.analyze(
        lambda load, fy, gap: max(load / fy, np.exp(gap) / 16), inputs, limits={"y": {"above": 1}}, seed=1
    )
    truth = 1 - stats.norm.cdf(50 / np.hypot(10, 10)) * stats.norm.cdf(np.log(16))
    found = result.probability(above=1)
    assert found.reliable and holds(found, truth) and found.value == pytest.approx(truth, rel=0.1)
    assert result.drivers(above=1).shapley[2] > 0.85


def test_a_second_failure_mode_at_the_end_of_a_short_range_is_looked_for():
    """It needs the fewest bolts and a large b at once."""

    def model(bolts, a, b):
        return max(a + 0.1 * bolts, 3.6 + 4 * (b - 1.6 - 1.2 * (bolts - 2)))

    inputs = {"bolts": stats.randint(2, 12), "a": stats.norm(), "b": stats.norm()}
    for seed in range(3):
        result = surrogate.analyze(model, inputs, limits={"y": {"above": 3.6}}, runs=48, seed=seed, method="elm")
        assert ((result.x[:, 0] == 2) & (result.x[:, 2] > 1.6)).any()


def test_a_limit_at_a_clipped_value_is_only_roughly_known_in_a_what_if():
    x = np.random.default_rng(0).standard_normal((128, 2))
    result = surrogate.analyze_data(x, np.maximum(x.sum(axis=1) - 0.5, 0), [stats.norm()] * 2, method="elm")
    found = result.what_if({"x1": 0}).probability(above=0)
    assert not found.reliable and holds(found, stats.norm.sf(0.5)) and 0.1 < found.value < 0.5
    assert any("many runs share" in each for each in found.warnings)


def test_a_what_if_that_fixes_every_input_is_a_prediction(summed):
    found = summed.what_if(dict.fromkeys("abc", 0.5)).quantile(0.5)
    assert found.reliable and holds(found, 1.5)


def test_a_rare_answer_is_not_reliable_unless_the_runs_reach_as_far_in_every_direction():
    """Some of these runs pass the limit, but none has an extreme b."""
    x = np.random.default_rng(0).standard_normal((200, 2))
    x[:8, 0] = np.linspace(3, 4, 8)
    result = surrogate.analyze_data(x, x[:, 0], [stats.norm()] * 2)
    rare = result.probability(above=3.5)
    assert not rare.reliable and rare.high > stats.norm.sf(x[:, 1].max()) and "second way" in rare.warnings[0]
    assert result.probability(above=1).reliable and result.quantile([0.9, 0.9997]).reliable.tolist() == [True, False]


def test_a_run_past_the_limit_that_no_other_explains_is_not_passed_over():
    """The rows reach far out in every direction, and one of them has met a second mode."""
    x = np.random.default_rng(0).standard_normal((96, 6)) * np.repeat([1, 2.2], 48)[:, None]
    x = x.clip(-5, 5)
    second = x[:, 1:].sum(axis=1)
    y = np.where(second == second.max(), 30, x[:, 0])
    found = surrogate.analyze_data(x, y, [stats.norm()] * 6, method="elm").probability(above=12)
    assert not found.reliable and any("others do not explain" in each for each in found.warnings)


def test_a_model_that_fails_only_where_the_inputs_never_go_is_no_fault():
    def model(x):
        """A few in a million fail."""
        return np.where(x[:, :4] @ [0.5, 0.5, -0.5, -0.5] > 4.5, np.nan, x.sum(axis=1) / 3)

    result = surrogate.analyze(model, [stats.norm()] * 9, limits={"y": {"above": 3}}, vectorized=True, runs=96)
    found = result.probability(above=3)
    assert result.failed and result.reliable and not result.warnings
    assert found.reliable and holds(found, stats.norm.sf(3))


def test_a_model_that_fails_as_often_as_it_passes_the_limit_is_not_trusted():
    options = {"limits": {"y": {"above": 3.3}}, "runs": 80}
    result = surrogate.analyze(lambda a, b, c: a if b < 3.2 else np.nan, NORMALS, **options)
    assert not result.probability(above=3.3).reliable


def test_a_what_if_off_the_ridge_is_not_reliable_and_one_on_it_is(ridge_study):
    _, result = ridge_study
    off, on = (result.what_if({"a": 1.5, "b": b}) for b in (-1.5, 1.3))
    assert not off.reliable and not off.probability(above=2).reliable and off.unseen > 0.9
    assert "'a', 'b' together" in said(off)
    assert on.reliable and on.probability(above=2).reliable and holds(on.probability(above=2), stats.norm.sf(-0.8))
    assert not result.what_if({"a": stats.norm(1.5, 0.3), "b": stats.norm(-0.5, 0.3)}).reliable


def test_a_what_if_off_a_bent_ridge_is_not_reliable():
    rng = np.random.default_rng(0)
    a = rng.uniform(-1, 1, 200)
    rows = pd.DataFrame({"a": a, "b": a**2 + 0.08 * rng.standard_normal(200), "c": rng.random(200)})
    inputs = {"a": stats.uniform(-1, 2), "b": stats.norm(0.3, 0.3), "c": stats.uniform()}
    result = surrogate.analyze_data(rows, rows.sum(axis=1), inputs)
    assert not result.what_if({"a": 0, "b": 0.8}).quantile(0.5).reliable
    assert result.what_if({"a": 0.5, "b": 0.25}).quantile(0.5).reliable


def test_an_edited_correlation_is_not_covered_by_the_old_runs(ridge_study):
    result = surrogate.Study(ridge_study[0], correlated(-0.5)).result()
    assert not result.reliable and not result.quantile(0.5).reliable and 0.3 < result.unseen < 1


def test_correlated_rows_do_not_cover_independent_inputs(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).standard_normal((128, 3)), columns=list("abc"))
    rows["b"] = 0.95 * rows.a + np.sqrt(1 - 0.95**2) * rows.b
    rows["y"] = kinked_off_the_ridge(**rows)
    study = surrogate.Study(tmp_path, NORMALS)
    study.add(rows)
    for result in (study.result(), surrogate.analyze_data(rows[list("abc")], rows.y, NORMALS)):
        assert not result.reliable and 0.3 < result.unseen < 1


@pytest.mark.parametrize("seed", range(4))
def test_an_input_that_is_edited_to_reach_past_the_runs_is_not_reliable(tmp_path, seed):
    def model(a, b):
        return a + b + 20 * max(a - 2.6, 0)

    surrogate.analyze(model, {"a": stats.norm(), "b": stats.norm()}, runs=32, directory=tmp_path, seed=seed)
    wider = stats.norm(0, 1.4)
    result = surrogate.Study(tmp_path, {"a": wider, "b": stats.norm()}).result()
    assert not result.reliable and "The runs leave out" in result.warnings[0]
    assert 0.08 < result.unseen < 0.3

    narrower = surrogate.Study(tmp_path, {"a": stats.norm(0, 0.5), "b": stats.norm()}).result()
    assert narrower.total_order[1] == pytest.approx(0.8, abs=0.02) and narrower.unseen < 0.1


def test_an_edit_within_the_runs_stays_reliable(tmp_path):
    surrogate.analyze(lambda a, b, c: a + b + c, NORMALS, runs=32, directory=tmp_path)
    result = surrogate.Study(tmp_path, NORMALS | {"a": stats.norm(0.2, 0.5)}).result()
    assert result.reliable and result.total_order[0] == pytest.approx(1 / 9, abs=1e-3)


def test_a_what_if_into_a_gap_between_the_rows_is_not_reliable():
    x = np.random.default_rng(0).random((600, 2))
    x[:, 0] += 3 * (x[:, 0] > 0.5)
    result = surrogate.analyze_data(x, x.sum(axis=1))
    assert "none lies between" in said(result.what_if({"x1": 2}))
    assert result.what_if({"x1": 0.25}).quantile(0.5).reliable


def test_a_chance_that_no_run_of_a_what_if_reaches_has_a_small_upper_end(summed):
    found = summed.what_if({"a": stats.norm(0, 0.5)}).probability(above=10)
    assert not found.reliable and holds(found, stats.norm.sf(10 / 1.5)) and found.high < 0.1


def test_the_advice_to_declare_a_limit_comes_only_where_it_is_not_declared(summed):
    declared = surrogate.sobol_indices(summed.surrogate, limits={"y": {"above": 9}})
    for result, advised in ((summed, True), (declared, False)):
        for answer in (result.probability(above=9), result.drivers(above=9)):
            assert not answer.reliable and ("under limits" in said(answer)) == advised
