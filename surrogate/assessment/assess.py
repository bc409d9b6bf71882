"""All the checks on a fitted method, joined into errors, intervals and findings."""

from dataclasses import dataclass, field

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.coverage import judge_coverage, unseen_probability
from surrogate.assessment.cross_validation import cross_validate
from surrogate.assessment.dependence import Dependence
from surrogate.assessment.intervals import Doubts, find_doubts, sampling_widths
from surrogate.assessment.noise import noise_profile
from surrogate.assessment.outliers import judge_outliers
from surrogate.assessment.tails import judge_tails, rare_shares
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding, judge_fit, judge_noise, judge_undefined
from surrogate.posterior.protocol import Fitted
from surrogate.sensitivity.decomposition import Decomposition, Indices

_HOPELESS_INFLATION = 100
_FEWEST_TIED, _LEAST_TIED_SHARE = 3, 0.02  # runs with one value, beyond what rounding would give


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
    # For decisions. A surrogate that was saved in format version 1 has none of these.
    faults: list[Finding] = field(default_factory=list)  # the findings that put any number in doubt, under any inputs
    gaps: list[Finding] = field(
        default_factory=list
    )  # those that do so under these inputs, which the runs fail to cover
    noise: FloatArray | None = None  # as `noise_profile` gives it
    extremes: FloatArray | None = None  # (2, m) the least and the greatest run
    ties: dict[int, list[float]] = field(default_factory=dict)  # the values that many runs share, by output
    held_out: FloatArray | None = field(default=None, metadata={"saved": False})  # (n, m), in the user's units
    doubts: Doubts | None = field(default=None, metadata={"saved": False})  # what the margins were made from

    @property
    def unsound(self) -> list[Finding]:
        return self.faults + self.gaps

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
    widths, sampled, faults = doubts.widths(), sampling_widths(fitted), []
    if dependence:  # where one column all but fixes another, even an exact fit cannot tell which of them acts
        hopeless = (dependence.inflation - 1) / _HOPELESS_INFLATION
        widths = widths.map(lambda width: (width + error / 4) * np.sqrt(dependence.inflation) + hopeless**2)
        faults.append(Finding(varies, dependence.warning(inputs.empirical), hopeless > 1 or inputs.empirical))
    widths = widths.map(lambda own, added: np.minimum(np.hypot(own, added), 1), sampled)
    below, above = doubts.margins(widths)

    widest = varies * widths.largest()
    # The first runs may all have missed a tail that the adaptive ones then found, so either spread will do.
    implied, sample = parts.variance + validation.rms**2, validation.sample_variance
    ratio = np.where(varies, implied / np.clip(implied, np.minimum(sample, 1), np.maximum(sample, 1)), 1)
    fitted_noise = fitted.posterior_.traits.noise / validation.whole
    fitted_noise = np.where(fitted_noise > error**2 / 3, np.fmin(fitted_noise, error**2), 0)
    noise = np.where(np.isnan(validation.shown_noise), fitted_noise, validation.shown_noise)
    faults += judge_outliers(fitted, validation)
    coverage = judge_coverage(runs, varies)
    undefined = judge_undefined(counts, varies, parts.variance)
    findings = [
        *faults,
        *coverage,
        *judge_tails(fitted, rare[0], widest > WIDEST_TRUSTED / 2),
        *judge_fit(error, widest, varies * sampled.largest(), doubts.unexplained(), ratio, counts, len(inputs.varying)),
        judge_noise(noise),
        *undefined,
    ]
    faults += undefined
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
        held_out=held_out_predictions(fitted),
        faults=[finding for finding in faults if finding.fatal and finding.outputs.any()],
        gaps=coverage,
        noise=noise_profile(validation, noise, ~runs.adaptive),
        extremes=np.array([np.fmin.reduce(y), np.fmax.reduce(y)]),
        ties=_ties(y[runs.repeats[0]] * np.where(varies, 1, np.nan)),
    )


def held_out_predictions(fitted: Fitted) -> FloatArray:
    return np.where(fitted.runs_.present, fitted.restore(fitted.held_out()[0]), np.nan)


def _ties(y: FloatArray) -> dict[int, list[float]]:
    ordered, least = np.sort(y, axis=0), max(_FEWEST_TIED, int(_LEAST_TIED_SHARE * len(y)))
    tied = ordered[least - 1 :] == ordered[: max(len(y) - least + 1, 0)]
    return {
        k: np.unique(ordered[least - 1 :, k][tied[:, k]]).tolist() for k in np.flatnonzero(tied.any(axis=0)).tolist()
    }
