"""Pick the runs that most shrink the posterior variance of the indices."""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr, ndtri
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.failures import failing_window
from surrogate.features.tilted import TiltedFeatures
from surrogate.fitting.adaptive import AdaptiveFeatures
from surrogate.fitting.expansion import Expansion
from surrogate.fitting.learned.learning import Latent
from surrogate.inputs import Inputs
from surrogate.sensitivity.energies import group_support, incidence
from surrogate.sensitivity.gradients import tilted_gradients

_CANDIDATES = 2048
_STRETCH, _FURTHEST = 1.8, 4.0  # in normal scores
_DRAWS = 8
_MOST_FITS = 12
_OUTPUTS_OF_A_FIT = 4
_SETTLED_SD = 1e-4  # no decision needs an index to more, so further runs do better to look for what is unknown


def most_informative(
    estimator: AdaptiveFeatures,
    inputs: Inputs,
    x: FloatArray,
    y: FloatArray,
    taken: FloatArray,
    count: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Up to `count` runs beside those of the batch that are `taken`, given the runs x and y (n, m) before it."""
    # Groups are a way to report, and the same runs should serve any.
    inputs = Inputs(inputs.names, inputs.marginals)
    failed = np.isfinite(y).sum(axis=1) == 0
    fitted = estimator.fit_codes(inputs, x, y)
    fits = sorted(zip(fitted.latents_, fitted.expansions_, strict=True), key=lambda fit: -len(fit[0].columns))
    candidates = _candidates(inputs, x, failed, rng)
    if not fits or not len(candidates):
        return candidates[:0]
    # Runs of this batch that were planned some other way still count as known.
    position = {row.tobytes(): i for i, row in enumerate(candidates)}
    strangers = [row for row in taken if row.tobytes() not in position]
    position |= {row.tobytes(): len(candidates) + i for i, row in enumerate(strangers)}
    pool = np.vstack([candidates, *strangers])
    with threadpool_limits(1):
        beliefs = [_Belief(latent, expansion, inputs, pool, rng) for latent, expansion in fits[:_MOST_FITS]]
        if all(belief.doubt < _SETTLED_SD for belief in beliefs):
            return candidates[:0]
        open_ = np.arange(len(pool)) < len(candidates)
        picks = [position[row.tobytes()] for row in taken]
        for step in range(len(taken) + count):
            if step >= len(taken):
                if not open_.any():
                    break
                gains = np.nan_to_num(sum(belief.gains() for belief in beliefs))
                picks.append(int(np.argmax(np.where(open_, gains, -1))))
            open_[picks[step]] = False
            for belief in beliefs:
                belief.observe(picks[step])
    return pool[picks[len(taken) :]]


def _candidates(inputs: Inputs, x: FloatArray, failed: BoolArray, rng: np.random.Generator) -> FloatArray:
    """Fresh points, half of them pushed towards the ends, and none where runs fail."""
    unit = qmc.Sobol(len(inputs), rng=rng).random(_CANDIDATES)
    scores = ndtri(unit[::2]) * _STRETCH
    unit[::2] = ndtr(np.where(np.abs(scores) < _FURTHEST, scores, scores / _STRETCH))
    points = inputs.from_unit(unit)
    _, first = np.unique(np.vstack([x, points]), axis=0, return_index=True)
    points = points[np.sort(first[first >= len(x)]) - len(x)]
    if failed.any() and len(points):
        places = [
            np.column_stack([inputs.marginals[j].unit(each[:, j]) for j in inputs.varying]) for each in (x, points)
        ]
        safe = ~failed[KDTree(places[0]).query(places[1])[1]]
        if (window := failing_window(inputs, x, failed)) is not None:
            safe &= ~window.holds(points)
        points = points[safe]
    return points


class _Belief:
    """One fit's posterior over the candidates and the indices, updated by rank one as runs are picked."""

    def __init__(
        self, latent: Latent, expansion: Expansion, inputs: Inputs, pool: FloatArray, rng: np.random.Generator
    ) -> None:
        posterior = latent.posterior
        self.noise = float(np.median(posterior.noise))
        seen = posterior.seen / np.sqrt(posterior.spectrum + self.noise)[:, None]
        self.values = np.ascontiguousarray(latent.features.evaluate(pool) * posterior.root)
        self.explained = self.values @ seen.T
        targets = _targets(latent, expansion, inputs, self.noise, rng) * posterior.root
        unexplained = targets - targets @ seen.T @ seen
        self.cross = unexplained @ self.values.T
        variances = np.einsum("ij,ij->i", targets, unexplained).reshape(_DRAWS, -1).mean(axis=0)
        self.doubt = float(np.sqrt(max(variances.max(), 0)))  # the largest posterior sd of an index
        self.variance = np.einsum("ij,ij->i", self.values, self.values) - (self.explained**2).sum(axis=1)
        self.updates = np.empty((0, len(pool)))

    def gains(self) -> FloatArray:
        return np.einsum("ij,ij->j", self.cross, self.cross) / (np.maximum(self.variance, 0) + self.noise)

    def observe(self, pick: int) -> None:
        sd = np.sqrt(max(self.variance[pick], 0) + self.noise)
        covariance = self.values @ self.values[pick] - self.explained @ self.explained[pick]
        update = (covariance - self.updates[:, pick] @ self.updates) / sd
        self.cross -= np.outer(self.cross[:, pick] / sd, update)
        self.variance -= update**2
        self.updates = np.vstack([self.updates, update])


def _targets(
    latent: Latent, expansion: Expansion, inputs: Inputs, noise: float, rng: np.random.Generator
) -> FloatArray:
    """(targets, features): slopes of the first-order and total indices at some posterior draws."""
    posterior = latent.posterior
    members = incidence(group_support(latent.features, inputs))
    sums, varying = members[: 2 * len(inputs)].toarray(), members[[-1]].toarray()[0]
    outputs = np.unique(np.linspace(0, len(latent.columns) - 1, _OUTPUTS_OF_A_FIT).astype(int))
    deviations = posterior.deviations(noise, _DRAWS, rng)

    def slopes(coefficients: FloatArray) -> FloatArray:
        variance = varying @ coefficients**2 + 1e-300
        return 2 * coefficients * (sums - np.outer(sums @ coefficients**2 / variance, varying)) / variance

    found = []
    for draw, deviation in enumerate(deviations.T):
        k = outputs[draw % len(outputs)]
        mean, sd = posterior.mean[:, k], np.sqrt(posterior.scale[k])
        found.append(sd * slopes(mean + sd * deviation))
    if isinstance(expansion.features, TiltedFeatures) and latent.warp:
        exact = latent.warp.rate * tilted_gradients(
            expansion.features, expansion.coefficients[:, 0], latent.features, inputs
        )
        return np.vstack(found) + np.tile(sd * (exact - slopes(mean)), (_DRAWS, 1))
    return np.vstack(found)
