"""A control variate for the sampler: a simple function that is close to the real one, and whose indices are exact.

It is a polynomial in each independent input, plus a linear function of the latent numbers of each Gaussian copula.
Read at the same points, its sampling error is known, and is taken off that of the real function.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import permutations

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtr

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.copula import Copula
from surrogate.inputs.design import sobol_scores
from surrogate.sensitivity.sampler import Function, Mixture, PickFreeze, Readings, balanced_rows

MOST_ENUMERATED = 6  # groups; past that, Shapley effects from random orders are better for the same readings
_DEGREE = 6
_ROWS_FOR_A_TERM, _ROWS_FOR_A_SLOPE = 4, 64
_ORDERS = 512


class Control:
    """For a function (n, k). rows: of the sample that the polynomials are fitted to, which serves nothing else."""

    def __init__(self, function: Function, inputs: Inputs, rows: int) -> None:
        self._inputs, pilot = inputs, Readings(PickFreeze(inputs, rows, 0), function)
        self._members, self._outputs = pilot.members, pilot.a.shape[1]
        self._polynomials = self._fit_polynomials(pilot)
        self._copulas = [each for each in inputs.copulas if _is_gaussian(each, inputs)]
        self._slopes = self._fit_slopes(function)

    def _fit_polynomials(self, pilot: Readings) -> dict[int, FloatArray]:
        """By input, the coefficients (terms, k) that best give the change from moving its group."""
        inputs, a, b = self._inputs, pilot.design.a.x, pilot.design.b.x
        alone = [j for j in inputs.varying if inputs.copula_of(j) is None]
        members = self._members[self._members[:, alone].any(axis=1)]
        found: dict[int, FloatArray] = {}
        for own, change in zip(members, pilot.moved(members) - pilot.a, strict=True):
            positions = [j for j in alone if own[j]]
            terms = [_basis(inputs.marginals[j], b[:, j]) - _basis(inputs.marginals[j], a[:, j]) for j in positions]
            ends = np.cumsum([each.shape[1] for each in terms])
            if _ROWS_FOR_A_TERM * ends[-1] <= len(a):  # with more terms, it would add noise
                coefficients = np.linalg.lstsq(np.hstack(terms), change, rcond=1e-4)[0]
                found.update(zip(positions, np.split(coefficients, ends[:-1]), strict=True))
        return found

    def _fit_slopes(self, function: Function) -> FloatArray:
        """(d, k) in the latent numbers, and 0 outside the Gaussian copulas."""
        inputs = self._inputs
        if not self._copulas:
            return np.zeros((len(inputs), self._outputs))
        latent = inputs.latent(sobol_scores(len(inputs), balanced_rows(_ROWS_FOR_A_SLOPE * len(inputs), 32, 8192), 0))
        values = function(inputs.from_latent(latent))
        latent, values = latent - latent.mean(axis=0), values - values.mean(axis=0)
        slopes = np.linalg.lstsq(latent, values)[0]
        # A slope that is only chance would add noise to an index of exactly 0.
        significant = np.abs(slopes) > 3 * (values - latent @ slopes).std(axis=0) / np.sqrt(len(latent))
        return slopes * significant * inputs.mask([j for each in self._copulas for j in each.members])[:, None]

    def on(self, design: PickFreeze) -> Callable[[Mixture], FloatArray]:
        """Its values (rows, k) at the mixtures of a design. Their mean under the inputs is 0."""
        at_a, at_b = np.zeros((2, design.rows, len(self._inputs), self._outputs))
        for j in self._polynomials:
            at_a[:, j], at_b[:, j] = self._polynomial(j, design.a.x[:, j]), self._polynomial(j, design.b.x[:, j])
        start, changes = at_a.sum(axis=1), at_b - at_a
        for copula in self._copulas:
            start -= copula.means[0] @ self._slopes[list(copula.members)]
        return lambda mixture: start + (mixture.from_b[..., None, :] @ changes)[:, 0] + mixture.latent @ self._slopes

    def _polynomial(self, j: int, values: FloatArray) -> FloatArray:
        marginal = self._inputs.marginals[j]
        return (_basis(marginal, values) - marginal.weights @ _basis(marginal, marginal.nodes)) @ self._polynomials[j]

    @cached_property
    def partial_variances(self) -> FloatArray:
        """(3, g, k) first-order, total and Shapley, of the groups that vary. They add up over independent parts."""
        found = np.zeros((3, len(self._members), self._outputs))
        for j in self._polynomials:
            marginal = self._inputs.marginals[j]
            found[:, self._members[:, j]] += marginal.weights @ self._polynomial(j, marginal.nodes) ** 2
        for copula in self._copulas:
            own = list(copula.members)
            groups = self._members[:, own].any(axis=1)
            found[:, groups] += _of_linear(copula.covariances[0], self._slopes[own], self._members[groups][:, own])
        return found


def _is_gaussian(copula: Copula, inputs: Inputs) -> bool:
    return len(copula.weights) == 1 and not any(inputs.marginals[j].enumerated for j in copula.members)


def _basis(marginal: Marginal, values: FloatArray) -> FloatArray:
    if marginal.labels or len(marginal.nodes) <= _DEGREE:
        return (values[:, None] == marginal.nodes).astype(float)
    unit = marginal.unit(values) if marginal.is_uniform or marginal.enumerated else ndtr(marginal.score(values) / 1.5)
    return legvander(2 * unit - 1, _DEGREE)[:, 1:]


def _of_linear(covariance: FloatArray, slopes: FloatArray, members: BoolArray) -> FloatArray:
    """(3, g, k) first-order, total and Shapley variances of a linear function of correlated normal numbers."""
    count, owners = len(members), members.argmax(axis=0)

    def gains(places: IntArray) -> FloatArray:
        """(g, k) what each group adds to Var E[f | the groups so far], when they come at these places."""
        order = np.argsort(places[owners], kind="stable")
        return members[:, order] @ (np.linalg.cholesky(covariance[np.ix_(order, order)]).T @ slopes[order]) ** 2

    first, total = ([gains(side * (np.arange(count) == g))[g] for g in range(count)] for side in (-1, 1))
    orders = permutations(range(count)) if count <= MOST_ENUMERATED else random_orders(count, _ORDERS, 0)
    return np.array([first, total, np.mean([gains(np.argsort(each)) for each in orders], axis=0)])


def random_orders(groups: int, count: int, seed: int) -> IntArray:
    """(count, groups), each with its reverse."""
    half = np.argsort(sobol_scores(groups, count // 2, seed), axis=1)
    return np.vstack([half, half[:, ::-1]])
