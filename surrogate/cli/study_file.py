"""The study file: TOML that names the model, the inputs and the options of a study."""

import math
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from surrogate.checks import check_count, check_number, check_seed
from surrogate.cli.joint_inputs import correlated, measured, sampled_joint
from surrogate.decisions.limits import read_limits
from surrogate.derived.definitions import Definitions, read_derived
from surrogate.errors import InputError, located
from surrogate.inputs import Inputs, as_inputs
from surrogate.inputs.limits import check_size
from surrogate.inputs.named import named_distribution
from surrogate.runs.text_file import read_text

Rule = Callable[[str, Any], None]  # takes a key and its value, and raises InputError


@dataclass(frozen=True)
class StudyFile:
    path: Path
    inputs: Inputs
    model: dict[str, Any] | None
    outputs: dict[str, dict[str, Any]] | None
    options: dict[str, Any]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(word, str) for word in value)


def _is_command(value: Any) -> bool:
    steps = value if isinstance(value, list) and value and isinstance(value[0], list) else [value]
    return all(_is_words(step) and step for step in steps)


def _rule(passes: Callable[[Any], object], wanted: str) -> Rule:
    def check(key: str, value: Any) -> None:
        if not passes(value):
            raise InputError(f"{key} must be {wanted}, got {value!r}")

    return check


_TEXT = _rule(lambda value: isinstance(value, str) and value, "text in quotation marks")
_SWITCH = _rule(lambda value: isinstance(value, bool), "true or false")
_PATHS = _rule(_is_words, 'a list of paths, such as ["case.inp"]')
_TABLE = _rule(lambda value: isinstance(value, dict), "a table")
_ANY = _rule(lambda value: True, "anything")
_OPTIONS: dict[str, Rule] = {
    **dict.fromkeys(("runs", "batch_size", "workers"), check_count),
    "seed": lambda key, value: check_seed(value),
    **dict.fromkeys(("tolerance", "fixable"), partial(check_number, low=0, high=1, strictly=True)),
    "method": _TEXT,
    "transform": _rule(lambda value: value in ("auto", "log", "none"), '"auto", "log" or "none"'),
    "missing": _rule(lambda value: isinstance(value, list) and all(map(_is_number, value)), "a list such as [-9999]"),
}
_MODEL: dict[str, Rule] = {
    "python": _rule(
        lambda value: isinstance(value, str) and re.fullmatch(r".+:[\w.]+", value),
        'a file and a function, such as "model.py:simulate"',
    ),
    "command": _rule(_is_command, 'a list of quoted words, such as ["solver", "-n", "4"], or a list of such lists'),
    **dict.fromkeys(("templates", "files"), _PATHS),
    **dict.fromkeys(("vectorized", "keep"), _SWITCH),
    "timeout": partial(check_number, low=0, high=math.inf, strictly=True),
}
_CAPTIONS = {"label": "labels", "unit": "units"}  # a key of an input or an output, to the option that it goes into
_COLUMN = _rule(
    lambda value: type(value) in (str, int) and value, "a name in quotation marks, or a position that counts from 1"
)
_OUTPUT = {
    **dict.fromkeys(("pattern", "file", "row", "decimal"), _TEXT),
    **dict.fromkeys(("column", "axis"), _COLUMN),
    "at": _ANY,
}


def read_study(path: str | Path) -> StudyFile:
    """Read and check a study file. Of what it names, only tables of inputs are opened."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name the study file in it, such as {path / 'study.toml'}")
    text = read_text(path)
    with located(after=f" ({path})"):
        document = _parse(text)
        _check(
            document,
            _OPTIONS
            | dict.fromkeys(("model", "inputs", "outputs", "derived", "limits", "joint"), _TABLE)
            | {"correlation": _ANY},
            "",
        )
        captions = _take_captions(document)
        model, outputs = document.get("model"), document.get("outputs") or None
        if model is not None:
            _check_model(model, outputs)
        for name, table in (outputs or {}).items():
            _check_output(name, table)
        options = {key: document[key] for key in _OPTIONS if key in document}
        remembered = captions | {"limits": read_limits(document.get("limits")), "derived": _derived(document)}
        options |= {key: value for key, value in remembered.items() if value or key in document}
        joint = sampled_joint(document["joint"], path.parent) if "joint" in document else {}
        inputs = correlated(_inputs(document.get("inputs", {}), joint, path.parent), document.get("correlation", []))
        return StudyFile(path, inputs, model, outputs, options)


def _take_captions(document: dict[str, Any]) -> dict[str, Any]:
    """Remove labels and units from the tables, so that they are no part of the model or of a distribution."""
    found: dict[str, Any] = {option: {} for option in _CAPTIONS.values()}
    for kind in ("inputs", "outputs", "derived"):
        tables = document.get(kind, {})
        for name, table in list(tables.items()):
            given = [key for key in _CAPTIONS if isinstance(table, dict) and key in table]
            for key in given:
                _TEXT(f"{kind.removesuffix('s')} {name!r}: {key}", table[key])
                found[_CAPTIONS[key]][name] = table.pop(key)
            if given and not table and kind == "outputs":
                del tables[name]
    return found


def _derived(document: dict[str, Any]) -> Definitions:
    """An entry is a text, or a table that has it under `value`, beside a label or a unit."""
    texts = {}
    for name, entry in document.get("derived", {}).items():
        if name in _OPTIONS and not isinstance(entry, dict):
            raise InputError(f"{name} stands under [derived]; if it is the option, {_advice(name, ())}")
        table = entry if isinstance(entry, dict) else {"value": entry}
        _check({"value": ""} | table, {"value": _TEXT}, f"the derived output {name!r}: ")
        texts[name] = table["value"]
    return read_derived(texts)


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
        quoted = f" in {line[:200]!r}" if line else ""
        raise InputError(f"not valid TOML: {error}{quoted}{_hint(line)}") from None


def _hint(line: str) -> str:
    hints = {
        r"^```": "delete the lines of backticks",
        "[\u201c\u201d\u2018\u2019]": "use straight quotation marks",
        "\u00a0": "replace the no-break space with an ordinary one",
        r'"[^"]*\\': "put text with backslashes in single quotation marks",
        r"= *-?\d+,\d": "write numbers with a decimal point",
        r"= *-?(\.\d|\d+\.(?!\d))": "write a digit on each side of a decimal point",
        r"\b(True|False)\b": "write true and false in lower case",
        r"^([\w-]+ +[\w-]|[\w-]*[^\x00-\x7f])[^=]*=": "put a name with spaces or special letters in quotation marks",
        r"= *[A-Za-z]": "put text in quotation marks",
        r"\{[^}]*$": "keep each { ... } on one line",
    }
    return next((f"; {hint}" for pattern, hint in hints.items() if re.search(pattern, line)), "")


def _check(table: dict[str, Any], rules: dict[str, Rule], where: str) -> None:
    with located(where):
        for key, value in table.items():
            if key not in rules:
                raise InputError(f"unknown key {key!r}; {_advice(key, rules)}")
            rules[key](key, value)


def _advice(key: str, known: Collection[str]) -> str:
    if key in _OPTIONS:
        return "move it to the top of the file, above the first [table]"
    if key in _MODEL:
        return "move it under [model]"
    close = get_close_matches(key.lower(), known, 1)
    return f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"


def _check_model(model: dict[str, Any], outputs: dict[str, Any] | None) -> None:
    _check(model, _MODEL, "[model]: ")
    if "python" in model and "command" in model:
        raise InputError("[model] has both python and command; keep one")
    if "python" in model:
        strays = [key for key in ("templates", "keep") if key in model] + ["[outputs]"] * bool(outputs)
        if strays:
            raise InputError(
                f"{strays[0]} is for a command, but the model is a Python function; delete it"
                + (", or keep only its labels and units" if strays[0] == "[outputs]" else "")
            )
    elif "vectorized" in model:
        raise InputError("[model]: vectorized is for a Python function; delete it")
    elif "command" not in model and "templates" not in model:
        raise InputError('[model] needs python = "model.py:simulate" or command = ["program", "argument"]')


def _check_output(name: str, table: Any) -> None:
    if not isinstance(table, dict) or not table:
        raise InputError(f"output {name!r} must be a table such as {{ pattern = 'gain = (\\S+)' }}, got {table!r}")
    _check(table, _OUTPUT, f"output {name!r}: ")


def _inputs(tables: dict[str, Any], joint: Mapping[str, Any], folder: Path) -> Inputs:
    """An input of the joint distribution may have an entry too, for its label, its unit and its group."""
    if not tables and not joint:
        raise InputError('there are no inputs; add [inputs] and lines such as a = { distribution = "uniform", ... }')
    check_size(0, len(tables))
    declared: dict[str, Any] = dict(joint)
    groups: dict[str, list[str]] = {}
    for name, entry in tables.items():
        if name in joint and (not isinstance(entry, dict) or entry.keys() - {"group"}):
            raise InputError(f"input {name!r} has its distribution from [joint]; delete it here, or from its columns")
        if _is_number(entry):
            # An option typed at the end of the file lands here, and would silently not apply.
            if name in _OPTIONS:
                raise InputError(
                    f"{name} = {entry} stands under [inputs]. For the option, move it to the top of the file; "
                    f"for a fixed input, write {name} = {{ value = {entry} }}"
                )
            declared[name] = entry
        elif isinstance(entry, dict):
            parameters = dict(entry)
            group = parameters.pop("group", None)
            if group is not None:
                _TEXT(f"input {name!r}: group", group)
                groups.setdefault(group, []).append(name)
            if str(parameters.get("distribution")).strip().lower() == "measured":
                declared[name] = measured(name, parameters, folder)
            elif name not in joint:
                declared[name] = declared_input(name, parameters)
        else:
            raise InputError(
                f'input {name!r} must be a number or a table such as {{ distribution = "uniform", ... }}, '
                f"got {entry!r}" + (f"; if it is the option, {_advice(name, ())}" if name in _OPTIONS else "")
            )
    return as_inputs(declared, groups)


def declared_input(name: str, parameters: dict[str, Any]) -> Any:
    if parameters.keys() == {"value"}:
        value = parameters["value"]
        fixed_label = {"distribution": "categorical", "labels": [value]}
        return value if _is_number(value) else named_distribution(name, fixed_label)
    if parameters and all(isinstance(value, dict) for value in parameters.values()):
        dotted = f"{name}.{next(iter(parameters))}"
        raise InputError(f'input {dotted!r}: put a name that holds a dot in quotation marks, as in "{dotted}" = ...')
    return named_distribution(name, parameters)
