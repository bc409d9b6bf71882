"""Pick-and-freeze sampling, on which every index rests that is not analytic.

A function is read on two independent samples of the inputs, A and B, and on mixtures of them. Moving one group from
its value in A to that in B changes the function by D with the other groups at A, and by D' with them at B. Then

    first = E[D D'] / 2     total = E[D² + D'²] / 4

For a group that depends on others, a mixture draws some inputs given the rest, so that the function is read only where
the joint distribution has its mass. Its first-order variance is Var E[f | group], and its total E Var[f | the rest].
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.features.base import row_blocks
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_scores
from surrogate.inputs.latent import latent_of, redrawn

Function = Callable[[FloatArray], FloatArray]  # of encoded inputs (n, d)
_CELLS_FOR_A_ROW = 64  # at least, as a guess at what a function holds for each row while it is read


class Mixture(NamedTuple):
    x: FloatArray  # (rows, d) encoded inputs
    latent: FloatArray  # (rows, d)
    from_b: BoolArray  # (d,) or (rows, d): the inputs that were drawn from B's numbers


class PickFreeze:
    """The samples A and B. furthest: the normal score at which both are clipped."""

    def __init__(self, inputs: Inputs, rows: int, seed: int, furthest: float = np.inf) -> None:
        self.inputs, self.rows = inputs, rows
        scores = sobol_scores(2 * len(inputs), rows, seed).clip(-furthest, furthest)
        self.scores_a, self.scores_b = scores[:, ::2], scores[:, 1::2]
        self.a, self.b = self._sample(self.scores_a, False), self._sample(self.scores_b, True)

    def _sample(self, scores: FloatArray, is_b: bool) -> Mixture:
        latent = self.inputs.latent(scores)
        return Mixture(self.inputs.from_latent(latent), latent, np.full(len(self.inputs), is_b))

    def moved(self, members: BoolArray) -> Mixture:
        """A, with these inputs drawn again given the others. members: (d,), or (rows, d) for a set in each row."""
        if not self.inputs.splits(members):
            x, latent = np.where(members, self.b.x, self.a.x), np.where(members, self.b.latent, self.a.latent)
            return Mixture(x, latent, members)
        latent = redrawn(self.inputs, self.a.latent, self.scores_b, members)
        return Mixture(self.inputs.from_latent(latent), latent, members)

    def taken(self, members: BoolArray) -> Mixture:
        """These inputs from B, and the others given them, as near to A as can be. Without dependence it is `moved`."""
        latent = redrawn(self.inputs, self.b.latent, self.scores_a, ~members)
        return Mixture(self.inputs.from_latent(latent), latent, members)


class Variances(NamedTuple):
    whole: FloatArray  # (k, functions)
    first: FloatArray  # (g, k, functions)
    total: FloatArray  # (g, k, functions)


class Readings:
    """Functions (n, k, functions) at the mixtures of one design. None is read twice.

    control: gives one more function (rows, k) at a mixture, which follows the others along the last axis.
    """

    def __init__(
        self, design: PickFreeze, functions: Function, control: Callable[[Mixture], FloatArray] | None = None
    ) -> None:
        self.design, self._functions, self._control = design, functions, control
        self.members = design.inputs.membership[design.inputs.varying_groups]
        self._linked = ~design.inputs.unlinked_groups[design.inputs.varying_groups]
        self._known: dict[bytes, FloatArray] = {}
        self.a, self.b = self.moved(np.repeat([[False], [True]], len(design.inputs), axis=1))

    def read(self, mix: Callable[[BoolArray], Mixture], sets: Sequence[BoolArray]) -> Iterator[FloatArray]:
        """For each set. Several are read in one call, since with many inputs a call costs far more than a row."""
        for batch in row_blocks(len(sets), self.design.rows * max(len(self.design.inputs), _CELLS_FOR_A_ROW)):
            mixtures = [mix(each) for each in sets[batch]]
            values = np.split(self._functions(np.vstack([each.x for each in mixtures])), len(mixtures))
            for mixture, own in zip(mixtures, values, strict=True):
                yield np.dstack([own, self._control(mixture)]) if self._control else own

    def moved(self, sets: BoolArray) -> FloatArray:
        """(sets, rows, k, functions) at A with each set of inputs drawn again."""
        new = {each.tobytes(): each for each in sets if each.tobytes() not in self._known}
        self._known.update(zip(new, self.read(self.design.moved, list(new.values())), strict=True))
        return np.array([self._known[each.tobytes()] for each in sets]).reshape(len(sets), *self._shape)

    @property
    def _shape(self) -> tuple[int, ...]:
        return next(iter(self._known.values())).shape

    @cached_property
    def steps(self) -> tuple[FloatArray, FloatArray]:
        """D and D', each (g, rows, k, functions), of the groups that vary."""
        taken = self.moved(self.members)
        if self._linked.any():
            taken[self._linked] = list(self.read(self.design.taken, list(self.members[self._linked])))
        return taken - self.a, self.b - self.moved(~self.members)

    def variances(self) -> Variances:
        """Of the groups that vary."""
        (from_a, to_b), linked = self.steps, self._linked
        whole = np.mean((self.b - self.a) ** 2, axis=0) / 2
        first, total = np.mean(from_a * to_b, axis=1) / 2, np.mean(from_a**2 + to_b**2, axis=1) / 4
        if linked.any():
            first[linked] = self._linked_first_order(from_a[linked], to_b[linked], whole)
            total[linked] = np.mean((self.moved(self.members[linked]) - self.a) ** 2, axis=1) / 2
        return Variances(whole, first, total)

    def _linked_first_order(self, from_a: FloatArray, to_b: FloatArray, whole: FloatArray) -> FloatArray:
        """Saltelli's estimator is the better for a small share, and Jansen's for a large one."""
        middle, across = np.mean([self.a, self.b], axis=(0, 1)), self.b - self.a
        saltelli = np.mean(from_a * (self.b - middle) - to_b * (self.a - middle), axis=1) / 2
        jansen = whole - np.mean((across - from_a) ** 2 + (across - to_b) ** 2, axis=1) / 4
        # The first function sets the weight for all, so that their sampling errors stay alike.
        weight = np.clip(saltelli[..., :1] / np.maximum(whole[..., :1], 1e-300), 0, 1) ** 2
        return (1 - weight) * saltelli + weight * jansen


def variances(function: Function, design: PickFreeze) -> Variances:
    """Of functions (n, k, ...), with 0 for the groups that do not vary."""
    whole, *partial = Readings(design, lambda x: np.atleast_3d(function(x))).variances()
    first, total = np.zeros((2, len(design.inputs.groups), *whole.shape))
    first[design.inputs.varying_groups], total[design.inputs.varying_groups] = partial
    return Variances(whole, first, total)


def balanced_rows(affordable: float, least: int, most: int) -> int:
    """A power of two, for which a Sobol' sample is balanced."""
    return int(np.clip(2 ** np.floor(np.log2(max(affordable, 1))), least, most))


def holding(inputs: Inputs, j: int, values: FloatArray, rows: int, seed: int) -> FloatArray:
    """(values × rows, d) points at which input j has each value in turn, and the others are drawn given it."""
    own = np.arange(len(inputs)) == j
    fresh = np.tile(sobol_scores(len(inputs), rows, seed), (len(values), 1))
    latent = np.where(own, latent_of(inputs, j, values).repeat(rows)[:, None], fresh)
    return np.where(own, values.repeat(rows)[:, None], inputs.from_latent(redrawn(inputs, latent, fresh, ~own)))
