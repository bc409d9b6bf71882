"""The posterior of an ensemble of networks: each is a mode, with a normal distribution of its weights around it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.networks import Network
from surrogate.inputs import Inputs
from surrogate.posterior.covariance import Covariance
from surrogate.posterior.protocol import Draws, Linearisation
from surrogate.posterior.warp import Warp
from surrogate.sensitivity import perturbation

_MISFIT = 6  # a network misses a new run by this many times the noise that it fits with, in variance
_ROWS = 1024  # at a time, so that the layers stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Of one output. With a warp, the networks give its shifted logarithm, which stays within `limits`."""

    networks: tuple[Network, ...]
    covariances: tuple[Covariance, ...]  # of the weights of the first few, which are enough to choose runs
    noise: float  # on the networks' own scale
    warp: Warp | None = None
    limits: tuple[float, float] = (-np.inf, np.inf)
    shifts: tuple[FloatArray, ...] = ()  # of the weights by later runs, in which the networks are then taken as linear

    def _restored(self, z: FloatArray) -> FloatArray:
        return self.warp.restore(np.clip(z, *self.limits)) if self.warp else z

    def _slope(self, z: FloatArray) -> FloatArray:
        return self.warp.slope(np.clip(z, *self.limits)) if self.warp else np.ones_like(z)

    def _latent(self, x: FloatArray) -> FloatArray:
        values = np.empty((len(self.networks), len(x)))
        for start in range(0, len(x), _ROWS):
            rows = slice(start, start + _ROWS)
            embedded = {each: each(x[rows]) for each in {network.embedding for network in self.networks}}
            values[:, rows] = [network(embedded[network.embedding]) for network in self.networks]
            for k, shift in enumerate(self.shifts):
                values[k, rows] += shift @ self.networks[k].linearised(embedded[self.networks[k].embedding])[1]
        return values

    def members(self, x: FloatArray) -> FloatArray:
        """(networks, n)"""
        return self._restored(self._latent(x))

    def mean(self, x: FloatArray) -> FloatArray:
        return self._restored(self._latent(x).mean(axis=0))[:, None]

    def variance(self, x: FloatArray) -> FloatArray:
        """Modes differ by far more than a mode is wide, so their spread and the noise stand for both."""
        z = self._latent(x)
        return ((z.var(axis=0, ddof=len(z) > 1) + self.noise) * self._slope(z.mean(axis=0)) ** 2)[:, None]

    def mean_noise(self, x: FloatArray) -> float:
        """On the output's own scale, over these points."""
        return self.noise * float(np.mean(self._slope(self._latent(x).mean(axis=0)) ** 2))

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        taken = np.resize(rng.permutation(len(self.networks)), count)
        return lambda x: self.members(x)[taken].T[:, None]

    def condition(self, x: FloatArray, y: FloatArray) -> "Ensemble":
        """Only the networks with a covariance can be moved, so the others are left out."""
        networks, z = self.networks[: len(self.covariances)], self.warp.apply(y) if self.warp else y
        updates = [
            covariance.updated(network.linearised(network.embedding(x))[1].T, z - fitted[:, None])
            for network, covariance, fitted in zip(networks, self.covariances, self._latent(x), strict=False)
        ]
        shifts = tuple(change[:, 0] + (self.shifts[k] if self.shifts else 0) for k, (_, change) in enumerate(updates))
        return replace(self, networks=networks, covariances=tuple(each for each, _ in updates), shifts=shifts)

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        for network, covariance in zip(self.networks, self.covariances, strict=False):

            def output_and_jacobian(x: FloatArray, network: Network = network) -> tuple[FloatArray, FloatArray]:
                z, jacobian = network.linearised(network.embedding(x))
                return self._restored(z)[:, None], (jacobian * self._slope(z) if self.warp else jacobian).T

            slopes = perturbation.index_slopes(
                output_and_jacobian, inputs, 4 * len(network.weights), int(rng.integers(2**31))
            )
            covariance = replace(covariance, noise=_MISFIT * covariance.noise)
            yield Linearisation.of(covariance, network.linearised(network.embedding(points))[1].T, slopes)
