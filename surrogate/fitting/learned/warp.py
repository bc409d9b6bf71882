"""Output transforms: one family from a reflected logarithm, through none, to the logarithm with any shift."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import FloatArray

SMALLEST_BEND, LARGEST_BEND = 0.01, 9.0


@dataclass(frozen=True)
class Warp:
    """y = origin + unit · exp(rate · z), where z has mean 0 and variance 1 over the runs."""

    origin: float
    unit: float
    rate: float

    def restore(self, z: FloatArray) -> FloatArray:
        return self.origin + self.unit * np.exp(np.minimum(self.rate * z, 300))

    def slope(self, z: FloatArray) -> FloatArray:
        return self.rate * (self.restore(z) - self.origin)


def bent(y: FloatArray, bend: float) -> tuple[FloatArray, float, Warp | None]:
    """(z, the logarithm of the Jacobian, the way back). The pole lies coth(bend) half-ranges from y's middle."""
    middle, half = (y.max() + y.min()) / 2, np.ptp(y) / 2
    if bend == 0 or half == 0:
        return y, 0.0, None
    tilt = np.tanh(bend)
    logs = np.log1p(tilt * (y - middle) / half)
    rate = np.sign(tilt) * logs.std()
    jacobian = len(y) * np.log(tilt / (half * rate)) - logs.sum()
    return (logs - logs.mean()) / rate, jacobian, Warp(middle - half / tilt, half / tilt * np.exp(logs.mean()), rate)


def bend_for_pole(y: FloatArray, pole: float) -> float | None:
    """The bend that takes the logarithm of |y − pole|, if y stays on one side of it."""
    if y.min() <= pole <= y.max():
        return None
    return float(np.clip(np.log((y.max() - pole) / (y.min() - pole)) / 2, -LARGEST_BEND, LARGEST_BEND))
