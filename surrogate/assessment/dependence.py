"""Whether the columns of a table depend on each other, and what then goes into a result."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from surrogate.arrays import FloatArray
from surrogate.assessment.folds import related_rows
from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.inputs.correlations import linked_sets
from surrogate.inputs.learned import learn_copula
from surrogate.inputs.sampled_block import relations_among, with_block
from surrogate.runs.runs import Runs, distinct_rows

_FALSE_ALARMS = 1e-4
HOPELESS_INFLATION = 100
_NO_SAMPLE = 0.02
_WEAKEST = 0.1  # a correlation, or Cramér's V, below which a large table's dependence does not matter
_MOST_ROWS = 10_000
_MOST_LABELS = 12
_DEGREE = 6
_MOST_CURVED = 100  # columns
_MOST_NAMED = 20  # pairs or columns in a message


class Dependence(NamedTuple):
    names: list[str]
    inflation: float  # how many times less the rows tell about one of them than independent rows would
    pairs: list[tuple[str, str]]  # the closest first
    identical: list[tuple[str, str]]  # those of the pairs that hold the same values

    @property
    def hopelessness(self) -> float:
        """Over 1 where one column all but fixes another, so that even an exact fit cannot tell which of them acts."""
        return (self.inflation - 1) / HOPELESS_INFLATION

    def describe(self) -> str:
        """Which columns depend on which, as a clause."""
        twins = [f"{one!r} and {other!r}" for one, other in self.identical]
        pairs = [f"{one!r} and {other!r}" for one, other in self.pairs if (one, other) not in self.identical]
        paired = {name for pair in self.pairs for name in pair}
        # A column that is a sum of many goes with none of them alone.
        others = [repr(name) for name in self.names if name not in paired]
        clauses = (
            (twins, "; ", "the columns {} are identical"),
            (pairs, "; ", "the columns {} depend on each other"),
            (others, ", ", "each of the columns {} follows in part from several others"),
        )
        return ", and ".join(text.format(listed(items, _MOST_NAMED, mark)) for items, mark, text in clauses if items)

    def warning(self, output_names: list[str], sds: FloatArray) -> str:
        """sds (2, m): of each output under the declared inputs, and in the table's rows."""
        k = int(np.nan_to_num(np.abs(sds[0] - sds[1]) / (sds.sum(axis=0) + 1e-300)).argmax())
        return (
            f"The columns {listed(map(repr, self.names), _MOST_NAMED)} are dependent in the data, but not as declared. "
            f"The result describes the declared inputs, under which {output_names[k]!r} has an sd of {sds[0, k]:.4g}; "
            f"in the table's rows it has {sds[1, k]:.4g}. So the surrogate extrapolates, and the intervals are wider. "
            "To describe the rows, declare the dependence or no inputs; otherwise add runs that vary them apart."
        )

    def advice(self) -> str:
        """What to check, where the dependence is learned from a table."""
        return (
            f"{self.describe()[0].upper()}{self.describe()[1:]}, and the result allows for that. If a column is an "
            "output, or derived from others, name it with --output or --ignore (in Python, leave it out of x)."
        )

    def refusal(self) -> str:
        """Why a table without declared inputs cannot be analysed, and the ways out."""
        return (
            f"{self.describe()}, so closely that their effects cannot be told apart. If a column is an output, a copy, "
            "or derived from others, name it with --output or --ignore (in Python, leave it out of x). If all are "
            "inputs, declare their distributions with --inputs (in Python, inputs=)"
        )


def with_learned_dependence(runs: Runs) -> tuple[Inputs, list[str]]:
    """For inputs that are the table's own columns: those with their copulas, and a warning that names them."""
    inputs, found = runs.inputs, dependence_of(runs)
    some = runs.x[:: 1 + len(runs) // _MOST_ROWS]  # which spare a large table the search of all rows
    relations = (
        relations_among(inputs, runs.x) if len(some) >= 2 * len(inputs) and relations_among(inputs, some) else []
    )
    # The parts of a mixture fix each other by their nature, where any other such column is likely to be an output.
    mixtures = [each for each in relations if each.is_mixture]
    followers = np.isin(np.arange(len(inputs)), [each.follower for each in mixtures])
    apart = find_dependence(inputs, np.where(followers, 0, runs.x)) if mixtures else found
    if apart and (apart.identical or apart.inflation > HOPELESS_INFLATION or len(mixtures) < len(relations)):
        raise InputError(apart.refusal())
    links = np.zeros((len(inputs),) * 2, bool)
    if found:
        alone = set(found.names) - {name for pair in found.pairs for name in pair}
        for one, other in (*found.pairs, *product(alone, found.names)):
            links[inputs.names.index(one), inputs.names.index(other)] = True
    for each in mixtures:
        links[each.follower] |= each.equation[:-1] != 0
    draws = runs.x[runs.drawn_rows]
    for members in linked_sets(links):
        own = [each for each in mixtures if each.follower in members]
        inputs = with_block(inputs, learn_copula(members, draws[:, members]), own, draws)
    parts = {inputs.names[j] for each in mixtures for j in np.flatnonzero(each.equation[:-1])}
    return inputs, [apart.advice()] if apart and set(apart.names) - parts else []


def dependence_of(runs: Runs) -> Dependence | None:
    """Among the rows that the user brought. Ours gather on purpose, and enough space-filling ones make up for any."""
    ours = ~runs.foreign & runs.planned
    brought = ~ours & (~runs.adaptive | runs.foreign)
    enough = np.sum(ours & ~runs.adaptive) >= 2 * len(runs.inputs.varying) + 8
    return (
        _undeclared(runs.inputs, find_dependence(runs.inputs, runs.x[brought]))
        if brought.any() and not enough
        else None
    )


def _undeclared(inputs: Inputs, found: Dependence | None) -> Dependence | None:
    """None if the inputs' copulas account for it."""
    copulas = {name: inputs.copula_of(j) for j, name in enumerate(inputs.names)}
    declared = (
        found and all(copulas[name] for name in found.names) and all(copulas[a] is copulas[b] for a, b in found.pairs)
    )
    return None if declared else found


def is_sample(inputs: Inputs, x: FloatArray) -> bool:
    """Whether the rows x might have been drawn from the inputs' distribution."""
    if len(x) < 8:
        return False
    for marginal, column in ((inputs.marginals[j], np.sort(x[:, j])) for j in inputs.varying):
        expected = np.interp(column, marginal.nodes, np.cumsum(marginal.weights), left=0)
        gap = np.abs(np.searchsorted(column, column, "right") / len(x) - expected).max()
        if stats.kstwo.sf(gap, len(x)) < _NO_SAMPLE / len(inputs.varying):
            return False
    found = find_dependence(inputs, x)
    return _undeclared(inputs, found) is None and (found is not None or not inputs.copulas)


def find_dependence(inputs: Inputs, x: FloatArray) -> Dependence | None:
    varying = [j for j in inputs.varying if np.ptp(x[:, j]) > 0]
    if len(varying) < 2:
        return None
    # Near copies count once, or a Saltelli sample's chance correlations would look real.
    labels, rows = related_rows(x, inputs), distinct_rows(x)[0]
    if all(inputs.marginals[j].enumerated for j in varying):
        rows = np.lexsort(x.T) if np.bincount(distinct_rows(x)[1]).min() == 1 else rows
    elif labels is not None:
        rows = rows[np.unique(labels[rows], return_index=True)[1]]
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
    varying = [j for j in varying if np.ptp(x[rows, j]) > 0]
    if len(rows) < 8 or len(varying) < 2:
        return None
    sample, ordered = x[rows][:, varying], np.array([not inputs.marginals[j].labels for j in varying])
    ranks = (stats.rankdata(sample, axis=0) - 0.5) / len(rows)
    correlation, summed, inflation = _correlated(ranks, ordered)
    paired = (correlation > 0) | _unevenly_paired(sample, ranks, ordered)
    involved = summed | paired.any(axis=1)
    if not involved.any():
        return None
    inflation = max(inflation, _curved_inflation(sample[:, involved], ranks[:, involved], ordered[involved]), 2.0)
    names = [inputs.names[j] for j in varying]
    pairs = sorted(np.argwhere(np.triu(paired)).tolist(), key=lambda pair: -correlation[pair[0], pair[1]])
    return Dependence(
        [names[j] for j in np.flatnonzero(involved)],
        inflation,
        [(names[i], names[j]) for i, j in pairs],
        [(names[i], names[j]) for i, j in pairs if np.array_equal(sample[:, i], sample[:, j])],
    )


def _curved_inflation(sample: FloatArray, ranks: FloatArray, ordered: np.ndarray) -> float:
    """How nearly some function of one column is a sum of functions of the others, as a² is b where b = a²."""
    degree = min(_DEGREE, len(ranks) // (8 * len(ordered)))
    if degree < 1 or len(ordered) > _MOST_CURVED:
        return 1.0
    blocks = [
        np.polynomial.legendre.legvander(2 * rank - 1, degree) if is_ordered else values[:, None] == np.unique(values)
        for values, rank, is_ordered in zip(sample.T, ranks.T, ordered, strict=True)
    ]
    bases = np.hstack([linalg.orth(block - block.mean(axis=0), 1e-9) for block in blocks])
    return 1 / max(2 * linalg.eigvalsh(bases.T @ bases)[0], 1e-6)


def _correlated(ranks: FloatArray, ordered: np.ndarray) -> tuple[FloatArray, np.ndarray, float]:
    """The correlations (d, d) beyond chance, the columns that go with a weighted sum of others, and the inflation."""
    n, d = ranks.shape
    strong, summed, inflation = np.zeros((d, d)), np.zeros(d, bool), 1.0
    if ordered.sum() < 2:
        return strong, summed, inflation
    correlation = np.atleast_2d(np.corrcoef(ranks[:, ordered].T))
    pairs = np.abs(correlation - np.eye(len(correlation)))
    by_chance = np.sqrt(stats.beta.isf(_FALSE_ALARMS / d**2, 0.5, n / 2 - 1))
    strong[np.ix_(ordered, ordered)] = np.where(pairs > max(by_chance, _WEAKEST), pairs, 0)
    inflation = 1 / max(1 - pairs.max() ** 2, 1e-6)
    if n > 2 * d + 10:
        precision = np.linalg.inv(correlation + 1e-6 * np.eye(len(correlation)))
        explained = 1 - 1 / precision.diagonal()
        by_chance = stats.beta.isf(_FALSE_ALARMS / d, (d - 1) / 2, (n - d) / 2)
        summed[ordered] = explained > max(by_chance, d / n + _WEAKEST**2, 0.5 if d >= 8 else 0)
        inflation = precision.diagonal().max()
    return strong, summed, float(inflation)


def _unevenly_paired(sample: FloatArray, ranks: FloatArray, ordered: np.ndarray) -> np.ndarray:
    """The pairs of columns (d, d) whose table of quantiles is far from even."""
    n, d = ranks.shape
    bins = 3 if n < 80 or d > 500 else 4 if n < 400 else 6
    indicators = []
    for j in range(d):
        cells = np.floor(ranks[:, j] * bins) if ordered[j] else sample[:, j]
        values, counts = np.unique(cells, return_counts=True)
        # Rare cells would break the chi-square distribution, so they join the commonest.
        common = [
            value
            for count, value in sorted(zip(counts, values, strict=True))[-_MOST_LABELS:]
            if count >= max(np.sqrt(2 * n), 4)
        ]
        block = (cells[:, None] == np.array(common[:-1])).astype(np.float32)
        indicators.append(np.linalg.qr(block - block.mean(axis=0))[0])
    sizes = np.array([block.shape[1] for block in indicators])
    owner, stacked = np.repeat(np.eye(d, dtype=np.float32), sizes, axis=0), np.hstack(indicators)
    strength = owner.T @ (stacked.T @ stacked) ** 2 @ owner
    np.fill_diagonal(strength, 0)
    freedom = np.maximum(np.outer(sizes, sizes), 1)
    distinct, which = np.unique(freedom, return_inverse=True)
    uneven = n * strength > stats.chi2.isf(_FALSE_ALARMS / d**2, distinct)[which].reshape(d, d)
    uneven &= strength > _WEAKEST**2 * np.minimum.outer(sizes, sizes)
    # A Sobol' design is more even than chance in most pairs, and a harmless checkerboard in a few.
    designed = (np.median(n * strength / freedom, axis=1) < 0.7) & (d >= 6) & _stratified(sample, ordered)
    return uneven & ~np.outer(designed, designed)


def _stratified(sample: FloatArray, ordered: np.ndarray) -> np.ndarray:
    """Whether the gaps between a column's values vary less than those of a random sample do."""
    gaps = np.diff(np.sort(sample, axis=0), axis=0)
    sums = gaps[1:] + gaps[:-1]
    contrast = np.abs(gaps[1:] - gaps[:-1]) / np.where(sums > 0, sums, np.inf)
    return ordered & (contrast.mean(axis=0) < 0.5)
