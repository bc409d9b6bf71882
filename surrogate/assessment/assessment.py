"""How far a fit can be trusted under some inputs: its own, or those of a what-if. Nothing is found until it is read."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.checks import Checks, check_fit
from surrogate.assessment.coverage import Coverage
from surrogate.assessment.cross_validation import Validation, cross_validate
from surrogate.assessment.dependence import Dependence, dependence_of
from surrogate.assessment.derived import judge_without_value
from surrogate.assessment.estimates import IndexEstimates
from surrogate.assessment.intervals import estimate_indices
from surrogate.assessment.large_fields import checks_of_all, estimates_of_all
from surrogate.assessment.other_inputs import judge_other_inputs, validation_under
from surrogate.assessment.sample_error import SampleCheck
from surrogate.assessment.verdict import Finding
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
from surrogate.posterior.indices import Route, indices
from surrogate.posterior.representatives import Representatives
from surrogate.runs.layout import Block

_VARIANCE_POINTS = 1024
_NEVER_CHECKED = "This surrogate was saved without a check of these indices. Call sobol_indices on it before saving it."
_NO_RUNS = (
    "These are other inputs than the surrogate was fitted under, and a saved one holds no runs to check them against. "
    "Ask the result of its study instead."
)


def assess(fit: Fit, inputs: Inputs | None = None, own: "Assessment | None" = None) -> "Assessment":
    """inputs: by default the fit's. own: for others, the assessment under the fit's, whose findings carry over."""
    kind = _OfLargeField if fit.representatives else Assessment if len(fit.runs) else _WithoutRuns
    return kind(fit, inputs or fit.inputs, own)


class Assessment:
    """`checks` serve every question, and `estimates` the indices."""

    def __init__(self, fit: Fit, inputs: Inputs, own: "Assessment | None") -> None:
        self.fit, self.inputs, self._own = fit, inputs, own

    @property
    def own(self) -> "Assessment":
        """Under the inputs of the fit."""
        return self._own or self

    def knowing(self, checks: Checks, estimates: IndexEstimates) -> Self:
        """With what was found before, as in a saved surrogate."""
        self.checks, self.estimates = checks, estimates
        return self

    def under(self, inputs: Inputs) -> "Assessment":
        for known in (self, self.own):
            if inputs.same_as(known.inputs) and [*inputs.groups.values()] == [*known.inputs.groups.values()]:
                renamed = copy(known)
                renamed.inputs = inputs
                return renamed
        return assess(self.fit, inputs, self.own)

    def only(self, columns: IntArray, block: Block | None = None) -> "Assessment":
        """Of these outputs. block: the series or field that they are."""
        return _OfPart(self, columns, block)

    @cached_property
    def route(self) -> Route:
        return indices(self.fit.continued, self.inputs)

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(self.fit.runs, self.fit.inputs, self.inputs)

    @cached_property
    def samples(self) -> SampleCheck:
        return SampleCheck(self.fit, self.inputs, self.validation.noise * self.validation.whole)

    @cached_property
    def dependence(self) -> Dependence | None:
        """Among the rows that the user brought, where neither the declared inputs nor these have it."""
        found = dependence_of(self.fit.runs)
        return (
            found if found is None or self.is_as_fitted else dependence_of(replace(self.fit.runs, inputs=self.inputs))
        )

    @property
    def is_as_fitted(self) -> bool:
        return self.inputs.same_as(self.fit.basis)

    @cached_property
    def validation(self) -> Validation:
        if self.is_as_fitted:
            return self._at_runs
        return validation_under(self.inputs, self.fit, self._at_runs, self._variance, self._of_the_fit.noise_laws)

    @cached_property
    def _variance(self) -> FloatArray:
        """(m,) of the surrogate. Indices that are sampled would cost far more than this needs."""
        if self.fit.continued.is_fitted_for(self.inputs) and not self.fit.mapped:
            return self.route.parts.variance
        return self.fit.mean(sobol_points(self.inputs, self.fit.seed, 0, _VARIANCE_POINTS)).var(axis=0)

    @cached_property
    def _at_runs(self) -> Validation:
        return cross_validate(self.fit, self._variance if self.is_as_fitted else np.nan)

    @cached_property
    def _of_the_fit(self) -> Checks:
        return self._own.checks if self._own else check_fit(self.fit, self._at_runs)

    @cached_property
    def checks(self) -> Checks:
        fit, validation, coverage, varies = self.fit, self.validation, self.coverage, self.fit.scaling.scale > 0
        gaps = [*coverage.findings(varies), *self.samples.findings()]
        if fit.mapped:
            gaps.append(judge_without_value(fit, self.inputs))
        if not self.is_as_fitted:
            gaps.append(judge_other_inputs(self.inputs, fit, validation))
        if dependence := self.dependence:
            variances = [self._variance + validation.noise * validation.whole, validation.sample_variance]
            warning = dependence.warning(fit.runs.output_names, fit.scaling.scale * np.sqrt(variances))
            gaps.insert(0, Finding(varies, warning, dependence.hopelessness > 1))
        return replace(
            self._of_the_fit,
            error=validation.error,
            shown_noise=validation.shown_noise,
            most_noise=validation.noise_ends[1],
            gaps=[each for each in gaps if each.outputs.any()],
            relevant_share=coverage.relevant_share,
            unseen=coverage.unseen,
            unseen_tail=coverage.unseen_tail,
            ended_share=coverage.ended_share,
        )

    @cached_property
    def estimates(self) -> IndexEstimates:
        return estimate_indices(
            self.fit, self.route, self.validation, self.checks, self.coverage, self.samples, self.dependence
        )


class _OfPart(Assessment):
    def __init__(self, whole: Assessment, columns: IntArray, block: Block | None) -> None:
        own = None if whole.own is whole else whole.own.only(columns, block)
        super().__init__(own.fit if own else whole.fit.only(columns, block), whole.inputs, own)
        self._whole, self._columns = whole, columns

    @cached_property
    def checks(self) -> Checks:
        """Those of a what-if are found for these outputs alone, so that one question does not wait for all."""
        if self._own:
            return assess(self.fit, self.inputs, self._own).checks
        return self._whole.checks.only(self._columns)

    @cached_property
    def estimates(self) -> IndexEstimates:
        return self._whole.estimates.only(self._columns)


class _OfLargeField(Assessment):
    """Its representatives are assessed, and stand for the other points."""

    @cached_property
    def _chosen(self) -> tuple[Representatives, Assessment]:
        few = self.fit.representatives
        assert few is not None
        return few, assess(self.fit.only(few.chosen), self.inputs, self._own and self._own.only(few.chosen))

    @cached_property
    def checks(self) -> Checks:
        few, chosen = self._chosen
        return checks_of_all(self.fit, few, chosen.checks, self.coverage)

    @cached_property
    def estimates(self) -> IndexEstimates:
        few, chosen = self._chosen
        return estimates_of_all(self.fit, few, chosen.estimates, chosen.checks, self.checks)


class _WithoutRuns(Assessment):
    """Of a saved surrogate, under inputs for which nothing was saved. Its intervals hold everything."""

    @cached_property
    def checks(self) -> Checks:
        known = self._own.checks if self._own else Checks.unknown(self.fit.outputs)
        reason = _NEVER_CHECKED if self.inputs.same_as(self.fit.inputs) else _NO_RUNS
        return replace(
            known, gaps=[Finding(np.ones(self.fit.outputs, bool), reason)], unseen=np.nan, unseen_tail=np.nan
        )

    @cached_property
    def estimates(self) -> IndexEstimates:
        everything = self.route.parts.indices().map(np.ones_like)
        return IndexEstimates(self.route.parts, everything, everything, [*self.checks.gaps, *self.checks.faults])
