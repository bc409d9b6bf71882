"""The right indices of each test function, by quasi-Monte Carlo on the function itself, and the score."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from functions import CASES
from scipy import stats
from simulators import INDICES, SIMULATORS

CACHE = Path(__file__).parent / ".cache"
FLOOR = 1e-4  # the reference itself is no better


def _draw(case, unit):
    """Points and their weights (rows, d). Heavy tails hold much variance, so they are drawn more often."""
    x, weights = np.asfortranarray(case.from_unit(unit)), np.ones_like(unit)
    heavy = [j for j, law in enumerate(case.inputs) if law.isf(1e-6) - law.median() > 18 * law.std()]
    for j in heavy:
        stretch = 1 + 2 / (2 + len(heavy))
        score, law = stretch * stats.norm.ppf(unit[:, j]), case.inputs[j]
        x[:, j] = np.where(score < 0, law.ppf(stats.norm.cdf(score)), law.isf(stats.norm.sf(score)))
        weights[:, j] = stats.norm.pdf(score) / stats.norm.pdf(score, scale=stretch)
    return x, weights


def pick_and_freeze(case, rows, seed):
    """First-order and total indices, (2, d), from rows × (d + 2) runs."""
    d = len(case.inputs)
    unit = stats.qmc.Sobol(2 * d, rng=seed, bits=52).random(rows)
    (a, a_weights), (b, b_weights) = _draw(case, unit[:, :d]), _draw(case, unit[:, d:])
    at_a, at_b, mass_a, mass_b = case.model(a), case.model(b), a_weights.prod(axis=1), b_weights.prod(axis=1)
    mean = np.average([at_a, at_b], weights=[mass_a, mass_b])
    variance = np.average((np.array([at_a, at_b]) - mean) ** 2, weights=[mass_a, mass_b])
    indices = np.empty((2, d))
    for j in range(d):
        kept, a[:, j] = a[:, j].copy(), b[:, j]
        change = case.model(a) - at_a
        a[:, j] = kept
        indices[:, j] = (
            np.mean(mass_a * mass_b * (at_b - mean) * change),
            np.mean(mass_a * b_weights[:, j] * change**2) / 2,
        )
    return indices / variance


def _product_of_inputs(case):
    """The closed form for a model that multiplies its inputs."""
    ratios = np.array([law.var() / law.mean() ** 2 for law in case.inputs])
    whole = np.prod(1 + ratios)
    return np.array([ratios, whole * ratios / (1 + ratios)]) / (whole - 1)


@cache
def _stored(name):
    return json.loads(INDICES.read_text())[name]


@cache
def reference(name):
    """The first-order and total indices, (2, d)."""
    if name in SIMULATORS:
        return np.array(_stored(name)["indices"])
    if name == "sulfur":  # sampling its nine lognormals is good only to 0.001
        return _product_of_inputs(CASES[name])
    path = CACHE / f"{name}.npy"
    if not path.exists():
        case = CASES[name]
        rows = 2**16 if len(case.inputs) > 50 else 2**19
        CACHE.mkdir(exist_ok=True)
        np.save(path, np.mean([pick_and_freeze(case, rows, seed) for seed in range(8)], axis=0))
    return np.load(path)


def reference_error(name):
    """The 95% error of the least certain of a simulator's right indices; `FLOOR` for the other functions."""
    return max(_stored(name)["error"], FLOOR) if name in SIMULATORS else FLOOR


def largest_error(name, first_order, total_order):
    return float(np.abs(np.array([first_order, total_order]) - reference(name)).max())
