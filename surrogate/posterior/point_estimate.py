"""A mean and its indices, with no error bars: all that a surrogate saved in format version 1 holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.errors import InputError
from surrogate.posterior.protocol import Posterior, Traits
from surrogate.sensitivity.expansion import Expansion


@dataclass(frozen=True, eq=False)
class PointEstimate(Posterior):
    expansion: Expansion

    def only(self, positions: IntArray) -> "PointEstimate":
        return PointEstimate(self.expansion.only(positions))

    def mean(self, x: FloatArray) -> FloatArray:
        return self.expansion.predict(x)

    @property
    def traits(self) -> Traits:
        return Traits(*np.zeros((len(Traits._fields), len(self.expansion.intercept))))

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise InputError(
            "this surrogate was saved in format version 1, which holds no error bars. Refit it: run its study again, "
            "which reuses the stored runs, or give its runs to analyze_data, and save the new surrogate"
        )

    variance = draw = linearise = _refuse
