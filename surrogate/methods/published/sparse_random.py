"""Sparse random feature expansions."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.checks import check_count, check_number
from surrogate.features.base import Features
from surrogate.features.neurons import Neurons
from surrogate.inputs import Inputs
from surrogate.methods.published.basis_pursuit import Pursuit
from surrogate.methods.published.neurons import NeuronBasis
from surrogate.methods.published.random_basis import MAX_FEATURES
from surrogate.methods.published.search import Grid, Settings, best_settings, trial_runs
from surrogate.runs.training import Training
from surrogate.sensitivity.expansion import Expansion

_TRIAL_ROWS, _TRIAL_STEPS = 400, 120
_VALIDATION_ROWS, _VALIDATION_STEPS = 5000, 600
_MOST_STEPS = 2000
_MOST_VALIDATED = 4  # outputs with a penalty of their own


@dataclass(eq=False, repr=False, kw_only=True)
class SparseRandomFeatures(NeuronBasis):
    """Many sines of a few inputs each, of which basis pursuit denoising picks some.

    residual: the bound on the fit's root-mean-square residual, over the output's standard deviation.
    n_kept: prune to this many features for each output.
    """

    name: ClassVar[str] = "srfe"
    activation: Any = "sine"
    residual: float | None = None
    n_kept: int | None = None

    def check_options(self, inputs: Inputs) -> None:
        super().check_options(inputs)
        check_number("residual", self.residual, 0, 0.99)
        check_count("n_kept", self.n_kept, 1, MAX_FEATURES, optional=True)

    def _usual_count(self, rows: int) -> int:
        return int(np.clip(8 * rows, 400, 2000))

    def _grids(self, inputs: Inputs) -> dict[str, Grid]:
        grids = super()._grids(inputs)
        scales = grids["scale"].values
        if len(scales) > 1:  # slower waves are so alike that the solver cannot tell them apart
            grids["scale"] = Grid([0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0], 2)
        if self.inputs_per_feature is None and grids["sparsity"].values == [0.0]:
            sizes = range(1, max(min(len(inputs.varying), self.max_order or 5, 5), 1) + 1)
            grids["inputs_per_feature"] = Grid(sizes, min(1, len(sizes) - 1))
        return grids

    def _solve(
        self, training: Training, rng: np.random.Generator, previous: Settings | None
    ) -> tuple[Expansion, Settings]:
        settings = self._settings(training, rng) if previous is None else previous
        features = cast(Neurons, self._drawn(training.inputs, settings))
        axes = self._axes(training.y)
        y = training.y @ axes
        if self.residual is None and previous is None:
            rows = rng.permutation(len(y))[:_VALIDATION_ROWS]
            found = _held_out(features, training.x[rows], y[rows, :_MOST_VALIDATED], _VALIDATION_STEPS)
            settings = {**settings, "penalties": [penalty for penalty, _ in found]}
        pursuit = Pursuit(features, training.x, y)
        solved = np.column_stack([self._pursue(pursuit, k, settings) for k in range(y.shape[1])])
        residuals = [pursuit.residual(k, column) for k, column in enumerate(solved.T)]
        coefficients = solved @ axes.T / pursuit.spread[:, None]
        intercept = training.y.mean(axis=0) - pursuit.mean @ coefficients
        kept = np.flatnonzero(coefficients.any(axis=1)) if coefficients.any() else np.zeros(1, int)
        features = replace(features, weights=features.weights[:, kept], biases=features.biases[kept])
        return Expansion(features, coefficients[kept], intercept), {**settings, "residual": residuals}

    def _settings(self, training: Training, rng: np.random.Generator) -> Settings:
        x, y = trial_runs(training, _TRIAL_ROWS, rng)

        def loss(trial: Settings) -> float:
            found = _held_out(self._drawn(training.inputs, trial), x, y[:, :_MOST_VALIDATED], _TRIAL_STEPS)
            return sum(error for _, error in found)

        return best_settings(self._all_grids(training.inputs, len(training.x)), loss)

    def _axes(self, y: FloatArray) -> FloatArray:
        """Each output takes a path of its own, so many of them are fitted through their principal components."""
        if y.shape[1] <= _MOST_VALIDATED or self.residual is not None or self.n_kept is not None:
            return np.eye(y.shape[1])
        _, singular, right = np.linalg.svd(y - y.mean(axis=0), full_matrices=False)
        return right[singular >= 1e-3 * min(np.sqrt(len(y)), singular[0])].T

    def _pursue(self, pursuit: Pursuit, k: int, settings: Settings) -> FloatArray:
        if self.residual is None:
            penalty = settings["penalties"][min(k, len(settings["penalties"]) - 1)]
            coefficients = pursuit.path(k, _VALIDATION_STEPS, penalty).coefficients[:, -1]
        else:
            coefficients = pursuit.within(k, self.residual, _MOST_STEPS)
        return coefficients if self.n_kept is None else pursuit.pruned(k, coefficients, self.n_kept)


def _held_out(features: Features, x: FloatArray, y: FloatArray, steps: int) -> list[tuple[float, float]]:
    """Each output's best penalty and its error on the first quarter of the rows, fitted to the others."""
    if len(x) < 3:
        return [(1e-3, 1.0)] * y.shape[1]
    held = max(len(x) // 4, 1)
    pursuit, values = Pursuit(features, x[held:], y[held:]), features.evaluate(x[:held])
    return [pursuit.validated(k, steps, values, y[:held, k]) for k in range(y.shape[1])]
