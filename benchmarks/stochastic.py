"""Simulators with noise: one whose indices are known, and the held-back ones beside kriging with a nugget.

python benchmarks/stochastic.py [ishigami] [noisy]
"""

import warnings

import numpy as np
import peers
from markdown_table import print_table
from parts import chosen_parts
from reference import largest_error, reference, reference_error
from scipy import stats
from simulators import HELD_BACK
from threadpoolctl import threadpool_limits

import surrogate

RUNS = 192


def ishigami():
    """Its third input is drawn inside the model."""

    def model(x1, x2, seed):
        return np.sin(x1) * (1 + 0.1 * np.random.default_rng(seed).uniform(-np.pi, np.pi) ** 4) + 7 * np.sin(x2) ** 2

    inputs = {"x1": stats.uniform(-np.pi, 2 * np.pi), "x2": stats.uniform(-np.pi, 2 * np.pi), "seed": surrogate.Seed()}
    rows, truth = [], np.array([0.3139, 0.4424, 0.2437])
    for runs in (512, 2048):
        results = [surrogate.analyze(model, inputs, runs=runs, seed=seed) for seed in range(5)]
        errors = [np.abs(result.total_order - truth).max() for result in results]
        low, high = np.transpose([result.total_order_interval for result in results], (1, 0, 2))
        held, reliable = np.sum((low <= truth) & (truth <= high)), sum(result.reliable for result in results)
        rows.append(
            [
                f"{runs:,}",
                np.median(errors),
                max(errors),
                np.median(high - low) / 2,
                f"{held} of 15",
                f"{reliable} of 5",
            ]
        )
    print_table(["runs", "median error", "worst", "median half-width", "intervals hold", "reliable"], rows)


def noisy():
    """The indices of the mean response, with 192 runs and one seed."""
    rows = []
    for share in (0.1, 0.3):
        errors, held = [], []
        for name, case in HELD_BACK.items():
            sd, x = share * case.model(case.design(4096, 7)).std(), case.design(RUNS, 0)

            def model(x, case=case, sd=sd):
                noise = [np.random.default_rng(int(seed)).standard_normal() for seed in x[:, -1]]
                return case.model(x[:, :-1]) + sd * np.array(noise)

            result = surrogate.analyze(model, [*case.inputs, surrogate.Seed()], runs=RUNS, vectorized=True)
            found = np.array([result.first_order, result.total_order])[:, :-1] / (1 - result.total_order[-1])
            theirs = peers.kriging(case, x, case.model(x) + sd * np.random.default_rng(0).standard_normal(RUNS))
            errors.append([largest_error(name, *found), largest_error(name, *theirs)])
            low, high = np.stack([result.first_order_interval, result.total_order_interval], axis=1)[..., :-1]
            truth, slack = reference(name) / (1 + share**2), reference_error(name)
            held += list(((low - slack <= truth) & (truth <= high + slack))[truth >= 0.01])
        wins = f"{np.sum(np.less(*np.transpose(errors)))} of {len(errors)}"
        rows.append([f"{share:.0%}", *stats.gmean(errors), wins, f"{np.mean(held):.0%}"])
    print_table(["noise, of the sd", "our error", "kriging's", "we win", "our intervals hold"], rows)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for part in chosen_parts(__doc__.splitlines()[0], ishigami, noisy):
            part()
