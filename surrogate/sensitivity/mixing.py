"""Evaluate a surrogate at rows that mix two samples, without going back to the inputs for each mixture."""

import numpy as np
from scipy import sparse

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.activations import activate
from surrogate.features.base import Features
from surrogate.features.neurons import Neurons
from surrogate.inputs import Inputs
from surrogate.inputs.design import paired_samples


class Mixer:
    """The surrogate as `outputs(coordinates(x) @ weights)`: changing one group adds a step to that product.

    For neurons the product is their argument. For any other family it is x itself.
    """

    def __init__(self, features: Features, coefficients: FloatArray, inputs: Inputs) -> None:
        self.features, self.coefficients, self.inputs = features, coefficients, inputs
        self.groups = list(inputs.groups.values())
        self.uses: BoolArray  # (groups, features)
        if isinstance(features, Neurons):
            owners, links = features.owners, np.eye(len(features.weights), features.count - len(features.biases))
            self.weights = np.hstack([features.weights, links])
            uses = (self.weights != 0) & coefficients.any(axis=1)
        else:
            owners, self.weights = np.arange(len(inputs)), np.eye(len(inputs))
            uses = np.isin(owners, inputs.varying)[:, None]
        self.own = [np.flatnonzero(np.isin(owners, members)) for members in self.groups]
        self.uses = np.array([uses[own].any(axis=0) for own in self.own])
        self.members = np.array([np.isin(owners, members) for members in self.groups])
        self.cost = getattr(features, "cost", max(features.count, 32)) * (
            1 + coefficients.shape[1] / 30
        )  # of one row, in activations

    def coordinates(self, x: FloatArray) -> FloatArray:
        return self.features.coordinates(x) if isinstance(self.features, Neurons) else x

    def outputs(self, state: FloatArray) -> FloatArray:
        features = self.features
        if not isinstance(features, Neurons):
            return features.evaluate(state) @ self.coefficients
        count = len(features.biases)
        hidden = activate(features.activation, state[:, :count] + features.biases)
        return features.amplitude * (hidden @ self.coefficients[:count]) + state[:, count:] @ self.coefficients[count:]

    def step(self, change: FloatArray, g: int) -> FloatArray:
        """What the state gains when group g's coordinates change."""
        own = self.own[g]
        return change[:, own] * self.weights[own] if len(own) == 1 else change[:, own] @ self.weights[own]

    def steps(self, change: FloatArray, groups: IntArray) -> FloatArray:
        """The same with another group in each row."""
        picked = change * self.members[groups]
        return (sparse.csr_array(picked) if picked.shape[1] > 100 else picked) @ self.weights

    def blocks(self, rows: int) -> list[slice]:
        """Few enough rows at a time for the states to stay in the cache."""
        width = max(self.weights.shape[1], self.features.count, len(self.groups) * self.coefficients.shape[1] // 16)
        step = max(32_000 // width, 16)
        return [slice(start, start + step) for start in range(0, rows, step)]

    def mean(self, rows: int) -> FloatArray:
        z = self.coordinates(np.vstack(paired_samples(self.inputs, rows // 2, 0)))
        sums = [self.outputs(z[block] @ self.weights).sum(axis=0) for block in self.blocks(len(z))]
        return np.sum(sums, axis=0) / len(z)
