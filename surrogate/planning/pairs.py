"""Paired runs that show which inputs can be fixed, where the surrogate's error is too large to show it.

Each is a space-filling run with a candidate set of inputs drawn again. If the first few pairs show an effect, a
bisection on the worst of them finds the inputs that cause it, and the rest of the set is tried.
"""

from collections.abc import Callable, Sequence

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.decisions.fixing import Fixing
from surrogate.decisions.paired import FEWEST_PAIRS, PairedSet, dependence_factor, mean_of_pairs
from surrogate.inputs import Inputs, Role
from surrogate.inputs.latent import latent_of_rows, redrawn

USUAL_PAIRS = 12
MOST_RUNS = 40  # enough for those pairs after two bisections of 30 inputs
_MOST_OF_A_BUDGET = 0.25
_PAIRS_AT_ONCE = 4
_PROVABLE = 0.4  # of the allowed share: the bound from a dozen pairs is about 2.3 times what they show
_AIM = 0.8  # of the allowed share: further runs change the residuals, and with them the bound
_LEAST_FURTHER_GAIN = 1.25  # in a set that pairs have freed already; a few more are likely those that they rejected
_NOISY = 0.05  # of the allowed share, in the difference between a run and its replicate


def reserved_runs(inputs: Inputs, budget: int) -> int:
    """How many of a study's runs wait until it is known whether pairs are needed."""
    return min(MOST_RUNS, int(_MOST_OF_A_BUDGET * budget)) if _continuous(inputs).any() else 0


def candidates(fixing: Fixing, share: float) -> list[int]:
    """The groups that look idle, the least weighty first; none if pairs would free no more than are free."""
    if fixing.pairing is None:
        return []
    return _pairable(fixing, share) if _is_a_gain(fixing, share, _pairable(fixing, _PROVABLE * share)) else []


def _pairable(fixing: Fixing, share: float) -> list[int]:
    inputs, groups = fixing.inputs, fixing.seemingly_idle(share)
    groups = [g for g in groups if not inputs.groups_having(Role.SEED)[g]]
    while groups and not (_continuous(inputs) & ~fixing.members(groups)).any():
        groups.pop()
    return groups


def _continuous(inputs: Inputs) -> BoolArray:
    """(d,). A pair is recognised by such an input that both its runs share, so one must stay out of the set."""
    return np.array([each.kind == "continuous" for each in inputs.marginals])


def _is_a_gain(fixing: Fixing, share: float, groups: Sequence[int]) -> bool:
    by_pairs = _LEAST_FURTHER_GAIN * len(fixing.largest_by_pairs(share)[0])
    return len(groups) > max(len(fixing.largest_set(share)[0]), by_pairs)


class PairSearch:
    """It asks for the same runs whenever it is given the same fit, so a study that is resumed finds them stored.

    run: gives the fit's outputs (n, k) at encoded inputs (n, d), with NaN for a failure.
    room: the most runs to ask for.
    """

    def __init__(self, fixing: Fixing, share: float, room: int, run: Callable[[FloatArray], FloatArray]) -> None:
        assert fixing.pairing is not None
        self._fixing, self._pairing, self._inputs = fixing, fixing.pairing, fixing.inputs
        self._share, self._room, self._run = share, room, run
        self._outputs: dict[bytes, FloatArray] = {}

    @property
    def _left(self) -> int:
        return self._room - len(self._outputs)

    def settle(self) -> None:
        """Run pairs until they free a set, or cannot."""
        groups = candidates(self._fixing, self._share)
        if not groups:
            return
        bases = self._by_weight(self._pairing.attributable(self._fixing.members(groups)).max(axis=1))
        while _is_a_gain(self._fixing, self._share, groups):
            if not self._within_reach(groups, bases):
                independent = self._independent_of_the_rest(groups)
                groups = independent if independent != groups else groups[:-1]
            elif (worst := self._refuting_base(groups, bases)) is None or self._is_noisy(worst):
                return
            else:
                groups = self._without_culprits(groups, worst)

    def _by_weight(self, weights: FloatArray) -> IntArray:
        """Bases in the order to use them: the weightiest, and then a systematic sample in proportion to weight."""
        ranked = np.argsort(-weights, kind="stable")
        cumulative = np.cumsum(weights[ranked]) / (weights.sum() + 1e-300)
        golden_steps = np.arange(4 * MOST_RUNS) * (np.sqrt(5) - 1) / 2 % 1  # any first few are evenly spread
        drawn = np.searchsorted(cumulative, golden_steps).clip(max=len(ranked) - 1)
        return self._pairing.bases[ranked[list(dict.fromkeys([*drawn.tolist(), *range(len(ranked))]))]]

    def _bound(self, moved: BoolArray) -> Callable[[IntArray, FloatArray], float]:
        """The set's bound, as a function of the bases and what their pairs show."""
        attributable, factor = self._pairing.attributable(moved), dependence_factor(self._inputs, moved)

        def bound(bases: IntArray, halves: FloatArray) -> float:
            pairs = PairedSet(moved, bases, halves, mean_of_pairs(halves))
            return factor * float(self._pairing.upper_end(pairs, attributable).max())

        return bound

    def _within_reach(self, groups: list[int], bases: IntArray) -> bool:
        """Whether the runs that are left could free the set, if it is idle."""
        bases = bases[: self._left]
        halves = np.tile(self._fixing.uncontrolled_noise, (len(bases), 1))
        return len(bases) >= FEWEST_PAIRS and self._bound(self._fixing.members(groups))(bases, halves) <= self._share

    def _independent_of_the_rest(self, groups: list[int]) -> list[int]:
        moved = self._fixing.members(groups)
        tied = [j for each in self._inputs.copulas if not moved[list(each.members)].all() for j in each.members]
        return [g for g in groups if not self._fixing.members([g])[tied].any()]

    def _refuting_base(self, groups: list[int], bases: IntArray) -> int | None:
        """Run pairs for the set. Returns the base of the worst one, if they show that it cannot be freed."""
        moved, bases = self._fixing.members(groups), bases[: self._left]
        bound = self._bound(moved)
        for count in (FEWEST_PAIRS, *range(USUAL_PAIRS, len(bases), _PAIRS_AT_ONCE), len(bases)):
            halves = self._halves(moved, bases[:count])
            if count >= USUAL_PAIRS and bound(bases[:count], halves) <= _AIM * self._share:
                break
            if bound(bases, np.resize(halves, (len(bases), halves.shape[1]))) > self._share:  # were all like these
                return int(bases[np.nan_to_num(halves).max(axis=1).argmax()]) if np.nansum(halves) else None
        return None

    def _is_noisy(self, base: int) -> bool:
        """Whether a replicate differs too. A bisection would then blame the inputs for the noise."""
        if self._inputs.is_seeded or not self._left:
            return False
        rows = np.array([base])
        halves = self._pairing.halves(rows, self._outputs_at(self._pairing.runs.x[rows]))
        return bool((halves > _NOISY * self._share).any())

    def _without_culprits(self, groups: list[int], base: int) -> list[int]:
        """A smaller set, which has little effect at this base. It leaves the runs that are needed to free that."""

        def effect(some: list[int]) -> float:
            halves = self._halves(self._fixing.members(some), np.array([base]))
            return float(np.nanmax(halves)) if np.isfinite(halves).any() else np.inf

        if self._left <= USUAL_PAIRS:
            return groups[: len(groups) // 2]
        tolerated = min(self._share, effect(groups)) / 2
        cleared: list[int] = []
        rest = groups
        while rest and self._left > USUAL_PAIRS:
            harmless, harmful = 0, len(rest)  # counts of the first of the rest
            while harmful - harmless > 1 and self._left > USUAL_PAIRS:
                middle = (harmless + harmful) // 2
                shows = effect(cleared + rest[:middle]) > tolerated
                harmless, harmful = (harmless, middle) if shows else (middle, harmful)
            cleared, rest = cleared + rest[:harmless], rest[harmful:]
            if rest and self._left >= USUAL_PAIRS and effect(cleared + rest) <= tolerated:
                return cleared + rest
        return cleared

    def _halves(self, moved: BoolArray, bases: IntArray) -> FloatArray:
        runs, seed = self._pairing.runs, self._pairing.fit.seed
        # A base has the same fresh numbers for every set, so that a bisection takes one difference apart.
        fresh = np.array([np.random.default_rng([seed, base]).standard_normal(len(moved)) for base in bases.tolist()])
        # The base's own seed makes a stochastic model's noise cancel.
        x = runs.seeded_x[bases]
        partners, y = _drawn_again(self._inputs, x, fresh, moved), runs.y[bases]
        if (new := (partners != x).any(axis=1)).any():
            y[new] = self._outputs_at(partners[new])
        return self._pairing.halves(bases, y)

    def _outputs_at(self, x: FloatArray) -> FloatArray:
        if new := [row for row in x if row.tobytes() not in self._outputs]:
            self._outputs.update(zip((row.tobytes() for row in new), self._run(np.array(new)), strict=True))
        return np.array([self._outputs[row.tobytes()] for row in x])


def _drawn_again(inputs: Inputs, x: FloatArray, fresh: FloatArray, moved: BoolArray) -> FloatArray:
    """The moved inputs are drawn given the others, so that the model is never run where the inputs cannot be."""
    latent = latent_of_rows(inputs, x)
    # Row by row, lest a partner depend on which others are drawn with it.
    drawn = [redrawn(inputs, latent[[k]], fresh[[k]], moved) for k in range(len(x))]
    return np.where(moved, inputs.from_latent(np.vstack(drawn)), x)
