"""A model with its inputs and run budgets, and the means to declare a simulator as one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

BLOCK = 2048  # rows at a time, so that a simulator's state stays in the processor's cache


@dataclass(frozen=True)
class Case:
    model: Callable[[np.ndarray], np.ndarray]
    inputs: list
    budgets: tuple[int, int] = (128, 256)
    noise: float = 0.0  # the sd of what each run adds; the right indices are those of `model`
    names: tuple[str, ...] = ()

    def from_unit(self, unit):
        return np.column_stack([law.ppf(column) for law, column in zip(self.inputs, unit.T, strict=True)])

    def design(self, runs, seed):
        return self.from_unit(stats.qmc.Sobol(len(self.inputs), seed=seed).random(runs))

    def simulator(self, seed):
        rng = np.random.default_rng(seed)
        return lambda x: self.model(x) + self.noise * rng.standard_normal(len(x))


def simulator(**laws):
    """Makes a `Case` of a function of named inputs. One law arrives as (n,), and a list of k laws as (k, n)."""
    inputs, places = {}, {}
    for name, law in laws.items():
        several = isinstance(law, list)
        places[name] = slice(len(inputs), len(inputs) + len(law)) if several else len(inputs)
        inputs |= {f"{name}_{k}": each for k, each in enumerate(law, start=1)} if several else {name: law}

    def declare(function):
        def model(x):
            x = np.asarray(x, dtype=float)
            blocks = (x[start : start + BLOCK].T.copy() for start in range(0, len(x), BLOCK))
            return np.concatenate([function(**{name: block[at] for name, at in places.items()}) for block in blocks])

        model.__name__, model.__doc__ = function.__name__, function.__doc__
        return Case(model, list(inputs.values()), (96, 256), names=tuple(inputs))

    return declare


def uniform(low, high):
    return stats.uniform(low, high - low)


def normal(mean, sd):
    return stats.norm(mean, sd)


def lognormal(median, log_sd):
    return stats.lognorm(log_sd, scale=median)


def loguniform(low, high):
    return stats.loguniform(low, high)


def triangular(low, mode, high):
    return stats.triang((mode - low) / (high - low), low, high - low)


def integer(low, high):
    return stats.randint(low, high + 1)
