"""Quantiles and probabilities against closed forms."""

import pickle

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate import InputError
from surrogate.decisions.rare import rare_sample

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
NORMALS = {"a": stats.norm(1, 1), "b": stats.norm(0, 2), "idle": stats.uniform()}
SUM = stats.norm(1, np.sqrt(5))


def holds(estimate, truth):
    return bool(np.all((estimate.low <= truth) & (truth <= estimate.high)))


@pytest.fixture(scope="module")
def summed():
    return surrogate.analyze(lambda a, b, idle: a + b, NORMALS, runs=48)


def table(model, laws, rows, **options):
    x = np.column_stack(
        [law.ppf(u) for law, u in zip(laws, stats.qmc.Sobol(len(laws), rng=1).random(rows).T, strict=True)]
    )
    return surrogate.analyze_data(x, model(*x.T), laws, **options)


def test_quantiles_are_those_of_the_distribution_and_keep_the_shape_of_q(summed):
    q = np.array([[0.05, 0.5], [0.9, 0.99]])
    found = summed.quantile(q)
    assert found.value == pytest.approx(SUM.ppf(q), abs=0.02) and holds(found, SUM.ppf(q)) and found.reliable.all()
    assert summed.quantile(0.9).value == found.value[1, 0] and summed.quantile(0.9).reliable is True


def test_a_rare_quantile_is_found_and_is_not_trusted_beyond_the_runs(summed):
    for q in (1e-7, 1 - 1e-7):
        found = summed.quantile(q)
        assert found.value == pytest.approx(SUM.ppf(q), abs=0.03) and holds(found, SUM.ppf(q)) and not found.reliable


@pytest.mark.parametrize(
    ("sides", "truth"),
    [({"above": 3}, SUM.sf(3)), ({"below": 3}, SUM.cdf(3)), ({"above": -2, "below": 1.5}, SUM.cdf(1.5) - SUM.cdf(-2))],
)
def test_probabilities_of_each_kind(summed, sides, truth):
    found = summed.probability(**sides)
    assert found.value == pytest.approx(truth, abs=0.003) and holds(found, truth) and found.reliable


@pytest.mark.parametrize("limit", [12, 1e9])
def test_a_limit_that_no_run_passed_is_never_a_confident_zero(summed, limit):
    rare, sure = summed.probability(above=limit), summed.probability(below=limit)
    assert not rare.reliable and rare.high > 0.01 and "extrapolation" in rare.warnings[0]
    assert rare.value == pytest.approx(SUM.sf(limit), rel=0.1, abs=1e-12)
    assert not sure.reliable and sure.low == pytest.approx(1 - rare.high)


def test_runs_chosen_for_a_limit_make_one_in_a_million_reliable():
    laws, limit = dict.fromkeys("abc", stats.lognorm(0.2)), np.exp(0.2 * np.sqrt(6) * stats.norm.isf(1e-6))
    result = surrogate.analyze(lambda a, b, c: a * b**2 / c, laws, runs=64, limits={"y": {"above": limit}})
    found = result.probability(above=limit)
    assert found.value == pytest.approx(1e-6, rel=0.1) and holds(found, 1e-6) and found.reliable
    assert str(result).startswith("The chance of y above") and (~result.chosen).sum() >= 32


def test_the_tolerance_covers_a_limits_relative_half_width():
    options = {"tolerance": 0.05, "runs": 128}
    far = surrogate.analyze(lambda a, b, idle: a + b, NORMALS, limits={"y": {"above": 1e3}}, **options)
    near = surrogate.analyze(lambda a, b, idle: a + b, NORMALS, limits={"y": {"above": 8}}, **options)
    assert any("the chance of y above 1000 is not reliable" in warning for warning in far.warnings)
    assert any("tolerance of 0.05 was met" in note for note in near.notes)


@pytest.mark.parametrize("dimensions", [2, 60])
def test_importance_sampling_weighs_every_region_of_an_event(dimensions):
    def margin(u):
        return np.abs(u.sum(axis=1)) / np.sqrt(dimensions) - 4 if dimensions == 2 else u.mean(axis=1) * np.sqrt(60) - 4

    scores, weights = rare_sample([margin], 0, dimensions, 16_384, 1e-9, np.random.default_rng(0))
    assert weights @ (margin(scores) > 0) == pytest.approx(stats.norm.sf(4) * (2 if dimensions == 2 else 1), rel=0.08)


@pytest.mark.parametrize("members", [1, 4, 19])
def test_importance_sampling_finds_a_region_that_no_slope_leads_to(members):
    def margin(u):
        return np.maximum(u[:, 0] - 4.3, 20 * (u[:, 1 : 1 + members].sum(axis=1) / np.sqrt(members) - 4.2))

    scores, weights = rare_sample([margin], 0, 20, 16_384, 1e-9, np.random.default_rng(0))
    assert weights @ (margin(scores) > 0) == pytest.approx(stats.norm.sf([4.2, 4.3]).sum(), rel=0.08)


def test_an_output_that_is_often_zero():
    result = table(lambda a, b: np.maximum(a + b - 1, 0), [stats.norm()] * 2, 128, method="elm")
    chance, lowest = result.probability(above=0), result.quantile(0.2)
    assert chance.value == pytest.approx(stats.norm.sf(1 / np.sqrt(2)), abs=0.04) and holds(
        chance, stats.norm.sf(0.5**0.5)
    )
    assert lowest.low == pytest.approx(0, abs=1e-12) and result.sample(500).y.min() > -1e-12


def test_noise_widens_the_tails():
    noise = np.random.default_rng(0).standard_normal(512)
    found = table(lambda a, b: a + b + noise, [stats.norm()] * 2, 512).quantile(0.95)
    assert holds(found, stats.norm.ppf(0.95) * np.sqrt(3)) and found.low > stats.norm.ppf(0.95) * np.sqrt(2)


@pytest.mark.parametrize("method", ["sw-elm", "elm", "rbf-elm", "rvfl", "rff", "srfe", "krr", "network"])
def test_every_method_answers_within_its_intervals(method):
    result = table(lambda a, b: a + b, [stats.uniform()] * 2, 64, method=method)
    assert holds(result.quantile([0.125, 0.875]), [0.5, 1.5]) and holds(result.probability(above=1.5), 0.125)
    narrowed = result.what_if({"x1": stats.uniform(0.25, 0.5)})
    assert narrowed.total_order == pytest.approx([0.2, 0.8], abs=0.03)
    assert result.drivers(above=1).shapley == pytest.approx([0.5, 0.5], abs=0.05) and result.fixable() == []


def test_a_sample_is_fair_although_the_runs_are_not(summed):
    sample = summed.sample(20_000, seed=3)
    assert list(sample) == ["a", "b", "idle", "y"] and stats.kstest(sample.y, SUM.cdf).pvalue > 0.01
    assert sample.y.to_numpy() == pytest.approx(sample.a + sample.b, abs=1e-3)
    assert sample.head().equals(summed.sample(5, seed=3)) and not sample.head().equals(summed.sample(5))


def test_a_band_along_a_series_and_its_scalar():
    times = np.linspace(0, 3, 20)
    inputs = {"a": stats.norm(2, 0.5), "b": stats.uniform()}
    result = surrogate.analyze(lambda a, b: {"T": a * times, "other": b}, inputs, runs=32)
    band = result.quantile([0.05, 0.95], output="T")
    assert band.value == pytest.approx(np.outer(times, inputs["a"].ppf([0.05, 0.95])), abs=0.02)
    assert result.probability(above=3, output="T").value[1:] == pytest.approx(inputs["a"].sf(3 / times[1:]), abs=0.01)
    assert result.quantile(0.3, output="other").value == pytest.approx(0.3, abs=0.002)
    with pytest.raises(InputError, match="several outputs; name one with output=, from T, other"):
        result.quantile(0.5)


def test_a_pickled_result_and_a_saved_surrogate_give_the_same_answers(summed, tmp_path):
    summed.surrogate.save(tmp_path / "s.npz")
    for other in (pickle.loads(pickle.dumps(summed)), surrogate.sobol_indices(surrogate.load(tmp_path / "s.npz"))):
        assert other.quantile(0.9).numbers == summed.quantile(0.9).numbers
        assert other.probability(above=3).numbers == summed.probability(above=3).numbers


@pytest.mark.parametrize(
    ("call", "named"),
    [
        *((lambda r, q=q: r.quantile(q), "between 0 and 1") for q in (0, 1, 99, np.nan, "0.5", [0.5, 2], [], True)),
        (lambda r: r.quantile(0.5, output="z"), "no output 'z'"),
        (lambda r: r.probability(), "needs a side"),
        (lambda r: r.probability(above=np.inf), "above must be a finite number"),
        (lambda r: r.drivers(above=2, below=1), "both above 2 and below 1"),
        (lambda r: r.what_if({"idel": 1}), "did you mean 'idle'"),
        (lambda r: r.what_if({"a": "x"}), "input 'a'"),
        (lambda r: r.fixable(1.5), "share must be"),
        (lambda r: r.sample(0), "n must be"),
        (lambda r: r.drivers(above=1).quantile(0.5), "ask the full result"),
    ],
)
def test_bad_questions_are_named(summed, call, named):
    with pytest.raises(InputError, match=named):
        call(summed)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"limits": {"y": 3}}, "the limit on 'y': 3 has no side"),
        ({"limits": {"y": {}}}, "needs a side"),
        ({"limits": {"y": {"over": 3}}}, "unknown key 'over'"),
        ({"limits": {"a": {"above": 3}}}, "that is an input"),
        ({"labels": ["a"]}, "labels must be a dict"),
        ({"units": {"a": 3}}, "must be text"),
    ],
)
def test_bad_options_cost_no_run_and_store_nothing(options, named, tmp_path):
    with pytest.raises(InputError, match=named):
        surrogate.analyze(lambda a, b, idle: pytest.fail("ran"), NORMALS, directory=tmp_path / "study", **options)
    assert not (tmp_path / "study").exists()


def test_an_unknown_output_is_named_as_soon_as_the_outputs_are_known(tmp_path):
    options = {"limits": {"strain": {"above": 1}}, "directory": tmp_path}
    for _ in range(2):
        with pytest.raises(
            InputError, match="the limit on 'strain': there is no such output; the outputs are 'stress'"
        ):
            surrogate.analyze(lambda a, b, idle: {"stress": a}, NORMALS, **options)
        assert surrogate.Study(tmp_path).status().done == 1
    command = surrogate.Command(["never-run", "{{ a }}{{ b }}{{ idle }}"], outputs={"stress": "s=(.*)"})
    with pytest.raises(InputError, match="the limit on 'strain'"):
        surrogate.analyze(command, NORMALS, limits=options["limits"])
