"""The default method."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from surrogate.arrays import FloatArray
from surrogate.assessment.folds import Split
from surrogate.checks import check_count
from surrogate.errors import InputError
from surrogate.features.structure import read_structure
from surrogate.inputs import Inputs
from surrogate.methods.default.components import groups_of
from surrogate.methods.default.joining import join, warps_to_try, worth_joining
from surrogate.methods.default.series import fit_stretches
from surrogate.methods.estimator import Estimator
from surrogate.methods.process.learning import NOISY, Learned, dictionary_for, kernel_sets, learn
from surrogate.posterior.gaussian import PointEstimate
from surrogate.posterior.stacked import Part, StackedPosterior
from surrogate.runs.runs import Runs
from surrogate.runs.training import Training

_MOST_FEATURES = 20_000
_BLENDED = 8  # leading components, from which their kernel is learned
_TRANSFORMS = ("auto", "log", "none")


class AdaptiveFeatures(Estimator):
    """Sparse orthonormal features and small networks, each with a prior learned from the runs, which also weigh them.

    n_features: a ceiling on the features; by default 4,000, or 2,000 past 1,500 rows.
    max_order, interactions: the largest number of inputs that interact, or the sets of inputs that may.
    transform: "log" fits the output's logarithm, "none" never does, and "auto" lets the runs decide.
    """

    name = "auto"
    chooses_runs = True
    with_networks = True
    _together = False  # the outputs are the principal components of a stretch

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
    def reduces(self) -> bool:
        return self._transform != "log" and not self._together

    def _fit_posterior(self) -> None:
        runs, varies = self.runs_, self.scaling_.scale > 0
        apart, sets = groups_of(runs, varies) if self.reduces and runs.inputs.varying else (np.zeros(0, int), [])
        if not sets:
            return super()._fit_posterior()
        with threadpool_limits(1):
            found = fit_stretches(runs, self.scaling_, sets, self._fit_few)
        parts: list[Part] = [(each.columns, each.posterior) for each in found]
        noise = [(each.columns, each.noise) for each in found if each.noise]
        self.parts_held_out_ = [each.held_out for each in found]
        for column in apart[:, None]:
            alone = self._fit_few(runs.outputs(column), False)
            parts.append((column, alone.posterior_.parts[0][1]))
            noise += [(column, part) for _, part in (alone.noise_.parts if alone.noise_ else ())]
            self.stand_ins_.append((column, alone.stand_ins_[0][1]))
            self.parts_held_out_.append(alone.held_out())
        self.posterior_ = StackedPosterior(parts, len(varies))
        self.noise_ = StackedPosterior(noise, len(varies)) if runs.stochastic else None

    def _fit_few(self, runs: Runs, together: bool) -> Self:
        own = clone(self).set_params(random_state=self.seed_)
        if together:  # there may be only one, which would otherwise get the whole method
            own._together, own._transform, own.with_networks = True, "none", False
        return own.fit_runs(replace(runs, added=None))

    def _training(self) -> Training:
        training = super()._training()
        sizes = self.scaling_.scale[training.columns] * (training.columns < _BLENDED)
        return replace(training, blend=sizes / np.linalg.norm(sizes)) if self._together else training

    def _fit(self, training: Training) -> list[Part]:
        self.kernels_: list[Learned] = []
        self.validated_: dict[int, FloatArray] = {}  # by kernel, where joining needed the held-out predictions
        if not len(training.columns) or not training.inputs.varying:
            return []
        if self._transform == "log":
            self._check_positive()
        structure = read_structure(self.max_order, self.interactions, training.inputs.names)
        parts: list[Part] = []
        with threadpool_limits(1):  # threads only slow matrices this small, and would change the rounding
            dictionary = dictionary_for(training)
            for members, blend in kernel_sets(training):
                own = training.outputs(training.columns[members])
                parts += self._fit_outputs(
                    learn(dictionary, structure, own, own.columns, blend, self.seed_, self._transform), own
                )
        return parts

    def _check_positive(self) -> None:
        if (wrong := (self.runs_.y <= 0) & (self.scaling_.scale > 0)).any():
            row, k = np.argwhere(wrong)[0].tolist()
            raise InputError(
                f"transform='log' needs positive outputs, and {self.runs_.output_names[k]!r} is "
                f"{self.runs_.y[row, k]:.6g} in run {self.runs_.numbers[row]}; leave the transform to 'auto'"
            )

    def _fit_outputs(self, kernel: Learned, training: Training) -> list[Part]:
        parts = kernel.fit(training, self.n_features, exact=True)
        warp = getattr(parts[0][1], "warp", None)
        # A transform is not worth it if the way back to products loses more than a fit without it does.
        if kernel.optimum.warping and not parts[0][1].traits.misfit[0] <= 2 * kernel.plain.error:
            kernel = replace(kernel, optimum=kernel.plain)
            parts = kernel.fit(training, self.n_features, exact=True)
        self.kernels_.append(kernel)
        self.stand_ins_ += [(columns, cast(PointEstimate, part).expansion) for columns, part in parts]
        present = np.isfinite(training.y[:, 0])
        if not (self.with_networks and len(training.columns) == 1 and worth_joining(kernel, training.rows(present))):
            return parts
        splits = self._splits(training)
        self.validated_[len(self.kernels_) - 1] = held_out = self._validate(kernel, training, splits)
        if len(splits) > 1 and np.isfinite(held_out[:, present]).all():
            splits = [(kept[present], held[present]) for kept, held in splits]
            free = self._transform == "auto" and kernel.structure.free  # a warp makes interactions of its own
            free &= training.misses is None or kernel.optimum.error < NOISY
            warps = warps_to_try(warp, training.y[present, 0]) if free else [warp]
            joined, held_out[:, present, 0] = join(
                kernel, parts[0][1], held_out[:, present, 0], training.rows(present), splits, warps
            )
            return [(training.columns, joined)]
        return parts

    def _validate(self, kernel: Learned, training: Training, splits: list[Split]) -> FloatArray:
        return self._cross_predict(
            lambda fold: kernel.again(fold).fit(fold, self.n_features, exact=False), training, splits
        )

    def _held_out(self, training: Training, splits: list[Split]) -> FloatArray:
        found = np.full((2, *training.y.shape), np.nan)
        with threadpool_limits(1):
            for k, kernel in enumerate(self.kernels_):
                known = self.validated_.get(k)
                own = self._validate(kernel, training.outputs(kernel.columns), splits) if known is None else known
                found[..., np.isin(training.columns, kernel.columns)] = own
        return found


class ProductsAlone(AdaptiveFeatures):
    """The Gaussian process without the networks, for where a quick stand-in will do."""

    with_networks = False
