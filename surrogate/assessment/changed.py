"""How far a fit can be trusted under other distributions than it was made for."""

from dataclasses import replace
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assess import Assessment, assess, judged_widths
from surrogate.assessment.belief import Belief, Calibrated
from surrogate.assessment.coverage import judge_coverage
from surrogate.assessment.cross_validation import Validation, cross_validate
from surrogate.assessment.dependence import dependence_of
from surrogate.assessment.failures import failing_window
from surrogate.assessment.intervals import find_doubts
from surrogate.assessment.reading import read_under
from surrogate.assessment.seed import with_seed
from surrogate.assessment.tails import rare_shares
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding, judge_fit, judge_undefined
from surrogate.assessment.widening import widened
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.design import sobol_points
from surrogate.runs.runs import Runs, default_output_names
from surrogate.sensitivity.decomposition import Indices

_POINTS = 256
_LEAST_RATIO = 0.25  # of the mean squared error: no part of the range is taken for far easier than the whole
_PAST_THE_RUNS = 0.15  # of the old sd: so near a run, a trend can be believed
# Of a new distribution, what may lie beyond the runs; and beyond the old range, where the model may well change.
_MOST_BEYOND_RUNS, _MOST_BEYOND_RANGE = 0.1, 0.01
_CLEAR_OF_FAILURES = 0.002
_BATCH = 16
NO_RUNS = (
    "These are other inputs than the surrogate was fitted under, and a saved one holds no runs to check them against. "
    "Ask the result of its study instead."
)


def assess_fit(fitted: Calibrated) -> Assessment:
    """Under the inputs that the user declared."""
    if few := fitted.representatives():
        return widened(fitted, assess_fit(fitted.only(few.chosen)), few)
    known = assess(fitted, dependence_of(fitted.runs_))
    return known if fitted.basis_ is fitted.inputs_ else assess_change(fitted, known, fitted.inputs_)


def assess_change(fitted: Calibrated, known: Assessment, inputs: Inputs) -> Assessment:
    """known: its assessment under any inputs. The estimator must still hold its runs."""
    if few := fitted.representatives():
        return widened(fitted, assess_change(fitted.only(few.chosen), known.only(few.chosen), inputs), few)
    runs, own, varies = fitted.runs_, fitted.basis_, fitted.scaling_.scale > 0
    view, counts = read_under(fitted, inputs), runs.present.sum(axis=0)
    parts = view.posterior_.decompose(inputs)
    validation = _scaled(cross_validate(fitted), fitted, inputs, parts.variance)
    y, error = fitted.scaling_.standardise(runs.y), validation.error
    doubts = find_doubts(view, parts, validation, rare_shares(view.posterior_, inputs, parts, y, fitted.seed_))
    widths = doubts.widths()
    if inputs.empirical:  # the rows stand in for the other inputs as unsurely as before
        widths = widths.map(np.hypot, known.below)
    widths = widths.map(lambda width: np.minimum(width, 1))
    whole, below, above = with_seed(parts, *doubts.margins(widths), validation, inputs)

    (widest, unexplained), none = judged_widths(widths, doubts, parts, whole, below), np.zeros(len(varies))
    widest, net_error = (
        varies * widest,
        validation.net_error * np.sqrt(np.nan_to_num(whole.share(parts.variance), nan=1)),
    )
    changed = [j for j, pair in enumerate(zip(own.marginals, inputs.marginals, strict=True)) if pair[0] is not pair[1]]
    more = _more_runs(len(runs) * np.clip((widest.max() / WIDEST_TRUSTED) - 1, 0.25, 1), inputs)
    gaps = [
        *_uncovered(runs, inputs, changed, varies),
        *judge_coverage(_runs_that_matter(runs, inputs, changed), varies),
    ]
    doubted = judge_fit(net_error, widest, none, unexplained, none + 1, counts, len(own.varying))
    wide = np.any([each.outputs for each in doubted], axis=0)
    sentence = f"Under these inputs some index is known only to ±{widest.max():.2g}. {more}"
    findings = [*known.faults, *gaps, Finding(wide, sentence), *judge_undefined(counts, varies, whole.variance)[-1:]]
    return replace(
        known,
        parts=whole,
        below=below,
        above=above._replace(second=widths.second),
        error=error,
        findings=[each for each in findings if each.outputs.any()],
        gaps=gaps,
        representatives=None,
        represented=None,
        unseen=np.nan,
        doubts=doubts,
    )


def _scaled(before: Validation, fitted: Calibrated, inputs: Inputs, variance: FloatArray) -> Validation:
    """The posterior says how much harder the new inputs are to predict than the old, and how much noisier."""
    belief, points = (
        Belief(fitted, inputs, np.arange(len(variance))),
        [sobol_points(each, fitted.seed_, 0, _POINTS) for each in (fitted.basis_, inputs)],
    )
    (old, new), (quiet, loud) = (
        [each(x).mean(axis=0) for x in points] for each in (belief.variance, fitted.noise_shape)
    )
    harder, noise = np.maximum(new / (old + 1e-300), _LEAST_RATIO), before.noise * before.whole * loud / quiet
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
        noise_sd=before.noise_sd * before.whole / whole * loud / quiet,
        most_lack=lack / whole,
    )


def unchecked(fitted: Calibrated, known: Assessment | None, inputs: Inputs, reason: str) -> Assessment:
    """Indices whose intervals hold everything."""
    if few := fitted.representatives():
        wide = widened(
            fitted, unchecked(fitted.only(few.chosen), known and known.only(few.chosen), inputs, reason), few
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
        return replace(known, **changes, findings=[finding, *known.findings], gaps=[finding], unseen=np.nan)
    names = default_output_names(outputs, fitted.several_)
    return Assessment(
        **changes, findings=[finding], error=np.full(outputs, np.nan), runs=0, failed=0, output_names=names
    )


def _more_runs(count: float, inputs: Inputs) -> str:
    needed = _BATCH * int(np.ceil(max(count, 2 * len(inputs.varying)) / _BATCH))
    return f"About {needed} more runs are needed: give the study these inputs, and raise its runs by that many."


def _uncovered(runs: Runs, inputs: Inputs, changed: list[int], varies: BoolArray) -> list[Finding]:
    found = []
    for j in changed:
        old, new, column = runs.inputs.marginals[j], inputs.marginals[j], runs.x[runs.good, j]
        beyond, most = _beyond(old, new, column)
        if beyond > most:
            where = "is at labels that no run has" if new.labels else (
                f"lies beyond the runs, which span {column.min():.4g} to {column.max():.4g}"
            )  # fmt: skip
            # As many as would make the runs as dense there as they are elsewhere.
            more = _more_runs(len(runs) * min(2 * beyond, 1), inputs)
            found.append(Finding(varies, f"{beyond:.0%} of the distribution of {inputs.names[j]!r} {where}. {more}"))
    return found


def _beyond(old: Marginal, new: Marginal, column: FloatArray) -> tuple[float, float]:
    """The new probability that no run reaches, and how much of that may be."""
    if new.labels:
        return float(new.weights @ ~np.isin(new.nodes, column)), 0
    slack = _PAST_THE_RUNS * old.spread
    past_runs, past_range = (
        float(new.weights @ ((new.nodes < low - slack) | (new.nodes > high + slack)))
        for low, high in ((column.min(), column.max()), (old.low, old.high))
    )
    return past_runs, _MOST_BEYOND_RANGE if past_range > _MOST_BEYOND_RANGE else _MOST_BEYOND_RUNS


def _runs_that_matter(runs: Runs, inputs: Inputs, changed: list[int]) -> Runs:
    """For the checks of the design. Failures count only where the new inputs reach them, and holes are judged apart."""
    marginals = tuple(
        replace(each, sample_size=len(runs)) if j in changed else each for j, each in enumerate(runs.inputs.marginals)
    )
    kept = np.ones(len(runs), bool)
    window = failing_window(runs.inputs, runs.x, ~runs.good)
    if window and window.holds(sobol_points(inputs, 0, 0, 4096)).mean() < _CLEAR_OF_FAILURES:
        kept = runs.good | ~window.holds(runs.x)
    return replace(runs, inputs=replace(runs.inputs, marginals=marginals)).rows(kept)
