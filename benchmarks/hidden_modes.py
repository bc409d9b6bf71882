"""Probabilities of models with a second failure mode that no central run shows.

python benchmarks/hidden_modes.py [--first 3000] [--count 40] [--workers 2]

Each model is built at random from its number. Those under 3000 were used for tuning.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
from markdown_table import print_table
from scipy import optimize, stats
from scipy.special import logsumexp, ndtr
from threadpoolctl import threadpool_limits

import surrogate

RUNS = 128
SIZES = (3, 5, 8, 12, 20)
CHANCES = (1e-2, 1e-3, 1e-4, 1e-5)
LIMIT = {"above": 1.0}
# How the second mode joins the first. `excess` is 0 where it reaches the limit, and -1 about where it begins to show.
SHAPES = {
    "exponential": lambda first, excess: np.maximum(first, np.exp(0.5 * excess)),
    "linear": lambda first, excess: np.maximum(first, 1 + 0.35 * excess),
    "added ramp": lambda first, excess: first + 0.35 * np.maximum(excess + 1, 0),
    "added square": lambda first, excess: first + 0.35 * np.maximum(excess + 1, 0) ** 2,
    "amplified": lambda first, excess: first * (1 + 0.25 * np.logaddexp(0, 2 * excess + 2)),
    "power mean": lambda first, excess: (first**12 + np.exp(0.6 * excess) ** 12) ** (1 / 12),
    "snap": lambda first, excess: first + 0.6 * ndtr(3 * excess),
}
FAMILIES = (
    lambda cv: stats.norm(1, cv),
    lambda cv: stats.lognorm(cv),
    lambda cv: stats.gumbel_r(1, 0.6 * cv),
    lambda cv: stats.norm(1, cv),
)


class Model(NamedTuple):
    """The first mode is a ratio of loads to strengths, or their difference. The second follows a sum of some inputs."""

    inputs: list
    powers: np.ndarray
    weights: np.ndarray
    shape: str
    scale: float = 1.0
    threshold: float = np.inf
    linear: bool = False

    def first(self, x):
        if self.linear:
            return np.maximum(1 + (x - 1) @ self.powers, 0) / self.scale
        return np.prod(np.abs(x) ** self.powers, axis=-1) / self.scale

    def __call__(self, x):
        standardised = (x - [each.mean() for each in self.inputs]) / [each.std() for each in self.inputs]
        excess = np.maximum(standardised @ self.weights - self.threshold, -30) / 0.8
        return SHAPES[self.shape](self.first(x), excess)

    def sample(self, count, rng):
        """Inputs that are dense in both modes, and the probability of each."""
        spreads = np.array([each.std() for each in self.inputs])
        directions = [each / np.linalg.norm(each) for each in (self.powers * spreads, self.weights)]
        centres = np.array([0 * spreads, *(distance * each for each in directions for distance in (2.5, 3.5, 4.5))])
        scores = rng.standard_normal((count, len(spreads))) + np.resize(centres, (count, len(spreads)))
        weights = np.exp(-logsumexp(scores @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)) * len(centres) / count
        x = [np.where(z < 0, law.ppf(ndtr(z)), law.isf(ndtr(-z))) for law, z in zip(self.inputs, scores.T, strict=True)]
        return np.transpose(x), weights


def build(number):
    """The model, its probability, and the share of that which the first mode lacks."""
    rng, size, chance = np.random.default_rng(number), SIZES[number % 5], CHANCES[number % 4]
    inputs = [FAMILIES[rng.integers(4)](rng.uniform(0.04, 0.1)) for _ in range(size)]
    powers = rng.choice([-1, 1], size) * rng.permutation(
        np.where(np.arange(size) < 4, rng.uniform(0.5, 1.2, size), 0.1)
    )
    members = rng.permutation(size) < rng.choice([1, 1, 2, 3, 5, size])
    weights = members * rng.choice([-1, 1], size) * rng.uniform(0.5, 1, size)
    model = Model(inputs, powers, weights / np.linalg.norm(weights), list(SHAPES)[number % 7], linear=number % 3 == 0)
    x, probabilities = model.sample(280_000, rng)
    hidden = rng.uniform(0.4, 0.95)
    first = model.first(x)
    model = model._replace(
        scale=optimize.brentq(lambda s: probabilities @ (first > s) - chance * (1 - hidden), 0.5, 20, xtol=1e-4)
    )

    def surplus(threshold):
        return probabilities @ (model._replace(threshold=threshold)(x) > 1) - chance

    model = model._replace(threshold=optimize.brentq(surplus, 0, 20, xtol=1e-3))
    return model, probabilities @ (model(x) > 1), hidden


def trial(number):
    model, truth, hidden = build(number)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        result = surrogate.analyze(model, model.inputs, runs=RUNS, seed=number, vectorized=True, limits={"y": LIMIT})
        found = result.probability(**LIMIT)
    row = {
        "inputs": len(model.inputs),
        "probability": CHANCES[number % 4],
        "error": abs(found.value / truth - 1),
        "holds": found.low <= 1.01 * truth and 0.99 * truth <= found.high,  # the truth is itself sampled
        "reliable": found.reliable,
    }
    print(number, model.shape, f"{hidden:.0%} hidden:", f"{truth:.3g};", found, flush=True)
    return row


def summary(label, rows):
    reliable = rows[rows.reliable]
    counts = (
        (len(reliable), len(rows)),
        (sum(reliable.error > 0.2), len(reliable)),
        (reliable.holds.sum(), len(reliable)),
    )
    return [label, f"{rows.error.median():.1%}", *(f"{part} of {whole}" for part, whole in counts)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=3000)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    with ProcessPoolExecutor(args.workers) as pool:
        frame = pd.DataFrame(pool.map(trial, range(args.first, args.first + args.count)))
    rows = [summary(f"{size} inputs", own) for size, own in frame.groupby("inputs")]
    rows += [summary(f"probability {chance:g}", own) for chance, own in frame.groupby("probability")]
    header = ["models", "median error", "reliable", "of those, off by over 20%", "their intervals hold"]
    print_table(header, [*rows, summary("**all**", frame)])


if __name__ == "__main__":
    main()
