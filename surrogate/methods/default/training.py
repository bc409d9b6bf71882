"""Train a network by damped Gauss-Newton steps, while its sparse weight prior is learned from the same runs.

A weight's prior variance is a product of scales: of its block, of the input that it reads, and of the first-layer
neuron that it feeds. Each scale follows MacKay's evidence update, so that inputs and neurons which the runs do not
need fade out.

What a network misses is no white noise: runs that it takes for neighbours are missed alike. The loss allows for that,
so that neurons are not spent on what kriging of the residuals does better.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

from surrogate.arrays import FloatArray
from surrogate.features.networks import Embedding, Network, link_ends
from surrogate.features.stationary import correlations, typical_distance

_SKIP = 0.1  # the prior variance of a link past a layer, over that of one through it
_START = 0.5  # of the prior sd: small weights start nearly linear, and bend where the runs ask
_FIRST_NOISE, _LEAST_NOISE = 0.05, 1e-8
_STEPS_BEFORE_EVIDENCE, _STEPS_BETWEEN_EVIDENCE = 8, 3  # the weights must settle before they can speak for a scale
_PSEUDO_WEIGHTS = (0.3, 0.3, 0.6)  # that hold back the scale of a block, of an input and of a neuron
_LEAST_SCALE = 0.02  # what those pseudo-weights pull towards, so that a faded scale can come back
_MOST_CHANGE = 2.0  # of a variance in one update
_NOISE_OF_LEFT_OUT = 0.3  # the least noise, over the leave-one-out error; evidence alone would interpolate
_WARPING_VARIANCE = 0.03  # to begin with: an input's slopes on its two sides then differ by a factor of about 2
_STEPS_BEFORE_CORRELATION, _STEPS_BETWEEN_CORRELATIONS = 18, 6  # the directions must be found before they can measure
_STEPS_BEFORE_WARPING = 18  # sooner, warping takes up what the neurons need to find their directions
_WHITE_SHARE = 0.08  # of the residuals' variance, beside the correlated part
_CORRELATED_ROWS = 384  # more are whitened in blocks, since a block costs its cube
_TRIES = 8
_DECIMALS = 6  # far below the least noise

Whitening = Callable[[FloatArray], FloatArray]  # of arrays (..., runs)


class Trainer:
    """A network, with its weights' prior variances and its noise."""

    def __init__(
        self,
        embedding: Embedding,
        widths: tuple[int, ...],
        activations: tuple[str, ...],
        sets: Sequence[Sequence[int]] | None,
        rng: np.random.Generator,
    ) -> None:
        """sets: the inputs that may interact, among which each layer's neurons are dealt out; None allows all."""
        inputs = len(embedding.owners)
        layer = np.repeat(np.arange(len(widths) + 3), [1, inputs, *widths, 1])  # 0: constant, 1: inputs
        unit, source = link_ends(inputs, widths)
        to_output, from_input = unit == len(layer) - 1, layer[source] == 1
        allowed = ~from_input | to_output | (layer[unit] == 2)
        if sets is not None:
            dealt = np.concatenate(
                [np.zeros(1 + inputs, int), *(np.arange(width) % len(sets) for width in widths), [0]]
            )
            reads = np.array([np.isin(np.append(-1, embedding.owners), members) for members in sets])
            same = np.where(from_input, reads[dealt[unit], source * from_input], dealt[unit] == dealt[source])
            allowed &= same | to_output | (source == 0)
        links = np.flatnonzero(allowed)
        unit, source = unit[links], source[links]
        fan_in = np.unique(unit * len(layer) + layer[source], return_inverse=True, return_counts=True)
        skips = (source > 0) & (layer[unit] > layer[source] + 1)
        variances = np.where(skips, _SKIP, 1.0) / fan_in[2][fan_in[1]]
        self.variances: FloatArray = np.append(variances, np.full(inputs, _WARPING_VARIANCE))
        # Group 0 has no scale. A category's rows share one, and the warping parameters are a block of their own.
        owner = np.concatenate([[0], 1 + np.searchsorted(embedding.used, embedding.owners), np.zeros(len(layer), int)])
        blocks, unscaled = layer[unit] * len(layer) + layer[source], np.zeros(inputs, int)
        self._groups = [
            np.append(blocks, unscaled + blocks.max() + 1),
            np.append(owner[source], unscaled),
            np.append(unit * (layer[unit] == 2), unscaled),
        ]
        self._scales = [np.ones(groups.max() + 1) for groups in self._groups]
        weights = np.append(_START * np.sqrt(variances) * rng.standard_normal(len(links)), np.zeros(inputs))
        self.network, self.noise, self._steps = Network(embedding, widths, activations, links, weights), _FIRST_NOISE, 0

    def train(self, x: FloatArray, y: FloatArray, steps: int, weights: FloatArray | None = None) -> Network:
        """Go on from where the last call ended, perhaps on other runs. weights: of runs whose noise is white."""
        # Training magnifies the last bits, which a change of units alters. Rounding makes the result the same in any.
        embedded, y, damping = np.round(self.network.embedding(x), _DECIMALS), np.round(y, _DECIMALS), 1.0
        whiten: Whitening = np.asarray if weights is None else partial(np.multiply, np.sqrt(weights))
        for own_step in range(steps):
            self._steps += 1
            correlated = weights is None and self._steps >= _STEPS_BEFORE_CORRELATION
            if correlated and own_step % _STEPS_BETWEEN_CORRELATIONS == 0:
                whiten = _whitening(self.network.projections(embedded).T)
            fitted, jacobian = self.network.linearised(embedded)
            jacobian[len(self.network.links) :] *= self._steps > _STEPS_BEFORE_WARPING
            residuals, jacobian = whiten(y - fitted), whiten(jacobian)
            if self._steps > _STEPS_BEFORE_EVIDENCE and self._steps % _STEPS_BETWEEN_EVIDENCE == 0:
                self._learn_prior(jacobian, residuals)
            sds = np.sqrt(self.variances)
            jacobian *= sds[:, None]
            gram, white = _smaller_gram(jacobian), self.network.weights / sds
            self.noise = max(self.noise, _LEAST_NOISE, 1e-12 * gram.trace())
            loss = residuals @ residuals / self.noise + white @ white
            for _ in range(_TRIES):
                solve = _ridge(jacobian, gram, self.noise * (1 + damping))
                step = solve(residuals + white @ jacobian / (1 + damping)) - white / (1 + damping)
                # Taking back what the step gains by curvature keeps it in a narrow valley (geodesic acceleration).
                moved = replace(self.network, weights=(white + step) * sds)(embedded) - fitted
                step -= solve(whiten(moved) - step @ jacobian)
                trial = replace(self.network, weights=(white + step) * sds)
                if np.sum(whiten(y - trial(embedded)) ** 2) / self.noise + np.sum((white + step) ** 2) < loss:
                    self.network, damping = trial, damping / 2.5
                    break
                damping = 4 * damping + 1e-3
        return self.network

    def _learn_prior(self, jacobian: FloatArray, residuals: FloatArray) -> None:
        weights, root = self.network.weights, jacobian * np.sqrt(self.variances)[:, None]
        gram = _smaller_gram(root)
        gram.flat[:: len(gram) + 1] += max(self.noise, 1e-12 * gram.trace())
        inverse = lapack.dtrtri(lapack.dpotrf(gram, lower=True)[0], lower=True)[0]
        inverse = inverse.T @ inverse
        gain = inverse @ root if len(gram) == len(root) else root @ inverse  # how each run moves each weight
        influence, target = gain * root, residuals + weights @ jacobian
        determined, energy = influence.sum(axis=1), weights**2 / self.variances
        for groups, scales, held in zip(self._groups, self._scales, _PSEUDO_WEIGHTS, strict=True):
            wanted = (np.bincount(groups, energy) + held * _LEAST_SCALE / scales) / (
                np.bincount(groups, determined) + held
            )
            change = np.append(1, _halfway(wanted[1:]))
            scales *= change
            self.variances = self.variances * change[groups]
        left_out = (target - gain @ target @ root) / np.maximum(1 - influence.sum(axis=0), 1e-9)
        evidence = residuals @ residuals / max(len(residuals) - determined.sum(), 1)
        self.noise *= float(_halfway(min(max(evidence, _NOISE_OF_LEFT_OUT * np.mean(left_out**2)), 1) / self.noise))


def _whitening(points: FloatArray) -> Whitening:
    """Makes residuals at points (n, k) uncorrelated. White noise keeps its variance."""
    blocks = np.array_split(points / typical_distance(points), -(-len(points) // _CORRELATED_ROWS))
    roots, ends = [], np.cumsum([0, *map(len, blocks)])
    for block in blocks:
        factor = lapack.dpotrf(correlations(block, block) + _WHITE_SHARE * np.eye(len(block)), lower=True)[0]
        root = lapack.dtrtri(factor, lower=True)[0].T
        roots.append(root * np.sqrt(len(root) / np.sum(root**2)))
    return lambda values: np.concatenate(
        [values[..., start : start + len(root)] @ root for start, root in zip(ends, roots, strict=False)], axis=-1
    )


def _halfway(ratio: FloatArray | float) -> FloatArray:
    return np.clip(np.sqrt(ratio), 1 / _MOST_CHANGE, _MOST_CHANGE)


def _smaller_gram(root: FloatArray) -> FloatArray:
    """The lower triangle, over the weights or over the runs, whichever are fewer. root: (weights, n)."""
    return blas.dsyrk(1.0, root.T, trans=len(root) <= root.shape[1], lower=True)


def _ridge(root: FloatArray, gram: FloatArray, penalty: float) -> Callable[[FloatArray], FloatArray]:
    """From targets b (n,) to the u that minimises |b − u @ root|² + penalty |u|²."""
    matrix = gram.copy(order="F")
    matrix.flat[:: len(gram) + 1] += penalty
    factor = lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=False)[0]
    if len(gram) == len(root):
        return lambda b: lapack.dpotrs(factor, root @ b, lower=True)[0]
    return lambda b: root @ lapack.dpotrs(factor, b, lower=True)[0]
