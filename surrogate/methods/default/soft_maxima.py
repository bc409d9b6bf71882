"""Soft maxima of a few affine pieces: the shape of a worst case whose parts the model does not return.

Each weight has a prior variance of its own, learned by MacKay's updates, since a piece mostly reads few inputs: the
stress in one member, or the length of one path.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from surrogate.arrays import FloatArray
from surrogate.features.bases import Coordinate
from surrogate.features.networks import Embedding, Network, layer_shapes
from surrogate.methods.default.ensembles import EnsembleTrainer, Learner
from surrogate.methods.default.members import Start
from surrogate.posterior.warp import Warp, warped, warping_for_pole

_PIECES = 8
_MOST_EMBEDDED, _MOST_RUNS = 24, 512  # beyond these, the other members have the edge and a step is slow
_TRIAL_STEPS = 20  # that show whether it is a maximum or a minimum, and of sums or of products
_FIRST_SHARPNESS, _USUAL_SHARPNESS, _MOST_SHARPNESS = 5.0, 8.0, 150.0  # over the output's sd
_FIRST_NOISE, _LEAST_NOISE = 0.01, 1e-6
_SCATTER = 1.2  # of the first pieces about a plane, in sds of the output
_SUNK = 4.0  # sds: the prior's level for a piece, so that an idle one sinks away and cuts off no corner
_STEPS_BEFORE_EVIDENCE = 7
_PSEUDO_WEIGHTS = 0.3, 0.1  # that hold back a piece's variance, and that tie each weight's to it
_LEAST_VARIANCE, _SHARE_OF_THE_PIECE = 0.05, 0.3  # what those two pull towards
_TRIES, _DECIMALS = 8, 6  # rounding makes the result the same in any units
_FAR_WORSE = 2.0  # times the least noise: such a network has missed a piece that another has found


def soft_maxima(start: Start) -> list[EnsembleTrainer]:
    """One ensemble, of whichever kind a short trial fits best."""
    training, kernel, marginals = start.training, start.kernel, start.training.inputs.marginals
    x, y, logarithms = training.x, training.y[:, 0], Embedding.of(marginals, training.inputs.varying, eager_logs=True)
    is_plain = kernel.structure.free and training.noise_variances is None
    if not is_plain or len(logarithms.owners) > _MOST_EMBEDDED or len(x) > _MOST_RUNS:
        return []
    values = tuple(Coordinate("value", marginals[j].mean, marginals[j].spread) for j in logarithms.used)
    scales: list[tuple[Embedding, Warp | None]] = []
    if start.transform != "log":
        scales.append((replace(logarithms, coordinates=values), None))
    if start.transform != "none" and (warping := warping_for_pole(y, training.zero[0])):
        scales.append((logarithms, warped(y, warping)[2]))

    def trial(kind: tuple[Embedding, Warp | None, int]) -> float:
        embedding, warp, sign = kind
        learner, z = SoftMaximum(embedding, sign, np.random.default_rng(kernel.seed)), warp.apply(y) if warp else y
        learner.train(x, z, _TRIAL_STEPS)
        return learner.noise * float(np.mean(warp.slope(z) ** 2) if warp else 1)

    embedding, warp, sign = min(((*each, sign) for each in scales for sign in (1, -1)), key=trial)

    def new(_: int, rng: np.random.Generator) -> SoftMaximum:
        return SoftMaximum(embedding, sign, rng)

    return [EnsembleTrainer(new, None, training, start.splits, warp, kernel.seed, _without_the_far_worse)]


def _without_the_far_worse(learners: Sequence[Learner]) -> Sequence[Learner]:
    """At least half stay, as their spread is the ensemble's uncertainty."""
    noises = [each.noise for each in learners]
    return [each for each in learners if each.noise <= max(_FAR_WORSE * min(noises), np.median(noises))]


class SoftMaximum:
    """A `Learner` of sign · log Σ exp(s · piece) / s, by damped Gauss-Newton steps. It learns the sharpness s too."""

    def __init__(self, embedding: Embedding, sign: int, rng: np.random.Generator) -> None:
        self._embedding, self._sign, self._steps, self.noise = embedding, sign, 0, _FIRST_NOISE
        width = 1 + len(embedding.owners)
        # The pieces' weights, each with its constant first, and then the logarithm of s over the usual.
        pieces = _SCATTER * rng.standard_normal(_PIECES * width) / np.sqrt(width)
        self._parameters = np.append(pieces, np.log(_FIRST_SHARPNESS / _USUAL_SHARPNESS))
        self._variances = np.append(np.tile([_SUNK**2, *[2 / width] * (width - 1)], _PIECES), 1.0)

    @property
    def network(self) -> Network:
        pieces, sharpness = _split(self._parameters)
        (_, width), _ = layer_shapes(len(self._embedding.owners), (_PIECES,))
        links = np.append(np.arange(pieces.size), pieces.size + width)  # the last leads from the maximum to the output
        weights = np.append(sharpness * pieces, self._sign / sharpness)
        return Network(self._embedding, (_PIECES,), ("maximum",), links, weights)

    def train(self, x: FloatArray, y: FloatArray, steps: int, weights: FloatArray | None = None) -> None:
        embedded, y, damping = np.round(self._embedding(x).T, _DECIMALS), self._sign * np.round(y, _DECIMALS), 1.0
        if not self._steps:
            self._parameters[:-1] += np.tile(np.linalg.lstsq(embedded, y + _SUNK - _SCATTER / 2)[0], _PIECES)
        for _ in range(steps):
            self._steps += 1
            fitted, shares, lean = _evaluate(self._parameters, embedded)
            jacobian = np.column_stack([(shares[:, :, None] * embedded[:, None]).reshape(len(y), -1), lean])
            gram, residuals = jacobian.T @ jacobian, y - fitted
            if self._steps > _STEPS_BEFORE_EVIDENCE and self._steps % 2:
                self._learn_prior(gram, residuals)
            loss, slope = self._loss(self._parameters, residuals), residuals @ jacobian / self.noise
            for _ in range(_TRIES):
                precision = gram / self.noise + np.diag((1 + damping) / self._variances)
                trial = self._parameters + lapack.dposv(precision, slope - self._parameters / self._variances)[1]
                if self._loss(trial, y - _evaluate(trial, embedded)[0]) < loss:
                    self._parameters, damping = trial, damping / 2.5
                    break
                damping = 4 * damping + 0.01

    def _loss(self, parameters: FloatArray, residuals: FloatArray) -> float:
        return float(residuals @ residuals / self.noise + np.sum(parameters**2 / self._variances))

    def _learn_prior(self, gram: FloatArray, residuals: FloatArray) -> None:
        factor = lapack.dpotrf(gram / self.noise + np.diag(1 / self._variances), lower=True)[0]
        determined = np.clip(1 - np.sum(lapack.dtrtri(factor, lower=True)[0] ** 2, axis=0) / self._variances, 0, 1)
        squares, known, variances = (
            each[:-1].reshape(_PIECES, -1)[:, 1:] for each in (self._parameters**2, determined, self._variances)
        )
        of_pieces, of_weights = _PSEUDO_WEIGHTS
        pieces = (squares.sum(axis=1) + of_pieces * _LEAST_VARIANCE) / (known.sum(axis=1) + of_pieces)
        wanted = (squares + of_weights * _SHARE_OF_THE_PIECE * pieces[:, None]) / (known + of_weights)
        variances *= np.clip(np.sqrt(wanted / variances), 0.5, 2)
        evidence = residuals @ residuals / max(len(residuals) - determined.sum(), len(residuals) / 16)
        self.noise = max(float(np.sqrt(self.noise * evidence)), _LEAST_NOISE)


def _split(parameters: FloatArray) -> tuple[FloatArray, float]:
    """The pieces' weights, and the sharpness."""
    sharpness = _USUAL_SHARPNESS * np.exp(np.clip(parameters[-1], -5, np.log(_MOST_SHARPNESS / _USUAL_SHARPNESS)))
    pieces = parameters[:-1].reshape(_PIECES, -1).copy()
    pieces[:, 0] -= _SUNK
    return pieces, float(sharpness)


def _evaluate(parameters: FloatArray, embedded: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The values (n,), their slopes in each piece (n, pieces), and in the logarithm of the sharpness."""
    weights, sharpness = _split(parameters)
    pieces = embedded @ weights.T
    top = pieces.max(axis=1)
    shares = np.exp(sharpness * (pieces - top[:, None]))
    sums = shares.sum(axis=1)
    values, shares = top + np.log(sums) / sharpness, shares / sums[:, None]
    return values, shares, np.sum(shares * pieces, axis=1) - values
