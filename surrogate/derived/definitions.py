"""The option `derived`, as far as it can be checked without a run."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from difflib import get_close_matches
from typing import Any, NamedTuple

from surrogate.checks import listed
from surrogate.derived.expression import parse
from surrogate.derived.functions import CONSTANTS
from surrogate.errors import InputError, located
from surrogate.inputs import Inputs, Role
from surrogate.runs.layout import columns_named, with_named_series

MOST_DERIVED = 100  # each may need a fit of its own


class Definition(NamedTuple):
    name: str
    rule: str | Callable[..., Any]

    def reads(self, known: Collection[str] = ()) -> list[str]:
        """The names that it needs. A constant, or a parameter with a default, is among them only if it is known."""
        if isinstance(self.rule, str):
            return [name for name in parse(self.rule).names if name not in CONSTANTS or name in known]
        try:
            parameters = inspect.signature(self.rule).parameters.values()
        except (TypeError, ValueError):
            parameters = None
        if not parameters or any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in parameters):
            raise InputError(
                "the function's parameters must name what it reads, as in lambda stress: stress.max(axis=-1)"
            )
        named = [each for each in parameters if each.kind != each.VAR_KEYWORD]
        found = [each.name for each in named if each.default is each.empty or each.name in known]
        return found if len(named) == len(parameters) else list(dict.fromkeys([*found, *known]))


Definitions = tuple[Definition, ...]


def about(name: str) -> AbstractContextManager[None]:
    return located(f"the derived output {name!r}: ")


def read_derived(derived: Any) -> Definitions:
    if derived is None or (isinstance(derived, tuple) and all(isinstance(each, Definition) for each in derived)):
        return derived or ()
    if not isinstance(derived, Mapping):
        raise InputError(f"derived must be a dict such as {{'worst': 'max(abs(stress))'}}, got {derived!r}")
    if len(derived) > MOST_DERIVED:
        raise InputError(f"{len(derived)} derived outputs are over the limit of {MOST_DERIVED}; give them as a vector")
    definitions = tuple(Definition(*each) for each in derived.items())
    for name, rule in definitions:
        with about(name):
            if not isinstance(name, str) or not name.strip() or set(name) & set("[]*"):
                raise InputError("its name must be text, without square brackets or a star")
            if not (isinstance(rule, str) or callable(rule)):
                raise InputError(f"it must be a text such as 'max(abs(stress))', or a function, got {rule!r}")
            Definition(name, rule).reads()
    return definitions


def merged(first: Definitions, second: Definitions) -> Definitions:
    """One of the second takes the place of one with the same name."""
    return tuple(Definition(*each) for each in dict([*first, *second]).items())


def check_names(
    definitions: Sequence[Definition], inputs: Inputs, outputs: Sequence[str] | None, whole_series: bool = True
) -> None:
    """outputs: the model's, or None until a run has shown them. whole_series: else a name may yet get points."""
    names, waiting = list(outputs or ()), [each.name for each in definitions]
    series = with_named_series((), names) if definitions else ()
    for definition in definitions:
        with about(definition.name):
            if definition.name in {*inputs.names, *names, *(each.name for each in series)}:
                raise InputError("an input or an output has that name already; choose another")
            for name in definition.reads():
                if name in inputs.named_with(Role.SEED):
                    raise InputError(f"{name!r} is the seed, of which no output is a known function")
                if name in waiting and name not in names:
                    raise InputError(f"it reads {name!r}, which is not defined before it")
                is_open = outputs is None or (not whole_series and name.partition("[")[0] in names)
                if not (is_open or name in inputs.names or len(columns_named(name, names, series))):
                    raise InputError(unknown_name(name, inputs, names))
        names.append(waiting.pop(0))


def unknown_name(name: str, inputs: Inputs, outputs: Sequence[str]) -> str:
    known = [*dict.fromkeys(each.partition("[")[0] for each in outputs), *inputs.names]
    close = [each for each in known if each.lower() == name.lower()] or get_close_matches(name, known, 1)
    advice = f"did you mean {close[0]!r}?" if close else f"there are {listed(map(repr, known), 20)}"
    return f"{name!r} is no output or input; {advice}"
