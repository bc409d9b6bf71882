"""All the checks on a fitted method, joined into errors, intervals and findings."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.belief import Calibrated
from surrogate.assessment.coverage import judge_coverage, unseen_probability
from surrogate.assessment.cross_validation import cross_validate
from surrogate.assessment.dependence import HOPELESS_INFLATION, Dependence, judge_learned
from surrogate.assessment.intervals import Doubts, find_doubts, sampling_widths
from surrogate.assessment.noise import judge_noisy, noise_profile, noise_quantiles
from surrogate.assessment.outliers import judge_outliers
from surrogate.assessment.reading import read_under
from surrogate.assessment.representatives import Representatives
from surrogate.assessment.seed import with_seed
from surrogate.assessment.series import interpolation_error, judge_interpolation
from surrogate.assessment.tails import judge_tails, rare_shares
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding, judge_fit, judge_undefined
from surrogate.runs.layout import Block
from surrogate.sensitivity.decomposition import Decomposition, Indices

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
    noise_quantiles: FloatArray | None = None  # as the function of that name gives them
    shown_noise: FloatArray | None = None  # (m,) the share of the variance that repeats show to be noise, or NaN
    most_noise: FloatArray | None = None  # (m,) the upper end of that
    extremes: FloatArray | None = None  # (2, m) the least and the greatest run
    ties: dict[int, list[float]] = field(default_factory=dict)  # the values that many runs share, by output
    blocks: tuple[Block, ...] = ()
    # (m,) each: as the function and the property of `Runs` with these names give them. None in older saved surrogates.
    interpolation_error: FloatArray | None = None
    ended_share: FloatArray | None = None
    # Of a large field, whose second-order indices are found from these two when they are asked for.
    representatives: Representatives | None = None
    represented: "Assessment | None" = None
    doubts: Doubts | None = field(default=None, metadata={"saved": False})  # what the margins were made from

    def only(self, columns: IntArray) -> "Assessment":
        def own(findings: list[Finding]) -> list[Finding]:
            return [each._replace(outputs=each.outputs[columns]) for each in findings if each.outputs[columns].any()]

        changes: dict[str, Any] = {name: own(getattr(self, name)) for name in ("findings", "faults", "gaps")}
        of_series = "interpolation_error", "ended_share"
        for name in ("error", "noise", "noise_quantiles", "shown_noise", "most_noise", "extremes", *of_series):
            changes[name] = None if (values := getattr(self, name)) is None else values[..., columns]
        return replace(
            self,
            **changes,
            parts=self.parts.only(columns),
            below=self.below.map(lambda margin: margin[..., columns]),
            above=self.above.map(lambda margin: margin[..., columns]),
            output_names=[self.output_names[k] for k in columns.tolist()],
            ties={place: self.ties[k] for place, k in enumerate(columns.tolist()) if k in self.ties},
            blocks=(),
            representatives=self.representatives and self.representatives.only(columns),
            doubts=None,
        )

    def pairs(self, columns: IntArray) -> FloatArray:
        """(3, k, g, g) the second-order indices of these outputs, and their margins below and above."""
        partial, known, at = self.parts.second[columns], self, columns
        if self.representatives and self.represented:
            few, known = self.representatives.only(columns), self.represented
            partial, at = few.spread(known.parts.second), few.nearest()[0]
        variance = np.where(self.parts.variance > 0, self.parts.variance, np.nan)[columns, None, None]
        return np.array([np.clip(partial / variance, 0, 1), known.below.second[at], known.above.second[at]])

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


def assess(fitted: Calibrated, dependence: Dependence | None = None) -> Assessment:
    """Under the inputs that the fit was made for. dependence: among the runs, where those inputs declare none."""
    runs, scaling, inputs = fitted.runs_, fitted.scaling_, fitted.runs_.inputs
    counts, varies, y = runs.present.sum(axis=0), scaling.scale > 0, scaling.standardise(runs.y)
    view = read_under(fitted, inputs)
    parts = view.posterior_.decompose(inputs)
    validation = cross_validate(fitted, parts.variance)
    error, rare = np.nan_to_num(validation.error), rare_shares(view.posterior_, inputs, parts, y, fitted.seed_)

    doubts = find_doubts(view, parts, validation, rare)
    sampled, faults = judge_learned(view, parts, sampling_widths(fitted))
    widths = doubts.widths()
    if dependence:  # where one column all but fixes another, even an exact fit cannot tell which of them acts
        hopeless = (dependence.inflation - 1) / HOPELESS_INFLATION
        widths = widths.map(lambda width: (width + error / 4) * np.sqrt(dependence.inflation) + hopeless**2)
        sds = scaling.scale * np.sqrt(
            [parts.variance + validation.noise * validation.whole, validation.sample_variance]
        )
        faults.append(Finding(varies, dependence.warning(runs.output_names, sds), hopeless > 1))
    widths = widths.map(lambda own, added: np.minimum(np.hypot(own, added), 1), sampled)
    whole, below, above = with_seed(parts, *doubts.margins(widths), validation, inputs)

    widest, unexplained = judged_widths(widths, doubts, parts, whole, below)
    # The first runs may all have missed a tail that the adaptive ones then found, so either spread will do.
    implied, sample = parts.variance + validation.rms**2, validation.sample_variance
    ratio = np.where(varies, implied / np.clip(implied, np.minimum(sample, 1), np.maximum(sample, 1)), 1)
    faults += judge_outliers(fitted, validation)
    coverage, undefined = judge_coverage(runs, varies), judge_undefined(counts, varies, whole.variance)
    net_error = validation.net_error * np.sqrt(np.nan_to_num(whole.share(parts.variance), nan=1))
    fit = judge_fit(
        net_error, varies * widest, varies * sampled.largest(), unexplained, ratio, counts, len(inputs.varying)
    )
    findings = [
        *faults,
        *coverage,
        *judge_tails(fitted, rare[0], varies * widest > WIDEST_TRUSTED / 2),
        judge_interpolation(interpolation_error(runs, scaling), parts),
        *fit,
        *judge_noisy(validation, inputs, np.any([each.outputs for each in fit], axis=0)),
        *undefined,
    ]
    shape = fitted.noise_shape(runs.x)
    return Assessment(
        parts=whole,
        below=below,
        above=above._replace(second=widths.second),
        error=validation.error,
        findings=[finding for finding in findings if finding.outputs.any()],
        runs=len(runs),
        failed=int(np.sum(~runs.good)),
        output_names=runs.output_names,
        unseen=unseen_probability(inputs, runs.x[runs.good & ~runs.adaptive]),
        doubts=doubts,
        blocks=runs.blocks,
        interpolation_error=interpolation_error(runs, scaling),
        ended_share=runs.ended_share,
        faults=[finding for finding in (*faults, *undefined) if finding.fatal and finding.outputs.any()],
        gaps=coverage,
        shown_noise=validation.shown_noise,
        most_noise=validation.shown_noise + 2 * validation.noise_sd,
        noise=noise_profile(validation, ~runs.adaptive, runs.stochastic),
        noise_quantiles=noise_quantiles(validation, shape),
        extremes=np.array([np.fmin.reduce(y), np.fmax.reduce(y)]),
        ties=_ties(y[runs.repeats[0]] if not runs.stochastic else y, varies),
    )


def judged_widths(
    widths: Indices, doubts: Doubts, parts: Decomposition, whole: Decomposition, below: Indices
) -> tuple[FloatArray, FloatArray]:
    """(m,) the largest half-width and the unexplained variance, as shares of the whole, which holds a seed's noise."""
    share = np.nan_to_num(whole.share(parts.variance), nan=1)
    of_seed = np.where(whole.total > parts.total, below.total, 0).max(axis=1)
    return np.maximum(share * widths.largest(), of_seed), share * doubts.unexplained()


def held_out_predictions(fitted: Calibrated) -> FloatArray:
    return np.where(fitted.runs_.present, fitted.restore(fitted.held_out()[0]), np.nan)


def _ties(y: FloatArray, varies: BoolArray) -> dict[int, list[float]]:
    ordered, least = np.sort(y, axis=0), max(_FEWEST_TIED, int(_LEAST_TIED_SHARE * len(y)))
    tied = ordered[least - 1 :] == ordered[: max(len(y) - least + 1, 0)]
    return {
        k: np.unique(ordered[least - 1 :, k][tied[:, k]]).tolist()
        for k in np.flatnonzero(tied.any(axis=0) & varies).tolist()
    }
