import numpy as np
import pytest
from scipy import stats

from surrogate import Categorical
from surrogate.assessment.failures import failing_region
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points

UNIT = stats.uniform()
INPUTS = as_inputs({"a": UNIT, "b": UNIT, "n": stats.randint(1, 5), "c": Categorical(["p", "q", "r"])})
X = sobol_points(INPUTS, 0, 0, 128)
A, B, N, C = X.T


@pytest.mark.parametrize(
    ("failed", "region"),
    [(A > 0.8, "a >= 0.8"), (N == 3, "n = 3:"), (C == 1, "c is 'q':"), ((A < 0.3) & (N == 4), " and ")],
)
def test_the_region_is_named_with_no_needless_side(failed, region):
    sentence = failing_region(INPUTS, X, failed).partition(" runs there")[0]
    assert region in sentence and sentence.count(" and ") == region.count(" and ")


def test_failures_at_random_seldom_look_like_a_region():
    rng = np.random.default_rng(0)
    assert sum(failing_region(INPUTS, X, rng.random(128) < 0.1) is not None for _ in range(60)) <= 2
