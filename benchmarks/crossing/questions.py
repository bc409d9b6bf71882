"""The kinds of question. Each asks a result several things, and yields every interval beside the right answer."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy import stats

LEAST_INDEX = 0.01  # smaller ones are too easily held
QUANTILES = (0.05, 0.5, 0.9, 0.99)
RAREST = ("above", 0.01)
EVENTS = (("above", 0.4), ("below", 0.15), ("above", 0.05), RAREST)  # the side of a limit, and about its probability


class Answer(NamedTuple):
    asked: str
    reliable: bool
    low: float
    high: float
    true_low: float
    true_high: float

    @classmethod
    def of(cls, asked, reliable, low, high, true_range):
        return cls(asked, bool(reliable), float(low), float(high), *map(float, true_range))

    @property
    def holds(self):
        return self.low <= self.true_high and self.true_low <= self.high


def limit(reference, output, side, chance):
    """As a user would write it, with four digits."""
    return {side: float(f"{reference.level(output, 1 - chance if side == 'above' else chance):.4g}")}


def _scored(result, reference):
    """The outputs to ask about, and their columns in this result."""
    return {output: column for column, output in enumerate(result.output_names) if output in reference.model.scored}


def indices(result, reference, rng):
    for output, column in _scored(result, reference).items():
        reliable = np.atleast_1d(result.reliable_outputs)[column]
        for (kind, name), true_range in reference.indices(output, with_noise="seed" in result.names).items():
            if true_range.mean() >= LEAST_INDEX:
                ends = (
                    np.atleast_2d(end)[column, result.names.index(name)] for end in getattr(result, f"{kind}_interval")
                )
                yield Answer.of(f"{output}: {kind} of {name}", reliable, *ends, true_range)


def quantiles(result, reference, rng, levels=QUANTILES):
    """A series is asked for its whole band."""
    for q in levels:
        for output, column in _scored(result, reference).items():
            band = result.quantile(q, output.partition("[")[0] if len(result.output_names) > 1 else None)
            found = band[column] if np.ndim(band.value) else band
            yield Answer.of(
                f"{output}: quantile {q}", found.reliable, found.low, found.high, reference.quantile(output, q)
            )


def probabilities(result, reference, rng, events=EVENTS):
    for output in _scored(result, reference):
        for side, chance in events:
            event = limit(reference, output, side, chance)
            found, true_range = result.probability(**event, output=output), reference.probability(output, **event)
            yield Answer.of(f"{output}: {side} {event[side]:g}", found.reliable, found.low, found.high, true_range)


def what_ifs(result, reference, rng):
    """One input is fixed. Then another gets a distribution of another family, which is shifted and mostly narrower."""
    truth = reference.truth
    fixed, changed = map(str, rng.choice(truth.names, 2, replace=False))
    value = truth.marginals[fixed].ppf(rng.uniform(0.15, 0.85))
    low, high = truth.marginals[changed].ppf([rng.uniform(0.01, 0.3), rng.uniform(0.8, 0.99)])
    law = stats.triang(rng.uniform(), low, high - low)
    cases = {
        f"{fixed} fixed": ({fixed: value}, truth.fixed(fixed, value)),
        f"{changed} changed": ({changed: law}, truth.with_marginal(changed, law)),
    }
    # Of a series, each is asked at one point, which takes a fraction of the time.
    for (label, (changes, true_inputs)), output in zip(
        cases.items(), cycle(rng.permutation(list(reference.model.scored)))
    ):
        part = result[str(output)] if len(result.output_names) > 1 else result
        asked = part.what_if(changes), reference.under(true_inputs), rng
        levels, events = (
            [rng.choice([0.1, 0.5, 0.95])],
            [(str(rng.choice(["above", "below"])), rng.choice([0.05, 0.25]))],
        )
        for answer in (*indices(*asked), *quantiles(*asked, levels), *probabilities(*asked, events)):
            yield answer._replace(asked=f"{label}, {answer.asked}")


QUESTIONS = {"indices": indices, "quantile": quantiles, "probability": probabilities, "what-if": what_ifs}
