"""One outlier can pass for a real effect. It is named, and never dropped."""

import numpy as np

from surrogate.assessment.belief import Calibrated
from surrogate.assessment.cross_validation import Validation, cross_validate
from surrogate.assessment.verdict import Finding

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


def judge_outliers(fitted: Calibrated, validation: Validation) -> list[Finding]:
    runs, squares = fitted.runs_, np.nan_to_num(validation.residuals**2)
    worst = squares.argmax(axis=0)
    findings: list[Finding] = []
    for output in np.argsort(-squares.max(axis=0))[:_OUTPUTS_SEARCHED].tolist():
        if not validation.rms[output] > _HARMLESS_ERROR or (findings and findings[0].outputs[output]):
            continue
        own, extremes = squares[:, output], np.nan_to_num(fitted.scaling_.standardise(runs.y)[:, output] ** 2)
        suspects = [k for k in np.argsort(-own)[:2] if own[k] > _SUSPECT_SHARE * own.sum()]
        suspects += [extremes.argmax()] if extremes.max() > _SUSPECT_SHARE * extremes.sum() else []
        for run in map(int, dict.fromkeys(suspects)):
            if verdict := _judge_run(fitted, output, run, validation.rms[output] * fitted.scaling_.scale[output]):
                concerned = (worst == run) & (squares[run] > _SUSPECT_SHARE * squares.sum(axis=0))
                sentence = f"Run {runs.numbers[run]}, with the value {runs.y[run, output]:.6g}, {verdict}"
                findings.append(Finding(concerned | (np.arange(len(worst)) == output), sentence))
                break
    return findings


def _judge_run(fitted: Calibrated, output: int, run: int, rms: float) -> str | None:
    """What to say of a run, if the error falls tenfold without it and the other runs contradict it."""
    runs = fitted.runs_.output(output)
    x, value = runs.x[[run]], runs.y[run, 0]
    rows = np.flatnonzero(runs.good & (runs.x != x).any(axis=1))
    if len(rows) < _FEWEST_ROWS:
        return None
    refit = fitted.fit_anew(runs.rows(np.random.default_rng(fitted.seed_).permutation(rows)[:_MOST_ROWS]))
    scale, expected = refit.scaling_.scale.item(), refit.scaling_.restore(refit.posterior_.mean(x)).item()
    without = np.nan_to_num(cross_validate(refit).rms[0]) * scale
    # A sound run in a far corner is hard to predict too, but there the other runs admit their doubt.
    doubt = np.sqrt(refit.posterior_.variance(x).item()) * scale
    if not (without < rms / 10 and abs(value - expected) > max(10 * doubt, 10 * without, scale / 5)):
        return None
    side = np.sign(value - np.median(refit.runs_.y))
    lower, middle, foot = np.quantile(side * refit.runs_.y, [0.05, 0.5, 0.95])
    return _ON_A_PEAK if side * expected > foot and foot - middle > _SKEWED * (middle - lower) else _OUTLIER
