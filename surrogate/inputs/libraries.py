"""Other libraries' joint distributions, as marginals and copulas."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from scipy.linalg import block_diag
from scipy.special import ndtr, ndtri

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.inputs.copula import Copula
from surrogate.inputs.correlations import linked_sets, split_gaussian
from surrogate.inputs.design import sobol_unit
from surrogate.inputs.empirical import sample_marginal
from surrogate.inputs.learned import learn_copula
from surrogate.inputs.marginal import Marginal
from surrogate.inputs.tabulate import from_chaospy, from_library, from_quantiles, is_chaospy, is_openturns

Transform = Callable[[FloatArray], FloatArray]  # Rosenblatt's inverse, from uniform numbers (n, d) to inputs
Split = tuple[list[Marginal], tuple[Copula, ...]]
_DRAWS = 16_384  # of a joint that has no Gaussian copula, to learn a mixture from
_AGREEMENT = 1e-5
_MADE_UP_NAME = re.compile(r"[Xvy]\d+|")  # by OpenTURNS: for a distribution, a sample and a function's output


def is_joint(dist: Any) -> bool:
    if is_chaospy(dist):
        return len(dist) > 1 or dist.stochastic_dependent
    return dist.getDimension() > 1 if is_openturns(dist) else isinstance(dist, type(stats.multivariate_normal([0])))


def own_names(dist: Any) -> list[str]:
    """What the user called an OpenTURNS distribution's variables. Empty if the library made all the names up."""
    names = list(dist.getDescription()) if is_openturns(dist) else []
    return [] if all(map(_MADE_UP_NAME.fullmatch, names)) else names


def split_joint(joint: Any) -> Split:
    """The copulas' members count from 0."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        if is_chaospy(joint):
            return _from_chaospy(joint)
        return _from_openturns(joint) if is_openturns(joint) else _from_normal(joint.mean, joint.cov)


def _from_normal(mean: FloatArray, covariance: FloatArray) -> Split:
    sds = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(sds, sds)
    if not (sds > 0).all() or np.linalg.eigvalsh(correlation)[0] < 1e-10:
        raise InputError("the normal distribution is singular; leave out the inputs that others fix, and compute them")
    return [from_library(stats.norm(*each)) for each in zip(mean, sds, strict=True)], split_gaussian(correlation)


def _from_chaospy(joint: Any) -> Split:
    count = len(joint)
    if not joint.stochastic_dependent:
        return [from_chaospy(joint[j]) for j in range(count)], ()

    def transform(unit: FloatArray) -> FloatArray:
        try:
            return np.reshape(joint.inv(unit.T), (count, -1)).T
        except (ValueError, AssertionError) as error:
            raise InputError(
                f"chaospy cannot draw from {joint!r:.80} ({error}); give Joint.from_sample draws of it"
            ) from None

    if (root := _gaussian_root(transform, count)) is None:
        x = transform(sobol_unit(count, _DRAWS, 0))
        return [sample_marginal(column, "as in its joint distribution") for column in x.T], _learned(x)

    def quantile(j: int, unit: FloatArray) -> FloatArray:
        return transform(ndtr(np.outer(ndtri(unit), root[j])))[:, j]

    marginals = [
        from_quantiles(partial(quantile, j), f"variable {j + 1} of a joint distribution") for j in range(count)
    ]
    return marginals, split_gaussian(np.round(root @ root.T, 7))


def _from_openturns(joint: Any) -> Split:
    import openturns

    count = joint.getDimension()
    marginals = [from_library(joint.getMarginal(j)) for j in range(count)]
    correlation = _known_correlation(joint)
    unknown = np.flatnonzero(np.isnan(correlation.diagonal()))
    copulas = split_gaussian(np.nan_to_num(correlation))
    if not len(unknown):
        return marginals, copulas
    state = openturns.RandomGenerator.GetState()  # it has only a global generator, which is the user's
    try:
        openturns.RandomGenerator.SetSeed(0)
        x = np.array(joint.getSample(_DRAWS))
    finally:
        openturns.RandomGenerator.SetState(state)
    positions = dict(enumerate(unknown.tolist()))
    return marginals, copulas + tuple(copula.placed(positions) for copula in _learned(x[:, unknown]))


def _known_correlation(joint: Any) -> FloatArray:
    """(d, d) of an OpenTURNS distribution's normal scores. It is NaN within a block whose copula is not Gaussian."""
    count = joint.getDimension()
    if count == 1 or joint.hasIndependentCopula():
        return np.eye(count)
    joint = joint.getImplementation() if joint.getClassName() == "Distribution" else joint
    if joint.getClassName() == "BlockIndependentDistribution":
        return block_diag(*map(_known_correlation, joint.getDistributionCollection()))
    copula = joint.getCopula().getImplementation()
    if copula.getClassName() == "BlockIndependentCopula":
        return block_diag(*map(_known_correlation, copula.getCopulaCollection()))
    if copula.getClassName() == "NormalCopula":
        return np.array(copula.getShapeMatrix())
    return np.full((count, count), np.nan)


def _gaussian_root(transform: Transform, count: int) -> FloatArray | None:
    """L (d, d), if each input j is a function of L[j] @ the normal scores alone, as under a Gaussian copula."""
    middle, probes = transform(np.full((1, count), 0.5))[0], np.random.default_rng(0).standard_normal((16, count))
    steps = 1e-4 * np.eye(count)
    slopes = (transform(ndtr(steps)) - transform(ndtr(-steps))).T
    root = slopes / np.linalg.norm(slopes, axis=1, keepdims=True)
    if not np.isfinite(root).all() or np.linalg.eigvalsh(root @ root.T)[0] < 1e-8:
        return None
    together = transform(ndtr(probes))
    along = np.column_stack([transform(ndtr(np.outer(probes @ row, row)))[:, j] for j, row in enumerate(root)])
    return root if (np.abs(along - together) <= _AGREEMENT * np.abs(together - middle).max(axis=0)).all() else None


def _learned(x: FloatArray) -> tuple[Copula, ...]:
    """Two inputs are linked if their ranks, or their distances from the middle, go together beyond chance."""
    ranks = stats.rankdata(x, axis=0) / len(x) - 0.5
    correlation = np.abs(np.nan_to_num(np.corrcoef(np.hstack([ranks, np.abs(ranks)]).T)))
    links = correlation.reshape(2, x.shape[1], 2, -1).max(axis=(0, 2)) > 4.5 / np.sqrt(len(x))
    return tuple(learn_copula(members, x[:, members]) for members in linked_sets(links))
