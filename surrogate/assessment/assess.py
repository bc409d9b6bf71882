"""All the checks on a fitted estimator, joined into errors, half-widths and findings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.coverage import blind_spots, unseen_probability
from surrogate.assessment.dependence import Dependence
from surrogate.assessment.failures import failing_region
from surrogate.assessment.intervals import sampling_widths, surrogate_widths
from surrogate.assessment.outliers import wild_run
from surrogate.assessment.tails import has_no_variance, rare_shares
from surrogate.assessment.validation import Validation, cross_validate
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding, judge_fit, judge_noise
from surrogate.fitting.adaptive import AdaptiveFeatures
from surrogate.fitting.estimator import Estimator
from surrogate.fitting.expansion import same_gaps
from surrogate.fitting.scaling import distinct_rows
from surrogate.sensitivity.decomposition import Decomposition

FEWEST_RUNS = 4
_FEWEST_TRUSTED = 8
_FEWEST_REPEATS = 8  # with fewer, the noise is not known to a factor of two
_OUTPUTS_SEARCHED_FOR_WILD_RUNS = 2
_PATTERNS_SEARCHED = 20
_HOPELESS_INFLATION = 100


@dataclass(frozen=True, eq=False)
class Assessment:
    error: FloatArray  # (m,)
    widths: FloatArray  # (m, 2g + g²)
    findings: list[Finding]
    runs: int
    failed: int
    output_names: list[str] | None = None
    unseen: float = np.nan
    unexplained: FloatArray | float = (
        0.0  # (m,) the most variance, as a share, that is neither fitted nor known as noise
    )

    def to_plain(self) -> dict[str, Any]:
        """The form that a saved surrogate holds."""
        return {
            **vars(self),
            "findings": [[outputs, sentence, bool(damning)] for outputs, sentence, damning in self.findings],
        }

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> "Assessment":
        return cls(**{**stored, "findings": [Finding(*finding) for finding in stored["findings"]]})


def assess(
    fitted: Estimator, parts: Decomposition, chosen: BoolArray, run_names: np.ndarray, dependence: Dependence | None
) -> tuple[Assessment, FloatArray]:
    """Also returns each run's held-out prediction (n, m). `parts` is on the standardised scale."""
    inputs, present, varies = fitted.inputs_, np.isfinite(fitted.y_), fitted.scaling_.scale > 0
    runs, outputs, groups = present.sum(axis=0), present.shape[1], len(inputs.groups)
    validation = cross_validate(fitted, chosen)
    variance = np.where(parts.variance > 0, parts.variance, np.nan)
    fair = _fair_variance(fitted, chosen)
    # Chosen runs overstate the output's spread, so there the surrogate's is the yardstick.
    whole = np.fmin(variance + validation.rms**2, np.maximum(2 * fair, 1)) if chosen.any() else np.ones(outputs)
    error = np.where(varies, np.nan_to_num(validation.rms / np.sqrt(whole), nan=1.0, posinf=1e6), np.nan)

    rare = rare_shares(fitted.expansions_, inputs, parts, fitted.scaling_.standardise(fitted.y_), fitted.seed_)
    repeated = _noise_of_repeats(fitted) / whole
    # The squared error is an average over the runs, and as uncertain as one.
    unexplained = np.nan_to_num(error**2 - np.nan_to_num(repeated)).clip(0) * (1 + 2 * np.sqrt(2 / runs.clip(1)))
    widths = surrogate_widths(fitted, inputs, parts, validation, error, rare)
    widths += np.nan_to_num(parts.imprecision / variance)[:, None]
    findings = []
    if dependence:
        widths = _under_dependence(widths, np.nan_to_num(error)[:, None], dependence.inflation)
        findings.append(_dependent_columns(dependence, varies))
    sampled = sampling_widths(fitted, inputs) if inputs.empirical else np.zeros_like(widths)
    widths = np.minimum(np.hypot(widths, sampled), 1)
    widest, widest_sampled = (np.where(varies, each[:, : 2 * groups].max(axis=1), 0) for each in (widths, sampled))
    # The first runs may all have missed a tail that the chosen ones then found, so either spread will do.
    implied = parts.variance + validation.rms**2
    ratio = np.where(varies, implied / np.clip(implied, np.minimum(fair, 1), np.maximum(fair, 1)), 1)
    findings += _wild_runs(fitted, validation, chosen, run_names)
    findings += _unseen_regions(fitted, present, varies)
    findings += _rare_variance(fitted, parts, rare[0], widest > WIDEST_TRUSTED / 2)
    findings += judge_fit(
        error, np.maximum(widest, 0.8 * unexplained), widest_sampled, ratio, runs, len(inputs.varying)
    )
    findings += judge_noise(np.where(np.isnan(repeated), _noise_shares(fitted, error, whole), repeated))
    if (scarce := varies & (runs < _FEWEST_TRUSTED)).any():
        findings.append(Finding(scarce, f"Fewer than {_FEWEST_TRUSTED} good runs cannot check a fit. Add runs."))
    findings += _undefined(runs, varies, parts.variance)
    good = present.any(axis=1)
    unseen = unseen_probability(inputs, fitted.x_[good & ~chosen])
    assessment = Assessment(error, widths, findings, len(present), int((~good).sum()), None, unseen, unexplained)
    return assessment, np.where(present, fitted.scaling_.restore(validation.predicted), np.nan)


def _fair_variance(fitted: Estimator, chosen: BoolArray) -> FloatArray:
    """Of the standardised outputs, among the runs that are a sample of the inputs."""
    if not chosen.any() or chosen.all():
        return np.ones(fitted.y_.shape[1])
    variance = np.ma.masked_invalid(fitted.scaling_.standardise(fitted.y_[~chosen])).var(axis=0).filled(1)
    return np.maximum(variance, 1e-12)


def _noise_of_repeats(fitted: Estimator) -> FloatArray:
    """The variance of the standardised outputs among copies of a row; NaN where too few copies differ to tell."""
    y, copy_of = fitted.scaling_.standardise(fitted.y_), distinct_rows(fitted.x_)[1]
    if copy_of.max() + 1 == len(y):
        return np.full(y.shape[1], np.nan)
    copies = pd.DataFrame(y).groupby(copy_of)
    freedom = (copies.count() - 1).clip(lower=0)
    pooled = ((copies.var() * freedom).sum() / freedom.sum()).to_numpy()
    return np.where(freedom.sum() >= _FEWEST_REPEATS, pooled, np.nan)


def _rare_variance(fitted: Estimator, parts: Decomposition, rare: FloatArray, wide: BoolArray) -> list[Finding]:
    peaked, endless = rare > 0.5, np.zeros(len(rare), bool)
    for expansion in (each for each in fitted.expansions_ if peaked[each.columns].any()):
        endless[expansion.columns] = has_no_variance(expansion, fitted.inputs_, parts.variance[expansion.columns])
    findings = [
        Finding(
            endless,
            "The variance keeps growing in the inputs' farthest tails, as where a divisor can come near 0, so it may "
            "not exist. Narrow that input, or analyse the output's logarithm.",
        ),
        Finding(
            peaked & wide & ~endless,
            "Too few runs carry the variance: most of it lies in extremes that are rarer than one run. Add runs, or "
            "analyse the output's logarithm.",
        ),
    ]
    return [finding for finding in findings if finding.outputs.any()]


def _under_dependence(widths: FloatArray, error: FloatArray, inflation: float) -> FloatArray:
    """Where one column all but fixes another, even an exact fit cannot tell which of them acts."""
    return (widths + error / 4) * np.sqrt(inflation) + ((inflation - 1) / _HOPELESS_INFLATION) ** 2


def _dependent_columns(dependence: Dependence, varies: BoolArray) -> Finding:
    sentence = (
        f"The columns {', '.join(map(repr, dependence.names[:10]))} are dependent in the data. The indices are for "
        "independent inputs, so the surrogate extrapolates and the intervals are wider. Add runs that vary them apart."
    )
    return Finding(varies, sentence, damning=dependence.inflation > _HOPELESS_INFLATION)


def _wild_runs(fitted: Estimator, validation: Validation, chosen: BoolArray, run_names: np.ndarray) -> list[Finding]:
    squares = np.nan_to_num(validation.residuals**2)
    worst = squares.argmax(axis=0)
    findings: list[Finding] = []
    for output in np.argsort(-squares.max(axis=0))[:_OUTPUTS_SEARCHED_FOR_WILD_RUNS]:
        if findings and findings[0].outputs[output]:
            continue
        if (found := wild_run(fitted, validation, chosen, output)) is not None:
            run, on_a_peak = found
            sentence = f"Run {run_names[run]}, with the value {fitted.y_[run, output]:.6g}, " + (
                "lies on a peak that too few runs have seen. Add runs, or analyse the output's logarithm."
                if on_a_peak
                else "is a wild outlier: without it the error falls tenfold. It was kept. If it is faulty, leave it "
                "out. If not, it has found a region that needs more runs."
            )
            concerned = (worst == run) & (squares[run] > squares.sum(axis=0) / 5)
            findings.append(Finding(concerned | (np.arange(len(worst)) == output), sentence))
    return findings


def _unseen_regions(fitted: Estimator, present: BoolArray, varies: BoolArray) -> list[Finding]:
    patterns = [np.flatnonzero(varies)[members].tolist() for members in same_gaps(present[:, varies])]
    concerned: dict[str, list[int]] = {}
    found: list[str] = []
    for rank, members in enumerate(sorted(patterns, key=lambda members: present[:, members[0]].sum())):
        good = present[:, members[0]]
        # Among very many patterns of gaps, some are searched and speak for the next.
        if rank % (1 + len(patterns) // _PATTERNS_SEARCHED) == 0:
            region = failing_region(fitted.inputs_, fitted.x_, ~good)
            found = [region] if region else blind_spots(fitted.inputs_, fitted.x_ if good.all() else fitted.x_[good])
        for sentence in found:
            concerned.setdefault(sentence, []).extend(members)
    return [Finding(np.isin(np.arange(len(varies)), members), sentence) for sentence, members in concerned.items()]


def _noise_shares(fitted: Estimator, error: FloatArray, whole: FloatArray) -> FloatArray:
    """The squared error, where noise and not a shortage of runs accounts for much of it."""
    squared = np.nan_to_num(error) ** 2
    if not isinstance(fitted, AdaptiveFeatures):
        return np.where(squared > 0.01, np.minimum(squared, 1), 0)
    noise = np.zeros(len(error))
    for latent in fitted.latents_:
        noise[latent.columns] = latent.posterior.scale * latent.posterior.noise
        if latent.warp:
            y = fitted.scaling_.standardise(fitted.y_)[:, latent.columns]
            noise[latent.columns] *= np.nanmean((latent.warp.rate * (y - latent.warp.origin)) ** 2)
    return np.where(noise / whole > squared / 3, np.minimum(np.fmin(noise / whole, squared), 1), 0)


def _undefined(runs: np.ndarray, varies: BoolArray, variance: FloatArray) -> list[Finding]:
    findings = [
        Finding(runs == 0, "No run gave a value, so the indices are undefined. Check how this output is read."),
        Finding(
            ~varies & (runs > 0),
            "The output is constant, up to rounding, in every run, so its indices are undefined (NaN)."
            + ("" if varies.any() else " If it should vary, check that the model uses its inputs."),
            damning=not varies.any(),
        ),
        Finding(
            varies & ~(variance > 0),
            "No input explains any of the variance, so the indices are undefined (NaN). Add runs.",
        ),
    ]
    return [finding for finding in findings if finding.outputs.any()]
