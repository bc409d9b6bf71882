"""Let held-out runs weigh other members against the Gaussian process, for one output."""

from collections.abc import Sequence
from itertools import combinations, compress

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.features.dictionary import Dictionary
from surrogate.features.orthonormal import OrthonormalFeatures
from surrogate.features.structure import Structure
from surrogate.methods.default.ensembles import MOST_ROWS
from surrogate.methods.default.members import Family, Start
from surrogate.methods.process.learning import Learned
from surrogate.methods.process.prior import Hyperprior, Variances
from surrogate.methods.process.selection import likeliest_features
from surrogate.posterior.joined import JoinedPosterior, mixed
from surrogate.posterior.protocol import Posterior
from surrogate.runs.training import Training

EXACT_ENOUGH = 0.003  # a cross-validated error at which the indices are known to about 0.0001
_FEWEST_RUNS = 24
_FEW_RUNS = 64  # such a fit mostly serves to choose runs, for which fewer networks do
_UNLEARNED = 0.9  # of the sd; where no family has learned anything, more networks will not
MOST_INPUTS = 150  # with more, sampling what the projection leaves out takes minutes
_NETWORKS_FOR_A_FOLD = 4
_FINAL_NETWORKS = 16  # in all ensembles of a family; more fit no better, and slow predictions
_KEENNESS = 4  # an error that is a tenth larger gets half the weight
_HOPELESS = 1.7  # times the best error: one network for each fold is enough to see that, and the rest are spared
_LEAST_WEIGHT = 0.1  # a smaller one is lost in the chance of the folds, and only slows predictions
_CANDIDATES = 2000
_SLOWER_DECAY = 0.6  # as a power of the prior's variances: a composition needs higher degrees than it expects


def worth_joining(kernel: Learned, training: Training) -> bool:
    """Leave-one-out flatters the kernel, so only a far smaller error spares its cross-validation."""
    enough = (
        len(training.x) >= _FEWEST_RUNS
        and 1 < len(training.inputs.varying) <= MOST_INPUTS
        and kernel.structure.max_order != 1
    )
    return enough and kernel.optimum.error > EXACT_ENOUGH / 10


def join(start: Start, held_out: FloatArray, families: Sequence[Family]) -> tuple[Posterior, FloatArray]:
    """The joined posterior, and its held-out means and variances (2, n) in place of the process's."""
    kernel, process, training = start.kernel, start.process, start.training
    x, y = training.x, training.y[:, 0]
    if np.sqrt(np.mean((held_out[0] - y) ** 2)) < EXACT_ENOUGH:
        return process, held_out
    kin = {member: family for family in families for member in family(start)}
    members = list(kin)

    def predictions() -> FloatArray:
        return np.array([[*held_out, 0 * y], *(each.held_out() for each in members)])

    for each in members:
        each.add(1)
    rows = row_weights(held_out[1]) * training.weights
    errors = np.sqrt(np.mean((predictions()[:, 0] - y) ** 2 * rows, axis=1))
    # Where the process has seen many more rows, networks are worth their time only if one alone beats it.
    limit = _HOPELESS * np.nanmin(errors) if len(x) <= 2 * MOST_ROWS else errors[0]
    members = [each for each, error in zip(members, errors[1:], strict=True) if error < limit]
    if errors.min() > _UNLEARNED * np.sqrt(np.mean(y**2 * rows)):
        return process, held_out
    for each in members:  # a family's members share its networks
        each.add(_NETWORKS_FOR_A_FOLD - sum(kin[other] is kin[each] for other in members) - (len(x) < _FEW_RUNS))
    means, variances, excesses = predictions().swapaxes(0, 1)
    weights = _weights(means - y, excesses, row_weights(variances.mean(axis=0)) * training.weights)
    if weights[0] == 1:
        return process, held_out
    members = list(compress(members, weights[1:]))
    finished = [each.finish(_FINAL_NETWORKS // sum(kin[other] is kin[each] for other in members)) for each in members]
    kept = [(process, process.traits.noise[0]), *finished] if weights[0] else finished
    components, noises = zip(*kept, strict=True)
    joined = JoinedPosterior(
        components,
        weights[weights > 0],
        projection_candidates(kernel.dictionary, kernel.structure, components[weights[weights > 0].argmax()], x),
        float(weights[weights > 0] @ noises),
        None if kernel.structure.free else _pairs(kernel.structure, len(training.inputs)),
    )
    return joined, np.array(mixed(weights, means, variances))


def row_weights(variances: FloatArray) -> FloatArray:
    """The runs that are hardest to predict, as adaptive ones are, must not decide alone."""
    return 1 / (variances + 3 * np.median(variances) + 1e-300)


def _weights(residuals: FloatArray, excesses: FloatArray, rows: FloatArray) -> FloatArray:
    """From held-out residuals (components, n), less what larger ensembles would lack.

    Least squares on so few runs would follow their chance, so each weight is a power of its own error.
    """
    squares = residuals**2 @ rows
    squares = np.nan_to_num(squares - np.minimum(excesses @ rows, squares / 3), nan=np.inf) + 1e-300
    weights = (squares.min() / squares) ** _KEENNESS
    weights *= weights >= _LEAST_WEIGHT * weights.sum()
    return weights / weights.sum()


def _pairs(structure: Structure, count: int) -> np.ndarray:
    together = np.full((count, count), structure.sets is None)
    for i, j in (pair for members in structure.sets or () for pair in combinations(members, 2)):
        together[i, j] = together[j, i] = True
    return together


def projection_candidates(
    dictionary: Dictionary, structure: Structure, leading: Posterior, x: FloatArray
) -> OrthonormalFeatures:
    """Features for the projection, favouring the inputs that move the leading component when they are shuffled."""
    x, prior = x[:: 1 + len(x) // 64], Hyperprior(dictionary, np.ones(x.shape[1], bool))
    shuffled = np.where(np.eye(x.shape[1], dtype=bool)[:, None], np.roll(x, len(x) // 2, axis=0), x)
    moves = leading.mean(shuffled.reshape(-1, x.shape[1])).reshape(x.shape[1], -1) - leading.mean(x)[:, 0]
    relevance = np.mean(moves**2, axis=1) + 1e-300
    relevance = (relevance / relevance.max() + 1e-6)[dictionary.input] ** _SLOWER_DECAY
    usual = prior.variances(np.zeros(prior.count))
    main, joint = (relevance * (each / (each.max() or 1)) ** _SLOWER_DECAY for each in (usual.main, usual.weights))
    return likeliest_features(dictionary, Variances(main, joint / 4, 1.0, 0), structure, _CANDIDATES, 0).features
