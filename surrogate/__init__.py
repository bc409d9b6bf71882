"""Sobol indices of a slow simulator from a few hundred runs."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `surrogate --help` and worker processes start at once.
_HOMES = {
    "analyze": "analysis",
    "analyze_data": "estimation",
    "sobol_indices": "estimation",
    "compare": "comparison",
    "Comparison": "comparison",
    "Result": "result",
    "Study": "study",
    "Command": "simulation.command",
    "Categorical": "inputs.categorical",
    "InputError": "errors",
    "StudyError": "errors",
    "UnreliableResultWarning": "errors",
    "load": "fitting.archive",
    "AdaptiveFeatures": "fitting.adaptive",
    "ELM": "fitting.neurons",
    "SparseWeightELM": "fitting.neurons",
    "RadialELM": "fitting.kernel_methods",
    "RVFL": "fitting.neurons",
    "RandomFourierFeatures": "fitting.kernel_methods",
    "KernelRidge": "fitting.kernel_methods",
    "SparseRandomFeatures": "fitting.sparse_random",
    "TrainedNetwork": "fitting.network",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("surrogate-gsa")
    if name == "salib":
        return import_module("surrogate.salib")
    if name in _HOMES:
        return getattr(import_module(f"surrogate.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'surrogate' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "salib", "__version__"]
