"""All the checks on a fitted method, joined into errors, intervals and findings."""

from dataclasses import dataclass, field

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.coverage import judge_coverage, unseen_probability
from surrogate.assessment.cross_validation import cross_validate
from surrogate.assessment.dependence import Dependence
from surrogate.assessment.intervals import Doubts, find_doubts, sampling_widths
from surrogate.assessment.outliers import judge_outliers
from surrogate.assessment.tails import judge_tails, rare_shares
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding, judge_fit, judge_noise, judge_undefined
from surrogate.posterior.protocol import Fitted
from surrogate.sensitivity.decomposition import Decomposition, Indices

_HOPELESS_INFLATION = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    """Of m outputs, on the standardised scale."""

    parts: Decomposition
    below: Indices  # how far each interval reaches from its index
    above: Indices
    error: FloatArray  # (m,)
    findings: list[Finding]
    runs: int
    failed: int
    output_names: list[str]
    unseen: float = np.nan
    held_out: FloatArray | None = field(default=None, metadata={"saved": False})  # (n, m), in the user's units
    doubts: Doubts | None = field(default=None, metadata={"saved": False})  # what the margins were made from

    @property
    def doubted(self) -> BoolArray:
        """(m,) the outputs on which some finding is fatal."""
        return np.any([np.zeros(len(self.error), bool), *(f.outputs for f in self.findings if f.fatal)], axis=0)

    @property
    def half_width(self) -> float:
        """Of the widest first-order or total interval; infinite if none is defined."""
        widths = self.parts.indices().map(
            lambda s, down, up: np.fmin(s, down) + np.minimum(1 - s, up), self.below, self.above
        )
        return float(np.nanmax(widths.largest()) / 2) if (self.parts.variance > 0).any() else np.inf


def assess(fitted: Fitted, dependence: Dependence | None = None) -> Assessment:
    runs, scaling, inputs = fitted.runs_, fitted.scaling_, fitted.runs_.inputs
    counts, varies, y = runs.present.sum(axis=0), scaling.scale > 0, scaling.standardise(runs.y)
    parts = fitted.posterior_.decompose(inputs)
    validation = cross_validate(fitted, parts.variance)
    error, rare = np.nan_to_num(validation.error), rare_shares(fitted.posterior_, inputs, parts, y, fitted.seed_)

    doubts = find_doubts(fitted, parts, validation, rare)
    widths, sampled, findings = doubts.widths(), sampling_widths(fitted), []
    if dependence:  # where one column all but fixes another, even an exact fit cannot tell which of them acts
        hopeless = (dependence.inflation - 1) / _HOPELESS_INFLATION
        widths = widths.map(lambda width: (width + error / 4) * np.sqrt(dependence.inflation) + hopeless**2)
        findings.append(Finding(varies, dependence.warning(inputs.empirical), hopeless > 1 or inputs.empirical))
    widths = widths.map(lambda own, added: np.minimum(np.hypot(own, added), 1), sampled)
    below, above = doubts.margins(widths)

    widest = varies * widths.largest()
    # The first runs may all have missed a tail that the adaptive ones then found, so either spread will do.
    implied, sample = parts.variance + validation.rms**2, validation.sample_variance
    ratio = np.where(varies, implied / np.clip(implied, np.minimum(sample, 1), np.maximum(sample, 1)), 1)
    fitted_noise = fitted.posterior_.traits.noise / validation.whole
    fitted_noise = np.where(fitted_noise > error**2 / 3, np.fmin(fitted_noise, error**2), 0)
    findings += [
        *judge_outliers(fitted, validation),
        *judge_coverage(runs, varies),
        *judge_tails(fitted, rare[0], widest > WIDEST_TRUSTED / 2),
        *judge_fit(error, widest, varies * sampled.largest(), doubts.unexplained(), ratio, counts, len(inputs.varying)),
        judge_noise(np.where(np.isnan(validation.shown_noise), fitted_noise, validation.shown_noise)),
        *judge_undefined(counts, varies, parts.variance),
    ]
    return Assessment(
        parts=parts,
        below=below,
        above=above._replace(second=widths.second),
        error=validation.error,
        findings=[finding for finding in findings if finding.outputs.any()],
        runs=len(runs),
        failed=int(np.sum(~runs.good)),
        output_names=runs.output_names,
        unseen=unseen_probability(inputs, runs.x[runs.good & ~runs.adaptive]),
        doubts=doubts,
        held_out=np.where(runs.present, fitted.restore(validation.predicted), np.nan),
    )
