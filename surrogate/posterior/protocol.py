"""What every method returns, and all that the rest of the package may ask of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.inputs import Inputs
from surrogate.posterior.covariance import Covariance

Draws = Callable[[FloatArray], FloatArray]  # encoded inputs (n, d) to (n, k, draws)
DRAWS = 32  # a spread among so many is known to 13%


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
    """A distribution over functions from encoded inputs (n, d) to k standardised outputs.

    These five members are enough for indices, quantiles and the choice of runs. `indices.py` knows quicker routes for
    some kinds of posterior.
    """

    is_reduced: ClassVar[bool] = False  # its outputs are sums of a few principal components

    def only(self, positions: IntArray) -> "Posterior":
        """Of these outputs. A class that can have several defines this."""
        return self

    @abstractmethod
    def mean(self, x: FloatArray) -> FloatArray:
        """(n, k)"""

    def mean_from(self, mean_of: Callable[["Posterior"], FloatArray]) -> FloatArray:
        """The same, for a class that is built on other posteriors and may share them."""
        return mean_of(self)

    def undefined(self, x: FloatArray) -> BoolArray:
        """(n, k) or (n, 1): where an output has no value, as a derived root may not, and `mean` gives a nearby one."""
        return np.zeros((len(x), 1), bool)

    @abstractmethod
    def variance(self, x: FloatArray) -> FloatArray:
        """(n, k) of a new run, noise included."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        """Whole functions, without noise, which can be read anywhere and again."""

    @abstractmethod
    def linearise(self, inputs: Inputs, points: FloatArray, rng: np.random.Generator) -> Iterator[Linearisation]:
        """For choosing runs among these points: one for each independent part, the weightiest first."""

    @property
    @abstractmethod
    def traits(self) -> Traits: ...
