"""Standard problems of structural reliability, each with its limit and its probability by Monte Carlo."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from simulators.case import Case


class Problem(NamedTuple):
    case: Case
    limit: dict
    probability: float
    runs: int
    published: str  # run counts, second-hand from the documentation of UQTestFuns and ABSVR


def four_branches(x):
    a, b = x.T
    return np.minimum(3 + 0.1 * (a - b) ** 2 - np.abs(a + b) / np.sqrt(2), 7 / np.sqrt(2) - np.abs(a - b))


def oscillator(x):
    mass, first_spring, second_spring, yielding, force, duration = x.T
    frequency = np.sqrt((first_spring + second_spring) / mass)
    return 3 * yielding - np.abs(2 * force / (mass * frequency**2) * np.sin(frequency * duration / 2))


def truss(x):
    e1, e2, a1, a2, loads = *x[:, :4].T, x[:, 4:]
    return np.sqrt(2) * loads @ [2, 6, 10, 10, 6, 2] / (a2 * e2) + loads @ [36, 100, 140, 140, 100, 36] / (a1 * e1)


def _oscillator(force):
    moments = [(1, 0.05), (1, 0.1), (0.1, 0.01), (0.5, 0.05), force, (1, 0.2)]
    return Case(oscillator, [stats.norm(*each) for each in moments])


def _lognormal(mean):
    return stats.lognorm(np.sqrt(np.log(1.01)), scale=mean / np.sqrt(1.01))


_LOAD_SCALE = 7500 * np.sqrt(6) / np.pi
_LOAD = stats.gumbel_r(5e4 - np.euler_gamma * _LOAD_SCALE, _LOAD_SCALE)
_TRUSS = Case(truss, [*map(_lognormal, (2.1e11, 2.1e11, 2e-3, 1e-3)), *[_LOAD] * 6])

PROBLEMS = {
    "four branches": Problem(Case(four_branches, [stats.norm()] * 2), {"below": 0}, 2.225e-3, 96, ""),
    "oscillator": Problem(_oscillator((1, 0.2)), {"below": 0}, 2.86e-2, 48, "AK-MCS 45 to 58"),
    "rare oscillator": Problem(_oscillator((0.6, 0.1)), {"below": 0}, 9.1e-6, 64, "AK-IS 67"),
    "truss": Problem(_TRUSS, {"above": 0.12}, 1.52e-3, 64, "AK-MCS 300; bootstrap chaos 129; Bayesian SVR 55"),
}
