"""Find columns that all draws tie together by an exact relation that is not linear, which no copula can keep.

Two tests complement each other. A polynomial of low degree in the values or in their logarithms finds circles,
products and ratios, among many columns and in rounded ones. A fit to each of several small neighbourhoods finds any
smooth relation among two or three columns.
"""

from itertools import chain, combinations, combinations_with_replacement, islice
from math import comb

import numpy as np
from scipy import stats

from surrogate.arrays import FloatArray
from surrogate.inputs.resolution import rounding_errors, whole_columns

Terms = list[tuple[int, ...]]  # of a polynomial: the columns that each one multiplies
_MOST_ROWS = 2048
_FEWEST_VALUES = 8  # a column with fewer is itself the root of a polynomial of low degree, or nearly
_NARROWEST_BULK = 0.01  # the interquartile range in sds; a column with less is all but constant in most rows
_ROWS_FOR_A_TERM, _MOST_TERMS = 3, 240
_COARSEST = 0.02  # of a column's sd; with larger rounding errors, any thin cloud would pass for a curve
_SLACK, _MET = 2.0, 0.99  # times what rounding explains, in this share of the rows: the polynomial is only estimated
_PARALLEL = 1e-6  # in radians
_CENTRES, _MOST_SETS = 15, 400
_SMOOTH = 2e-3  # of a neighbourhood's sd: the most that a cubic leaves of a smooth relation there


def curved_relation(x: FloatArray) -> list[int]:
    """The columns of one such relation, or none. x: (n, d) draws of numbers with no linear relation among them."""
    x = np.random.default_rng(0).permutation(np.unique(x, axis=0))[:_MOST_ROWS]
    usable = [j for j, column in enumerate(x.T) if len(np.unique(column)) >= _FEWEST_VALUES]
    if len(usable) < 2:
        return []
    x = x[:, usable]
    errors, sizes = rounding_errors(x, whole_columns(x)), np.where((x > 0).all(axis=0), x, 1)
    found = _algebraic(np.log(sizes), errors / sizes, (1,)) or _algebraic(x, errors, (2, 3)) or _smooth(x)
    return [usable[k] for k in found]


def _algebraic(x: FloatArray, errors: FloatArray, degrees: tuple[int, ...]) -> list[int]:
    """The fewest columns that are the roots of a polynomial."""
    columns = np.flatnonzero(stats.iqr(x, axis=0) > _NARROWEST_BULK * x.std(axis=0)).tolist()

    def holds(own: list[int], degree: int) -> bool:
        affordable = min(_MOST_TERMS, len(x) / _ROWS_FOR_A_TERM)
        if len(own) < 2 or degree * len(own) > len(x) / _ROWS_FOR_A_TERM:
            return False
        if comb(len(own) + degree, degree) <= affordable:
            return _are_roots(x[:, own], errors[:, own], _all_terms(len(own), degree))
        powers: Terms = [(k,) * power for k in range(len(own)) for power in range(1, degree + 1)]  # as of a sphere
        return _are_roots(x[:, own], errors[:, own], powers)

    for degree in degrees:
        if holds(columns, degree):
            for j in columns.copy():
                fewer = [k for k in columns if k != j]
                columns = fewer if holds(fewer, degree) else columns
            return columns
    return []


def _all_terms(count: int, degree: int) -> Terms:
    return [each for size in range(1, degree + 1) for each in combinations_with_replacement(range(count), size)]


def _products(x: FloatArray, terms: Terms) -> FloatArray:
    """(..., terms) from x (..., d)."""
    return np.stack([x[..., list(term)].prod(axis=-1) for term in terms], axis=-1)


def _are_roots(x: FloatArray, errors: FloatArray, terms: Terms) -> bool:
    """Whether the polynomial that is nearest to 0 on the rows gets there within their rounding errors."""
    errors, x = np.minimum(errors / x.std(axis=0), _COARSEST), stats.zscore(x)
    products = _products(x, terms)
    weights = np.linalg.svd(stats.zscore(products), full_matrices=False)[2][-1] / products.std(axis=0)
    slopes = np.zeros(x.shape)
    for weight, term in zip(weights, terms, strict=True):
        for place, k in enumerate(term):
            slopes[:, k] += weight * x[:, [*term[:place], *term[place + 1 :]]].prod(axis=1)
    if len(terms) > x.shape[1] and np.linalg.matrix_rank(slopes, rtol=_PARALLEL) == 1:
        return False  # parallel planes, on which lie any two counts that differ by little
    values = (products - products.mean(axis=0)) @ weights
    return bool(np.mean(np.abs(values) <= _SLACK * np.linalg.norm(slopes * errors, axis=1)) >= _MET)


def _smooth(x: FloatArray) -> list[int]:
    """Two or three columns whose rows lie on a curve or a surface."""
    ranks = stats.rankdata(x, axis=0)
    sets = chain(combinations(range(x.shape[1]), 2), combinations(range(x.shape[1]), 3))
    return next((own for own in map(list, islice(sets, _MOST_SETS)) if _is_thin(x[:, own], ranks[:, own])), [])


def _is_thin(x: FloatArray, ranks: FloatArray) -> bool:
    """Whether, in most neighbourhoods, the position across the rows' main directions follows from that along them."""
    terms: Terms = [(), *_all_terms(x.shape[1] - 1, 3)]
    if len(x) <= (size := _ROWS_FOR_A_TERM * len(terms)):
        return False
    distances = ((ranks[:_CENTRES, None] - ranks) ** 2).sum(axis=2)
    near = x[np.argpartition(distances, size, axis=1)[:, :size]]
    # Rounded rows lie on a few lines, which a cubic could follow.
    near = near[(np.count_nonzero(np.diff(np.sort(near, axis=1), axis=1), axis=1) >= size // 2).all(axis=1)]
    if len(near) <= _CENTRES // 2:
        return False
    near = stats.zscore(near, axis=1)
    turned = near @ np.linalg.svd(near, full_matrices=False)[2].mT
    basis, across = np.linalg.qr(_products(turned[..., :-1], terms))[0], turned[..., -1:]
    left = (across - basis @ (basis.mT @ across)).std(axis=(1, 2))
    return bool(np.sum(left < _SMOOTH) > _CENTRES // 2)
