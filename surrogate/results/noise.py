"""The result for the variance of a stochastic simulator's noise: which inputs drive it."""

from copy import copy
from dataclasses import replace

import numpy as np

from surrogate.assessment.reading import read_under
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding
from surrogate.results.decisions import Decisions
from surrogate.runs.training import Scaling

_SDS = 2.2
_WIDEST = 2 * WIDEST_TRUSTED  # a variance is far harder to learn than a mean, and its indices serve to rank
_EVEN = "The noise is the same everywhere, as far as these runs can tell, so no input drives it."


def of_noise(decisions: Decisions) -> Decisions | None:
    """As if the noise's variance were the model's output. None for a model that has shown no noise."""
    known, inputs, fitted = decisions.assessment, decisions.inputs, copy(decisions.fitted)
    if fitted.noise_ is None or known.noise is None:
        return None
    variances = np.mean(known.noise[1] ** 2, axis=0) * fitted.scaling_.scale**2
    fitted.posterior_, fitted.scaling_, fitted.noise_ = fitted.noise_, Scaling(variances, variances), None
    fitted.sd_factors_, fitted.assessment_ = np.ones(len(variances)), None
    fitted.__dict__.pop("runs_", None)
    posterior = read_under(fitted, inputs).posterior_
    parts = posterior.decompose(inputs)
    even, floor = ~(parts.variance > 0), np.nan_to_num(parts.share(parts.imprecision)) + 1 / known.runs
    widths = posterior.index_spread(inputs, fitted.seed_).map(lambda sd: np.minimum(_SDS * sd + floor, 1))
    widest = np.where(even, 0, widths.largest())
    sentence = f"Some index of the noise is known only to ±{widest.max():.2g}. Add runs: try {2 * known.runs} in all."
    findings = [*known.unsound, Finding(widest > _WIDEST, sentence), Finding(even, _EVEN, fatal=bool(even.all()))]
    assessment = replace(
        known,
        parts=parts,
        below=widths,
        above=widths,
        error=np.full(len(variances), np.nan),
        findings=[each for each in findings if each.outputs.any()],
        output_names=known.output_names,
        noise=None,
        extremes=None,
        representatives=None,
        represented=None,
    )
    return Decisions(fitted, inputs, assessment)
