"""What every method returns, and all that assessment and planning may ask of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, Self

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.inputs import Inputs
from surrogate.posterior.covariance import Covariance
from surrogate.runs.runs import Runs
from surrogate.runs.training import Scaling
from surrogate.sensitivity.decomposition import Decomposition, Indices, Sets
from surrogate.sensitivity.expansion import Expansion

Draws = Callable[[FloatArray], FloatArray]  # encoded inputs (n, d) to (n, k, draws)


class Linearisation(NamedTuple):
    """A posterior near its mean, in weights that are standard normal under the prior."""

    values: FloatArray  # (points, weights) slopes of the output at some points
    seen: FloatArray  # (rank, weights); the posterior covariance is I − seenᵀ seen
    noise: float
    slopes: FloatArray  # (draws, 2g, weights) of the first-order and total indices, at some posterior draws

    @classmethod
    def of(cls, covariance: Covariance, values: FloatArray, slopes: FloatArray) -> "Linearisation":
        """From slopes in the coefficients themselves."""
        noise = float(np.median(covariance.noise))
        seen = covariance.seen / np.sqrt(covariance.spectrum + noise)[:, None]
        return cls(np.ascontiguousarray(values * covariance.root), seen, noise, slopes * covariance.root)


class Traits(NamedTuple):
    """What a posterior knows of its own limits, each (k,)."""

    noise: FloatArray  # the variance that it takes for noise
    misfit: FloatArray  # the root mean square by which the function behind its indices may differ from its fit
    levels_off: FloatArray  # 1 where its features flatten beyond the runs, whatever the model does


class Posterior(ABC):
    """A distribution over functions from encoded inputs (n, d) to k standardised outputs."""

    def only(self, positions: IntArray) -> "Posterior":
        """Of these outputs. A posterior that can have several defines this."""
        return self

    @abstractmethod
    def mean(self, x: FloatArray) -> FloatArray:
        """(n, k)"""

    @abstractmethod
    def variance(self, x: FloatArray) -> FloatArray:
        """(n, k) of a new run, noise included."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        """Whole functions, without noise, which can be read anywhere and again."""

    @abstractmethod
    def condition(self, x: FloatArray, y: FloatArray) -> "Posterior":
        """The posterior given further runs y (n, k), under the same prior."""

    @abstractmethod
    def decompose(self, inputs: Inputs) -> Decomposition:
        """Of the mean, and perhaps of the variance that it lacks."""

    @abstractmethod
    def set_variances(self, inputs: Inputs, output: int) -> Sets: ...

    @abstractmethod
    def main_effects(self, inputs: Inputs, grids: list[FloatArray]) -> Iterator[FloatArray]:
        """For each input, the mean's E[f | x_j] on its grid, (k, grid)."""

    @abstractmethod
    def index_spread(self, inputs: Inputs, seed: int) -> Indices:
        """The sd of the draws' indices about those of the mean."""

    @abstractmethod
    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        """One for each independent part, the weightiest first."""

    @property
    @abstractmethod
    def traits(self) -> Traits: ...


class Fitted(Protocol):
    """A method that has been fitted. Checking it means fitting it again, which a posterior cannot do."""

    runs_: Runs
    scaling_: Scaling
    posterior_: Posterior
    seed_: int

    def held_out(self) -> FloatArray:
        """(2, n, m): each run's standardised mean and variance, by a fit to the runs outside its fold."""
        ...

    def restore(self, standardised: FloatArray) -> FloatArray:
        """Predictions in the user's units."""
        ...

    def fit_anew(self, runs: Runs) -> Self:
        """A copy with the same options, fitted to other runs."""
        ...

    def stand_ins(self) -> list[tuple[np.ndarray, Expansion]]:
        """Outputs with sparse products that follow them, whose indices are cheap under any distributions."""
        ...
