"""Runs belong to the model: those that the user brings, and those from before a distribution was edited."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate import InputError

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(0, 1), "b": stats.uniform(0, 1)}


def model(a, b):
    return np.exp(a) + 2 * b


def first_share(a, b):
    own = (
        a.expect(lambda v: np.exp(2 * v), lb=a.ppf(1e-12), ub=a.isf(1e-12))
        - a.expect(np.exp, lb=a.ppf(1e-12), ub=a.isf(1e-12)) ** 2
    )
    return own / (own + 4 * b.var())


def rows(count, seed=0, scale=1):
    frame = pd.DataFrame(scale * np.random.default_rng(seed).random((count, 2)), columns=["a", "b"])
    return frame.assign(y=model(frame.a, frame.b))


def test_a_study_goes_on_from_added_runs(tmp_path):
    study = surrogate.Study(tmp_path, INPUTS)
    assert (study.add(rows(40).assign(run=range(7, 47), note="mine")), study.add(rows(40))) == (40, 0)
    result = surrogate.analyze(model, INPUTS, runs=56, directory=tmp_path)
    assert (result.reused, result.runs) == (40, 56) and result.x[:40] == pytest.approx(rows(40)[["a", "b"]].to_numpy())
    assert result.reliable and result.total_order[0] == pytest.approx(first_share(*INPUTS.values()), abs=1e-3)


def test_added_runs_count_as_a_sample_only_if_they_look_like_one(tmp_path):
    for name, frame, fair in (("fair", rows(40), True), ("corner", rows(40, scale=0.4), False)):
        study = surrogate.Study(tmp_path / name, INPUTS)
        study.add(frame)
        result = study.result()
        assert (result.reliable, result.unseen < 0.1, result.chosen.any()) == (fair, fair, not fair)


def test_added_runs_outside_the_distribution_are_used(tmp_path):
    study = surrogate.Study(tmp_path, INPUTS)
    study.add(rows(40, scale=3))
    result = study.result()
    assert result.runs == 40 and result.total_order[0] == pytest.approx(first_share(*INPUTS.values()), abs=1e-3)
    assert "outside the distribution of 'a'" in result.notes[0]


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda frame: frame.drop(columns="b"), "no column for the input 'b'"),
        (lambda frame: frame.drop(columns="z"), "no column for the output 'z'"),
        (lambda frame: frame.assign(a=frame.a.mask(frame.index == 3)), "row 3: input 'a' is empty"),
        (lambda frame: frame.assign(a=1000 + frame.a), "check the units"),
        (lambda frame: frame.assign(y=np.nan, z=np.nan), "no row has a value"),
        (lambda frame: frame.head(0), "no rows"),
        (lambda frame: frame.to_numpy(), "must be a DataFrame"),
    ],
)
def test_a_bad_table_is_named_and_nothing_is_stored(tmp_path, spoil, named):
    study = surrogate.Study(tmp_path, INPUTS)
    study.add(rows(5).assign(z=1.5))
    with pytest.raises(InputError, match=named):
        study.add(spoil(rows(9, seed=1).assign(z=2.5)))
    assert study.status().done == 5


def test_added_runs_of_another_model_stop_the_study(tmp_path):
    surrogate.Study(tmp_path, INPUTS).add(rows(20).eval("y = 1000 * y"))
    with pytest.raises(InputError, match="the model changed in what it gives"):
        surrogate.analyze(model, INPUTS, runs=32, directory=tmp_path)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (stats.uniform(0, 1), stats.uniform(0.3, 0.2)),
        (stats.norm(0, 1), stats.norm(0.2, 0.1)),
        (stats.lognorm(0.3), stats.uniform(0.9, 0.3)),
    ],
)
def test_a_narrowed_input_keeps_every_run(tmp_path, before, after):
    surrogate.analyze(model, INPUTS | {"a": before}, runs=48, directory=tmp_path)
    result = surrogate.analyze(model, INPUTS | {"a": after}, runs=48, directory=tmp_path)
    assert (result.reused, result.runs, result.reliable) == (48, 48, True)
    assert result.total_order[0] == pytest.approx(first_share(after, INPUTS["b"]), abs=1e-3)
    result.surrogate.save(tmp_path / "s.npz")
    assert surrogate.sobol_indices(surrogate.load(tmp_path / "s.npz")).total_order == pytest.approx(result.total_order)
    assert surrogate.Study(tmp_path).result().what_if({"b": 0.5}).total_order == pytest.approx([1, 0], abs=1e-6)


def test_a_widened_input_is_reliable_after_the_runs_that_a_what_if_asks_for(tmp_path):
    wider = stats.uniform(0, 2)
    guess = surrogate.analyze(model, INPUTS, runs=48, directory=tmp_path).what_if({"a": wider})
    assert not surrogate.analyze(model, INPUTS | {"a": wider}, runs=48, directory=tmp_path).reliable
    more = int(re.search(r"About (\d+) more", guess.warnings[0])[1])
    result = surrogate.analyze(model, INPUTS | {"a": wider}, runs=48 + more, directory=tmp_path)
    assert result.reliable and result.total_order[0] == pytest.approx(first_share(wider, INPUTS["b"]), abs=1e-3)
    assert len(np.unique(result.x[:, 1])) == result.runs


def own_steps(a, b):
    t = np.linspace(0, 1 + a, 4 + int(4 * b))
    return {"level": pd.Series(a + b * t, t), "peak": a + b}


@pytest.fixture
def stepped(tmp_path, do_runs):
    do_runs(own_steps, 8)
    return surrogate.Study(tmp_path / "study")


def test_a_studys_own_table_adds_nothing_however_old_it_is(stepped, do_runs, tmp_path):
    stepped.ask(2)
    early = stepped.to_frame()
    assert stepped.add(early) == 0
    do_runs(own_steps, 32)
    stepped.to_frame().to_csv(tmp_path / "runs.csv")
    late = pd.read_csv(tmp_path / "runs.csv")
    assert not np.allclose(early["level[3]"][:8], late["level[3]"][:8], equal_nan=True)
    assert stepped.add(early) == stepped.add(late) == stepped.add(late[::-3]) == 0
    stepped.tell(late)
    assert (stepped.status().done, stepped.status().failed) == (32, 0)


def test_new_rows_of_a_series_with_own_steps_need_to_show_their_axis(stepped):
    table = stepped.to_frame()
    levels = [name for name in table if name.startswith("level")]
    longest = table.loc[table.a.idxmax()]
    axis = (longest[levels].to_numpy(float) - longest.a) / longest.b
    row = pd.DataFrame([{"a": 0.9, "b": 0.3, "peak": 1.2, **dict(zip(levels, 0.9 + 0.3 * axis, strict=True))}])
    with pytest.raises(InputError, match="do not say where their values lie"):
        stepped.add(row)
    assert stepped.add(pd.concat([table, row])) == 1
    cells = pd.DataFrame([{"a": 0.8, "b": 0.1, **own_steps(0.8, 0.1)}])
    assert (stepped.add(cells), stepped.add(cells), stepped.status().failed) == (1, 0, 0)
    np.testing.assert_allclose(stepped.to_frame()["level[0]"][-2:], [0.9, 0.8])


def test_an_output_told_later_leaves_each_run_its_own_steps(stepped):
    before = stepped.to_frame()
    stepped.tell(before.assign(cost=2 * before.a))
    pd.testing.assert_frame_equal(stepped.to_frame(), before.assign(cost=2 * before.a))


def test_rows_with_a_failure_code_are_added_once(tmp_path):
    study, frame = surrogate.Study(tmp_path, INPUTS, missing=[-9999]), rows(8)
    frame.loc[3, "y"] = -9999
    assert (study.add(frame), study.add(frame), study.add(study.to_frame())) == (8, 0, 0)
