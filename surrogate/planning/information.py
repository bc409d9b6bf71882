"""Pick the runs that most shrink the posterior variance of the indices."""

from itertools import islice

import numpy as np
from scipy.special import ndtr, ndtri
from threadpoolctl import threadpool_limits

from surrogate.arrays import FloatArray
from surrogate.inputs.design import sobol_unit
from surrogate.planning.working import worth_running
from surrogate.posterior.protocol import Linearisation, Posterior
from surrogate.runs.runs import Runs

_CANDIDATES = 2048
_STRETCH, _FURTHEST = 1.8, 4.0  # in normal scores
_CLOSE_FIT = 0.015  # the noise's sd over the output's
_MOST_PARTS = 24
_SETTLED_SD = 1e-4  # no decision needs an index to more, so further runs do better to look for what is unknown


def most_informative(
    posterior: Posterior, runs: Runs, taken: FloatArray, count: int, rng: np.random.Generator
) -> FloatArray:
    """Up to `count` runs beside those of the batch that are `taken`, given the posterior from the runs before it."""
    inputs = runs.inputs.grouped({})  # groups are a way to report, and the same runs should serve any
    # The ends say most about a shape that is known. A rough fit would only spend its freedom on them.
    close = np.sqrt(posterior.traits.noise.mean()) < _CLOSE_FIT
    candidates = _candidates(runs, _STRETCH if close else 1.0, rng)
    if not len(candidates):
        return candidates
    # Runs of this batch that were planned some other way still count as known.
    position = {row.tobytes(): i for i, row in enumerate(candidates)}
    strangers = [row for row in taken if row.tobytes() not in position]
    position |= {row.tobytes(): len(candidates) + i for i, row in enumerate(strangers)}
    pool = np.vstack([candidates, *strangers])
    with threadpool_limits(1):
        updates = list(map(_Update, islice(posterior.linearise(inputs, pool, rng), _MOST_PARTS)))
        if all(update.largest_sd < _SETTLED_SD for update in updates):
            return candidates[:0]
        open_ = np.arange(len(pool)) < len(candidates)
        picks = [position[row.tobytes()] for row in taken]
        for step in range(len(taken) + count):
            if step >= len(taken):
                if not open_.any():
                    break
                gains = np.nan_to_num(sum(update.gains() for update in updates))
                picks.append(int(np.argmax(np.where(open_, gains, -1))))
            open_[picks[step]] = False
            for update in updates:
                update.observe(picks[step])
    return pool[picks[len(taken) :]]


def _candidates(runs: Runs, stretch: float, rng: np.random.Generator) -> FloatArray:
    """Fresh points, half of them stretched towards the ends, and none where runs fail."""
    unit = sobol_unit(len(runs.inputs), _CANDIDATES, rng)
    scores = ndtri(unit[::2]) * stretch
    unit[::2] = ndtr(np.where(np.abs(scores) < _FURTHEST, scores, scores / stretch))
    points = runs.inputs.from_unit(unit)
    return points[worth_running(runs, points)]


class _Update:
    """One fit's posterior over the candidates and the indices, updated by rank one as runs are picked."""

    def __init__(self, linearisation: Linearisation) -> None:
        self.values, seen, self.noise, slopes = linearisation
        self.explained, targets = self.values @ seen.T, np.vstack(list(slopes))
        unexplained = targets - targets @ seen.T @ seen
        self.cross = unexplained @ self.values.T
        variances = np.einsum("ij,ij->i", targets, unexplained).reshape(len(slopes), -1).mean(axis=0)
        self.largest_sd = float(np.sqrt(max(variances.max(), 0)))  # of an index
        self.variance = np.einsum("ij,ij->i", self.values, self.values) - (self.explained**2).sum(axis=1)
        self.updates = np.empty((0, len(self.values)))

    def gains(self) -> FloatArray:
        return np.einsum("ij,ij->j", self.cross, self.cross) / (np.maximum(self.variance, 0) + self.noise)

    def observe(self, pick: int) -> None:
        sd = np.sqrt(max(self.variance[pick], 0) + self.noise)
        covariance = self.values @ self.values[pick] - self.explained @ self.explained[pick]
        update = (covariance - self.updates[:, pick] @ self.updates) / sd
        self.cross -= np.outer(self.cross[:, pick] / sd, update)
        self.variance -= update**2
        self.updates = np.vstack([self.updates, update])
