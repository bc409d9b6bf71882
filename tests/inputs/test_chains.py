"""Effective draws, against the closed form (1 − φ) / (1 + φ) of an autoregression."""

import numpy as np
import pytest
from scipy import signal, stats

from surrogate.inputs.chains import effective_sizes

ROWS = 8192


def autoregression(shape, memory, seed=0):
    noise = np.random.default_rng(seed).standard_normal((shape[0] + 200, *shape[1:]))
    return signal.lfilter([1], [1, -memory], noise, axis=0)[200:]


def independent(rows=ROWS):
    return np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], rows)


@pytest.mark.parametrize(
    ("x", "memory"),
    [
        (autoregression((ROWS, 2), 0.9), 0.9),
        (autoregression((5 * ROWS, 2), 0.9)[::5], 0.9**5),
        (np.vstack([autoregression((ROWS // 4, 2), 0.9, seed) for seed in range(4)]), 0.9),
        (autoregression((ROWS // 32, 32, 2), 0.8).reshape(-1, 2), 0.8),
        (np.round(autoregression((ROWS, 2), 0.9)), 0.9),
    ],
    ids=["plain", "thinned", "stacked", "walkers in turn", "rounded"],
)
def test_a_chain_is_worth_its_effective_draws(x, memory):
    assert effective_sizes(x) == pytest.approx(ROWS * (1 - memory) / (1 + memory), rel=0.4)


def test_chains_that_disagree_are_worth_little():
    assert effective_sizes(independent() + np.repeat([0, 1, -1, 0.5], ROWS // 4)[:, None]).max() < 50


def test_copies_of_a_row_count_once_in_any_order():
    rng = np.random.default_rng(0)
    copies = rng.geometric(0.2, 1000)
    x = rng.permutation(np.repeat(independent(1000), copies, axis=0))
    assert effective_sizes(x) == pytest.approx(copies.sum() ** 2 / (copies @ copies), rel=0.1)


@pytest.mark.parametrize(
    "x",
    [
        independent(),
        independent()[np.argsort(independent()[:, 0])],
        independent()[np.argsort(-np.exp(independent()).sum(axis=1))],
        np.round(independent(), 1),
        np.maximum(independent(), 0),
        stats.qmc.Sobol(8, rng=0).random(1024),
        np.stack(np.meshgrid(*[np.linspace(0, 1, 12)] * 3), axis=-1).reshape(-1, 3),
    ],
    ids=["plain", "sorted", "sorted by an output", "rounded", "clipped", "Sobol'", "grid"],
)
def test_rows_that_are_no_chain_count_in_full(x):
    assert effective_sizes(x) == pytest.approx(len(x))
