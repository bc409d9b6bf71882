"""From runs to a kernel and an output transform, and from those to a posterior."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.dictionary import Dictionary
from surrogate.features.structure import Structure
from surrogate.inputs import Inputs
from surrogate.methods.process.evidence import Optimum, maximise
from surrogate.methods.process.kernel import AnovaCovariance
from surrogate.methods.process.overlooked import with_overlooked_pair
from surrogate.methods.process.prior import Hyperprior
from surrogate.methods.process.refinement import refined
from surrogate.methods.process.selection import likeliest_features
from surrogate.posterior.covariance import regress
from surrogate.posterior.gaussian import GaussianPosterior
from surrogate.posterior.stacked import Part
from surrogate.posterior.warp import LEAST_WARPING, Warp, warped, warping_for_pole
from surrogate.posterior.warped import WarpedPosterior
from surrogate.runs.training import Training
from surrogate.sensitivity.expansion import Expansion

_KERNEL_ROWS = 768  # the kernel costs the cube of this; further rows go into the coefficients alone
_MOST_INTERACTING = 120
_RESTARTS = 3
_EXACT = 2e-5
NOISY = 0.2  # an error from which on a transform of a stochastic output would give its median rather than its mean
_EVIDENCE_FOR_A_WARP = 10  # in nats; with less, a transform mostly follows a few large residuals


@dataclass(frozen=True, eq=False)
class Learned:
    """A kernel that serves the outputs `columns`, learned from their blend."""

    dictionary: Dictionary
    prior: Hyperprior
    structure: Structure
    optimum: Optimum
    plain: Optimum  # the best without a transform
    columns: IntArray
    blend: FloatArray
    seed: int
    logarithm: bool = False  # the user asked for it, so the warp's pole stays at their zero

    def warped(self, y: FloatArray, zero: float) -> tuple[FloatArray, Warp | None]:
        z, _, warp = warped(y, (warping_for_pole(y, zero) or 0) if self.logarithm else self.optimum.warping)
        return z, warp

    def again(self, training: Training) -> "Learned":
        """Learn the kernel again from other rows, starting from this one."""
        x, y, noise_variances, zero = _kernel_rows(training, self.columns, self.blend, self.seed)
        y = self.warped(y, zero)[0] if self.logarithm else y
        evidence = partial(
            AnovaCovariance, self.prior, self.structure, self.dictionary.evaluate(x), noise_variances=noise_variances
        )
        optimum = maximise(evidence, y, self.optimum.parameters, self.optimum.warping, steps=8, tolerance=0.3)
        return replace(self, optimum=optimum)

    def fit(self, training: Training, count: int | None, exact: bool) -> list[Part]:
        """A posterior for each set of outputs that lack the same rows. exact: as for `WarpedPosterior.of`."""
        n, d = training.x.shape
        count = count or (4000 if n <= 1500 else max(2000, 3 * d))
        noise = self.optimum.noise
        floor = noise * 1e-2 / n * (1 if len(self.columns) == 1 and n <= _KERNEL_ROWS else 1e-3)
        prior = self.prior.variances(self.optimum.parameters)
        selection = likeliest_features(self.dictionary, prior, self.structure, count, floor)
        features, variances, noise = selection.features, selection.variances, noise + selection.left_out
        if len(self.columns) == 1:
            x, y, noise_variances, zero = _kernel_rows(training, self.columns, self.blend, self.seed)
            variances, noise = refined(selection, noise, features.evaluate(x), self.warped(y, zero)[0], noise_variances)
        parts: list[Part] = []
        for part in training.outputs(self.columns).complete_parts():
            z, warp = self.warped(part.y, part.zero[0])
            coefficients, covariance = regress(features, variances, noise, part.x, z, weights=part.weights)
            latent = GaussianPosterior(
                Expansion(features, covariance.pruned(coefficients), np.zeros(z.shape[1])), covariance
            )
            parts.append((part.columns, WarpedPosterior.of(latent, warp, part.x, self.seed, exact) if warp else latent))
        return parts


def kernel_sets(training: Training) -> list[tuple[IntArray, FloatArray]]:
    """The positions of the outputs that share a kernel, with the weights of the blend that it is learned from."""
    if training.blend is not None:
        return [(np.arange(len(training.columns)), training.blend)]
    return [(np.array([k]), np.ones(1)) for k in range(len(training.columns))]


def dictionary_for(inputs: Inputs) -> Dictionary:
    return Dictionary(inputs.marginals, 40 if len(inputs) <= 30 else 16 if len(inputs) <= _MOST_INTERACTING else 4)


def learn(
    dictionary: Dictionary,
    structure: Structure,
    training: Training,
    columns: IntArray,
    blend: FloatArray,
    seed: int,
    transform: str,
) -> Learned:
    x, y, noise_variances, pole = _kernel_rows(training, columns, blend, seed)
    y = warped(y, warping_for_pole(y, pole) or 0)[0] if transform == "log" else y
    prior = Hyperprior(dictionary, _interacting(dictionary, structure, x, y))
    search = partial(_search, dictionary, prior, structure, dictionary.evaluate(x), y, noise_variances)
    best = plain = search(0)
    # A transform makes interactions of its own, so imposed structure rules it out.
    suitable = len(columns) == 1 and structure.free and len(np.unique(y)) > len(y) / 2 and len(y) >= 12
    if (
        transform == "auto"
        and suitable
        and _EXACT < plain.error < (np.inf if training.noise_variances is None else NOISY)
    ):
        warping = warping_for_pole(y, pole) or 0.3 * (1 if np.mean(y**3) > 0 else -1)
        transformed = search(warping)
        if transformed.loss < best.loss - _EVIDENCE_FOR_A_WARP and abs(transformed.warping) > LEAST_WARPING:
            best = transformed
    return Learned(dictionary, prior, structure, best, plain, columns, blend, seed, transform == "log")


def _search(
    dictionary: Dictionary,
    prior: Hyperprior,
    structure: Structure,
    values: FloatArray,
    y: FloatArray,
    noise_variances: FloatArray,
    warping: float,
) -> Optimum:
    climb = partial(
        maximise,
        partial(AnovaCovariance, prior, structure, values, noise_variances=noise_variances),
        y,
        steps=40,
        tolerance=0.1,
    )
    best = climb(np.zeros(prior.count), warping)
    for _ in range(_RESTARTS if not warping or abs(best.warping) > LEAST_WARPING else 0):
        start = with_overlooked_pair(
            dictionary, prior, structure, values, warped(y, best.warping)[0], noise_variances, best
        )
        if start is None or (other := climb(start, best.warping)).loss > best.loss - 1:
            break
        best = other
    return best


def _kernel_rows(
    training: Training, columns: IntArray, blend: FloatArray, seed: int
) -> tuple[FloatArray, FloatArray, FloatArray, float]:
    """The rows that a kernel is learned from, their blended output and noise, and the user's zero on its scale."""
    own = np.isin(training.columns, columns)
    y = training.y[:, own][:, blend != 0] @ blend[blend != 0]
    rows = np.flatnonzero(np.isfinite(y))
    if len(rows) > _KERNEL_ROWS:  # with the extremes, so that a transform of these rows suits all
        extremes = rows[[y[rows].argmin(), y[rows].argmax()]]
        rows = np.union1d(np.random.default_rng(seed).choice(rows, _KERNEL_ROWS, replace=False), extremes)
    return training.x[rows], y[rows], 1 / training.outputs(columns).weights[rows], float(training.zero[own] @ blend)


def _interacting(dictionary: Dictionary, structure: Structure, x: FloatArray, y: FloatArray) -> BoolArray:
    """Among very many inputs, those with the largest main effects, or that most change the spread of the rest."""
    d = x.shape[1]
    if structure.sets is not None:
        return np.isin(np.arange(d), [j for members in structure.sets for j in members])
    if d <= _MOST_INTERACTING or structure.max_order == 1:
        return np.full(d, structure.max_order != 1)
    prior = Hyperprior(dictionary, np.zeros(d, bool))
    values = dictionary.evaluate(x)
    evidence = partial(AnovaCovariance, prior, structure, values)
    optimum = maximise(evidence, y, np.zeros(prior.count), 0, steps=15, tolerance=0.5)
    variances = prior.variances(optimum.parameters).main
    matrix = (values.T * variances) @ values + optimum.noise * np.eye(len(y))
    unexplained = np.abs(np.linalg.solve(matrix, y - y.mean()))
    spread = np.bincount(
        dictionary.input, (values @ (unexplained - unexplained.mean())) ** 2 * (dictionary.step < 2), d
    )
    chosen = np.zeros(d, bool)
    chosen[np.argsort(-np.bincount(dictionary.input, variances, d))[:50]] = chosen[np.argsort(-spread)[:20]] = True
    return chosen
