"""The checks on a fit that need no indices, under the inputs that are asked about: its own, or those of a what-if."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.assessment import Checks
from surrogate.assessment.belief import Belief, Calibrated
from surrogate.assessment.calibration import central_share
from surrogate.assessment.coverage import Coverage
from surrogate.assessment.cross_validation import Validation, cross_validate
from surrogate.assessment.dependence import Dependence, dependence_of
from surrogate.assessment.levels import are_stepped, tied_values
from surrogate.assessment.noise import noise_growth, noise_laws, noise_profile
from surrogate.assessment.noise_law import NoiseLaw
from surrogate.assessment.outliers import judge_outliers
from surrogate.assessment.series import interpolation_error
from surrogate.assessment.surprises import surprising_extremes
from surrogate.assessment.verdict import Finding, judge_undefined
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points

_POINTS, _VARIANCE_POINTS = 256, 1024
_LEAST_RATIO = 0.25  # of the mean squared error: no part of the range is taken for far easier than the whole


@dataclass(frozen=True, eq=False)
class Checking:
    """The estimator must still hold its runs."""

    fitted: Calibrated
    inputs: Inputs
    known: Checks | None = None  # under any inputs; what does not depend on those is not found again
    known_variance: FloatArray | None = None  # (m,) of the surrogate under these inputs, if its indices have given it

    @cached_property
    def varies(self) -> BoolArray:
        return self.fitted.scaling_.scale > 0

    @cached_property
    def as_fitted(self) -> bool:
        return self.inputs.same_as(self.fitted.basis_)

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(self.fitted.runs_, self.fitted.inputs_, self.inputs)

    @cached_property
    def dependence(self) -> Dependence | None:
        """Among the rows that the user brought, where neither the declared inputs nor these have it."""
        runs = self.fitted.runs_
        found = dependence_of(runs)
        return found if found is None or self.as_fitted else dependence_of(replace(runs, inputs=self.inputs))

    @cached_property
    def validation(self) -> Validation:
        if self.as_fitted:
            return self._at_runs
        return _scaled(self._at_runs, self.fitted, self.inputs, self._variance, self._of_the_fit.noise_laws)

    @cached_property
    def checks(self) -> Checks:
        gaps = [*self._judge_dependence(), *self.coverage.findings(self.varies)]
        return replace(
            Checks(**self._of_the_fit.checked),
            error=self.validation.error,
            shown_noise=self.validation.shown_noise,
            most_noise=self.validation.noise_ends[1],
            gaps=[each for each in gaps if each.outputs.any()],
            unseen=self.coverage.unseen,
            unseen_tail=self.coverage.unseen_tail,
            ended_share=self.coverage.ended_share,
        )

    @cached_property
    def _variance(self) -> FloatArray:
        if self.known_variance is not None:
            return self.known_variance
        belief = Belief(self.fitted, self.inputs, np.arange(len(self.varies)))
        return belief.mean(sobol_points(self.inputs, self.fitted.seed_, 0, _VARIANCE_POINTS)).var(axis=0)

    @cached_property
    def _at_runs(self) -> Validation:
        return cross_validate(self.fitted, self._variance if self.as_fitted else np.nan)

    @cached_property
    def _of_the_fit(self) -> Checks:
        """Those that are the same under any inputs."""
        if self.known:
            return self.known
        fitted, runs, scaling, at_runs = self.fitted, self.fitted.runs_, self.fitted.scaling_, self._at_runs
        faults = [*judge_outliers(fitted, at_runs), *judge_undefined(runs.present.sum(axis=0), self.varies)]
        stepped = are_stepped(fitted, at_runs)
        laws = noise_laws(fitted, at_runs, stepped)
        return Checks(
            error=at_runs.error,
            runs=len(runs),
            failed=int(np.sum(~runs.good)),
            output_names=runs.output_names,
            central_share=central_share(runs),
            blocks=runs.blocks,
            faults=[each for each in faults if each.outputs.any()],
            noise=noise_profile(at_runs, ~runs.adaptive, runs.stochastic),
            noise_laws=laws,
            stepped=stepped,
            extremes=scaling.standardise(np.array([np.fmin.reduce(runs.y), np.fmax.reduce(runs.y)])),
            surprises=surprising_extremes(fitted),
            ties=tied_values(fitted, stepped, laws),
            interpolation_error=interpolation_error(runs, scaling),
        )

    def _judge_dependence(self) -> list[Finding]:
        if (dependence := self.dependence) is None:
            return []
        validation = self.validation
        variances = [self._variance + validation.noise * validation.whole, validation.sample_variance]
        warning = dependence.warning(self.fitted.runs_.output_names, self.fitted.scaling_.scale * np.sqrt(variances))
        return [Finding(self.varies, warning, dependence.hopelessness > 1)]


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
