"""Turn a library's distribution, a category or a number into a Marginal."""

import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.errors import InputError, located
from surrogate.inputs.categorical import Categorical
from surrogate.inputs.marginal import Marginal, Quantile, listed, middle_scores, pooled
from surrogate.inputs.quadrature import SCORES, quadrature
from surrogate.inputs.special import Measured, Seed

MOST_LISTED = 2048
_TAIL = 1e-14
_NO_VARIANCE = "{} has no finite variance, so Sobol indices may not exist; truncate it"
_MOST_SUMMED = 2**20  # whole numbers on each side of the median
_LARGEST_WHOLE = 2**53  # that a float holds exactly; a larger one, such as a seed, is kept as a label
_LUMPY = 1e-3  # a probability of one value, from which on its quantiles are too coarse a staircase to integrate


def tabulate(name: str, dist: Any) -> Marginal:
    # Libraries complain about the far tails, which are checked here.
    with located(f"input {name!r}: "), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return from_library(dist)


def is_chaospy(dist: Any) -> bool:
    return any(base.__module__.startswith("chaospy") for base in type(dist).__mro__)


def is_openturns(dist: Any) -> bool:
    return type(dist).__module__.startswith("openturns") and hasattr(dist, "computeQuantile")


def from_library(dist: Any) -> Marginal:
    if isinstance(dist, Marginal | Measured | Seed):
        return dist if isinstance(dist, Marginal) else dist.marginal
    if is_openturns(dist) and dist.getDimension() == 1:
        return _from_openturns(dist)
    if isinstance(dist, Categorical):
        text = "one of " + ", ".join(map(str, dist.labels))
        return listed(
            "categorical", np.arange(len(dist.labels), dtype=float), dist.probabilities, text, labels=dist.labels
        )
    if isinstance(dist, str | bool | np.bool_) or (isinstance(dist, Integral) and abs(int(dist)) > _LARGEST_WHOLE):
        return listed("fixed", np.zeros(1), np.ones(1), f"fixed at {dist}", labels=Categorical([dist]).labels)
    if isinstance(dist, Real):
        if not np.isfinite(float(dist)):
            raise InputError(f"a fixed value must be finite, got {dist}")
        kind = "integer" if isinstance(dist, Integral) else "fixed"
        value = np.array([float(dist)])
        return Marginal(kind, value, np.ones(1), np.zeros(1), value.item(), value.item(), f"fixed at {dist}", True)
    if is_chaospy(dist):
        if len(dist) != 1 or dist.stochastic_dependent:
            raise InputError("a joint distribution cannot stand for one input")
        return from_chaospy(dist)
    if hasattr(dist, "support") and (hasattr(dist, "ppf") or hasattr(dist, "icdf")):
        return _from_scipy(dist)
    if isinstance(dist, list | tuple):
        raise InputError(
            f"{dist!r} is no distribution; for a range write scipy.stats.uniform(low, high - low), "
            "and for a choice surrogate.Categorical(labels)"
        )
    raise InputError(
        f"expected a SciPy, chaospy or OpenTURNS distribution, one of ours or a number, got {dist!r}; "
        "for any other joint distribution, give Joint.from_sample draws of it"
    )


def _from_openturns(dist: Any) -> Marginal:
    text = str(dist)[:200]
    if dist.isDiscrete():
        values = np.sort(np.ravel(dist.getSupport()))
        return _discrete(values, np.ravel(dist.computePDF(values[:, None])), text)
    span = dist.getRange()
    low = span.getLowerBound()[0] if span.getFiniteLowerBound()[0] else -np.inf
    high = span.getUpperBound()[0] if span.getFiniteUpperBound()[0] else np.inf
    return from_quantiles(lambda unit: np.ravel(dist.computeQuantile(unit.tolist())), text, low, high)


def from_quantiles(quantile: Quantile, text: str, low: float | None = None, high: float | None = None) -> Marginal:
    """A continuous distribution. Without its ends, it has one wherever its quantiles come to rest."""
    nodes = quantile(ndtr(SCORES))
    inner, outer = (nodes[np.searchsorted(SCORES, [-score, score])] for score in (6, 7))
    resting = np.where(np.abs(outer - inner) < 1e-4 * np.ptp(inner), nodes[[0, -1]], [-np.inf, np.inf])
    low, high = (float(resting[0]), float(resting[1])) if low is None or high is None else (low, high)
    return _continuous(nodes, lambda scores: quantile(ndtr(scores)), low, high, quantile, False, text)


def _from_scipy(dist: Any) -> Marginal:
    lower, upper = (dist.ppf, dist.isf) if hasattr(dist, "ppf") else map(_with_far_tails, (dist.icdf, dist.iccdf))
    text = _describe(dist)
    try:
        median = np.asarray(lower(np.array(0.5)), float)
    except TypeError:
        raise InputError(f"{text} needs its parameters, as in scipy.stats.norm(50, 5)") from None
    if median.size != 1:
        raise InputError(f"{text} holds {median.size} distributions; give each input its own")
    if not np.isfinite(median):
        if _has_zero_width(dist):
            return from_library(float(dist.kwds.get("loc", dist.args[0] if dist.args else 0)))
        raise InputError(f"the parameters of {text} are invalid; a scale must be positive, and low below high")
    family = getattr(dist, "dist", dist)
    if hasattr(family, "xk"):
        values = family.xk + (dist.support()[0] - family.xk[0])
        return _discrete(values, family.pk, text)
    # A new-style variable has a pmf even if it is continuous, and calling that may never return.
    whole = hasattr(dist, "pmf") and (not hasattr(dist, "pdf") or bool(np.isinf(dist.pdf(median))))
    whole = whole and median % 1 == 0 and bool(dist.pmf(median) > 0)
    if whole and (marginal := _whole_numbers(dist, median.item(), lower, upper, text)):
        return marginal

    def at_score(scores: FloatArray) -> FloatArray:
        values, left = np.empty(len(scores)), scores <= 0
        values[left], values[~left] = lower(ndtr(scores[left])), upper(ndtr(-scores[~left]))
        return values

    low, high = map(float, dist.support())
    return _continuous(at_score(SCORES), at_score, low, high, lower, whole, text)


def _with_far_tails(inverse: Callable[..., FloatArray]) -> Quantile:
    """SciPy 1.17 raises a TypeError far out in the tail that a family has no formula for, unless told to invert."""

    def quantile(unit: FloatArray) -> FloatArray:
        try:
            return inverse(unit)
        except TypeError:
            return inverse(unit, method="inversion")

    return quantile


def _whole_numbers(dist: Any, median: float, lower: Quantile, upper: Quantile, text: str) -> Marginal | None:
    """None for so many values, each so unlikely, that they integrate as a continuum."""
    far = _MOST_SUMMED * (abs(median) + 1)
    if np.isinf(dist.support()[1]) and dist.pmf(2 * far) > 0.99 * dist.pmf(far) / 2**3:  # it falls no faster than k^-3
        raise InputError(_NO_VARIANCE.format(text))
    if dist.pmf(median) > _LUMPY and dist.pmf(median + MOST_LISTED) > _TAIL**2:
        return _summed(dist, median, text)
    try:
        first, last = lower(np.array([_TAIL]))[0], upper(np.array([_TAIL]))[0]
    except RuntimeError:  # SciPy's search for a far quantile gave up
        return _summed(dist, median, text)
    if last - first >= MOST_LISTED:
        return None
    values = np.arange(first, last + 0.5)
    return _discrete(values, dist.pmf(values), text)


def _summed(dist: Any, median: float, text: str) -> Marginal:
    """Whole numbers with a long tail, from their probabilities: SciPy's quantiles of these fail or take hours."""
    low, high = map(float, dist.support())
    values = np.arange(max(low, median - _MOST_SUMMED), min(high, median + _MOST_SUMMED) + 0.5)
    weights = dist.pmf(values)
    if (weights > _TAIL).sum() <= MOST_LISTED:
        return _discrete(values, weights, text)
    values, weights = values[weights > _TAIL**2], weights[weights > _TAIL**2] / weights.sum()
    nodes, masses = pooled(values, weights)
    steps = np.cumsum(weights)[:-1]

    def quantile(unit: FloatArray) -> FloatArray:
        return values[np.searchsorted(steps, unit)]

    return Marginal("integer", nodes, masses, middle_scores(masses), low, high, text, exact_quantile=quantile)


def _has_zero_width(dist: Any) -> bool:
    if not isinstance(getattr(dist, "dist", None), type(stats.uniform) | type(stats.norm)):
        return False
    return bool(dist.kwds.get("scale", dist.args[1] if len(dist.args) > 1 else 1) == 0)


def _describe(dist: Any) -> str:
    if hasattr(dist, "description"):
        return str(dist.description)
    if not hasattr(dist, "dist"):
        return " ".join(str(getattr(dist, "name", None) or dist).split())
    keys = [*(dist.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = dict(zip(keys, dist.args, strict=False)) | dist.kwds
    return f"{dist.dist.name}({', '.join(f'{key}={_short(value)}' for key, value in given.items())})"


def _short(value: Any) -> str:
    return f"{float(value):.10g}" if isinstance(value, Real) else str(value)


def from_chaospy(dist: Any) -> Marginal:
    whole, text = dist.interpret_as_integer, repr(dist)

    def inverse(unit: FloatArray) -> FloatArray:
        return np.ravel(dist.inv(below + unit * (1 - below - above)))

    below, above = 0.0, 0.0
    try:
        low, high = float(dist.lower[0]), float(dist.upper[0])
        if "Trunc(" in repr(dist) and not whole:
            below, above = _lost_at_ends(lambda values: np.ravel(dist.fwd(values)), low, high)
        nodes = np.asarray(inverse(ndtr(SCORES)), float)
    except (AssertionError, ValueError) as error:  # chaospy checks parameters by assertion, on first use
        raise InputError(f"the parameters of {text} are invalid: {error}") from None
    except AttributeError as error:
        raise InputError(f"chaospy cannot evaluate {text} ({error}); do the arithmetic inside the model") from None
    if whole and np.ptp(nodes) < MOST_LISTED:
        values = np.arange(np.round(nodes[0]), np.round(nodes[-1]) + 0.5)
        return _discrete(values, _steps(inverse, values), text)
    if not nodes[len(nodes) // 4] <= nodes[-len(nodes) // 4]:
        raise InputError(f"the parameters of {text} are invalid; a scale must be positive, and low below high")
    return _continuous(nodes, lambda scores: inverse(ndtr(scores)), low, high, inverse, whole, text)


def _lost_at_ends(cdf: Quantile, low: float, high: float) -> tuple[float, float]:
    """The jumps of a CDF at its ends. chaospy scales a two-sided Trunc wrongly, so that its CDF stops short of 1."""
    inward = (high - low) * np.array([1e-10, 1e-8])
    # A density that is only infinite at an end has far less probability at the nearer point.
    below, above = (near if far < 1.01 * near else 0.0 for near, far in (cdf(low + inward), 1 - cdf(high - inward)))
    return below, above


def _steps(inverse: Quantile, values: FloatArray) -> FloatArray:
    """The probability of each value. chaospy's discrete CDFs are smoothed, so find where the rounded quantile steps."""
    below, above = np.zeros(len(values)), np.ones(len(values))
    for _ in range(50):
        middle = (below + above) / 2
        reached = np.round(inverse(middle)) > values
        below, above = np.where(reached, below, middle), np.where(reached, middle, above)
    return np.diff(below, prepend=0)


def _discrete(values: FloatArray, weights: FloatArray, text: str) -> Marginal:
    values, weights = np.asarray(values, float)[weights > _TAIL], weights[weights > _TAIL]
    if len(values) == 1 and values[0] % 1 == 0:
        return from_library(int(values[0]))
    return listed("discrete" if (values % 1).any() else "integer", values, weights, text)


def _continuous(
    nodes: FloatArray, at_score: Quantile, low: float, high: float, quantile: Quantile, whole: bool, text: str
) -> Marginal:
    if not np.isfinite(nodes[np.abs(SCORES) < 5]).all():
        raise InputError(f"the quantiles of {text} cannot be computed; check its parameters")
    if _lacks_variance(nodes) or _lacks_variance(nodes[::-1]):
        raise InputError(_NO_VARIANCE.format(text))
    nodes, density, scores = quadrature(nodes, None if whole else at_score)
    values, position = np.unique(np.clip(nodes, low, high), return_inverse=True)
    if len(values) == 1:
        return from_library(float(values[0]))
    weights = np.bincount(position, density)
    scores = np.sort(np.bincount(position, density * scores) / weights)
    scores += 1e-13 * np.arange(len(scores))  # rounding in a far tail can make two of them equal
    kind = "integer" if whole else "continuous"
    return Marginal(kind, values, weights / weights.sum(), scores, low, high, text, exact_quantile=quantile)


def _lacks_variance(nodes: FloatArray) -> bool:
    """Whether the last quantiles grow as a steady power of the tail's probability, of one half or more."""
    at = np.searchsorted(SCORES, [4, 5, 6])
    powers = -np.diff(np.log(np.abs(nodes[at] - nodes[len(nodes) // 2]))) / np.diff(np.log(ndtr(-SCORES[at])))
    return bool(powers[1] > 0.495 and powers[1] > 0.95 * powers[0])
