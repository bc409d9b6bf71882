"""One outlier can pass for a real effect. It is named, and never dropped."""

import numpy as np

from surrogate.assessment.cross_validation import Validation, cross_validate
from surrogate.assessment.verdict import Finding
from surrogate.fit import Fit

_OUTPUTS_SEARCHED = 2
_HARMLESS_ERROR = 0.04
_SUSPECT_SHARE = 0.2  # of the squared residuals, or of the output's variance
_FEWEST_ROWS, _MOST_ROWS = 11, 1000
_SKEWED = 1.5  # a peak draws out the outputs on its own side
_ON_A_PEAK = "lies on a peak that too few runs have seen. Add runs, or analyse the output's logarithm."
_OUTLIER = (
    "is an outlier: without it the error falls tenfold. It was kept. If it is faulty, leave it out. If not, it has "
    "found a region that needs more runs."
)


def judge_outliers(fit: Fit, validation: Validation) -> list[Finding]:
    runs, squares = fit.runs, np.nan_to_num(validation.residuals**2)
    worst = squares.argmax(axis=0)
    findings: list[Finding] = []
    for output in np.argsort(-squares.max(axis=0))[:_OUTPUTS_SEARCHED].tolist():
        if not validation.rms[output] > _HARMLESS_ERROR or (findings and findings[0].outputs[output]):
            continue
        own, extremes = squares[:, output], np.nan_to_num(fit.scaling.standardise(runs.y)[:, output] ** 2)
        suspects = [k for k in np.argsort(-own)[:2] if own[k] > _SUSPECT_SHARE * own.sum()]
        suspects += [extremes.argmax()] if extremes.max() > _SUSPECT_SHARE * extremes.sum() else []
        for run in map(int, dict.fromkeys(suspects)):
            if verdict := _judge_run(fit, output, run, validation.rms[output] * fit.scaling.scale[output]):
                concerned = (worst == run) & (squares[run] > _SUSPECT_SHARE * squares.sum(axis=0))
                sentence = f"Run {runs.numbers[run]}, with the value {runs.y[run, output]:.6g}, {verdict}"
                findings.append(Finding(concerned | (np.arange(len(worst)) == output), sentence))
                break
    return findings


def _judge_run(fit: Fit, output: int, run: int, rms: float) -> str | None:
    """What to say of a run, if the error falls tenfold without it and the other runs contradict it."""
    runs = fit.runs.output(output)
    x, value = runs.x[[run]], runs.y[run, 0]
    rows = np.flatnonzero(runs.good & (runs.x != x).any(axis=1))
    if len(rows) < _FEWEST_ROWS:
        return None
    refit = fit.method.fit_runs(runs.rows(np.random.default_rng(fit.seed).permutation(rows)[:_MOST_ROWS]))
    scale, expected = refit.scaling.scale.item(), refit.scaling.restore(refit.posterior.mean(x)).item()
    without = np.nan_to_num(cross_validate(refit).rms[0]) * scale
    # A sound run in a far corner is hard to predict too, but there the other runs admit their uncertainty.
    sd = np.sqrt(refit.posterior.variance(x).item()) * scale
    if not (without < rms / 10 and abs(value - expected) > max(10 * sd, 10 * without, scale / 5)):
        return None
    side = np.sign(value - np.median(refit.runs.y))
    lower, middle, foot = np.quantile(side * refit.runs.y, [0.05, 0.5, 0.95])
    return _ON_A_PEAK if side * expected > foot and foot - middle > _SKEWED * (middle - lower) else _OUTLIER
