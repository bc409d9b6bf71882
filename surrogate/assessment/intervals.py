"""From a fit's error and the checks on its runs to the intervals of its indices, and their verdict."""

import numpy as np

from surrogate.assessment.checks import Checks
from surrogate.assessment.coverage import Coverage
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.dependence import Dependence
from surrogate.assessment.error_budget import error_budget
from surrogate.assessment.estimates import IndexEstimates
from surrogate.assessment.noise import judge_noisy
from surrogate.assessment.sample_error import SampleCheck
from surrogate.assessment.seed import with_seed
from surrogate.assessment.series import judge_interpolation
from surrogate.assessment.tails import judge_tails, rare_shares
from surrogate.assessment.verdict import WIDEST_TRUSTED, concerned, judge_constant, judge_fit, judge_variance
from surrogate.fit import Fit
from surrogate.posterior.indices import Route


def estimate_indices(
    fit: Fit,
    route: Route,
    validation: Validation,
    checks: Checks,
    coverage: Coverage,
    samples: SampleCheck,
    dependence: Dependence | None,
) -> IndexEstimates:
    """All but the fit are under the inputs that are asked about."""
    inputs, parts, varies, error = route.inputs, route.parts, fit.scaling.scale > 0, np.nan_to_num(validation.error)
    rare, unreached = rare_shares(fit, route)
    budget, sampled = error_budget(fit, route, validation, checks, unreached), samples.widths(parts)
    widths = budget.widths()
    if dependence:
        widths = widths.map(
            lambda width: (width + error / 4) * np.sqrt(dependence.inflation) + dependence.hopelessness**2
        )
    widths = widths.map(lambda width: np.minimum(width, 1))
    whole, below, above = with_seed(parts, *budget.margins(widths), validation, inputs)
    below, above = (each.map(np.hypot, sampled) for each in (below, above._replace(second=widths.second)))

    # The verdict goes by shares of the whole variance, which holds a seed's noise.
    share = np.nan_to_num(whole.share(parts.variance), nan=1)
    of_seed = np.where(whole.total > parts.total, below.total, 0).max(axis=1)
    widest = varies * np.maximum(
        widths.map(lambda own, added: np.hypot(share * own, added), sampled).largest(), of_seed
    )
    of_the_fit = judge_fit(
        validation.net_error * np.sqrt(share),
        widest,
        varies * sampled.largest(),
        share * budget.unexplained(),
        fit.runs.present.sum(axis=0),
        len(fit.basis.varying),
        coverage.advice(1),
        with_noise=error,
    )
    coarse = judge_interpolation(checks.interpolation_error, parts)
    # More runs would not help where the runs' own steps are too coarse.
    of_the_fit = [each._replace(outputs=each.outputs & ~coarse.outputs) for each in of_the_fit]
    findings = [
        *judge_tails(fit, inputs, rare, np.minimum(error, validation.net_error), widest > WIDEST_TRUSTED / 2),
        coarse,
        *of_the_fit,
        *judge_noisy(validation, fit.runs, concerned(of_the_fit, fit.outputs)),
        judge_variance(varies, whole.variance),
    ]
    constant = judge_constant(varies, whole.variance + validation.rms**2)
    findings = [each._replace(outputs=each.outputs & ~constant.outputs) for each in findings]
    findings = [*checks.faults, *checks.gaps, constant, *findings]
    return IndexEstimates(whole, below, above, [each for each in findings if each.outputs.any()], budget=budget)
