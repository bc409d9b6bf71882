"""The default method: a Gaussian process of sparse products for each output, joined by other members that help."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from surrogate.arrays import FloatArray, IntArray
from surrogate.errors import InputError
from surrogate.features.structure import read_structure
from surrogate.fit import Fit
from surrogate.methods.default.alignment import with_aligned_series
from surrogate.methods.default.components import groups_of
from surrogate.methods.default.ensembles import network_ensembles
from surrogate.methods.default.joining import join, worth_joining
from surrogate.methods.default.members import Family, Start
from surrogate.methods.default.series import fit_stretches
from surrogate.methods.default.soft_maxima import soft_maxima
from surrogate.methods.process.learning import Learned, dictionary_for, kernel_sets, learn
from surrogate.methods.task import Task
from surrogate.posterior.stacked import Part
from surrogate.posterior.warped import WarpedPosterior
from surrogate.runs.runs import Runs
from surrogate.runs.training import Training

MEMBERS: tuple[Family, ...] = (network_ensembles, soft_maxima)
_BLENDED = 8  # leading components, from which their kernel is learned


class _Fitted(NamedTuple):
    """The outputs that share a kernel."""

    kernel: Learned
    parts: list[Part]
    held_out: FloatArray | None = None  # (2, n, k), if joining needed it


@dataclass(frozen=True)
class DefaultMethod:
    """The options are those of `AdaptiveFeatures`. members: what is tried beside the Gaussian process."""

    n_features: int | None = None
    max_order: int | None = None
    interactions: Any = None
    transform: str = "auto"
    members: Sequence[Family] = MEMBERS

    @property
    def reduces(self) -> bool:
        return self.transform != "log"

    def fit(self, task: Task) -> Fit:
        runs = task.runs
        if self.transform == "log":
            _check_positive(task)
        apart, sets = groups_of(runs, task.scaling.scale > 0)
        if sets and self.reduces and runs.inputs.varying:
            return self._fit_reduced(task, apart, sets)
        return self._fit_outputs(task, task.training)

    def _fit_reduced(self, task: Task, apart: IntArray, sets: list[IntArray]) -> Fit:
        """sets: of outputs that are fitted through their principal components. apart: the others."""

        def of(runs: Runs) -> Task:
            return Task.of(task.method, task.seed, replace(runs, added=None))

        with threadpool_limits(1):
            pieces = fit_stretches(
                task, sets, apart, lambda runs: self.fit(of(runs)), lambda runs: self._fit_components(of(runs))
            )
        noise = task.stacked([(each.columns, each.noise) for each in pieces if each.noise])
        fit = task.fit(
            [(each.columns, each.posterior) for each in pieces],
            noise=noise if task.runs.stochastic else None,
            cross_predict=partial(list, [(each.columns, each.held_out) for each in pieces]),
        )
        if not read_structure(self.max_order, self.interactions, task.inputs.names).free:
            return fit  # a warp makes interactions of its own
        with threadpool_limits(1):
            return with_aligned_series(fit, lambda runs: self._fit_components(of(runs)))

    def _fit_components(self, task: Task) -> Fit:
        """They share one kernel, with no transform and no other member."""
        sizes = task.scaling.scale[task.training.columns] * (task.training.columns < _BLENDED)
        training = replace(task.training, blend=sizes / np.linalg.norm(sizes))
        return replace(self, transform="none", members=())._fit_outputs(task, training)

    def _fit_outputs(self, task: Task, training: Training) -> Fit:
        structure, found = read_structure(self.max_order, self.interactions, training.inputs.names), []
        if len(training.columns) and training.inputs.varying:
            with threadpool_limits(1):  # threads only slow matrices this small, and would change the rounding
                dictionary = dictionary_for(training.inputs)
                for members, blend in kernel_sets(training):
                    own = training.outputs(training.columns[members])
                    kernel = learn(dictionary, structure, own, own.columns, blend, task.seed, self.transform)
                    found.append(self._fit_kernel(task, kernel, own))
        parts = [part for each in found for part in each.parts]
        return task.fit_of_training(parts, partial(self._cross_predict, task, training, found))

    def _fit_kernel(self, task: Task, kernel: Learned, training: Training) -> _Fitted:
        parts = kernel.fit(training, self.n_features, exact=True)
        warp = first.warp if isinstance(first := parts[0][1], WarpedPosterior) else None
        # A transform is not worth it if the way back to products loses more than a fit without it does.
        if kernel.optimum.warping and not first.traits.misfit[0] <= 2 * kernel.plain.error:
            kernel = replace(kernel, optimum=kernel.plain)
            parts = kernel.fit(training, self.n_features, exact=True)
        present = np.isfinite(training.y[:, 0])
        if not (self.members and len(training.columns) == 1 and worth_joining(kernel, training.rows(present))):
            return _Fitted(kernel, parts)
        held_out, splits = self._of_process(task, kernel, training), task.splits(training)
        if len(splits) > 1 and np.isfinite(held_out[:, present]).all():
            splits = [(kept[present], held[present]) for kept, held in splits]
            start = Start(kernel, parts[0][1], training.rows(present), splits, self.transform, warp)
            joined, held_out[:, present, 0] = join(start, held_out[:, present, 0], self.members)
            parts = [(training.columns, joined)]
        return _Fitted(kernel, parts, held_out)

    def _of_process(self, task: Task, kernel: Learned, training: Training) -> FloatArray:
        """Its held-out predictions."""
        return task.cross_predict(lambda fold: kernel.again(fold).fit(fold, self.n_features, exact=False), training)

    def _cross_predict(self, task: Task, training: Training, found: list[_Fitted]) -> FloatArray:
        whole = np.full((2, *training.y.shape), np.nan)
        with threadpool_limits(1):
            for kernel, _, known in found:
                own = self._of_process(task, kernel, training.outputs(kernel.columns)) if known is None else known
                whole[..., np.isin(training.columns, kernel.columns)] = own
        return whole


def _check_positive(task: Task) -> None:
    runs = task.runs
    if (wrong := (runs.y <= 0) & (task.scaling.scale > 0)).any():
        row, k = np.argwhere(wrong)[0].tolist()
        raise InputError(
            f"transform='log' needs positive outputs, and {runs.output_names[k]!r} is {runs.y[row, k]:.6g} in run "
            f"{runs.numbers[row]}; leave the transform to 'auto'"
        )
