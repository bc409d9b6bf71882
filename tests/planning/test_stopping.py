import numpy as np

from surrogate.planning.stopping import good_enough, why_it_stopped, widest_half_width


def test_the_widest_defined_interval_counts():
    low = np.array([[0.1, np.nan], [0.0, 0.5]])
    assert widest_half_width([(low, low + 0.25), (low[1], np.array([0.5, 0.5]))]) == 0.25
    assert widest_half_width([(np.full(2, np.nan), np.full(2, np.nan))]) == np.inf


def test_an_unreliable_result_is_never_good_enough():
    assert good_enough(0.001, True, 0.01)
    assert not good_enough(0.001, False, 0.01)
    assert not good_enough(0.02, True, 0.01)
    assert "not reliable" in why_it_stopped(0.001, False, 0.01, 64)
