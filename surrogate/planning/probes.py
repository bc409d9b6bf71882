"""Runs beside a failed one, which tell a failing region from bad luck."""

import numpy as np
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.assessment.failures import NEARBY, failing_region, lone_failures, normal_scores
from surrogate.assessment.half_spaces import is_remote
from surrogate.runs.runs import Runs

_PROBES = 2  # for each failure; if failures were random, both would hardly fail
_ALWAYS_PROBED = 3
_RUNS_FOR_EACH_PROBED = 40  # where failures are random, probes take at most a twentieth of the runs


def worth_probing(runs: Runs, planned: FloatArray | None = None) -> list[int]:
    """Positions of the failed runs to probe next, the most extreme first. planned: runs whose outputs are not known."""
    inputs, x = runs.inputs, runs.x if planned is None else np.vstack([runs.x, planned])
    lacking = runs.lacking & ~(runs.adaptive & is_remote(inputs, runs.x)) if runs.lacking.any() else runs.lacking
    failed = np.pad(lacking, (0, len(x) - len(runs)))
    if all(marginal.kind != "continuous" for marginal in inputs.marginals) or failing_region(inputs, runs.x, lacking):
        return []
    lone, probed = lone_failures(inputs, x, failed)
    room = max(_ALWAYS_PROBED, len(x) // _RUNS_FOR_EACH_PROBED) - probed
    return sorted(lone, key=lambda k: -np.abs(normal_scores(inputs, x[[k]])).max())[: max(room, 0)]


def probes(runs: Runs, planned: FloatArray, rng: np.random.Generator) -> FloatArray:
    """They step outwards: a model more often works in the middle, so a step that way could leave the region."""
    points = np.repeat(runs.x[worth_probing(runs, planned)], _PROBES, axis=0)
    for j, marginal in enumerate(runs.inputs.marginals):
        if marginal.kind == "continuous":
            scores = marginal.score(points[:, j])
            points[:, j] = marginal.quantile(
                ndtr(scores + np.sign(scores) * NEARBY * rng.uniform(0.1, 0.8, len(points)))
            )
    return runs.inputs.nearest_allowed(points)
