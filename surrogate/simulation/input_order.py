"""Inputs that the model takes by name may be listed in any order. A study keeps the order that it began with."""

from collections.abc import Sequence
from dataclasses import replace

from surrogate.inputs import Inputs
from surrogate.simulation.ledger import Ledger, Run


def in_stored_order(ledger: Ledger, inputs: Inputs) -> Inputs:
    stored = ledger.setting("inputs")
    if not (stored and stored["by_name"] and inputs.by_name and sorted(stored["names"]) == sorted(inputs.names)):
        return inputs
    marginals = tuple(inputs.marginals[inputs.names.index(name)] for name in stored["names"])
    return replace(inputs, names=tuple(stored["names"]), marginals=marginals, groups={}).grouped(group_names(inputs))


def group_names(inputs: Inputs) -> dict[str, list[str]]:
    return {group: [inputs.names[j] for j in members] for group, members in inputs.groups.items()}


def as_listed(runs: Sequence[Run], stored: Inputs, listed: Inputs) -> list[Run]:
    """The runs with their inputs in the user's present order, in which the arrays of a result are read."""
    columns = [stored.names.index(name) for name in listed.names]
    return [replace(run, x=[run.x[j] for j in columns]) for run in runs]
