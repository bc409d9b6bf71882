import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from surrogate import Categorical, InputError, Study, analyze

INPUTS = {"a": stats.uniform(), "b": stats.uniform()}
MIXED = {
    "a": stats.uniform(),
    "modulus": stats.lognorm(0.1, scale=2.1e11),
    "rate": stats.loguniform(1e-6, 1),
    "bolts": stats.randint(4, 9),
    "steel": Categorical(["S235", "S355"]),
    "g": 9.80665,
}


def line(a, b):
    return a + 2 * b


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path, MIXED)


@pytest.fixture
def done(study):
    return study.ask(12).assign(stress=lambda runs: runs.a * runs.bolts)


def test_asking_batch_by_batch_gives_what_analyze_gives(tmp_path):
    for count in (32, 8):
        runs = Study(tmp_path, INPUTS, seed=5).ask(count)
        assert list(runs) == ["run", "a", "b"]
        Study(tmp_path).tell(runs.assign(y=line(runs.a, runs.b)).sample(frac=1, random_state=0))
    told, direct = Study(tmp_path).result(), analyze(line, INPUTS, runs=40, seed=5)
    np.testing.assert_array_equal(told.x, direct.x)
    np.testing.assert_array_equal(told.total_order, direct.total_order)


def test_told_runs_serve_a_model_later_whatever_their_column_was_called(tmp_path):
    study = Study(tmp_path, INPUTS)
    runs = study.ask(8)
    study.tell(runs.assign(stress=line(runs.a, runs.b)))
    result = analyze(line, INPUTS, runs=16, directory=tmp_path)
    assert (result.reused, result.failed, result.y.shape) == (8, 0, (16,))
    last = study.to_frame().tail(1)
    study.tell(last)
    with pytest.raises(InputError, match="was given before"):
        study.tell(last.assign(stress=99.0))


def test_asking_again_adds_new_runs_and_pending_recalls_them(study):
    first, second = study.ask(3), study.ask(2)
    assert second.run.tolist() == [4, 5]
    pd.testing.assert_frame_equal(study.pending(), pd.concat([first, second], ignore_index=True))
    with pytest.raises(InputError, match="has 0 .*5 pending"):
        study.result()


@pytest.mark.parametrize("style", ["%.15g", "%.6g", "%.2E", "%.4f", "%.2f"])
def test_rounding_and_shuffling_do_no_harm(study, done, style):
    saved = done.sample(frac=1, random_state=1).to_csv(float_format=style)  # with its index, as pandas does by default
    study.tell(pd.read_csv(io.StringIO(saved)))
    stored = study.to_frame()
    pd.testing.assert_frame_equal(stored.drop(columns="stress"), done.drop(columns="stress"))
    np.testing.assert_allclose(stored.stress, done.stress, atol=0.006)
    study.tell(done)  # the same outputs with all their digits contradict nothing


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("a", lambda value: value * 1.001),
        ("a", lambda value: round(value, 1)),
        ("a", lambda value: np.nan),
        ("modulus", lambda value: value / 1e9),
        ("rate", lambda value: value * 2),
        ("bolts", lambda value: value + 1),
        ("steel", {"S235": "S355", "S355": "S235"}.get),
        ("g", lambda value: 1.62),
        ("run", lambda value: 99),
        ("run", lambda value: 1),
        ("stress", lambda value: "1,5 MPa"),
    ],
)
def test_one_bad_row_refuses_the_whole_table(study, done, column, change):
    done = done.astype({column: object})
    done.loc[7, column] = change(done.loc[7, column])
    with pytest.raises(InputError, match="Nothing was stored"):
        study.tell(done)
    assert study.status().pending == 12


def test_inputs_sorted_apart_from_their_run_numbers_are_refused(study, done):
    with pytest.raises(InputError, match="input 'a'"):
        study.tell(done.assign(a=np.sort(done.a).round(2)))


def test_a_contradiction_refuses_the_whole_table(study, done):
    study.tell(done.tail(2))
    with pytest.raises(InputError, match="run 11: output 'stress'"):
        study.tell(done.assign(stress=done.stress * 1.01))
    with pytest.raises(InputError, match="run 1: output 'stress'"):
        study.tell(pd.concat([done, done.head(1).assign(stress=99.0)]))
    assert study.status().pending == 10


def test_an_empty_cell_is_a_failure_until_a_value_comes(study, done):
    study.tell(done.assign(stress=done.stress.where(done.run > 3), remark="looks fine"))
    assert (study.status().failed, study.status().causes) == (3, {"told without a value": [1, 2, 3]})
    study.tell(done.assign(stress=done.stress.where(done.run <= 3))[["run", "stress"]])
    pd.testing.assert_frame_equal(study.to_frame(), done)


@pytest.mark.parametrize("rows", [3, 12])
def test_a_second_output_may_be_told_later(study, done, rows):
    study.tell(done)
    study.tell(done[["run"]].assign(mass=done.a).head(rows))
    pd.testing.assert_frame_equal(study.to_frame(), done.assign(mass=done.a.where(done.run <= rows)))


def test_a_misspelt_output_is_refused(study, done):
    study.tell(done.head(6))
    with pytest.raises(InputError, match="Stress, but the stored runs have stress"):
        study.tell(done.tail(6).rename(columns={"stress": "Stress"}))


def test_a_table_needs_run_numbers_and_outputs(study, done):
    with pytest.raises(InputError, match="needs the column `run`"):
        study.tell(done.drop(columns="run"))
    with pytest.raises(InputError, match="no column of outputs"):
        study.tell(done.drop(columns="stress"))


def test_reopening_checks_the_inputs_and_the_seed(tmp_path):
    with pytest.raises(InputError, match="no study"):
        Study(tmp_path / "absent")
    assert not (tmp_path / "absent").exists()
    Study(tmp_path, INPUTS, seed=2).ask(1)
    assert Study(tmp_path, INPUTS).seed == 2
    with pytest.raises(InputError, match="seed 2"):
        Study(tmp_path, seed=0)
    with pytest.raises(InputError, match="have other inputs"):
        Study(tmp_path, {**INPUTS, "c": stats.norm()})


@pytest.mark.parametrize("worse", [[-9999] * 3, [np.nan, np.nan, 1], [1], -1])
def test_a_retry_that_gives_less_costs_no_value(tmp_path, worse):
    def model(a, b):
        return [a, b, a + b] if a < 0.8 else worse if (tmp_path / "worse").exists() else [a, b, np.nan]

    options = {"runs": 16, "directory": tmp_path / "study", "missing": [-9999], "method": "krr"}
    before = analyze(model, INPUTS, **options).y
    (tmp_path / "worse").touch()
    np.testing.assert_array_equal(analyze(model, INPUTS, retry_failed=True, **options).y, before)


def test_a_failure_code_is_told_as_an_empty_cell_is(tmp_path):
    study = Study(tmp_path, INPUTS, missing=[-9999])
    asked = study.ask(3)
    for y in ([-9999, 2, -9999], [1, 2, np.nan], [-9999, 2, -9999]):
        study.tell(asked.assign(y=y))
    np.testing.assert_array_equal(study.to_frame().y, [1, 2, np.nan])
    np.testing.assert_array_equal(Study(tmp_path, missing=[]).to_frame().y, [1, 2, -9999])


def test_an_output_may_be_called_design(tmp_path):
    study = Study(tmp_path, INPUTS)
    study.tell(study.ask(2).assign(y=[1, 2], design=[3, 4]))
    assert study.to_frame().design.tolist() == [3, 4]


def test_a_call_that_is_refused_leaves_the_failure_codes_as_they_were(tmp_path):
    study = Study(tmp_path, INPUTS, missing=[7])
    study.tell(study.ask(2).assign(y=[1, 7]))
    with pytest.raises(InputError, match="seed"):
        Study(tmp_path, missing=[], seed=4)
    assert study.status().failed == 1


def test_distributions_under_another_key_are_not_taken_for_uniform(tmp_path):
    with pytest.raises(InputError, match="'dists'"):
        Study(tmp_path, {"names": ["a"], "bounds": [[0, 1]], "pdf": ["norm"]})


def test_a_failure_code_can_be_taken_back_after_another_output_was_told(tmp_path):
    study = Study(tmp_path, INPUTS, missing=[0])
    asked = study.ask(2)
    study.tell(asked.assign(u=[1, 2], v=[0, 3]))
    study.tell(asked.assign(w=[4, 5]))
    assert Study(tmp_path, missing=[]).to_frame().v.tolist() == [0, 3]


def test_a_vectorized_model_may_return_a_tuple_of_outputs_as_many_as_its_rows():
    result = analyze(lambda a, b: tuple(a + k * b for k in range(8)), INPUTS, runs=8, vectorized=True, method="krr")
    np.testing.assert_allclose(result.y[:, 0], result.x[:, 0])
