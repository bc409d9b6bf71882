"""The limits, labels, units and derived outputs that a study remembers, so that later calls need not repeat them."""

from dataclasses import replace
from typing import Any

from surrogate.decisions.limits import Limit
from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.results.request import Request
from surrogate.storage.store import RunStore
from surrogate.storage.table import OutputTable
from surrogate.studies.limit_points import check_against_runs
from surrogate.studies.options import Options

REMEMBERED = ("limits", "labels", "units", "derived")  # the options, and the settings that hold them
_FROM_FILE = "from_study_file"  # which of them a study file gave


def given(options: Options) -> list[str]:
    return [name for name in REMEMBERED if getattr(options, name) is not None]


def remember(store: RunStore, options: Options) -> None:
    """Each one that is given replaces the stored one whole."""
    settings: dict[str, Any] = dict.fromkeys(_withdrawn(store, options))
    from_file = set(store.setting(_FROM_FILE) or ()) - {*settings, *given(options)}
    for name in given(options):
        value = getattr(options, name)
        if name == "limits":
            settings[name] = [[output, limit.sides] for output, limit in value]
        else:  # a function is no text, and must be given again
            settings[name] = {key: text for key, text in dict(value).items() if isinstance(text, str)}
    settings[_FROM_FILE] = sorted(from_file.union(options.in_study_file or ())) or None
    store.set(**settings)


def recalled(store: RunStore, options: Options) -> dict[str, Any]:
    """By name, the stored ones that these options leave open."""
    names = set(REMEMBERED) - {*given(options), *_withdrawn(store, options)}
    found = {name: value for name in names if (value := store.setting(name))}
    if "limits" in found:
        found["limits"] = tuple((output, Limit(**sides)) for output, sides in found["limits"])
    return found


def with_recalled(
    options: Options, found: dict[str, Any], inputs: Inputs, table: OutputTable | None
) -> tuple[Options, list[str]]:
    """Any that name what the study lacks, such as a group of an earlier call, are left out, with a note for a limit."""
    if table is None:
        return replace(options, **found), []
    request = Request.of(*map(found.get, REMEMBERED))
    within = request.within(inputs, table.names, Request(derived=options.request.derived))
    objections = {each: _objection(Request((each,), derived=within.derived), inputs, table) for each in request.limits}
    limits = tuple(limit for limit, objection in objections.items() if not objection)
    usable = {
        "limits": limits,
        "derived": within.derived,
        "labels": within.captions.labels,
        "units": within.captions.units,
    }
    notes = [f"A stored limit is left out ({each})." for each in objections.values() if each]
    notes += [
        f"The stored derived output {name!r} is left out, as it reads what the study lacks."
        for name in dict(request.derived).keys() - dict(within.derived)
    ]
    return replace(options, **{name: usable[name] for name in found}), notes  # type: ignore[arg-type]


def _withdrawn(store: RunStore, options: Options) -> set[str]:
    """What a study file gave, and has since been deleted from it."""
    return set() if options.in_study_file is None else set(store.setting(_FROM_FILE) or ()) - set(given(options))


def _objection(limit: Request, inputs: Inputs, table: OutputTable) -> str:
    """Why a stored limit cannot be used with these runs; empty if it can."""
    try:
        check_against_runs(limit, inputs, table)
    except InputError as error:
        return str(error)
    return ""
