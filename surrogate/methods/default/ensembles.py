"""Ensembles of networks that come with their own cross-validation.

Each network first learns from the runs outside one fold, and predicts that fold. It then goes on with all the runs.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.folds import Split
from surrogate.features.networks import Embedding
from surrogate.methods.default.training import Trainer
from surrogate.posterior.kriging import Kriging
from surrogate.posterior.networks import Ensemble
from surrogate.posterior.warp import Warp
from surrogate.runs.training import Training

# The hidden layers' widths and activations. Unlike networks err in unlike ways, so their mean is better.
_SHAPES: tuple[tuple[tuple[int, ...], tuple[str, ...]], ...] = (
    ((12, 8), ("ramp", "ramp")),
    ((8, 5), ("step", "step")),
    ((10, 6), ("kink", "step")),
    ((10, 6, 4), ("vee", "ramp", "step")),
    ((8, 6), ("step", "kink")),
)
_FOLD_STEPS, _FINAL_STEPS = 39, 21
MOST_ROWS = 1500  # a step costs that many times the square of the weights
_NUGGETS = (0.001, 0.01, 0.1, 1.0, 30.0)  # from interpolating the runs to smoothing over noise
_REACH = 0.5  # in sds beyond the runs, for a logarithm: a network left to itself would blow up an unseen corner


class EnsembleTrainer:
    """The networks of one ensemble while they learn one output."""

    def __init__(
        self,
        embeddings: Sequence[Embedding],
        sets: Sequence[Sequence[int]] | None,
        training: Training,
        splits: list[Split],
        warp: Warp | None,
        seed: int,
    ) -> None:
        x, y = training.x, training.y[:, 0]
        self._weights = None if training.misses is None else training.weights
        self._embeddings, self._sets, self._x, self._splits, self._warp = embeddings, sets, x, splits, warp
        self._z, self._rng = warp.apply(y) if warp else y, np.random.default_rng([seed, bool(warp)])
        self._y, self._order = y, self._rng.permutation(len(x))
        self._trainers: list[Trainer] = []
        self._folds: list[Ensemble] = []

    def _rows(self, kept: BoolArray) -> IntArray:
        return self._order[kept[self._order]][:MOST_ROWS]

    def _ensemble(self, trainers: Sequence[Trainer], kept: BoolArray, nugget: float) -> Ensemble:
        rows, networks = self._rows(kept), tuple(each.network for each in trainers)
        kriging = Kriging.of(networks, self._sets, self._x[rows], nugget)
        noise = float(np.median([each.noise for each in trainers]))  # a network that is stuck takes all for noise
        latent = Ensemble(networks, kriging, noise).condition(self._x[rows], self._z[rows, None])
        return replace(latent, warp=self._warp, limits=(self._z.min() - _REACH, self._z.max() + _REACH))

    def _train(self, trainer: Trainer, kept: BoolArray, steps: int) -> None:
        rows = self._rows(kept)
        trainer.train(self._x[rows], self._z[rows], steps, None if self._weights is None else self._weights[rows])

    def add(self, count: int) -> None:
        """Train this many more networks for each fold, and let the held-out runs choose the kriging's nugget."""
        for _ in range(count):
            for kept, _ in self._splits:
                k = len(self._trainers)
                widths, activations = _SHAPES[k % len(_SHAPES)]
                if self._sets is not None:  # each set needs a few neurons of its own
                    widths = tuple(max(width, len(self._sets) * width // 3) for width in widths)
                embedding = self._embeddings[(k + k // len(self._splits)) % len(self._embeddings)]
                self._trainers.append(Trainer(embedding, widths, activations, self._sets, self._rng))
                self._train(self._trainers[-1], kept, _FOLD_STEPS)
        self._folds = min(map(self._of_folds, _NUGGETS), key=self._missed)

    def _of_folds(self, nugget: float) -> list[Ensemble]:
        folds = len(self._splits)
        return [self._ensemble(self._trainers[k::folds], kept, nugget) for k, (kept, _) in enumerate(self._splits)]

    def _missed(self, folds: Sequence[Ensemble]) -> float:
        """The sum of absolute held-out errors, in which a few hard runs count for less than in that of squares."""
        rows = (self._rows(held) for _, held in self._splits)
        return sum(
            float(np.abs(each.mean(self._x[own])[:, 0] - self._y[own]).sum())
            for each, own in zip(folds, rows, strict=True)
        )

    def held_out(self) -> FloatArray:
        """(3, n): each run's mean and variance, and the variance of that mean which a whole ensemble would not have."""
        found = np.zeros((3, len(self._x)))
        for ensemble, (_, held) in zip(self._folds, self._splits, strict=True):
            x = self._x[held]
            excess = replace(ensemble, noise=0).variance(x) * (len(self._folds) - 1) / len(self._trainers)
            found[:, held] = np.hstack([ensemble.mean(x), ensemble.variance(x), excess]).T
        return found

    def finish(self, most: int) -> Ensemble:
        """Up to this many of the networks go on with all the runs."""
        trainers, every = self._trainers[:most], np.ones(len(self._x), bool)
        for trainer in trainers:
            self._train(trainer, every, _FINAL_STEPS)
        return self._ensemble(trainers, every, self._folds[0].kriging.nugget)
