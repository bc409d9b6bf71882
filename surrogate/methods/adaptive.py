"""The default method as an estimator."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from surrogate.checks import check_count
from surrogate.errors import InputError
from surrogate.features.structure import read_structure
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.methods.default.members import Family
from surrogate.methods.default.method import MEMBERS, DefaultMethod
from surrogate.methods.estimator import Estimator
from surrogate.methods.task import Task

_MOST_FEATURES = 20_000
_TRANSFORMS = ("auto", "log", "none")


class AdaptiveFeatures(Estimator):
    """Sparse orthonormal features and small networks, each with a prior learned from the runs, which also weigh them.

    n_features: a ceiling on the features; by default 4,000, or 2,000 past 1,500 rows.
    max_order, interactions: the largest number of inputs that interact, or the sets of inputs that may.
    transform: "log" fits the output's logarithm, "none" never does, and "auto" lets the runs decide.
    """

    name = "auto"
    chooses_runs = True
    members: ClassVar[Sequence[Family]] = MEMBERS

    def __init__(
        self,
        inputs: Any = None,
        *,
        n_features: int | None = None,
        max_order: int | None = None,
        interactions: Any = None,
        transform: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.inputs = inputs
        self.n_features = n_features
        self.max_order = max_order
        self.interactions = interactions
        self._transform = transform  # scikit-learn takes anything with an attribute of that name for a transformer
        self.random_state = random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, f"_{name}" if name == "transform" else name) for name in self._get_param_names()}

    def set_params(self, **params: Any) -> Self:
        self._transform = params.pop("transform", self._transform)
        return super().set_params(**params)

    def check_options(self, inputs: Inputs) -> None:
        structure = read_structure(self.max_order, self.interactions, inputs.names)
        check_count("n_features", self.n_features, 2, _MOST_FEATURES, optional=True)
        if not isinstance(self._transform, str) or self._transform not in _TRANSFORMS:
            raise InputError(f"transform must be one of {', '.join(_TRANSFORMS)}, got {self._transform!r}")
        if self._transform == "log" and not structure.free:
            raise InputError("transform='log' makes all inputs interact; leave out it, or max_order and interactions")

    @property
    def _method(self) -> DefaultMethod:
        return DefaultMethod(self.n_features, self.max_order, self.interactions, self._transform, self.members)

    @property
    def reduces(self) -> bool:
        return self._method.reduces

    def _fit(self, task: Task) -> Fit:
        return self._method.fit(task)
