"""Runs far out in every direction, where a failure mode that no central run shows would be found."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import stats
from scipy.special import ndtri

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.half_spaces import FARTHEST, HalfSpaces
from surrogate.planning.working import worth_running
from surrogate.runs.runs import Runs

_CANDIDATES = 2048
# The share of all directions in which one run lies far enough. A larger one takes fewer runs, but puts them further
# out, where the model is less likely to work and less like itself at the limit.
_SHARE_OF_A_RUN = 0.09
_LEFT_OUT = 0.6  # of the directions that the verdict allows to be empty, as the probability is still being learned
_MARGIN = 0.3  # in normal scores: no single input goes further than this past the distance that is needed
_ATTEMPTS = 2  # failed runs in a direction, after which it is given up
_IN_THE_EVENT = 0.3  # the worth of a run where a known failure mode would hide another


def far_out(
    runs: Runs, probability: float, in_event: Callable[[FloatArray], BoolArray], rng: np.random.Generator
) -> Iterator[FloatArray]:
    """Points to follow these runs, until few half-spaces of this probability hold none. The most useful come first."""
    spaces, distance = HalfSpaces.of(runs.inputs), min(-ndtri(probability), FARTHEST - _MARGIN)
    if not len(spaces.members) or distance <= 0:
        return
    reached, worked = spaces.distances(runs.x) > distance, runs.good & ~runs.lacking
    empty = ~reached[worked].any(axis=0) & (reached[~worked].sum(axis=0) < _ATTEMPTS)
    x = _candidates(spaces, distance, rng)
    x = x[worth_running(runs, x)]
    hits, worth = spaces.distances(x) > distance, np.where(in_event(x), _IN_THE_EVENT, 1)
    while len(x):
        wanted = np.zeros(len(empty))
        for own, share in spaces.kinds:
            if empty[own].mean() > _LEFT_OUT * share:
                wanted[own] = empty[own] / len(empty[own])
        gains = worth * (hits[:, wanted > 0] @ wanted[wanted > 0])
        if not gains.max() > 0:
            return
        empty &= ~hits[gains.argmax()]
        yield x[gains.argmax()]


def _candidates(spaces: HalfSpaces, distance: float, rng: np.random.Generator) -> FloatArray:
    """On a sphere in normal scores, whose radius must grow with the number of inputs. Each input alone is held back."""
    inputs, members, count = spaces.inputs, spaces.members, len(spaces.members)
    cosine = np.sqrt(stats.beta.isf(2 * _SHARE_OF_A_RUN, 0.5, (count - 1) / 2)) if count > 1 else 1
    fresh, most = rng.standard_normal((_CANDIDATES, len(inputs))), distance + _MARGIN
    fresh[:, members] *= max(distance / cosine, most) / np.linalg.norm(fresh[:, members], axis=1, keepdims=True)
    fresh = fresh.clip(-most, most)
    for j in {level.input for level in spaces.levels if not inputs.marginals[level.input].labels}:
        fresh[:, j] = np.sign(fresh[:, j]) * distance  # to an end of its range
    for copula in inputs.copulas:  # dependent inputs add up their normal numbers
        farthest = np.abs(inputs.scores(inputs.latent(fresh))[:, copula.members]).max(axis=1, keepdims=True)
        fresh[:, copula.members] *= np.minimum(most / farthest, 1)
    return inputs.from_latent(inputs.latent(fresh))
