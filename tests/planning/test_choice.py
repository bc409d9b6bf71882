import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from surrogate import Categorical, Study, analyze, analyze_data
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points
from surrogate.planning.choice import Planner
from surrogate.planning.goals import IndexGoal

INPUTS = as_inputs([stats.uniform(), stats.norm(), stats.lognorm(0.5)])
FIRST = sobol_points(INPUTS, 0, 0, 32)
OUTPUTS = np.abs(np.sin(4 * FIRST[:, 0]) * FIRST[:, 1]) + FIRST[:, 2]


def following(y, *counts):
    """The runs that a study asks for next, in these portions, and which of them it chose."""
    with tempfile.TemporaryDirectory() as directory:
        study = Study(directory, INPUTS)
        first = study.ask(32)
        if y is not None:
            study.tell(first.assign(y=y))
        for count in counts:
            asked = study.ask(count)
            if y is not None:
                study.tell(asked.assign(y=1.0))
        frame = study.to_frame()[32:]
    return frame[list(INPUTS.names)].to_numpy(), np.broadcast_to(frame.get("design", "") == "chosen", len(frame))


@settings(max_examples=20)
@given(st.integers(1, 99), st.integers(0, 2**40))
def test_the_design_extends_without_discarding_a_run(cut, seed):
    parts = [sobol_points(INPUTS, seed, 0, cut), sobol_points(INPUTS, seed, cut, 100 - cut)]
    np.testing.assert_array_equal(np.vstack(parts), sobol_points(INPUTS, seed, 0, 100))


@given(st.integers(32, 10**5), st.integers(1, 32))
def test_later_batches_fill_every_worker(position, batch_size):
    start, end = Planner(INPUTS, 0, batch_size, [IndexGoal()], None, True).batch(position)
    assert start <= position < end and (end - start) % batch_size == 0
    assert abs(end - start - start / 4) <= batch_size


def test_a_batch_that_was_cut_short_goes_on_as_it_would_have():
    whole, chosen = following(OUTPUTS, 16)
    np.testing.assert_array_equal(following(OUTPUTS, 5, 11)[0], whole)
    assert chosen.sum() == 8


def test_while_runs_are_pending_the_sequence_goes_on():
    more, chosen = following(None, 16)
    np.testing.assert_array_equal(more, sobol_points(INPUTS, 0, 32, 16))
    assert not chosen.any()


def test_chosen_runs_keep_away_from_failures():
    more, chosen = following(np.where(FIRST[:, 0] > 0.7, np.nan, OUTPUTS), 16)
    assert more[chosen, 0].max() < 0.75


def test_no_discrete_run_is_repeated_while_others_remain():
    inputs = {"n": stats.randint(0, 15), "c": Categorical(list("pqr"))}
    result = analyze(lambda n, c: n**2 + 30 * (c == "q"), inputs, runs=45)
    assert len(set(map(tuple, result.x))) == 45


@pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
def test_chosen_runs_beat_as_many_from_the_sequence():
    """On exp(w·x) + w·x, whose indices and mean have a closed form, and which no transform makes additive."""
    w, laws = np.array([0.5, 0.4, 0.3, 0.2]), [stats.norm()] * 4
    mean = np.exp(w @ w / 2)
    cross = 1 - mean
    first = (mean**2 * np.expm1(w**2) + 4 * cross * w**2) / (mean**2 * np.expm1(w @ w) + 4 * cross * w @ w)

    def model(x):
        return np.exp(x @ w) - 2 * x @ w

    errors = []
    for seed in range(3):
        ours, x = analyze(model, laws, runs=96, seed=seed), sobol_points(as_inputs(laws), seed, 0, 96)
        errors.append([np.abs(each.first_order - first).max() for each in (ours, analyze_data(x, model(x), laws))])
        assert abs(ours.mean - mean) < 0.02 < abs(ours.y.mean() - mean)
    chosen, sequence = stats.gmean(errors)
    assert chosen < 0.7 * sequence
