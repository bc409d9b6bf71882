import numpy as np

from surrogate.features.random_weights import draw_supports
from surrogate.features.structure import Structure


def supports(chances, size=None, **structure):
    return draw_supports(4000, np.array(chances, float), size, Structure(**structure), np.random.default_rng(0))


def test_no_feature_is_empty_and_a_chance_of_zero_holds():
    used = supports([0.01, 0, 0.03])
    assert used.any(axis=1).all()
    np.testing.assert_allclose(used.mean(axis=0), [0.25, 0, 0.75], atol=0.03)


def test_a_fixed_number_of_inputs_is_spread_evenly():
    used = supports([1, 1, 1, 1, 0], size=2)
    assert (used.sum(axis=1) == 2).all()
    np.testing.assert_allclose(used.mean(axis=0), [0.5, 0.5, 0.5, 0.5, 0], atol=0.03)
    assert (supports([1, 1, 0], size=3).sum(axis=1) == 2).all()


def test_every_allowed_set_is_drawn_and_no_other():
    used = supports([0.5] * 5, max_order=2, sets=((0, 1, 2), (2, 3)))
    drawn = {tuple(np.flatnonzero(row)) for row in used}
    assert drawn == {(0,), (1,), (2,), (3,), (4,), (0, 1), (0, 2), (1, 2), (2, 3)}
