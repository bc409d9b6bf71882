"""The kernel's variances, and the hyperprior over them.

A main effect has one variance for each basis function. An interaction's variance is `interaction` times the product
of its functions' interaction weights. Their logarithms are sums of effects (of the input, of the basis, of its
kind, ...) less a decay with the degree. Each effect has a normal prior, so the inputs borrow strength from each other
until the runs tell them apart.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.dictionary import KINDS, Dictionary


class Prior(NamedTuple):
    """In natural logarithms of variances, for an output of variance 1. An sd of 4 allows a factor of 3,000."""

    mean_variance: float = 2.0  # not a logarithm; adaptive runs may put their mean an sd from the true one
    # By kind of basis: polynomials in the value, in the logarithm and in a bounded coordinate; cosines; labels.
    level: tuple[float, ...] = (0.0, -1.0, -2.0, -3.5, 0.0)  # the plainer basis is believed first
    decay: tuple[float, ...] = (1.5, 2.5, 1.0, 2.0, 1.0)  # for each degree; a power marginal needs few
    interacting_degrees: tuple[float, ...] = (10, 4, 10, 16, np.inf)  # finer interactions cannot be resolved
    linear_share: float = -1.0  # first degrees hold about a third of the variance, shared among the inputs
    interaction_weight: float = -2.0  # a function interacts less than it acts alone
    interaction: float = 2.0  # offsets one of those weights, so that a pair starts a factor below its main effects
    noise: float = -8.0  # most simulators have none, but the first steps need some
    # A function that lives in a tail is cheap to fit with and costly to be wrong about, so it starts lower.
    usual_kurtosis: float = 5.0
    main_tail_penalty: float = 1.25
    interaction_tail_penalty: float = 1.5
    most_line_penalty: float = 30  # times the usual kurtosis; a straight line stays plausible in any tail
    flat_cosines: float = 3.0  # beyond this many, their variances fall as a power, as Matérn's spectrum does
    # The sd of each effect. Whole inputs and kinds may drop out; what is within them varies less.
    overall: tuple[float, ...] = (3, 3, 2, 10)  # scale, strength of interaction, its order, noise
    kind: float = 4
    input: float = 4
    basis: float = 3
    input_interacting: float = 3
    basis_interacting: float = 1.5
    kind_interacting: float = 2
    straight: float = 2  # a response may be all but linear
    parity: float = 1  # or symmetric
    degree: float = 1  # inputs may share a degree
    # The sd of the logarithm of the decay: a factor of 3 covers analytic responses and kinks.
    kind_decay: float = 0.6
    basis_decay: float = 0.5
    interacting_decay: float = 0.3
    # Once features are listed, each may depart from the product form by these.
    input_set: float = 2.5  # whether these very inputs interact is the most uncertain
    order: float = 1
    factor: float = 1
    single_interaction: float = 1
    single_main: float = 0.5  # the kernel already has a variance for each
    remainder: float = 2  # the noise, and the features too weak for a variance of their own
    warping: float = 2.0  # not of a variance: a pole 4% of the half-range beyond the runs is one sd


PRIOR = Prior()


@dataclass(frozen=True, eq=False)
class Variances:
    main: FloatArray  # (functions,)
    weights: FloatArray  # (functions,) in an interaction
    interaction: float
    noise: float


def effect(
    size: int, keys: np.ndarray, where: BoolArray, sd: float, signs: FloatArray | float = 1.0
) -> sparse.csc_array:
    """(size, parameters): one parameter for each distinct key, which moves the log variances that have that key."""
    rows = np.flatnonzero(where)
    distinct, columns = np.unique(keys[rows], return_inverse=True)
    return sparse.csc_array(((sd * signs * np.ones(len(keys)))[rows], (rows, columns)), (size, len(distinct)))


class Hyperprior:
    """Maps standard normal parameters to variances, whose logarithms are in the order of `Variances`."""

    def __init__(self, dictionary: Dictionary, interacting_inputs: BoolArray) -> None:
        """interacting_inputs: (inputs,), false for those that get main effects alone."""
        self.size, self.owners = len(dictionary.input), dictionary.input
        reach = np.take(PRIOR.interacting_degrees, dictionary.kind)
        self.interacting = np.flatnonzero(interacting_inputs[dictionary.input] & (dictionary.step < reach))
        functions = np.concatenate([np.arange(self.size), self.interacting])
        joint = np.arange(len(functions)) >= self.size
        owner, basis, kind, step = (
            a[functions] for a in (dictionary.input, dictionary.basis, dictionary.kind, dictionary.step)
        )
        waves, ordered = kind == KINDS.index("waves"), kind != KINDS.index("labels")
        smooth, every, rows = ordered & ~waves, np.ones(len(functions), bool), len(functions) + 2

        overall = np.zeros((rows, len(PRIOR.overall)))
        overall[:-2, 0], overall[:-2, 1] = ~joint, joint
        overall[-2, :3], overall[-1, 3] = (1, -1, 1), 1
        # Each line: what the functions that move together have in common, which functions, and the prior sd.
        levels = [
            sparse.csc_array(overall * PRIOR.overall),
            effect(rows, kind, every, PRIOR.kind),
            effect(rows, owner, every, PRIOR.input),
            effect(rows, basis, every, PRIOR.basis),
            effect(rows, owner, joint, PRIOR.input_interacting),
            effect(rows, basis, joint, PRIOR.basis_interacting),
            effect(rows, kind, joint, PRIOR.kind_interacting),
            effect(rows, basis, smooth & (step == 0), PRIOR.straight),
            effect(rows, owner, ordered, PRIOR.parity, (step % 2) - 0.5),
            effect(rows, kind * self.size + step, smooth & ~joint, PRIOR.degree),
        ]
        decays = [
            effect(rows, kind, ordered, PRIOR.kind_decay),
            effect(rows, basis, ordered, PRIOR.basis_decay),
            effect(rows, kind, ordered & joint, PRIOR.interacting_decay),
            effect(rows, basis, ordered & joint, PRIOR.interacting_decay),
        ]
        self._levels, self._decays = sparse.hstack(levels, format="csr"), sparse.hstack(decays, format="csr")
        self._joint_levels = self._levels[self.size : -2] - self._levels[self.interacting]
        self.count = self._levels.shape[1] + self._decays.shape[1]
        most = np.where((kind == KINDS.index("value")) & (step == 0), PRIOR.most_line_penalty, 1e6)
        peaked = np.log(np.clip(dictionary.kurtosis[functions] / PRIOR.usual_kurtosis, 1, most)) * ordered
        peaked *= np.where(joint, PRIOR.interaction_tail_penalty, PRIOR.main_tail_penalty)
        centre = np.take(PRIOR.level, kind) - np.log(len(interacting_inputs)) + PRIOR.linear_share
        self._centre = np.append(centre + PRIOR.interaction_weight * joint - peaked, [PRIOR.interaction, PRIOR.noise])
        steps = np.where(waves, np.log1p((step / PRIOR.flat_cosines) ** 2), step * ordered)
        self._fall = np.append(np.take(PRIOR.decay, kind) * steps, [0, 0])

    def _falls(self, parameters: FloatArray) -> FloatArray:
        return self._fall * np.exp(self._decays @ parameters[self._levels.shape[1] :])

    def logs(self, parameters: FloatArray) -> FloatArray:
        return self._centre + self._levels @ parameters[: self._levels.shape[1]] - self._falls(parameters)

    def jacobian(self, parameters: FloatArray) -> sparse.csr_array:
        """Of `logs`."""
        return sparse.hstack([self._levels, sparse.diags_array(-self._falls(parameters)) @ self._decays], format="csr")

    def allowing(self, parameters: FloatArray, pair: IntArray, variance: float) -> FloatArray:
        """Nearby parameters under which the product of two functions has at least this variance."""
        logs, moved = self.logs(parameters), parameters.copy()
        for row in np.searchsorted(self.interacting, pair):
            # Only the effects that this input's interactions have to themselves.
            own = self._joint_levels[[row]].toarray()[0]
            own[self._joint_levels[self.owners[self.interacting] != self.owners[self.interacting[row]]].indices] = 0
            lack = (np.log(variance) - logs[-2]) / 2 - logs[self.size + row]
            moved[: len(own)] += own * max(lack, 0) / (own @ own)
        return moved

    def variances(self, parameters: FloatArray) -> Variances:
        values = np.exp(np.clip(self.logs(parameters), -200, 30))
        main, weights = values[: self.size], np.zeros(self.size)
        weights[self.interacting] = values[self.size : -2]
        return Variances(main, weights, values[-2], values[-1])
