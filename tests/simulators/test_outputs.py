import math
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

from surrogate.simulators.outcome import to_outcome
from surrogate.storage.table import tabulate


@pytest.mark.parametrize(
    ("returned", "values", "several"),
    [
        (2, {"y": 2}, False),
        (np.float32(0.5), {"y": 0.5}, False),
        (np.array(3.0), {"y": 3}, False),
        (np.True_, {"y": 1}, False),
        ([4.0], {"y[0]": 4}, True),
        (np.array([[1, 2], [3, 4]]).T, {"y[0]": 1, "y[1]": 3, "y[2]": 2, "y[3]": 4}, True),
        ({"y": 1}, {"y": 1}, True),
        ({"u": 1, "v": (2, 3), "status": "converged"}, {"u": 1, "v[0]": 2, "v[1]": 3}, True),
        ({"wing": {"mass": 5}}, {"wing.mass": 5}, True),
        (pd.Series({"u": 1.0, "v": 2.0}), {"u": 1, "v": 2}, True),
        (pd.Series([1.0, 2.0], index=[0.1, 0.2]), {"y[0]": 1, "y[1]": 2}, True),
        (namedtuple("Pair", "u v")(1, 2), {"u": 1, "v": 2}, True),
    ],
)
def test_what_a_model_may_return(returned, values, several):
    outcome = to_outcome(returned)
    assert (outcome.values, outcome.several, outcome.cause) == (values, several, "")


@pytest.mark.parametrize("returned", [None, math.nan, math.inf, "3", 1 + 2j, [], {}, [1, [2, 3]], object(), 10**400])
def test_anything_else_is_a_failure_with_a_cause(returned):
    outcome = to_outcome(returned)
    assert not outcome.usable
    assert outcome.cause.startswith("gave ")


def test_masked_and_infinite_entries_are_missing():
    assert to_outcome(np.ma.array([1.0, 2.0, np.inf], mask=[0, 1, 0])).known == {"y[0]": 1}


def test_a_missing_value_costs_that_output_alone():
    table = tabulate([*map(to_outcome, [{"u": 1}, {"v": 4, "u": 3}, {"u": None, "v": 6}]), None])
    assert table.names == ["u", "v"]
    np.testing.assert_array_equal(table.y, [[1, np.nan], [3, 4], [np.nan, 6], [np.nan, np.nan]])
    assert table.causes == {0: "no value for v", 2: "no value for u"}


def test_a_series_of_another_length_is_not_aligned_even_if_it_comes_first():
    table = tabulate([to_outcome(series) for series in ([9, 9], [1, 2, 3], [4, 5, 6])])
    assert np.isnan(table.y[0]).all()
    assert table.y[1:].tolist() == [[1, 2, 3], [4, 5, 6]]
    assert table.causes == {0: "gave 2 values for y, where most runs give 3 values"}


@pytest.mark.parametrize("usual", [{"u": 1, "v": 2}, [1, 2]])
def test_an_error_code_among_several_outputs_is_a_failure(usual):
    table = tabulate([to_outcome(returned) for returned in (-999, usual, usual)])
    assert table.y.shape == (3, 2)
    assert np.isnan(table.y[0]).all()
    assert list(table.causes) == [0]


def test_a_long_series_keeps_its_order():
    assert tabulate([to_outcome(range(120))]).y.tolist() == [list(range(120))]
