"""The methods whose features are randomly drawn neurons."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import stats

from surrogate.arrays import FloatArray
from surrogate.checks import check_count, check_number
from surrogate.errors import InputError
from surrogate.features.activations import read_activation
from surrogate.features.base import Features
from surrogate.features.embedding import owners
from surrogate.features.neurons import neurons
from surrogate.features.random_weights import draw_supports, draw_weights
from surrogate.features.structure import read_structure
from surrogate.inputs import Inputs
from surrogate.inputs.limits import MAX_INPUTS
from surrogate.methods.published.options import for_each_input
from surrogate.methods.published.random_basis import RandomBasis, RidgeBasis
from surrogate.methods.published.search import Grid, Settings, doublings

_SPARSITIES = (0.0, 0.3, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995)


@dataclass(eq=False, repr=False, kw_only=True)
class NeuronBasis(RandomBasis):
    """Random neurons: a weight is `scale` times a draw from `weight_law`, or zero where masked."""

    activation: Any = "exp"
    weight_law: Any = None
    scale: float | str | None = None
    sparsity: Any = 0.0
    inputs_per_feature: int | None = None
    max_order: int | None = None
    interactions: Any = None

    usual_weights: ClassVar[Any] = stats.norm()
    direct: ClassVar[bool] = False

    def check_options(self, inputs: Inputs) -> None:
        super().check_options(inputs)
        read_activation(self.activation)
        read_structure(self.max_order, self.interactions, inputs.names)
        check_count("inputs_per_feature", self.inputs_per_feature, 1, MAX_INPUTS, optional=True)
        if str(self.scale) != "auto":
            check_number("scale", self.scale, 1e-9, 1e9)
        if self.weight_law is not None:
            draw_weights(self.weight_law, (3, 7), np.random.default_rng(0))
        if self.sparsity is not None and inputs.varying and not _chances(self.sparsity, inputs).any():
            raise InputError(f"sparsity is the chance that a weight is zero, so {self.sparsity!r} leaves no input")

    def _grids(self, inputs: Inputs) -> dict[str, Grid]:
        count = max(len(inputs.varying), 1)
        if self.sparsity is not None:
            given = for_each_input("sparsity", self.sparsity, inputs, 0, 1)
            sparsity = Grid([given.tolist() if np.ptp(given) else float(given[0])])
        elif self.inputs_per_feature or count == 1:
            sparsity = Grid([0.0])
        else:
            values = [value for value in _SPARSITIES if (1 - value) * count > 0.15]
            sparsity = Grid(values, int(np.argmin([abs((1 - value) * count - 2) for value in values])))
        size = self.inputs_per_feature and int(self.inputs_per_feature)
        if str(self.scale) == "auto" or (self.scale is None and self.weight_law is None):
            used = size or _chances(sparsity.values[sparsity.start], inputs).sum()
            scale = doublings(2.0 ** -round(np.log2(max(used, 1)) / 2 - 0.5), 7, 6)
        else:
            scale = Grid([float(self.scale or 1)])
        return {"scale": scale, "sparsity": sparsity, "inputs_per_feature": Grid([size])}

    def _draw(self, inputs: Inputs, settings: Settings, rng: np.random.Generator) -> Features:
        count, owner, activation = settings["n_features"], owners(inputs.marginals), read_activation(self.activation)
        distribution = self.usual_weights if self.weight_law is None else self.weight_law
        drawn = settings["scale"] * draw_weights(distribution, (len(owner) + 1, count), rng)
        structure = read_structure(self.max_order, self.interactions, inputs.names)
        chances = _chances(settings["sparsity"], inputs)
        weights = drawn[1:] * draw_supports(count, chances, settings["inputs_per_feature"], structure, rng).T[owner]
        waves = activation in ("sine", "cosine")
        biases = 2 * np.pi * rng.random((count,)) if waves else self._biases(drawn[0], weights, rng)
        return neurons(inputs.marginals, settings["input_map"], activation, weights, biases, direct=self.direct)

    def _biases(self, drawn: FloatArray, weights: FloatArray, rng: np.random.Generator) -> FloatArray:
        return drawn


@dataclass(eq=False, repr=False, kw_only=True)
class ELM(NeuronBasis, RidgeBasis):
    """Extreme learning machine: σ(w·x + b) with random w and b, fitted by ridge regression.

    With another `activation` and `weight_law` it is any random basis. See docs/choosing-a-method.md for the options.
    """

    name: ClassVar[str] = "elm"


@dataclass(eq=False, repr=False, kw_only=True)
class SparseWeightELM(ELM):
    """An ELM in which each weight is zero with the chance `sparsity`, by default chosen by validation."""

    name: ClassVar[str] = "sw-elm"
    sparsity: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class RVFL(NeuronBasis, RidgeBasis):
    """Random vector functional link: neurons with uniform weights, and direct links from the inputs."""

    name: ClassVar[str] = "rvfl"
    activation: Any = "sigmoid"

    usual_weights: ClassVar[Any] = stats.uniform(-1, 2)
    direct: ClassVar[bool] = True

    def _biases(self, drawn: FloatArray, weights: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Uniform over the values that put a neuron's kink within about three spreads of the cube's middle."""
        return rng.uniform(-1, 1, len(drawn)) * np.linalg.norm(weights, axis=0) - weights.sum(axis=0) / 2


def _chances(sparsity: Any, inputs: Inputs) -> FloatArray:
    """The chance that a feature uses each input."""
    return (1 - for_each_input("sparsity", sparsity, inputs, 0, 1)) * np.isin(range(len(inputs)), inputs.varying)
