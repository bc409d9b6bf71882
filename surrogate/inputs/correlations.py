"""Gaussian copulas from correlations, as users give them: by pairs, or as a matrix."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from surrogate.arrays import FloatArray
from surrogate.checks import listed
from surrogate.errors import InputError, located
from surrogate.inputs.copula import Copula
from surrogate.inputs.frames import as_pandas
from surrogate.inputs.nataf import Measure, NatafSolver
from surrogate.inputs.space import Inputs

Pair = tuple[Any, Any, Any, Measure]  # two inputs, their correlation, and what that is a correlation of
_LEAST_EIGENVALUE = 1e-10


def pairs_of(given: Any, inputs: Inputs, measure: Measure) -> Iterator[Pair]:
    given = as_pandas(given)
    if given is None:
        return
    if isinstance(given, Mapping):
        for key, value in given.items():
            if not isinstance(key, tuple) or len(key) != 2:
                raise InputError(f"a correlation is given for a pair of inputs, as in {{('a', 'b'): 0.5}}, got {key!r}")
            yield key[0], key[1], value, measure
        return
    matrix = _labelled(given, inputs)
    for one, other in combinations(matrix.columns, 2):
        values = {value for value in (matrix.at[one, other], matrix.at[other, one]) if not np.isnan(value)}
        if values and np.ptp(list(values)) > 1e-9:
            raise InputError(f"the matrix is not symmetric: it has {listed(values)} for {one!r} and {other!r}")
        if any(values):  # one triangle may be left empty, and a whole matrix has zeros for categories
            yield one, other, max(values), measure


def _labelled(given: Any, inputs: Inputs) -> pd.DataFrame:
    try:
        matrix = pd.DataFrame(given).astype(float)
    except (TypeError, ValueError):
        raise InputError(
            f"correlations are a dict from pairs of names to numbers, or a matrix, got {given!r:.80}"
        ) from None
    if list(matrix.columns) == list(range(len(inputs))):
        matrix.columns = pd.Index(inputs.names)
    if list(matrix.index) == list(range(matrix.shape[1])):
        matrix.index = matrix.columns
    if set(matrix.index) != set(matrix.columns) or matrix.columns.has_duplicates or matrix.index.has_duplicates:
        raise InputError(
            f"a correlation matrix needs the same inputs along both sides, each once; it is {matrix.shape}"
        )
    for name in matrix.columns:
        _position(name, inputs)
        if abs(matrix.at[name, name] - 1) > 1e-9:
            raise InputError(
                f"the matrix has {matrix.at[name, name]:g} on its diagonal for {name!r}; give correlations"
            )
    return matrix


def gaussian_copulas(inputs: Inputs, pairs: Iterable[Pair]) -> tuple[Copula, ...]:
    """One for each set of inputs that these pairs link."""
    matrix, seen = np.eye(len(inputs)), set()
    solver = NatafSolver(inputs.marginals)
    for one, other, value, measure in pairs:
        i, j = _position(one, inputs), _position(other, inputs)
        pair = f"the correlation of {inputs.names[i]!r} and {inputs.names[j]!r}"
        if i == j or frozenset((i, j)) in seen:
            raise InputError(f"{pair} needs two different inputs" if i == j else f"{pair} is given twice; keep one")
        if isinstance(value, bool) or not isinstance(value, Real) or not -1 < float(value) < 1:
            raise InputError(f"{pair} must lie between -1 and 1, got {value!r}; compute an exact copy inside the model")
        for k in (i, j):
            _check_member(pair, inputs, k)
        seen.add(frozenset((i, j)))
        with located(f"{pair}: "):
            matrix[i, j] = matrix[j, i] = solver.score_correlation(i, j, float(value), measure)
    check_definite(matrix, inputs, "A pair that is not given counts as 0; give it, or weaken the others")
    return split_gaussian(matrix)


def split_gaussian(matrix: FloatArray) -> tuple[Copula, ...]:
    """matrix: (d, d) correlations of the normal scores."""
    return tuple(Copula.gaussian(members, matrix[np.ix_(members, members)]) for members in linked_sets(matrix != 0))


def linked_sets(links: np.ndarray) -> list[tuple[int, ...]]:
    """Those of more than one member. links: (d, d)."""
    count, labels = connected_components(links, directed=False)
    return [members for k in range(count) if len(members := tuple(np.flatnonzero(labels == k).tolist())) > 1]


def _position(name: Any, inputs: Inputs) -> int:
    if isinstance(name, Integral) and not inputs.by_name and 0 <= int(name) < len(inputs):
        return int(name)
    if name not in inputs.names:
        raise InputError(
            f"a correlation is given for {name!r}, which is no input; there are {listed(inputs.names, 20)}"
        )
    return inputs.names.index(name)


def _check_member(pair: str, inputs: Inputs, j: int) -> None:
    name = inputs.names[j]
    if j not in inputs.varying:
        raise InputError(f"{pair}: {name!r} is {inputs.marginals[j].description}, so it can have none")
    if inputs.marginals[j].labels:
        raise InputError(
            f"{pair}: {name!r} is a category, whose labels have no order; give a sample (Joint.from_sample)"
        )
    if inputs.copula_of(j):
        raise InputError(f"{pair}: {name!r} already has a joint distribution with other inputs")


def check_definite(matrix: FloatArray, inputs: Inputs, advice: str) -> None:
    def impossible(members: Iterable[int]) -> bool:
        kept = list(members)
        return bool(np.linalg.eigvalsh(matrix[np.ix_(kept, kept)])[0] < _LEAST_EIGENVALUE)

    for members in filter(impossible, linked_sets(matrix != 0)):
        # Drop every input that the contradiction does not need, the least involved first.
        direction, culprits = np.linalg.eigh(matrix[np.ix_(members, members)])[1][:, 0], set(members)
        for j in np.array(members)[np.argsort(np.abs(direction))].tolist():
            culprits -= {j} if impossible(culprits - {j}) else set()
        raise InputError(
            f"the correlations among {listed((repr(inputs.names[j]) for j in sorted(culprits)), 20)} cannot all hold: "
            f"their matrix is not positive definite. {advice}"
        )
