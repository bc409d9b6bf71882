"""Output transforms: one family from a reflected logarithm, through none, to the logarithm with any shift."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import FloatArray

LEAST_WARPING, MOST_WARPING = 0.01, 9.0


@dataclass(frozen=True)
class Warp:
    """y = origin + unit · exp(rate · z), where z has mean 0 and variance 1 over the runs."""

    origin: float
    unit: float
    rate: float

    def restore(self, z: FloatArray) -> FloatArray:
        return self.origin + self.unit * np.exp(np.minimum(self.rate * z, 300))

    def apply(self, y: FloatArray) -> FloatArray:
        """A value at or beyond the pole is taken to lie just short of it."""
        return np.log(np.maximum((y - self.origin) / self.unit, 1e-12)) / self.rate

    def slope(self, z: FloatArray) -> FloatArray:
        return self.rate * (self.restore(z) - self.origin)


def warped(y: FloatArray, warping: float) -> tuple[FloatArray, float, Warp | None]:
    """(z, the logarithm of the Jacobian, the way back). The pole lies coth(warping) half-ranges from y's middle."""
    middle, half = (y.max() + y.min()) / 2, np.ptp(y) / 2
    if warping == 0 or half == 0:
        return y, 0.0, None
    strength = np.tanh(warping)
    logs = np.log1p(strength * (y - middle) / half)
    rate = np.sign(strength) * logs.std()
    jacobian = len(y) * np.log(strength / (half * rate)) - logs.sum()
    return (
        (logs - logs.mean()) / rate,
        jacobian,
        Warp(middle - half / strength, half / strength * np.exp(logs.mean()), rate),
    )


def warping_for_pole(y: FloatArray, pole: float) -> float | None:
    """The warping that takes the logarithm of |y − pole|, if y stays on one side of it."""
    if y.min() <= pole <= y.max():
        return None
    return float(np.clip(np.log((y.max() - pole) / (y.min() - pole)) / 2, -MOST_WARPING, MOST_WARPING))
