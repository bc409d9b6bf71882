"""Send an expansion down the cheapest route that is right for its features."""

from types import ModuleType

from surrogate.features.base import Features, ProductFeatures
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.inputs import Inputs
from surrogate.sensitivity import energies, products, sampled


def route_of(features: Features, inputs: Inputs) -> ModuleType:
    """A module with `decompose`, `set_variances` and `main_effects`."""
    if isinstance(features, OrthonormalFeatures) and features.marginals == inputs.marginals:
        return energies
    return products if isinstance(features, ProductFeatures) else sampled


def route_name(features: Features) -> str:
    return "analytic" if isinstance(features, ProductFeatures) else "qmc"
