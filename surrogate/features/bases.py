"""Univariate bases: ever rougher functions of one input. Each input gets several candidates, and the runs choose."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.inputs import Marginal

_DEGREE = 14
_SECOND_DEGREE = 6
_WITHIN_A_GAP = np.array([0.2, 0.5, 0.8])
_MOST_IN_GAPS = 2.0  # times a polynomial's mean square at the sample's own values


@dataclass(frozen=True)
class Coordinate:
    """value, log (from `floor` up), unit (the CDF) or squash (a bounded normal score)."""

    kind: str
    centre: float = 0.0
    scale: float = 1.0
    floor: float = 0.0

    def __call__(self, marginal: Marginal, values: FloatArray) -> FloatArray:
        if self.kind == "log":
            values = np.log(np.maximum(values, self.floor))
        elif self.kind == "unit":
            values = marginal.unit(values)
        elif self.kind != "value":
            values = ndtr(marginal.score(values) / 2)
        return (values - self.centre) / self.scale


@dataclass(frozen=True, eq=False)
class Polynomials:
    """Of degree 1 and up, orthonormal under the input's distribution, by their three-term recurrence."""

    coordinate: Coordinate
    shifts: FloatArray
    norms: FloatArray

    @property
    def count(self) -> int:
        return len(self.norms)

    def __call__(self, marginal: Marginal, values: FloatArray) -> FloatArray:
        t = self.coordinate(marginal, values)
        table = np.zeros((self.count + 2, len(t)))
        table[1] = 1
        for m in range(self.count):
            table[m + 2] = ((t - self.shifts[m]) * table[m + 1] - self.norms[m - 1] * table[m]) / self.norms[m]
        return table[2:]


@dataclass(frozen=True, eq=False)
class Cosines:
    """Bounded waves on a coordinate from 0 to 1, for kinks, jumps and oscillation."""

    coordinate: Coordinate
    count: int

    def __call__(self, marginal: Marginal, values: FloatArray) -> FloatArray:
        table = np.empty((self.count + 1, len(values)))
        table[0], table[1] = 1, np.cos(np.pi * self.coordinate(marginal, values))
        for m in range(1, self.count):
            table[m + 1] = 2 * table[1] * table[m] - table[m - 1]
        return np.sqrt(2) * table[1:]


@dataclass(frozen=True, eq=False)
class Contrasts:
    """One indicator for each label. They share one variance, so the order of the labels cannot matter."""

    count: int

    def __call__(self, marginal: Marginal, values: FloatArray) -> FloatArray:
        return (np.arange(self.count)[:, None] == values).astype(float)


Basis = Polynomials | Cosines | Contrasts


def candidate_bases(marginal: Marginal, waves: int) -> list[Basis]:
    if len(marginal.nodes) == 1:
        return []
    if marginal.labels:
        return [Contrasts(len(marginal.nodes))]
    value = _polynomials(marginal, Coordinate("value", marginal.mean, marginal.spread), _DEGREE)
    bases: list[Basis] = [value]
    if len(marginal.nodes) == 2:
        return bases
    least, low, lower, upper, high = marginal.at_score(np.array([-4.5, -2, -0.674, 0.674, 2]))
    long_tailed = value.count < min(_DEGREE - 4, len(marginal.nodes) - 1) and not marginal.is_uniform
    compact = not long_tailed and upper - lower > 0.2 * np.ptp(marginal.nodes)
    if least > 0 and high > 1.15 * low:
        floor = marginal.nodes[0] if marginal.nodes[0] > 0 else least
        bases.append(
            _polynomials(marginal, Coordinate("log", floor=float(floor)), _SECOND_DEGREE if compact else _DEGREE)
        )
    if compact:
        bounded = Coordinate("value", float(marginal.nodes[0]), float(np.ptp(marginal.nodes)))
    else:
        bounded = Coordinate("squash" if long_tailed else "unit")
        bases.append(_polynomials(marginal, bounded, _DEGREE))
    return [*bases, Cosines(bounded, min(waves, 2 * len(marginal.nodes)))]


def _polynomials(marginal: Marginal, coordinate: Coordinate, degree: int) -> Polynomials:
    """Stieltjes' procedure. It stops at a polynomial that lives in a tail which no run will see."""
    t = coordinate(marginal, marginal.nodes)
    tail = np.abs(marginal.scores) > min(5.5, np.abs(marginal.scores).max() - 0.2 if marginal.sample_size else np.inf)
    tail &= marginal.weights < 0.02
    previous, current = np.zeros(len(t)), np.ones(len(t))
    shifts: list[float] = []
    norms: list[float] = []
    for m in range(min(degree, len(t) - 1)):
        shift = marginal.weights @ (t * current**2)
        following = (t - shift) * current - (norms[-1] if m else 0) * previous
        norm = np.sqrt(marginal.weights @ following**2)
        if m and (
            norm < 1e-6 * norms[0]
            or marginal.weights[tail] @ (following[tail] / norm) ** 2 > (0.7 if marginal.sample_size else 0.2)
        ):
            break
        shifts.append(float(shift))
        norms.append(float(norm))
        previous, current = current, following / norm
    return _tame_in_gaps(marginal, Polynomials(coordinate, np.array(shifts), np.array(norms)))


def _tame_in_gaps(marginal: Marginal, basis: Polynomials) -> Polynomials:
    """Without the degrees that swing between a sample's outer values, where inputs are drawn but no row lies."""
    if marginal.enumerated or not marginal.sample_size:
        return basis
    between = marginal.nodes[:-1, None] + np.diff(marginal.nodes)[:, None] * _WITHIN_A_GAP
    # `Marginal.quantile` spreads one row's probability over each gap.
    squares = np.sum(basis(marginal, between.ravel()) ** 2, axis=1) / len(_WITHIN_A_GAP) / marginal.sample_size
    count = 1 + int(np.cumprod(squares[1:] <= _MOST_IN_GAPS).sum())
    return Polynomials(basis.coordinate, basis.shifts[:count], basis.norms[:count])


@dataclass(frozen=True, eq=False)
class Factors:
    """Functions of one input with mean zero: mix @ (its bases − their means)."""

    bases: tuple[Basis, ...]
    means: FloatArray
    mix: FloatArray

    def __call__(self, marginal: Marginal, values: FloatArray) -> FloatArray:
        """(factors, len(values))"""
        if not len(self.mix):
            return np.empty((0, len(values)))
        return self.mix @ (stacked(self.bases, marginal, values) - self.means[:, None])


def stacked(bases: tuple[Basis, ...], marginal: Marginal, values: FloatArray) -> FloatArray:
    return np.vstack([np.empty((0, len(values))), *(basis(marginal, values) for basis in bases)])
