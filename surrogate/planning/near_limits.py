"""Pick the runs that best settle which side of a limit the likely inputs lie on."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.surprises import surprising_runs
from surrogate.decisions.distribution import NEGLIGIBLE_SHARE, Event
from surrogate.decisions.population import RAREST, resampled
from surrogate.decisions.response import Response
from surrogate.inputs.latent import latent_of_rows
from surrogate.planning.far_out import far_out
from surrogate.planning.working import worth_running
from surrogate.runs.runs import Runs

_BOUNDARY_POINTS = 768
_FAR_FOR_EACH_NEAR = 5  # a second failure mode must be found early, so that runs are left to learn it
_SPARE = 0.7  # times the probability that the verdict will ask for, since the event may yet turn out rarer
_RAREST_UNSEEN_EVENT = 1e-5  # until a run has shown the event, a rarer estimate is only an extrapolation
_SURPRISES_IN_A_BATCH, _RUNS_FOR_A_SURPRISE = 2, 3
_KEPT_OF_A_PART, _KEPT_OF_THE_REST = 0.2, 0.9  # of a surprise's normal scores
_JITTER = 0.4  # in normal scores; near copies would share a fold
_RUNS_WITHIN, _WITHIN_IN_A_BATCH, _LIKELY_POINTS = 6, 3, 32
_NUGGET = 0.02  # of the variance: a run never settles its surroundings wholly
_CAUTION = 2.0  # times the posterior's sd: a region that it is wrongly sure of would never get a run
_REACH = 2.0  # in normal scores, beyond which a run says little, whatever so few draws suggest
_UNSHARED = 0.3  # of the variance, which only nearness can explain
_SETTLED = 0.003  # of the probability, when this little may lie on the wrong side


class Target(NamedTuple):
    """One limit."""

    response: Response
    event: Event
    weights: FloatArray  # (d,) how much each input matters to its output

    def places(self, scores: FloatArray) -> FloatArray:
        """Coordinates in which each input counts as much as it matters."""
        return scores[:, :-1] * np.sqrt(self.weights / (self.weights.max() or 1))

    @property
    def runs_within(self) -> BoolArray:
        """(n,) the runs that lie in the event."""
        fit = self.response.fit
        return self.event.orient(fit.scaling.standardise(fit.runs.y))[:, 0] > 0


def near_limits(targets: Sequence[Target], runs: Runs, count: int) -> FloatArray:
    """Up to `count` runs to follow these: into each event, far out in the tails, and to the least settled limit."""
    picks = [point for target in targets for point in _within_the_event(target, runs)]
    picks += [point for target in targets for point in _after_surprises(target, runs)]
    far, near = _far_out(targets, runs), _at_boundaries(targets, runs)
    while len(picks) < count and (more := [*islice(far, _FAR_FOR_EACH_NEAR), *islice(near, 1)]):
        picks += more
    return np.reshape(picks[: max(count, 0)], (-1, len(runs.inputs)))


def _after_surprises(target: Target, runs: Runs) -> Iterator[FloatArray]:
    """Runs that lead from a surprise in the event towards the centre, each by bringing some of the inputs back.

    They trust no fit: those that stay in the event show which inputs it needs, and how likely a point of it can be.
    """
    fit, inputs = target.response.fit, target.response.inputs
    x = runs.x[surprising_runs(fit)[:, 0] & target.runs_within]
    rng = np.random.default_rng([fit.seed, len(runs)])
    latent = latent_of_rows(inputs, x)
    for start in latent[np.argsort(np.linalg.norm(latent, axis=1))[:_SURPRISES_IN_A_BATCH]]:
        parts = rng.permutation(len(inputs)) % _RUNS_FOR_A_SURPRISE
        for copula in inputs.copulas:  # dependent inputs move together, so that they stay on their ridge
            parts[list(copula.members)] = parts[copula.members[0]]
        kept = np.where(parts == np.arange(_RUNS_FOR_A_SURPRISE)[:, None], _KEPT_OF_A_PART, _KEPT_OF_THE_REST)
        points = inputs.from_latent(kept * start + _JITTER * inputs.latent(rng.standard_normal(kept.shape)))
        yield from points[worth_running(runs, points)]


def _far_out(targets: Sequence[Target], runs: Runs) -> Iterator[FloatArray]:
    """As far as the rarest event asks."""

    def probability(target: Target) -> float:
        tail = float(np.median(target.event.population.tail(np.zeros(1))))
        return max(tail, RAREST if target.runs_within.any() else _RAREST_UNSEEN_EVENT)

    def in_event(x: FloatArray) -> BoolArray:
        return np.any([event.orient(response.fit.mean(x))[:, 0] > 0 for response, event, _ in targets], axis=0)

    negligible = _SPARE * NEGLIGIBLE_SHARE * min(map(probability, targets))
    return far_out(runs, negligible, in_event, np.random.default_rng([targets[0].response.fit.seed, len(runs)]))


def _at_boundaries(targets: Sequence[Target], runs: Runs) -> Iterator[FloatArray]:
    boundaries = [_Boundary(target, runs) for target in targets]
    while (boundary := max(boundaries, key=lambda each: each.risk)).risk > _SETTLED:
        yield boundary.pick()


def _within_the_event(target: Target, runs: Runs) -> FloatArray:
    """Likely points within the event, far apart. However sure a fit is, only a run can show that it holds there."""
    wanted = min(_WITHIN_IN_A_BATCH, _RUNS_WITHIN - int(target.runs_within.sum()))
    response, (scores, weights, means) = target.response, target.event.population.whole
    # Where the mean never gets there, its highest points are the next best.
    inside = np.flatnonzero(means[0] > min(0, np.quantile(means[0], 0.99)))
    if wanted <= 0 or not len(inside):
        return np.empty((0, len(runs.inputs)))
    scores = scores[inside[resampled(weights[inside], _LIKELY_POINTS)]]
    scores = scores[worth_running(runs, response.x(scores))]
    places, picks = target.places(scores), [0]
    while len(picks) < min(wanted, len(scores)):
        picks.append(int(cdist(places, places[picks]).min(axis=1).argmax()))
    return response.x(scores[picks[: len(scores)]])


class _Boundary:
    """The points whose side of a limit is uncertain, with a normal posterior that each pick narrows."""

    def __init__(self, target: Target, runs: Runs) -> None:
        response, population = target.response, target.event.population
        values, x = population.values[0], response.x(population.scores)
        sds = population.sds[0] + 1e-12
        risks = population.weights * ndtr(-np.abs(values[0]) / (_CAUTION * sds)) * worth_running(runs, x)
        rows = np.argsort(-risks)[:_BOUNDARY_POINTS]
        self._x, self._margins, sds = x[rows], np.abs(values[0, rows]), sds[rows]
        self._weights = (population.weights * (risks > 0))[rows] / max(population.tail(np.zeros(1)).mean(), 1e-300)
        deviations = (values[1:, rows] - values[0, rows]) / sds
        places = target.places(population.scores[rows])
        nearness = np.exp(-cdist(places, places, "sqeuclidean") / (2 * _REACH**2))
        correlation = ((1 - _UNSHARED) * deviations.T @ deviations / len(deviations) + _UNSHARED) * nearness
        self._covariance = _CAUTION**2 * np.outer(sds, sds) * correlation
        self._nugget = (
            _NUGGET * self._covariance.diagonal().copy()
            + response.noise_sd(self._x, response.fit.mean(self._x))[:, 0] ** 2
        )
        self._open = np.ones(len(rows), bool)

    def _risks(self, variances: FloatArray) -> FloatArray:
        return self._weights * ndtr(-self._margins / np.sqrt(variances))

    @property
    def risk(self) -> float:
        """The probability that may lie on the wrong side, over that of the event."""
        return float(self._risks(self._covariance.diagonal()).sum())

    def pick(self) -> FloatArray:
        variances = self._covariance.diagonal()
        explained = self._covariance**2 / (variances + self._nugget)[:, None]
        left = self._risks(np.maximum(variances - explained, 1e-300)).sum(axis=1)
        best = int(np.argmin(np.where(self._open, left, np.inf)))
        self._open[best] = False
        self._covariance -= np.outer(self._covariance[best], self._covariance[best]) / (
            variances[best] + self._nugget[best]
        )
        return self._x[best]
