"""A fit's indices, intervals and verdict, under the inputs that are asked about: its own, or those of a what-if."""

from dataclasses import replace
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assessment import Assessment, Checks
from surrogate.assessment.belief import Calibrated
from surrogate.assessment.checking import Checking
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.intervals import find_doubts
from surrogate.assessment.noise import judge_noisy
from surrogate.assessment.reading import read_under
from surrogate.assessment.sample_error import judge_samples
from surrogate.assessment.seed import with_seed
from surrogate.assessment.series import interpolation_error, judge_interpolation
from surrogate.assessment.tails import judge_tails, rare_shares
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding, judge_fit, judge_variance
from surrogate.assessment.widening import widened
from surrogate.inputs import Inputs
from surrogate.runs.runs import default_output_names
from surrogate.sensitivity.decomposition import Indices

NO_RUNS = (
    "These are other inputs than the surrogate was fitted under, and a saved one holds no runs to check them against. "
    "Ask the result of its study instead."
)


def assess(fitted: Calibrated, inputs: Inputs, known: Checks | None = None) -> Assessment:
    """The estimator must still hold its runs. known: its checks under any inputs."""
    if few := fitted.representatives():
        return widened(fitted, inputs, assess(fitted.only(few.chosen), inputs, known and known.only(few.chosen)), few)
    runs, scaling, view = fitted.runs_, fitted.scaling_, read_under(fitted, inputs)
    parts = view.posterior_.decompose(inputs)
    checking = Checking(fitted, inputs, known, parts.variance)
    checks, validation, varies = checking.checks, checking.validation, checking.varies
    error = np.nan_to_num(validation.error)
    rare = rare_shares(view.posterior_, inputs, parts, scaling.standardise(runs.y), fitted.seed_)

    doubts = find_doubts(view, parts, validation, rare)
    sampled, misshapen = judge_samples(fitted, inputs, validation.noise * validation.whole)
    widths = doubts.widths()
    if dependence := checking.dependence:
        factor, added = np.sqrt(dependence.inflation), dependence.hopelessness**2
        widths = widths.map(lambda width: (width + error / 4) * factor + added)
    widths = widths.map(lambda width: np.minimum(width, 1))
    whole, below, above = with_seed(parts, *doubts.margins(widths), validation, inputs)
    below, above = (each.map(np.hypot, sampled) for each in (below, above._replace(second=widths.second)))

    # The verdict goes by shares of the whole variance, which holds a seed's noise.
    share = np.nan_to_num(whole.share(parts.variance), nan=1)
    of_seed = np.where(whole.total > parts.total, below.total, 0).max(axis=1)
    widest = varies * np.maximum(
        widths.map(lambda own, added: np.hypot(share * own, added), sampled).largest(), of_seed
    )
    fit = judge_fit(
        validation.net_error * np.sqrt(share),
        widest,
        varies * sampled.largest(),
        share * doubts.unexplained(),
        _variance_ratio(parts.variance, validation, varies & checking.as_fitted & checking.coverage.is_sample),
        runs.present.sum(axis=0),
        len(fitted.basis_.varying),
        checking.coverage.advice(1),
        with_noise=error,
    )
    coarse = judge_interpolation(interpolation_error(runs, scaling), parts)
    fit = [each._replace(outputs=each.outputs & ~coarse.outputs) for each in fit]  # more runs would not help there
    gaps = [*checks.gaps, *(each for each in misshapen if each.outputs.any())]
    findings = [
        *checks.faults,
        *gaps,
        *judge_tails(fitted, inputs, rare[0], widest > WIDEST_TRUSTED / 2),
        coarse,
        *fit,
        *judge_noisy(validation, runs, np.any([each.outputs for each in fit], axis=0)),
        judge_variance(varies, whole.variance),
    ]
    return Assessment(
        **replace(checks, gaps=gaps).checked,
        parts=whole,
        below=below,
        above=above,
        findings=[each for each in findings if each.outputs.any()],
        doubts=doubts,
    )


def _variance_ratio(variance: FloatArray, validation: Validation, comparable: BoolArray) -> FloatArray:
    """The surrogate's variance over that of the runs, for the outputs of which they are a sample; otherwise 1."""
    # The first runs may all have missed a tail that the adaptive ones then found, so either spread will do.
    implied, sample = variance + validation.rms**2, validation.sample_variance
    return np.where(comparable, implied / np.clip(implied, np.minimum(sample, 1), np.maximum(sample, 1)), 1)


def unchecked(fitted: Calibrated, known: Assessment | None, inputs: Inputs, reason: str) -> Assessment:
    """Indices whose intervals hold everything."""
    if few := fitted.representatives():
        wide = widened(
            fitted, inputs, unchecked(fitted.only(few.chosen), known and known.only(few.chosen), inputs, reason), few
        )
        names = known.output_names if known else default_output_names(len(wide.error), True)
        return replace(wide, output_names=names, blocks=known.blocks if known else ())
    outputs = fitted.posterior_.outputs
    whole, finding = (
        Indices.zeros(outputs, len(inputs.groups)).map(np.ones_like),
        Finding(np.ones(outputs, bool), reason),
    )
    changes: dict[str, Any] = {
        "parts": read_under(fitted, inputs).posterior_.decompose(inputs),
        "below": whole,
        "above": whole,
        "representatives": None,
        "represented": None,
    }
    if known:
        unknown: dict[str, Any] = {"unseen": np.nan, "unseen_tail": np.nan}
        return replace(known, **changes, findings=[finding, *known.findings], gaps=[finding], **unknown)
    names = default_output_names(outputs, fitted.several_)
    return Assessment(
        **changes, findings=[finding], error=np.full(outputs, np.nan), runs=0, failed=0, output_names=names
    )


def held_out_predictions(fitted: Calibrated) -> FloatArray:
    return np.where(fitted.runs_.present, fitted.restore(fitted.held_out()[0]), np.nan)
