"""Simulators that give a series: each maps runs (n, d) to (n, points)."""

import numpy as np
from simulators.case import Case, lognormal, loguniform, uniform


def decay(x):
    """Two-stage radioactive decay: the daughter's activity."""
    amount, first, second, share = x.T[..., None]
    t = np.linspace(0.05, 10, 200)
    return amount * share * first / (second - first) * (np.exp(-first * t) - np.exp(-second * t))


def ringing(x):
    """A damped spring after a blow."""
    mass, spring, damping, speed, offset = x.T[..., None]
    t, rate = np.linspace(0.02, 6, 300), damping / (2 * mass)
    frequency = np.sqrt(spring / mass - rate**2)
    waves = offset * np.cos(frequency * t) + (speed + rate * offset) / frequency * np.sin(frequency * t)
    return np.exp(-rate * t) * waves


def epidemic(x):
    """The infectious share, day by day, with a lockdown once it passes a threshold."""
    contact, latency, recovery, seeded, threshold, relief = x.T
    susceptible, exposed, infectious, days = 1 - seeded, seeded, 0 * seeded, []
    for _ in range(150):
        locked = 1 / (1 + (threshold / (infectious + 1e-12)) ** 4)
        new = contact * (1 - relief * locked) * susceptible * infectious
        susceptible, infectious = susceptible - new, infectious + exposed / latency - infectious / recovery
        exposed = exposed + new - exposed / latency
        days.append(infectious)
    return np.transpose(days)


def wall(x):
    """The temperature inside a wall that is heated for a while, by the first terms of its Fourier series."""
    conductivity, capacity, thickness, heat, duration, start, depth = x.T[..., None]
    t, modes = np.linspace(0.02, 5, 250), np.arange(1, 30)[:, None, None] - 0.5
    rates = (np.pi * modes / thickness) ** 2 * conductivity / capacity
    shapes = 2 * np.sin(np.pi * modes * depth) / (np.pi * modes)
    steps = [
        np.sum(shapes * (1 - np.exp(-rates * np.maximum(each, 0))), axis=0) for each in (t + 0 * heat, t - duration)
    ]
    return start + heat * (steps[0] - steps[1])


def river(x):
    """A year of daily flow from a soil store that spills into a quick and a slow reservoir."""
    capacity, shape, split, quick_rate, slow_rate, drying = x.T
    rain = np.random.default_rng(0).gamma(0.25, 14, 365)
    soil, quick, slow, flows = capacity / 2, 0 * capacity, 5 + 0 * capacity, []
    for day, fall in enumerate(rain):
        runoff = fall * (soil / capacity) ** shape
        soil = np.minimum(soil + fall - runoff, capacity)
        soil = soil * (1 - drying * (1.2 - np.cos(2 * np.pi * day / 365)) / capacity)
        quick, slow = quick + split * runoff, slow + (1 - split) * runoff
        flows.append(quick_rate * quick + slow_rate * slow)
        quick, slow = quick * (1 - quick_rate), slow * (1 - slow_rate)
    return np.transpose(flows)


SERIES = {
    "decay": Case(decay, [lognormal(1, 0.2), uniform(0.2, 0.5), uniform(1, 2), uniform(0.6, 0.9)]),
    "ringing": Case(ringing, [uniform(0.8, 1.2), uniform(8, 12), uniform(0.3, 0.9), uniform(1, 2), uniform(0, 0.5)]),
    "epidemic": Case(
        epidemic,
        [
            uniform(0.3, 0.5),
            uniform(3, 6),
            uniform(5, 9),
            loguniform(1e-4, 1e-3),
            uniform(0.02, 0.06),
            uniform(0.3, 0.7),
        ],
    ),
    "wall": Case(
        wall,
        [
            lognormal(0.5, 0.2),
            uniform(0.8, 1.2),
            uniform(0.9, 1.2),
            uniform(80, 120),
            uniform(1, 2),
            uniform(15, 25),
            uniform(0.4, 0.7),
        ],
    ),
    "river": Case(
        river,
        [
            uniform(80, 400),
            uniform(0.5, 2.5),
            uniform(0.2, 0.8),
            uniform(0.2, 0.7),
            loguniform(0.005, 0.05),
            uniform(1.5, 3.5),
        ],
    ),
}
