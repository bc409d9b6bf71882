"""The numbers for decisions that every result shows, gathered for the tables, the report and the JSON."""

from typing import Any, NamedTuple

import numpy as np

from surrogate.answers.events import Passing
from surrogate.answers.values import Values
from surrogate.decisions.estimate import Estimate
from surrogate.display.summary import featured_outputs

_LIKELIEST = 3  # each takes as long as the limit itself


class Chance(NamedTuple):
    """Of one of the user's limits, or of any."""

    event: str
    probability: Estimate
    drivers: Values
    likeliest: dict[str, Estimate]  # for a limit on many values, by their names


def chances(result: Values) -> list[Chance]:
    """Of each limit in turn, and then of passing any."""
    found, systems = [], {each.on_extreme: each for each in result.systems}
    for name, limit in result.limits if result.decided else ():
        members = result.decisions.likeliest(systems[name, limit], _LIKELIEST) if (name, limit) in systems else {}
        likeliest = {result.output_names[k]: each for k, each in members.items()}
        found.append(_chance(result.event(limit, result.output_names.index(name)), likeliest))
    return [*found, _chance(any_limit, {})] if (any_limit := result.any_limit) else found


def _chance(event: Values, likeliest: dict[str, Estimate]) -> Chance:
    assert isinstance(event.subject, Passing)
    return Chance(event.output_names[0], event.subject.chance, event, likeliest)


def quantiles(result: Values, position: int | None) -> dict[float, Estimate]:
    """Those that are shown of one output; none for an aggregate or an event."""
    if position is None or result.decided is None or not np.ravel(result.variance)[position] > 0:
        return {}
    found = result.decided.quantile(np.array(result.shown_quantiles), [position])[0]
    return {q: found[k] for k, q in enumerate(result.shown_quantiles)}


def decision_facts(result: Values, of_each: bool) -> dict[str, Any]:
    """The keys of the JSON result. Arrays are still NumPy's. of_each: with the quantiles of every output."""
    if (decided := result.decided) is None:
        return dict.fromkeys(("quantiles", "limits", "any_limit", "fixable", "halved"))
    names, (fixable, bound) = result.output_names, decided.fixable(result.fixable_share)
    levels = decided.quantile(np.array(result.shown_quantiles), range(len(names))) if of_each else None
    found, given = list(map(_chance_facts, chances(result))), {each.on_extreme: each for each in result.systems}
    as_given = (given.get(each, each) for each in result.limits)
    limits = [{"output": name, **limit.sides, **chance} for (name, limit), chance in zip(as_given, found, strict=False)]
    halved = {
        names[k]: {name: fall.to_dict() for name, fall in decided.halved(k).items()} for k in featured_outputs(result)
    }
    return {
        "quantiles": levels and {"q": result.shown_quantiles, **(levels if result.several else levels[0]).to_dict()},
        "limits": limits,
        "any_limit": found[-1] if len(found) > len(limits) else None,
        "fixable": {"share": result.fixable_share, "names": fixable, "at_most": bound},
        "halved": halved,
    }


def _chance_facts(chance: Chance) -> dict[str, Any]:
    likeliest = {name: each.to_dict() for name, each in chance.likeliest.items()}
    return {**chance.probability.to_dict(), "drivers": _indices(chance.drivers), "likeliest": likeliest}


def _indices(result: Values) -> dict[str, Any]:
    keys = ("first_order", "total_order", "shapley", "first_order_interval", "total_order_interval", "reliable")
    return {key: getattr(result, key) for key in keys}
