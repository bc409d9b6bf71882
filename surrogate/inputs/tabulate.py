"""Turn a SciPy or chaospy distribution, a category or a number into a Marginal."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.inputs.categorical import Categorical
from surrogate.inputs.marginal import Marginal, Quantile, listed

# The trapezoid rule in the normal score integrates in probability, and converges fast whatever the density does.
SCORES = np.linspace(-8, 8, 801)
MOST_LISTED = 2048
_TAIL = 1e-14


def tabulate(name: str, law: Any) -> Marginal:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # libraries complain about the far tails, which are checked here
            return _marginal(law)
    except InputError as error:
        raise InputError(f"input {name!r}: {error}") from None


def is_chaospy(law: Any) -> bool:
    return any(base.__module__.startswith("chaospy") for base in type(law).__mro__)


def _marginal(law: Any) -> Marginal:
    if isinstance(law, Marginal):
        return law
    if isinstance(law, Categorical):
        text = "one of " + ", ".join(map(str, law.labels))
        return listed(
            "categorical", np.arange(len(law.labels), dtype=float), law.probabilities, text, labels=law.labels
        )
    if isinstance(law, str | bool | np.bool_):
        return listed("fixed", np.zeros(1), np.ones(1), f"fixed at {law}", labels=Categorical([law]).labels)
    if isinstance(law, Real):
        if not np.isfinite(float(law)):
            raise InputError(f"a fixed value must be finite, got {law}")
        kind = "integer" if isinstance(law, Integral) else "fixed"
        value = np.array([float(law)])
        return Marginal(kind, value, np.ones(1), np.zeros(1), value.item(), value.item(), f"fixed at {law}", True)
    if is_chaospy(law):
        if len(law) != 1 or law.stochastic_dependent:
            raise InputError("dependent inputs are not supported; give each input one distribution of its own")
        return from_chaospy(law)
    if hasattr(law, "support") and (hasattr(law, "ppf") or hasattr(law, "icdf")):
        return _from_scipy(law)
    if isinstance(law, list | tuple):
        raise InputError(
            f"{law!r} is no distribution; for a range write scipy.stats.uniform(low, high - low), "
            "and for a choice surrogate.Categorical(labels)"
        )
    raise InputError(
        f"expected a SciPy or chaospy distribution of one variable, a Categorical or a number, got {law!r}; "
        "dependent inputs are not supported"
    )


def _from_scipy(law: Any) -> Marginal:
    lower, upper = (law.ppf, law.isf) if hasattr(law, "ppf") else (law.icdf, law.iccdf)
    text = _describe(law)
    try:
        median = np.asarray(lower(0.5), float)
    except TypeError:
        raise InputError(f"{text} needs its parameters, as in scipy.stats.norm(50, 5)") from None
    if median.size != 1:
        raise InputError(f"{text} holds {median.size} distributions; give each input its own")
    if not np.isfinite(median):
        if _has_zero_width(law):
            return _marginal(float(law.kwds.get("loc", law.args[0] if law.args else 0)))
        raise InputError(f"the parameters of {text} are invalid; a scale must be positive, and low below high")
    family = getattr(law, "dist", law)
    if hasattr(family, "xk"):
        values = family.xk + (law.support()[0] - family.xk[0])
        return _discrete(values, family.pk, text)
    whole = hasattr(law, "pmf") and bool(law.pmf(median) > 0)
    if whole:
        first, last = float(lower(_TAIL)), float(upper(_TAIL))
        if last - first < MOST_LISTED:
            values = np.arange(first, last + 0.5)
            return _discrete(values, law.pmf(values), text)
    half = ndtr(SCORES[: len(SCORES) // 2 + 1])
    nodes = np.concatenate([lower(half), upper(half[-2::-1])])
    low, high = map(float, law.support())
    return _continuous(nodes, low, high, lower, whole, text)


def _has_zero_width(law: Any) -> bool:
    if not isinstance(getattr(law, "dist", None), type(stats.uniform) | type(stats.norm)):
        return False
    return bool(law.kwds.get("scale", law.args[1] if len(law.args) > 1 else 1) == 0)


def _describe(law: Any) -> str:
    if hasattr(law, "description"):
        return str(law.description)
    if not hasattr(law, "dist"):
        return " ".join(str(getattr(law, "name", None) or law).split())
    keys = [*(law.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = dict(zip(keys, law.args, strict=False)) | law.kwds
    return f"{law.dist.name}({', '.join(f'{key}={_short(value)}' for key, value in given.items())})"


def _short(value: Any) -> str:
    return f"{float(value):.10g}" if isinstance(value, Real) else str(value)


def from_chaospy(law: Any, j: int = 0) -> Marginal:
    """Variable j of a chaospy law whose variables are independent."""
    whole, text = law.interpret_as_integer, repr(law) if len(law) == 1 else f"variable {j + 1} of a joint law"

    def inverse(unit: FloatArray) -> FloatArray:
        points = np.full((len(law), len(unit)), 0.5)
        points[j] = unit
        return law.inv(points).reshape(points.shape)[j]

    try:
        nodes = np.asarray(inverse(ndtr(SCORES)), float)
    except (AssertionError, ValueError) as error:  # chaospy checks parameters by assertion, on first use
        raise InputError(f"the parameters of {text} are invalid: {error}") from None
    if whole and np.ptp(nodes) < MOST_LISTED:
        values = np.arange(np.round(nodes[0]), np.round(nodes[-1]) + 0.5)
        below, above = np.zeros(len(values)), np.ones(len(values))
        for _ in range(50):  # its discrete CDFs are smoothed, so find the steps of the rounded quantile
            middle = (below + above) / 2
            reached = np.round(inverse(middle)) > values
            below, above = np.where(reached, below, middle), np.where(reached, middle, above)
        return _discrete(values, np.diff(below, prepend=0), text)
    if not nodes[len(nodes) // 4] <= nodes[-len(nodes) // 4]:
        raise InputError(f"the parameters of {text} are invalid; a scale must be positive, and low below high")
    low, high = float(law.lower[j]), float(law.upper[j])
    return _continuous(nodes, low, high, inverse, whole, text)


def _discrete(values: FloatArray, weights: FloatArray, text: str) -> Marginal:
    values, weights = np.asarray(values, float)[weights > _TAIL], weights[weights > _TAIL]
    if len(values) == 1 and values[0] % 1 == 0:
        return _marginal(int(values[0]))
    return listed("discrete" if (values % 1).any() else "integer", values, weights, text)


def _continuous(nodes: FloatArray, low: float, high: float, quantile: Quantile, whole: bool, text: str) -> Marginal:
    usable = np.isfinite(nodes)
    if not usable[np.abs(SCORES) < 5].all():
        raise InputError(f"the quantiles of {text} cannot be computed; check its parameters")
    if _lacks_variance(nodes) or _lacks_variance(nodes[::-1]):
        raise InputError(f"{text} has no finite variance, so Sobol indices may not exist; truncate it")
    values, position = np.unique(np.clip(nodes[usable], low, high), return_inverse=True)
    if len(values) == 1:
        return _marginal(float(values[0]))
    density = np.exp(-(SCORES[usable] ** 2) / 2)
    weights = np.bincount(position, density)
    scores = np.sort(np.bincount(position, density * SCORES[usable]) / weights)
    scores += 1e-13 * np.arange(len(scores))  # rounding in a far tail can make two of them equal
    kind = "integer" if whole else "continuous"
    return Marginal(kind, values, weights / weights.sum(), scores, low, high, text, exact_quantile=quantile)


def _lacks_variance(nodes: FloatArray) -> bool:
    """Whether the last quantiles grow as a steady power of the tail's probability, of one half or more."""
    at = np.searchsorted(SCORES, [4, 5, 6])
    powers = -np.diff(np.log(np.abs(nodes[at] - nodes[len(nodes) // 2]))) / np.diff(np.log(ndtr(-SCORES[at])))
    return bool(powers[1] > 0.495 and powers[1] > 0.95 * powers[0])
