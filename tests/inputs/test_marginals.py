import chaospy
import numpy as np
import pytest
from scipy import stats

from surrogate import InputError
from surrogate.inputs import as_inputs
from surrogate.inputs.named import named_distribution

CHANCES = np.array([0.01, 0.3, 0.5, 0.9, 0.999])


def tabulated(given):
    return as_inputs({"a": given}).marginals[0]


@pytest.mark.parametrize(
    "given",
    [
        stats.uniform(1, 2),
        stats.norm(1e6, 1e-3),
        stats.lognorm(1.2),
        stats.loguniform(1e-3, 1e3),
        stats.beta(0.1, 0.1),
        stats.gamma(0.3),
        stats.t(3),
        stats.truncnorm(-1000, 1000),
        stats.triang(0.2),
        stats.poisson(4),
        stats.randint(4, 9),
        stats.randint(0, 10**6),
    ],
    ids=lambda given: given.dist.name,
)
def test_the_table_has_the_distributions_own_moments(given):
    table = tabulated(given)
    assert table.mean == pytest.approx(given.mean(), abs=1e-4 * given.std())
    assert table.spread == pytest.approx(given.std(), rel=1e-4)
    np.testing.assert_allclose(table.quantile(CHANCES + 1e-9), given.ppf(CHANCES + 1e-9), rtol=1e-9)


@pytest.mark.parametrize(
    ("given", "same"),
    [
        (stats.Normal(mu=3, sigma=2), stats.norm(3, 2)),
        (chaospy.Normal(3, 2), stats.norm(3, 2)),
        (chaospy.LogUniform(1, 2), stats.loguniform(np.e, np.e**2)),
        (chaospy.DiscreteUniform(4, 8), stats.randint(4, 9)),
    ],
)
def test_other_libraries_give_the_same_table(given, same):
    assert tabulated(given).same_distribution(tabulated(same))


@pytest.mark.parametrize(
    ("entry", "mean", "sd"),
    [
        ({"distribution": "uniform", "low": 1, "high": 3}, 2, 3**-0.5),
        ({"distribution": "normal", "mean": 0, "sd": 1, "low": 0}, (2 / np.pi) ** 0.5, (1 - 2 / np.pi) ** 0.5),
        ({"distribution": "lognormal", "mean": 2.1e11, "sd": 2.1e10}, 2.1e11, 2.1e10),
        ({"distribution": "lognormal", "log_mean": 0, "log_sd": 1}, np.e**0.5, (np.e**2 - np.e) ** 0.5),
        ({"distribution": "gumbel", "mean": 5e4, "sd": 7500}, 5e4, 7500),
        ({"distribution": "triangular", "low": 0, "mode": 0, "high": 3}, 1, 0.5**0.5),
        ({"distribution": "beta", "alpha": 1, "beta": 2, "low": 1, "high": 4}, 2, 0.5**0.5),
        ({"distribution": "gamma", "shape": 4, "scale": 3}, 12, 6),
        ({"distribution": "gamma", "mean": 12, "sd": 6}, 12, 6),
        ({"distribution": "weibull", "shape": 1, "scale": 2}, 2, 2),
        ({"distribution": "loguniform", "low": 1, "high": np.e}, np.e - 1, ((np.e - 1) * (3 - np.e) / 2) ** 0.5),
        ({"distribution": "integer", "low": 4, "high": 8}, 6, 2**0.5),
    ],
)
def test_named_distributions_mean_what_their_keys_say(entry, mean, sd):
    table = tabulated(named_distribution("a", entry))
    assert (table.mean, table.spread) == pytest.approx((mean, sd), rel=1e-5)


def test_salibs_bounds_mean_what_they_do_in_salib():
    from SALib.util import scale_samples

    problem = {
        "num_vars": 7,
        "names": list("abcdefg"),
        "dists": ["unif", "logunif", "triang", "norm", "truncnorm", "lognorm", "weibull"],
        "bounds": [[1, 3], [0.1, 10], [1, 3, 0.25], [5, 2], [0, 4, 1, 2], [1, 0.5], [2, 3, 1]],
    }
    unit = np.tile(CHANCES[:, None], 7)
    np.testing.assert_allclose(as_inputs(problem).from_unit(unit), scale_samples(unit.copy(), dict(problem)), rtol=1e-7)


@pytest.mark.parametrize(
    "given",
    [stats.norm(0, -1), stats.loguniform(0, 1), stats.uniform(3, -1), stats.cauchy(), stats.t(2), stats.gamma, (0, 1)],
)
def test_an_impossible_distribution_is_refused_by_name(given):
    with pytest.raises(InputError, match="input 'load'"):
        as_inputs({"a": stats.uniform(), "load": given})


@pytest.mark.parametrize(
    "entry",
    [
        {"distribution": "normal", "mean": 0, "sd": -1},
        {"distribution": "loguniform", "low": 0, "high": 1},
        {"distribution": "uniform", "low": 2, "high": 1},
        {"distribution": "lognormal", "mean": 1, "log_sd": 1},
        {"distribution": "normal", "mean": 0, "sigma": 1},
        {"distribution": "integer", "low": 0.5, "high": 3},
    ],
)
def test_an_impossible_entry_is_refused_by_name(entry):
    with pytest.raises(InputError, match="input 'load'"):
        named_distribution("load", entry)


def test_a_diagonal_joint_normal_is_independent():
    inputs = as_inputs(chaospy.MvNormal([0, 1], np.diag([1, 4])))
    assert inputs.marginals[1].spread == pytest.approx(2, rel=1e-5) and not inputs.copulas
