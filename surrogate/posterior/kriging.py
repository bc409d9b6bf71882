"""Kriging of an ensemble's residuals, with distances measured along the directions in which its networks vary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from surrogate.arrays import FloatArray
from surrogate.features.networks import Embedding, Network
from surrogate.features.stationary import correlations, frequencies, typical_distance

_METRIC_POWER = 0.35  # under the ½ of distances in output: what a fit misses also lies where it hardly varies
_ENTRIES = 65_536  # of the kernel at a time, so that they stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Kriging:
    """The kernel is the mean of one for each set of inputs that may interact. Each network has its own weights."""

    embedding: Embedding
    directions: FloatArray  # (sets, embedded inputs, as many), scaled so that the kernel's length is 1
    centres: FloatArray  # (sets, runs, embedded inputs) along the directions
    weights: FloatArray  # (runs, networks)
    nugget: float  # the noise's variance, over that of the kernel

    @classmethod
    def of(
        cls, networks: Sequence[Network], sets: Sequence[Sequence[int]] | None, x: FloatArray, nugget: float
    ) -> "Kriging":
        """Of no runs as yet. The directions are the eigenvectors of the gradients' mean outer product over x."""
        embedding, directions = networks[0].embedding, []
        gradients = np.hstack([network.gradients(network.embedding(x)) for network in networks])
        products, embedded = gradients @ gradients.T, embedding(x)[1:].T
        for members in sets or [embedding.used]:
            own = np.isin(embedding.owners, members)
            spectrum, vectors = linalg.eigh(products * np.outer(own, own))
            scaled = own[:, None] * vectors * np.maximum(spectrum, 0) ** _METRIC_POWER
            directions.append(scaled / typical_distance(embedded @ scaled))
        centres = np.empty((len(directions), 0, len(products)))
        return cls(embedding, np.array(directions), centres, np.empty((0, len(networks))), nugget)

    def _places(self, embedded: FloatArray) -> FloatArray:
        return embedded[1:].T @ self.directions

    def fitted(self, x: FloatArray, residuals: FloatArray) -> "Kriging":
        """residuals: (n, networks) at the runs x."""
        centres = self._places(self.embedding(x))
        matrix = np.mean([correlations(each, each) for each in centres], axis=0)
        matrix.flat[:: len(matrix) + 1] += self.nugget
        return replace(self, centres=centres, weights=linalg.cho_solve(linalg.cho_factor(matrix), residuals))

    @cached_property
    def averaged(self) -> "Kriging":
        """With one set of weights for all networks, which gives the same mean sooner."""
        return replace(self, weights=self.weights.mean(axis=1, keepdims=True))

    def __call__(self, embedded: FloatArray) -> FloatArray:
        """(networks, n)"""
        values, step = np.zeros((embedded.shape[1], self.weights.shape[1])), _ENTRIES // (len(self.weights) + 1) + 1
        for places, centres in zip(self._places(embedded), self.centres, strict=True):
            for start in range(0, len(places), step):
                values[start : start + step] += correlations(places[start : start + step], centres) @ self.weights
        return values.T / len(self.centres)

    def random_features(
        self, count: int, rng: np.random.Generator
    ) -> tuple[Callable[[FloatArray], FloatArray], FloatArray]:
        """About `count` features of encoded inputs whose inner products are near the kernel, and those of the runs."""
        sets, dimensions, _ = self.directions.shape
        each = count // sets
        waves = np.array([frequencies(dimensions, each, rng) for _ in range(sets)])
        phases = rng.uniform(0, 2 * np.pi, sets * each)

        def at(places: FloatArray) -> FloatArray:
            angles = np.hstack(list(places @ waves)) + phases
            return np.sqrt(2 / len(phases)) * np.cos(angles, dtype=np.float32).astype(float)  # many times quicker

        return lambda x: at(self._places(self.embedding(x))), at(self.centres)
