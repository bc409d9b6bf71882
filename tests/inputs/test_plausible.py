"""Plausible inputs against the sampling distributions of textbook statistics, and the draws against themselves."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from surrogate import Joint, Measured
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points, sobol_scores
from surrogate.inputs.drawn import as_drawn
from surrogate.inputs.plausible import plausible_inputs


def statistics(inputs, statistic):
    return np.array([statistic(sobol_points(each, 0, 0, 2048)) for each in plausible_inputs(as_inputs(inputs))])


def test_declared_inputs_have_no_others():
    assert plausible_inputs(as_inputs([stats.norm()])) == []


@pytest.mark.parametrize("rows", [200, 20_000])
@pytest.mark.parametrize("distribution", [stats.norm(), stats.poisson(3)], ids=["normal", "counts"])
def test_a_mean_varies_by_its_standard_error(distribution, rows):
    values = distribution.rvs(rows, random_state=0)
    means = [each.marginals[0].mean for each in plausible_inputs(as_inputs([Measured(values)]))]
    assert np.sqrt(np.mean((means - values.mean()) ** 2)) == pytest.approx(stats.sem(values), rel=0.2)


def test_columns_of_one_sample_err_together():
    draws = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 400)
    found = statistics(
        Joint.from_sample(draws), lambda x: [*x.mean(axis=0) @ [[1, 1], [1, -1]], *np.corrcoef(x.T)[1:, 0]]
    )
    assert found.std(axis=0) == pytest.approx(np.array([np.sqrt(3.8), np.sqrt(0.2), 1 - 0.9**2]) / 20, rel=0.35)


def test_one_value_in_n_plus_1_lies_beyond_each_edge_unless_many_share_it():
    values = np.maximum(stats.norm.rvs(size=30, random_state=0), 0)
    below, above = statistics([Measured(values)], lambda x: [np.mean(x < 0), np.mean(x > values.max())]).mean(axis=0)
    assert below == 0 and above == pytest.approx(1 / 31, rel=0.4)


def test_the_inputs_as_drawn_are_the_draws_in_equal_shares():
    draws = pd.DataFrame(np.random.default_rng(0).random((50, 3)))
    drawn = as_drawn(as_inputs(Joint.from_sample(draws)))
    rows, counts = np.unique(drawn.from_latent(drawn.latent(sobol_scores(3, 8192, 0))), axis=0, return_counts=True)
    assert np.array_equal(rows, np.unique(draws, axis=0)) and counts == pytest.approx(8192 / 50, rel=0.1)
