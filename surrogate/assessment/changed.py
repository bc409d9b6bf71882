"""How far a fit can be trusted under other distributions than it was made for."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assess import Assessment, assess
from surrogate.assessment.belief import Belief, Calibrated
from surrogate.assessment.coverage import judge_coverage
from surrogate.assessment.cross_validation import cross_validate
from surrogate.assessment.dependence import dependence_of
from surrogate.assessment.failures import failing_window
from surrogate.assessment.intervals import find_doubts
from surrogate.assessment.tails import rare_shares
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding, judge_fit, judge_undefined
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.design import sobol_points
from surrogate.posterior.protocol import Traits
from surrogate.runs.runs import Runs, default_output_names
from surrogate.sensitivity import perturbation
from surrogate.sensitivity.decomposition import Decomposition, Indices
from surrogate.sensitivity.expansion import Expansion
from surrogate.sensitivity.projection import Function

_POINTS = 256
_LEAST_RATIO = 0.25  # of the mean squared error: no part of the range is taken for far easier than the whole
_ROW_COST = 4000  # in activations, as the sampled route counts them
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
    known = assess(fitted, dependence_of(fitted.runs_))
    return known if fitted.basis_ is fitted.inputs_ else assess_change(fitted, known, fitted.inputs_)


def assess_change(fitted: Calibrated, known: Assessment, inputs: Inputs) -> Assessment:
    """known: its assessment under any inputs. The estimator must still hold its runs."""
    runs, own, varies = fitted.runs_, fitted.basis_, fitted.scaling_.scale > 0
    belief, counts = Belief(fitted, inputs, np.arange(len(varies))), runs.present.sum(axis=0)
    posterior, before = _Changed(belief), cross_validate(fitted)
    parts = posterior.decompose(inputs)
    # The posterior says how much harder the new points are to predict than the old.
    old, new = (belief.variance(sobol_points(each, fitted.seed_, 0, _POINTS)).mean(axis=0) for each in (own, inputs))
    rms = before.rms * np.sqrt(np.maximum(new / (old + 1e-300), _LEAST_RATIO))
    whole = parts.variance + rms**2 + 1e-300
    error = np.where(varies, rms / np.sqrt(whole), np.nan)
    shown_noise = np.minimum(before.shown_noise * before.whole / whole, error**2)
    validation = replace(before, rms=rms, whole=whole, error=error, shown_noise=shown_noise)
    validation = replace(validation, standardised_error=np.ones(len(varies)))  # the belief is calibrated already

    view = copy(fitted)
    vars(view).update(posterior_=posterior, runs_=replace(runs, inputs=inputs))
    y = fitted.scaling_.standardise(runs.y)
    doubts = find_doubts(view, parts, validation, rare_shares(view.posterior_, inputs, parts, y, fitted.seed_))
    widths = doubts.widths()
    if inputs.empirical:  # the rows stand in for the other inputs as unsurely as before
        widths = widths.map(np.hypot, known.below)
    widths = widths.map(lambda width: np.minimum(width, 1))
    below, above = doubts.margins(widths)

    widest, none = varies * widths.largest(), np.zeros(len(varies))
    changed = [j for j, pair in enumerate(zip(own.marginals, inputs.marginals, strict=True)) if pair[0] is not pair[1]]
    more = _more_runs(len(runs) * np.clip((widest.max() / WIDEST_TRUSTED) - 1, 0.25, 1), inputs)
    gaps = [
        *_uncovered(runs, inputs, changed, varies),
        *judge_coverage(_runs_that_matter(runs, inputs, changed), varies),
    ]
    doubted = judge_fit(np.nan_to_num(error), widest, none, doubts.unexplained(), none + 1, counts, len(own.varying))
    wide = np.any([each.outputs for each in doubted], axis=0)
    sentence = f"Under these inputs some index is known only to ±{widest.max():.2g}. {more}"
    findings = [*known.faults, *gaps, Finding(wide, sentence), *judge_undefined(counts, varies, parts.variance)[-1:]]
    return replace(
        known,
        parts=parts,
        below=below,
        above=above._replace(second=widths.second),
        error=error,
        findings=[each for each in findings if each.outputs.any()],
        gaps=gaps,
        unseen=np.nan,
        doubts=doubts,
    )


def unchecked(fitted: Calibrated, inputs: Inputs, reason: str) -> Assessment:
    """Indices whose intervals hold everything."""
    outputs, known = fitted.posterior_.outputs, fitted.assessment_
    whole, finding = (
        Indices.zeros(outputs, len(inputs.groups)).map(np.ones_like),
        Finding(np.ones(outputs, bool), reason),
    )
    changes: dict[str, Any] = {"parts": fitted.posterior_.decompose(inputs), "below": whole, "above": whole}
    if known:
        return replace(known, **changes, findings=[finding, *known.findings], gaps=[finding], unseen=np.nan)
    names = default_output_names(outputs, fitted.several_)
    return Assessment(
        **changes, findings=[finding], error=np.full(outputs, np.nan), runs=0, failed=0, output_names=names
    )


@dataclass(frozen=True, eq=False)
class _Changed:
    """What the intervals ask of a posterior, where its features are no longer orthonormal, or are out of range."""

    belief: Belief

    def mean(self, x: FloatArray) -> FloatArray:
        return self.belief.mean(x)

    def decompose(self, inputs: Inputs) -> Decomposition:
        fitted, outputs = self.belief.fitted, len(self.belief.columns)
        outside = [
            marginal.weights @ ((marginal.nodes < low) | (marginal.nodes > high))
            for marginal, low, high in zip(inputs.marginals, *fitted.ranges_.ends, strict=True)
        ]
        if max(outside) < 1e-6:
            return fitted.posterior_.decompose(inputs)
        features = _Outputs(inputs.marginals, self.mean, _ROW_COST, outputs)
        return Expansion(features, np.eye(outputs), np.zeros(outputs)).decompose(inputs)

    def main_effects(self, inputs: Inputs, grids: list[FloatArray]) -> Iterator[FloatArray]:
        return self.belief.main_effects(grids)

    def index_spread(self, inputs: Inputs, seed: int) -> Indices:
        width = _ROW_COST + self.belief.count * len(self.belief.columns)
        return perturbation.index_spread(self.belief.functions, inputs, width, seed)

    @property
    def traits(self) -> Traits:
        return self.belief.fitted.posterior_.traits


@dataclass(frozen=True, eq=False)
class _Outputs(Function):
    """A function with several outputs, as that many features."""

    count: int = 1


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
