"""Correlations of ranks and of values, against closed forms."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate import InputError, Joint
from surrogate.cli.main import main


def of_the_scores(joint):
    return float(re.search(r"a with b at (\S+)\)", repr(joint))[1])


@pytest.mark.parametrize(
    ("a", "b", "wanted"),
    [
        (stats.bernoulli(0.1), stats.norm(), 0.5),
        (stats.poisson(1), stats.binom(3, 0.4), -0.6),
        (surrogate.Measured(np.maximum(stats.norm.ppf(np.linspace(0.005, 0.995, 200)), 0)), stats.expon(), 0.7),
    ],
)
def test_a_rank_correlation_is_reached_despite_ties(a, b, wanted, tmp_path):
    runs = surrogate.Study(tmp_path, Joint({"a": a, "b": b}, rank_correlation={("a", "b"): wanted})).ask(2048)
    assert stats.spearmanr(runs.a, runs.b).statistic == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize(
    ("a", "b", "wanted", "expected"),
    [
        (stats.norm(5, 2), stats.norm(), -0.7, -0.7),
        (stats.uniform(), stats.uniform(3, 9), 0.5, 2 * np.sin(np.pi / 12)),
        (stats.lognorm(1), stats.lognorm(1), 0.5, np.log(1 + 0.5 * (np.e - 1))),
        (stats.lognorm(1), stats.lognorm(1), -0.3, np.log(1 - 0.3 * (np.e - 1))),
        (stats.bernoulli(0.5), stats.norm(), 0.6, 0.6 * np.sqrt(np.pi / 2)),
        *((stats.bernoulli(0.5), stats.bernoulli(0.5), each, np.sin(np.pi * each / 2)) for each in (0.4, -0.95)),
    ],
)
def test_pearsons_correlation_has_its_closed_form(a, b, wanted, expected):
    joint = Joint({"a": a, "b": b}, pearson_correlation={("a", "b"): wanted})
    assert of_the_scores(joint) == pytest.approx(expected, abs=2e-4)


def test_a_correlation_out_of_reach_is_refused_with_its_range():
    with pytest.raises(InputError, match=r"'a' and 'b': a rank correlation of 0.6 cannot .* -0.52 to 0.52"):  # √0.27
        Joint({"a": stats.bernoulli(0.1), "b": stats.norm()}, rank_correlation={("a", "b"): 0.6})
    with pytest.raises(InputError, match=r"a Pearson correlation of -0.5 cannot .* -0.368 to 1"):  # -1/e
        Joint(dict.fromkeys("ab", stats.lognorm(1)), pearson_correlation={("a", "b"): -0.5})


def test_pearsons_correlation_in_a_study_file(tmp_path):
    (tmp_path / "study.toml").write_text("""
[inputs]
a = { distribution = "lognormal", mean = 1, sd = 0.5 }
b = { distribution = "lognormal", mean = 2, sd = 1 }
[[correlation]]
inputs = ["a", "b"]
pearson = -0.5
""")
    assert main(["sample", str(tmp_path / "study.toml"), "--runs", "1024", "--to", str(tmp_path / "runs.csv")]) == 0
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert runs.a.corr(runs.b) == pytest.approx(-0.5, abs=0.01)
