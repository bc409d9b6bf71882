"""Neurons σ(w·z + b) on the unit cube. With exp, sine or cosine for σ they are products."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.features.activations import Activation, activate
from surrogate.features.base import Moments, ProductFeatures, quadrature_moments
from surrogate.features.embedding import EmbeddedFeatures
from surrogate.inputs import Marginal

LARGEST_EXPONENT = 100.0


@dataclass(frozen=True, eq=False)
class Neurons(EmbeddedFeatures):
    activation: Activation
    weights: FloatArray  # (coordinates, neurons)
    biases: FloatArray  # (neurons,)
    amplitude: float = 1.0
    direct: bool = False  # the coordinates themselves follow the neurons, as further features

    @property
    def count(self) -> int:
        return len(self.biases) + self.direct * len(self.weights)

    @property
    def together(self) -> BoolArray:
        uses = (np.arange(len(self.marginals))[:, None] == self.owners).astype(float) @ (self.weights != 0)
        return uses @ uses.T > 0

    def evaluate(self, x: FloatArray) -> FloatArray:
        z = self.coordinates(x)
        values = activate(self.activation, z @ self.weights + self.biases) * self.amplitude
        return np.hstack([values, z]) if self.direct else values


@dataclass(frozen=True, eq=False)
class ProductNeurons(Neurons, ProductFeatures):
    """A wave is the sum of two conjugate terms. All the conjugates follow all the originals, direct links too."""

    def factors(self, j: int, values: FloatArray) -> np.ndarray:
        z, own = self.coordinate(j, values), self.owners == j
        factors = np.ones((len(values), self.count), float if self.activation == "exp" else complex)
        factors[:, self._using(j)] = self._varying_factors(z, self.weights[own])
        return factors if self.activation == "exp" else np.hstack([factors, factors.conj()])

    def term_weights(self, coefficients: FloatArray) -> np.ndarray:
        links = np.ones(self.count - len(self.biases))
        if self.activation == "exp":
            return np.append(self.amplitude * np.exp(self.biases), links)[:, None] * coefficients
        phases = np.exp(1j * self.biases) * (-1j if self.activation == "sine" else 1)
        halves = np.append(self.amplitude * phases, links)[:, None] * coefficients / 2
        return np.vstack([halves, halves.conj()])

    def moments(self, j: int, marginal: Marginal) -> Moments:
        """Only the terms that use the input are integrated, and a wave's conjugate comes free."""
        using = self._using(j)
        values = self._varying_factors(self.coordinate(j, marginal.nodes), self.weights[self.owners == j])
        # Real and imaginary parts share one real root, so the conjugate's root is the conjugate.
        parts = quadrature_moments(np.ascontiguousarray(values).view(float), marginal.weights)
        mean, root = np.ones(self.count, values.dtype), np.zeros((len(parts.root), self.count), values.dtype)
        if len(using):
            mean[using], root[:, using] = (np.ascontiguousarray(part).view(values.dtype) for part in parts)
        else:
            root = root[:0]
        if self.activation == "exp":
            return Moments(mean, root)
        return Moments(np.append(mean, mean.conj()), np.hstack([root, root.conj()]))

    def _using(self, j: int) -> np.ndarray:
        own = self.owners == j
        used = self.weights[own].any(axis=0)
        return np.flatnonzero(np.append(used, own) if self.direct else used)

    def _varying_factors(self, z: FloatArray, weights: FloatArray) -> np.ndarray:
        exponents = z @ weights[:, weights.any(axis=0)]
        values = np.exp(exponents if self.activation == "exp" else 1j * exponents)
        return np.hstack([values, z]) if self.direct else values


def neurons(
    marginals: tuple[Marginal, ...],
    input_map: str,
    activation: Activation,
    weights: FloatArray,
    biases: FloatArray,
    amplitude: float = 1.0,
    direct: bool = False,
) -> Neurons:
    """The family that suits the activation. An exponential neuron that could overflow has its weights shrunk."""
    if activation == "exp":
        weights = weights / np.maximum(np.abs(weights).sum(axis=0) / LARGEST_EXPONENT, 1)
        biases = np.clip(biases, -LARGEST_EXPONENT, LARGEST_EXPONENT)
    family = ProductNeurons if activation in ("exp", "sine", "cosine") else Neurons
    return family(marginals, input_map, activation, weights, biases, amplitude, direct)
