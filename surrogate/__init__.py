"""Sobol indices of a slow simulator from a few hundred runs."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `surrogate --help` and worker processes start at once.
_MODULES = {
    "analyze": "analysis",
    "analyze_data": "analysis",
    "sobol_indices": "analysis",
    "compare": "studies.comparison",
    "Comparison": "studies.comparison",
    "Result": "results.result",
    "Study": "studies.study",
    "Command": "simulators.command",
    "Categorical": "inputs.categorical",
    "Joint": "inputs.joint",
    "Measured": "inputs.special",
    "Seed": "inputs.special",
    "InputError": "errors",
    "StudyError": "errors",
    "UnreliableResultWarning": "errors",
    "ExtrapolationWarning": "errors",
    "Estimate": "decisions.estimate",
    "load": "methods.registry",
    "AdaptiveFeatures": "methods.adaptive",
    "ELM": "methods.published.neurons",
    "SparseWeightELM": "methods.published.neurons",
    "RadialELM": "methods.published.kernel_methods",
    "RVFL": "methods.published.neurons",
    "RandomFourierFeatures": "methods.published.kernel_methods",
    "KernelRidge": "methods.published.kernel_methods",
    "SparseRandomFeatures": "methods.published.sparse_random",
    "TrainedNetwork": "methods.published.network",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("surrogate-gsa")
    if name == "salib":
        return import_module("surrogate.salib")
    if name in _MODULES:
        return getattr(import_module(f"surrogate.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'surrogate' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "salib", "__version__"]
