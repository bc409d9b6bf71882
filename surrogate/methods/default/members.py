"""What a family of surrogates must offer, to be weighed against the Gaussian process for one output."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from surrogate.arrays import FloatArray
from surrogate.assessment.folds import Split
from surrogate.methods.process.learning import Learned
from surrogate.posterior.protocol import Posterior
from surrogate.posterior.warp import Warp
from surrogate.runs.training import Training


class Start(NamedTuple):
    """The runs of one output, and what the Gaussian process has learned from them."""

    kernel: Learned
    process: Posterior
    training: Training
    splits: list[Split]
    transform: str  # the user's option
    warp: Warp | None  # the transform that the process found


class Member(Protocol):
    """It learns in the folds first, so that little time goes to one that is of no use."""

    def add(self, count: int) -> None:
        """Train this many more models for each fold."""

    def held_out(self) -> FloatArray:
        """(3, n): each run's mean and variance, and the variance of that mean which more models would remove."""

    def finish(self, most: int) -> tuple[Posterior, float]:
        """From all runs and up to this many of its models. With the noise's mean variance, on the output's scale."""


Family = Callable[[Start], Sequence[Member]]
