"""Pick the runs that best settle which side of a limit the likely inputs lie on."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.decisions.distribution import Event
from surrogate.decisions.population import Response
from surrogate.planning.working import worth_running
from surrogate.runs.runs import Runs

_TARGETS = 768
_CAUTION = 2.0  # times the posterior's sd: a region that it is wrongly sure of would never get a run
_REACH = 2.0  # in normal scores, beyond which a run says little, whatever so few draws suggest
_UNSHARED = 0.3  # of the variance, which only nearness can explain
_SETTLED = 0.003  # of the probability, when this little may lie on the wrong side


def near_limits(events: Sequence[tuple[Response, Event]], runs: Runs, count: int) -> FloatArray:
    """Up to `count` runs to follow these. Each goes to the event that is least settled."""
    boundaries = [_Boundary(response, event, runs) for response, event in events]
    picks: list[FloatArray] = []
    while len(picks) < count and (boundary := max(boundaries, key=lambda each: each.doubt)).doubt > _SETTLED:
        picks.append(boundary.pick())
    return np.reshape(picks, (-1, len(runs.inputs)))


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
        totals = np.nan_to_num(response.own(response.assessment.parts.indices().total.T))[:, 0]
        places = population.scores[rows, :-1] * np.sqrt(totals / (totals.max() or 1))
        nearness = np.exp(-cdist(places, places, "sqeuclidean") / (2 * _REACH**2))
        correlation = ((1 - _UNSHARED) * deviations.T @ deviations / len(deviations) + _UNSHARED) * nearness
        self._covariance = _CAUTION**2 * np.outer(sds, sds) * correlation
        self._nugget = (
            0.02 * self._covariance.diagonal().copy() + response.noise_sd(response.belief.mean(self._x))[:, 0] ** 2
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
