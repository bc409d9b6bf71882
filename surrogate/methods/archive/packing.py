"""Turn a tree of dataclasses, containers, arrays and plain values into JSON and a list of arrays, and back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from surrogate.assessment.checks import Checks
from surrogate.assessment.estimates import IndexEstimates
from surrogate.assessment.noise_law import NoiseLaw
from surrogate.assessment.verdict import Finding
from surrogate.derived.definitions import Definition
from surrogate.derived.formula import Argument, Formula
from surrogate.errors import InputError
from surrogate.features import bases
from surrogate.features.activations import activate
from surrogate.features.kernels import KernelUnits
from surrogate.features.multiplied import MultipliedFeatures
from surrogate.features.networks import Embedding, Network
from surrogate.features.neurons import Neurons, ProductNeurons
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.features.time_warps import TimeWarp
from surrogate.inputs import Inputs, Marginal
from surrogate.inputs.constraints import Constraints
from surrogate.inputs.copula import Copula
from surrogate.posterior.aligned import AlignedPosterior
from surrogate.posterior.components import ComponentPosterior, Core
from surrogate.posterior.covariance import Covariance
from surrogate.posterior.gaussian import GaussianPosterior
from surrogate.posterior.held_out import HeldOut
from surrogate.posterior.joined import JoinedPosterior
from surrogate.posterior.kriging import Kriging
from surrogate.posterior.mapped import MappedPosterior
from surrogate.posterior.networks import Ensemble
from surrogate.posterior.point_estimate import PointEstimate
from surrogate.posterior.representatives import Representatives
from surrogate.posterior.stacked import StackedPosterior
from surrogate.posterior.warp import Warp
from surrogate.posterior.warped import WarpedPosterior
from surrogate.runs.layout import Block
from surrogate.runs.support import Support
from surrogate.runs.training import Scaling
from surrogate.sensitivity.decomposition import Decomposition, Indices
from surrogate.sensitivity.expansion import Expansion

# The only classes that a file can bring to life. Their names here, and those of their fields, are the format.
CLASSES: dict[str, type] = {
    "inputs": Inputs,
    "marginal": Marginal,
    "copula": Copula,
    "constraints": Constraints,
    "block": Block,
    "scaling": Scaling,
    "support": Support,
    "expansion": Expansion,
    "neurons": Neurons,
    "product-neurons": ProductNeurons,
    "kernel-units": KernelUnits,
    "orthonormal-features": OrthonormalFeatures,
    "multiplied-features": MultipliedFeatures,
    "factors": bases.Factors,
    "coordinate": bases.Coordinate,
    "polynomials": bases.Polynomials,
    "cosines": bases.Cosines,
    "contrasts": bases.Contrasts,
    "stacked-posterior": StackedPosterior,
    "gaussian-posterior": GaussianPosterior,
    "warped-posterior": WarpedPosterior,
    "point-estimate": PointEstimate,
    "joined-posterior": JoinedPosterior,
    "component-posterior": ComponentPosterior,
    "aligned-posterior": AlignedPosterior,
    "time-warp": TimeWarp,
    "mapped-posterior": MappedPosterior,
    "formula": Formula,
    "argument": Argument,
    "definition": Definition,
    "core": Core,
    "held-out": HeldOut,
    "representatives": Representatives,
    "ensemble": Ensemble,
    "kriging": Kriging,
    "network": Network,
    "embedding": Embedding,
    "covariance": Covariance,
    "warp": Warp,
    "checks": Checks,
    "index-estimates": IndexEstimates,
    "decomposition": Decomposition,
    "indices": Indices,
    "finding": Finding,
    "noise-law": NoiseLaw,
}
_NAMES = {kind: name for name, kind in CLASSES.items()}
_PROBE = np.linspace(-7, 7, 30)[None]  # where a user's activation is recorded, to recognise it again


class Packer:
    """Objects and arrays are listed once, and referred to by position, so that what was shared stays shared."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: list[np.ndarray] = []
        self._seen: dict[int, tuple[Any, dict[str, int]]] = {}  # holds the value too, so that its id stays its own

    def pack(self, value: Any) -> Any:
        """Raises TypeError for anything that the format cannot hold."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not np.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list):
            return [self.pack(each) for each in value]
        if isinstance(value, tuple | set | frozenset) and type(value) not in _NAMES:
            return {"tuple": [self.pack(each) for each in value]}
        if isinstance(value, Mapping):
            return {"dict": [[self.pack(key), self.pack(each)] for key, each in value.items()]}
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._listed(value)
        return self._seen[id(value)][1]

    def _listed(self, value: Any) -> dict[str, int]:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if type(value) not in _NAMES:
            raise TypeError(f"a saved surrogate cannot hold a {type(value).__name__}")
        names = getattr(value, "_fields", None) or [f.name for f in fields(value) if f.metadata.get("saved", True)]
        if isinstance(value, Definition) and callable(value.rule):
            packed = {"name": value.name, "rule": {"derived": value.name}}
        else:
            packed = {name: self.pack_field(name, getattr(value, name)) for name in names}
        self.objects.append({"class": _NAMES[type(value)], "fields": packed})
        return {"object": len(self.objects) - 1}

    def pack_field(self, name: str, value: Any) -> Any:
        if name == "activation" and callable(value):
            label = str(getattr(value, "__name__", type(value).__name__))
            return {"function": [label, activate(value, _PROBE)[0].tolist()]}
        return self.pack(value)


class Unpacker:
    def __init__(
        self,
        objects: Sequence[Mapping[str, Any]],
        array: Callable[[int], np.ndarray],
        activation: Any,
        derived: Mapping[str, Any],
        classes: Mapping[str, Callable[..., Any]],
    ) -> None:
        self._array, self._activation, self._derived = array, activation, derived
        self._objects: list[Any] = []
        for stored in objects:  # each refers only to earlier ones
            values = {name: self.unpack(each) for name, each in stored["fields"].items()}
            self._objects.append(restored := classes[stored["class"]](**values))
            if isinstance(restored, Formula) and not restored.repeats_its_example():
                raise MissingFunctionError(
                    f"the function given for {restored.name!r} has other values than the one it had"
                )

    def unpack(self, packed: Any) -> Any:
        match packed:
            case list():
                return [self.unpack(each) for each in packed]
            case {"float": text}:
                return float(text)
            case {"tuple": items}:
                return tuple(self.unpack(items))
            case {"dict": pairs}:
                return dict(self.unpack(pairs))
            case {"array": position}:
                return self._array(position)
            case {"object": position}:
                return self._objects[position]
            case {"function": [label, values]}:
                return self._function(label, values)
            case {"derived": name} if callable(self._derived.get(name)):
                return self._derived[name]
            case {"derived": name}:
                raise MissingFunctionError(
                    f"{name!r} was derived by a function; pass that again, as derived={{{name!r}: f}}"
                )
            case dict():
                raise ValueError(f"unknown entry {list(packed)}")
        return packed

    def _function(self, label: str, values: list[float]) -> Any:
        if not callable(self._activation):
            raise MissingFunctionError(f"its activation was the function {label!r}; pass that again, as activation=f")
        if not np.allclose(activate(self._activation, _PROBE)[0], values, rtol=1e-9, atol=1e-12):
            raise MissingFunctionError(f"its activation was the function {label!r}, and the one given has other values")
        return self._activation


class MissingFunctionError(InputError):
    """The file is sound, but the function that it needs was not given."""
