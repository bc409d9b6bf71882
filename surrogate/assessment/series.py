"""What lining up series costs their points: the error of interpolation, and the runs that have ended before them."""

from collections.abc import Sequence

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.verdict import WIDEST_TRUSTED, Finding
from surrogate.runs.endings import FEW_ENDED
from surrogate.runs.layout import Block
from surrogate.runs.runs import Runs
from surrogate.runs.training import Scaling
from surrogate.sensitivity.decomposition import Decomposition, Indices

_MOST_LEADING = 0.2  # of a series; one run that stops very early must not excuse a poor fit of all the rest
FINER_STEPS = (
    "more runs will not help. Have the model give its values at the same points in every run (t_eval= in solve_ivp), "
    "or at finer steps."
)


def interpolation_error(runs: Runs, scaling: Scaling) -> FloatArray:
    """(m,) its root mean square on the standardised scale, and 0 where nothing was interpolated."""
    if runs.interpolation_error is None:
        return np.zeros(len(scaling.scale))
    return runs.interpolation_error / np.where(scaling.scale > 0, scaling.scale, np.inf)


def interpolation_widths(error: FloatArray, parts: Decomposition) -> Indices:
    """How far that error can move each index. It may be smooth in the inputs, so cross-validation need not see it.

    An index is the squared cosine of the angle between the output and a subspace of functions. An error of r standard
    deviations turns the output by at most r, which moves an index S by at most 2 r sqrt(S (1 - S)) + r².
    """
    squared = np.minimum(np.nan_to_num(parts.share(error**2)), 1)
    shares = parts.indices().map(np.nan_to_num)
    return shares.map(lambda share: 2 * np.sqrt(squared * share * (1 - share)) + squared)


def judge_interpolation(error: FloatArray, parts: Decomposition) -> Finding:
    widest = interpolation_widths(error, parts).largest()
    return Finding(
        widest > WIDEST_TRUSTED,
        f"The runs' own steps are too far apart: interpolating between them may move an index by "
        f"{min(widest.max(), 1):.2g}, and {FINER_STEPS}",
    )


def cut_short_points(layout: Sequence[Block], ended_share: FloatArray | None, unreliable: BoolArray) -> BoolArray:
    """(m,) the points that a series is judged without: those that many runs lack, and unreliable ones before them.

    Where the first runs end, the others bend towards their cut-off, and more runs would only move that place.
    """
    cut_short = np.zeros(len(unreliable), bool)
    for block in layout:
        share = np.zeros(block.size) if ended_share is None else ended_share[block.columns]
        many, leading = share > FEW_ENDED, (share > 0) & (share <= FEW_ENDED) & unreliable[block.columns]
        own = many | leading if leading.mean() <= _MOST_LEADING else many
        cut_short[block.columns] = own & ~own.all()
    return cut_short


def judge_ended(cut_short: BoolArray) -> Finding:
    return Finding(
        cut_short,
        f"Over {FEW_ENDED:.0%} of the runs end before this point, so it has no value for some inputs. Ask about the "
        "time at which a run ends, as an output of its own, or give the series against the fraction of that time.",
    )
