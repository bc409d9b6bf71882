"""The result for the variance of a stochastic simulator's noise: which inputs drive it."""

from copy import copy
from dataclasses import replace

import numpy as np

from surrogate.assessment.reading import read_under
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding
from surrogate.results.decisions import Decisions
from surrogate.runs.training import Scaling

_SDS = 2.2
_WIDEST = 2 * WIDEST_TRUSTED  # a variance is far harder to learn than a mean, and its indices serve to rank
_EVEN = "The noise is the same everywhere, as far as these runs can tell, so no input drives it."
_UNSHOWN = "The repeats cannot show where the noise is large, so what drives it is not known. Add runs."
_MOST_UNSHOWN = 2.5  # times the noise that has been shown: if there may be more, it may well be uneven


def of_noise(decisions: Decisions) -> Decisions | None:
    """As if the noise's variance were the model's output. None for a model that has shown no noise."""
    known, inputs, fitted = decisions.assessment, decisions.inputs, copy(decisions.fitted)
    if fitted.noise_ is None or known.noise is None:
        return None
    variances = np.mean(known.noise[1] ** 2, axis=0) * fitted.scaling_.scale**2
    fitted.posterior_, fitted.scaling_, fitted.noise_ = fitted.noise_, Scaling(variances, variances), None
    fitted.sd_factors_, fitted.assessment_ = np.ones(len(variances)), None
    fitted.__dict__.pop("runs_", None)
    posterior = read_under(fitted, inputs).posterior_
    parts = posterior.decompose(inputs)
    even, floor = ~(parts.variance > 0), np.nan_to_num(parts.share(parts.imprecision)) + 1 / known.runs
    widths = posterior.index_spread(inputs, fitted.seed_).map(lambda sd: np.minimum(_SDS * sd + floor, 1))
    widest = np.where(even, 0, widths.largest())
    sentence = f"Some index of the noise is known only to ±{widest.max():.2g}. Add runs: try {2 * known.runs} in all."
    shown = np.zeros(len(even), bool)
    if known.shown_noise is not None and known.most_noise is not None:
        shown = known.most_noise <= _MOST_UNSHOWN * known.shown_noise
    findings = [
        *known.unsound,
        Finding(widest > _WIDEST, sentence),
        Finding(even & shown, _EVEN, fatal=bool(even.all())),
        Finding(even & ~shown, _UNSHOWN),
    ]
    assessment = replace(
        known,
        parts=parts,
        below=widths,
        above=widths,
        error=np.full(len(variances), np.nan),
        findings=[each for each in findings if each.outputs.any()],
        output_names=known.output_names,
        noise=None,
        noise_laws=(),
        stepped=None,
        extremes=None,
        representatives=None,
        represented=None,
    )
    return Decisions(fitted, inputs, assessment)
