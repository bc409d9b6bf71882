"""The sampling law, and the prior over it.

A main effect has one variance for each rung. An interaction's variance is `weight` times the product of its rungs'
odds. Their logarithms are sums of effects (of the input, of the ladder, of its kind, ...) less a decay up the
ladder. Each effect has a normal prior, so the inputs borrow strength from each other until the runs tell them apart.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.dictionary import KINDS, Dictionary

SMALLEST_NOISE = 1e-11
MEAN_VARIANCE = 2.0

# By kind of ladder: the prior mean of its log variance and of its decay with each step, and the steps that interact.
_LEVEL = np.array([0.0, -1.0, -2.0, -3.5, 0.0])
_DECAY = np.array([1.5, 2.5, 1.0, 2.0, 1.0])
_INTERACTING_STEPS = np.array([10, 4, 10, 16, np.inf])


@dataclass(frozen=True, eq=False)
class Law:
    main: FloatArray  # (rungs,)
    odds: FloatArray  # (rungs,)
    weight: float
    noise: float


def effect(
    size: int, keys: np.ndarray, where: BoolArray, sd: float, signs: FloatArray | float = 1.0
) -> sparse.csc_array:
    """(size, parameters): one parameter for each distinct key, which moves the log variances that have that key."""
    rows = np.flatnonzero(where)
    distinct, columns = np.unique(keys[rows], return_inverse=True)
    return sparse.csc_array(((sd * signs * np.ones(len(keys)))[rows], (rows, columns)), (size, len(distinct)))


class LawPrior:
    """Maps standard normal parameters to laws. The log variances are in the order main, odds, weight, noise."""

    def __init__(self, dictionary: Dictionary, interacting: BoolArray) -> None:
        """interacting: (inputs,), false for those that get main effects alone."""
        self.size, self.owners = len(dictionary.input), dictionary.input
        reach = _INTERACTING_STEPS[dictionary.kind]
        self.joint_rungs = np.flatnonzero(interacting[dictionary.input] & (dictionary.step < reach))
        rungs = np.concatenate([np.arange(self.size), self.joint_rungs])
        joint = np.arange(len(rungs)) >= self.size
        owner, ladder, kind, step = (
            a[rungs] for a in (dictionary.input, dictionary.ladder, dictionary.kind, dictionary.step)
        )
        waves, ordered = kind == KINDS.index("waves"), kind != KINDS.index("labels")
        smooth, every = ordered & ~waves, np.ones(len(rungs), bool)
        self._rows = len(rungs) + 2

        overall = np.zeros((self._rows, 4))  # scale, strength of interaction, its order, noise
        overall[:-2, 0], overall[:-2, 1] = ~joint, joint
        overall[-2, :3], overall[-1, 3] = (1, -1, 1), 1
        # Each line: what the rungs that move together have in common, which rungs, and the prior sd.
        levels = [
            sparse.csc_array(overall * [3, 3, 2, 10]),
            effect(self._rows, kind, every, 4),
            effect(self._rows, owner, every, 4),
            effect(self._rows, ladder, every, 3),
            effect(self._rows, owner, joint, 3),
            effect(self._rows, ladder, joint, 1.5),
            effect(self._rows, kind, joint, 2),
            effect(self._rows, ladder, smooth & (step == 0), 2),  # a response may be all but straight
            effect(self._rows, owner, ordered, 1, (step % 2) - 0.5),  # or symmetric
            effect(self._rows, kind * self.size + step, smooth & ~joint, 1),  # inputs may share a degree
        ]
        decays = [
            effect(self._rows, kind, ordered, 0.6),
            effect(self._rows, ladder, ordered, 0.5),
            effect(self._rows, kind, ordered & joint, 0.3),
            effect(self._rows, ladder, ordered & joint, 0.3),
        ]
        self._levels, self._decays = sparse.hstack(levels, format="csr"), sparse.hstack(decays, format="csr")
        self._joint_levels = self._levels[self.size : -2] - self._levels[self.joint_rungs]
        self.count = self._levels.shape[1] + self._decays.shape[1]
        # A rung that lives in a tail is cheap to fit with and costly to be wrong about, so it starts lower.
        peaked = np.log(np.clip(dictionary.kurtosis[rungs] / 5, 1, 1e6)) * ordered * np.where(joint, 1.5, 1.25)
        self._centre = np.append(_LEVEL[kind] - np.log(len(interacting)) - 1 - 2 * joint - peaked, [2, -8])
        steps = np.where(waves, np.log1p((step / 3) ** 2), step * ordered)  # waves fall as a power, as in Matérn's law
        self._fall = np.append(_DECAY[kind] * steps, [0, 0])

    def _falls(self, parameters: FloatArray) -> FloatArray:
        return self._fall * np.exp(self._decays @ parameters[self._levels.shape[1] :])

    def logs(self, parameters: FloatArray) -> FloatArray:
        return self._centre + self._levels @ parameters[: self._levels.shape[1]] - self._falls(parameters)

    def jacobian(self, parameters: FloatArray) -> sparse.csr_array:
        """Of `logs`."""
        return sparse.hstack([self._levels, sparse.diags_array(-self._falls(parameters)) @ self._decays], format="csr")

    def allowing(self, parameters: FloatArray, pair: IntArray, variance: float) -> FloatArray:
        """Nearby parameters under which the product of two rungs has at least this variance."""
        logs, moved = self.logs(parameters), parameters.copy()
        for row in np.searchsorted(self.joint_rungs, pair):
            # Only the effects that this input's interactions have to themselves.
            own = self._joint_levels[[row]].toarray()[0]
            own[self._joint_levels[self.owners[self.joint_rungs] != self.owners[self.joint_rungs[row]]].indices] = 0
            lack = (np.log(variance) - logs[-2]) / 2 - logs[self.size + row]
            moved[: len(own)] += own * max(lack, 0) / (own @ own)
        return moved

    def law(self, parameters: FloatArray) -> Law:
        values = np.exp(np.clip(self.logs(parameters), -200, 30))
        main, odds = values[: self.size], np.zeros(self.size)
        odds[self.joint_rungs] = values[self.size : -2]
        return Law(main, odds, values[-2], values[-1])
