import numpy as np
import pytest
from scipy import stats

from surrogate import analyze_data

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
CUBE = [stats.uniform()] * 3


def trials(model, truth, inputs, sample):
    """The share of intervals that hold the truth, the share that still do at a tenth of their width, and that width."""
    misses, widths = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = sample(rng)
        result = analyze_data(x, model(x, rng), inputs, seed=seed)
        misses.append(np.abs(result.total_order - truth))
        widths.append(result.total_order_interval[1] - result.total_order)
    misses, widths = np.array(misses), np.array(widths)
    return (misses <= widths).mean(), (misses <= widths / 10).mean(), widths.mean()


def plane(x, rng):
    return x @ [1, 2, 3]


def at_random(rng):
    return rng.random((64, 3))


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (lambda x, rng: plane(x, rng) + 0.2 * rng.standard_normal(len(x)), CUBE),
        (lambda x, rng: np.abs(x - 0.3) @ [1, 2, 3], CUBE),
        (plane, None),
    ],
    ids=["noise", "kinks", "undeclared inputs"],
)
def test_intervals_hold_the_truth_and_are_not_needlessly_wide(model, inputs):
    held, held_by_a_tenth, _ = trials(model, np.array([1, 4, 9]) / 14, inputs, at_random)
    assert held >= 0.85 and held_by_a_tenth < 0.6


def test_second_order_intervals_hold_the_truth_and_are_not_needlessly_wide():
    """With u = |x − ½| − ¼, whose variance is 1/48, the model u₁ + u₂ + 8 u₁u₂ + 4 u₂u₃ has known pairs."""
    variances = np.array([64, 0, 16]) / 48**2
    truth, pairs, held, held_by_a_tenth = variances / (2 / 48 + variances.sum()), np.triu_indices(3, 1), [], []
    for seed in range(6):
        x = stats.qmc.Sobol(3, rng=seed).random(64)
        a, b, c = (np.abs(x - 0.5) - 0.25).T
        result = analyze_data(x, a + b + 8 * a * b + 4 * b * c, CUBE, seed=seed)
        index, (low, high) = result.second_order[pairs], (each[pairs] for each in result.second_order_interval)
        held += list((low <= truth) & (truth <= high))
        held_by_a_tenth += list((np.abs(index - truth) <= (high - low) / 20)[truth > 0])
    assert np.mean(held) >= 0.85 and np.mean(held_by_a_tenth) < 0.7


def test_a_latin_hypercube_stands_in_for_its_inputs_better_than_random_rows():
    held, _, width = trials(
        plane, np.array([1, 4, 9]) / 14, None, lambda rng: stats.qmc.LatinHypercube(3, rng=rng).random(100)
    )
    assert held >= 0.9 and width < 0.03


def test_repeating_every_row_does_not_narrow_the_intervals():
    x = at_random(np.random.default_rng(0))
    once, often = (analyze_data(each, plane(each, None)) for each in (x, np.tile(x, (4, 1))))
    np.testing.assert_allclose(once.total_order_interval, often.total_order_interval, atol=1e-3)
