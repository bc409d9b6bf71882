"""The variance of k outputs, shared out among g inputs or groups."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import FloatArray

Sets = dict[tuple[int, ...], float]  # positions of groups, to the variance that this set alone explains


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Partial variances, not yet divided by `variance`."""

    mean: FloatArray  # (k,), without the intercept
    variance: FloatArray  # (k,)
    first: FloatArray  # (k, g)
    total: FloatArray  # (k, g)
    shapley: FloatArray  # (k, g)
    second: FloatArray  # (k, g, g), symmetric; the diagonal means nothing
    imprecision: FloatArray  # (k,) how far rounding or sampling may have moved a partial variance

    def shares(self) -> FloatArray:
        """(k, 2g + g²): first-order, total and second-order indices side by side."""
        parts = np.hstack([self.first, self.total, self.second.reshape(len(self.first), -1)])
        return parts / np.where(self.variance > 0, self.variance, np.nan)[:, None]
