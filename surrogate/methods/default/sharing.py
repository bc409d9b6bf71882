"""Which outputs share a prior. Learning one is the costly step, and a long series needs only a few."""

import numpy as np

from surrogate.arrays import FloatArray, IntArray

_MOST_WITH_THEIR_OWN = 12
_SHARED_PRIORS = 5
_COMPONENTS = 8
_ROWS = 1000


def shared_priors(y: FloatArray, apart: bool) -> list[tuple[IntArray, FloatArray]]:
    """For standardised y (n, k): sets of outputs, each with the weights of a blend that shows all their behaviour."""
    if apart or y.shape[1] <= _MOST_WITH_THEIR_OWN:
        return [(np.array([k]), np.ones(1)) for k in range(y.shape[1])]
    present = np.isfinite(y).mean(axis=0)
    sample = np.nan_to_num(y[:: max(len(y) // _ROWS, 1)])
    directions = sample / np.maximum(np.linalg.norm(sample, axis=0), 1e-300)
    # Each new centre is the output least like all so far, so that an odd one out gets a prior to itself.
    likeness = [np.abs(directions.T @ directions[:, np.argmax(np.abs(directions.T @ directions.sum(axis=1)))])]
    while len(likeness) < _SHARED_PRIORS and (nearest := np.max(likeness, axis=0)).min() < 1 - 1e-9:
        likeness.append(np.abs(directions.T @ directions[:, nearest.argmin()]))
    nearest_centres = np.argmax(likeness, axis=0)
    sets = [np.flatnonzero(nearest_centres == centre) for centre in np.unique(nearest_centres)]
    return [(members, _blend(y[:, members], sample[:, members], present[members])) for members in sets]


def _blend(y: FloatArray, sample: FloatArray, present: FloatArray) -> FloatArray:
    """The sum of the leading principal components, among the outputs that are there whenever the fullest one is."""
    full = np.isfinite(y[np.isfinite(y[:, present.argmax()])]).all(axis=0)
    blend = np.zeros(y.shape[1])
    axes = np.linalg.svd(sample[:, full], full_matrices=False)[2][:_COMPONENTS]
    blend[full] = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]) @ axes
    return blend / (np.std(sample @ blend) or 1) if len(blend) > 1 else np.ones(1)
