"""The functions of all the inputs' bases, and the orthonormal factors that their variances make of them."""

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.bases import Basis, Contrasts, Cosines, Factors, candidate_bases, stacked
from surrogate.inputs import Marginal

KINDS = ("value", "log", "bounded", "waves", "labels")


class Dictionary:
    """Each function's `input`, `basis`, `kind` (a position in KINDS) and `step` within its basis."""

    def __init__(self, marginals: tuple[Marginal, ...], waves: int) -> None:
        self.marginals = marginals
        self.bases = [tuple(candidate_bases(marginal, waves)) for marginal in marginals]
        self.means, self._covariances, peaks = [], [], []
        for bases, marginal in zip(self.bases, marginals, strict=True):
            values = stacked(bases, marginal, marginal.nodes)
            self.means.append(values @ marginal.weights)
            values -= self.means[-1][:, None]
            peaks.append(values**4 @ marginal.weights / np.maximum(values**2 @ marginal.weights, 1e-30) ** 2)
            self._covariances.append(values * marginal.weights @ values.T)
        owners = [(j, basis) for j, bases in enumerate(self.bases) for basis in bases]
        functions = [(j, i, _kind(basis), m) for i, (j, basis) in enumerate(owners) for m in range(basis.count)]
        self.input, self.basis, self.kind, self.step = np.array(functions, int).reshape(-1, 4).T
        self.kurtosis = np.concatenate(peaks)
        self.starts = np.searchsorted(self.input, np.arange(len(marginals) + 1))

    def of_input(self, j: int) -> slice:
        return slice(self.starts[j], self.starts[j + 1])

    def values(self, j: int, column: FloatArray) -> FloatArray:
        """(input j's functions, n), centred."""
        return stacked(self.bases[j], self.marginals[j], column) - self.means[j][:, None]

    def evaluate(self, x: FloatArray) -> FloatArray:
        """(functions, n)"""
        return np.vstack([self.values(j, column) for j, column in enumerate(x.T)])

    def diagonalise(self, j: int, variances: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Independent variances on overlapping functions, as (variances, mix) of orthonormal factors, largest first."""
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
        return Factors(self.bases[j], self.means[j], mix)


def _kind(basis: Basis) -> int:
    if isinstance(basis, Contrasts | Cosines):
        return KINDS.index("labels" if isinstance(basis, Contrasts) else "waves")
    return KINDS.index(basis.coordinate.kind if basis.coordinate.kind in KINDS else "bounded")
