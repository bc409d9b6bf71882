"""Paired runs that free inputs which the surrogate's error would not, against the models' own structure."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
COUNT, RUNS, SHARE = 12, 160, 0.02
INPUTS = {f"x{j}": stats.uniform() for j in range(COUNT)}
IDLE = list(INPUTS)[3:]
OPTIONS = {"runs": RUNS, "method": "elm", "vectorized": True, "fixable": SHARE}


def rough(x0, x1, x2, **_):
    """No fit resolves the ripple, which has 3% of the variance."""
    return x0 + x1 + x2 + 0.125 * np.sin(370 * x0 * x1 + 230 * x2)


def bound(result):
    return result.to_dict()["fixable"]["at_most"]


def joint_total(model, names):
    a, b = (pd.DataFrame(each, columns=list(INPUTS)) for each in np.random.default_rng(0).random((2, 100_000, COUNT)))
    return np.mean((model(**a.assign(**b[names])) - model(**a)) ** 2) / 2 / model(**a).var()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("paired")


@pytest.fixture(scope="module")
def paired(directory):
    return surrogate.analyze(rough, INPUTS, directory=directory, **OPTIONS)


def test_a_dozen_pairs_free_what_the_surrogate_cannot(paired):
    assert paired.fixable() == IDLE and paired.runs == RUNS and paired.chosen.sum() == 12
    alone = surrogate.analyze_data(paired.x[~paired.chosen], paired.y[~paired.chosen], INPUTS, method="elm")
    assert len(alone.fixable(SHARE)) < len(IDLE)
    assert paired.unseen == pytest.approx(1 - 0.05 ** (1 / (RUNS - 12)), rel=0.02)
    assert paired.error == pytest.approx(alone.error, rel=0.1)


def test_pairs_that_agree_exactly_still_leave_room_for_a_rare_effect(paired):
    assert paired.error**2 / 8 < bound(paired) <= SHARE
    assert paired.fixable(0.001) == []


def test_a_pair_is_held_out_together():
    """In this table the last runs have a partner with the same output, which a fit that saw it could copy."""
    rng = np.random.default_rng(0)
    x = rng.random((90, 12))
    x = np.vstack([x, np.column_stack([rng.random(25), x[:25, 1:]])])
    result = surrogate.analyze_data(x, np.sin(4000 * x[:, 1]), [stats.uniform()] * 12, method="krr")
    assert np.std((result.held_out - result.y)[90:]) > 0.8 * np.std(result.y[90:])


def test_pairs_are_found_among_stored_and_exported_runs(paired, directory):
    study = surrogate.Study(directory, method="elm")
    assert study.result().fixable(SHARE) == IDLE
    frame = study.to_frame().sample(frac=1, random_state=0)
    assert surrogate.analyze_data(frame[list(INPUTS)], frame.y, INPUTS, method="elm").fixable(SHARE) == IDLE


def test_pairs_do_not_speak_for_other_distributions(paired):
    assert len(paired.what_if({"x0": stats.uniform(0.4, 0.2), "x1": 0.5}).fixable()) < len(IDLE)


def test_small_steps_are_no_pairs():
    def rippled(x):
        return rough(*x[:, :3].T) + 0.15 * np.sin(60 * x[:, 5])

    x = np.random.default_rng(0).random((150, COUNT))
    x = np.vstack([x, x[:30] + 1e-6 * (np.arange(COUNT) >= 3)])
    assert "x5" not in surrogate.analyze_data(x, rippled(x), INPUTS, method="elm").fixable(SHARE)


@pytest.mark.parametrize(
    "effect",
    [lambda x: 0.13 * np.sin(900 * x), lambda x: 0.45 * (np.sin(900 * x) > 0.99)],
    ids=["everywhere", "in one run of twenty"],
)
def test_an_active_input_that_the_surrogate_cannot_see_is_found_and_the_rest_is_freed(effect):
    def model(x7, **others):
        return rough(**others) + effect(x7)

    result = surrogate.analyze(model, INPUTS, **OPTIONS)
    assert joint_total(model, ["x7"]) > SHARE
    assert result.fixable() == [name for name in IDLE if name != "x7"] and result.runs == RUNS


def test_the_bound_holds_for_inputs_that_are_weak_but_not_idle():
    def model(**x):
        return rough(**x) + sum(0.012 * k * x[name] for k, name in enumerate(IDLE))

    result = surrogate.analyze(model, INPUTS, **OPTIONS)
    assert len(result.fixable()) >= 4 and joint_total(model, result.fixable()) <= bound(result) <= SHARE


def test_an_interrupted_study_goes_on_with_its_pairs(paired, tmp_path):
    calls = []

    def model(**x):
        calls.append(x)
        if len(calls) == 127:
            raise KeyboardInterrupt
        return rough(**x)

    options = OPTIONS | {"vectorized": False, "directory": tmp_path, "keep_runs": True}
    with pytest.raises(KeyboardInterrupt):
        surrogate.analyze(model, INPUTS, **options)
    resumed = surrogate.analyze(model, INPUTS, **options)
    assert len(calls) == RUNS + 1 and np.array_equal(resumed.x, paired.x)


def test_no_run_is_paired_where_the_surrogate_suffices():
    result = surrogate.analyze(lambda x0, x1, **_: x0 + x1, INPUTS, **OPTIONS | {"runs": 64})
    assert result.fixable() == list(INPUTS)[2:] and result.runs == 64 and not result.chosen.any()


def test_a_seed_is_shared_within_a_pair_so_that_the_noise_cancels():
    def model(seed, x0, x1, x2, **_):
        return x0 + x1 + x2 + 0.09 * np.random.default_rng(seed).standard_normal()

    result = surrogate.analyze(model, INPUTS | {"seed": surrogate.Seed()}, **OPTIONS | {"vectorized": False})
    assert result.fixable() == IDLE


def test_undeclared_noise_is_not_blamed_on_the_inputs_and_costs_few_runs():
    rng = np.random.default_rng(0)
    result = surrogate.analyze(lambda x0, x1, x2, **_: x0 + x1 + x2 + rng.normal(0, 0.1, len(x0)), INPUTS, **OPTIONS)
    shared = pd.Series(result.x[:, 0]).duplicated() & ~pd.DataFrame(result.x).duplicated()
    assert shared.sum() <= 12 and len(result.fixable()) < len(IDLE) and "look idle" in result.notes[-1]


def test_dependent_and_discrete_inputs_are_drawn_as_they_are_distributed():
    laws = {name: INPUTS[name] for name in list(INPUTS)[:7]} | {"kind": surrogate.Categorical(["a", "b"])}
    joint = surrogate.Joint(laws, {("x0", "x3"): 0.99, ("x4", "x5"): 0.9})
    result = surrogate.analyze(rough, joint, **OPTIONS)
    assert {"x4", "x5", "x6", "kind"} <= set(result.fixable()) <= {"x3", "x4", "x5", "x6", "kind"}
    assert result.chosen.any() and np.abs(result.x[:, 0] - result.x[:, 3]).max() < 0.25


def test_a_finished_study_says_what_pairs_need_and_gets_them_from_the_command_line(tmp_path, capsys):
    (tmp_path / "model.py").write_text(
        "from math import sin\n\n\ndef f(x0, x1, x2, **_):\n"
        "    return x0 + x1 + x2 + 0.125 * sin(370 * x0 * x1 + 230 * x2)\n"
    )
    lines = [f'{name} = {{ distribution = "uniform", low = 0, high = 1 }}' for name in INPUTS]
    head = ['method = "elm"', "fixable = 0.05", "[model]", 'python = "model.py:f"', "[inputs]"]
    (study := tmp_path / "study.toml").write_text("\n".join(head + lines))
    frame = (stored := surrogate.Study(study.with_suffix(".results"), INPUTS)).ask(128)
    stored.tell(frame.assign(y=rough(**frame[list(INPUTS)])))
    assert (
        "Raise runs"
        in surrogate.analyze(rough, INPUTS, directory=stored.directory, **OPTIONS | {"runs": 128}).notes[-1]
    )
    assert main(["run", str(study), "--runs", "144", "--fixable", "0.02", "--keep-runs", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["fixable"]["names"] == IDLE and found["fixable"]["share"] == 0.02 and found["runs"] == 144


def test_a_share_out_of_range_is_refused_before_any_run():
    with pytest.raises(surrogate.InputError, match="fixable .* 2"):
        surrogate.analyze(lambda **_: pytest.fail("it ran"), INPUTS, fixable=2)
