"""Distributions that are hard to tabulate, and SALib problems that are easy to misread."""

import chaospy
import numpy as np
import pytest
from scipy import stats

import surrogate

HALF_WAY = stats.truncnorm(0, 2)
HISTOGRAM = stats.rv_histogram(([3, 0, 0, 5, 1, 0, 2], np.arange(8.0)))
MIXTURE = stats.Mixture([stats.Normal(mu=-5, sigma=0.5), stats.Normal(mu=5, sigma=1)], weights=[0.3, 0.7])
DISTRIBUTIONS = {
    "truncate": (stats.truncate(stats.Normal(), 0, 2), HALF_WAY.std()),
    "exp": (stats.exp(stats.Normal(mu=0, sigma=0.5)), stats.lognorm(0.5).std()),
    "zipf": (stats.zipf(4.5), stats.zipf(4.5).std()),
    "geometric": (stats.geom(0.005), stats.geom(0.005).std()),
    "mixture": (MIXTURE, MIXTURE.standard_deviation()),
    "histogram": (HISTOGRAM, HISTOGRAM.std()),
    "Trunc": (chaospy.Trunc(chaospy.Normal(), 0, 2), HALF_WAY.std()),
    "negated Trunc": (-chaospy.Trunc(chaospy.Normal(), 0, 2), HALF_WAY.std()),
}


@pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_two_inputs_of_equal_variance_share_a_sum_equally(name):
    given, sd = DISTRIBUTIONS[name]
    result = surrogate.analyze(lambda a, b: a + b, {"a": given, "b": stats.norm(0, sd)}, runs=64)
    low, high = result.first_order_interval
    assert low[0] <= 0.5 <= high[0]
    assert result.first_order[0] == pytest.approx(0.5, abs=0.02 if name == "zipf" else 1e-4)


def test_runs_of_a_two_sided_trunc_have_its_mean(tmp_path):
    runs = surrogate.Study(tmp_path, {"a": DISTRIBUTIONS["Trunc"][0]}).ask(256)
    assert runs.a.mean() == pytest.approx(HALF_WAY.mean(), abs=0.005)


@pytest.mark.parametrize("power", [1.5, 3])
def test_a_zipf_without_variance_is_refused(tmp_path, power):
    with pytest.raises(surrogate.InputError, match="no finite variance"):
        surrogate.Study(tmp_path, {"a": stats.zipf(power)})


PROBLEM = {"num_vars": 2, "names": ["a", "b"], "bounds": [[0, 1], [1, 2]]}


@pytest.mark.parametrize(
    ("key", "meant"), [("dist", "dists"), ("Dists", "dists"), ("distributions", "dists"), ("group", "groups")]
)
def test_a_near_miss_of_a_salib_key_is_refused(tmp_path, key, meant):
    with pytest.raises(surrogate.InputError, match=f"'{key}'.*'{meant}'"):
        surrogate.Study(tmp_path, PROBLEM | {key: ["norm", "norm"]})


def test_no_groups_and_keys_of_the_users_own_are_accepted():
    problem = PROBLEM | {"groups": [], "name": "pipe", "units": ["m", "s"], "sample_scaled": True}
    assert surrogate.analyze(sum, problem, runs=32).to_salib()["ST"] == pytest.approx([0.5, 0.5], abs=0.002)


@pytest.mark.parametrize("seed", [2**53 + 1, 2**63 + 1, 2**127 + 1])
def test_a_large_fixed_number_arrives_with_every_digit(seed):
    seen = set()
    surrogate.analyze(lambda a, seed: seen.add(seed) or a, {"a": stats.uniform(), "seed": seed}, runs=8, method="krr")
    assert seen == {seed}
