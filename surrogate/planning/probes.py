"""Runs beside a failed one, which tell a failing region from bad luck."""

import numpy as np
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.assessment.failures import NEARBY, failing_region, lone_failures, normal_scores
from surrogate.runs.runs import Runs

_PROBES = 2  # for each failure; if failures were random, both would hardly fail
_ALWAYS_PROBED = 3
_RUNS_FOR_EACH_PROBED = 40  # where failures are random, probes take at most a twentieth of the runs


def worth_probing(runs: Runs) -> list[int]:
    """Positions of the failed runs to probe next, the most extreme first."""
    inputs, x, failed = runs.inputs, runs.x, np.count_nonzero(~runs.present & runs.present.any(axis=0), axis=1) > 0
    if all(marginal.kind != "continuous" for marginal in inputs.marginals) or failing_region(inputs, x, failed):
        return []
    lone, probed = lone_failures(inputs, x, failed)
    room = max(_ALWAYS_PROBED, len(x) // _RUNS_FOR_EACH_PROBED) - probed
    return sorted(lone, key=lambda k: -np.abs(normal_scores(inputs, x[[k]])).max())[: max(room, 0)]


def probes(runs: Runs, rng: np.random.Generator) -> FloatArray:
    """They step outwards: a model more often works in the middle, so a step that way could leave the region."""
    points = np.repeat(runs.x[worth_probing(runs)], _PROBES, axis=0)
    for j, marginal in enumerate(runs.inputs.marginals):
        if marginal.kind == "continuous":
            scores = marginal.score(points[:, j])
            points[:, j] = marginal.quantile(
                ndtr(scores + np.sign(scores) * NEARBY * rng.uniform(0.1, 0.8, len(points)))
            )
    return points
