"""Whether each output's indices can be trusted, and what to do where they cannot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.checks import listed

WIDEST_TRUSTED = 0.05
_WIDEST_FROM_THE_FIT = 0.04  # a fit's errors have longer tails than a sample's
LARGEST_ERROR = 0.3
LARGEST_ERROR_WITH_FEW_RUNS = 0.1
_NOTABLE_NOISE = 0.02
_FEWEST_TRUSTED = 8
_CONSTANT = 1e-5  # of the runs' sd, which is about what an exact fit leaves
_NAMED = 3


class Finding(NamedTuple):
    outputs: BoolArray  # (m,) those that it concerns
    sentence: str
    fatal: bool = True


def concerning(findings: Sequence[Finding], columns: IntArray) -> list[Finding]:
    """Those of these outputs, which are numbered anew."""
    return [each._replace(outputs=each.outputs[columns]) for each in findings if each.outputs[columns].any()]


def concerned(findings: Sequence[Finding], outputs: int) -> BoolArray:
    """(outputs,) those that any of the findings concerns."""
    return np.any([np.zeros(outputs, bool), *(each.outputs for each in findings)], axis=0)


def judge_fit(
    error: FloatArray,
    width: FloatArray,
    sampled: FloatArray,
    unexplained: FloatArray,
    runs: np.ndarray,
    inputs: int,
    more: str,
    with_noise: FloatArray | None = None,
) -> list[Finding]:
    """One entry for each output. width: the largest half-width; sampled: its part that is due to undeclared inputs.

    more: the advice on how many runs to add. with_noise: the error as it is reported, where `error` is net of noise.
    """
    few = runs <= inputs
    poor = error > np.where(few, LARGEST_ERROR_WITH_FEW_RUNS, LARGEST_ERROR)
    # With barely more runs than inputs, a wrong kernel can explain them all, in every fold.
    allowed = np.where(runs <= 2 * inputs + 8, _WIDEST_FROM_THE_FIT / 4, _WIDEST_FROM_THE_FIT)
    width = np.maximum(width, unexplained * _WIDEST_FROM_THE_FIT / WIDEST_TRUSTED)
    wide = ~poor & ((width > WIDEST_TRUSTED) | (width**2 - sampled**2 > allowed**2))
    undeclared = wide & (sampled > 0.7 * width)

    reported = error if with_noise is None else with_noise
    unlike_noise = "" if np.allclose(reported[poor], error[poor]) else ", more than repeats show to be noise"

    def worst(values: FloatArray, among: BoolArray) -> float:
        return float(values[among].max(initial=0))

    return [
        Finding(
            poor & few,
            f"There are no more runs than inputs, and the cross-validated error is {worst(reported, poor & few):.0%}, "
            f"over {LARGEST_ERROR_WITH_FEW_RUNS:.0%}. {more}",
        ),
        Finding(
            poor & ~few,
            f"The fit is poor: the cross-validated error is {worst(reported, poor & ~few):.0%} of the output's "
            f"standard deviation{unlike_noise}. {more} If the error stays, the model is noisy or too rough; average it "
            "over repeats, or look for a missing input.",
        ),
        Finding(wide & ~undeclared, f"Some index is known only to ±{worst(width, wide & ~undeclared):.2g}. {more}"),
        Finding(
            undeclared,
            f"Some index is known only to ±{worst(width, undeclared):.2g}, mostly because the rows stand in for the "
            "inputs' distributions. Declare the inputs, or add rows; a Markov chain's count for less.",
        ),
    ]


def judge_noise(noise: FloatArray) -> Finding:
    """noise: each output's share of variance that no input explains."""
    noisy = noise > _NOTABLE_NOISE**2
    sentence = (
        f"About {min(100 * noise[noisy].max(initial=0), 99):.2g}% of the variance looks like noise, or detail too fine "
        "for these runs. The indices are those of the mean response."
    )
    return Finding(noisy, sentence, fatal=False)


def judge_undefined(runs: np.ndarray, varies: BoolArray) -> list[Finding]:
    return [
        Finding(
            varies & (runs < _FEWEST_TRUSTED), f"Fewer than {_FEWEST_TRUSTED} good runs cannot check a fit. Add runs."
        ),
        Finding(runs == 0, "No run gave a value, so the indices are undefined. Check how this output is read."),
        Finding(
            ~varies & (runs > 0),
            "The output is constant, up to rounding, in every run, so its indices are undefined (NaN)."
            + ("" if varies.any() else " If it should vary, check that the model uses its inputs."),
            fatal=not varies.any(),
        ),
    ]


def judge_variance(varies: BoolArray, variance: FloatArray) -> Finding:
    sentence = "No input explains any of the variance, so the indices are undefined (NaN). Add runs."
    return Finding(varies & ~(variance > 0), sentence)


def judge_constant(varies: BoolArray, variance: FloatArray) -> Finding:
    """variance: with the fit's error, over that of the runs."""
    sentence = "The output is all but constant under these inputs, so its indices mean nothing."
    return Finding(varies & (variance < _CONSTANT**2), sentence)


def sentences(findings: Sequence[Finding], output_names: Sequence[str]) -> list[str]:
    """Each finding in words, led by the outputs that it concerns where those are not all."""
    worded = []
    for outputs, sentence, _ in sorted(findings, key=lambda finding: not finding.fatal):
        names = (repr(output_names[k]) for k in np.flatnonzero(outputs).tolist())
        worded.append(sentence if outputs.all() else f"Output {listed(names, _NAMED)}: {sentence}")
    return worded
