"""The variance that a posterior's mean lacks."""

import numpy as np
import pytest
from scipy import stats

from surrogate import AdaptiveFeatures
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points
from surrogate.posterior.continued import Continued
from surrogate.posterior.indices import indices
from surrogate.sensitivity.lost import lost_variance
from surrogate.sensitivity.projection import sample

INPUTS = as_inputs([stats.uniform(-1, 2)] * 4)


@pytest.fixture(scope="module")
def posterior():
    """Of a ridge that is too sharp for so few runs. The last input is unused."""
    x = sobol_points(INPUTS, 0, 0, 96)
    y = np.maximum(np.tanh(6 * (x[:, 0] + x[:, 1] * x[:, 2])), x[:, 1] * x[:, 0])
    return AdaptiveFeatures(INPUTS).fit(x, y).fit_.posterior.parts[0][1]


def test_deviations_with_known_partial_variances(posterior):
    def mean(x):
        return 1000 * x[:, [3]]  # so wide that hardly a draw is clipped

    def draws(x):
        return mean(x) + np.column_stack([0.5 + x[:, 0], 3 * x[:, 1] * x[:, 2]])

    parts = lost_variance(mean, draws, posterior.candidates).decompose(INPUTS)
    np.testing.assert_allclose(parts.first[0], [1 / 6, 0, 0, 0], atol=0.03)
    np.testing.assert_allclose(parts.total[0] / parts.variance, [1 / 4, 3 / 4, 3 / 4, 0], atol=0.1)
    assert parts.variance[0] == pytest.approx(2 / 3, rel=0.01)


def test_the_totals_are_those_of_the_mean_plus_half_those_of_the_draws_deviations(posterior):
    def totals(function):
        a, b = np.hsplit(2 * stats.qmc.Sobol(8, rng=1).random(2**13) - 1, 2)
        mixed = np.array([function(np.where(np.arange(4) == j, b, a)) for j in range(4)])
        return np.mean((mixed - function(a)) ** 2, axis=tuple(range(1, mixed.ndim))) / 2

    draws = posterior.draw(64, np.random.default_rng(1))
    # Draws are clipped to the mean's range at these very points. Its lowest value lies in a corner, and varies much.
    ends = np.quantile(posterior.mean(sample(INPUTS.marginals, 2048)), [0, 1])
    added = indices(Continued.of(posterior, INPUTS), INPUTS).parts.total[0] - totals(posterior.mean)
    np.testing.assert_allclose(
        2 * added, totals(lambda x: np.clip(draws(x)[:, 0], *ends) - posterior.mean(x)), rtol=0.25
    )


def test_the_indices_keep_their_order_and_an_unused_input_stays_near_zero(posterior):
    parts = indices(Continued.of(posterior, INPUTS), INPUTS).parts
    assert (parts.first <= parts.shapley + 1e-12).all() and (parts.shapley <= parts.total + 1e-12).all()
    assert parts.shapley.sum() == pytest.approx(parts.variance[0]) and parts.indices().total[0, 3] < 0.01
