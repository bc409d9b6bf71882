"""A network of one hidden layer, trained in all its weights."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
from scipy.optimize import minimize

from surrogate.arrays import FloatArray
from surrogate.checks import check_count, check_number
from surrogate.features.activations import activate, read_activation, slope
from surrogate.features.base import Features
from surrogate.features.embedding import owners
from surrogate.features.neurons import LARGEST_EXPONENT, Neurons, neurons
from surrogate.inputs import Inputs
from surrogate.methods.published.random_basis import RandomBasis, fit_ridge
from surrogate.methods.published.search import Grid, Settings, best_settings, trial_runs
from surrogate.runs.training import Training
from surrogate.sensitivity.expansion import Expansion

_DECAYS = (1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
_TRIAL_ROWS = 2048
_TRAINING_ROWS = 16_384  # for the hidden layer; the output layer sees every row


@dataclass(eq=False, repr=False, kw_only=True)
class TrainedNetwork(RandomBasis):
    """`n_features` hidden neurons, trained by at most `steps` of L-BFGS. `ridge` is the decay of all weights."""

    name: ClassVar[str] = "network"
    activation: Any = "tanh"
    ridge: float | None = None
    steps: int = 400

    most_features: ClassVar[int] = 1000

    def check_options(self, inputs: Inputs) -> None:
        super().check_options(inputs)
        read_activation(self.activation)
        check_number("ridge", self.ridge, 0, 1e100)
        check_count("steps", self.steps, 1, 1_000_000)

    def _usual_count(self, rows: int) -> int:
        return int(np.clip(rows // 8, 8, 48))

    def _grids(self, inputs: Inputs) -> dict[str, Grid]:
        return {"ridge": Grid(_DECAYS, 5) if self.ridge is None else Grid([float(self.ridge)])}

    def _draw(self, inputs: Inputs, settings: Settings, rng: np.random.Generator) -> Features:
        """The weights from which training starts."""
        shape = (len(owners(inputs.marginals)), settings["n_features"])
        weights = rng.standard_normal(shape) / np.sqrt(max(len(inputs.varying), 1))
        biases = rng.standard_normal(shape[1]) / 2 - weights.sum(axis=0) / 2
        return neurons(inputs.marginals, settings["input_map"], read_activation(self.activation), weights, biases)

    def _solve(
        self, training: Training, rng: np.random.Generator, previous: Settings | None
    ) -> tuple[Expansion, Settings]:
        # A fold takes over the settings alone: the trained weights have seen its held-out rows.
        settings = self._settings(training, rng) if previous is None else previous
        x, y = trial_runs(training, _TRAINING_ROWS, rng, components=settings["n_features"])
        features = self._trained(training.inputs, settings, x, y, self.steps)
        solution = fit_ridge(features, training.x, training.y, settings["ridge"])
        return Expansion(features, solution.coefficients, solution.intercept), settings

    def _settings(self, training: Training, rng: np.random.Generator) -> Settings:
        x, y = trial_runs(training, _TRIAL_ROWS, rng)
        held = max(len(x) // 4, 1)

        def loss(trial: Settings) -> float:
            if len(x) < 3:
                return 1.0
            features = self._trained(training.inputs, trial, x[held:], y[held:], (self.steps + 1) // 2)
            solution = fit_ridge(features, x[held:], y[held:], trial["ridge"])
            predicted = features.evaluate(x[:held]) @ solution.coefficients + solution.intercept
            return float(np.mean((predicted - y[:held]) ** 2))

        return best_settings(self._all_grids(training.inputs, len(training.x)), loss)

    def _trained(self, inputs: Inputs, settings: Settings, x: FloatArray, y: FloatArray, steps: int) -> Neurons:
        return train(cast(Neurons, self._drawn(inputs, settings)), x, y, settings["ridge"], steps)


def train(start: Neurons, x: FloatArray, y: FloatArray, decay: float, steps: int) -> Neurons:
    """Move the hidden weights, with the output layer solved exactly at each step (variable projection)."""
    z = start.coordinates(x)
    middle = z.mean(axis=0)
    z, y = np.column_stack([z - middle, np.ones(len(z))]), y - y.mean(axis=0)
    first = np.vstack([start.weights, start.biases + middle @ start.weights])
    limit = LARGEST_EXPONENT / (2 * len(first)) if start.activation == "exp" else None

    def objective(flat: FloatArray) -> tuple[float, FloatArray]:
        loss, gradient = projected_loss(flat.reshape(first.shape), z, y, start.activation, decay)
        return np.log(loss), gradient.ravel() / loss  # the logarithm makes the tolerances relative

    bounds = None if limit is None else [(-limit, limit)] * first.size
    found = minimize(objective, first.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": steps})
    layer = found.x.reshape(first.shape)
    return replace(start, weights=layer[:-1], biases=layer[-1] - middle @ layer[:-1])


def projected_loss(
    layer: FloatArray, z: FloatArray, y: FloatArray, activation: Any, decay: float
) -> tuple[float, FloatArray]:
    """The penalised squared error at the best output layer, and its gradient in `layer` (coordinates + 1, neurons)."""
    t = z @ layer
    hidden = activate(activation, t)
    hidden -= hidden.mean(axis=0)
    gram = hidden.T @ hidden
    ridge = max(decay, 1e-13 * np.trace(gram), 1e-100)
    output = np.linalg.solve(gram + ridge * np.eye(len(gram)), hidden.T @ y)
    residual = hidden @ output - y
    loss = np.vdot(residual, residual) + ridge * np.vdot(output, output) + decay * np.vdot(layer, layer)
    return float(loss) + 1e-100, 2 * (z.T @ (residual @ output.T * slope(activation, t)) + decay * layer)
