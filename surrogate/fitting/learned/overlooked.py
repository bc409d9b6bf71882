"""Find a pair of inputs that a law has overlooked.

Once two inputs have both dropped out of the interactions, no gradient leads either of them back.
"""

import numpy as np
from scipy import linalg

from surrogate.arrays import FloatArray
from surrogate.features.base import row_blocks
from surrogate.features.dictionary import Dictionary
from surrogate.features.structure import Structure
from surrogate.fitting.learned.evidence import Optimum, factorise
from surrogate.fitting.learned.kernel import LawCovariance
from surrogate.fitting.learned.law import LawPrior

_RUNGS = 120


def with_overlooked_pair(
    dictionary: Dictionary, prior: LawPrior, structure: Structure, values: FloatArray, z: FloatArray, optimum: Optimum
) -> FloatArray | None:
    """Parameters that give room to the product of two rungs which the residuals most ask for, if any does."""
    rungs = prior.joint_rungs[np.lexsort((dictionary.kind[prior.joint_rungs], dictionary.step[prior.joint_rungs]))]
    rungs = rungs[:_RUNGS]
    first, second = (rungs[at] for at in np.nonzero(dictionary.input[rungs, None] < dictionary.input[rungs]))
    if not len(first) or structure.sets is not None or not np.isfinite(optimum.loss):
        return None
    root, _ = factorise(LawCovariance(prior, structure, values, optimum.parameters))  # the loss is finite, so it works
    unmix = linalg.lapack.dtrtri(root, lower=True)[0].T
    whitened, (pulls, information) = z @ unmix, np.empty((2, len(first)))
    for block in row_blocks(len(first), len(z)):
        products = (values[first[block]] * values[second[block]]) @ unmix
        pulls[block], information[block] = products @ whitened, np.einsum("ij,ij->i", products, products) + 1e-300
    scores = pulls**2 / information
    best = scores.argmax()
    if not scores[best] > max(2 * np.log(len(first)) - 2, 6):  # about what the best of so many reaches by chance
        return None
    return prior.allowing(optimum.parameters, np.array([first[best], second[best]]), scores[best] / information[best])
