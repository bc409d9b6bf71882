"""Ensembles of networks that come with their own cross-validation.

Each network first learns from the runs outside one fold, and predicts that fold. It then goes on with all the runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.folds import Split
from surrogate.features.networks import Embedding, Network
from surrogate.features.structure import Structure
from surrogate.inputs import Inputs
from surrogate.methods.default.members import Start
from surrogate.methods.default.training import Trainer
from surrogate.methods.process.learning import NOISY
from surrogate.posterior.continued import Continued
from surrogate.posterior.indices import indices
from surrogate.posterior.kriging import Kriging
from surrogate.posterior.networks import Ensemble
from surrogate.posterior.warp import Warp, warped
from surrogate.runs.training import Training
from surrogate.sensitivity.decomposition import Sets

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
_MOST_EMBEDDED = 60  # numbers and labels, of the weightiest inputs; a network's cost grows with the square
_MOST_SETS = 8
_WARPINGS = np.linspace(-2.5, 2.5, 26)
_LEAST_WARPING = 0.6  # with less, the second ensemble only repeats the first


class Learner(Protocol):
    """One network, while it is trained."""

    noise: float

    @property
    def network(self) -> Network: ...

    def train(self, x: FloatArray, y: FloatArray, steps: int, weights: FloatArray | None = None) -> object: ...


def network_ensembles(start: Start) -> list["EnsembleTrainer"]:
    """One for the output, and one for its logarithm if that may be easier. They read the weightiest inputs."""
    kernel, training, inputs = start.kernel, start.training, start.training.inputs.grouped({})
    route = indices(Continued.of(start.process, inputs), inputs)
    ranked = np.array(sorted(inputs.varying, key=lambda j: -route.parts.total[0, j]))
    rows = np.cumsum([len(inputs.marginals[j].labels) or 1 for j in ranked])
    used = sorted(ranked[rows <= max(_MOST_EMBEDDED, rows[1])].tolist())
    embeddings = [Embedding.of(inputs.marginals, used, eager_logs) for eager_logs in (True, False)]
    sets = None if kernel.structure.free else _allowed_sets(kernel.structure, route.set_variances(0), inputs)

    def new(number: int, rng: np.random.Generator) -> Trainer:
        widths, activations = _SHAPES[number % len(_SHAPES)]
        if sets is not None:  # each set needs a few neurons of its own
            widths = tuple(max(width, len(sets) * width // 3) for width in widths)
        embedding = embeddings[(number + number // len(start.splits)) % len(embeddings)]
        return Trainer(embedding, widths, activations, sets, rng)

    return [EnsembleTrainer(new, sets, training, start.splits, warp, kernel.seed) for warp in _warps(start)]


def _warps(start: Start) -> list[Warp | None]:
    """None, and the process's own warp or else that which best evens out a skewed output."""
    kernel, own, y = start.kernel, start.warp, start.training.y[:, 0]
    is_noisy = start.training.noise_variances is not None and kernel.optimum.error >= NOISY
    if start.transform != "auto" or is_noisy or not kernel.structure.free:  # a warp makes interactions of its own
        return [own]
    if own is None and len(np.unique(y)) > len(y) / 2:
        warping = min(_WARPINGS, key=lambda each: abs(np.mean(warped(y, each)[0] ** 3)))
        own = warped(y, warping)[2] if abs(warping) >= _LEAST_WARPING else None
    return [None, own] if own else [None]


def _allowed_sets(structure: Structure, found: Sets, inputs: Inputs) -> list[tuple[int, ...]]:
    """Of the largest sets that may interact, those in which the process has found most."""
    whole = [each for each in structure.sets or () if len(each) <= (structure.max_order or len(each))]
    ranked = sorted({*whole, *found}, key=lambda each: -sum(v for part, v in found.items() if set(part) <= set(each)))
    kept: list[tuple[int, ...]] = []
    for members in sorted(ranked, key=lambda each: each not in whole):
        if len(kept) < _MOST_SETS and not any(set(members) <= set(each) for each in kept):
            kept.append(members)
    return kept or [(inputs.varying[0],)]


class EnsembleTrainer:
    """A `Member`: the networks of one ensemble, while they learn one output."""

    def __init__(
        self,
        new: Callable[[int, np.random.Generator], Learner],
        sets: Sequence[Sequence[int]] | None,
        training: Training,
        splits: list[Split],
        warp: Warp | None,
        seed: int,
        chosen: Callable[[Sequence[Learner]], Sequence[Learner]] = list,
    ) -> None:
        """new: makes the network with a given number. chosen: those of some trained ones that form their ensemble."""
        self._new, self._chosen = new, chosen
        x, y = training.x, training.y[:, 0]
        self._weights = None if training.noise_variances is None else training.weights
        self._sets, self._x, self._splits, self._warp = sets, x, splits, warp
        self._z, self._rng = warp.apply(y) if warp else y, np.random.default_rng([seed, bool(warp)])
        self._y, self._order = y, self._rng.permutation(len(x))
        self._trainers: list[Learner] = []
        self._folds: list[Ensemble] = []

    def _rows(self, kept: BoolArray) -> IntArray:
        return self._order[kept[self._order]][:MOST_ROWS]

    def _ensemble(self, trainers: Sequence[Learner], kept: BoolArray, nugget: float) -> Ensemble:
        trainers = self._chosen(trainers)
        rows, networks = self._rows(kept), tuple(each.network for each in trainers)
        kriging = Kriging.of(networks, self._sets, self._x[rows], nugget)
        noise = float(np.median([each.noise for each in trainers]))  # a network that is stuck takes all for noise
        latent = Ensemble(networks, kriging, noise).kriged(self._x[rows], self._z[rows, None])
        return replace(latent, warp=self._warp, limits=(self._z.min() - _REACH, self._z.max() + _REACH))

    def _train(self, trainer: Learner, kept: BoolArray, steps: int) -> None:
        rows = self._rows(kept)
        trainer.train(self._x[rows], self._z[rows], steps, None if self._weights is None else self._weights[rows])

    def add(self, count: int) -> None:
        """Train this many more networks for each fold, and let the held-out runs choose the kriging's nugget."""
        for _ in range(count):
            for kept, _ in self._splits:
                self._trainers.append(self._new(len(self._trainers), self._rng))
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
        found = np.zeros((3, len(self._x)))
        for ensemble, (_, held) in zip(self._folds, self._splits, strict=True):
            x = self._x[held]
            excess = replace(ensemble, noise=0).variance(x) * (len(self._folds) - 1) / len(self._trainers)
            found[:, held] = np.hstack([ensemble.mean(x), ensemble.variance(x), excess]).T
        return found

    def finish(self, most: int) -> tuple[Ensemble, float]:
        trainers, every = self._trainers[:most], np.ones(len(self._x), bool)
        for trainer in trainers:
            self._train(trainer, every, _FINAL_STEPS)
        ensemble = self._ensemble(trainers, every, self._folds[0].kriging.nugget)
        return ensemble, ensemble.mean_noise(self._x[:: 1 + len(self._x) // MOST_ROWS])
