"""The numbers for decisions that every result shows, gathered for the tables, the report and the JSON."""

from typing import Any, NamedTuple

import numpy as np

from surrogate.answers.values import Values
from surrogate.decisions.estimate import Estimate
from surrogate.display.summary import featured_outputs


class Chance(NamedTuple):
    """Of one of the user's limits."""

    event: str
    probability: Estimate
    drivers: Values


def chances(result: Values) -> list[Chance]:
    found = []
    for name, limit in result.limits if result.decided else ():
        assert result.decided is not None
        drivers = result.event(limit, position := result.output_names.index(name))
        found.append(Chance(drivers.output_names[0], result.decided.probability(limit, [position])[0], drivers))
    return found


def quantiles(result: Values, position: int | None) -> dict[float, Estimate]:
    """Those that are shown of one output; none for an aggregate or an event."""
    if position is None or result.decided is None or not np.ravel(result.variance)[position] > 0:
        return {}
    found = result.decided.quantile(np.array(result.shown_quantiles), [position])[0]
    return {q: found[k] for k, q in enumerate(result.shown_quantiles)}


def decision_facts(result: Values, of_each: bool) -> dict[str, Any]:
    """The keys of the JSON result. Arrays are still NumPy's. of_each: with the quantiles of every output."""
    if (decided := result.decided) is None:
        return dict.fromkeys(("quantiles", "limits", "fixable", "halved"))
    names, (fixable, bound) = result.output_names, decided.fixable(result.fixable_share)
    levels = decided.quantile(np.array(result.shown_quantiles), range(len(names))) if of_each else None
    limits = [
        {"output": name, **limit.sides, **chance.probability.to_dict(), "drivers": _indices(chance.drivers)}
        for (name, limit), chance in zip(result.limits, chances(result), strict=True)
    ]
    halved = {
        names[k]: {name: fall.to_dict() for name, fall in decided.halved(k).items()} for k in featured_outputs(result)
    }
    return {
        "quantiles": levels and {"q": result.shown_quantiles, **(levels if result.several else levels[0]).to_dict()},
        "limits": limits,
        "fixable": {"share": result.fixable_share, "names": fixable, "at_most": bound},
        "halved": halved,
    }


def _indices(result: Values) -> dict[str, Any]:
    keys = ("first_order", "total_order", "shapley", "first_order_interval", "total_order_interval", "reliable")
    return {key: getattr(result, key) for key in keys}
