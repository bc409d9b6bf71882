"""Where the model is likely to work, so that no chosen run is spent where it fails."""

import numpy as np
from scipy.spatial import KDTree

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.failures import failing_window
from surrogate.runs.runs import Runs


def worth_running(runs: Runs, points: FloatArray) -> BoolArray:
    """The points that repeat no run and no earlier point, and whose nearest run did not fail."""
    inputs, x, failed = runs.inputs, runs.x, ~runs.good
    first = np.unique(np.vstack([x, points]), axis=0, return_index=True)[1]
    worth = np.isin(np.arange(len(points)), first - len(x))
    if failed.any() and len(points):
        places = [
            np.column_stack([inputs.marginals[j].unit(each[:, j]) for j in inputs.varying]) for each in (x, points)
        ]
        worth &= ~failed[KDTree(places[0]).query(places[1])[1]]
        if (window := failing_window(inputs, x, failed)) is not None:
            worth &= ~window.holds(points)
    return worth
