"""What may lie beyond a sample's outermost value: a generalised Pareto tail, drawn from its posterior.

The gap below the i-th largest value, times i, is close to exponential with the mean `scale · i ** -shape`.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel, gammaincinv, softmax

from surrogate.arrays import FloatArray

_SHAPES = np.linspace(-1, 0.6, 81)  # from a uniform distribution's end to a tail without a variance
_USUAL_SHAPE, _SHAPE_SD = 0.0, 0.3  # the prior, which spans the normal's -0.2 and a lognormal's 0.1 to 0.4
_PILED_UP = 4  # times as many draws as at the next value


class Tails(NamedTuple):
    """Arrays (count,)."""

    shapes: FloatArray
    scales: FloatArray

    @classmethod
    def given(cls, values: FloatArray, units: FloatArray) -> "Tails":
        """values: a whole sample, from the outermost inwards. units (2, count): the uniform numbers of each draw."""
        used = max(int(min(len(values) / 3, 2 * np.sqrt(len(values)))), 1)
        ranks = np.arange(1.0, used + 1)
        gaps = ranks * np.abs(np.diff(values[: used + 1]))
        if not gaps.any() or _is_bound(values):
            return cls(*np.zeros_like(units))
        sums = ranks ** _SHAPES[:, None] @ gaps
        log_prior = -(((_SHAPES - _USUAL_SHAPE) / _SHAPE_SD) ** 2) / 2
        posterior = softmax(log_prior + _SHAPES * np.log(ranks).sum() - used * np.log(sums))
        drawn = np.searchsorted(np.cumsum(posterior)[:-1], units[0])
        return cls(_SHAPES[drawn], sums[drawn] / gammaincinv(used, units[1]))

    def excess(self, rarity: FloatArray) -> FloatArray:
        """(count, m) the distances past the outermost value, beyond which lies exp(-rarity) of what lies beyond it."""
        return self.scales[:, None] * rarity * exprel(self.shapes[:, None] * rarity)


def _is_bound(values: FloatArray) -> bool:
    """Whether draws pile up at the outermost value, as they do where they were clipped."""
    shared = np.count_nonzero(values == values[0])
    return bool(shared >= (2 if values[0] == 0 else _PILED_UP * np.count_nonzero(values == values[shared])))
