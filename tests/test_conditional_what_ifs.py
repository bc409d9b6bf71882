"""What-ifs that fix dependent inputs, alone and in chains, against normal theory and the draws themselves."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import surrogate
from surrogate import Joint
from surrogate.inputs.changes import changed_inputs
from surrogate.inputs.design import sobol_points
from surrogate.inputs.drawn import as_drawn
from surrogate.inputs.plausible import plausible_inputs

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
NORMAL, NARROW = stats.norm(), stats.norm(0, 0.5)
NORMALS = dict.fromkeys("abc", NORMAL)
OPPOSED = Joint(dict.fromkeys("ab", NORMAL), {("a", "b"): -0.8})
LATER_PAIR = Joint(dict.fromkeys("bc", NORMAL), {("b", "c"): 0.25})


def points(inputs):
    return inputs.to_frame(sobol_points(inputs, 0, 0, 8192))


def exceeded_within(low, high, correlation, limit, sd=1.0):
    """P(y > limit | low < z < high), for a standard normal z and a normal y with this sd."""
    rest = np.sqrt(1 - correlation**2)
    both = integrate.quad(lambda z: NORMAL.pdf(z) * NORMAL.sf((limit / sd - correlation * z) / rest), low, high)[0]
    return both / (NORMAL.cdf(high) - NORMAL.cdf(low))


@pytest.mark.parametrize("correlation", [0.3, 0.7, -0.95])
@pytest.mark.parametrize(
    ("levels", "level"),
    [(stats.bernoulli(0.3), 0), (stats.bernoulli(0.3), 1), (stats.bernoulli(0.001), 1), (stats.poisson(2), 1)],
)
def test_a_level_stands_for_its_whole_step(levels, level, correlation):
    joint = Joint({"n": levels, "wind": NORMAL}, {("n", "wind"): correlation})
    wind = changed_inputs(joint.inputs, {"n": level}).marginals[1]
    ends = np.clip(NORMAL.ppf(levels.cdf([level - 1, level])), -9, 9)
    for chance in (1e-4, 0.01, 0.5, 0.99, 1 - 1e-4):
        found = exceeded_within(*ends, correlation, wind.quantile(np.array([1 - chance])).item())
        assert found == pytest.approx(chance, abs=0.02 * min(chance, 1 - chance))


def test_a_level_of_a_count_with_too_many_values_to_list():
    counts = stats.nbinom(0.2, 0.0005)
    wind = changed_inputs(Joint({"n": counts, "wind": NORMAL}, {("n", "wind"): 0.8}).inputs, {"n": 0}).marginals[1]
    step = stats.truncnorm(-np.inf, NORMAL.ppf(counts.cdf(0)))
    assert (wind.mean, wind.spread**2) == pytest.approx((0.8 * step.mean(), 0.36 + 0.64 * step.var()), abs=0.01)


def test_the_probability_of_a_sum_in_a_storm():
    pairs = {("storm", "wind"): 0.7, ("storm", "wave"): 0.6, ("wind", "wave"): 0.42}
    joint = Joint({"storm": stats.bernoulli(0.3), "wind": NORMAL, "wave": NORMAL}, pairs)
    result = surrogate.analyze(lambda storm, wind, wave: storm + wind + wave, joint, runs=32)
    sd = np.sqrt(2.84)
    expected = exceeded_within(NORMAL.ppf(0.7), 9, 1.3 / sd, 4.5, sd)
    assert result.what_if({"storm": 1}).probability(above=5.5).value == pytest.approx(expected, rel=0.02)


def test_two_levels_and_a_value_at_once():
    marginals = {"s": stats.bernoulli(0.3), "t": stats.bernoulli(0.5), **NORMALS}
    names = list(marginals)
    joint = Joint(marginals, {(one, other): 0.6 for i, one in enumerate(names) for other in names[:i]})
    found = points(changed_inputs(joint.inputs, {"s": 1, "t": 0, "a": 1}))
    rng = np.random.default_rng(0)
    s, t, b, c = rng.multivariate_normal(np.full(4, 0.6), 0.24 + 0.4 * np.eye(4), 1_000_000).T  # given a = 1
    expected, levels = (b + c)[(s > NORMAL.ppf(0.7)) & (t < 0)], [0.05, 0.5, 0.95]
    assert np.quantile(found.b + found.c, levels) == pytest.approx(np.quantile(expected, levels), abs=0.04)


@pytest.mark.parametrize(
    ("column", "value"),
    [(lambda z: np.where(z > 0.3, "wet", "dry"), "wet"), (np.floor, 0), (lambda z: np.maximum(z, 0), 0)],
    ids=["category", "count", "dry days"],
)
def test_a_level_among_draws_gives_the_rows_at_that_level(column, value):
    z, noise = np.random.default_rng(0).normal(size=(2, 600))
    draws = pd.DataFrame({"level": column(z), "t": z + 0.3 * noise})
    rows = draws.t[draws.level == value]
    changed = changed_inputs(Joint.from_sample(draws).inputs, {"level": value})
    for inputs, slack in ((changed, 0.06), (as_drawn(changed), 0.02)):
        assert (inputs.marginals[1].mean, inputs.marginals[1].spread) == pytest.approx(
            (rows.mean(), rows.std()), abs=slack
        )
    assert np.median([each.marginals[1].spread for each in plausible_inputs(changed)]) == pytest.approx(
        rows.std(), abs=0.06
    )


@pytest.fixture(scope="module")
def result():
    return surrogate.analyze(lambda a, b, c: a + 2 * b + c, Joint(NORMALS, {("a", "b"): 0.5}), runs=32)


@pytest.mark.parametrize(
    ("chain", "mean", "variance"),
    [
        ([{"a": 1}, {"a": 0}], 0, 4),
        ([{"a": 1}, {"a": NORMAL}], 0, 8),
        ([{"a": 1}, {"b": NARROW}], 1, 2),
        ([{"b": NARROW}, {"a": 1}], 1, 2),
        ([{"b": NORMAL}, {"a": 1}], 1, 5),
        ([{"a": 1}, OPPOSED], 0, 2.8),
        ([OPPOSED, {"a": 1}], -0.6, 2.44),
        ([OPPOSED, {"a": 1}, {"a": -1}], 0.6, 2.44),
        ([OPPOSED, {"b": NARROW}], 0, 1.4),
        ([OPPOSED, LATER_PAIR], 0, 3.8),
    ],
)
def test_a_chain_is_one_what_if_with_its_changes_merged(result, chain, mean, variance):
    chained, merged = result, {}
    for changes in chain:
        chained, merged = chained.what_if(changes), {**merged, **changes}
    for found in (chained, result.what_if(merged)):
        y = points(found.inputs) @ [1, 2, 1]
        assert (y.mean(), y.var()) == pytest.approx((mean, variance), abs=0.02)


def test_a_chain_answers_under_its_last_value(result):
    found = result.what_if({"a": 1}).what_if({"a": 0}).probability(above=3)
    assert found.value == pytest.approx(NORMAL.sf(1.5), rel=0.01)


def test_a_third_input_follows_the_fixed_one_and_stays_tied_to_the_stated_one():
    joint = Joint(NORMALS, {("a", "b"): 0.5, ("a", "c"): 0.5, ("b", "c"): 0.5})
    found = points(changed_inputs(joint.inputs, {"a": 1, "b": NARROW}))
    assert [*found[["b", "c"]].mean(), *found[["b", "c"]].var()] == pytest.approx([0, 0.5, 0.25, 0.75], abs=0.01)
    assert found.b.corr(found.c) == pytest.approx(1 / 3, abs=0.01)  # their partial correlation


def test_the_plausible_inputs_of_a_chain_are_those_of_its_merged_changes():
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(3), 0.6 + 0.4 * np.eye(3), 100)
    inputs = Joint.from_sample(pd.DataFrame(draws, columns=list("abc"))).inputs
    chained = changed_inputs(changed_inputs(inputs, {"a": 1}), {"a": -1, "b": NARROW})
    merged = changed_inputs(inputs, {"a": -1, "b": NARROW})
    means, at_once = ([[m.mean for m in p.marginals] for p in plausible_inputs(each)] for each in (chained, merged))
    assert means == at_once and np.array(means)[:, 1] == pytest.approx(0, abs=1e-9)
    assert np.mean(means, axis=0)[2] == pytest.approx(-0.6, abs=0.2) and np.std(means, axis=0)[2] > 0.05


def test_a_note_says_that_a_new_distribution_does_not_move_a_partner(result):
    changed = result.what_if({"a": stats.norm(1, 0.01)})
    assert points(changed.inputs).b.mean() == pytest.approx(0, abs=0.01)
    assert "does not move b: it keeps its distribution and its correlation with a" in changed.notes[1]
    assert "Fixing a at a value would move b" in changed.notes[1]


@pytest.mark.parametrize("changes", [{"a": 1}, {"c": NARROW}, {"a": NARROW, "b": NARROW}, {"a": 1, "b": NARROW}])
def test_no_such_note_where_no_partner_is_left_as_it_was(result, changes):
    assert len(result.what_if(changes).notes) == 1


def test_a_new_distribution_beside_a_mixture_does_not_move_its_fractions():
    rng = np.random.default_rng(0)
    draws = pd.DataFrame(rng.dirichlet([5, 5, 5], 1000), columns=list("abc"))
    draws["t"] = 10 * draws.b + 0.3 * rng.normal(size=1000)
    found = points(changed_inputs(Joint.from_sample(draws).inputs, {"a": 0.5, "t": NARROW}))
    assert (found.t.mean(), found.t.std()) == pytest.approx((0, 0.5), abs=0.01)
    assert (found.b.mean(), found.b.std()) == pytest.approx((0.25, 0.5 * stats.beta(5, 5).std()), abs=0.015)
