"""Which inputs drive the variance of a stochastic simulator's noise."""

from dataclasses import replace

import numpy as np

from surrogate.assessment.assessment import Assessment
from surrogate.assessment.estimates import IndexEstimates
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding
from surrogate.runs.training import Scaling

_SDS = 2.2
_WIDEST = 2 * WIDEST_TRUSTED  # a variance is far harder to learn than a mean, and its indices serve to rank
_EVEN = "The noise is the same everywhere, as far as these runs can tell, so no input drives it."
_UNSHOWN = "The repeats cannot show where the noise is large, so what drives it is not known. Add runs."
_MOST_UNSHOWN = 2.5  # times the noise that has been shown: if there may be more, it may well be uneven


def of_noise(assessment: Assessment) -> Assessment | None:
    """As if the noise's variance were the model's output. None for a model that has shown no noise."""
    fit = assessment.fit
    if fit.noise is None or not (checks := assessment.checks).is_complete:
        return None
    variances = np.mean(checks.noise[1] ** 2, axis=0) * fit.scaling.scale**2
    changes = {"posterior": fit.noise, "scaling": Scaling(variances, variances), "runs": fit.runs.rows(slice(0))}
    own = replace(fit, **changes, noise=None, cross_predict=list, known_sd_factors=None, whole=None)  # type: ignore[arg-type]
    found = Assessment(own, assessment.inputs, None)
    parts = found.route.parts
    even, floor = ~(parts.variance > 0), np.nan_to_num(parts.share(parts.imprecision)) + 1 / checks.runs
    if assessment.own is not assessment and (before := of_noise(assessment.own)):
        # Where a what-if fixes the input that drives the noise, what is left may be no more than the fit's error.
        margin = before.estimates.above.largest() * before.estimates.parts.variance
        floor = floor + np.nan_to_num(parts.share(margin))
    widths = found.route.spread(fit.seed).map(lambda sd: np.minimum(_SDS * sd + floor, 1))
    widest, shown = np.where(even, 0, widths.largest()), checks.most_noise <= _MOST_UNSHOWN * checks.shown_noise
    sentence = f"Some index of the noise is known only to ±{widest.max():.2g}. Add runs: try {2 * checks.runs} in all."
    findings = [
        *checks.unsound,
        Finding(widest > _WIDEST, sentence),
        Finding(even & shown, _EVEN, fatal=bool(even.all())),
        Finding(even & ~shown, _UNSHOWN),
    ]
    return found.knowing(
        replace(checks, error=np.full(fit.outputs, np.nan), is_complete=False),
        IndexEstimates(parts, widths, widths, [each for each in findings if each.outputs.any()]),
    )
