"""Pick the runs that best settle which side of a limit the likely inputs lie on."""

from collections.abc import Iterator, Sequence
from itertools import islice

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

_TARGETS = 768
_FAR_FOR_EACH_NEAR = 5  # a second failure mode must be found early, so that runs are left to learn it
_SPARE = 0.7  # times the probability that the verdict will ask for, since the event may yet turn out rarer
_RAREST_UNSEEN_EVENT = 1e-5  # until a run has shown the event, a rarer estimate is only an extrapolation
_SURPRISES_IN_A_BATCH, _RUNS_FOR_A_SURPRISE = 2, 3
_KEPT_OF_A_PART, _KEPT_OF_THE_REST = 0.2, 0.9  # of a surprise's normal scores
_JITTER = 0.4  # in normal scores; near copies would share a fold
_WITNESSES, _WITNESSES_IN_A_BATCH, _LIKELY_POINTS = 6, 3, 32
_NUGGET = 0.02  # of the variance: a run never settles its surroundings wholly
_CAUTION = 2.0  # times the posterior's sd: a region that it is wrongly sure of would never get a run
_REACH = 2.0  # in normal scores, beyond which a run says little, whatever so few draws suggest
_UNSHARED = 0.3  # of the variance, which only nearness can explain
_SETTLED = 0.003  # of the probability, when this little may lie on the wrong side


def near_limits(events: Sequence[tuple[Response, Event]], runs: Runs, count: int) -> FloatArray:
    """Up to `count` runs to follow these: into each event, far out in the tails, and to the least settled limit."""
    picks = [point for response, event in events for point in _witnesses(response, event, runs)]
    picks += [point for response, event in events for point in _after_surprises(response, event, runs)]
    far, near = _far_out(events, runs), _at_boundaries(events, runs)
    while len(picks) < count and (more := [*islice(far, _FAR_FOR_EACH_NEAR), *islice(near, 1)]):
        picks += more
    return np.reshape(picks[: max(count, 0)], (-1, len(runs.inputs)))


def _after_surprises(response: Response, event: Event, runs: Runs) -> Iterator[FloatArray]:
    """Runs that lead from a surprise in the event towards the centre, each by bringing some of the inputs back.

    They trust no fit: those that stay in the event show which inputs it needs, and how likely a point of it can be.
    """
    fitted, inputs = response.belief.fitted, response.belief.inputs
    x = runs.x[response.own(surprising_runs(fitted))[:, 0] & _runs_within(response, event, runs)]
    rng = np.random.default_rng([fitted.seed_, len(runs)])
    latent = latent_of_rows(inputs, x)
    for start in latent[np.argsort(np.linalg.norm(latent, axis=1))[:_SURPRISES_IN_A_BATCH]]:
        parts = rng.permutation(len(inputs)) % _RUNS_FOR_A_SURPRISE
        for copula in inputs.copulas:  # dependent inputs move together, so that they stay on their ridge
            parts[list(copula.members)] = parts[copula.members[0]]
        kept = np.where(parts == np.arange(_RUNS_FOR_A_SURPRISE)[:, None], _KEPT_OF_A_PART, _KEPT_OF_THE_REST)
        points = inputs.from_latent(kept * start + _JITTER * inputs.latent(rng.standard_normal(kept.shape)))
        yield from points[worth_running(runs, points)]


def _far_out(events: Sequence[tuple[Response, Event]], runs: Runs) -> Iterator[FloatArray]:
    """As far as the rarest event asks."""

    def probability(response: Response, event: Event) -> float:
        tail = float(np.median(event.population.tail(np.zeros(1))))
        return max(tail, RAREST if _runs_within(response, event, runs).any() else _RAREST_UNSEEN_EVENT)

    def in_event(x: FloatArray) -> BoolArray:
        return np.any([event.orient(response.belief.mean(x))[:, 0] > 0 for response, event in events], axis=0)

    negligible = _SPARE * NEGLIGIBLE_SHARE * min(probability(*each) for each in events)
    return far_out(runs, negligible, in_event, np.random.default_rng([events[0][0].belief.fitted.seed_, len(runs)]))


def _at_boundaries(events: Sequence[tuple[Response, Event]], runs: Runs) -> Iterator[FloatArray]:
    boundaries = [_Boundary(response, event, runs) for response, event in events]
    while (boundary := max(boundaries, key=lambda each: each.doubt)).doubt > _SETTLED:
        yield boundary.pick()


def _runs_within(response: Response, event: Event, runs: Runs) -> BoolArray:
    """(n,) those that lie in the event."""
    return event.orient(response.own(response.belief.fitted.scaling_.standardise(runs.y)))[:, 0] > 0


def _witnesses(response: Response, event: Event, runs: Runs) -> FloatArray:
    """Likely points within the event, far apart. However sure a fit is, only a run can show that it holds there."""
    wanted = min(_WITNESSES_IN_A_BATCH, _WITNESSES - int(_runs_within(response, event, runs).sum()))
    scores, weights, means = event.population.whole
    # Where the mean never gets there, its highest points are the next best.
    inside = np.flatnonzero(means[0] > min(0, np.quantile(means[0], 0.99)))
    if wanted <= 0 or not len(inside):
        return np.empty((0, len(runs.inputs)))
    scores = scores[inside[resampled(weights[inside], _LIKELY_POINTS)]]
    scores = scores[worth_running(runs, response.x(scores))]
    places, picks = _places(response, scores), [0]
    while len(picks) < min(wanted, len(scores)):
        picks.append(int(cdist(places, places[picks]).min(axis=1).argmax()))
    return response.x(scores[picks[: len(scores)]])


def _places(response: Response, scores: FloatArray) -> FloatArray:
    """Coordinates in which each input counts as much as it matters."""
    totals = np.nan_to_num(response.own(response.with_indices.parts.shapley.T))[:, 0]
    owners = {j: g for g, members in enumerate(response.belief.inputs.groups.values()) for j in members}
    return scores[:, :-1] * np.sqrt(totals / (totals.max() or 1))[[owners[j] for j in sorted(owners)]]


class _Boundary:
    """The points whose side of a limit is in doubt, with a normal belief about them that each pick sharpens."""

    def __init__(self, response: Response, event: Event, runs: Runs) -> None:
        population = event.population
        values, x = population.values[0], response.x(population.scores)
        sds = population.sds[0] + 1e-12
        stakes = population.weights * ndtr(-np.abs(values[0]) / (_CAUTION * sds)) * worth_running(runs, x)
        rows = np.argsort(-stakes)[:_TARGETS]
        self._x, self._margins, sds = x[rows], np.abs(values[0, rows]), sds[rows]
        self._weights = (population.weights * (stakes > 0))[rows] / max(population.tail(np.zeros(1)).mean(), 1e-300)
        deviations = (values[1:, rows] - values[0, rows]) / sds
        places = _places(response, population.scores[rows])
        nearness = np.exp(-cdist(places, places, "sqeuclidean") / (2 * _REACH**2))
        correlation = ((1 - _UNSHARED) * deviations.T @ deviations / len(deviations) + _UNSHARED) * nearness
        self._covariance = _CAUTION**2 * np.outer(sds, sds) * correlation
        self._nugget = (
            _NUGGET * self._covariance.diagonal().copy()
            + response.noise_sd(self._x, response.belief.mean(self._x))[:, 0] ** 2
        )
        self._open = np.ones(len(rows), bool)

    def _stakes(self, variances: FloatArray) -> FloatArray:
        return self._weights * ndtr(-self._margins / np.sqrt(variances))

    @property
    def doubt(self) -> float:
        """The probability that may lie on the wrong side, over that of the event."""
        return float(self._stakes(self._covariance.diagonal()).sum())

    def pick(self) -> FloatArray:
        variances = self._covariance.diagonal()
        explained = self._covariance**2 / (variances + self._nugget)[:, None]
        left = self._stakes(np.maximum(variances - explained, 1e-300)).sum(axis=1)
        best = int(np.argmin(np.where(self._open, left, np.inf)))
        self._open[best] = False
        self._covariance -= np.outer(self._covariance[best], self._covariance[best]) / (
            variances[best] + self._nugget[best]
        )
        return self._x[best]
