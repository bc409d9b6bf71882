"""What the formula of a derived output can hide from the runs: a change beyond them, or having no value."""

import numpy as np

from surrogate.assessment.verdict import Finding
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points

_POINTS = 1024
_MOST_UNDEFINED = 0.002  # of the probability; less may be a prediction that strays over the edge of a root


def judge_flat(fit: Fit) -> Finding:
    """Such as the time above a level that no run has reached."""
    flat = np.zeros(fit.outputs, bool)
    for formula, columns in fit.runs.derived:
        varies = (fit.scaling.scale[formula.sources] > 0).any() or any(
            len(each.marginal.nodes) > 1 for each in formula.arguments if each.marginal
        )
        flat[columns] = varies and not fit.scaling.scale[columns].any()
    sentence = (
        "It is the same in every run, but what it reads varies, so it may differ where no run has been. Ask about "
        "what it reads, as with a limit, or add runs."
    )
    return Finding(flat, sentence)


def judge_without_value(fit: Fit, inputs: Inputs) -> Finding:
    shares = fit.undefined(sobol_points(inputs, fit.seed, 0, _POINTS)).mean(axis=0)
    sentence = (
        f"Its formula has no value for {100 * shares.max():.2g}% of the inputs, as for a negative number's root. "
        "Say what it is there, with maximum() or where()."
    )
    return Finding(shares > _MOST_UNDEFINED, sentence)
