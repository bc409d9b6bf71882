import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import surrogate

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(), "b": stats.uniform()}


def kinked(a, b):
    return abs(a - 0.3) * (1 + b) + np.sin(9 * b)


def test_one_slow_run_holds_up_no_other_and_changes_nothing():
    serial, started, later = surrogate.analyze(kinked, INPUTS, runs=56), [], threading.Event()

    def model(a, b):
        started.append(a)
        if len(started) > 40:  # past the first batch
            later.set()
        if a == serial.x[3, 0]:
            assert later.wait(60)
        time.sleep(0.02 * b)
        return kinked(a, b)

    with ThreadPoolExecutor(4) as executor:
        found = surrogate.analyze(model, INPUTS, runs=56, executor=executor)
    assert found.failed == 0 and len(started) == 56 and found.chosen.any()
    np.testing.assert_array_equal(found.x, serial.x)
    np.testing.assert_array_equal(found.total_order, serial.total_order)
