"""Keep linear constraints among inputs, such as fractions that add up to 1.

A copula puts its points near the plane of the constraints, but not on it. Each point is therefore projected onto the
plane, in the logits of its values within their ranges, so that no value can leave its range.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.inputs.constraints import Constraints
from surrogate.inputs.copula import Copula
from surrogate.inputs.marginal import Marginal

_SCORES = np.linspace(-8, 8, 3201)
_NEWTON_STEPS = 100  # most points need 4; one that ends in a corner of the ranges only halves its residual with each
_TOLERANCE = 1e-13  # of an input's range
_INSIDE = 1e-15  # of the range: how far a value at an end is moved inwards, to have a logit
_AT_AN_END = 1e-12  # of the range: a value as near as this is put back, so that an exact 0 stays one
_BROKEN = 1e-9  # a residual, as a share of the sum of the terms' sizes, that rounding does not explain
_WIDENING = 100  # ranges, by which a what-if may push an input past its draws


@dataclass(frozen=True, eq=False)
class Plane:
    """The values (n, k) that meet some constraints and lie within their ranges."""

    constraints: Constraints
    low: FloatArray  # (k,)
    high: FloatArray
    means: FloatArray
    sds: FloatArray
    whole: BoolArray  # counts, which stay whole numbers

    def widened(self) -> "Plane":
        """With room for values that no draw has. What was never negative still cannot be."""
        room = _WIDENING * (self.high - self.low)
        return replace(self, low=np.where(self.constraints.nonnegative, 0, self.low - room), high=self.high + room)

    def broken(self, x: FloatArray) -> BoolArray:
        """(n, m)"""
        coefficients, constants = self.constraints.equations[:, :-1], self.constraints.equations[:, -1]
        sizes = (np.abs(x) + self.sds) @ np.abs(coefficients).T
        return np.abs(x @ coefficients.T - constants) > _BROKEN * sizes

    def project(self, x: FloatArray, moved: BoolArray, chances: FloatArray) -> FloatArray:
        """Only the moved inputs (k,) change. chances (n, k): uniform numbers, by which counts are rounded."""
        x, moved = self._projected(x, moved), moved.copy()
        for k in np.flatnonzero(self.whole & moved):
            x[:, k], moved[k] = np.floor(x[:, k] + np.clip(chances[:, k], 1e-6, 1 - 1e-6)), False
            x = self._projected(x, moved)
        return x

    def _projected(self, x: FloatArray, moved: BoolArray) -> FloatArray:
        x, own = x.copy(), self.constraints.equations[self.constraints.binding(moved)]
        if not len(own):
            return x
        low, span = self.low[moved], (self.high - self.low)[moved]
        # From here on a value is its position in its range, and the constraints are orthonormal.
        normals = own[:, :-1][:, moved] * span
        targets = own[:, -1] - np.where(moved, self.low, x) @ own[:, :-1].T
        lengths = np.linalg.norm(normals, axis=1)
        left, sizes, right = np.linalg.svd(normals / lengths[:, None], full_matrices=False)
        real = sizes > 1e-9
        normals, targets = right[real], targets / lengths @ left[:, real] / sizes[real]
        # Each input takes a part of the residual in proportion to its variance, so a tight one stays tight.
        middle, variance = (self.means[moved] - low) / span, (self.sds[moved] / span) ** 2
        mobility = variance / np.maximum(middle * (1 - middle) - variance, variance)
        positions = _onto_plane((x[:, moved] - low) / span, normals, targets, normals * mobility)
        ends = np.round(positions)
        x[:, moved] = low + span * np.where(np.abs(positions - ends) < _AT_AN_END, ends, positions)
        return x


def _onto_plane(positions: FloatArray, normals: FloatArray, targets: FloatArray, directions: FloatArray) -> FloatArray:
    """Move the logits of positions (n, k) along the directions (m, k), until positions @ normals.T are the targets."""
    positions, rows = np.clip(positions, _INSIDE, 1 - _INSIDE), np.arange(len(positions))
    logits = logit(positions)
    products = (normals[:, None] * directions).reshape(len(normals) ** 2, -1).T
    for _ in range(_NEWTON_STEPS):
        residuals = targets[rows] - positions[rows] @ normals.T
        off = np.abs(residuals).max(axis=1) > _TOLERANCE
        if not len(rows := rows[off]):
            break
        slopes = np.maximum(positions[rows] * (1 - positions[rows]), _INSIDE) @ products
        steps = _solved(slopes.reshape(len(rows), len(normals), -1), residuals[off]) @ directions
        # No logit's slope changes by more than exp(its step), so a step that is damped so never overshoots.
        longest = np.abs(steps).max(axis=1, keepdims=True)
        logits[rows] += steps * np.log1p(longest) / longest
        positions[rows] = expit(logits[rows])
    return positions


def _solved(matrices: FloatArray, sides: FloatArray) -> FloatArray:
    """Of n positive definite systems, which rounding may have made singular."""
    if sides.shape[1] == 1:  # the usual case, in which a call of LAPACK for each row would take most of the time
        return sides / matrices[:, 0]
    ridge = _INSIDE * np.trace(matrices, axis1=1, axis2=2)[:, None, None] * np.eye(sides.shape[1])
    return np.linalg.solve(matrices + ridge, sides[..., None])[..., 0]


@dataclass(frozen=True, eq=False)
class ConstrainedBlock:
    """Those members of a copula that are in its constraints. Arrays have a column for every input, or more."""

    copula: Copula
    marginals: Sequence[Marginal]  # of every input

    @cached_property
    def _places(self) -> IntArray:
        """Among the copula's members."""
        assert self.copula.constraints is not None
        return np.flatnonzero(self.copula.constraints.involved)

    @cached_property
    def _constraints(self) -> Constraints:
        own = self.copula.constraints and self.copula.constraints.among(self._places.tolist())
        assert own is not None
        return own

    @cached_property
    def members(self) -> IntArray:
        return np.array(self.copula.members)[self._places]

    @cached_property
    def _tables(self) -> FloatArray:
        """(k, scores) each one's values. One table serves both ways, so a value comes back from its latent number."""
        floors = np.where(self._constraints.nonnegative, 0, -np.inf)
        return np.maximum([self.marginals[j].from_score(_SCORES) for j in self.members], floors[:, None])

    @cached_property
    def plane(self) -> Plane:
        own = [self.marginals[j] for j in self.members]
        return Plane(
            self._constraints,
            low=self._tables[:, 0],
            high=self._tables[:, -1],
            means=np.array([each.mean for each in own]),
            sds=np.array([each.spread for each in own]),
            whole=np.array([each.kind == "integer" for each in own]),
        )

    def values(self, latent: FloatArray) -> FloatArray:
        """(n, k) on the plane."""
        return self._projected(latent, np.ones(len(self.members), bool))[1]

    def nearest(self, x: FloatArray, held: BoolArray) -> FloatArray:
        """(n, k) values on the plane, near encoded inputs x. The held ones (d,) move only if the others fall short."""
        own, chances = x[:, self.members], np.full((len(x), len(self.members)), 0.5)
        for moved in (~held[self.members], np.ones(len(self.members), bool)):
            off = self.plane.broken(own).any(axis=1)
            own[off] = self.plane.project(own[off], moved, chances[off])
        return own

    def on_plane(self, latent: FloatArray, moved: BoolArray) -> FloatArray:
        """(n, k) the latent numbers of the values on the plane. Only those of the moved inputs (d,) change."""
        moved, found = moved[self.members], latent[:, self.members]
        scores, x = self._projected(latent, moved)
        for k in np.flatnonzero(moved).tolist():
            found[:, k] = self.latent(k, x[:, k], scores[:, k])
        return found

    def latent(self, k: int, values: FloatArray, near: FloatArray) -> FloatArray:
        """Of the k-th member's values. Where a range of scores has that value, it is of the nearest to `near`."""
        table = self._tables[k]
        first, last = np.interp(-values, -table[::-1], _SCORES[::-1]), np.interp(values, table, _SCORES)
        return self.copula.latent(int(self._places[k]), np.clip(near, first, last))

    def _projected(self, latent: FloatArray, moved: BoolArray) -> tuple[FloatArray, FloatArray]:
        """The scores before the projection, and the values after it."""
        pairs = zip(self._places.tolist(), self.members, strict=True)
        scores = np.column_stack([self.copula.scores(place, latent[:, j]) for place, j in pairs])
        x = np.column_stack(
            [np.interp(each, _SCORES, table) for each, table in zip(scores.T, self._tables, strict=True)]
        )
        chances = 1e4 * scores % 1  # the later digits say nothing of the value, so they serve as random numbers
        return scores, self.plane.project(np.where(self.plane.whole, np.round(x), x), moved, chances)
