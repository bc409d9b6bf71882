"""Names for the array types in signatures."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating]
IntArray = NDArray[np.integer]
BoolArray = NDArray[np.bool_]


def known_mean(values: FloatArray) -> FloatArray:
    """Along the first axis, over the values that are not NaN; NaN where there is none."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)
