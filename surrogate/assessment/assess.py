"""All the checks on a fit, under the inputs that are asked about: its own, or those of a what-if."""

from dataclasses import replace
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.belief import Belief, Calibrated
from surrogate.assessment.coverage import Coverage
from surrogate.assessment.cross_validation import Validation, cross_validate
from surrogate.assessment.dependence import HOPELESS_INFLATION, dependence_of
from surrogate.assessment.intervals import find_doubts
from surrogate.assessment.levels import are_stepped, tied_values
from surrogate.assessment.noise import judge_noisy, noise_growth, noise_laws, noise_profile
from surrogate.assessment.noise_law import NoiseLaw
from surrogate.assessment.outliers import judge_outliers
from surrogate.assessment.reading import read_under
from surrogate.assessment.sample_error import judge_samples
from surrogate.assessment.seed import with_seed
from surrogate.assessment.series import interpolation_error, judge_interpolation
from surrogate.assessment.tails import judge_tails, rare_shares
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding, judge_fit, judge_undefined, judge_variance
from surrogate.assessment.widening import widened
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
from surrogate.runs.runs import default_output_names
from surrogate.sensitivity.decomposition import Indices

_POINTS = 256
_LEAST_RATIO = 0.25  # of the mean squared error: no part of the range is taken for far easier than the whole
NO_RUNS = (
    "These are other inputs than the surrogate was fitted under, and a saved one holds no runs to check them against. "
    "Ask the result of its study instead."
)


def assess(fitted: Calibrated, inputs: Inputs, known: Assessment | None = None) -> Assessment:
    """The estimator must still hold its runs. known: its assessment under any inputs, which spares finding outliers."""
    if few := fitted.representatives():
        return widened(fitted, inputs, assess(fitted.only(few.chosen), inputs, known and known.only(few.chosen)), few)
    runs, scaling = fitted.runs_, fitted.scaling_
    counts, varies, y = runs.present.sum(axis=0), scaling.scale > 0, scaling.standardise(runs.y)
    view, coverage = read_under(fitted, inputs), Coverage(runs, fitted.inputs_, inputs)
    parts = view.posterior_.decompose(inputs)
    as_fitted = inputs.same_as(fitted.basis_)
    at_runs = cross_validate(fitted, parts.variance if as_fitted else np.nan)
    stepped = are_stepped(fitted, at_runs)
    laws = noise_laws(fitted, at_runs, stepped)
    validation = at_runs if as_fitted else _scaled(at_runs, fitted, inputs, parts.variance, laws)
    error, rare = np.nan_to_num(validation.error), rare_shares(view.posterior_, inputs, parts, y, fitted.seed_)

    doubts = find_doubts(view, parts, validation, rare)
    sampled, gaps = judge_samples(fitted, inputs, validation.noise * validation.whole)
    widths = doubts.widths()
    if dependence := dependence_of(replace(runs, inputs=inputs)):
        # Where one column all but fixes another, even an exact fit cannot tell which of them acts.
        hopeless = (dependence.inflation - 1) / HOPELESS_INFLATION
        widths = widths.map(lambda width: (width + error / 4) * np.sqrt(dependence.inflation) + hopeless**2)
        variances = [parts.variance + validation.noise * validation.whole, validation.sample_variance]
        warning = dependence.warning(runs.output_names, scaling.scale * np.sqrt(variances))
        gaps.append(Finding(varies, warning, hopeless > 1))
    gaps += coverage.findings(varies)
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
        _variance_ratio(parts.variance, validation, varies & as_fitted & coverage.is_sample),
        counts,
        len(fitted.basis_.varying),
        coverage.advice(1),
        with_noise=error,
    )
    coarse = judge_interpolation(interpolation_error(runs, scaling), parts)
    fit = [each._replace(outputs=each.outputs & ~coarse.outputs) for each in fit]  # more runs would not help there
    faults = known.faults if known else [*judge_outliers(fitted, at_runs), *judge_undefined(counts, varies)]
    findings = [
        *faults,
        *gaps,
        *judge_tails(fitted, inputs, rare[0], widest > WIDEST_TRUSTED / 2),
        coarse,
        *fit,
        *judge_noisy(validation, runs, np.any([each.outputs for each in fit], axis=0)),
        judge_variance(varies, whole.variance),
    ]
    return Assessment(
        parts=whole,
        below=below,
        above=above,
        error=validation.error,
        findings=[each for each in findings if each.outputs.any()],
        runs=len(runs),
        failed=int(np.sum(~runs.good)),
        output_names=runs.output_names,
        unseen=coverage.unseen,
        unseen_tail=coverage.unseen_tail,
        doubts=doubts,
        blocks=runs.blocks,
        interpolation_error=interpolation_error(runs, scaling),
        ended_share=runs.ended_share,
        faults=[each for each in faults if each.outputs.any()],
        gaps=[each for each in gaps if each.outputs.any()],
        shown_noise=validation.shown_noise,
        most_noise=validation.noise_ends[1],
        noise=noise_profile(at_runs, ~runs.adaptive, runs.stochastic),
        noise_laws=laws,
        stepped=stepped,
        extremes=np.array([np.fmin.reduce(y), np.fmax.reduce(y)]),
        ties=tied_values(fitted, stepped, laws),
    )


def _variance_ratio(variance: FloatArray, validation: Validation, comparable: BoolArray) -> FloatArray:
    """The surrogate's variance over that of the runs, for the outputs of which they are a sample; otherwise 1."""
    # The first runs may all have missed a tail that the adaptive ones then found, so either spread will do.
    implied, sample = variance + validation.rms**2, validation.sample_variance
    return np.where(comparable, implied / np.clip(implied, np.minimum(sample, 1), np.maximum(sample, 1)), 1)


def _scaled(
    before: Validation, fitted: Calibrated, inputs: Inputs, variance: FloatArray, laws: tuple[NoiseLaw | None, ...]
) -> Validation:
    """The posterior says how much harder the new inputs are to predict than the old, and how much noisier."""
    belief, points = (
        Belief(fitted, inputs, np.arange(len(variance))),
        [sobol_points(each, fitted.seed_, 0, _POINTS) for each in (fitted.basis_, inputs)],
    )
    old, new = (belief.variance(x).mean(axis=0) for x in points)
    louder, louder_sd = noise_growth(belief, laws, *points)
    harder, noise = np.maximum(new / (old + 1e-300), _LEAST_RATIO), before.noise * before.whole * louder
    # The posterior's variance holds the noise too, so all that it gains belongs to the rest.
    lack = before.most_lack * before.whole * np.minimum(harder, 1) + before.rms**2 * np.maximum(harder - 1, 0)
    squares = np.where(np.isnan(before.shown_noise), lack, noise + lack)
    whole = variance + squares + 1e-300
    noise = np.minimum(noise, squares) / whole
    return replace(
        before,
        rms=np.sqrt(squares),
        whole=whole,
        error=np.sqrt(squares / whole) + 0 * before.error,
        shown_noise=noise + 0 * before.shown_noise,
        noise=noise,
        noise_sd=np.hypot(before.noise_sd * before.whole / whole * louder, noise * louder_sd),
        most_lack=lack / whole,
    )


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
