"""From runs to a law and an output transform, and from those to a posterior."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.features.dictionary import Dictionary
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.features.structure import Structure
from surrogate.fitting.expansion import Training
from surrogate.fitting.learned.evidence import Optimum, maximise
from surrogate.fitting.learned.kernel import LawCovariance
from surrogate.fitting.learned.law import LawPrior
from surrogate.fitting.learned.overlooked import with_overlooked_pair
from surrogate.fitting.learned.posterior import Posterior, condition
from surrogate.fitting.learned.refinement import refined
from surrogate.fitting.learned.selection import likeliest_features
from surrogate.fitting.learned.warp import SMALLEST_BEND, Warp, bend_for_pole, bent

_LAW_ROWS = 768  # the law costs the cube of this; further rows go into the coefficients alone
_MOST_INTERACTING = 120
_RESTARTS = 3
_EXACT = 2e-5
_EVIDENCE_FOR_A_WARP = 10  # in nats; with less, a transform mostly follows a few large residuals


@dataclass(frozen=True, eq=False)
class Latent:
    """The fit to some outputs, on the transformed scale if there is a warp (and then one output)."""

    features: OrthonormalFeatures
    posterior: Posterior
    warp: Warp | None
    columns: IntArray

    def predict(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Means and variances (n, k) of new runs."""
        mean, variance = np.empty((2, len(x), len(self.columns)))
        for rows, values in self.features.blocks(x):
            mean[rows], variance[rows] = values @ self.posterior.mean, self.posterior.variance_at(values)
        return (self.warp.restore(mean), variance * self.warp.slope(mean) ** 2) if self.warp else (mean, variance)


@dataclass(frozen=True, eq=False)
class Learned:
    """A law that serves the outputs `columns`, learned from their blend."""

    dictionary: Dictionary
    prior: LawPrior
    structure: Structure
    optimum: Optimum
    plain: Optimum  # the best without a transform
    columns: IntArray
    blend: FloatArray
    seed: int

    def again(self, training: Training) -> "Learned":
        """Learn the law again from other rows, starting from this one."""
        x, y, _ = _law_rows(training, self.columns, self.blend, self.seed)
        evidence = partial(LawCovariance, self.prior, self.structure, self.dictionary.evaluate(x))
        optimum = maximise(evidence, y, self.optimum.parameters, self.optimum.bend, steps=8, tolerance=0.3)
        return replace(self, optimum=optimum)

    def fit(self, training: Training, count: int | None) -> list[Latent]:
        """One fit for each set of outputs that lack the same rows."""
        n, d = training.x.shape
        count = count or (4000 if n <= 1500 else max(2000, 3 * d))
        law, noise = self.prior.law(self.optimum.parameters), self.optimum.noise
        floor = noise * 1e-2 / n * (1 if len(self.columns) == 1 and n <= _LAW_ROWS else 1e-3)
        selection = likeliest_features(self.dictionary, law, self.structure, count, floor)
        features, variances, noise = selection.features, selection.variances, noise + selection.left_out
        if len(self.columns) == 1:
            x, y, _ = _law_rows(training, self.columns, self.blend, self.seed)
            variances, noise = refined(selection, noise, x, features.evaluate(x), bent(y, self.optimum.bend)[0])
        fits = []
        for part in training.outputs(np.isin(training.columns, self.columns)).complete_parts():
            z, _, warp = bent(part.y, self.optimum.bend)
            fits.append(Latent(features, condition(features, variances, noise, part.x, z), warp, part.columns))
        return fits


def dictionary_for(training: Training) -> Dictionary:
    d = len(training.inputs)
    return Dictionary(training.inputs.marginals, 40 if d <= 30 else 16 if d <= _MOST_INTERACTING else 4)


def learn(
    dictionary: Dictionary, structure: Structure, training: Training, columns: IntArray, blend: FloatArray, seed: int
) -> Learned:
    x, y, pole = _law_rows(training, columns, blend, seed)
    prior = LawPrior(dictionary, _interacting(dictionary, structure, x, y))
    search = partial(_search, dictionary, prior, structure, dictionary.evaluate(x), y)
    best = plain = search(0)
    # A transform makes interactions of its own, so imposed structure rules it out.
    suitable = len(columns) == 1 and structure.free and len(np.unique(y)) > len(y) / 2 and len(y) >= 12
    if suitable and plain.error > _EXACT:
        bend = bend_for_pole(y, pole) or 0.3 * (1 if np.mean(y**3) > 0 else -1)
        warped = search(bend)
        if warped.loss < best.loss - _EVIDENCE_FOR_A_WARP and abs(warped.bend) > SMALLEST_BEND:
            best = warped
    return Learned(dictionary, prior, structure, best, plain, columns, blend, seed)


def _search(
    dictionary: Dictionary, prior: LawPrior, structure: Structure, values: FloatArray, y: FloatArray, bend: float
) -> Optimum:
    climb = partial(maximise, partial(LawCovariance, prior, structure, values), y, steps=40, tolerance=0.1)
    best = climb(np.zeros(prior.count), bend)
    for _ in range(_RESTARTS if not bend or abs(best.bend) > SMALLEST_BEND else 0):
        start = with_overlooked_pair(dictionary, prior, structure, values, bent(y, best.bend)[0], best)
        if start is None or (other := climb(start, best.bend)).loss > best.loss - 1:
            break
        best = other
    return best


def _law_rows(
    training: Training, columns: IntArray, blend: FloatArray, seed: int
) -> tuple[FloatArray, FloatArray, float]:
    """The rows that a law is learned from, their blended output, and where the user's zero lies on its scale."""
    own = np.isin(training.columns, columns)
    y = training.y[:, own][:, blend != 0] @ blend[blend != 0]
    rows = np.flatnonzero(np.isfinite(y))
    if len(rows) > _LAW_ROWS:  # with the extremes, so that a transform of these rows suits all
        extremes = rows[[y[rows].argmin(), y[rows].argmax()]]
        rows = np.union1d(np.random.default_rng(seed).choice(rows, _LAW_ROWS, replace=False), extremes)
    return training.x[rows], y[rows], float(training.zero[own] @ blend)


def _interacting(dictionary: Dictionary, structure: Structure, x: FloatArray, y: FloatArray) -> BoolArray:
    """Among very many inputs, those with the largest main effects, or that most change the spread of the rest."""
    d = x.shape[1]
    if structure.sets is not None:
        return np.isin(np.arange(d), [j for members in structure.sets for j in members])
    if d <= _MOST_INTERACTING or structure.max_order == 1:
        return np.full(d, structure.max_order != 1)
    prior = LawPrior(dictionary, np.zeros(d, bool))
    values = dictionary.evaluate(x)
    evidence = partial(LawCovariance, prior, structure, values)
    optimum = maximise(evidence, y, np.zeros(prior.count), 0, steps=15, tolerance=0.5)
    variances = prior.law(optimum.parameters).main
    kernel = (values.T * variances) @ values + optimum.noise * np.eye(len(y))
    unexplained = np.abs(np.linalg.solve(kernel, y - y.mean()))
    spread = np.bincount(
        dictionary.input, (values @ (unexplained - unexplained.mean())) ** 2 * (dictionary.step < 2), d
    )
    chosen = np.zeros(d, bool)
    chosen[np.argsort(-np.bincount(dictionary.input, variances, d))[:50]] = chosen[np.argsort(-spread)[:20]] = True
    return chosen
