"""Each column's own distribution, for data that come without declared inputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.inputs.chains import effective_sizes
from surrogate.inputs.encoding import numbers
from surrogate.inputs.frames import has_header
from surrogate.inputs.limits import MAX_LABELS
from surrogate.inputs.marginal import Marginal, listed, middle_scores, pooled
from surrogate.inputs.space import AS_IN_THE_DATA, Inputs, default_names

_MOST_LISTED = 24
_FEWEST_STRATA = 48
_EVEN = 0.4  # the statistic is about 0.86 for a random sample, and 0.24 for a Latin hypercube


def empirical_inputs(frame: pd.DataFrame, description: str = AS_IN_THE_DATA) -> Inputs:
    names = [str(column) for column in frame.columns] if has_header(frame) else default_names(frame.shape[1])
    marginals = tuple(
        replace(column_marginal(name, frame.iloc[:, j]), description=description) for j, name in enumerate(names)
    )
    inputs = Inputs(tuple(names), marginals, named=has_header(frame))
    return replace(inputs, marginals=with_effective_sizes(marginals, inputs.encode(frame)))


def column_marginal(name: str, column: pd.Series) -> Marginal:
    column = column.dropna()
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
        numeric = pd.to_numeric(column, errors="coerce").notna()
        # Mostly numbers, and many different ones: a number column with a slip in it, which numbers() names.
        if not numeric.all() and not (numeric.mean() > 0.5 and column[numeric].nunique() > 10):
            return _category_marginal(name, column)
    elif column.dtype.kind in "Ob":
        return _category_marginal(name, column)
    values = numbers(name, column)
    return sample_marginal(values[np.isfinite(values)])


def _category_marginal(name: str, column: pd.Series) -> Marginal:
    counts = column.astype(object).value_counts().sort_index(key=lambda index: index.map(str))
    if len(counts) > min(MAX_LABELS, max(len(column) // 2, 2)):
        raise InputError(
            f"column {name!r} has {len(counts)} different texts in {len(column)} rows, too many for a category; "
            "leave it out (--ignore)"
        )
    plain = [label.item() if isinstance(label, np.generic) else label for label in counts.index]
    labels = tuple(label if isinstance(label, str | int | float) else str(label) for label in plain)
    encoded = np.arange(len(labels), dtype=float)
    return listed("categorical", encoded, counts.to_numpy(), AS_IN_THE_DATA, labels=labels, sample_size=len(column))


def sample_marginal(sample: FloatArray, description: str = AS_IN_THE_DATA) -> Marginal:
    values, counts = np.unique(sample, return_counts=True)
    weights, size = counts / len(sample), len(sample)
    if len(values) <= _MOST_LISTED and (2 * len(values) <= size or len(values) == 1):
        return listed("discrete", values, weights, description, sample_size=size)
    low, high = float(values[0]), float(values[-1])
    size //= int(np.gcd.reduce(counts))  # a table that repeats every row is no larger a sample for it
    nodes, masses = pooled(values, weights)
    return Marginal("continuous", nodes, masses, middle_scores(masses), low, high, description, sample_size=size)


def with_effective_sizes(marginals: Sequence[Marginal], x: FloatArray) -> tuple[Marginal, ...]:
    """x (n, d): the encoded rows that the marginals were made from, in their order."""
    x = x[np.isfinite(x).all(axis=1)]
    sizes = effective_sizes(x).tolist() if len(x) else [np.inf] * len(marginals)
    return tuple(
        replace(marginal, effective_size=size) if size < min(marginal.sample_size, len(x)) else marginal
        for marginal, size in zip(marginals, sizes, strict=True)
    )


def is_stratified(marginal: Marginal) -> bool:
    """Whether the values are spaced far more evenly than chance would, as in a Latin hypercube or a Sobol' design."""
    if marginal.enumerated or len(marginal.nodes) != marginal.sample_size or marginal.sample_size < _FEWEST_STRATA:
        return False
    spans = np.log(marginal.nodes[4:] - marginal.nodes[:-4])
    return bool(np.median(np.abs(spans[8:] - 2 * spans[4:-4] + spans[:-8])) < _EVEN)
