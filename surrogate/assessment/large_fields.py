"""From the assessment of a large field's representatives to that of all its points.

Each point has the margins and the findings of the likest representative, scaled by its own held-out error.
"""

from dataclasses import replace

import numpy as np

from surrogate.assessment.checks import Checks, extremes
from surrogate.assessment.coverage import Coverage
from surrogate.assessment.estimates import IndexEstimates
from surrogate.assessment.series import interpolation_error
from surrogate.assessment.verdict import LARGEST_ERROR, WIDEST_TRUSTED, Finding
from surrogate.fit import Fit
from surrogate.posterior.representatives import Representatives
from surrogate.runs.endings import FEW_ENDED
from surrogate.sensitivity.decomposition import Indices

_UNSPANNED = 0.1  # of the part of a quadratic form that is not interpolated, which spreads over many directions
_UNLIKE = "Some points of the field are fitted much worse than those near them, or unlike any other. Add runs."


def checks_of_all(fit: Fit, few: Representatives, known: Checks, coverage: Coverage) -> Checks:
    runs, varies, nearest = fit.runs, fit.scaling.scale > 0, few.nearest[0]
    checks = replace(
        known.only(nearest),
        error=known.error[nearest] * few.relative_errors(fit.posterior),
        ties={int(few.chosen[k]): values for k, values in known.ties.items()},
    )
    if not len(runs):
        return checks
    # A point may lack other runs than its representative does.
    counts, cut_short = runs.present.sum(axis=0), coverage.ended_share > FEW_ENDED
    lacking = varies & ((counts < counts[few.chosen][nearest]) | (cut_short & ~cut_short[few.chosen][nearest]))
    return replace(
        checks,
        gaps=[*checks.gaps, *(coverage.findings(lacking) if lacking.any() else ())],
        extremes=extremes(fit),
        interpolation_error=interpolation_error(runs, fit.scaling),
        ended_share=coverage.ended_share,
    )


def estimates_of_all(
    fit: Fit, few: Representatives, known: IndexEstimates, known_checks: Checks, checks: Checks
) -> IndexEstimates:
    """known, known_checks: of the representatives. checks: of all."""
    (nearest, unspanned), none = few.nearest, Indices.zeros(len(few.chosen), 0).second
    singles = known.below._replace(second=none), known.above._replace(second=none)
    likest = IndexEstimates(replace(known.parts, second=none), *singles, known.findings).only(nearest)
    worse = few.relative_errors(fit.posterior)
    below, above = (
        each.map(lambda margin: np.minimum(margin * np.maximum(worse, 1) + _UNSPANNED * unspanned, 1))
        for each in (likest.below, likest.above)
    )
    variances = {name: few.spread(getattr(known.parts, name)) for name in ("variance", "first", "total", "shapley")}
    parts = replace(likest.parts, mean=few.means(fit.posterior, known.parts.mean), **variances)
    own, theirs = (down.map(np.add, up).largest() / 2 for down, up in ((below, above), (likest.below, likest.above)))
    unlike = (own > np.maximum(WIDEST_TRUSTED, theirs)) | (
        checks.error > np.fmax(LARGEST_ERROR, known_checks.error[nearest])
    )
    findings = [*likest.findings, Finding(unlike & ~likest.unreliable, _UNLIKE), *checks.gaps[len(known_checks.gaps) :]]
    return IndexEstimates(parts, below, above, [each for each in findings if each.outputs.any()], few, known)
