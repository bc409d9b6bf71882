"""From the assessment of a large field's representatives to that of all its points."""

from dataclasses import replace

import numpy as np

from surrogate.assessment.assessment import Assessment
from surrogate.assessment.belief import Calibrated
from surrogate.assessment.coverage import Coverage
from surrogate.assessment.representatives import Representatives
from surrogate.assessment.series import interpolation_error
from surrogate.assessment.verdict import LARGEST_ERROR, WIDEST_TRUSTED, Finding
from surrogate.inputs import Inputs
from surrogate.posterior.components import ComponentPosterior
from surrogate.runs.endings import FEW_ENDED
from surrogate.sensitivity.decomposition import Indices

_UNSPANNED = 0.1  # of the part of a quadratic form that is not interpolated, which spreads over many directions
_UNLIKE = "Some points of the field are fitted much worse than those near them, or unlike any other. Add runs."


def widened(fitted: Calibrated, inputs: Inputs, known: Assessment, representatives: Representatives) -> Assessment:
    """Each point has the margins and the findings of the likest representative, scaled by its own held-out error."""
    chosen, (nearest, unspanned) = representatives.chosen, representatives.nearest()
    none = Indices.zeros(len(chosen), 0).second
    without_pairs = replace(
        known,
        parts=replace(known.parts, second=none),
        below=known.below._replace(second=none),
        above=known.above._replace(second=none),
    )
    wide, missed, means = without_pairs.only(nearest), np.ones(len(nearest)), known.parts.mean[nearest]
    for columns, part in fitted.posterior_.parts:
        if isinstance(part, ComponentPosterior):
            own = np.isin(chosen, columns)
            at = np.searchsorted(columns, chosen[own])
            # A mean is linear in the loadings.
            of_core = np.linalg.lstsq(part.loadings[:, at].T, known.parts.mean[own] - part.offsets[at], rcond=1e-8)[0]
            missed[columns], means[columns] = part.error + 1e-300, of_core @ part.loadings + part.offsets
    worse = missed / missed[chosen][nearest]
    below, above = (
        each.map(lambda margin: np.minimum(margin * np.maximum(worse, 1) + _UNSPANNED * unspanned, 1))
        for each in (wide.below, wide.above)
    )
    names = ("variance", "first", "total", "shapley")
    parts = replace(wide.parts, mean=means, **{n: representatives.spread(getattr(known.parts, n)) for n in names})
    halves = [down.map(np.add, up).largest() / 2 for down, up in ((below, above), (wide.below, wide.above))]
    unlike = (halves[0] > np.maximum(WIDEST_TRUSTED, halves[1])) | (
        wide.error * worse > np.fmax(LARGEST_ERROR, wide.error)
    )
    wide = replace(
        wide,
        parts=parts,
        below=below,
        above=above,
        error=wide.error * worse,
        findings=[*wide.findings, *[Finding(unlike & ~wide.doubted, _UNLIKE)] * bool((unlike & ~wide.doubted).any())],
        ties={int(chosen[k]): values for k, values in known.ties.items()},
        extremes=None if known.extremes is None else known.extremes[:, nearest],
        representatives=representatives,
        represented=known,
    )
    if not hasattr(fitted, "runs_"):
        return wide
    runs, scaling = fitted.runs_, fitted.scaling_
    # A point may lack other runs than its representative does.
    lacking = (scaling.scale > 0) & (runs.present.sum(axis=0) < runs.present[:, chosen].sum(axis=0)[nearest])
    coverage = Coverage(runs, fitted.inputs_, inputs)
    cut_short = coverage.ended_share > FEW_ENDED
    lacking |= (scaling.scale > 0) & cut_short & ~cut_short[chosen][nearest]
    gaps = coverage.findings(lacking) if lacking.any() else []
    return replace(
        wide,
        findings=[*wide.findings, *gaps],
        gaps=[*wide.gaps, *gaps],
        extremes=scaling.standardise(np.array([np.fmin.reduce(runs.y), np.fmax.reduce(runs.y)])),
        output_names=runs.output_names,
        blocks=runs.blocks,
        interpolation_error=interpolation_error(runs, scaling),
        ended_share=coverage.ended_share,
    )
