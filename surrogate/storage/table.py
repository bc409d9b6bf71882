"""The outcomes of many runs, lined up as one array."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from surrogate.checks import listed
from surrogate.simulators.outcome import SINGLE_OUTPUT, Outcome

if TYPE_CHECKING:
    from surrogate.arrays import FloatArray

Shapes = dict[str, tuple[str, ...]]  # an output's name, to the names of its entries


@dataclass(frozen=True)
class OutputTable:
    names: list[str]
    several: bool
    rows: list[dict[str, float]]  # for each run, the values that it has under those names
    causes: dict[int, str]  # by position, for each ended run that lacks a value

    @cached_property
    def y(self) -> "FloatArray":
        """(runs, outputs); NaN where a value is missing or a run has not ended."""
        import numpy as np  # `surrogate status` does without it

        y = np.full((len(self.rows), len(self.names)), np.nan)
        for k, row in enumerate(self.rows):
            y[k] = [row.get(name, np.nan) for name in self.names] if row else np.nan
        return y


def tabulate(outcomes: Sequence[Outcome | None]) -> OutputTable:
    """Line up the outcomes, given in order of run number with None for a pending run.

    The commonest shape of each output counts. A series of another length cannot be aligned with the rest, so it is
    missing from that run. Deciding here, and not as runs end, keeps the table independent of their order.
    """
    usable = {k: outcome for k, outcome in enumerate(outcomes) if outcome is not None and outcome.usable}
    values = _under_one_name(usable)
    several = bool(usable) and 2 * sum(outcome.several for outcome in usable.values()) >= len(usable)
    votes: dict[str, Counter] = defaultdict(Counter)
    # Runs of the usual kind vote first, and decide which outputs there are.
    for k in sorted(usable, key=lambda k: not several and usable[k].several):
        # A bare number among dicts is a model's way to flag an error, not one more output.
        # A dict among bare numbers was told in parts, one column after another, if it holds their output.
        fits = SINGLE_OUTPUT not in values[k] if several else votes.keys() & values[k].keys()
        if usable[k].several == several or fits:
            for output, entries in _shapes(tuple(values[k])).items():
                votes[output][entries] += 1
    common = {output: counts.most_common(1)[0][0] for output, counts in votes.items()}
    names = [name for entries in common.values() for name in entries] or [SINGLE_OUTPUT]

    rows: list[dict[str, float]] = [{} for _ in outcomes]
    causes = {k: outcome.cause for k, outcome in enumerate(outcomes) if outcome is not None and outcome.cause}
    for k, row in values.items():
        for output, entries in _shapes(tuple(row)).items():
            if entries == common.get(output):
                rows[k] |= {name: row[name] for name in entries if not math.isnan(row[name])}
            elif output in common:
                causes[k] = f"gave {len(entries)} values for {output}, where most runs give {len(common[output])}"
            else:
                causes[k] = "gave another kind of output than most runs"
    given = set().union(*rows)
    for k in usable:
        if k not in causes and len(rows[k]) < len(given):
            causes[k] = f"no value for {listed(name for name in names if name in given and name not in rows[k])}"
    return OutputTable(names, several or len(names) > 1, rows, dict(sorted(causes.items())))


def output_of(name: str) -> str:
    """'T' for the entry 'T[3]' of a series."""
    return re.sub(r"\[\d+\]$", "", name)


def _under_one_name(usable: dict[int, Outcome]) -> dict[int, dict[str, float]]:
    """A model's bare number and the only column of a table that was told are the same output."""
    names = {name for outcome in usable.values() for name in outcome.values}
    if len(names) == 2 and SINGLE_OUTPUT in names and not any(outcome.several for outcome in usable.values()):
        (told,) = names - {SINGLE_OUTPUT}
        return {k: dict.fromkeys([told], *outcome.values.values()) for k, outcome in usable.items()}
    return {k: outcome.values for k, outcome in usable.items()}


@lru_cache(maxsize=32)
def _shapes(names: tuple[str, ...]) -> Shapes:
    entries = defaultdict(list)
    for name in names:
        entries[output_of(name)].append(name)
    # Sorted by length first, so that y[10] follows y[9] however a table ordered its columns.
    return {output: tuple(sorted(found, key=lambda name: (len(name), name))) for output, found in entries.items()}
