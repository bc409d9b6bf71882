"""Find a pair of inputs that the kernel has overlooked.

Once two inputs have both dropped out of the interactions, no gradient leads either of them back.
"""

import numpy as np
from scipy import linalg

from surrogate.arrays import FloatArray
from surrogate.features.base import row_blocks
from surrogate.features.dictionary import Dictionary
from surrogate.features.structure import Structure
from surrogate.methods.process.evidence import Optimum, factorise
from surrogate.methods.process.kernel import AnovaCovariance
from surrogate.methods.process.prior import Hyperprior

_FUNCTIONS = 120


def with_overlooked_pair(
    dictionary: Dictionary,
    prior: Hyperprior,
    structure: Structure,
    values: FloatArray,
    z: FloatArray,
    noise_variances: FloatArray,
    optimum: Optimum,
) -> FloatArray | None:
    """Parameters that give room to the product of two functions which the residuals most ask for, if any does."""
    functions = prior.interacting[np.lexsort((dictionary.kind[prior.interacting], dictionary.step[prior.interacting]))]
    functions = functions[:_FUNCTIONS]
    first, second = (
        functions[at] for at in np.nonzero(dictionary.input[functions, None] < dictionary.input[functions])
    )
    if not len(first) or structure.sets is not None or not np.isfinite(optimum.loss):
        return None
    root, _ = factorise(
        AnovaCovariance(prior, structure, values, optimum.parameters, noise_variances)
    )  # the loss is finite, so it works
    inverse_cholesky = linalg.lapack.dtrtri(root, lower=True)[0].T
    whitened, (projections, information) = z @ inverse_cholesky, np.empty((2, len(first)))
    for block in row_blocks(len(first), len(z)):
        products = (values[first[block]] * values[second[block]]) @ inverse_cholesky
        projections[block], information[block] = products @ whitened, np.einsum("ij,ij->i", products, products) + 1e-300
    scores = projections**2 / information
    best = scores.argmax()
    if not scores[best] > max(2 * np.log(len(first)) - 2, 6):  # about what the best of so many reaches by chance
        return None
    return prior.allowing(optimum.parameters, np.array([first[best], second[best]]), scores[best] / information[best])
