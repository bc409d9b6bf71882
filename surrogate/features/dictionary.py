"""All the rungs of all the inputs' ladders, and the orthonormal factors that a law makes of them."""

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.ladders import Contrasts, Cosines, Factors, Ladder, rival_ladders, stacked
from surrogate.inputs import Marginal

KINDS = ("value", "log", "bounded", "waves", "labels")


class Dictionary:
    """Each rung's `input`, `ladder`, `kind` (a position in KINDS) and `step` up its ladder, as arrays (rungs,)."""

    def __init__(self, marginals: tuple[Marginal, ...], waves: int) -> None:
        self.marginals = marginals
        self.ladders = [tuple(rival_ladders(law, waves)) for law in marginals]
        self.means, self._covariances, peaks = [], [], []
        for ladders, law in zip(self.ladders, marginals, strict=True):
            values = stacked(ladders, law, law.nodes)
            self.means.append(values @ law.weights)
            values -= self.means[-1][:, None]
            peaks.append(values**4 @ law.weights / np.maximum(values**2 @ law.weights, 1e-30) ** 2)
            self._covariances.append(values * law.weights @ values.T)
        owners = [(j, ladder) for j, ladders in enumerate(self.ladders) for ladder in ladders]
        rungs = [(j, i, _kind(ladder), m) for i, (j, ladder) in enumerate(owners) for m in range(ladder.count)]
        self.input, self.ladder, self.kind, self.step = np.array(rungs, int).reshape(-1, 4).T
        self.kurtosis = np.concatenate(peaks)
        self.starts = np.searchsorted(self.input, np.arange(len(marginals) + 1))

    def of_input(self, j: int) -> slice:
        return slice(self.starts[j], self.starts[j + 1])

    def values(self, j: int, column: FloatArray) -> FloatArray:
        """(input j's rungs, n), centred."""
        return stacked(self.ladders[j], self.marginals[j], column) - self.means[j][:, None]

    def evaluate(self, x: FloatArray) -> FloatArray:
        """(rungs, n)"""
        return np.vstack([self.values(j, column) for j, column in enumerate(x.T)])

    def diagonalise(self, j: int, variances: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Independent variances on overlapping rungs, as (variances, mix) of orthonormal factors, largest first."""
        variances = variances[self.of_input(j)]
        used = np.flatnonzero(variances > 1e-16 * variances.max(initial=0))
        root = np.sqrt(variances[used])
        covariance = self._covariances[j][np.ix_(used, used)]
        spectrum, vectors = np.linalg.eigh(root[:, None] * covariance * root)
        kept = np.flatnonzero(spectrum > 1e-13 * spectrum.max(initial=0))[::-1]
        rows = (vectors[:, kept] * root[:, None] / np.sqrt(spectrum[kept])).T
        mix = np.zeros((len(kept), len(variances)))
        # Small eigenvalues carry large relative errors, which a second pass removes.
        mix[:, used] = np.linalg.solve(np.linalg.cholesky(rows @ covariance @ rows.T), rows)
        return spectrum[kept], mix

    def factors(self, j: int, mix: FloatArray) -> Factors:
        return Factors(self.ladders[j], self.means[j], mix)


def _kind(ladder: Ladder) -> int:
    if isinstance(ladder, Contrasts | Cosines):
        return KINDS.index("labels" if isinstance(ladder, Contrasts) else "waves")
    return KINDS.index(ladder.coordinate.kind if ladder.coordinate.kind in KINDS else "bounded")
