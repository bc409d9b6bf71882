"""The methods that rest on a kernel: its units at the runs or at random centres, and its Fourier features."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.base import Features
from surrogate.features.embedding import embed
from surrogate.features.kernels import KernelUnits, fourier_features, read_kernel
from surrogate.inputs import Inputs
from surrogate.methods.published.options import for_each_input
from surrogate.methods.published.random_basis import MOST_STREAMED, RidgeBasis, fit_ridge
from surrogate.methods.published.ridge_path import Solution, kernel_regression
from surrogate.methods.published.search import Grid, Settings, doublings


@dataclass(eq=False, repr=False, kw_only=True)
class KernelBasis(RidgeBasis):
    """`length_scale` is measured on the unit cube: one number, or one for each input."""

    kernel: str = "gaussian"
    length_scale: Any = None

    most_doublings: ClassVar[int] = 7

    def check_options(self, inputs: Inputs) -> None:
        super().check_options(inputs)
        read_kernel(self.kernel)
        self._grids(inputs)

    def _grids(self, inputs: Inputs) -> dict[str, Grid]:
        if self.length_scale is None:
            return {"length_scale": doublings(np.sqrt(max(len(inputs.varying), 1)) / 2, 6, self.most_doublings)}
        given = for_each_input("length_scale", self.length_scale, inputs, 1e-9, 1e9)
        return {"length_scale": Grid([given.tolist() if np.ptp(given) else float(given[0])])}

    def _units(self, inputs: Inputs, settings: Settings, x: FloatArray) -> KernelUnits:
        """Units of equal width, centred on the rows x."""
        input_map, lengths = settings["input_map"], np.full(len(inputs), settings["length_scale"])
        centres = np.hstack(
            [embed(marginal, input_map, column) for marginal, column in zip(inputs.marginals, x.T, strict=True)]
        )
        return KernelUnits(inputs.marginals, input_map, read_kernel(self.kernel), centres, lengths, np.ones(len(x)))

    def _random_units(self, inputs: Inputs, settings: Settings, rng: np.random.Generator) -> KernelUnits:
        unit = rng.random((settings["n_features"], len(inputs)))
        return self._units(inputs, settings, inputs.from_unit(unit))


@dataclass(eq=False, repr=False, kw_only=True)
class RadialELM(KernelBasis):
    """Radial units with centres drawn like the inputs, and widths within a factor of two of `length_scale`."""

    name: ClassVar[str] = "rbf-elm"

    def _draw(self, inputs: Inputs, settings: Settings, rng: np.random.Generator) -> Features:
        units = self._random_units(inputs, settings, rng)
        return replace(units, widths=2 ** rng.uniform(-1, 1, units.count))


@dataclass(eq=False, repr=False, kw_only=True)
class RandomFourierFeatures(KernelBasis):
    """√(2/M) cos(w·x + b) with w from the kernel's spectrum, fitted by ridge regression."""

    name: ClassVar[str] = "rff"
    most_doublings: ClassVar[int] = 2  # longer waves gain little, and are too flat to serve in a pipeline

    def _draw(self, inputs: Inputs, settings: Settings, rng: np.random.Generator) -> Features:
        lengths, kernel = np.full(len(inputs), settings["length_scale"]), read_kernel(self.kernel)
        return fourier_features(inputs.marginals, settings["input_map"], kernel, lengths, settings["n_features"], rng)


@dataclass(eq=False, repr=False, kw_only=True)
class KernelRidge(KernelBasis):
    """Kernel ridge regression: exact up to `n_features` rows, and with that many as centres beyond (Nyström)."""

    name: ClassVar[str] = "krr"
    most_features: ClassVar[int] = MOST_STREAMED
    trial_rows: ClassVar[int] = 1024

    def _usual_count(self, rows: int) -> int:
        return min(rows, 2000)

    def _draw(self, inputs: Inputs, settings: Settings, rng: np.random.Generator) -> Features:
        return self._random_units(inputs, settings, rng)  # for `transform` where nothing was fitted

    def _regress(self, inputs: Inputs, settings: Settings, x: FloatArray, y: FloatArray) -> tuple[Features, Solution]:
        if len(x) <= settings["n_features"]:
            units = self._units(inputs, settings, x)
            kernel = units.evaluate(x)
            return units, kernel_regression(kernel, y, self.ridge, strain=kernel.var(axis=0))
        centres = np.random.default_rng(self.random_state).choice(x, settings["n_features"], replace=False)
        units = self._units(inputs, settings, centres)
        kernel = units.evaluate(centres)
        spectrum, axes = np.linalg.eigh(kernel)
        kept = spectrum > 1e-14 * spectrum[-1]
        # These combinations are orthonormal in the kernel's own norm, which is what the ridge penalises.
        mixing = axes[:, kept] / np.sqrt(spectrum[kept])
        return units, fit_ridge(units, x, y, self.ridge, mixing, strain=kernel.var(axis=0).mean() / spectrum[kept])
