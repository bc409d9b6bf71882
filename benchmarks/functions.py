"""Test functions, each with its inputs and two run budgets. Every model maps (n, d) to (n,)."""

import numpy as np
from scipy import stats
from simulators import SIMULATORS
from simulators.case import Case


def between(lows, highs):
    return [stats.uniform(low, high - low) for low, high in zip(lows, highs, strict=True)]


def cube(count, low=0.0, high=1.0):
    return between([low] * count, [high] * count)


def ishigami(x):
    a, b, c = x.T
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def sobol_g(x):
    damping = np.array([1, 2, 5, 10, 20, 50, 100, 500])
    return (1 + (4 * np.abs(x - 0.5) - 1) / (1 + damping)).prod(axis=1)


def borehole(x):
    bore, reach, upper, upper_head, lower, lower_head, length, conductivity = x.T
    resistance = np.log(reach / bore) * (1 / upper + 1 / lower) + 2 * length / (bore**2 * conductivity)
    return 2 * np.pi * (upper_head - lower_head) / resistance


def piston(x):
    mass, area, start, spring, pressure, ambient, filling = x.T
    load = pressure * area + 19.62 * mass - spring * start / area
    work = pressure * start * ambient / filling
    stroke = (np.hypot(load, 2 * np.sqrt(spring * work)) - load) / (2 * spring)
    return 2 * np.pi * np.sqrt(mass / (spring + work / stroke**2))


def wing_weight(x):
    powers = np.array([0.758, 0.0035, 0.6, -0.9, 0.006, 0.04, -0.3, 0.49, 0.49])
    factors = x[:, :9].copy()
    factors[:, 3] = np.cos(np.deg2rad(x[:, 3]))
    return 0.036 * 100**-0.3 * (factors**powers).prod(axis=1) + x[:, 0] * x[:, 9]


def friedman(x):
    a, b, c, d, e = x[:, :5].T
    return 10 * np.sin(np.pi * a * b) + 5 * (2 * c - 1) ** 2 + 10 * d + 5 * e


def weak_interaction(x):
    return x.sum(axis=1) + (1 + x).prod(axis=1) / 1000


def sulfur(x):
    return x.prod(axis=1) * (-1361 * 3e12 / (2 * 365 * 5.1e14))


def wide(x):
    weights = np.linspace(0.01, 1, 100)
    v = dict(enumerate(x.T, start=1))
    couplings = v[1] * v[2] ** 2 + v[2] * v[4] - v[3] * v[5] + v[51] + v[50] * v[54] ** 2
    return 3 + (x * (x**2 - 5)) @ weights + np.log((x**2 * (1 + x**2)) @ weights / 3) + couplings


def heavy_tails(x):
    a, b, c, d, e = x.T
    return a + 0.7 * b * np.tanh(c) + np.log1p(d**2) + 0.4 * e


def reaction(x):
    supply, affinity, rate, loss, feed = x.T
    return rate * supply / (affinity + supply) / (1 + loss) + 0.1 * np.log(feed)


def skewed(x):
    a, b, c, d, e, f = x.T
    return np.sqrt(a + b) + 2 * c * d - e * np.exp(-a) + 0.3 * f**2


def periodic(x):
    a, b, c, d, e = x.T
    return np.sin(9 * np.pi * a) + 0.8 * np.cos(2 * np.pi * (b + c)) + d * np.sin(5 * e)


def kinked(x):
    a, b, c, d, e, f = x.T
    return 2 * np.maximum(a + b - 1, 0) + np.abs(c - 0.3) * (1 + d) + np.minimum(e, 0.6) + 0.1 * f


def jump(x):
    a, b, c, d, e = x.T
    return (a > 0.62) * (0.5 + b) + c**2 + 0.5 * d * e


def many_pairs(x):
    strengths = np.triu(np.random.default_rng(1).normal(size=(12, 12)), 1) * 0.9 ** np.arange(12)
    return ((x @ strengths) * np.sin(1.5 * x)).sum(axis=1) + x @ np.linspace(1.5, 0, 12)


def noisy(x):
    a, b, c, d = x[:, :4].T
    return np.exp(a) + 2 * b * c + np.sin(3 * d)


def ridges(x):
    directions = np.random.default_rng(2).normal(size=(6, 3)) * 0.7 ** np.arange(6)[:, None]
    a, b, c = (x @ directions).T
    return np.tanh(a) + np.sin(0.7 * b) + 0.1 * c**2


def circuit(x):
    """The output-transformerless push-pull circuit of Ben-Ari and Steinberg."""
    first, second, feedback, collector, emitter, gain = x.T
    load = gain * (emitter + 9)
    base = 12 * second / (first + second)
    return ((base + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / collector) / (load + feedback)


def flood(x):
    flow, friction, downstream, upstream, dyke, bank, length, width = x.T
    depth = (flow / (width * friction * np.sqrt((upstream - downstream) / length))) ** 0.6
    return downstream + depth - dyke - bank


def resonance(x):
    mass, stiffness, damping, frequency, force = x.T
    return force / np.hypot(stiffness - mass * frequency**2, damping * frequency)


def arm(x):
    return np.abs((x[:, :3] * np.exp(1j * x[:, 3:].cumsum(axis=1))).sum(axis=1))


def weakest_link(x):
    a, b, c, d, e, f = x.T
    return np.minimum(a * b, 1.1 * c) - d - 0.3 * e * f


def decay_chain(x):
    first, second, amount, time, background = x.T
    return amount * (np.exp(-first * time) - np.exp(-(first + second) * time)) + background


def threshold(x):
    a, b, c, d, e, f, g = x.T
    return np.where(a + 0.4 * b > 0.9, 1.0, 0.0) + 2 * c * np.sqrt(d) + np.cos(4 * e) * f + 0.2 * g


def network(x):
    rng = np.random.default_rng(3)
    weights = rng.normal(size=(16, 10)) * (rng.random((16, 10)) < 0.2)
    return np.logaddexp(0, 1.5 * x @ weights) @ rng.normal(size=10)


def _medians(medians, spreads):
    return [stats.lognorm(np.log(spread), scale=median) for median, spread in zip(medians, spreads, strict=True)]


STANDARD = {
    "ishigami": Case(ishigami, cube(3, -np.pi, np.pi), (64, 128)),
    "sobol_g": Case(sobol_g, cube(8)),
    "borehole": Case(
        borehole,
        [
            stats.norm(0.1, 0.0161812),
            stats.lognorm(1.0056, scale=np.exp(7.71)),
            *between([63070, 990, 63.1, 700, 1120, 9985], [115600, 1100, 116, 820, 1680, 12045]),
        ],
        (64, 128),
    ),
    "piston": Case(
        piston, between([30, 0.005, 0.002, 1e3, 9e4, 290, 340], [60, 0.02, 0.01, 5e3, 11e4, 296, 360]), (64, 128)
    ),
    "wing_weight": Case(
        wing_weight,
        between([150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025], [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08]),
        (64, 128),
    ),
    "friedman20": Case(friedman, cube(20)),
    "interaction15": Case(weak_interaction, cube(15)),
    "sulfur": Case(
        sulfur, _medians([71, 0.5, 5.5, 5, 0.3, 1.7, 0.58, 0.39, 0.72], [1.15, 1.5, 1.5, 1.4, 1.3, 1.2, 1.4, 1.1, 1.2])
    ),
    "wide100": Case(wide, cube(19, 1, 2) + cube(1, 1, 3) + cube(80, 1, 2), (256, 512)),
}

# Other kinds of trouble, which the method was tuned on along with the standard nine.
TUNING = {
    "heavy_tails": Case(heavy_tails, [stats.t(4), stats.t(5), stats.norm(), stats.t(3), stats.lognorm(0.8)]),
    "reaction": Case(
        reaction, [stats.loguniform(*ends) for ends in ((0.01, 100), (0.1, 10), (0.3, 3), (1e-3, 10), (1e-3, 1e3))]
    ),
    "skewed": Case(
        skewed,
        [stats.gamma(0.5), stats.expon(), stats.beta(0.5, 3), stats.weibull_min(1.5)]
        + [stats.truncnorm(-0.5, 3), stats.triang(0.1, 0, 2)],
    ),
    "periodic": Case(periodic, cube(5)),
    "kinked": Case(kinked, cube(6)),
    "jump": Case(jump, cube(5)),
    "many_pairs": Case(many_pairs, cube(12, -1, 1)),
    "noisy": Case(noisy, cube(8), noise=0.08),
    "ridges": Case(ridges, [stats.norm()] * 6),
}

# Scored only once the method was fixed.
HELD_BACK = {
    "circuit": Case(circuit, between([50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]), (40, 80)),
    "flood": Case(
        flood,
        [stats.gamma(4, scale=330), stats.truncnorm(-1.875, np.inf, 30, 8), stats.triang(0.5, 49, 2)]
        + [stats.triang(0.5, 54, 2), stats.uniform(7, 2), stats.triang(0.5, 55, 1)]
        + [stats.triang(0.5, 4990, 20), stats.triang(0.5, 295, 10)],
        (64, 128),
    ),
    "resonance": Case(resonance, between([0.8, 0.7, 0.25, 0.6, 0.8], [1.2, 1.3, 0.5, 1.3, 1.2])),
    "arm": Case(arm, cube(3, 0.3, 1) + cube(3, 0, 2 * np.pi)),
    "weakest_link": Case(
        weakest_link,
        [*_medians([2, 1, 2], [1.2, 1.1, 1.25]), stats.gumbel_r(1, 0.15), stats.norm(1, 0.3), stats.expon()],
    ),
    "decay_chain": Case(
        decay_chain,
        [stats.loguniform(0.01, 1), stats.loguniform(0.1, 10), stats.lognorm(0.3), stats.uniform(1, 4)]
        + [stats.norm(0, 0.05)],
    ),
    "threshold": Case(threshold, cube(7)),
    "network": Case(network, cube(16, -1, 1)),
}

CASES = STANDARD | TUNING | HELD_BACK | SIMULATORS
