"""An ensemble of networks, each at its own posterior mode and with its residuals kriged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.networks import Network, curvatures
from surrogate.inputs import Inputs
from surrogate.posterior.kriging import Kriging
from surrogate.posterior.protocol import Draws, Linearisation, Posterior, Traits
from surrogate.posterior.warp import Warp
from surrogate.sensitivity import perturbation

_ROWS = 4096  # at a time, so that the layers stay in the processor's cache
_RANDOM_FEATURES = 512  # more than there are runs
_ROUGHNESS = 0.01  # the least nugget in choosing runs, where a model is rougher than the kernel


@dataclass(frozen=True, eq=False)
class Ensemble(Posterior):
    """Of one output. With a warp, the networks give its shifted logarithm, which stays within `limits`."""

    networks: tuple[Network, ...]
    kriging: Kriging
    noise: float  # on the networks' own scale
    warp: Warp | None = None
    limits: tuple[float, float] = (-np.inf, np.inf)

    def _restored(self, z: FloatArray) -> FloatArray:
        return self.warp.restore(np.clip(z, *self.limits)) if self.warp else z

    def _slope(self, z: FloatArray) -> FloatArray:
        return self.warp.slope(np.clip(z, *self.limits)) if self.warp else np.ones_like(z)

    def _latent(self, x: FloatArray, kriging: Kriging | None = None) -> FloatArray:
        kriging = kriging or self.kriging
        values = np.empty((len(self.networks), len(x)))
        for start in range(0, len(x), _ROWS):
            rows = slice(start, start + _ROWS)
            embedded = {each: each(x[rows]) for each in {network.embedding for network in self.networks}}
            curved = {each: curvatures(own) for each, own in embedded.items()}
            values[:, rows] = [each(embedded[each.embedding], curved[each.embedding]) for each in self.networks]
            values[:, rows] += kriging(embedded[kriging.embedding])
        return values

    def members(self, x: FloatArray) -> FloatArray:
        """(networks, n)"""
        return self._restored(self._latent(x))

    def mean(self, x: FloatArray) -> FloatArray:
        return self._restored(self._latent(x, self.kriging.averaged).mean(axis=0))[:, None]

    def _variance(self, z: FloatArray) -> FloatArray:
        """Modes differ by far more than a mode is wide, so their spread and the noise stand for both."""
        return ((z.var(axis=0, ddof=len(z) > 1) + self.noise) * self._slope(z.mean(axis=0)) ** 2)[:, None]

    def variance(self, x: FloatArray) -> FloatArray:
        return self._variance(self._latent(x))

    @property
    def traits(self) -> Traits:
        # Networks go straight on in their own coordinates, which in a logarithm is half way to levelling off.
        return Traits(np.array([self.noise]), np.zeros(1), np.array([0.5]))

    def mean_noise(self, x: FloatArray) -> float:
        """On the output's own scale, over these points."""
        return self.noise * float(np.mean(self._slope(self._latent(x).mean(axis=0)) ** 2))

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        taken = np.resize(rng.permutation(len(self.networks)), count)
        return lambda x: self.members(x)[taken].T[:, None]

    def kriged(self, x: FloatArray, z: FloatArray) -> "Ensemble":
        """With the kriging fitted to what the networks miss of the runs z (n, 1), on their own scale."""
        return replace(self, kriging=self.kriging.fitted(x, z - self._latent(x).T))

    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        """The error is modelled as s(x) Z(x): s is the members' spread, and Z a process with the kriging's kernel."""
        features, at_runs = self.kriging.random_features(len(self.kriging.weights) + _RANDOM_FEATURES, rng)
        spectrum, vectors = np.linalg.eigh(at_runs @ at_runs.T)
        nugget = max(self.kriging.nugget, _ROUGHNESS)
        seen, values = (vectors / np.sqrt(spectrum + nugget)).T @ at_runs, features(points)
        left = np.mean(np.sum(values**2, axis=1) - np.sum((values @ seen.T) ** 2, axis=1)) + nugget

        def mean_and_errors(x: FloatArray) -> tuple[FloatArray, FloatArray]:
            z = self._latent(x)
            return self._restored(z.mean(axis=0))[:, None], features(x) * np.sqrt(self._variance(z) / left)

        slopes = perturbation.index_slopes(mean_and_errors, inputs, 2 * values.shape[1], int(rng.integers(2**31)))
        yield Linearisation(values, seen, nugget, slopes)
