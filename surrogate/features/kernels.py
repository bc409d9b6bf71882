"""Products of one-dimensional kernels, as units around centres and as random Fourier features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.features.base import Moments, ProductFeatures, quadrature_moments
from surrogate.features.embedding import LABEL_HEIGHT, EmbeddedFeatures, owners
from surrogate.features.neurons import Neurons, neurons
from surrogate.inputs import Marginal


class Kernel(NamedTuple):
    profile: Callable[[Any], FloatArray]  # of a distance in length scales
    freedom: float  # the spectrum is Student's t with these degrees of freedom


KERNELS = {
    "gaussian": Kernel(lambda r: np.exp(-(r**2) / 2), np.inf),
    "matern": Kernel(lambda r: (1 + r * (5**0.5 + r * (5 / 3))) * np.exp(-(5**0.5) * r), 5),
    "matern32": Kernel(lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r), 3),
    "laplace": Kernel(lambda r: np.exp(-r), 1),
}
_BINS = 256  # across the unit interval
_ALIASES = {"rbf": "gaussian", "matérn": "matern", "matern52": "matern", "laplacian": "laplace"}


def read_kernel(kernel: Any) -> str:
    name = str(kernel).strip().lower()
    name = _ALIASES.get(name, name)
    if name not in KERNELS:
        raise InputError(f"kernel must be one of {', '.join(KERNELS)}, got {kernel!r}")
    return name


@dataclass(frozen=True, eq=False)
class KernelUnits(EmbeddedFeatures, ProductFeatures):
    kernel: str
    centres: FloatArray  # (units, coordinates)
    lengths: FloatArray  # (inputs,)
    widths: FloatArray  # (units,) each unit's own multiple of the lengths

    @property
    def count(self) -> int:
        return len(self.centres)

    def factors(self, j: int, values: FloatArray) -> FloatArray:
        z, centres = self.coordinate(j, values), self.centres[:, self.owners == j]
        profile, reach = KERNELS[self.kernel].profile, self.lengths[j] * self.widths
        if z.shape[1] == 1:
            return profile(np.abs(z - centres.T) / reach)
        if z.shape[1] == 0:
            return np.ones((len(values), self.count))
        same = z.argmax(axis=1)[:, None] == centres.argmax(axis=1)
        return np.where(same, 1.0, profile(LABEL_HEIGHT / reach) ** 2)  # two labels differ in two coordinates

    def moments(self, j: int, marginal: Marginal) -> Moments:
        """A kernel with a kink needs a row of the root for each node, so nodes that lie close together are merged."""
        if self.kernel == "gaussian" or len(marginal.nodes) <= _BINS or not self.coordinate(j, marginal.nodes[:1]).size:
            return super().moments(j, marginal)
        bins = np.unique(np.floor(self.coordinate(j, marginal.nodes)[:, 0] * _BINS), return_inverse=True)[1]
        weights = np.bincount(bins, marginal.weights).astype(float)
        nodes = np.bincount(bins, marginal.weights * marginal.nodes) / np.maximum(weights, 1e-300)
        return quadrature_moments(self.factors(j, nodes), weights)

    def evaluate(self, x: FloatArray) -> FloatArray:
        if self.kernel in ("gaussian", "laplace"):  # these products depend on one distance alone
            lengths, metric = self.lengths[self.owners], "euclidean" if self.kernel == "gaussian" else "cityblock"
            distances = cdist(self.coordinates(x) / lengths, self.centres / lengths, metric)
            return KERNELS[self.kernel].profile(distances / self.widths)
        values = np.ones((len(x), self.count))
        for j, column in enumerate(x.T):
            values *= self.factors(j, column)
        return values


def fourier_features(
    marginals: tuple[Marginal, ...],
    input_map: str,
    kernel: str,
    lengths: FloatArray,
    count: int,
    rng: np.random.Generator,
) -> Neurons:
    """√(2/M) cos(w·z + b), whose inner products tend to the kernel."""
    freedom, lengths = KERNELS[kernel].freedom, lengths[owners(marginals), None]
    shape = (len(lengths), count)
    frequencies = rng.standard_t(freedom, shape) if np.isfinite(freedom) else rng.standard_normal(shape)
    phases = rng.uniform(0, 2 * np.pi, count)
    return neurons(marginals, input_map, "cosine", frequencies / lengths, phases, (2 / count) ** 0.5)
