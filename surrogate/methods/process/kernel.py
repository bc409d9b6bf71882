"""The ANOVA kernel of the weighted bases, and its slopes."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import sparse

from surrogate.arrays import FloatArray
from surrogate.features.structure import Structure
from surrogate.methods.process.prior import PRIOR, Hyperprior
from surrogate.posterior.covariance import SMALLEST_NOISE

_CACHED_CELLS = 2_000_000  # beyond the processor's cache, computing again is as fast


class AnovaCovariance:
    """Of the runs at which the functions take `values` (functions, n)."""

    def __init__(
        self,
        prior: Hyperprior,
        structure: Structure,
        values: FloatArray,
        parameters: FloatArray,
        noise_variances: FloatArray | float = 1.0,
    ) -> None:
        self.noise_variances = noise_variances
        self._prior, self._parameters, self._variances = prior, parameters, prior.variances(parameters)
        variances, n = self._variances, values.shape[1]
        # Functions far below the noise change nothing, and most functions end up there.
        negligible = (variances.noise + SMALLEST_NOISE) * 3e-3 / n
        self._main = np.flatnonzero(variances.main > negligible)
        joint = np.flatnonzero(
            variances.interaction * variances.weights * np.expm1(min(variances.weights.sum(), 5)) > negligible
        )
        owners = prior.owners[joint]
        self._joint = {int(j): joint[owners == j] for j in np.unique(owners)}
        self._roots = {
            j: values[functions] * np.sqrt(variances.weights[functions, None]) for j, functions in self._joint.items()
        }
        self._main_root = values[self._main] * np.sqrt(variances.main[self._main, None])
        self._interactions = InteractionKernel(self._roots, structure, n)
        self.matrix: FloatArray = (
            self._main_root.T @ self._main_root
            + variances.interaction * self._interactions.matrix
            + PRIOR.mean_variance
        )
        self.noise = float(variances.noise + SMALLEST_NOISE + 1e-13 * (variances.interaction + self.matrix.trace() / n))

    def slopes(self, inverse: FloatArray, alpha: FloatArray) -> tuple[FloatArray, FloatArray, sparse.csr_array]:
        variances, prior, root, together = self._variances, self._prior, self._main_root, self._interactions.matrix
        rows, derivatives = [self._main], [root * (root @ alpha)[:, None]]
        traces = [np.einsum("ij,ij->i", root @ inverse, root)]
        for j, others in self._interactions.partners():
            root = self._roots[j]
            rows.append(prior.size + np.searchsorted(prior.interacting, self._joint[j]))
            derivatives.append(variances.interaction * root * ((root * alpha) @ others))
            others *= inverse
            traces.append(variances.interaction * np.einsum("ij,ij->i", root @ others, root))
        noise = variances.noise * self.noise_variances
        rows.append(prior.size + len(prior.interacting) + np.arange(2))
        derivatives.append(np.array([variances.interaction * together @ alpha, noise * alpha]))
        traces.append(
            np.array([variances.interaction * np.vdot(inverse, together), np.sum(noise * inverse.diagonal())])
        )
        jacobian = prior.jacobian(self._parameters)[np.concatenate(rows)]
        return np.nan_to_num(np.vstack(derivatives), copy=False), np.nan_to_num(np.concatenate(traces)), jacobian


class InteractionKernel:
    """Σ Π_{j in u} B_j over the allowed sets u of two or more inputs, where B_j = roots[j]ᵀ roots[j]."""

    def __init__(self, roots: dict[int, FloatArray], structure: Structure, rows: int) -> None:
        self._roots, self._structure = roots, structure
        self._cache: dict[int, FloatArray] = {}
        self._caching = len(roots) * rows**2 <= _CACHED_CELLS
        self.matrix = np.zeros((rows, rows))
        if len(roots) < 2 or structure.max_order == 1:
            self._roots = {}
        elif structure.sets is not None:
            order = structure.max_order or len(roots)
            inside = [[j for j in members if j in roots] for members in structure.sets]
            self._sets = sorted(
                {u for s in inside for k in range(2, min(order, len(s)) + 1) for u in combinations(s, k)}
            )
            for members in self._sets:
                self.matrix += np.prod([self._factor(j) for j in members], axis=0)
        elif structure.max_order is not None:
            self._by_order = [np.ones((rows, rows))] + [
                np.zeros((rows, rows)) for _ in range(min(structure.max_order, len(roots)))
            ]
            for j in roots:
                factor = self._factor(j)
                for k in range(len(self._by_order) - 1, 0, -1):
                    self._by_order[k] += self._by_order[k - 1] * factor
            self.matrix += sum(self._by_order[2:])
        else:
            self._product = np.ones((rows, rows))
            for j in roots:
                self._product *= self._factor(j)
            everything = np.vstack(list(roots.values()))
            self.matrix = self._product - 1 - everything.T @ everything

    def _factor(self, j: int) -> FloatArray:
        """B_j, or 1 + B_j where all sets are allowed."""
        if j in self._cache:
            return self._cache[j]
        root = self._roots[j]
        if self._structure.free:
            root = np.vstack([np.ones(root.shape[1]), root])
        factor = root.T.copy() @ root
        if self._caching:
            self._cache[j] = factor
        return factor

    def partners(self) -> Iterator[tuple[int, FloatArray]]:
        """For each input, the derivative of the matrix in B_j. The array is reused."""
        others = np.empty_like(self.matrix)
        for j in self._roots:
            others[:] = 0
            if self._structure.sets is not None:
                for members in (members for members in self._sets if j in members):
                    others += np.prod([self._factor(i) for i in members if i != j], axis=0)
            elif self._structure.max_order is not None:
                factor, without = self._factor(j), self._by_order[0]
                for with_all in self._by_order[1:-1]:
                    without = with_all - factor * without
                    others += without
            else:
                with np.errstate(invalid="ignore", divide="ignore"):
                    np.divide(self._product, self._factor(j), out=others)
                others -= 1
            yield j, others
