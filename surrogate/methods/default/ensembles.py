"""Ensembles of networks that come with their own cross-validation.

Each network first learns from the runs outside one fold, and predicts that fold. It then goes on with all the runs.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.folds import Split
from surrogate.features.networks import Embedding
from surrogate.methods.default.training import Trainer
from surrogate.posterior.covariance import Covariance
from surrogate.posterior.networks import Ensemble
from surrogate.posterior.warp import Warp

# The hidden layers' widths and activations. Unlike networks err in unlike ways, so their mean is better.
_SHAPES: tuple[tuple[tuple[int, ...], tuple[str, ...]], ...] = (
    ((12, 8), ("ramp", "ramp")),
    ((8, 5), ("step", "step")),
    ((10, 6), ("kink", "step")),
    ((10, 6, 4), ("vee", "ramp", "step")),
    ((8, 6), ("step", "kink")),
)
_FOLD_STEPS, _FINAL_STEPS = 45, 30
MOST_ROWS = 1500  # a step costs that many times the square of the weights
_WITH_COVARIANCE = 4
_REACH = 0.5  # in sds beyond the runs, for a logarithm: a network left to itself would blow up an unseen corner


class EnsembleTrainer:
    """The networks of one ensemble while they learn one output y (n,)."""

    def __init__(
        self,
        embeddings: Sequence[Embedding],
        sets: Sequence[Sequence[int]] | None,
        x: FloatArray,
        y: FloatArray,
        splits: list[Split],
        warp: Warp | None,
        seed: int,
    ) -> None:
        self._embeddings, self._sets, self._x, self._splits, self._warp = embeddings, sets, x, splits, warp
        self._z, self._rng = warp.apply(y) if warp else y, np.random.default_rng([seed, bool(warp)])
        self._order = self._rng.permutation(len(x))
        self._trainers: list[Trainer] = []

    def _ensemble(self, trainers: Sequence[Trainer]) -> Ensemble:
        noise, limits = (
            float(np.mean([each.noise for each in trainers])),
            (self._z.min() - _REACH, self._z.max() + _REACH),
        )
        return Ensemble(tuple(each.network for each in trainers), (), noise, self._warp, limits)

    def _train(self, trainer: Trainer, rows: np.ndarray, steps: int) -> None:
        rows = self._order[rows[self._order]][:MOST_ROWS]
        trainer.train(self._x[rows], self._z[rows], steps)

    def add(self, count: int) -> None:
        """Train this many more networks for each fold."""
        for _ in range(count):
            for kept, _ in self._splits:
                k = len(self._trainers)
                widths, activations = _SHAPES[k % len(_SHAPES)]
                if self._sets is not None:  # each set needs a few neurons of its own
                    widths = tuple(max(width, len(self._sets) * width // 3) for width in widths)
                embedding = self._embeddings[(k + k // len(self._splits)) % len(self._embeddings)]
                self._trainers.append(Trainer(embedding, widths, activations, self._sets, self._rng))
                self._train(self._trainers[-1], kept, _FOLD_STEPS)

    def held_out(self) -> FloatArray:
        """(3, n): each run's mean and variance, and the variance of that mean which a whole ensemble would not have."""
        found, folds = np.zeros((3, len(self._x))), len(self._splits)
        for k, (_, held) in enumerate(self._splits):
            ensemble, x = self._ensemble(self._trainers[k::folds]), self._x[held]
            excess = replace(ensemble, noise=0).variance(x) * (folds - 1) / len(self._trainers)
            found[:, held] = np.hstack([ensemble.mean(x), ensemble.variance(x), excess]).T
        return found

    def finish(self) -> Ensemble:
        for trainer in self._trainers:
            self._train(trainer, np.ones(len(self._x), bool), _FINAL_STEPS)
        x = self._x[self._order[:MOST_ROWS]]
        covariances = [_covariance(each, x) for each in self._trainers[:_WITH_COVARIANCE]]
        return replace(self._ensemble(self._trainers), covariances=tuple(covariances))


def _covariance(trainer: Trainer, x: FloatArray) -> Covariance:
    """Laplace's approximation, with Gauss and Newton's curvature."""
    network, root = trainer.network, np.sqrt(trainer.variances)
    _, singular, right = np.linalg.svd(network.linearised(network.embedding(x))[1].T * root, full_matrices=False)
    return Covariance(root, singular[:, None] * right, singular**2, np.array([trainer.noise]), np.ones(1))
