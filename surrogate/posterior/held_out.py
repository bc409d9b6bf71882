"""Each run's mean and variance, as predicted by a fit that did not see it."""

from dataclasses import dataclass

from surrogate.arrays import FloatArray, IntArray
from surrogate.posterior.components import ComponentPosterior


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Of k standardised outputs. For a large field they would be twice the size of the runs, so its core's are kept."""

    values: FloatArray  # (2, n, k), or (2, n, r + c)
    components: ComponentPosterior | None = None

    def only(self, positions: IntArray) -> "HeldOut":
        if self.components:
            return HeldOut(self.values, self.components.only(positions))
        return HeldOut(self.values[..., positions])

    @property
    def of_outputs(self) -> FloatArray:
        """(2, n, k)"""
        return self.components.lifted(*self.values) if self.components else self.values
