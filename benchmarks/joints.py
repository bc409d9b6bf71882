"""Models with dependent inputs whose first-order, total and Shapley indices are known, by quadrature."""

from typing import NamedTuple

import numpy as np
from scipy import stats


class Known(NamedTuple):
    model: object
    laws: list
    correlation: dict
    indices: list


def cantilever(x):
    fx, fy, modulus, width, thickness, length = x.T
    return 4 * length**3 / (modulus * width * thickness) * np.hypot(fx / width**2, fy / thickness**2)


def _lognormal(mean, variation):
    return stats.lognorm(np.sqrt(np.log1p(variation**2)), scale=mean / np.sqrt(1 + variation**2))


# The first two are from Kucherenko, Tarantola and Annoni (2012), and the last from Demange-Chryst, Bachoc and Morio.
KNOWN = {
    "sum": Known(
        lambda x: x.sum(axis=1),
        [stats.norm(0, sd) for sd in (1, 1, 2)],
        {(1, 2): 0.5},
        [[0.125, 0.5, 0.7813], [0.125, 0.0938, 0.375], [0.125, 0.2969, 0.5781]],
    ),
    "portfolio": Known(
        lambda x: x[:, 0] * x[:, 2] + x[:, 1] * x[:, 3],
        [stats.norm(*each) for each in ((0, 4), (0, 2), (250, 200), (400, 300))],
        {(0, 1): 0.3, (2, 3): -0.3},
        [[0.5069, 0.3989, 0, 0], [0.492, 0.3, 0.192, 0.108], [0.5003, 0.3491, 0.0969, 0.0537]],
    ),
    "ishigami": Known(
        lambda x: np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2,
        [stats.uniform(-np.pi, 2 * np.pi)] * 3,
        {(0, 2): 0.9},
        [[0.3074, 0.5774, 0.3199], [0.1027, 0.5774, 0.1152], [0.205, 0.5774, 0.2176]],
    ),
    "cantilever": Known(
        cantilever,
        [
            *(_lognormal(*each) for each in ((556.8, 0.08), (453.6, 0.08), (2e11, 0.06))),
            *(stats.norm(mean, mean / 10) for mean in (0.062, 0.0987, 4.29)),
        ],
        {(3, 4): -0.55, (3, 5): 0.45, (4, 5): 0.45},
        [
            [0.1006, 0.0013, 0.0703, 0.169, 0.6119, 0.2647],
            [0.1078, 0.0017, 0.0736, 0.1543, 0.0257, 0.1815],
            [0.1048, 0.0016, 0.0722, 0.2007, 0.3588, 0.2619],
        ],
    ),
}
CANTILEVER_LIMIT, CANTILEVER_DRIVERS = 0.066, [0.146, 0.0, 0.103, 0.282, 0.254, 0.214]  # good to about 0.01
