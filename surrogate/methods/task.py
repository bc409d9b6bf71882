"""What all methods do alike: standardise the runs, learn their noise, split them into folds, and make a `Fit`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.folds import Split, folds
from surrogate.fit import Fit, HeldOutParts, Method
from surrogate.inputs import Inputs
from surrogate.inputs.ranges import covering
from surrogate.methods.noise import learn_noise
from surrogate.posterior.held_out import HeldOut
from surrogate.posterior.stacked import Part, StackedPosterior
from surrogate.runs.runs import Runs
from surrogate.runs.training import Scaling, Training

_MOST_IN_A_FOLD = 25_000  # rows; more would barely lower the error


@dataclass(frozen=True, eq=False)
class Task:
    """Runs that a method is to fit. The fields are those of the `Fit`."""

    method: Method
    seed: int
    inputs: Inputs
    runs: Runs
    scaling: Scaling

    @classmethod
    def of(cls, method: Method, seed: int, runs: Runs) -> "Task":
        basis = covering(runs.inputs, runs.x[runs.foreign]) if runs.foreign.any() else runs.inputs
        return cls(method, seed, runs.inputs, replace(runs, inputs=basis), Scaling.of(runs.y, runs.stochastic))

    def stacked(self, parts: Sequence[Part]) -> StackedPosterior:
        return StackedPosterior(parts, len(self.scaling.scale))

    @cached_property
    def _with_noise(self) -> tuple[Training, StackedPosterior | None]:
        runs, training = self.runs, self.scaling.training(self.runs)
        if not (runs.stochastic and training.y.size and runs.inputs.varying):
            return training, None
        y = self.scaling.standardise(runs.y)[:, training.columns]
        parts, variances = learn_noise(training, y, runs.replicates[1], runs.adaptive, self.seed)
        return replace(training, noise_variances=variances), self.stacked(parts)

    @property
    def training(self) -> Training:
        return self._with_noise[0]

    def splits(self, training: Training) -> list[Split]:
        good = np.count_nonzero(np.isfinite(training.y), axis=1) > 0
        if self.runs.exhaustive or not good.any():  # the error at the runs is then the error everywhere
            return [(good, good)] if good.any() else []
        found = []
        for split in folds(training.x[good], training.inputs, self.seed):
            kept, held = among_all = np.zeros((2, len(good)), bool)
            among_all[:, good] = split
            found.append((kept, held))
        return found

    def cross_predict(self, fit: Callable[[Training], list[Part]], training: Training) -> FloatArray:
        """(2, n, k): means and variances of the training outputs at held-out rows; NaN where none is."""
        found = np.full((2, *training.y.shape), np.nan)
        for kept, held in self.splits(training):
            rows = np.flatnonzero(kept)
            if len(rows) > _MOST_IN_A_FOLD:
                rows = np.random.default_rng(self.seed).permutation(rows)[:_MOST_IN_A_FOLD]
            posterior, x = self.stacked(fit(training.rows(rows))), training.x[held]
            found[:, held] = np.array([posterior.mean(x), posterior.variance(x)])[..., training.columns]
        return found

    def fit(self, parts: Sequence[Part], **more: Any) -> Fit:
        known = {name: getattr(self, name) for name in ("method", "seed", "inputs", "runs", "scaling")}
        return Fit(**known, posterior=self.stacked(parts), **more)

    def fit_of_training(self, parts: Sequence[Part], cross_predict: Callable[[], FloatArray], **more: Any) -> Fit:
        """cross_predict: gives what the method of that name does, for all of `training`."""
        fit = self.fit(parts, noise=self._with_noise[1], **more)
        return replace(fit, cross_predict=partial(self._at_runs, fit, cross_predict))

    def _at_runs(self, fit: Fit, cross_predict: Callable[[], FloatArray]) -> HeldOutParts:
        found = np.zeros((2, len(self.training.x), fit.outputs))
        found[..., self.training.columns] = cross_predict()
        means, variances = found[:, self.runs.replicates[1]]
        return [(np.arange(fit.outputs), HeldOut(np.array([means, fit.with_local_noise(variances, self.runs.x)])))]
